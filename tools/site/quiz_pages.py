"""The Sphinx extension that ends each lesson with its quiz, and offers the quizzes as files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.util.osutil import relative_uri

from tools.course import Course, read_course
from tools.quiz.reading import Quiz, quiz_of, quizzes_of
from tools.quiz.writing import PLATFORMS, filled
from tools.sections import sections
from tools.site import runtime

FOLDER = "quizzes"
DOWNLOADS = f"{FOLDER}/index"
_CELL = "## Quiz\n<!-- id: quiz -->\n\n````{{raw}} html\n{html}\n````"


class Download(NamedTuple):
    label: str
    stem: str
    quizzes: list[Quiz]


def _downloads(course: Course) -> list[Download]:
    quizzes = quizzes_of(course)
    each = [Download(quiz.title, quiz.lesson.stem, [quiz]) for quiz in quizzes]
    return [Download("All lessons", "all-lessons", quizzes), *each] if quizzes else []


def write_downloads(course: Course, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for download in _downloads(course):
        for platform in PLATFORMS:
            data = platform.write(course.title, download.quizzes)
            (folder / platform.file(download.stem)).write_bytes(data)


def _insert_before_sources(notebook: NotebookNode, text: str) -> None:
    """The sources may share their cell with the summary, so the quiz goes inside a cell."""
    cell = next(cell for cell in reversed(notebook.cells) if cell.cell_type == "markdown")
    before, heading, after = cell.source.partition("## Sources\n")
    cell.source = f"{before}\n\n{text}\n\n{heading}{after}"


def _add_quiz(app: Sphinx, page: str, source: list[str]) -> None:
    folder, _, stem = page.partition("/")
    lesson = read_course(Path(app.srcdir)).find(stem) if folder == "book" else None
    if lesson is None or lesson.stem != stem or (quiz := quiz_of(lesson)) is None:
        return
    notebook = nbformat.reads(source[0], as_version=4)
    script = runtime.script_in(Path(app.outdir))
    html = filled(
        "quiz.html",
        quiz=quiz,
        headings={its_id: words.replace("`", "") for its_id, words in sections(notebook)},
        downloads=relative_uri(page, f"{DOWNLOADS}.html"),
        script=script and relative_uri(page, script.replace("main.js", "quiz.js")),
    )
    _insert_before_sources(notebook, _CELL.format(html=html))
    source[0] = nbformat.writes(notebook)


def _pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    course = read_course(Path(app.srcdir))
    write_downloads(course, Path(app.outdir, FOLDER))
    body = filled("downloads.html", downloads=_downloads(course), platforms=PLATFORMS)
    yield DOWNLOADS, {"title": "Quizzes", "body": body}, "page.html"


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_css_file("quiz.css")
    app.connect("source-read", _add_quiz, priority=600)  # after the links have been rewritten
    app.connect("html-collect-pages", _pages)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
