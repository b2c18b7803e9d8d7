"""grades.csv, which has a row for each file."""

from collections.abc import Container, Sequence

from worked_grader.classroom.gradebook.marks import Row
from worked_grader.classroom.reports import Report
from worked_grader.classroom.sheets import Cells, as_csv
from worked_grader.marking import Result


def _what_happened(result: Result) -> str:
    if result.status in ("stopped", "did not run"):
        return result.notes[0].removeprefix("Your code was ")
    return result.status


def remarks(report: Report, skip: Container[str] = ("right", "wrong")) -> str:
    """What an instructor may want to look into. A merely wrong answer is not that."""
    parts = [report.failure and f"no mark: {report.failure}", report.problem, *report.flags]
    parts += [f"{r.exercise}: {_what_happened(r)}" for r in report.results if r.status not in skip]
    parts += [*report.notes, *(f"{name}: not marked yet" for name in report.unmarked)]
    for name, (points, note) in report.overrides.items():
        parts.append(f"{name}: overridden to {points:g}" + f" ({note})" * bool(note))
    return "; ".join(text.rstrip(".") for text in parts if text)


def standing(row: Row) -> list[str]:
    """How a file stands among its student's."""
    said = []
    if row.report.lateness:
        said.append(row.report.late_remark)
    if row.is_passed_over:
        other = "not the attempt's notebook" if row.report.problem else "an earlier attempt"
        said.append(f"{other}, so it does not count")
    elif row.entry.lost:
        said.append("the file is no longer there, and its mark stays")
    return said


def grades_csv(rows: Sequence[Row]) -> bytes:
    graded = [row.report for row in rows if row.report.results]
    columns = {f"{report.set_name}/{name}": None for report in graded for name in report.worth}
    exercises = sorted(columns, key=lambda key: key.split("/")[0])

    header: Cells = ["submission", "score", "max_score", "path", "set", "remarks", "mistakes"]
    header += [*exercises, "feedback", "seed", "student", "name", "counts", "late_penalty"]
    lines = [header]
    for row in rows:
        entry, report, student = row.entry, row.report, row.student
        earned = {f"{report.set_name}/{name}": points for name, points in report.points.items()}
        mistakes = [f"{r.exercise}: {m['headline']}" for r in report.results for m in r.mistakes]
        values: Cells = [entry.name, "" if report.score is None else report.score]
        values += [report.max_score, entry.path, report.set_name]
        values += ["; ".join(filter(None, [*standing(row), remarks(report)])), "; ".join(mistakes)]
        values += [*(earned.get(key, "") for key in exercises), entry.page, entry.seed]
        values += [student.id, student.name, "yes" if row.counts else "no"] if student else [""] * 3
        values += [round(report.taken_off, 2)]
        lines.append(values)
    return as_csv(lines)
