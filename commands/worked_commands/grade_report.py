"""What `worked grade` says when it is done."""

import sys
from collections import Counter
from collections.abc import Sequence

from worked_grader.classroom.classes import ClassRun
from worked_grader.classroom.gradebook.assignment import Assignment
from worked_grader.classroom.gradebook.marks import Marks
from worked_grader.classroom.output.folder import SUMMARY, Outcome
from worked_grader.classroom.output.notices import ADVICE
from worked_grader.classroom.output.returns import FEEDBACK_ZIP, GRADEBOOK
from worked_grader.classroom.output.stored import GRADES

SHOWN = 5  # of each kind


def _printable(text: str) -> str:
    """A name that a student chose must not send commands to the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def some(items: Sequence[str], page: str = SUMMARY) -> str:
    """The first few, each on a line of its own. `page` has them all."""
    lines = [_printable(item) for item in items[:SHOWN]]
    if len(items) > SHOWN:
        lines.append(f"and {len(items) - SHOWN} more: see {page}")
    return "".join(f"\n  {line}" for line in lines)


def _warn(title: str, items: Sequence[str]) -> None:
    if items:
        print(f"warning: {title}:{some(items)}", file=sys.stderr)


def _about_the_files(run: ClassRun, marks: Marks) -> None:
    pages = {run.entry_of(i).page for i in range(len(run.submissions))}
    own = [row for row in marks.rows if row.entry.page in pages]
    others = [row for row in marks.rows if row.entry.page not in pages]
    problems = [f"{row.entry.label!r}: {row.report.problem}" for row in own if row.report.problem]
    if own:
        graded = len(own) - len(problems) - len(run.failures)
        seed = run.settings.seed
        print(f"Graded {graded} of {len(own)} files, with the seed {seed}.{some(problems)}")
    if others:
        print(f"Kept the marks of {len(others)} more from earlier runs.")
    if skipped := run.joined.skipped:
        print(f"Passed over:{some([f'{path!r}: {why}' for path, why in skipped.items()])}")

    if marks.book is None:
        names = Counter(row.entry.name for row in others)
        new = [row.entry for row in own if row.entry.run == run.joined.run]
        _warn(
            "an earlier run had a file of the same name in another place, and both are kept",
            [repr(entry.path) for entry in new if names[entry.name]],
        )
    _warn(
        "worth a look",
        [f"{row.entry.label!r}: {flag}" for row in marks.rows for flag in row.report.flags],
    )


def _about_the_upload(outcome: Outcome) -> None:
    marks = outcome.marks
    book = marks.book
    assert book is not None
    print(
        f"{book.column!r} gets marks for {len(outcome.upload.marks)} of "
        f"{len(marks.roster)} students."
    )
    most = sum(marks.worth.values())
    if not book.out_of:
        print("That column states no points, so they are in the set's points.")
    elif most and book.out_of != most:
        print(f"They are scaled from the set's {most:g} points to the column's {book.out_of:g}.")


def _about_the_penalty(assignment: Assignment) -> None:
    assert assignment.gradebook is not None
    penalty = min(assignment.late_penalty, assignment.late_limit)
    if assignment.gradebook.platform.name == "Canvas":
        print(
            f"Late work loses {penalty:g}% of the set's points, once. "
            "If Canvas has a late policy of its own, it takes that off too."
        )
    else:
        print(
            f"Late work loses {penalty:g}% of the set's points a day, "
            f"up to {assignment.late_limit:g}%."
        )


def _about_the_folder(run: ClassRun, outcome: Outcome) -> None:
    files = {"Grades": GRADES, "Summary": SUMMARY}
    if outcome.marks.book:
        files |= {"Gradebook": GRADEBOOK, "Feedback": FEEDBACK_ZIP}
    for title, name in files.items():
        print(f"{title + ':':10} {run.out / name}")
    if outcome.changes:
        paths = [str(run.out / name) for name in outcome.changes]
        print(f"If you have uploaded before, upload only what this run changed:{some(paths)}")
    elif outcome.marks.book and run.stored.assignment.export:
        print("This run changed no mark and no feedback for the platform.")


def tell(run: ClassRun, outcome: Outcome) -> int:
    """Returns the exit status."""
    if len(run.reports) < len(run.submissions):
        print(
            f"Interrupted. {run.out / GRADES} has {len(run.reports)} of {len(run.submissions)} "
            "files. Run the same command again to carry on.",
            file=sys.stderr,
        )
        return 130
    marks = outcome.marks
    _about_the_files(run, marks)
    if marks.book:
        _about_the_upload(outcome)
    if run.assignment.late_penalty:
        _about_the_penalty(run.assignment)
    for title, lines in outcome.notices.items():
        print(f"{title}:{some(lines)}")
        if title in ADVICE:
            print(f"  {ADVICE[title]}")
    _about_the_folder(run, outcome)

    failures = {row.entry.label: row.report.failure for row in marks.rows if row.report.failure}
    failures |= {run.entry_of(i).label: cause for i, cause in run.failures.items()}
    if failures:
        print(
            "error: these files have no new mark, through no fault of theirs. Grade them again:"
            + some([f"{label!r}: {cause}" for label, cause in failures.items()]),
            file=sys.stderr,
        )
    return 1 if failures else 0
