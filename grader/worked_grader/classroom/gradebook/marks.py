"""From each file's grade to each student's mark: the week's set, and the attempt that counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from worked_grader.classroom.gradebook.assignment import Assignment
from worked_grader.classroom.gradebook.deadlines import overdue
from worked_grader.classroom.gradebook.export import Gradebook, Student
from worked_grader.classroom.gradebook.history import Decision
from worked_grader.classroom.gradebook.results import Entry
from worked_grader.classroom.platforms import Claim
from worked_grader.classroom.reports import Report


@dataclass
class Row:
    entry: Entry
    report: Report  # as it counts
    claim: Claim | None = None
    student: Student | None = None
    counts: bool = False  # as that student's mark
    late: bool = False
    overdue: timedelta | None = None  # by how much, if that is known

    @property
    def is_passed_over(self) -> bool:
        """Whether another file of the same student counts instead."""
        return self.student is not None and not self.counts


@dataclass
class Marks:
    rows: list[Row]
    set_name: str  # the class's, if it has one
    worth: dict[str, float]
    book: Gradebook | None
    without_a_file: dict[Student, Report] = field(default_factory=dict)  # but with an override
    decisions: list[Decision] = field(default_factory=list)  # one for each override
    to_replace: set[Student] = field(default_factory=set)  # the export's mark, by an override

    @property
    def counted(self) -> dict[Student, Row]:
        return {row.student: row for row in self.rows if row.student and row.counts}

    @property
    def roster(self) -> list[Student]:
        """The real students of the export."""
        students = self.book.students.values() if self.book else []
        return [student for student in students if not student.is_test]

    @property
    def missing(self) -> list[Student]:
        counted = self.counted
        return [one for one in self.roster if one not in counted and not one.excused]

    @property
    def by_student(self) -> dict[Student, Report]:
        """The report that gives each student's mark."""
        return {student: row.report for student, row in self.counted.items()} | self.without_a_file


def usual_set(entries: Sequence[Entry]) -> Report:
    """A report of the set that more than half of the notebooks are of."""
    reports = [entry.report for entry in entries if entry.report.worth]
    counts = Counter(report.set_name for report in reports)
    usual = (report for report in reversed(reports) if 2 * counts[report.set_name] > len(reports))
    return next(usual, Report())


def _for_the_set(report: Report, marks: Marks, required: bool) -> Report:
    report = replace(report, flags=list(report.flags), overrides={})
    if not report.worth:  # it was still handed in for the class's set
        report.worth = marks.worth
    elif report.set_name != marks.set_name and required:
        problem = f"it is a notebook of {report.set_name}, and the set is {marks.set_name}"
        return Report(report.set_name, problem=problem, worth=marks.worth)
    elif report.set_name != marks.set_name != "":
        report.flags.append(
            f"It is of {report.set_name}, and most of the class handed in {marks.set_name}. "
            "With --set it would get zero."
        )
    return report


def rank(row: Row) -> tuple[str, bool, int, bool, int, float]:
    """The latest attempt, and of its files the notebook of the set."""
    assert row.claim is not None
    entry, claim = row.entry, row.claim
    score = entry.report.score or 0
    return claim.when, not row.report.problem, claim.order, not entry.lost, entry.run, score


def _is_a_rival(row: Row, chosen: Row) -> bool:
    """Whether the instructor might expect this file to count in place of the chosen one."""
    assert row.claim is not None
    assert chosen.claim is not None
    same_time = row.claim.when == chosen.claim.when
    came_later = row.entry.run > chosen.entry.run
    if came_later:
        return same_time or chosen.claim.is_by_hand
    return same_time and bool(row.report.set_name) and not row.entry.lost


def _choose(own: list[Row]) -> None:
    """Among one student's files."""
    chosen = max(own, key=rank)
    chosen.counts = True
    for row in own:
        if row is not chosen and _is_a_rival(row, chosen):
            chosen.report.flags.append(f"It counts in place of {row.entry.label}.")


def _match(rows: list[Row], book: Gradebook, assignment: Assignment) -> None:
    files = defaultdict(list)
    for row, claim in zip(rows, book.claims([row.entry.place for row in rows]), strict=True):
        row.claim, row.student = claim, book.students.get(claim.student) if claim else None
        if claim and row.student:
            files[row.student].append(row)
            row.overdue = overdue(claim, row.student, assignment)
            is_overdue = row.overdue is not None and row.overdue > timedelta(0)
            row.late = claim.late or row.student.late or is_overdue
        else:
            cause = f"it has no {claim.student!r}" if claim else "the file's name gives no id"
            row.report.flags.append(f"It matches no student in the export: {cause}.")
    for own in files.values():
        _choose(own)


def mark_class(entries: Sequence[Entry], assignment: Assignment, required: Report | None) -> Marks:
    """The marks before any override. `required` has the name and points of the set of --set."""
    entries = [entry for entry in entries if not entry.removed]
    usual = required or usual_set(entries)
    marks = Marks([], usual.set_name, usual.worth, assignment.gradebook)
    marks.rows = [Row(e, _for_the_set(e.report, marks, required is not None)) for e in entries]
    if marks.book:
        _match(marks.rows, marks.book, assignment)
    return marks
