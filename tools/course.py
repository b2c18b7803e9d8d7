"""The list of the lessons, from course.toml.

A lesson and its set are known by a name, such as "beam-search". Their number is their place in the
list, and stands in front of the name in their files' names.

An edition is built from a folder of its own, with its own course.toml. So a step of the build
learns which lessons it is building from `read_course(Path(app.srcdir))`, and finds their files
under `root`. In an edition, a lesson keeps the number that it has in the full course.
"""

import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from tools import ROOT
from worked.errors import InputError
from worked_grader.catalogue import set_id

LIST = "course.toml"
TITLE = "The Worked Transformer"
NUMERALS = "I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX".split()  # noqa: SIM905
FIELDS = ("name", "title", "question")


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    question: str
    number: int
    part: str  # the numeral of its part
    root: Path
    withheld: bool = False  # whether its set's solutions are kept out of the site

    @property
    def stem(self) -> str:
        return f"{self.number:02}-{self.name}"

    @property
    def notebook(self) -> Path:
        return self.root / "book" / f"{self.stem}.ipynb"

    @property
    def master(self) -> Path:
        return self.root / "exercises" / "solutions" / f"{self.stem}.ipynb"

    @property
    def students_copy(self) -> Path:
        return self.root / "exercises" / f"{self.stem}.ipynb"


@dataclass(frozen=True)
class Part:
    numeral: str
    title: str
    caption: str  # such as "Part II: Real models", or an edition's "Week 2"
    lessons: list[Lesson]
    after: str | None = None  # for a part that stands alone, the last lesson that it needs


@dataclass(frozen=True)
class Course:
    root: Path
    parts: list[Part]
    title: str = TITLE
    is_edition: bool = False
    full_course: str = ""  # where an edition's links to the lessons that it leaves out go

    @property
    def lessons(self) -> list[Lesson]:
        return [lesson for part in self.parts for lesson in part.lessons]

    def find(self, name: str) -> Lesson | None:
        """The lesson of this name, whatever number stands in front of it."""
        return next((lesson for lesson in self.lessons if lesson.name == set_id(name)), None)

    def lesson(self, name: str) -> Lesson:
        if found := self.find(name):
            return found
        names = [lesson.name for lesson in self.lessons]
        offered = get_close_matches(set_id(name), names) or names
        raise InputError(f"{LIST} has no lesson called {name!r}. Try: {', '.join(offered)}")


def _check_line(line: dict[str, Any], earlier: list[str]) -> None:
    if set(line) != set(FIELDS) or not all(isinstance(value, str) for value in line.values()):
        raise InputError(f"{LIST}: {line} must have just these, as strings: {', '.join(FIELDS)}")
    if not re.fullmatch(r"[a-z][a-z0-9-]*", line["name"]):
        rule = "must begin with a letter, and have only small letters, digits and hyphens"
        raise InputError(f"{LIST}: the name {line['name']!r} {rule}")
    if line["name"] in earlier:
        raise InputError(f"{LIST}: {line['name']} is listed twice")


def _listed(root: Path) -> dict[str, Any]:
    try:
        listed = tomllib.loads((root / LIST).read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{LIST}: {error}") from error
    parts = listed.get("parts", [])
    if not parts or any(set(part) - {"after"} != {"title", "lessons"} for part in parts):
        raise InputError(f"{LIST} must have [[parts]], each with a title and its lessons")
    return listed


def _edition(root: Path, settings: dict[str, Any], listed: list[dict[str, Any]]) -> Course:
    """From the list that tools/edition/staging.py writes."""
    parts = []
    for place, one in enumerate(listed, start=1):
        part = Part(str(place), one["title"], caption=one["title"], lessons=[])
        for line in one["lessons"]:
            number = settings["numbers"][line["name"]]
            withheld = line["name"] in settings["withheld"]
            part.lessons.append(
                Lesson(**line, number=number, part=part.numeral, root=root, withheld=withheld)
            )
        parts.append(part)
    title, full_course = settings["title"], settings["full_course"]
    return Course(root, parts, title, is_edition=True, full_course=full_course)


def read_course(root: Path = ROOT) -> Course:
    whole = _listed(root)
    if "edition" in whole:
        return _edition(root, whole["edition"], whole["parts"])
    parts, names, number = [], list[str](), 0
    for place, listed in enumerate(whole["parts"]):
        numeral, title = NUMERALS[place], listed["title"]
        part = Part(numeral, title, f"Part {numeral}: {title}", [], after=listed.get("after"))
        if part.after is not None and part.after not in names:
            raise InputError(f"{LIST}: {part.title} is after {part.after!r}, which is not above it")
        for line in listed["lessons"]:
            number += 1
            if "planned" in line:
                continue
            _check_line(line, earlier=names)
            names.append(line["name"])
            part.lessons.append(Lesson(**line, number=number, part=part.numeral, root=root))
        if part.lessons:
            parts.append(part)
    return Course(root, parts)


@cache
def lesson_named(name: str) -> Lesson:
    """A lesson of this checkout."""
    return read_course().lesson(name)
