"""Each deck points at what its lesson has, and its numbers are the lesson's."""

import copy
import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from tools import ROOT
from tools.course import read_course
from tools.slides import cells as reading
from tools.slides.page import section
from tools.slides.rules import faults
from tools.slides.source import parse, read_deck, source_of
from tools.slides.ties import with_ties
from worked import figures
from worked.errors import InputError

LESSONS = read_course().lessons
WITH_DECKS = [lesson for lesson in LESSONS if source_of(lesson).is_file()]
NOTES = "Notes:\n" + "Say this. " * 8 + "\n"


@pytest.mark.every_lesson
def test_every_lesson_has_a_deck():
    assert [lesson.name for lesson in LESSONS if lesson not in WITH_DECKS] == []


@pytest.mark.every_lesson
def test_every_deck_has_a_lesson():
    assert sorted((ROOT / "slides").glob("*.md")) == sorted(map(source_of, WITH_DECKS))


@pytest.mark.parametrize("lesson", WITH_DECKS, ids=lambda lesson: lesson.name)
def test_a_deck_has_no_faults(lesson):
    slides = read_deck(lesson)
    if found := list(faults(slides, reading.cells_of(lesson))):
        pytest.fail("\n".join(found), pytrace=False)
    assert any(slide.heading.startswith("Predict") for slide in slides)
    assert slides[-1].heading == "Summary"


def code_cell(its_id, source="", printed="", picture=None):
    outputs = [new_output("stream", name="stdout", text=printed)] if printed else []
    if picture:
        outputs.append(new_output("display_data", {"text/html": picture._repr_html_()}))
    return new_code_cell(source, id=its_id, outputs=outputs, execution_count=1)


def share(value):
    return figures.bars("Share", ["fox"], [value / 8], fmt=".3f")


TEXT = """The loss is 0.714, of <span class="quoted" title="A paper">128,256</span> tokens:

$$a = b ,$$

$$c = d .$$

<div class="quoted" title="A report">

| Model | Score |
|---|---|
| small | 41.5 |
| [large](02-attention.ipynb) | 63.5 |

</div>
"""
CELLS = {
    cell.id: cell
    for cell in [
        new_markdown_cell(TEXT, id="text"),
        code_cell(
            "run", "def f(x):\n    y = x < 2\n    return y\n\nf(1)", "up 0.2595\ndown 0.35\n"
        ),
        code_cell("two", picture=figures.row(share(1), figures.bars("Other", ["dog"], [0.5]))),
        code_cell("slide", picture=figures.slider("T", [1, 2, 3], share)),
    ]
}


def deck(body):
    return f"{NOTES}## A heading\n{body}\n{NOTES}"


def faults_in(text, cells=CELLS):
    try:
        return list(faults(parse(text, "deck.md"), cells))
    except InputError as error:
        return [str(error)]


def tied(body):
    return with_ties(deck(body), "deck.md", CELLS)[0]


def made_from(text):
    return section(parse(text, "deck.md")[1], CELLS)


def shown(body):
    return BeautifulSoup("".join(sum(made_from(deck(body)).columns, [])), "html.parser")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("@figure gone", "the lesson has no cell gone"),
        ("@from run gone", "the lesson has no cell gone"),
        ("@figure run", "cell run has no figure"),
        ("@figure slide", "cell slide has no figure, but a slider"),
        ("@figure two part=Third", "cell two has no figure with 'Third'"),
        ("@figure two Other", "choose among a cell's figures with part="),
        ("@slider two", "cell two has no slider"),
        ("@slider slide 1 4", "cell slide has no frame '4'. It has: 1 | 2 | 3"),
        ("@output two", "cell two has no output"),
        ("@output run sideways", "cell run has no line with 'sideways'"),
        ("@output run up mark=down", "cell run has no chosen line with 'down'"),
        ('@code run "return .. def"', "cell run has no later line with 'def'"),
        ("@code text", "cell text has no code"),
        ("@formula run", "cell run has no formula"),
        ("@formula text", "cell text has more than one such formula"),
        ("@table text row=huge", "cell text has no row with 'huge'"),
        ("@picture two", "there is no @picture"),
        ("@figure", "@figure needs the id of a cell"),
        ('@code run "def', "a quotation mark is not closed"),
        ("@code run part=1", "@code has no option part="),
        ("@figure two note=on", "note= can only be note=off"),
        ("@column wide", "@column cannot be followed by 'wide'"),
    ],
)
def test_a_bad_pointer_gets_one_line_with_its_place(line, message):
    (fault,) = faults_in(deck(line))
    assert fault.startswith(f"deck.md:4: {message}")
    assert "\n" not in fault


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (deck("word " * 44), "has 46 words"),
        (f"{NOTES}## No notes\n", "needs notes"),
        (deck("```python\nx = 0.5\n```"), "a block of code is typed"),
        (deck('<span class="quoted" title="Me">0.5</span>'), "marked as quoted"),
        (deck("See lesson 2."), "another number in an edition"),
        (deck("@column\n@column"), "at most two columns"),
    ],
)
def test_a_rule_of_writing_is_enforced(text, message):
    (fault,) = faults_in(text)
    assert message in fault


def test_lines_are_chosen_by_their_words_and_stay_text():
    listing = shown('@code run "y = .. return" mark=return')
    assert listing.get_text().strip() == "y = x < 2\nreturn y"
    assert listing.select_one(".hll").get_text().strip() == "return y"
    assert shown("<script>alert(1)</script>").select("script") == []


def test_parts_rows_and_formulas_are_chosen():
    assert [c.text for c in shown("@figure two part=Other").select("figcaption")] == ["Other"]
    assert [c.text for c in shown("@figure two part=1").select("figcaption")] == ["Share"]
    assert shown("@figure two title=off").select("figcaption") == []
    table = shown("@table text row=large")
    assert [cell.text for cell in table.select("th, td")] == ["Model", "Score", "large", "63.5"]
    assert table.select("a") == []
    assert shown('@formula text "c ="').get_text() == "c = d"


def test_a_quoted_number_names_its_source():
    assert made_from(deck("@table text")).sources == ["A report"]
    assert made_from(tied("@from text\nIt has 128,256.")).sources == ["A paper"]
    assert made_from(tied("@from text\nThe loss is 0.71.")).sources == []


def test_pauses_and_frames_are_steps_in_order():
    page = shown("a\n@pause\nb\n@column\nc\n@slider slide 3 1\n@pause\nd")
    steps = [(part.get("data-fragment-index"), part.text) for part in page.select(".typed, .frame")]
    assert [step for step, _ in steps] == [None, "0", None, None, "1", "2"]
    assert "0.375" in steps[3][1]
    assert "0.125" in steps[4][1]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.text(alphabet="<>\"'&$ab1 ", max_size=6), min_size=2, max_size=4, unique=True))
def test_a_sliders_frames_are_those_that_python_drew(values):
    def draw(value):
        return figures.bars(value, [value], [len(value) / 6])

    cell = code_cell("any", picture=figures.slider("A <label>", values, draw))
    assert reading.slider(cell) == ("A <label>", {value: draw(value).markup for value in values})


@pytest.mark.parametrize(
    ("pointer", "right", "wrong"),
    [
        ("@output run", "0.26", "0.25"),
        ("@output run", "26%", "27%"),
        ("@figure two", "0.125", "0.126"),
        ("@slider slide 1", "0.375", "0.376"),
        ("@from text", "0.714", "0.7140"),
        ("@from text", "128,256", "128,257"),
    ],
)
def test_a_typed_number_must_be_in_a_cell_that_is_pointed_at(pointer, right, wrong):
    for body in f"{pointer}\nIt is NUMBER.", f"{pointer}\nNotes: It is NUMBER.":
        (untied,) = faults_in(deck(body.replace("NUMBER", right)))
        assert "no tie holds" in untied
        assert faults_in(tied(body.replace("NUMBER", right))) == []
        (fault,) = faults_in(tied(body.replace("NUMBER", wrong)))
        assert f"no cell that this slide points at has {wrong}" in fault
    assert len(faults_in(tied(f"It is {right}."))) == 1


def test_a_tie_breaks_when_its_number_moves_though_another_would_fit():
    text = tied("@output run\nIt goes up by 0.26.")
    changed = copy.deepcopy(CELLS)
    changed["run"].outputs[0].text = "up 0.35\ndown 0.2595\n"
    (fault,) = faults_in(text, changed)
    assert "no tie holds" in fault


def test_counts_and_names_are_not_claims():
    assert faults_in(deck("Take 3 steps with GPT-2 in float32, and top-50.")) == []
    assert faults_in(f"Notes: Plan for 50 minutes.\n{NOTES}") == []
    assert len(faults_in(deck("It took 50 minutes."))) == 1


def test_tying_changes_nothing_but_the_ties():
    text = tied("@output run\nIt is 0.26 or 0.35.")
    assert with_ties(text, "deck.md", CELLS) == (text, [])
    without = re.sub(r"<!--.*-->", "", text)
    assert without.split() == deck("@output run\nIt is 0.26 or 0.35.").split()


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("attention", "does *because* attend", "because"),
        ("fine-tuning", "which field", "time"),
        ("evaluation", "an exact match", "the kite"),
        ("long-contexts", "numbers for each token", "SmolLM2"),
    ],
)
def test_a_prediction_highlights_its_answer_and_nothing_else(name, question, answer):
    lesson = read_course().lesson(name)
    (slide,) = (one for one in read_deck(lesson) if question in one.heading)
    columns = section(slide, reading.cells_of(lesson)).columns
    page = BeautifulSoup("".join(sum(columns, [])), "html.parser")
    (highlighted,) = page.select(".hll, tr:has(td[style*=box-shadow])")
    assert highlighted.get_text().startswith(answer)
