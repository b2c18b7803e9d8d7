"""Finding each student in every week's roster.

Canvas and Blackboard keep a student's id. Moodle numbers its participants anew for each assignment,
so there a student is known by their other ids, or failing those by their name.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from worked.errors import InputError
from worked_grader.classroom.gradebook.export import Roster, Student
from worked_grader.classroom.gradebook.marks import Row
from worked_grader.classroom.term.changes import Change


@dataclass(eq=False)
class Person:
    id: str
    name: str
    ids: dict[str, str] = field(default_factory=dict)  # that last, by their column in the export
    seats: dict[str, Student] = field(default_factory=dict)  # in each roster that has them
    files: dict[str, Row] = field(default_factory=dict)  # that their week matched to no student

    def __str__(self) -> str:
        return self.name if self.id == self.name else f"{self.name} ({self.id})"


def _plain(name: str) -> str:
    """Moodle writes a space for each _ in a name."""
    return " ".join(name.replace("_", " ").casefold().split())


class People:
    def __init__(self) -> None:
        self.all: list[Person] = []
        self._by_column: dict[tuple[str, str], Person] = {}
        self._by_id: dict[str, set[Person]] = defaultdict(set)
        self._by_name: dict[str, set[Person]] = defaultdict(set)

    def add(self, id: str, name: str) -> Person:
        person = Person(id, name)
        self.all.append(person)
        self._by_id[id.casefold()].add(person)
        self._by_name[_plain(name)].add(person)
        return person

    def named(self, name: str) -> set[Person]:
        return set(self._by_name.get(_plain(name), ()))

    def called(self, words: str) -> set[Person]:
        """Those who have this as their id, or else as another id, or else as their name."""
        having = self._by_id.get(words.casefold(), set())
        return {one for one in having if one.id == words} or set(having) or self.named(words)

    def meant_by(self, change: Change) -> Person:
        found = self.called(change.student)
        if len(found) != 1:
            fault = f"{len(found)} students are" if found else "no student is"
            raise InputError(
                f"{change.where}: {fault} called {change.student!r}. Give an id from term.csv"
            )
        return found.pop()

    def _seat(self, person: Person, place: str, student: Student, ids: Mapping[str, str]) -> None:
        if place in person.seats:
            raise InputError(
                f"in {place}, both {person.seats[place].id} and {student.id} seem to be {person}"
            )
        person.seats[place] = student
        person.name = student.name or person.name
        person.ids |= ids
        self._by_name[_plain(person.name)].add(person)
        for column, id in ids.items():
            self._by_column[column, id.casefold()] = person
            self._by_id[id.casefold()].add(person)

    def _recognised(self, roster: Roster, student: Student) -> set[Person]:
        ids = roster.lasting_ids(student)
        keys = [(column, id.casefold()) for column, id in ids.items()]
        if roster.platform.ids_last:
            keys = keys[:1]
        found = {self._by_column[key] for key in keys if key in self._by_column}
        if found or roster.platform.ids_last:
            return found
        # A namesake who has another id in the same column is somebody else.
        return {one for one in self.named(student.name) if not one.ids.keys() & ids.keys()}

    def _enrol(self, place: str, roster: Roster, students: Sequence[Student]) -> None:
        names = Counter(_plain(student.name) for student in students)
        for student in students:
            ids, found = roster.lasting_ids(student), self._recognised(roster, student)
            has_a_namesake = names[_plain(student.name)] > 1
            by_name_alone = not ids or any(not one.ids for one in found)
            if len(found) > 1 or (has_a_namesake and by_name_alone):
                raise InputError(
                    f"{student} of {place} could be more than one student of the term. Say who it "
                    f"is in changes.csv, with an id of your choice: ID,{place},is {student.id}"
                )
            first_id = next(iter(ids.values()), student.name)
            person = found.pop() if found else self.add(first_id, student.name)
            self._seat(person, place, student, ids)

    def enrol(self, rosters: Mapping[str, Roster], links: Sequence[Change]) -> list[Change]:
        """Seat the students of every roster. Returns the links that name none of them."""
        linked: dict[tuple[str, Student], Change] = {}
        for link in links:
            roster = rosters.get(link.folder)
            student = roster.by_any_id().get(link.known_as) if roster else None
            if student and linked.setdefault((link.folder, student), link) is not link:
                raise InputError(f"{link.where}: an earlier line says who {student} is")
        for place, roster in rosters.items():
            students = [one for one in roster.students.values() if not one.is_test]
            self._enrol(place, roster, [one for one in students if (place, one) not in linked])
        for (place, student), link in linked.items():
            if not self.called(link.student):
                self.add(link.student, student.name)
            self._seat(self.meant_by(link), place, student, rosters[place].lasting_ids(student))
        return [link for link in links if link not in linked.values()]
