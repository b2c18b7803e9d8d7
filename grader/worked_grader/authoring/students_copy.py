"""The students' copy of a master, made by nbgrader's own preprocessors and searched for leaks."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.nbgraderformat import MetadataValidator

from worked.errors import InputError
from worked.models.storage import write_atomically
from worked_grader.authoring.facts import is_answer, show_facts
from worked_grader.catalogue import blaming

# What `nbgrader generate_assignment` applies, less the steps that need a course's database.
STEPS = [
    preprocessors.LockCells,
    preprocessors.ClearSolutions,
    preprocessors.ClearOutput,
    preprocessors.ClearHiddenTests,
    preprocessors.ClearMarkScheme,
    preprocessors.ComputeChecksums,
]
# Editors keep all kinds of things in metadata, outputs among them. So only these are passed on.
NOTEBOOK_METADATA = {"kernelspec", "language_info", "worked"}
CELL_METADATA = {"nbgrader", "tags", "deletable", "editable"}
SHORTEST_LEAK = 16  # characters. A solution such as `return x` may stand anywhere by chance
_MARKER = re.compile(r"(?im)^\W*(begin|end)[ _]*(solution|hidden[ _]*tests?|mark[ _]*scheme)\W*$")
_SILENT = logging.Logger("nbgrader", logging.CRITICAL)  # it would log the cell, and then raise


def _keep_only(metadata: NotebookNode, keys: set[str]) -> None:
    for key in metadata.keys() - keys:
        del metadata[key]


def _cleared(cell: NotebookNode, steps: list[preprocessors.NbGraderPreprocessor]) -> NotebookNode:
    for step in steps:
        cell, _ = step.preprocess_cell(cell, {"language": "python"}, 0)
    _keep_only(cell.metadata, CELL_METADATA)
    for name in list(cell.get("attachments", {})):
        if f"attachment:{name}" not in cell.source:  # a picture in a model answer
            del cell.attachments[name]
    if marker := _MARKER.search(cell.source):
        raise InputError(
            f"{marker[0].strip()!r} is not a marker, so nothing was taken out there. "
            "Write it in capitals, as in ### BEGIN SOLUTION"
        )
    return cell


def _bare_lines(source: str, is_code: bool) -> list[str]:
    """Its lines without white space, and in code without comments."""
    lines = [line.partition("#")[0] if is_code else line for line in source.splitlines()]
    return [bare for line in lines if (bare := "".join(line.split()))]


def _leaks(master: NotebookNode, copy: NotebookNode) -> Iterator[str]:
    """Solutions that stand a second time in the master, as in a cell of rough work."""
    texts = ["".join(cell.source.split()) for cell in copy.cells]
    for solved, stub in zip(master.cells, copy.cells, strict=True):
        role = solved.metadata.get("nbgrader", {})
        if not role.get("solution"):
            continue
        name, is_code = role["grade_id"], solved.cell_type == "code"
        shown = _bare_lines(stub.source, is_code)
        hidden = [line for line in _bare_lines(solved.source, is_code) if line not in shown]
        is_telling = len("".join(hidden)) >= SHORTEST_LEAK
        for number, (cell, text) in enumerate(zip(copy.cells, texts, strict=True), start=1):
            defines_it = re.search(rf"(?m)^def +{re.escape(name)} *\(", cell.source)
            if is_telling and all(line in text for line in hidden):
                yield f"cell {number} holds the whole solution to {name}"
            elif defines_it and is_answer(solved) and cell is not stub:
                yield f"cell {number} defines {name} too"


def _check_roles(master: NotebookNode) -> None:
    """An answer whose cell has lost its metadata would be handed out as it is."""
    roles = [cell.metadata.get("nbgrader", {}) for cell in master.cells]
    if not any(role.get("solution") or role.get("task") for role in roles):
        raise InputError("no cell is marked as a solution in nbgrader's metadata")
    solved = {role.get("grade_id") for role in roles if role.get("solution")}
    for role in roles:
        before, _, name = role.get("grade_id", "").partition("check_")
        if name and not before and not role.get("solution") and name not in solved:
            raise InputError(f"{name} has a check, and no cell that is marked as its solution")


def student_version(master: Path) -> NotebookNode:
    data = master.read_bytes()
    with blaming(master):
        solved = nbformat.reads(data.decode("utf-8-sig"), as_version=4)
        _check_roles(solved)
        copy = nbformat.from_dict(solved)
        show_facts(copy)
        _keep_only(copy.metadata, NOTEBOOK_METADATA)
        steps = [step(log=_SILENT) for step in STEPS]
        for place, cell in enumerate(copy.cells):
            with blaming(f"cell {place + 1}"):
                copy.cells[place] = _cleared(cell, steps)
        MetadataValidator().validate_nb(copy)
        for leak in _leaks(solved, copy):
            raise InputError(f"{leak}, and students would see it. Take it out of that cell")
    return copy


def write_students_copy(master: Path, folder: Path) -> Path:
    """Only an earlier copy is ever written over: it has nbgrader's checksums, and no solution."""
    path = folder / master.name
    if folder.resolve() == master.resolve().parent:
        raise InputError(f"writing to {folder} would replace {master}. Choose another --out")
    if path.exists():
        held = path.read_bytes()
        if b"BEGIN SOLUTION" in held or b'"checksum"' not in held:
            raise InputError(f"{path} is not a students' copy, and would be lost. Move it first")
    copy = student_version(master)
    write_atomically(path, f"{nbformat.writes(copy)}\n".encode())
    return path
