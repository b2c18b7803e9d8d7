"""Writing a set's files with no solution in them.

Its master is made from the students' copy. Its checks are written anew, because the course's own
hold each mistake as an edit of the solution. A recording takes the place of what those computed.
"""

import ast
import json
import re
import runpy
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from tools.course import Lesson
from tools.edition.recording import record
from worked_grader.authoring.facts import is_answer
from worked_grader.catalogue import blaming, set_from_files
from worked_grader.checks import Checks, Mistake
from worked_grader.recorded.recording import recording_path

FACTS = "level", "minutes", "interview"  # of an answer's metadata. The rest explains the solution
_PLACE_FOR_CODE = re.compile(r"(?m)^( *)# YOUR CODE HERE\n *raise NotImplementedError\(\)")
_EMPTY_SOLUTION = r"\1### BEGIN SOLUTION\n\1raise NotImplementedError()\n\1### END SOLUTION"
_PROMISES = {
    r" on fresh random inputs,": " on many inputs,",
    r"Every exercise also has a worked solution[^.]*\.": (
        "This site does not show this set's solutions. So in the page, a check uses recorded "
        "inputs and results: it names known mistakes, but does not search for other slips."
    ),
    r"a check replaces them with correct ones": "in grading, correct ones replace them",
}


def students_copy(lesson: Lesson) -> NotebookNode:
    """As the course has it, but its opening promises only what this site does."""
    notebook = nbformat.read(lesson.students_copy, as_version=4)
    opening = notebook.cells[0]
    for promise, truth in _PROMISES.items():
        opening.source = re.sub(promise, truth, opening.source)
    return notebook


def master_without_solutions(lesson: Lesson) -> NotebookNode:
    notebook = students_copy(lesson)
    master = nbformat.read(lesson.master, as_version=4)
    for cell, solved in zip(notebook.cells, master.cells, strict=True):
        if is_answer(cell):
            cell.source = _PLACE_FOR_CODE.sub(_EMPTY_SOLUTION, cell.source)
            notes = solved.metadata.worked
            cell.metadata["worked"] = {key: notes[key] for key in FACTS if key in notes}
    return notebook


def _as_source(checks: Checks) -> str:
    groups = ", ".join(
        f"Group({group.title!r}, no_draw, error={group.error!r})" for group in checks.groups
    )
    mistakes = [Mistake(one.headline, one.why, one.section, {}) for one in checks.mistakes]
    return f"Checks([{groups}], {mistakes!r}, {list(checks.library)!r}, {checks.tolerance!r})"


def _checks_without_solutions(script: Path, checks: dict[str, Checks], classes: set[str]) -> str:
    """Of the file's own code, only its imports and the classes of the recorded inputs are kept."""
    kept = [
        ast.unparse(node)
        for node in ast.parse(script.read_bytes()).body
        if isinstance(node, ast.Import | ast.ImportFrom)
        or (isinstance(node, ast.ClassDef) and node.name in classes)
    ]
    entries = [f"    {name!r}: {_as_source(one)}," for name, one in checks.items()]
    imports = "from worked_grader.checks import Checks, Group, Mistake, no_draw"
    return "\n".join([*kept, imports, "CHECKS = {", *entries, "}", ""])


def _checks_of(lesson: Lesson, root: Path) -> Path:
    return root / "exercises" / "checks" / f"{lesson.stem}.py"


def write_withheld(lesson: Lesson, root: Path) -> None:
    """Write a lesson's set into the folder `root`, where the course has it."""
    script, new_script = _checks_of(lesson, lesson.root), _checks_of(lesson, root)
    exercises = set_from_files(lesson.master, script).exercises
    defined = runpy.run_path(str(script))
    classes = {name: value for name, value in defined.items() if isinstance(value, type)}
    used: set[str] = set()
    for name, exercise in exercises.items():
        with blaming(f"the solutions of {lesson.name} cannot be withheld"):
            text = json.dumps(record(exercise, classes), separators=(",", ":"))
        used |= set(re.findall(r'\{"object":"(\w+)"', text))
        path = recording_path(new_script, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    checks = {name: exercise.checks for name, exercise in exercises.items()}
    new_script.write_text(_checks_without_solutions(script, checks, used), encoding="utf-8")
    master = root / lesson.master.relative_to(lesson.root)
    master.parent.mkdir(exist_ok=True)
    nbformat.write(master_without_solutions(lesson), master)
    nbformat.write(students_copy(lesson), root / lesson.students_copy.relative_to(lesson.root))
