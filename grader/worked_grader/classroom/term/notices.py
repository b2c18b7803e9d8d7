"""What the instructor should know about a term. Its page and the command both list it."""

from collections import defaultdict

from worked_grader.classroom.term.standings import Mark, Status
from worked_grader.classroom.term.terms import Term

BEHIND = "Falling behind"
UNMARKED = "Not marked yet, and not in the total"
STRAYS = "Files that count for nobody"
NOT_ENROLLED = "Joined late"
DISAGREEMENTS = "Marks that a week's grades.csv does not show"
NAMESAKES = "Students who have the same name"
ADVICE = {
    STRAYS: "To give one to a student, write 'is' and its path in changes.csv.",
    NOT_ENROLLED: "These folders do not count for them. To count one, give it 0 in changes.csv.",
    DISAGREEMENTS: "A mark is changed in overrides.csv, and never in grades.csv. "
    "After that, worked grade --out FOLDER brings the folder up to date.",
    NAMESAKES: "They are kept apart. If two are one student, say so with 'is' in changes.csv.",
}


def _with_status(term: Term, status: Status) -> list[tuple[str, Mark]]:
    return [
        (f"{standing.person}, {name}", mark)
        for standing in term.standings
        for name, mark in standing.marks.items()
        if mark.status == status
    ]


def _joined_late(term: Term) -> list[str]:
    lines = []
    for standing in term.standings:
        names = [name for name, mark in standing.marks.items() if mark.status == "not enrolled"]
        if names and not standing.left:
            lines.append(f"{standing.person}: not enrolled in {', '.join(names)}")
    return lines


def _namesakes(term: Term) -> list[str]:
    ids = defaultdict(list)
    for standing in term.standings:
        ids[standing.person.name].append(standing.person.id)
    return [f"{name}: {', '.join(own)}" for name, own in ids.items() if len(own) > 1]


def _same_sets(term: Term) -> list[str]:
    """A pattern such as week-* may have taken in a copy of a folder."""
    names = defaultdict(list)
    for week in term.weeks:
        names[week.marks.set_name].append(week.name)
    return [f"{' and '.join(own)}: {name}" for name, own in names.items() if len(own) > 1]


def notices(term: Term) -> dict[str, list[str]]:
    """Lines of plain text under their titles. No title is without lines."""
    behind = sorted((one for one in term.standings if one.behind), key=lambda one: one.total or 0)
    sections = {
        BEHIND: [f"{one.person}: {'; '.join(one.behind)}" for one in behind],
        UNMARKED: [f"{who}: {mark.remarks}" for who, mark in _with_status(term, "not marked yet")],
        STRAYS: term.strays,
        DISAGREEMENTS: [line for week in term.weeks for line in week.disagreements],
        "Worth a look": [
            f"{who}: {flag}"
            for who, mark in _with_status(term, "graded")
            for flag in (mark.row.report.flags if mark.row else [])
        ],
        "Marks that were entered in the platform": [
            f"{who}: {mark.points:g} of {mark.out_of:g}, where {mark.remarks}"
            for who, mark in _with_status(term, "from the platform")
            if not mark.is_missing
        ],
        "Folders whose column is not in the export, so that they use their own": (
            term.not_in_the_export
        ),
        "Folders of the same set, which all count": _same_sets(term),
        NAMESAKES: _namesakes(term),
        NOT_ENROLLED: _joined_late(term),
        "Left the course": [str(one.person) for one in term.standings if one.left],
    }
    return {title: lines for title, lines in sections.items() if lines}
