"""Bring everything into line with course.toml: python -m tools.contents

It gives each lesson's files their number, puts that number in their titles and in every link to
them, and writes _toc.yml, the listings on the pages, and the students' notebooks. It also gives a
new heading its id, shows each exercise's facts, and lists the headings for the grader's reports.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from tools import ROOT, book_notebooks, masters
from tools.course import LIST, Course, Lesson, read_course
from tools.links import with_numbers
from tools.predictions import fold_answers
from tools.repository import stamp_notebook
from tools.sections import add_ids, sections
from tools.site.course_map import MAP, course_map
from tools.site.listings import table_of_contents, with_listings
from worked.errors import InputError
from worked_grader.authoring.facts import show_facts
from worked_grader.authoring.students_copy import student_version
from worked_grader.catalogue import blaming
from worked_grader.links import HEADINGS

# Where a lesson has a file of its name. An author writes all but the students' copy.
WRITTEN = {
    "book": ".ipynb",
    "exercises/solutions": ".ipynb",
    "exercises/checks": ".py",
    "exercises/other_ways": ".py",
}
FOLDERS = WRITTEN | {"exercises": ".ipynb"}


def _files_by_lesson(course: Course, folder: str) -> dict[Lesson, Path]:
    found: dict[Lesson, Path] = {}
    for path in sorted((course.root / folder).glob(f"*{FOLDERS[folder]}")):
        lesson = course.find(path.stem)
        if lesson in found:
            raise InputError(f"{folder} has both {found[lesson].name} and {path.name}")
        if lesson:
            found[lesson] = path
        elif path.name[0].isdigit():
            raise InputError(f"{folder}/{path.name} has no line in {LIST}")
    return found


def moves(course: Course) -> dict[Path, Path]:
    """Each file that does not have its lesson's number, with the path that it should have."""
    wanted = {}
    for folder, suffix in FOLDERS.items():
        files = _files_by_lesson(course, folder)
        for lesson in course.lessons:
            if lesson in files and files[lesson].stem != lesson.stem:
                wanted[files[lesson]] = files[lesson].with_stem(lesson.stem)
            elif lesson not in files and folder in WRITTEN:
                missing = f"{folder}/{lesson.stem}{suffix}"
                raise InputError(f"{LIST} lists {lesson.name}, but there is no {missing}")
    return wanted


def _number_own_cells(notebook: NotebookNode, lesson: Lesson) -> None:
    """The number in a notebook's title, and the name that a set gives to its Grader."""
    title = notebook.cells[0]
    title.source = re.sub(r"\A(# \D*?)\d+(?=[.:] )", rf"\g<1>{lesson.number}", title.source)
    for cell in notebook.cells:
        if cell.metadata.get("nbgrader", {}).get("grade_id") == "grader":
            cell.source = re.sub(r'Grader\("[\w-]+"', f'Grader("{lesson.stem}"', cell.source)


def _notebook(path: Path, course: Course) -> NotebookNode:
    """A lesson, a reference page or a master, as it should be."""
    notebook = nbformat.read(path, as_version=4)
    if lesson := course.find(path.stem):
        _number_own_cells(notebook, lesson)
        if path == lesson.notebook:
            add_ids(notebook)
            fold_answers(notebook)
        else:
            show_facts(notebook)
    for cell in notebook.cells:
        notes = cell.metadata.get("worked", {})
        if cell.cell_type == "markdown":
            cell.source = with_numbers(cell.source, course)
        elif "why" in notes:
            notes["why"] = with_numbers(notes["why"], course)
    stamp_notebook(notebook, path, course.root)
    return notebook


def _headings(course: Course, notebooks: dict[Path, NotebookNode]) -> str:
    """What a report needs to link to a section."""
    lessons = {
        lesson.name: {
            "number": lesson.number,
            "page": f"book/{lesson.stem}",
            "sections": dict(sections(notebooks[lesson.notebook])),
        }
        for lesson in course.lessons
    }
    return json.dumps(lessons, indent=1, ensure_ascii=False) + "\n"


def pages(root: Path) -> list[Path]:
    """The Markdown that may link to a lesson."""
    return [root / "README.md", *sorted(root.glob("book/*.md")), *sorted(root.glob("docs/**/*.md"))]


def _wanted(course: Course) -> Iterator[tuple[Path, str]]:
    root = course.root
    yield root / "_toc.yml", table_of_contents(course)
    notebooks = {}
    for path in [*book_notebooks(root), *masters(root)]:
        with blaming(path.relative_to(root)):
            notebooks[path] = _notebook(path, course)
        yield path, nbformat.writes(notebooks[path]) + "\n"
    yield root / "exercises" / "checks" / HEADINGS.name, _headings(course, notebooks)
    yield root / MAP, course_map(course)
    for path in pages(root):
        text = path.read_text(encoding="utf-8")
        yield path, with_listings(with_numbers(text, course), course)


def _differs(path: Path, text: str) -> bool:
    return not path.is_file() or path.read_text(encoding="utf-8") != text


def out_of_date(root: Path = ROOT) -> list[str]:
    """The files that `update` would rename or change, apart from the students' copies."""
    course = read_course(root)
    paths = list(moves(course)) or [path for path, text in _wanted(course) if _differs(path, text)]
    return [path.relative_to(root).as_posix() for path in paths]


def _write(texts: dict[Path, str], root: Path) -> Iterator[str]:
    for path, text in texts.items():
        if _differs(path, text):
            path.write_text(text, encoding="utf-8", newline="\n")
            yield f"Wrote {path.relative_to(root).as_posix()}"


def update(root: Path = ROOT) -> Iterator[str]:
    """Make each change, and say what it was."""
    course = read_course(root)
    for old, new in moves(course).items():
        old.rename(new)
        yield f"Renamed {old.relative_to(root).as_posix()} to {new.name}"
    yield from _write(dict(_wanted(course)), root)
    copies = {
        lesson.students_copy: nbformat.writes(student_version(lesson.master)) + "\n"
        for lesson in course.lessons
    }
    yield from _write(copies, root)


def main() -> None:
    try:
        for change in update():
            print(change, flush=True)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
