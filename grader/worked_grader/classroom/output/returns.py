"""What goes back to the platform: all marks and feedback, and those that a run has changed."""

import hashlib
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from worked_grader.classroom.gradebook.export import Gradebook, Student
from worked_grader.classroom.gradebook.history import History, Sent
from worked_grader.classroom.gradebook.marks import Marks, Row
from worked_grader.classroom.gradebook.uploads import Upload
from worked_grader.classroom.platforms import Platform, safe_name
from worked_grader.classroom.reports import Report

GRADEBOOK, FEEDBACK_ZIP = "gradebook.csv", "feedback.zip"
CHANGED_MARKS, CHANGED_FEEDBACK = "gradebook-changes-{}.csv", "feedback-changes-{}.zip"


@dataclass(frozen=True)
class Feedback:
    name: str  # in the zip
    page: bytes
    by_hand: bool  # the platform cannot tell whose it is
    digest: str


def _digest(name: str, report: Report) -> str:
    """Changes with the work and its marks. A release that only words a page anew sends nothing."""
    answers = [one.answer for one in report.written]
    content: list[object] = [
        name,
        report.points,
        report.overrides,
        report.code,
        answers,
        report.problem,
    ]
    if report.taken_off:
        content.append(report.taken_off)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _opening_as(name: str, page: bytes) -> bytes:
    """Canvas gives feedback the name of the file that was handed in, so it must be of that kind."""
    if name.lower().endswith(".zip"):
        return _zipped({"feedback.html": page})
    if name.lower().endswith(".ipynb"):
        from nbformat import v4, writes  # only now, since it is slow to import

        output = v4.new_output("display_data", {"text/html": page.decode()})
        cell = v4.new_code_cell("# Your feedback is below.", outputs=[output], id="feedback")
        return writes(v4.new_notebook(cells=[cell])).encode()
    return page


def _feedback_zip(feedback: Iterable[Feedback]) -> bytes:
    return _zipped({one.name: _opening_as(one.name, one.page) for one in feedback})


def _feedback_name(platform: Platform, student: Student, rows: list[Row]) -> str | None:
    """Feedback on work that came by email goes back on the latest file that the platform holds."""
    claims = [(row.counts, row.claim) for row in rows if row.claim]
    claims.sort(key=lambda pair: (pair[0], pair[1].order), reverse=True)
    for _, claim in claims:
        if name := platform.feedback_name(claim.student, student.name, claim):
            return name
    return None


def feedback_by_student(marks: Marks, pages: Mapping[str, bytes]) -> dict[Student, Feedback]:
    """The page of each file that counts."""
    if marks.book is None or marks.book.refusal:
        return {}
    files = defaultdict(list)
    for row in marks.rows:
        files[row.student].append(row)
    feedback = {}
    for student, row in marks.counted.items():
        if row.report.score is not None and row.entry.page in pages:
            name = _feedback_name(marks.book.platform, student, files[student])
            in_the_zip = name or f"{safe_name(student.id)}.html"
            feedback[student] = Feedback(
                name=in_the_zip,
                page=pages[row.entry.page],
                by_hand=name is None,
                digest=_digest(in_the_zip, row.report),
            )
    return feedback


def after_writing(
    history: History, book: Gradebook, upload: Upload, feedback: Mapping[Student, Feedback]
) -> History:
    """The history with this run in it. A run that changes what was written gets a new number."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    has_written_before = any(one.marks or one.feedback for one in history.sent.values())
    number = history.changes + 1 if has_written_before else 0
    sent = dict(history.sent)
    for student in book.students.values():
        digest = feedback[student].digest if student in feedback else ""
        after = history.of(student).writing(upload.marks.get(student), digest, now, number)
        if after != Sent():
            sent[student.id] = after
    has_changes = any(number in (one.mark_change, one.feedback_change) for one in sent.values())
    return replace(history, sent=sent, changes=max(history.changes, number if has_changes else 0))


@dataclass(frozen=True)
class Returns:
    """The files for the platform. Each holds only the latest marks and feedback."""

    book: Gradebook
    upload: Upload
    feedback: Mapping[Student, Feedback]
    history: History  # with this run in it

    def _sheet(self, marks: Mapping[Student, float]) -> bytes:
        times = {student: self.history.of(student).changed_at for student in marks}
        return self.book.upload(marks, times)

    def complete(self) -> dict[str, bytes]:
        return {
            GRADEBOOK: self._sheet(self.upload.marks),
            FEEDBACK_ZIP: _feedback_zip(self.feedback.values()),
        }

    def changes(self, number: int) -> dict[str, bytes]:
        """What the run with this number changed, less what has changed again since.

        Each run's changes have files of their own, since the last ones may not be uploaded yet.
        A file that would be empty has no bytes.
        """
        marks = {
            student: mark
            for student, mark in self.upload.marks.items()
            if self.history.of(student).mark_change == number
        }
        feedback = [
            one
            for student, one in self.feedback.items()
            if self.history.of(student).feedback_change == number
        ]
        return {
            CHANGED_MARKS.format(number): self._sheet(marks) if marks else b"",
            CHANGED_FEEDBACK.format(number): _feedback_zip(feedback) if feedback else b"",
        }
