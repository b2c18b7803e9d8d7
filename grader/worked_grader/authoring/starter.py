"""A set that works as it is written, for an instructor to change into their own."""

import ast
import builtins
import keyword
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from worked.errors import InputError
from worked.models.storage import write_atomically
from worked_grader.catalogue import blaming, find_set, load_set
from worked_grader.classroom.reports import TOTAL

POINTS = 2
# What the notebook or an override already means by a name.
TAKEN = {"np", "grader", "Grader", "score", "given", TOTAL, *keyword.kwlist, *dir(builtins)}

INTRODUCTION = """\
# {name}

Run the cells at the top once. Then write each answer in place of `raise NotImplementedError()`, \
and try it on the example in its docstring. Your answers are marked after you hand in this notebook.

Keep each function's name and parameters, and leave its inputs unchanged."""
TASK = """\
## {number}. Root mean square

Write `{name}`. For each row of `x`, along the last axis, it gives the square root of the mean \
of the squares. `x` may have any number of axes."""
ANSWER = '''\
def {name}(x):
    """From x (..., d) to the root mean square of each row (...).

    >>> {name}(np.array([[1.0, 7.0], [2.0, -2.0]]))
    array([5., 2.])
    """
    ### BEGIN SOLUTION
    squares = x**2
    mean_square = squares.mean(axis=-1)
    return np.sqrt(mean_square)
    ### END SOLUTION'''
QUESTION = """\
## {number}. A written question

Why does a norm divide by the root mean square, and not by the mean?"""
MODEL_ANSWER = """\
Write a model answer here. The students' copy has "YOUR ANSWER HERE" in place of this cell."""

CHECKS_HEADING = '''\
"""The inputs that each answer is tried on, and the known mistakes. Keep this from students."""

from worked_grader import Checks, Group, Mistake
from worked_grader.inputs import numbers, sizes

CHECKS = {}
'''
CHECKS = '''

def {name}_rows(rng, size):
    """One call's arguments, as a tuple. Draw them from `rng`. `size` rises from 0 to 2."""
    n, d = sizes(rng, size, 2)
    return (numbers(rng, n, d),)


def {name}_batches(rng, size):
    batch, n, d = sizes(rng, size, 3)
    return (numbers(rng, batch, n, d),)


CHECKS["{name}"] = Checks(
    # Each group earns an equal share of the points.
    groups=[
        Group("Rows of numbers", {name}_rows),
        Group("Batches of rows", {name}_batches),
    ],
    # Each mistake is an edit, {{old: new}}, that puts it into the solution.
    mistakes=[
        Mistake(
            headline="You leave out the square root",
            why="The mean of the squares has the square of the input's scale.",
            section="",
            edits={{"np.sqrt(mean_square)": "mean_square"}},
        ),
        Mistake(
            headline="You add up the squares, and do not take their mean",
            why="A sum grows with the length of the row, and a mean does not.",
            section="",
            edits={{"squares.mean": "squares.sum"}},
        ),
    ],
)
'''


def _role(grade_id: str, **role: Any) -> dict[str, Any]:
    """A cell's metadata, as nbgrader writes it."""
    nothing = {"grade": False, "solution": False, "locked": False, "task": False}
    return {"nbgrader": {"schema_version": 3, "grade_id": grade_id, **nothing, **role}}


def _ids(notebook: NotebookNode) -> list[str]:
    return [cell.metadata.get("nbgrader", {}).get("grade_id", "") for cell in notebook.cells]


def _exercise(name: str, number: int) -> list[NotebookNode]:
    check = _role(f"check_{name}", grade=True, locked=True, points=POINTS)
    return [
        new_markdown_cell(TASK.format(name=name, number=number)),
        new_code_cell(ANSWER.format(name=name), metadata=_role(name, solution=True)),
        new_code_cell(f'grader.check("{name}")', metadata=check),
    ]


def _written_question(name: str, number: int) -> list[NotebookNode]:
    answer = _role(name, solution=True, grade=True, points=POINTS)
    return [
        new_markdown_cell(QUESTION.format(number=number)),
        new_markdown_cell(MODEL_ANSWER, metadata=answer),
    ]


def _add_cells(notebook: NotebookNode, name: str, written: bool) -> None:
    """At the end, or above the cell that shows the score."""
    ids = _ids(notebook)
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise InputError(f"{name!r} cannot be a function's name. Use letters, digits and _")
    if name in TAKEN or name in ids or f"check_{name}" in ids:
        raise InputError(f"the name {name} is taken, by Python or in this set. Choose another")
    roles = [cell.metadata.get("nbgrader", {}) for cell in notebook.cells]
    number = 1 + sum(bool(role.get("solution") or role.get("task")) for role in roles)
    place = ids.index("score") if "score" in ids else len(ids)
    cells = _written_question(name, number) if written else _exercise(name, number)
    notebook.cells[place:place] = cells
    if notebook.nbformat_minor < 5:  # as Colab saves it. Cells had no ids then
        for cell in cells:
            del cell["id"]


def _empty_master(name: str) -> NotebookNode:
    setup = load_set("softmax").master.setup  # which knows where this course is installed from
    grader = f'from worked_grader import Grader\n\ngrader = Grader("{name}", globals())'
    given = _role("given", locked=True) | {"tags": ["given"]}
    cells = [
        new_markdown_cell(INTRODUCTION.format(name=name)),
        new_code_cell(setup, metadata={"tags": ["setup"]}),
        new_code_cell("import numpy as np", metadata=given),
        new_code_cell(grader, metadata=_role("grader", locked=True)),
    ]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


def _save(notebook: NotebookNode, master: Path) -> None:
    write_atomically(master, f"{nbformat.writes(notebook)}\n".encode())


def write_set(master: Path, functions: Sequence[str]) -> None:
    """Write `master`, and its checks beside it, with an exercise for each function."""
    name, checks = master.stem, master.with_suffix(".py")
    if not re.fullmatch(r"[^\W_][\w. -]*", name):
        raise InputError(f"{name!r} cannot be a set's name. Use letters, digits and -")
    if ours := find_set(name):
        raise InputError(f"the course has a set called {ours}. Give yours another name")
    for path in (master, checks):
        if path.exists():
            raise InputError(f"{path} exists already. To add to it, use: worked exercises add")
    notebook = _empty_master(name)
    for function in functions:
        _add_cells(notebook, function, written=False)
    text = CHECKS_HEADING + "".join(CHECKS.format(name=function) for function in functions)
    write_atomically(checks, text.encode())
    _save(notebook, master)


def _missing_imports(source: bytes) -> str:
    """The lines that new checks need, for a file that no longer has them."""
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)]
    have = {alias.asname or alias.name for node in imports for alias in node.names}
    needs = {
        "worked_grader": ("Checks", "Group", "Mistake"),
        "worked_grader.inputs": ("numbers", "sizes"),
    }
    lines = ""
    for module, names in needs.items():
        if missing := [name for name in names if name not in have]:
            lines += f"\nfrom {module} import {', '.join(missing)}\n"
    return lines


def add_to_set(master: Path, name: str, written: bool) -> None:
    """Add an exercise and its checks, or a question that a person marks."""
    checks = master.with_suffix(".py")
    data = master.read_bytes()
    with blaming(master):
        notebook = nbformat.reads(data.decode("utf-8-sig"), as_version=4)
    _add_cells(notebook, name, written)
    if not written:
        source = checks.read_bytes() if checks.exists() else CHECKS_HEADING.encode()
        with blaming(checks):
            added = _missing_imports(source) + CHECKS.format(name=name)
        write_atomically(checks, source + added.encode())
    _save(notebook, master)
