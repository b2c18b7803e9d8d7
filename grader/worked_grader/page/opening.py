"""Taking a notebook back into the page, which has one editor for each exercise and no others."""

import ast
import re
import symtable
from textwrap import dedent

from worked.errors import InputError
from worked_grader.catalogue import load_set, set_names
from worked_grader.classroom.submissions.notebooks import Cell, code_cells, identify
from worked_grader.exercise import ExerciseSet

_GRADER = re.compile(r"\bGrader\(|^\s*grader\.(check|score)\(", re.MULTILINE)


def as_python(source: str) -> str:
    """The source, with % and ! lines as comments and no indent, if that is what makes it Python."""
    commented = re.sub(r"(?m)^(?=[%!])", "# ", source)
    for text in (source, commented, dedent(commented)):
        if _names(text):
            return text
    return source


def _names(source: str) -> tuple[set[str], set[str]] | None:
    """The global names that some code binds, and those that it reads. None if it is not Python."""
    try:
        tables = [symtable.symtable(source, "<cell>", "exec")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    bound = {symbol.get_name() for symbol in tables[0].get_symbols() if symbol.is_local()}
    for table in tables:
        tables += table.get_children()
    symbols = (symbol for table in tables for symbol in table.get_symbols())
    return bound, {one.get_name() for one in symbols if one.is_global() and one.is_referenced()}


def _statements(source: str) -> list[str]:
    """Each statement at the top of a cell, with the comments and decorators above it."""
    if not _names(source):
        return []
    lines = source.split("\n")
    ends = sorted({0, *(node.end_lineno or 0 for node in ast.parse(source).body)})
    return ["\n".join(lines[a:b]).strip("\n") for a, b in zip(ends, ends[1:], strict=False)]


def _cell_of(name: str, cells: list[Cell]) -> Cell | None:
    """The cell that answers `name`: the last to define it, if that is more than the stub."""
    found = [cell for cell in cells if name in cell.names]

    def rank(cell: Cell) -> tuple[bool, bool, int]:
        is_home = cell.grade_id == name or bool(re.search(rf"(?m)^def +{name}\b", cell.source))
        return is_home, "raise NotImplementedError()" not in cell.source, cell.number

    return max(found, key=rank, default=None)


def answers_in(data: bytes, chosen: ExerciseSet) -> tuple[dict[str, str], int]:
    """Each exercise's code, and how many of the student's other cells no answer needs.

    What an answer uses from another cell, such as an import or a helper, is put above it.
    """
    cells = code_cells(data)
    if not any(cell.grade_id or _GRADER.search(cell.source) for cell in cells):
        raise InputError("it is not one of the course's exercise notebooks")
    if (found := identify(cells, [load_set(name) for name in set_names()])) is not chosen:
        raise InputError(f"it belongs on the page of {found.master.title}")

    homes = {name: cell for name in chosen.exercises if (cell := _cell_of(name, cells))}
    given = {part for source in chosen.master.given for part in _statements(source)}
    spare = [
        (cell.number, part, names)
        for cell in cells
        if cell not in homes.values() and not cell.source.startswith("# Set-up:")
        for part in _statements(as_python(cell.source))
        if part not in given and not _GRADER.search(part) and "worked_grader" not in part
        if (names := _names(part))
    ]
    answers, used = {}, set[int]()
    for name, cell in homes.items():
        source = as_python(cell.source)
        bound, read = _names(source) or (set(), set())
        wanted, taken = read - bound - chosen.exercises.keys(), set[int]()
        while more := {i for i, (*_, (b, _)) in enumerate(spare) if b & wanted} - taken - used:
            taken |= more
            wanted |= {n for i in more for n in spare[i][2][1]} - chosen.exercises.keys()
        used |= taken
        answers[name] = "\n\n\n".join([*(spare[i][1] for i in sorted(taken)), source])
    if not answers:
        raise InputError("it has no answer to any of these exercises")
    return answers, len({number for number, *_ in spare} - {spare[i][0] for i in used})
