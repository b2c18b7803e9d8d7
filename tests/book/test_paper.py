"""The course in print: a page from the browser, and the PDF."""

import re
import shutil

import pytest
from pypdf import PdfReader

from tools import lessons
from tools.course import lesson_named
from tools.site import pdf

SOFTMAX = lesson_named("softmax").stem
PAPER = 665  # A4 within its margins, in CSS pixels
PAGE = 994  # its height
SHOWN = "all => all.filter(e => e.checkVisibility()).length"


def test_a_printed_page_has_its_answers_open_and_no_controls(browser, address):
    with browser.new_page(base_url=address) as page:
        for name in (f"book/{SOFTMAX}", f"exercises/{SOFTMAX}"):
            page.emulate_media(media="screen")
            page.goto(f"{name}.html")
            controls = page.locator("article :is(button, input, select)")
            answers = page.locator("article details:not([class]) > p")
            assert controls.evaluate_all(SHOWN) > 0 == answers.evaluate_all(SHOWN)
            page.emulate_media(media="print")
            assert (
                controls.evaluate_all(SHOWN) == 0 < answers.evaluate_all(SHOWN) == answers.count()
            )


def test_a_slider_is_printed_as_the_frames_that_its_text_discusses(visitor):
    with visitor() as page:
        page.goto(f"book/{lesson_named('mixture-of-experts').stem}.html")
        slider = page.locator("#collapse .wt-slider")
        assert slider.locator("svg").evaluate_all(SHOWN) == 1
        page.emulate_media(media="print")
        labels = slider.locator("li > p:visible").all_inner_texts()
        assert labels == ["Step: 0", "Step: 10", "Step: 400"]
        assert slider.locator("svg").evaluate_all(SHOWN) == 3


@pytest.mark.parametrize("name", ["beam-search", "quantisation"])
def test_a_printed_sliders_drawings_are_of_one_size_and_can_be_read(visitor, name):
    with visitor(viewport={"width": PAPER, "height": 900}) as page:
        page.emulate_media(media="print")
        page.goto(f"book/{lesson_named(name).stem}.html")
        drawings = page.locator(".wt-printed:has(svg)").first.locator("svg").all()
        widths = {round(drawing.bounding_box()["width"]) for drawing in drawings}
        assert len(drawings) > 2
        assert len(widths) == 1
        assert widths.pop() > 0.4 * PAPER


def test_no_figure_is_taller_than_a_page(browser, address):
    paper = {"width": PAPER, "height": PAGE}
    with browser.new_page(base_url=address, viewport=paper, java_script_enabled=False) as page:
        page.emulate_media(media="print")
        for name in (one.name for one in pdf.chapters() if one.name.startswith("book/")):
            page.goto(f"{name}.html")
            figures = page.locator("article :is(svg, img, figure)")
            heights = figures.evaluate_all("all => all.map(e => e.getBoundingClientRect().height)")
            assert max(heights, default=0) < 0.9 * PAGE, name  # the rest is for a heading


def test_the_list_of_decks_is_not_printed(visitor):
    with visitor() as page:
        page.goto("book/instructors.html")
        links = page.locator("article a[href*='print-pdf']")
        assert links.evaluate_all(SHOWN) > 0
        page.emulate_media(media="print")
        assert links.evaluate_all(SHOWN) == 0


def test_a_missing_font_is_noticed(browser):
    assert pdf.has_font_for("abc", browser)
    assert not pdf.has_font_for("\U00050000\U00050001", browser)  # Unicode has not assigned these


def test_the_book_has_every_lesson_with_its_exercises():
    names = {chapter.name for chapter in pdf.chapters()}
    assert {f"{top}/{path.stem}" for path in lessons() for top in ("book", "exercises")} < names


def test_the_contents_give_each_chapters_page_and_the_site_links_to_the_book(
    site, browser, tmp_path
):
    unwanted = shutil.ignore_patterns("page", "source", "planted.html")
    copy = shutil.copytree(site, tmp_path / "site", ignore=unwanted)
    chosen = [one for one in pdf.chapters() if one.name.endswith(SOFTMAX)]
    pages = [page.extract_text() for page in PdfReader(pdf.write(copy, browser, chosen)).pages]
    listed = re.findall(r"(?m)^(.*Softmax.*?) ?(\d+)$", pages[1])
    assert len(listed) == 2
    for title, number in listed:
        words = pages[int(number) - 1].split()
        words.remove(number)  # the page's own, which Chromium may draw first or last
        assert words[:2] == title.split()[:2]
    assert not any("\\frac" in page or "Show the code" in page for page in pages)
    assert f'href="../{pdf.FILE}"' in (copy / "book" / "index.html").read_text(encoding="utf-8")


def test_a_book_with_plots_is_written_without_a_warning(site, browser, tmp_path, caplog):
    unwanted = shutil.ignore_patterns("page", "source", "planted.html")
    copy = shutil.copytree(site, tmp_path / "site", ignore=unwanted)
    chosen = [pdf.Chapter("A part", f"book/{lesson_named('training').stem}")]
    book = PdfReader(pdf.write(copy, browser, chosen, "A name"), strict=True)
    assert (book.metadata.title, book.outline[0].title) == ("A name", "A part")
    assert [record.message for record in caplog.records if "pypdf" in record.name] == []
