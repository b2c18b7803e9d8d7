"""What the instructor should know before an upload. The summary and the command both list it."""

from collections.abc import Mapping

from worked_grader.classroom.gradebook.export import Student, as_cell
from worked_grader.classroom.gradebook.marks import Marks
from worked_grader.classroom.gradebook.uploads import Upload
from worked_grader.classroom.output.returns import Feedback

KEPT = "Marks kept as the platform has them"
REPLACED = "Marks in the export that the upload replaces"
LEFT_OUT = "Left out of the upload"
LOST = "Files that are no longer there"
UNMARKED = "Written answers to mark"
BY_HAND = "Feedback to return by hand"
ADVICE = {
    KEPT: "This folder did not write them. To replace one, override the student's total. "
    "To replace them all, add --replace-marks.",
    LOST: "Their marks stay. To take one out, add --remove and its path.",
    UNMARKED: "Mark them in overrides.csv.",
    BY_HAND: "The platform holds no file of theirs to attach it to.",
}


def _extra_credit(marks: Marks, upload: Upload) -> list[str]:
    reports = [(row.entry.label, row.report) for row in marks.rows if not row.student]
    reports += [(str(student), report) for student, report in marks.by_student.items()]
    lines = [
        f"{who}: {report.score:g} of {report.max_score:g}"
        for who, report in reports
        if report.score and report.score > report.max_score > 0
    ]
    lines += [
        f"{student}: the platform takes no more than the column's points"
        for student in upload.capped
    ]
    return lines


def notices(
    marks: Marks, upload: Upload, feedback: Mapping[Student, Feedback]
) -> dict[str, list[str]]:
    """Lines of plain text under their titles. No title is without lines."""
    counting = [row for row in marks.rows if not row.is_passed_over]
    late = [(student, report) for student, report in marks.by_student.items() if report.lateness]
    sections = {
        KEPT: [
            f"{student}: {student.cell} stays, where this folder has {as_cell(mark)}"
            for student, mark in upload.kept.items()
        ],
        REPLACED: [
            f"{student}: {student.cell} becomes {as_cell(upload.marks[student])}"
            for student in upload.replaced
        ],
        LEFT_OUT: [f"{student}: {reason}" for student, reason in upload.left_out.items()],
        UNMARKED: [
            f"{row.entry.label}: {', '.join(row.report.unmarked)}"
            for row in counting
            if row.report.unmarked
        ],
        "Extra credit": _extra_credit(marks, upload),
        LOST: [row.entry.path for row in counting if row.entry.lost],
        BY_HAND: [f"{student}: {one.name}" for student, one in feedback.items() if one.by_hand],
        "Missing": [str(student) for student in marks.missing],
        "Late, with points taken off": [
            f"{student}: {report.late_remark}" for student, report in late if report.taken_off
        ],
        "Late, with nothing taken off": [
            f"{student}: {report.lateness}" for student, report in late if not report.taken_off
        ],
    }
    return {title: lines for title, lines in sections.items() if lines}
