"""Run the Python of a lesson's section on PyTorch, against the lesson's own results.

That code is text, so that the lesson runs without PyTorch. Here it runs after the cells above it.
"""

import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from tools.checks.notebook_rules import TIMING_TAG, WIDGET_TAG
from tools.store import run

SECTION = "<!-- id: in-pytorch-and-transformers -->"


def _place_of_section(notebook: NotebookNode) -> int | None:
    return next((i for i, cell in enumerate(notebook.cells) if SECTION in cell.source), None)


def snippets(notebook: NotebookNode) -> list[str]:
    """The blocks of Python in that section, which is one cell."""
    place = _place_of_section(notebook)
    if place is None:
        return []
    return re.findall(r"(?s)```python\n(.*?)```", notebook.cells[place].source)


def run_snippets(path: Path) -> None:
    """Raises nbclient's CellExecutionError if one fails."""
    notebook = nbformat.read(path, as_version=4)
    blocks = [nbformat.v4.new_code_cell(source) for source in snippets(notebook)]
    above = notebook.cells[: _place_of_section(notebook)]
    live = {WIDGET_TAG, TIMING_TAG}
    notebook.cells = [cell for cell in above if live.isdisjoint(cell.metadata.get("tags", []))]
    notebook.cells += blocks
    run(notebook)
