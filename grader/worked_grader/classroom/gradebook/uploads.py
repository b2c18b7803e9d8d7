"""Which marks go into the gradebook, and in the column's points."""

from dataclasses import dataclass, field

from worked_grader.classroom.gradebook.export import Gradebook, Student
from worked_grader.classroom.gradebook.history import History
from worked_grader.classroom.gradebook.marks import Marks
from worked_grader.classroom.reports import Report


@dataclass
class Upload:
    marks: dict[Student, float] = field(default_factory=dict)  # what gradebook.csv holds
    kept: dict[Student, float] = field(default_factory=dict)  # not given: the export's mark stays
    left_out: dict[Student, str] = field(default_factory=dict)  # for any other reason
    capped: list[Student] = field(default_factory=list)  # at the column's points

    @property
    def replaced(self) -> list[Student]:
        """The students for whom the export holds another mark than they will get."""
        return [one for one, mark in self.marks.items() if one.cell and not one.holds(mark)]


def in_the_columns_points(report: Report, book: Gradebook) -> float:
    """A column that is worth nothing, or does not say, takes the set's points."""
    score = report.score or 0
    if book.out_of and report.max_score:
        score = score * book.out_of / report.max_score
    return round(score, 2)


def _obstacle(student: Student, report: Report, book: Gradebook) -> str:
    """Why the student's mark cannot be uploaded. Nothing, if it can."""
    if book.refusal:
        return f"the column takes no marks, since {book.refusal}"
    if student.excused:
        return "excused"
    if student.locked:
        return f"the mark is locked in {book.platform.name}"
    if report.score is None:
        return "the file has no mark yet"
    if report.unmarked:
        return f"written answers are not marked yet: {', '.join(report.unmarked)}"
    if report.score and not report.max_score:
        return "the set's points are not known, so give --set"
    return ""


def export_stands(student: Student, mark: float | None, marks: Marks, history: History) -> bool:
    """Whether the export holds a mark that this folder did not write, and may not replace.

    `mark` is the folder's own, in the column's points. `student` may be of a later export.
    """
    sent = history.of(student)
    own_marks = sent.marks if mark is None else [mark, *sent.marks]
    if not student.cell or any(student.holds(own) for own in own_marks):
        return False
    given_up = {one.cell for one in marks.to_replace if one.id == student.id}
    return mark is None or student.cell not in {sent.replaces, *given_up}


def plan_upload(marks: Marks, history: History) -> Upload:
    book = marks.book
    upload = Upload()
    if book is None:
        return upload
    reports = marks.by_student
    for student in book.students.values():
        if student not in reports:
            if history.of(student).marks and not student.excused:
                upload.left_out[student] = "no mark any more. One that you uploaded stays"
            continue
        if obstacle := _obstacle(student, reports[student], book):
            upload.left_out[student] = obstacle
            continue

        mark = in_the_columns_points(reports[student], book)
        if book.out_of and mark > book.out_of and not book.platform.takes_extra_credit:
            mark = book.out_of
            upload.capped.append(student)

        if export_stands(student, mark, marks, history):
            upload.kept[student] = mark
        else:
            upload.marks[student] = mark
    return upload
