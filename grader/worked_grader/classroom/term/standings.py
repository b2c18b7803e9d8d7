"""A student's mark for one week, and where it comes from."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from worked.errors import InputError
from worked_grader.classroom.gradebook.export import Gradebook, Student
from worked_grader.classroom.gradebook.marks import Row
from worked_grader.classroom.gradebook.overrides import MOST_EXTRA_CREDIT
from worked_grader.classroom.gradebook.uploads import export_stands, in_the_columns_points
from worked_grader.classroom.output.folder import OVERRIDES
from worked_grader.classroom.output.spreadsheet import remarks
from worked_grader.classroom.reports import Report
from worked_grader.classroom.term.changes import Change
from worked_grader.classroom.term.people import Person
from worked_grader.classroom.term.weeks import Week

Status = Literal[
    "graded", "missing", "changed", "from the platform", "excused", "not marked yet", "not enrolled"
]


def exact(value: float) -> Fraction:
    """The decimal that a float was written as."""
    return Fraction(str(value))


@dataclass(frozen=True)
class Mark:
    status: Status
    source: str  # the file, and the line, that says so
    points: float | None = None  # None if it does not count
    out_of: float = 0
    remarks: str = ""
    row: Row | None = None  # what the student handed in

    @property
    def share(self) -> Fraction | None:
        return None if self.points is None else exact(self.points) / exact(self.out_of)

    @property
    def is_missing(self) -> bool:
        """A platform may enter a zero for missing work by itself."""
        return self.row is None and self.points == 0


@dataclass(frozen=True)
class Shown:
    """A student's cell for a week, in the newest export that has one."""

    student: Student
    book: Gradebook
    export: str  # its name, for a person

    @property
    def source(self) -> str:
        return f"line {self.student.line} of {self.export}"


def _changed(change: Change, week: Week, row: Row | None) -> Mark:
    if change.points is None:
        return Mark("excused", change.where, remarks=change.note, row=row)
    if change.points > MOST_EXTRA_CREDIT * week.points:
        raise InputError(
            f"{change.where}: {change.points:g} is more than twice the {week.points:g} points of "
            f"{week.name}. Give it in the set's points"
        )
    return Mark("changed", change.where, change.points, week.points, change.note, row)


def _is_the_platforms(shown: Shown, week: Week, report: Report | None) -> bool:
    """Whether somebody entered this mark in the platform, and the week's folder leaves it there."""
    # A folder of version 2 wrote over whatever its own export held.
    has_written = week.history.of(shown.student).current is not None
    if shown.book.refusal or (has_written and shown.book is week.marks.book):
        return False
    own = None
    if report and report.score is not None:
        own = in_the_columns_points(report, shown.book)
    return export_stands(shown.student, own, week.marks, week.history)


def _from_the_platform(shown: Shown, week: Week, report: Report | None, row: Row | None) -> Mark:
    student = shown.student
    if student.mark is None:
        cause = f"the platform has {student.cell!r}, which is not a number"
        return Mark("not marked yet", shown.source, remarks=cause, row=row)
    own = "the folder has no mark"
    if report and report.score is not None:
        own = f"the folder has {report.score:g} of {report.max_score:g}"
    out_of = shown.book.out_of or week.points
    return Mark("from the platform", shown.source, student.mark, out_of, own, row)


def _graded(report: Report, week: Week, row: Row | None) -> Mark:
    overrides = f"{week.name}/{OVERRIDES}"
    source = row.entry.path if row else overrides
    if row and report.overrides:
        source = f"{source}, and {overrides}"
    said = "; ".join(filter(None, [report.late_remark, remarks(report)]))
    if report.score is None or report.unmarked:
        return Mark("not marked yet", source, remarks=said, row=row)
    return Mark("graded", source, report.score, report.max_score or week.points, said, row)


def mark_of(person: Person, week: Week, shown: Shown | None, change: Change | None) -> Mark:
    """changes.csv comes first, then what was entered in the platform, and then the folder."""
    seat = person.seats.get(week.name)
    row, report = person.files.get(week.name), None
    if seat and not row:
        row, report = week.counted.get(seat), week.marks.without_a_file.get(seat)
    if row:
        report = row.report
    if change:
        return _changed(change, week, row)
    if shown and shown.student.excused:
        return Mark("excused", shown.source, row=row)
    if shown and _is_the_platforms(shown, week, report):
        return _from_the_platform(shown, week, report, row)
    if report:
        return _graded(report, week, row)
    if week.marks.book and not seat:
        return Mark("not enrolled", f"not in {week.export}")
    return Mark("missing", f"no file in {week.name}", 0, week.points)
