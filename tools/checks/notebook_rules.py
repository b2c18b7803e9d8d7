"""Rules that close the gaps in nbval, and rules that every lesson follows.

nbval passes a cell that was never run, or one marked to be skipped, without a word.
"""

import ast
import re
from collections.abc import Iterator

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from tools.repository import SETUP_TAGS, Repository, setup_cells, setup_source
from tools.sections import sections
from worked_grader.page.lessons.names import names_in

WIDGET_TAG = "live-widget"
WIDGET_TAGS = [WIDGET_TAG, "nbval-ignore-output"]
TIMING_TAG = "live-timing"
TIMING_TAGS = [TIMING_TAG, "nbval-ignore-output"]
TIMING_INPUT_TAG = "timing-input"  # a compared cell that defines something for a timing cell
_CLOCKS = {"time", "timeit"}
_ESCAPE = re.compile(r"nbval[-_]|pytest_validate|raises-exception", re.IGNORECASE)


def code_cells(notebook: NotebookNode) -> list[tuple[int, NotebookNode]]:
    """Each code cell with its place among all the cells, counted from 1."""
    return [(i, cell) for i, cell in enumerate(notebook.cells, 1) if cell.cell_type == "code"]


def syntax_tree(cell: NotebookNode) -> ast.Module:
    return ast.parse(TransformerManager().transform_cell(cell.source))


def _escapes(cell: NotebookNode) -> set[str]:
    marks = [*cell.metadata.get("tags", []), *re.findall(r"(?m)^\s*#+\s*(\w+)\s*$", cell.source)]
    return {mark for mark in marks if _ESCAPE.match(mark)}


def is_compared(cell: NotebookNode) -> bool:
    """Whether nbval compares this cell's outputs with the stored ones."""
    return not _escapes(cell)


def _is_live_widget(cell: NotebookNode) -> bool:
    tagged = WIDGET_TAG in cell.metadata.get("tags", [])
    return tagged and bool(re.search(r"(?m)^@?interact(_manual)?\b", cell.source))


def is_timing(cell: NotebookNode) -> bool:
    return TIMING_TAG in cell.metadata.get("tags", [])


def cells_to_record(notebook: NotebookNode) -> list[NotebookNode]:
    """The timing cells and those that they need, which is what experiments/record_speed.py runs."""
    tags = {TIMING_TAG, TIMING_INPUT_TAG}
    return [cell for _, cell in code_cells(notebook) if tags & set(cell.metadata.get("tags", []))]


def _gaps_in_timing(notebook: NotebookNode) -> Iterator[str]:
    """Only a cell that reads a clock may be a timing cell, and its results reach no stored output.

    Readers of the site see no output of such a cell, so the lesson must show a recorded run too.
    """
    timed: set[str] = set()  # every name that a timing cell has assigned
    timers: set[str] = set()  # the functions among them
    shows_a_record = False
    for place, cell in code_cells(notebook):
        tree = syntax_tree(cell)
        names = names_in(tree)
        has_a_clock = names.modules & _CLOCKS or re.search(r"(?m)^\s*%+time", cell.source)
        if is_timing(cell):
            if not (has_a_clock or names.used & timers):
                yield f"cell {place} has the tag {TIMING_TAG}, but times nothing"
            timed |= names.assigned
            timers |= {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
        elif is_compared(cell):
            shows_a_record |= "samples.speed_results(" in cell.source
            if has_a_clock:
                yield f"cell {place} reads a clock, so it needs the tags {TIMING_TAGS}"
            if leaked := names.used & timed:
                yield f"cell {place} is compared, but uses {sorted(leaked)} from a timing cell"
    if any(map(is_timing, notebook.cells)) and not shows_a_record:
        yield "there are timing cells, but no cell shows samples.speed_results()"


def gaps_in_checking(notebook: NotebookNode, repository: Repository) -> Iterator[str]:
    """Every way in which a notebook's stored outputs could escape nbval."""
    setup = setup_cells(notebook)
    for count, (place, cell) in enumerate(code_cells(notebook), start=1):
        if cell.execution_count is None:
            yield f"cell {place} was never run"
        elif cell.execution_count != count:
            yield f"cell {place} was run out of order"
        may_differ = (count == 1 and cell in setup) or _is_live_widget(cell) or is_timing(cell)
        if extra := _escapes(cell) - ({"nbval-ignore-output"} if may_differ else set()):
            yield f"cell {place} escapes nbval with {sorted(extra)}"
        if cell.outputs and not is_compared(cell):
            yield f"cell {place} stores outputs that nothing compares"
    yield from _gaps_in_timing(notebook)
    if setup != [cell for _, cell in code_cells(notebook)[:1]] or not setup:
        yield f"the first code cell, and no other, must have the tags {SETUP_TAGS}"
    elif setup[0].source != setup_source(notebook, repository):
        yield "the set-up cell is out of date: run make url"


def _forgets_paper(cell: NotebookNode) -> bool:
    """Whether it draws a slider, and does not say which frames to print."""
    calls = [node for node in ast.walk(syntax_tree(cell)) if isinstance(node, ast.Call)]
    sliders = [call for call in calls if ast.unparse(call.func) == "figures.slider"]
    return any("printed" not in [keyword.arg for keyword in call.keywords] for call in sliders)


def missing_from_lesson(notebook: NotebookNode) -> Iterator[str]:
    """What a lesson lacks, of the things that every lesson has."""
    cells = [cell for _, cell in code_cells(notebook)]
    outputs = [output for cell in cells for output in cell.outputs if "data" in output]
    if not any('class="wt-slider"' in output.data.get("text/html", "") for output in outputs):
        yield "there is no slider that works on the static site"
    for place, cell in code_cells(notebook):
        if is_compared(cell) and _forgets_paper(cell):
            yield f"cell {place} needs printed=, with the slider's frames that the text discusses"
    if not any(map(_is_live_widget, cells)):
        yield f"there is no cell that calls interact and has the tags {WIDGET_TAGS}"
    for output in outputs:
        if "image/png" in output.data and not output.metadata.get("image/png", {}).get("alt"):
            yield "a plot has no alt text: display it with figures.show"
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    if re.search(r"```\{|^:::|\{\w+(:\w+)?\}`", prose, re.MULTILINE):
        yield "the text has a MyST directive or role, which Colab cannot show"
    for its_id in ("summary", "sources"):
        if its_id not in dict(sections(notebook)):
            yield f"there is no section with the id {its_id}"
