"""What a lesson's cells hold, in the pieces that a slide can show."""

import json
import re
from collections.abc import Iterator
from html import escape

import nbformat
from bs4 import BeautifulSoup
from nbformat import NotebookNode

from tools.course import Lesson
from tools.slides.source import Command
from worked.errors import InputError

Cells = dict[str, NotebookNode]


def cells_of(lesson: Lesson) -> Cells:
    return {cell.id: cell for cell in nbformat.read(lesson.notebook, as_version=4).cells}


def cell_for(command: Command, its_id: str, cells: Cells) -> NotebookNode:
    if its_id not in cells:
        raise InputError(f"{command.place}: the lesson has no cell {its_id}")
    return cells[its_id]


def _text(cell: NotebookNode) -> str:
    return str(cell.source) if cell.cell_type == "markdown" else ""


def formulas(cell: NotebookNode) -> list[str]:
    """The TeX of each displayed formula, without the comma or full stop of its sentence."""
    found = re.findall(r"(?s)\$\$(.+?)\$\$", _text(cell))
    punctuation = r"(?<!\\)(?<!\\right)[,.](?=\s*(?:\\end\{\w+\}\s*)?\Z)"
    return [re.sub(punctuation, "", formula).strip() for formula in found]


def tables(cell: NotebookNode) -> list[str]:
    return re.findall(r"(?m)(?:^\|.*\|$\n?){3,}", _text(cell))


def code(cell: NotebookNode) -> str:
    """A code cell, or the blocks of Python in a text cell, which a test runs."""
    if cell.cell_type == "code":
        return str(cell.source)
    return "\n".join(re.findall(r"(?s)```python\n(.*?)```", _text(cell)))


def printed(cell: NotebookNode) -> str:
    text = ""
    for output in cell.get("outputs", []):
        if output.output_type == "stream":
            text += output.text
        elif list(output.get("data", {})) == ["text/plain"]:
            text += output.data["text/plain"] + "\n"
    return text


def _html(cell: NotebookNode) -> Iterator[BeautifulSoup]:
    for output in cell.get("outputs", []):
        if markup := output.get("data", {}).get("text/html"):
            yield BeautifulSoup(markup, "html.parser")


def pictures(cell: NotebookNode) -> list[str]:
    """The markup of each picture and plot, apart from sliders."""
    found: list[str] = []
    for output in _html(cell):
        if not output.select(".wt-slider"):
            found += map(str, output.select(".wt > :not(style)"))
    for output in cell.get("outputs", []):
        if png := output.get("data", {}).get("image/png"):
            about = output.metadata["image/png"]
            found.append(
                f'<figure><img width="{about["width"]}" alt="{escape(about["alt"])}" '
                f'src="data:image/png;base64,{png.strip()}"></figure>'
            )
    return found


def slider(cell: NotebookNode) -> tuple[str, dict[str, str]]:
    """A slider's label, and the markup of its frame at each value. Both may be empty."""
    for output in _html(cell):
        if control := output.select_one(".wt-slider input"):
            stored = json.loads(str(control["data-frames"]))
            frames = {
                name: "".join(p if isinstance(p, str) else p[i] for p in stored["pieces"])
                for i, name in enumerate(stored["names"])
            }
            return str(control["aria-label"]), frames
    return "", {}


def words_in(markup: str) -> str:
    return " ".join(BeautifulSoup(markup, "html.parser").get_text(" ").split())


def _captions(markup: str) -> str:
    figures = BeautifulSoup(markup, "html.parser").select("figcaption, img")
    return " | ".join(str(figure.get("alt") or figure.get_text()) for figure in figures)


def offers(cells: Cells) -> Iterator[str]:
    """A line for each thing that a slide can point at, for whoever writes the deck."""
    for its_id, cell in cells.items():
        if "setup" in cell.metadata.get("tags", []):
            continue
        yield from re.findall(r"(?m)^## .*", _text(cell))
        label, frames = slider(cell)
        drawn = "hide-input" in cell.metadata.get("tags", [])
        found = {
            "from": [_text(cell)],
            "formula": formulas(cell),
            "table": tables(cell),
            "code": [] if drawn else [code(cell)],
            "output": [printed(cell)],
            "figure": [_captions(picture) for picture in pictures(cell)],
        }
        for kind, things in found.items():
            for thing in filter(None, things):
                yield f"@{kind} {its_id}    {' '.join(thing.split())[:90]}"
        if frames:
            captions = _captions(next(iter(frames.values())))
            yield f"@slider {its_id}    {label}: {' | '.join(frames)}    ({captions})"
