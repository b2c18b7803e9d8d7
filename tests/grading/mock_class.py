"""A class of any size as each platform downloads and exports it, week after week.

It follows docs/platforms.md, and shares no code with the grader.
"""

import csv
import io
import json
import shlex
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from typer.testing import CliRunner

from tests.grading.platforms import sheet
from worked_commands import app
from worked_grader.catalogue import load_set

ZONE = ZoneInfo("America/New_York")
DUE = datetime(2026, 10, 30, 23, 59, 59, tzinfo=ZONE)  # the clocks go back two days later
ON_TIME = timedelta(hours=-3)


def run(command):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def rows(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8-sig"))))


def work(set_name, wrong=()):
    """A notebook for `without_kernels`, which gets these exercises wrong."""
    lines = [f"Grader({set_name!r})", *(f"# wrong: {name}" for name in wrong)]
    lines += [f"def {name}(): pass" for name in load_set(set_name).exercises]
    return json.dumps({"cells": [{"cell_type": "code", "source": "\n".join(lines)}]})


@dataclass(frozen=True)
class Pupil:
    number: int
    name: str


class Platform:
    """`columns` has each assignment's points, and `cells` the marks, by assignment and pupil."""

    options = ""

    def __init__(self, pupils, columns):
        self.pupils, self.columns = list(pupils), columns
        self.cells = {}
        self.files = {}  # by assignment and pupil: the notebook, and how late it was

    def hand_in(self, column, pupil, content, late=ON_TIME):
        self.files[column, pupil] = content, late

    def download(self, column, path):
        with zipfile.ZipFile(path, "w") as archive:
            for (its_column, pupil), (content, late) in self.files.items():
                if its_column == column:
                    archive.writestr(self.file_name(column, pupil, late), content)

    def save_export(self, column, path):
        Path(path).write_text(sheet(self.export(column)), "utf-8")

    def column_option(self, column):
        return f"--column '{column}'"

    def grade(self, column, set_name, out, options=""):
        self.download(column, f"download-{out}.zip")
        self.save_export(column, f"export-{out}.csv")
        given = f"--gradebook export-{out}.csv {self.column_option(column)} {self.options}"
        return run(f"grade download-{out}.zip --out {out} --set {set_name} {given} {options}")

    def marks_of(self, pupil):
        return [self.cells.get((column, pupil), "") for column in self.columns]


class Canvas(Platform):
    def id(self, pupil):
        return str(4100 + pupil.number)

    def file_name(self, column, pupil, late):
        is_late = late > timedelta(0)
        return f"pupil_{'LATE_' * is_late}{self.id(pupil)}_{90000 + is_late}_work.ipynb"

    def export(self, column):
        titles = [f"{name} ({70 + i})" for i, name in enumerate(self.columns)]
        yield ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *titles]
        yield ["    Points Possible", "", "", "", "", *self.columns.values()]
        for one in self.pupils:
            yield [one.name, self.id(one), "", f"s{one.number}", "01", *self.marks_of(one)]
        yield ["Student, Test", "4999", "", "", "01", *[""] * len(titles)]


class Moodle(Platform):
    shows_email = True

    def id(self, pupil):
        return f"s{pupil.number}@example.edu"

    def participant(self, column, pupil):
        """The numbers of one week stand for other pupils in the next."""
        return 100 + (pupil.number + list(self.columns).index(column)) % 12

    def column_option(self, column):
        return ""

    def file_name(self, column, pupil, late):
        return f"{pupil.name}_{self.participant(column, pupil)}_assignsubmission_file/work.ipynb"

    def status(self, column, pupil):
        if (column, pupil) not in self.files:
            return "No submission - Assignment is overdue by: 9 days 2 hours"
        late = self.files[column, pupil][1]
        if late <= timedelta(0):
            return "Submitted for grading -  - "
        counts = [late.days, late.seconds // 3600, late.seconds // 60 % 60, late.seconds % 60]
        units = zip(counts, ("day", "hour", "min", "sec"), strict=True)
        words = [f"{count} {unit}{'s' * (count > 1)}" if count else "" for count, unit in units]
        first = next(place for place, count in enumerate(counts) if count)
        return f"Submitted for grading - {' '.join(words[first : first + 2])} late -  - "

    def export(self, column):
        yield ["Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade"]
        for one in self.pupils:
            about = [f"Participant {self.participant(column, one)}", one.name]
            about += [self.id(one) * self.shows_email, self.status(column, one)]
            yield [*about, self.cells.get((column, one), ""), self.columns[column]]


class Blackboard(Platform):
    options = "--due '2026-10-30 23:59' --due-zone America/New_York --files-zone UTC"

    def id(self, pupil):
        return f"s_{pupil.number}"

    def file_name(self, column, pupil, late):
        """`late` is by the clock on the wall in New York, and the name is in UTC."""
        came = (DUE + late).astimezone(UTC)
        return f"{column}_{self.id(pupil)}_attempt_{came:%Y-%m-%d-%H-%M-%S}_work.ipynb"

    def export(self, column):
        titles = [f"{name} [Total Pts: {most} Score] |7" for name, most in self.columns.items()]
        yield ["Last Name", "First Name", "Username", *titles]
        for one in self.pupils:
            yield [one.name, "", self.id(one), *self.marks_of(one)]


PLATFORMS = [Canvas, Moodle, Blackboard]
