"""One graded folder, with the marks that `worked grade --out FOLDER` would give it now."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from worked.errors import InputError
from worked_grader.catalogue import set_id
from worked_grader.classroom.gradebook.decisions import apply_overrides
from worked_grader.classroom.gradebook.export import Student
from worked_grader.classroom.gradebook.history import History
from worked_grader.classroom.gradebook.marks import Marks, Row, mark_class
from worked_grader.classroom.gradebook.overrides import read_overrides
from worked_grader.classroom.gradebook.penalties import apply_penalty, read_extensions
from worked_grader.classroom.gradebook.results import Entry
from worked_grader.classroom.output import stored, version_2
from worked_grader.classroom.output.folder import EXTENSIONS, OVERRIDES
from worked_grader.classroom.reports import Report
from worked_grader.classroom.sheets import as_written, number, read_sheet


@dataclass(frozen=True, eq=False)
class Week:
    name: str
    folder: Path
    marks: Marks
    history: History
    export: str  # what to call its export
    disagreements: list[str]  # between these marks and its grades.csv

    @cached_property
    def counted(self) -> dict[Student, Row]:
        return self.marks.counted

    @property
    def points(self) -> float:
        return sum(self.marks.worth.values())


def _required(entries: Sequence[Entry], set_name: str | None) -> Report | None:
    """The set of --set, as the folder's own results have it. Its files may be gone by now."""
    if set_name is None:
        return None
    reports = [entry.report for entry in reversed(entries) if entry.report.worth]
    same = [report for report in reports if report.set_name == set_name]
    renumbered = [report for report in reports if set_id(report.set_name) == set_id(set_name)]
    return next(iter(same or renumbered), Report(set_name))


def _disagreements(marks: Marks, name: str, text: str) -> list[str]:
    """grades.csv may have been edited, or be older than the overrides and the extensions."""
    sheet = read_sheet(name, text)
    shown = {}
    for cells in sheet.rows.values():
        padded = cells + [""] * len(sheet.header)
        shown[as_written(sheet.cell(padded, "path"))] = sheet.cell(padded, "score")
    return [
        f"{name} shows {shown[row.entry.path] or 'no mark'} for {row.entry.label}, "
        f"and {row.report.score:g} is used"
        for row in marks.rows
        if row.entry.path in shown
        and row.report.score is not None
        and number(shown[row.entry.path]) != row.report.score
    ]


def read_week(name: str, folder: Path, read: Callable[[Path], str]) -> Week:
    """`read` gives the text of a sheet, or nothing if there is no such file."""
    record = stored.read_record(folder)
    private = None
    with suppress(InputError):
        private = stored.private_folder(folder, record)
    kept = stored.read_results(folder, record, private)
    entries, assignment = kept.entries, kept.assignment
    overrides = read_overrides(str(folder / OVERRIDES), read(folder / OVERRIDES))
    extensions = read_extensions(str(folder / EXTENSIONS), read(folder / EXTENSIONS))
    required = _required(entries, assignment.set_name)
    before = mark_class(entries, assignment, required)
    if not sum(before.worth.values()):
        raise InputError(
            f"{folder} does not hold one set's marks. Grade that set into a folder of its own"
        )

    history = kept.history
    if history is None:
        history = version_2.read_history(entries, assignment, required, overrides, folder)
    marks = mark_class(entries, assignment, required)
    apply_overrides(marks, overrides, history.decisions, before)
    apply_penalty(marks, assignment, extensions)
    disagreements = _disagreements(marks, f"{name}/{stored.GRADES}", read(folder / stored.GRADES))
    export = f"{assignment.export_name}, the export of {name}"
    return Week(name, folder, marks, history, export, disagreements)
