"""An exercise's level, time and points. They are metadata, and its text only shows them.

The line that shows them ends in a comment, and is written from the metadata:

    *Core · 2 points · about 10 minutes* <!-- facts -->
"""

import re
from dataclasses import dataclass

from nbformat import NotebookNode

from worked.errors import InputError

LEVELS = {"warm-up": "Warm-up", "core": "Core", "challenge": "Challenge"}
MARK = "<!-- facts -->"
_MARKED_LINE = re.compile(rf"(?m)^.*{MARK}.*$")


@dataclass(frozen=True)
class Facts:
    level: str
    minutes: int
    points: float

    @property
    def line(self) -> str:
        points = f"{self.points:g} point" + ("" if self.points == 1 else "s")
        minutes = f"{self.minutes} minute" + ("" if self.minutes == 1 else "s")
        return f"*{LEVELS[self.level]} · {points} · about {minutes}* {MARK}"


def _marks(cell: NotebookNode) -> NotebookNode:
    return cell.metadata.get("nbgrader", {})


def is_answer(cell: NotebookNode) -> bool:
    return bool(_marks(cell).get("solution") and not _marks(cell).get("grade"))


def facts_of(answer: NotebookNode, notebook: NotebookNode) -> Facts:
    """The level and the minutes are in the answer's metadata, and the points in its check's."""
    name = _marks(answer)["grade_id"]
    notes = answer.metadata.get("worked", {})
    level, minutes = notes.get("level"), notes.get("minutes")
    if not (isinstance(level, str) and level in LEVELS and isinstance(minutes, int)):
        raise InputError(
            f'the metadata of {name} needs "worked": {{"level": "core", "minutes": 10}}, '
            f"with whole minutes and one of the levels {', '.join(LEVELS)}"
        )
    for cell in notebook.cells:
        if _marks(cell).get("grade_id") == f"check_{name}":
            return Facts(level, minutes, float(_marks(cell)["points"]))
    raise InputError(f"{name} needs a graded cell with the id check_{name}")


def show_facts(notebook: NotebookNode) -> None:
    """Write each marked line from the answer that follows it. Other lines are left as they are."""
    marked = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and MARK in cell.source:
            marked.append(cell)
        elif is_answer(cell) and marked:
            marked[-1].source = _MARKED_LINE.sub(facts_of(cell, notebook).line, marked[-1].source)
            marked = []
