"""Everything that lists the lessons, made from the one list.

A page marks the place of a listing, and what stands between the marks is replaced:

    <!-- generated: schedule --> ... <!-- end -->
"""

import json
import re
from collections.abc import Callable

from tools.course import Course, Lesson
from tools.site.exercise_list import entries
from worked.errors import InputError

GENERATED = re.compile(r"(<!-- generated: ([\w -]+) -->).*?(<!-- end -->)", re.DOTALL)
FOR_INSTRUCTORS = "book/instructors"  # not in an edition, which is for its students
_TOC = """\
# Written by `make contents`, from course.toml and tools/site/listings.py.
format: jb-book
root: book/index
parts:
  - caption: Practice
    chapters:
      - file: book/playground
      - file: book/practice
      - file: book/own-computer
      - file: docs/own-model

{parts}
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/glossary
      - file: book/library
      - file: book/corrections
"""


def table_of_contents(course: Course) -> str:
    """The text of _toc.yml."""
    lines = []
    for part in course.parts:
        lines.append(f"  - caption: {json.dumps(part.caption, ensure_ascii=False)}")
        lines.append("    chapters:")
        for lesson in part.lessons:
            lines.append(f"      - file: book/{lesson.stem}")
            lines.append("        sections:")
            lines.append(f"          - file: exercises/{lesson.stem}")
        lines.append("")
    last = "" if course.is_edition else f"      - file: {FOR_INSTRUCTORS}\n"
    return _TOC.format(parts="\n".join(lines)) + last


def _table(heads: list[str], rows: list[list[str]]) -> str:
    """A Markdown table, with an empty line on each side."""

    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    return "\n\n" + line(heads) + "|---" * len(heads) + "|\n" + "".join(map(line, rows)) + "\n"


def _link(lesson: Lesson, folder: str = "") -> str:
    return f"[{lesson.number}. {lesson.title}]({folder}{lesson.stem}.ipynb)"


def _parts(course: Course) -> str:
    """For the welcome page."""
    text = "\n\n"
    for part in course.parts:
        rows = [[_link(lesson), lesson.question] for lesson in part.lessons]
        text += f"## {part.caption}" + _table(["Lesson", "The question"], rows)
    return text


def _course(course: Course) -> str:
    """For the README."""
    rows = []
    for part in course.parts:
        links = [_link(lesson, "book/") for lesson in part.lessons]
        rows.append([f"{part.numeral}. {part.title}", ", ".join(links)])
    return _table(["Part", "Lessons"], rows)


def _schedule(course: Course) -> str:
    """For instructors."""
    rows = []
    for lesson in course.lessons:
        exercises = entries(lesson.master)
        points = sum(exercise.points for exercise in exercises)
        minutes = sum(exercise.minutes for exercise in exercises)
        challenge = exercises[-1].topic
        rows.append([_link(lesson, "../exercises/"), f"{points:g}", str(minutes), challenge])
    return _table(["Set", "Points", "Minutes", "Its challenge"], rows)


def _in_words(numbers: list[str]) -> str:
    return " and ".join(", ".join(numbers).rsplit(", ", 1))


def _numbers_of_those_that_need(need: str, course: Course) -> str:
    """Such as "5, 6 and 9": the lessons whose metadata lists "extras", or "models"."""
    numbers = []
    for lesson in course.lessons:
        metadata = json.loads(lesson.notebook.read_bytes())["metadata"]
        if metadata.get("worked", {}).get(need):
            numbers.append(str(lesson.number))
    return _in_words(numbers)


def _exercise_count(course: Course) -> str:
    return str(sum(len(entries(lesson.master)) for lesson in course.lessons))


def _solutions(course: Course) -> str:
    """A sentence on which exercises have a worked solution."""
    shown = [str(lesson.number) for lesson in course.lessons if not lesson.withheld]
    if len(shown) == len(course.lessons):
        return "Each has a worked solution."
    if not shown:
        return "This site does not show their solutions."
    return f"This site shows the solutions of set{'s' * (len(shown) > 1)} {_in_words(shown)} only."


LISTINGS: dict[str, Callable[[Course], str]] = {
    "parts": _parts,
    "course": _course,
    "schedule": _schedule,
    "solutions": _solutions,
    "lesson-count": lambda course: str(len(course.lessons)),
    "exercise-count": _exercise_count,
    "with-models": lambda course: _numbers_of_those_that_need("models", course),
    "with-extras": lambda course: _numbers_of_those_that_need("extras", course),
}


def with_listings(text: str, course: Course) -> str:
    def filled(marked: re.Match[str]) -> str:
        opening, name, closing = marked.groups()
        if name not in LISTINGS:
            raise InputError(f"there is no listing {name!r}. There are: {', '.join(LISTINGS)}")
        return opening + LISTINGS[name](course) + closing

    return GENERATED.sub(filled, text)
