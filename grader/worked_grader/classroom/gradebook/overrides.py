"""overrides.csv, in which the instructor has the last word on any mark."""

from collections.abc import Mapping
from dataclasses import dataclass

from worked.errors import InputError
from worked_grader.catalogue import set_id
from worked_grader.classroom.reports import TOTAL
from worked_grader.classroom.sheets import number, read_records

COLUMNS = ("student", "exercise", "points", "note")
MOST_EXTRA_CREDIT = 2  # times the set's points. More is likely a slip, or in the column's points


@dataclass(frozen=True)
class Override:
    where: str  # its line, for a message
    student: str
    exercise: str
    points: float
    note: str

    def checked(self, set_name: str, worth: Mapping[str, float]) -> str:
        """The exercise's name. It may have its set in front, as in grades.csv."""
        its_set, slash, name = self.exercise.rpartition("/")
        if slash and set_id(its_set) != set_id(set_name):
            name = self.exercise
        if name not in (*worth, TOTAL):
            raise InputError(
                f"{self.where}: there is no exercise {self.exercise!r} for {self.student!r}. "
                f"Choose from: {', '.join([*worth, TOTAL])}"
            )
        if self.points > worth.get(name, self.points):
            raise InputError(
                f"{self.where}: {name} is worth {worth[name]:g}, and cannot get {self.points:g}. "
                f"For extra credit, override the {TOTAL}"
            )
        most = sum(worth.values())
        if most and self.points > MOST_EXTRA_CREDIT * most:
            raise InputError(
                f"{self.where}: a {TOTAL} of {self.points:g} is more than twice the set's "
                f"{most:g} points. Give it in the set's points, and not in the column's"
            )
        return name


def read_overrides(name: str, text: str) -> list[Override]:
    found = []
    for where, (student, exercise, points, note) in read_records(name, text, COLUMNS):
        if (value := number(points)) is None:
            raise InputError(f"{where}: the points must be a number from 0 up, not {points!r}")
        found.append(Override(where, student, exercise, value, note))
    return found
