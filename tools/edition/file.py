"""Reading an edition's file. book/instructors.md describes it."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tools.course import Course, Lesson
from worked.errors import InputError

VERSION = 1
MOST_BYTES = 100_000
LONGEST_TITLE = 80
KEYS = "version", "title", "about", "full_course", "show_solutions", "parts"
PART_KEYS = "title", "lessons"


@dataclass(frozen=True)
class Week:
    """One of the file's [[parts]], which is usually a week."""

    title: str
    lessons: list[Lesson]


@dataclass(frozen=True)
class Edition:
    """Its lessons are the full course's own, with their numbers and their files."""

    course: Course
    title: str
    about: str  # Markdown, for the welcome page
    full_course: str  # the address of the full course's site, or ""
    parts: list[Week]
    withheld: list[Lesson]

    @property
    def lessons(self) -> list[Lesson]:
        return [lesson for part in self.parts for lesson in part.lessons]

    @property
    def left_out(self) -> list[Lesson]:
        return [lesson for lesson in self.course.lessons if lesson not in self.lessons]


@contextmanager
def _inside(place: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _table_in(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"an edition's file is at most {MOST_BYTES // 1000} kB")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text. Save it again, as UTF-8") from error
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        quoted = f", in {line[:80]!r}" if line else ""
        advice = 'TOML wants "straight quotes", plain spaces, and commas in a list'
        raise InputError(f"{error}{quoted}. {advice}") from error


def _check_version(table: dict[str, Any]) -> None:
    version = table.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(f"it has version {version}, and this course reads up to {VERSION}")
    if type(version) is not int or version < 1:
        raise InputError(f"it must begin with the line version = {VERSION}, with no quotes")


def _refuse_other_keys(table: dict[str, Any], known: tuple[str, ...]) -> None:
    for key in table:
        if key in known:
            continue
        if key in KEYS:  # TOML gives a part every line below its heading
            raise InputError(f"{key} must stand above the first [[parts]]")
        offered = get_close_matches(key.lower(), known) or known
        raise InputError(f"there is no setting {key!r}. Try: {', '.join(offered)}")


def _text(table: dict[str, Any], key: str) -> str:
    text = table.get(key, "")
    if not isinstance(text, str):
        raise InputError(f"{key} must be text in quotes, but is {text!r}")
    return text.strip()


def _title(table: dict[str, Any]) -> str:
    title = " ".join(_text(table, "title").split())
    if not title:
        raise InputError('it needs a title, as in: title = "Attention"')
    if len(title) > LONGEST_TITLE:
        raise InputError(f"title has {len(title)} characters, and the limit is {LONGEST_TITLE}")
    if "<" in title:
        raise InputError("title cannot have a <, which the site's theme would take for HTML")
    return title


def _address(table: dict[str, Any]) -> str:
    address = _text(table, "full_course")
    if address and not re.fullmatch(r"https?://[\w.:-]+(/[\w./~%-]*)?", address):
        wanted = "an address such as https://OWNER.github.io/NAME"
        raise InputError(f"full_course must be {wanted}, but is {address!r}")
    return re.sub(r"(/book)?/index\.html$", "", address).rstrip("/")


def _lesson(name: object, course: Course) -> Lesson:
    """A number alone is refused, since a later release may give it to another lesson."""
    if isinstance(name, str) and (lesson := course.find(name.strip())):
        return lesson
    for lesson in course.lessons:
        if str(name).lstrip("0") == str(lesson.number):
            raise InputError(f'give a lesson by its name: {name} is "{lesson.name}"')
    names = [lesson.name for lesson in course.lessons]
    offered = get_close_matches(str(name).lower(), names) or names
    raise InputError(f"there is no lesson called {name!r}. Try: {', '.join(offered)}")


def _part(table: dict[str, Any], course: Course, earlier: list[Week]) -> Week:
    _refuse_other_keys(table, PART_KEYS)
    part, names = Week(_title(table), []), table.get("lessons")
    if any(other.title == part.title for other in earlier):
        raise InputError(f"an earlier part also has the title {part.title!r}")
    if not isinstance(names, list) or not names:
        raise InputError('it needs a list of lessons, as in: lessons = ["softmax"]')
    for name in names:
        lesson = _lesson(name, course)
        for other in (*earlier, part):
            if lesson in other.lessons:
                raise InputError(f"{lesson.name} is already in {other.title!r}")
        part.lessons.append(lesson)
    return part


def _parts(table: dict[str, Any], course: Course) -> list[Week]:
    listed, parts = table.get("parts"), list[Week]()
    if not (listed and isinstance(listed, list) and all(isinstance(one, dict) for one in listed)):
        raise InputError("it needs one or more [[parts]], each with a title and its lessons")
    for place, one in enumerate(listed, start=1):
        with _inside(f"part {place}"):
            parts.append(_part(one, course, earlier=parts))
    return parts


def _withheld(table: dict[str, Any], course: Course, lessons: list[Lesson]) -> list[Lesson]:
    """There is no default, so that no solution is published by an oversight."""
    names = table.get("show_solutions")
    if names == "all":
        return []
    if names == "none":
        return lessons
    if not isinstance(names, list):
        raise InputError('show_solutions must be "all", "none", or a list such as ["softmax"]')
    with _inside("show_solutions"):
        shown = [_lesson(name, course) for name in names]
        for lesson in shown:
            if lesson not in lessons:
                raise InputError(f"{lesson.name} is in none of the parts")
    return [lesson for lesson in lessons if lesson not in shown]


def read_edition(path: Path, course: Course) -> Edition:
    with _inside(path):
        table = _table_in(path)
        _check_version(table)
        _refuse_other_keys(table, KEYS)
        parts = _parts(table, course)
        lessons = [lesson for part in parts for lesson in part.lessons]
        return Edition(
            course=course,
            title=_title(table),
            about=_text(table, "about"),
            full_course=_address(table),
            parts=parts,
            withheld=_withheld(table, course, lessons),
        )
