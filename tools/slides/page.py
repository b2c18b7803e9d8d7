"""A deck as one page for reveal.js."""

from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pygments.formatters import HtmlFormatter

from tools.checks.numerals import QUOTED
from tools.course import Lesson
from tools.slides import pointers, ties
from tools.slides.cells import Cells, cell_for, cells_of
from tools.slides.source import Command, Slide, read_deck
from worked.errors import InputError

FOLDER = "slides"  # of the site
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
)


@dataclass
class Section:
    """A slide's markup."""

    place: str
    heading: Markup
    notes: Markup
    columns: list[list[Markup]] = field(default_factory=lambda: [[]])
    classes: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)


def _shown_at(step: int, markup: str, kind: str) -> Markup:
    """Markup that appears after so many presses of a key."""
    if step == 0:
        return Markup(f'<div class="{kind}">{markup}</div>')
    return Markup(f'<div class="{kind} fragment" data-fragment-index="{step - 1}">{markup}</div>')


def _sources_of_table(command: Command, cells: Cells) -> list[str]:
    """Who reported a table of the lesson, or numbers in it."""
    cell = cells[command.cells[0]]
    table = pointers.table_of(command, cell).strip()
    quotations = QUOTED.finditer(cell.source)
    return [one["source"] for one in quotations if one[0] in table or table in one[0]]


def _start_column(made: Section, command: Command) -> None:
    if made.columns[1:]:
        raise InputError(f"{command.place}: a slide has at most two columns")
    made.columns.append([])
    made.classes += ["two", *command.arguments]


def section(slide: Slide, cells: Cells) -> Section:
    text = pointers.markdown()
    heading = Markup(text.renderInline(slide.heading))
    made = Section(slide.place, heading, Markup(text.render(slide.notes)))
    if slide.heading.startswith("Predict"):
        made.classes.append("predict")

    steps = 0  # the presses of a key so far
    pause = 0  # the step of this column's latest @pause
    for block in slide.body:
        column = made.columns[-1]
        if isinstance(block, str):
            column.append(_shown_at(pause, text.render(block), "typed"))
            continue
        pointed = [cell_for(block, its_id, cells) for its_id in block.cells]
        if block.kind == "pause":
            steps += 1
            pause = steps
        elif block.kind == "column":
            _start_column(made, block)
            pause = 0
        elif block.kind == "slider":
            first, *later = pointers.frames(block, pointed[0])
            frames = [_shown_at(0, first, "frame")]
            for frame in later:
                steps += 1
                frames.append(_shown_at(steps, frame, "frame"))
            column.append(_shown_at(pause, "".join(frames), "slider"))
        elif block.kind != "from":
            column.append(_shown_at(pause, pointers.SHOW[block.kind](block, pointed[0]), "taken"))
        if block.kind == "table":
            made.sources += _sources_of_table(block, cells)
    made.sources = list(dict.fromkeys(made.sources + ties.sources(slide, cells)))
    return made


def page(lesson: Lesson, assets: str, course_title: str) -> str:
    """`assets` is the address of the folder that has the script, from the page."""
    cells = cells_of(lesson)
    title, *sections = (section(slide, cells) for slide in read_deck(lesson))
    style = files("worked.figures").joinpath("picture.css").read_text(encoding="utf-8")
    style += HtmlFormatter(style=pointers.CODE_STYLE).get_style_defs(".listing")
    return _TEMPLATES.get_template("deck.html").render(
        lesson=lesson,
        course_title=course_title,
        question=Markup(pointers.markdown().renderInline(lesson.question)),
        title=title,
        sections=sections,
        assets=assets,
        style=Markup(style),
    )
