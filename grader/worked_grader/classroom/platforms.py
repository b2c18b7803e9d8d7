"""How Canvas, Moodle and Blackboard name their students, downloads and feedback.

docs/platforms.md says where each of these facts was read.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from os.path import splitext

from worked_grader.classroom.sheets import Sheet, number

_CANVAS = re.compile(r"(?P<name>.*?)_(?P<late>LATE_|late_)?(?P<id>\d+)_((?P<file>\d+)_|text|link)")
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_")
_BLACKBOARD = re.compile(r"(?P<head>.+?)_attempt_(?P<when>\d{4}(-\d\d){5})(?P<tail>[_.].*)")
_BLACKBOARD_POINTS = re.compile(
    r"\[Total Pts: (?P<sum>up to )?(?P<points>[\d.,]+) *(?P<shown>[^]]*)"
)
_BLACKBOARD_STATUS = re.compile(
    r"(?i)(Needs Grading|Needs Marking|In Progress) *(\((?P<mark>.*)\))?"
)
_MOODLE_LATE = re.compile(r"((\d+ (year|day|hour|min|sec)s? +)+)late\b")
_MOODLE_SECONDS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "min": 60, "sec": 1}
_LATEST = "~"  # sorts after any time
_THOUSANDS = re.compile(r"(?<=\d)[.,'\s](?=\d{3}(?!\d))")


@dataclass(frozen=True)
class Claim:
    """What a file's path says about it."""

    student: str  # who need not be in the roster
    name: str  # the part of the path that the platform made
    when: str = ""  # files of one attempt have the same
    order: int = 0
    late: bool = False

    @property
    def is_by_hand(self) -> bool:
        return self.when == _LATEST


def is_receipt(name: str) -> bool:
    return bool((found := _BLACKBOARD.match(name)) and found["tail"] == ".txt")


def given_name(path: str) -> str | None:
    """The end of `path` that is the same in every download, if a platform surely made it."""
    parts = path.split("/")
    for place, part in enumerate(parts):
        canvas = _CANVAS.match(part) if part in _files(path) else None
        long_ids = canvas and len(canvas["id"]) > 2 and len(canvas["file"] or "") > 3
        if long_ids or _MOODLE.match(part) or _BLACKBOARD.match(part):
            return "/".join(parts[place:])
    return None


def _files(path: str) -> list[str]:
    """The file's name, after those of the zips that it is in."""
    *outer, name = path.split("/")
    return [part for part in outer if part.lower().endswith(".zip")] + [name]


class Platform:
    name: str
    id_column: str
    name_columns: tuple[str, ...]
    other_ids: tuple[str, ...]  # columns by which an override may name a student too
    id_form = r"(.+)"  # whose group is the id in a file's name
    title_form = r"(.*)"  # of a column's heading, whose group is the assignment's name
    usual_column: str | None = None
    encoding, quotes_all = "utf-8-sig", False
    time_column: str | None = None  # says how old a row is, if the importer asks
    takes_extra_credit = True
    needs_due = False  # since its files give their times, and nothing says which are late
    ids_last = True  # whether a student has the same id in every assignment

    def upload_columns(self, sheet: Sheet) -> list[str]:
        """The columns by which the importer knows a student, in the order that it needs."""
        raise NotImplementedError

    def refusal(self, sheet: Sheet, column: int) -> str:
        """Why no marks can be uploaded into this column. Nothing, if they can."""
        raise NotImplementedError

    def as_number(self, text: str) -> float | None:
        """A number as the export writes it, perhaps with a separator of thousands."""
        return number(_THOUSANDS.sub("", text))

    def mark_in(self, cell: str) -> str:
        """The mark that a cell holds, without the platform's own remarks."""
        return cell

    def is_locked(self, sheet: Sheet, row: list[str]) -> bool:
        return False

    def is_test_student(self, name: str) -> bool:
        return False

    def claims(self, paths: Sequence[str], ids: Container[str]) -> Iterator[list[Claim]]:
        """For each path the ways to read it, the likeliest first."""
        raise NotImplementedError

    def out_of(self, sheet: Sheet, column: int) -> str:
        raise NotImplementedError

    def is_late(self, sheet: Sheet, row: list[str]) -> bool:
        return False

    def overdue(self, sheet: Sheet, row: list[str]) -> timedelta | None:
        """How late a student was, if the export says."""
        return None

    def shows_no_file(self, sheet: Sheet, row: list[str]) -> bool:
        return False

    def feedback_name(self, student: str, name: str, claim: Claim) -> str | None:
        """Under which the platform takes a student's feedback back, if it does for this file."""
        raise NotImplementedError


class Canvas(Platform):
    name, id_column, name_columns = "Canvas", "ID", ("Student", "FirstName", "LastName")
    other_ids, id_form, title_form = ("SIS User ID", "SIS Login ID"), r"(\d+)", r"(.*) \(\d+\)"
    encoding = "utf-8"

    def upload_columns(self, sheet: Sheet) -> list[str]:
        """Canvas finds these by their places, and takes `Section` for the last of them."""
        titles = ["Student", "LastName", "FirstName", "ID", *self.other_ids]
        titles += ["Integration ID", "Root Account"]
        present = [title for title in titles if sheet.column(title) is not None]
        if "SIS Login ID" not in present:  # Canvas reads the later ones only beside it
            present = present[: present.index("ID") + 1]
        return [*present, "Section"]

    def refusal(self, sheet: Sheet, column: int) -> str:
        if "read only" in self.out_of(sheet, column):
            return "Canvas computes that column itself. Choose the assignment's with --column"
        return ""

    def is_test_student(self, name: str) -> bool:
        return name in ("Student, Test", "Test Student")

    def claims(self, paths: Sequence[str], ids: Container[str]) -> Iterator[list[Claim]]:
        for path in paths:
            yield [
                Claim(it["id"], it.string, order=int(it["file"] or 0), late=bool(it["late"]))
                for it in map(_CANVAS.match, _files(path))
                if it
            ]

    def out_of(self, sheet: Sheet, column: int) -> str:
        return next((row[column] for row in sheet.rows.values() if "Points Possible" in row[0]), "")

    def feedback_name(self, student: str, name: str, claim: Claim) -> str | None:
        return claim.name if claim.order else None  # it has to name a file that Canvas holds


class Moodle(Platform):
    name, id_column, name_columns = "Moodle", "Identifier", ("Full name",)
    other_ids, id_form = ("ID number", "Email address", "Username"), r"\D*(\d+)"
    usual_column = "Grade"
    time_column = "Last modified (grade)"
    takes_extra_credit = False
    ids_last = False

    def upload_columns(self, sheet: Sheet) -> list[str]:
        return [self.id_column, *self.name_columns]

    def refusal(self, sheet: Sheet, column: int) -> str:
        if sheet.column("Scale") is not None:
            return (
                "it has the column Scale, so Moodle takes the scale's words and drops numbers. "
                "Set the assignment's grade type to Point, and download the worksheet again"
            )
        if sheet.column("Group") is not None:
            return (
                "it has the column Group, and group submissions are not supported: their files "
                "have the group's number, and not a student's. Grade without --gradebook, and "
                "enter each group's mark from grades.csv"
            )
        if column != sheet.column("Grade"):
            return "Moodle takes marks only from the column Grade"
        return ""

    def as_number(self, text: str) -> float | None:
        return number(text)  # Moodle may write three decimals, and never separates thousands

    def is_locked(self, sheet: Sheet, row: list[str]) -> bool:
        return sheet.cell(row, "Grade can be changed") == "No"

    def claims(self, paths: Sequence[str], ids: Container[str]) -> Iterator[list[Claim]]:
        for path in paths:
            yield [Claim(it["id"], it.string) for it in map(_MOODLE.match, path.split("/")) if it]

    def out_of(self, sheet: Sheet, column: int) -> str:
        first_row = next(iter(sheet.rows.values()))
        return sheet.cell(first_row, "Maximum Grade")

    def is_late(self, sheet: Sheet, row: list[str]) -> bool:
        return bool(re.search(r"\blate\b", sheet.cell(row, "Status")))

    def overdue(self, sheet: Sheet, row: list[str]) -> timedelta | None:
        """As in `2 days 3 hours late`. Moodle has allowed for time zones and its own extensions."""
        if not (found := _MOODLE_LATE.search(sheet.cell(row, "Status"))):
            return None
        parts = re.findall(r"(\d{1,3}) (year|day|hour|min|sec)", found[1])
        return timedelta(seconds=sum(int(count) * _MOODLE_SECONDS[unit] for count, unit in parts))

    def shows_no_file(self, sheet: Sheet, row: list[str]) -> bool:
        return sheet.cell(row, "Status").startswith("No submission")

    def feedback_name(self, student: str, name: str, claim: Claim) -> str | None:
        # Moodle splits the name at each _, and passes over one that starts with . or ~
        return f"{safe_name(name.replace('_', ' '))}_{student}_assignsubmission_file_feedback.html"


class Blackboard(Platform):
    name, id_column, name_columns = "Blackboard", "Username", ("First Name", "Last Name")
    other_ids, title_form = ("Student ID",), r"(.*?) *(\[Total Pts:[^]]*\])? *(\|\d+)?"
    quotes_all = True
    needs_due = True

    def upload_columns(self, sheet: Sheet) -> list[str]:
        titles = ["Last Name", "First Name", self.id_column, *self.other_ids]
        return [title for title in titles if sheet.column(title) is not None]

    def refusal(self, sheet: Sheet, column: int) -> str:
        found = _BLACKBOARD_POINTS.search(sheet.header[column])
        if not found:
            return ""
        if found["sum"]:
            return "Blackboard computes that column itself. Choose the assignment's with --column"
        shown = found["shown"].strip()
        percent_is_points = shown == "Percentage" and self.as_number(found["points"]) == 100
        if shown in ("", "Score", "Points") or percent_is_points:
            return ""
        return (
            f"its marks are shown as {shown}, so a number may not be read as points. "
            "Make the assignment show points, and download the gradebook again"
        )

    def mark_in(self, cell: str) -> str:
        """`Needs Grading` holds no mark, and `Needs Grading(15.00)` that of an earlier attempt."""
        if status := _BLACKBOARD_STATUS.fullmatch(cell):
            return status["mark"] or ""
        return cell

    def claims(self, paths: Sequence[str], ids: Container[str]) -> Iterator[list[Claim]]:
        """ASSIGNMENT_USERNAME may have a _ on either side, so the class shows where to cut it."""
        names = [[it for it in map(_BLACKBOARD.match, _files(path)) if it] for path in paths]
        heads = {it["head"] for found in names for it in found}
        cuts = {head: [it.end() for it in re.finditer("_", head)] or [0] for head in heads}
        seen = Counter(head[:cut] for head in heads for cut in cuts[head] if head[cut:] in ids)

        def username(head: str) -> str:
            return head[max(cuts[head], key=lambda cut: seen[head[:cut]]) :]

        for found in names:
            yield [Claim(username(it["head"]), it.string, it["when"]) for it in found]

    def out_of(self, sheet: Sheet, column: int) -> str:
        found = _BLACKBOARD_POINTS.search(sheet.header[column])
        return found["points"] if found else ""

    def feedback_name(self, student: str, name: str, claim: Claim) -> str | None:
        return f"{safe_name(student)}.html"


def safe_name(name: str) -> str:
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]', " ", name).strip(".~ ")[:80] or "Student"


def by_hand(path: str) -> list[Claim]:
    """Work that came some other way is saved under the student's id, and counts as the latest."""
    return [Claim(splitext(name)[0], name, when=_LATEST) for name in _files(path)]


def platform_of(sheet: Sheet) -> Platform | None:
    if sheet.column("Student", "LastName") == 0 and sheet.column("ID") is not None:
        return Canvas()
    if sheet.column("Identifier") is not None:
        return Moodle()
    moodles_gradebook = sheet.column("Last downloaded from this course") is not None
    return Blackboard() if sheet.column("Username") is not None and not moodles_gradebook else None
