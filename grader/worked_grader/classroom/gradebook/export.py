"""A platform's own export: the roster and marks that it holds, and the sheet to upload."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from worked.errors import InputError
from worked_grader.classroom.platforms import Claim, by_hand, platform_of
from worked_grader.classroom.sheets import as_text, read_sheet

EXCUSED = ("ex", "exempt")  # in place of a mark


@dataclass(frozen=True)
class Student:
    id: str  # as the export has it
    name: str
    line: int
    late: bool
    overdue: timedelta | None  # by how much, if the export says
    shows_no_file: bool  # the export says that they had handed in nothing
    locked: bool  # the platform takes no mark for them
    is_test: bool  # the account with which a teacher previews the course
    cell: str = ""  # the mark that the export holds, as text; empty if there is none
    mark: float | None = None  # and as a number, if it is one

    @property
    def excused(self) -> bool:
        return self.cell.casefold() in EXCUSED

    def holds(self, mark: float) -> bool:
        """Whether the export has this mark, to the two decimals that are uploaded."""
        return self.mark is not None and round(self.mark, 2) == round(mark, 2)

    def __str__(self) -> str:
        return f"{self.name} ({self.id})"


def as_cell(mark: float) -> str:
    """With two decimals at most, and never an exponent."""
    return f"{mark:.2f}".rstrip("0").removesuffix(".")


class Roster:
    """The students of an export, with no marks."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._sheet = sheet = read_sheet(name, text)
        if not (platform := platform_of(sheet)):
            raise InputError(
                f"{name} is not an export that can be read. Its first row needs the columns "
                "Student and ID (Canvas's gradebook), Identifier (a Moodle assignment's grading "
                "worksheet, not the course's gradebook) or Username (Blackboard), in English"
            )
        self.platform = platform
        for line, row in sheet.rows.items():
            if len(row) < len(sheet.header) or any(row[len(sheet.header) :]):
                raise InputError(
                    f"line {line} of {name} has {len(row)} cells, and its header has "
                    f"{len(sheet.header)}. Export it again"
                )
        self.students = self._students()  # by the id that files' names have

    def _cells(self, row: list[str], *titles: str) -> list[str]:
        cells = [self._sheet.cell(row, title) for title in titles]
        return [cell for cell in cells if cell]

    def _students(self) -> dict[str, Student]:
        sheet, platform = self._sheet, self.platform
        students: dict[str, Student] = {}
        for line, row in sheet.rows.items():
            name = " ".join(self._cells(row, *platform.name_columns))
            id = "".join(self._cells(row, platform.id_column))
            if not id and name in ("", "Points Possible"):  # a row about the assignments
                continue
            where = f"line {line} of {sheet.name}"
            if not (found := re.fullmatch(platform.id_form, id)):
                raise InputError(
                    f"{where} has {id!r} as its {platform.id_column}, which {platform.name} does "
                    "not write. A spreadsheet may have changed it: use the export as it came"
                )
            if found[1] in students:
                raise InputError(
                    f"{where} repeats the student {id} of line {students[found[1]].line}"
                )
            students[found[1]] = Student(
                id=id,
                name=name,
                line=line,
                late=platform.is_late(sheet, row),
                overdue=platform.overdue(sheet, row),
                shows_no_file=platform.shows_no_file(sheet, row),
                locked=platform.is_locked(sheet, row),
                is_test=platform.is_test_student(name),
            )
        if not students:
            raise InputError(f"{sheet.name} lists no students")
        return students

    @cached_property
    def _other_ids(self) -> dict[Student, dict[str, str]]:
        """By their columns. One that two students have is left out."""
        sheet, found = self._sheet, {}
        for student in self.students.values():
            cells = {it: sheet.cell(sheet.rows[student.line], it) for it in self.platform.other_ids}
            found[student] = {title: cell for title, cell in cells.items() if cell}
        counts = Counter(id for own in found.values() for id in set(own.values()))
        return {
            student: {title: id for title, id in own.items() if counts[id] == 1}
            for student, own in found.items()
        }

    def lasting_ids(self, student: Student) -> dict[str, str]:
        """Those that are the same in every assignment, by their columns. The surest is first."""
        own = {self.platform.id_column: student.id} if self.platform.ids_last else {}
        return own | self._other_ids[student]

    def by_any_id(self) -> dict[str, Student]:
        """Each student under their id, and under any other of theirs that nobody else has."""
        alone = {id: student for student, own in self._other_ids.items() for id in own.values()}
        return alone | self.students | {one.id: one for one in self.students.values()}

    def claims(self, paths: Sequence[str]) -> list[Claim | None]:
        """Whose each file is. A claim may name somebody who is not in the roster."""
        found: list[Claim | None] = []
        for path, ways in zip(paths, self.platform.claims(paths, self.students), strict=True):
            known = [claim for claim in ways or by_hand(path) if claim.student in self.students]
            found.append(next(iter(known or ways), None))
        return found


class Gradebook(Roster):
    """An export with one column of marks."""

    def __init__(self, name: str, text: str, column: str | None) -> None:
        super().__init__(name, text)
        sheet, platform = self._sheet, self.platform
        self._column = self._find(column or platform.usual_column)
        self.column = sheet.header[self._column].strip()
        for id, student in self.students.items():
            cell = platform.mark_in(sheet.rows[student.line][self._column].strip())
            self.students[id] = replace(student, cell=cell, mark=platform.as_number(cell))
        stated = platform.out_of(sheet, self._column).strip()
        self.out_of = platform.as_number(stated)
        self.refusal = platform.refusal(sheet, self._column)
        if stated and self.out_of is None and not self.refusal:
            self.refusal = f"its points, {stated!r}, are not a number. Export it again"

    def _find(self, wanted: str | None) -> int:
        """By its whole heading, or by the assignment's name without what the platform adds."""
        sheet, platform = self._sheet, self.platform
        about = (platform.id_column, *platform.name_columns, *platform.other_ids, "Section")
        titles = dict(enumerate(map(str.strip, sheet.header)))
        titles = {i: it for i, it in titles.items() if i not in map(sheet.column, about) and it}
        short = {i: re.sub(f"^{platform.title_form}$", r"\1", it) for i, it in titles.items()}
        for names in (titles, short):
            found = [i for i in names if names[i].casefold() == (wanted or "").strip().casefold()]
            if len(found) == 1:
                return found[0]
            if found:
                both = " and ".join(repr(titles[i]) for i in found)
                raise InputError(f"in {sheet.name}, --column {wanted!r} could be {both}")
        fault = f"has no column of marks called {wanted!r}" if wanted else "needs --column"
        listed = ", ".join(map(repr, short.values())) or "none: make the assignment first"
        raise InputError(f"{sheet.name} {fault}. It has {listed}")

    def _upload_row(self, student: Student, mark: float, time: str) -> list[str]:
        sheet, platform = self._sheet, self.platform
        exported = sheet.rows[student.line]
        row = []
        for title in platform.upload_columns(sheet):
            cell = sheet.cell(exported, title)
            row.append(cell if title == platform.id_column else as_text(cell))
        row.append(as_cell(mark))
        if platform.time_column:
            row.append(time or sheet.cell(exported, platform.time_column))
        return row

    def upload(self, marks: Mapping[Student, float], times: Mapping[Student, str]) -> bytes:
        """The sheet to upload: these students' ids and marks, and nothing else.

        A platform takes every cell that it is given, so any other cell could undo a later change.
        A row keeps the export's time, unless `times` has a newer one.
        """
        platform = self.platform
        header = [*platform.upload_columns(self._sheet), self.column]
        if platform.time_column:
            header.append(platform.time_column)
        text = io.StringIO()
        quoting: Any = csv.QUOTE_ALL if platform.quotes_all else csv.QUOTE_MINIMAL
        writer = csv.writer(text, quoting=quoting)
        writer.writerow(header)
        for student in self.students.values():
            if student in marks:
                writer.writerow(self._upload_row(student, marks[student], times.get(student, "")))
        return text.getvalue().encode(platform.encoding, errors="replace")
