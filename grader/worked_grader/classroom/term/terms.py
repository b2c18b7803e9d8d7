"""From the weeks' folders to each student's term."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from worked.errors import InputError
from worked_grader.classroom.gradebook.export import Gradebook, Roster
from worked_grader.classroom.platforms import Platform
from worked_grader.classroom.term.changes import Change
from worked_grader.classroom.term.files import hand_out_files
from worked_grader.classroom.term.people import People, Person
from worked_grader.classroom.term.plan import Plan
from worked_grader.classroom.term.standings import Shown, mark_of
from worked_grader.classroom.term.totals import Standing, standing_of
from worked_grader.classroom.term.weeks import Week


@dataclass(frozen=True)
class Export:
    """One that is newer than those of all the weeks."""

    name: str
    text: str


@dataclass(frozen=True)
class Term:
    plan: Plan
    weeks: list[Week]
    standings: list[Standing]
    strays: list[str]  # files that are nobody's
    not_in_the_export: list[str]  # weeks whose column the newest export lacks


def _platform(rosters: Mapping[str, Roster]) -> Platform | None:
    places = {roster.platform.name: place for place, roster in rosters.items()}
    if len(places) > 1:
        both = " and ".join(f"{place} is of {name}" for name, place in places.items())
        raise InputError(f"a term has one platform, and {both}")
    return next((roster.platform for roster in rosters.values()), None)


def _check_class(export: Export, people: People) -> None:
    listed = [person for person in people.all if export.name in person.seats]
    if not any(len(person.seats) > 1 or person.files for person in listed):
        raise InputError(f"{export.name} has no student of these folders. Is it of another class?")


def _newer_books(weeks: Sequence[Week], export: Export) -> dict[str, Gradebook | None]:
    """Each week's column in the newest export. Moodle's worksheet is of one assignment only."""
    books: dict[str, Gradebook | None] = {}
    for week in weeks:
        if (own := week.marks.book) and own.platform.ids_last:
            try:
                books[week.name] = Gradebook(export.name, export.text, own.column)
            except InputError:  # the assignment has been renamed or deleted
                books[week.name] = None
    return books


def _shown(person: Person, week: Week, newer: Gradebook | None) -> Shown | None:
    if newer and (student := newer.students.get(person.id)):
        return Shown(student, newer, newer.name)
    if week.marks.book and (student := person.seats.get(week.name)):
        return Shown(student, week.marks.book, week.export)
    return None


def _has_left(person: Person, plan: Plan, rosters: Mapping[str, Roster]) -> bool:
    """Whether a group's last roster lacks a student whom an earlier one had."""
    for group in plan.groups:
        seated = [name in person.seats for name in group.folders if name in rosters]
        if any(seated) and not seated[-1]:
            return True
    return False


def _by_person(changes: Sequence[Change], people: People) -> dict[Person, dict[str, Change]]:
    """Each student's changes, by their folder. That a student has left is under no folder."""
    found: dict[Person, dict[str, Change]] = defaultdict(dict)
    for change in changes:
        person = people.meant_by(change)
        if found[person].setdefault(change.folder, change) is not change:
            raise InputError(f"{change.where}: an earlier line changes the same for {person}")
    return found


def add_up(plan: Plan, weeks: list[Week], changes: Sequence[Change], export: Export | None) -> Term:
    rosters: dict[str, Roster] = {week.name: book for week in weeks if (book := week.marks.book)}
    if export:
        rosters[export.name] = Roster(export.name, export.text)
    platform = _platform(rosters)
    people = People()
    links_to_files = people.enrol(rosters, [change for change in changes if change.known_as])
    strays = hand_out_files(weeks, people, platform, links_to_files)
    changed = _by_person([change for change in changes if not change.known_as], people)
    newer = _newer_books(weeks, export) if export else {}
    if export:
        _check_class(export, people)

    points = {week.name: week.points for week in weeks}
    standings = []
    for person in sorted(people.all, key=lambda one: (one.name.casefold(), one.id)):
        own = changed[person]
        marks = {}
        for week in weeks:
            shown = _shown(person, week, newer.get(week.name))
            marks[week.name] = mark_of(person, week, shown, own.get(week.name))
        left = export.name not in person.seats if export else _has_left(person, plan, rosters)
        left = left or any(change.left for change in own.values())
        standings.append(standing_of(person, marks, plan, points, left))
    return Term(plan, weeks, standings, strays, [name for name in newer if not newer[name]])
