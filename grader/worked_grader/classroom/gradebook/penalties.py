"""The late penalty, and extensions.csv, which gives single students more time."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from worked.errors import InputError
from worked_grader.classroom.gradebook.assignment import Assignment
from worked_grader.classroom.gradebook.export import Student
from worked_grader.classroom.gradebook.marks import Marks, Row
from worked_grader.classroom.sheets import number, read_records

COLUMNS = ("student", "days", "note")
DAY = timedelta(days=1)
LONGEST = 366  # days. More is likely a date, or an id in the wrong column


@dataclass(frozen=True)
class Extension:
    where: str  # its line, for a message
    student: str
    days: float


def read_extensions(name: str, text: str) -> list[Extension]:
    found = []
    for where, (student, days, _) in read_records(name, text, COLUMNS):
        value = number(re.sub(r"(?i)\s*days?$", "", days))
        if value is None or value > LONGEST:
            raise InputError(
                f"{where}: the days must be a number from 0 to {LONGEST}, not {days!r}"
            )
        found.append(Extension(where, student, value))
    return found


def _by_student(extensions: Sequence[Extension], marks: Marks) -> dict[Student, float]:
    students = marks.book.by_any_id() if marks.book else {}
    days: dict[Student, float] = {}
    for one in extensions:
        if not (student := students.get(one.student)):
            raise InputError(
                f"{one.where}: no student is called {one.student!r}. Give an id from the export"
            )
        if student in days:
            raise InputError(f"{one.where}: {student} has an extension already")
        days[student] = one.days
    return days


def _in_days(days: float) -> str:
    return "1 day" if days == 1 else f"{days:g} days"


def _lateness(row: Row, extension: float) -> tuple[int, str]:
    """How many times the penalty is charged, and why. A day that has begun counts whole."""
    if row.overdue is None:
        return (0, "late, with an extension") if extension else (1, "late")
    days = math.ceil((row.overdue - extension * DAY) / DAY)
    if days <= 0:
        return 0, f"within an extension of {_in_days(extension)}"
    after = f", after an extension of {_in_days(extension)}" if extension else ""
    return days, f"{_in_days(days)} late{after}"


def _charge(row: Row, extension: float, assignment: Assignment) -> None:
    report = row.report
    times, report.lateness = _lateness(row, extension)
    row.late = times > 0
    percent = min(times * assignment.late_penalty, assignment.late_limit)
    report.late_points = round(report.max_score * percent / 100, 2)


def _flag_doubts(row: Row, rivals: Sequence[Row]) -> None:
    """What the instructor may want to decide about the file that gives a student's mark."""
    assert row.claim is not None
    assert row.student is not None
    report = row.report
    if report.total_is_overridden:
        return
    if row.claim.is_by_hand and not report.lateness:
        report.flags.append("It was named by hand, so its time is not known and nothing is off.")
    elif row.student.shows_no_file:
        report.flags.append(
            "The worksheet is older than this file, and does not say if it is late. "
            "Download the worksheet again."
        )
    for rival in rivals:
        score = rival.report.score or 0
        if report.late_points and rival.student is row.student and score > (report.score or 0):
            report.flags.append(f"The earlier attempt {rival.entry.label} would get {score:g}.")


def apply_penalty(marks: Marks, assignment: Assignment, extensions: Sequence[Extension]) -> None:
    """Put each late file's penalty into `marks`. Without a penalty, extensions still count."""
    extended = _by_student(extensions, marks)
    for row in marks.rows:
        if row.late and row.student:
            _charge(row, extended.get(row.student, 0), assignment)
    if assignment.late_penalty:
        passed_over = [row for row in marks.rows if row.is_passed_over]
        for row in marks.counted.values():
            _flag_doubts(row, passed_over)
