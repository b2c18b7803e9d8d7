"""The decks in the built site, in Chromium, as a lecturer would use them."""

import io
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tools.checks.slide_checks import contact_sheets, faults_of, open_deck, print_deck
from tools.course import lesson_named, read_course
from tools.slides.source import read_deck, source_of
from tools.slides.writing import address_of, write_decks

WITH_DECKS = [lesson for lesson in read_course().lessons if source_of(lesson).is_file()]
SMALL = """Notes: The plan.
## Predict: which?
A question.
@pause
The answer.

Notes: Ask about $x^2$ first.
## A slider
@slider 69734ed1 0.5 1 2
"""


@pytest.fixture(scope="module")
def page(visitor):
    with visitor() as tab:
        yield tab


@pytest.fixture
def planted(site, tmp_path):
    """Add a deck to the site, with this source and the cells of the lesson on softmax."""
    lesson = replace(lesson_named("softmax"), name="planted", root=tmp_path)

    def plant(text):
        for path in lesson.notebook, source_of(lesson):
            path.parent.mkdir()
        shutil.copy(lesson_named("softmax").notebook, lesson.notebook)
        # As Notepad may save it.
        source_of(lesson).write_text(text, encoding="utf-8-sig", newline="\r\n")
        write_decks([lesson], site, "A course")
        return address_of(lesson)

    yield plant
    (site / address_of(lesson)).unlink()


@pytest.mark.parametrize("lesson", WITH_DECKS, ids=lambda lesson: lesson.name)
def test_every_slide_fits_and_can_be_read(page, lesson):
    assert faults_of(page, address_of(lesson)) == []
    assert page.locator(".sheet").count() == len(read_deck(lesson))


def test_each_deck_is_linked_from_its_lesson_and_listed_for_instructors(site):
    listed = (site / "book" / "instructors.html").read_text(encoding="utf-8")
    for lesson in WITH_DECKS:
        assert f'href="../{address_of(lesson)}"' in listed
        lessons_page = (site / "book" / f"{lesson.stem}.html").read_text(encoding="utf-8")
        assert f'href="../{address_of(lesson)}">Slides</a>' in lessons_page


def test_planted_faults_are_found(page, planted):
    slides = {
        "\n\n".join(["A line."] * 14): "overflows by",
        "W" * 60: "overflows by",
        "$$" + "x + " * 80 + "x$$": "overflows by",
        "@code cell-104\n@code cell-104": "too small",
        "@figure b70d390e\n@figure b634d816\n@figure 40430159": "too small",
        "@figure cell-26\n@figure 268b31e5": "too small",
        r"$\nosuchmacro$": "maths has an error",
        "A step.\n@pause\n" + "W" * 61: "overflows by",
    }
    text, expected = "", []
    for body, fault in slides.items():
        expected.append(f"slides/planted.md:{text.count(chr(10)) + 1}: {fault}")
        text += f"## A heading\n{body}\n"
    found = faults_of(page, planted(text))
    assert [start for start in expected if not any(f.startswith(start) for f in found)] == []


def test_the_arrow_keys_step_through_a_prediction_and_a_slider(page, planted):
    open_deck(page, planted(SMALL))
    page.keyboard.press("ArrowRight")
    expect(page.locator(".slides").get_by_text("A question.")).to_be_visible()
    expect(page.locator(".slides").get_by_text("The answer.")).to_be_hidden()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".slides").get_by_text("The answer.")).to_be_visible()

    frame = page.locator(".frame:visible")
    for key, fox in (
        ("Right", "87.89%"),
        ("Right", "70.54%"),
        ("Right", "54.65%"),
        ("Left", "70.54%"),
    ):
        page.keyboard.press(f"Arrow{key}")
        expect(frame).to_have_count(1)
        expect(frame).to_contain_text(fox)
    for value, fox in ("2", "54.65%"), ("0.5", "87.89%"):
        frame.get_by_role("button", name=value, exact=True).click()
        expect(frame).to_have_count(1)
        expect(frame).to_contain_text(fox)


def test_the_speaker_view_shows_the_notes_and_follows_the_deck(page, planted):
    open_deck(page, planted(SMALL))
    with page.expect_popup() as opened:
        page.keyboard.press("s")
    speaker = opened.value
    notes = speaker.locator(".speaker-controls-notes .value")
    expect(notes).to_contain_text("The plan.", timeout=60_000)
    page.keyboard.press("ArrowRight")
    expect(notes).to_contain_text("Ask about", timeout=60_000)
    expect(notes.locator("math msup")).to_be_visible()
    current = speaker.frame_locator("#current-slide iframe")
    expect(current.get_by_text("A question.", exact=True)).to_be_visible(timeout=60_000)
    speaker.close()


def texts(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages]


def test_the_pdf_has_a_page_for_every_step_and_every_frame(page, planted, tmp_path):
    address = planted(SMALL)
    title, question, answer, *frames = texts(print_deck(page, address))
    assert "Softmax" in title
    assert "A question." in question
    assert "The answer." not in question
    assert "The answer." in answer
    foxes = ["87.89%", "70.54%", "54.65%"]
    assert [[fox for fox in foxes if fox in frame] for frame in frames] == [[fox] for fox in foxes]
    assert [path.name for path in contact_sheets(page, address, tmp_path)] == ["sheet-1.png"]


def test_the_title_slide_prints_the_deck_with_its_notes(visitor, planted):
    with visitor() as page:
        page.add_init_script("window.print = () => { window.printed = true }")
        open_deck(page, planted(SMALL))
        page.get_by_role("link", name="Print with the notes").click()
        page.wait_for_function("window.printed")
        pages = texts(page.pdf(prefer_css_page_size=True))
    assert len(pages) == 5  # three slides, and two of them have notes
    assert "The plan." in pages[1]
    assert "The answer." in pages[2]
    assert "Ask about" in pages[3]
