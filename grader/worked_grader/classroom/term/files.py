"""Whose a file is, where its week was graded without an export, or that export lacks them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from os.path import splitext

from worked.errors import InputError
from worked_grader.classroom.gradebook.marks import Row, rank
from worked_grader.classroom.platforms import Claim, Platform, by_hand, given_name
from worked_grader.classroom.term.changes import Change
from worked_grader.classroom.term.people import People, Person
from worked_grader.classroom.term.weeks import Week


def _parts(row: Row) -> list[str]:
    """The file's name, and then each folder above it, with no endings."""
    return [
        splitext(part)[0] if part.lower().endswith((".ipynb", ".zip")) else part
        for part in reversed(row.entry.place.split("/"))
    ]


def _names(rows: Sequence[Row]) -> list[str]:
    """The part of the paths that best tells them apart: ana.ipynb, or ana/work.ipynb."""
    levels = list(zip(*map(_parts, rows), strict=False))
    notebooks = [place for place, row in enumerate(rows) if not row.report.problem]
    counts = [len({level[place] for place in notebooks}) for level in levels]
    is_alone = max(counts) <= 1
    outermost = max(depth for depth, count in enumerate(counts) if count == max(counts))
    return list(levels[0 if is_alone else outermost])


def _by_name(week: Week, rows: Sequence[Row], people: People) -> list[tuple[Row, set[Person]]]:
    """In a term with no roster, the files are all that there is to know the students by."""
    if made := next((row for row in rows if given_name(row.entry.place)), None):
        raise InputError(
            f"{week.folder} was graded without an export, and has a platform's files, such as "
            f"{made.entry.name}. Add --gradebook, with an export that lists the class"
        )
    owners = []
    for row, name in zip(rows, _names(rows), strict=True):
        if not people.called(name) and not row.report.problem:
            people.add(name, name)
        owners.append((row, name))
    return [(row, people.called(name)) for row, name in owners]


def _claimant(claim: Claim, platform: Platform, people: People) -> set[Person]:
    if platform.ids_last:
        return {one for one in people.called(claim.student) if one.id == claim.student}
    return people.named(claim.name.partition(f"_{claim.student}_")[0])


def _by_roster(
    rows: Sequence[Row], people: People, platform: Platform
) -> list[tuple[Row, set[Person]]]:
    ids = {person.id for person in people.all}
    claims = platform.claims([row.entry.place for row in rows], ids)
    owners = []
    for row, ways in zip(rows, claims, strict=True):
        if ways:
            owners.append((replace(row, claim=ways[0]), _claimant(ways[0], platform, people)))
        else:
            found = filter(None, map(people.called, _parts(row)[:2]))
            owners.append((row, next(found, set())))
    return owners


def _linked_row(link: Change, rows: Sequence[Row]) -> Row:
    found = [row for row in rows if link.known_as in row.entry.names]
    if len(found) != 1:
        raise InputError(
            f"{link.where}: {link.known_as!r} is not a student of {link.folder}, or one file there "
            "that has no student. Give an id or a path from its grades.csv"
        )
    return found[0]


def hand_out_files(
    weeks: Sequence[Week], people: People, platform: Platform | None, links: Sequence[Change]
) -> list[str]:
    """Give each person their file of each week. Returns the files that are nobody's."""
    ownerless = {week.name: [row for row in week.marks.rows if not row.student] for week in weeks}
    linked = [(link, _linked_row(link, ownerless.get(link.folder, []))) for link in links]
    files: dict[tuple[Person, str], list[Row]] = defaultdict(list)
    strays = []
    for week in weeks:
        rows = [row for row in ownerless[week.name] if all(row is not it for _, it in linked)]
        if not rows:
            continue
        owners = _by_roster(rows, people, platform) if platform else _by_name(week, rows, people)
        for row, found in owners:
            if len(found) == 1 and week.name not in (person := found.pop()).seats:
                claim = row.claim or by_hand(row.entry.place)[-1]
                files[person, week.name].append(replace(row, claim=claim))
            else:
                strays.append(f"{week.name}: {row.entry.path}")
    for (person, name), own in files.items():
        person.files[name] = max(own, key=rank)
    for link, row in linked:
        if not platform and not people.called(link.student):
            people.add(link.student, link.student)
        people.meant_by(link).files[link.folder] = row
    return strays
