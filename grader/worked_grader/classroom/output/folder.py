"""The output folder, and what is written into it, a whole file at a time."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from worked.errors import InputError
from worked.models.storage import write_atomically
from worked_grader.classroom.gradebook import overrides, penalties
from worked_grader.classroom.gradebook.assignment import Assignment
from worked_grader.classroom.gradebook.history import History
from worked_grader.classroom.gradebook.marks import Marks
from worked_grader.classroom.gradebook.results import FEEDBACK, WAITING, Entry
from worked_grader.classroom.gradebook.uploads import Upload, plan_upload
from worked_grader.classroom.output.notices import notices
from worked_grader.classroom.output.pages import feedback_page
from worked_grader.classroom.output.returns import (
    CHANGED_FEEDBACK,
    CHANGED_MARKS,
    FEEDBACK_ZIP,
    GRADEBOOK,
    Returns,
    after_writing,
    feedback_by_student,
)
from worked_grader.classroom.output.spreadsheet import grades_csv
from worked_grader.classroom.output.stored import (
    GRADES,
    RECORD,
    RESULTS,
    write_record,
    write_results,
)
from worked_grader.classroom.output.summary import summary_page
from worked_grader.classroom.reports import Report
from worked_grader.classroom.settings import Settings

PREVIOUS, SUMMARY = "grades.previous.csv", "summary.html"
OVERRIDES, EXTENSIONS, JOURNAL = "overrides.csv", "extensions.csv", "unfinished.jsonl"
WRITTEN = (GRADES, PREVIOUS, SUMMARY, GRADEBOOK, FEEDBACK_ZIP, FEEDBACK, RECORD, RESULTS, JOURNAL)


def check_apart(paths: Sequence[Path], out: Path, export: Path | None) -> None:
    """Refuse an output folder that would hide submissions, or write over them or the export."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out must be a folder, but {out} is a file")
    target = out.resolve()
    written = [target / name for name in WRITTEN]
    for pattern in (CHANGED_MARKS, CHANGED_FEEDBACK):
        written += target.glob(pattern.format("*"))
    held = {path.name for path in out.glob("[!.]*")} - {OVERRIDES, EXTENSIONS}
    in_use = held and RECORD not in held
    for path in map(Path.resolve, paths):
        overlaps = path == target or any(map(path.is_relative_to, written))
        if overlaps or (in_use and target.is_relative_to(path)):
            raise InputError(
                f"--out {out} holds submissions. Give the results a folder of their own"
            )
    if export and export.resolve() in written:
        raise InputError(f"{export} would be written over. Keep the export under another name")


def begin_sheet(path: Path, columns: Sequence[str]) -> None:
    """A sheet for the instructor to fill in, unless it is there already."""
    with suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
        file.write(",".join(columns) + "\n")


@dataclass(frozen=True)
class Outcome:
    marks: Marks
    upload: Upload
    notices: dict[str, list[str]]
    changes: list[str]  # the names of the files that hold only what this run changed


class Folder:
    def __init__(self, out: Path, settings: Settings, assignment: Assignment) -> None:
        self._out = out
        self._settings = settings
        self._assignment = assignment
        self._shown = 0  # files that were graded when grades.csv was last written
        self.unfinished: dict[str, Report] = {}  # from a run that was interrupted
        if (out / JOURNAL).exists():
            for line in (out / JOURNAL).read_bytes().splitlines():
                with suppress(ValueError, TypeError, KeyError):  # a line may have been cut short
                    key, fields = json.loads(line)
                    self.unfinished[key] = Report.from_json(fields)

    def begin(self, entries: Sequence[Entry], history: History) -> None:
        out = self._out
        if (out / GRADES).exists() and not (out / JOURNAL).exists():
            write_atomically(out / PREVIOUS, (out / GRADES).read_bytes())
        # The results come first, since a run of version 1 has them nowhere else.
        write_results(out, entries, self._assignment, history)
        write_record(out, self._settings)
        (out / JOURNAL).touch()
        for entry in entries:
            if entry.removed:
                (out / entry.page).unlink(missing_ok=True)
        begin_sheet(out / OVERRIDES, overrides.COLUMNS)
        if self._assignment.late_penalty:
            begin_sheet(out / EXTENSIONS, penalties.COLUMNS)

    def keep(self, key: str, report: Report) -> None:
        """For a run that carries on from this one."""
        with (self._out / JOURNAL).open("a", encoding="ascii") as journal:
            journal.write("\n" + json.dumps([key, asdict(report)]))

    def _write(self, name: str, data: bytes) -> None:
        if not (path := self._out / name).is_file() or path.read_bytes() != data:
            write_atomically(path, data)

    def is_behind(self, graded: int) -> bool:
        """To write all the rows again for each new one would cost a large class minutes."""
        if behind := graded >= 1.05 * self._shown:
            self._shown = graded
        return behind

    def show(self, marks: Marks) -> dict[str, bytes]:
        """Write grades.csv and the feedback, as far as they go. Returns the pages."""
        rows = [row for row in marks.rows if row.report.failure != WAITING]
        pages = {row.entry.page: feedback_page(row) for row in rows}
        for name, page in pages.items():
            self._write(name, page)
        self._write(GRADES, grades_csv(rows))
        return pages

    def _write_returns(self, returns: Returns, earlier_changes: int) -> list[str]:
        """Returns the names of the new files of changes."""
        for name, data in returns.complete().items():
            self._write(name, data)
        for number in range(1, earlier_changes + 1):
            for name, data in returns.changes(number).items():
                if not data:
                    (self._out / name).unlink(missing_ok=True)
                elif (self._out / name).exists():  # or the instructor is done with it
                    self._write(name, data)
        new = {name: data for name, data in returns.changes(earlier_changes + 1).items() if data}
        for name, data in new.items():
            self._write(name, data)
        return list(new)

    def finish(
        self, entries: Sequence[Entry], marks: Marks, history: History, whole: bool
    ) -> Outcome:
        """Write everything anew from the results, so that no two files disagree.

        A run that is not `whole` was interrupted, and writes nothing for the platform.
        """
        history = replace(history, decisions=marks.decisions)
        write_results(self._out, entries, self._assignment, history)
        pages = self.show(marks)
        upload = plan_upload(marks, history)
        feedback = feedback_by_student(marks, pages)
        listed = notices(marks, upload, feedback)
        self._write(SUMMARY, summary_page(marks, upload, listed))

        changes = []
        if whole and marks.book:
            after = after_writing(history, marks.book, upload, feedback)
            returns = Returns(marks.book, upload, feedback, after)
            changes = self._write_returns(returns, history.changes)
            # Last, so that a run that fails before this finds the same changes again.
            write_results(self._out, entries, self._assignment, after)
        if whole:
            (self._out / JOURNAL).unlink()
        return Outcome(marks, upload, listed, changes)
