"""changes.csv, in which the instructor says what the folders cannot know."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from worked.errors import InputError
from worked_grader.classroom.gradebook.export import EXCUSED
from worked_grader.classroom.sheets import as_written, number, read_records

CHANGES = "changes.csv"
COLUMNS = ("student", "folder", "change", "note")


@dataclass(frozen=True)
class Change:
    """It does one of four things."""

    where: str  # its line, for a message
    student: str
    folder: str
    note: str
    excused: bool = False
    points: float | None = None  # in the set's points
    left: bool = False
    known_as: str = ""  # the id or the file by which that folder knows the student


def _change(where: str, cells: list[str], folders: Sequence[str], exports: Sequence[str]) -> Change:
    student, folder, change, note = map(as_written, cells)
    word, _, rest = change.partition(" ")
    if not student:
        raise InputError(f"{where} names no student")
    if change.casefold() == "left":
        if folder:
            raise InputError(f"{where}: leave the folder empty for a student who has left")
        return Change(where, student, "", note, left=True)
    is_a_link = word.casefold() == "is" and rest
    if Path(folder).as_posix() not in folders and not (is_a_link and folder in exports):
        raise InputError(f"{where}: {folder!r} is not in the term. It has {', '.join(folders)}")
    folder = Path(folder).as_posix()
    if change.casefold() in ("excused", *EXCUSED):
        return Change(where, student, folder, note, excused=True)
    if is_a_link:
        return Change(where, student, folder, note, known_as=rest.strip())
    if (points := number(change)) is None:
        raise InputError(
            f"{where}: the change must be excused, left, a number of points, or 'is' and an id or "
            f"a file, and not {change!r}"
        )
    return Change(where, student, folder, note, points=points)


def read_changes(
    name: str, text: str, folders: Sequence[str], exports: Sequence[str]
) -> list[Change]:
    """A line may also say who a student of one of `exports` is."""
    records = read_records(name, text, COLUMNS)
    return [_change(where, cells, folders, exports) for where, cells in records]
