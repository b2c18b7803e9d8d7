"""The Sphinx extension that writes the decks of slides, links each from its lesson, and lists them.

The list stands on any page that has the comment `<!-- decks -->`.
"""

from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.osutil import relative_uri

from tools.course import Course, Lesson, read_course
from tools.site import runtime
from tools.slides.source import read_deck, source_of
from tools.slides.writing import address_of, write_decks
from worked.errors import InputError

LIST_MARK = "<!-- decks -->"
_LAUNCH = '<p class="wp-launch">'
_NOT_BUILT = "This copy of the site was built without npm or its downloads, so it has no slides."


def _with_decks(app: Sphinx, course: Course) -> list[Lesson]:
    if runtime.script_in(Path(app.outdir)) is None:
        return []
    return [lesson for lesson in course.lessons if source_of(lesson).is_file()]


def _write(app: Sphinx) -> None:
    course = read_course(Path(app.srcdir))
    try:
        if lessons := _with_decks(app, course):
            write_decks(lessons, Path(app.outdir), course.title)
    except InputError as error:
        logging.getLogger(__name__).warning(str(error))


def _row(lesson: Lesson, page: str) -> str:
    address = relative_uri(page, address_of(lesson))
    return (
        f'<tr><td><a href="{address}">{lesson.number}. {escape(lesson.title)}</a></td>'
        f"<td>{len(read_deck(lesson))}</td>"
        f'<td><a href="{address}?print-pdf&amp;dialog">Print</a></td></tr>'
    )


def _add_list(app: Sphinx, page: str, source: list[str]) -> None:
    if LIST_MARK not in source[0]:
        return
    try:
        rows = [_row(lesson, page) for lesson in _with_decks(app, read_course(Path(app.srcdir)))]
    except InputError:
        return  # which _write has reported
    head = "<thead><tr><th>Deck</th><th>Slides</th><th>PDF</th></tr></thead>"
    table = f'<table class="table">{head}<tbody>{"".join(rows)}</tbody></table>'
    source[0] = source[0].replace(LIST_MARK, table if rows else _NOT_BUILT)


def _add_link(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Beside the button for Colab."""
    for lesson in _with_decks(app, read_course(Path(app.srcdir))):
        if page != f"book/{lesson.stem}":
            continue
        link = f' <a class="open-slides" href="{relative_uri(page, address_of(lesson))}">Slides</a>'
        top = next(raw for raw in doctree.findall(nodes.raw) if _LAUNCH in raw.astext())
        before, launch, after = top.astext().partition(_LAUNCH)
        top[0] = nodes.Text(before + launch + after.replace("</p>", f"{link}</p>", 1))


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("builder-inited", _write)
    app.connect("source-read", _add_list)
    app.connect("doctree-resolved", _add_link, priority=600)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
