"""The Sphinx extension that mends an edition's links to the pages that it leaves out.

Such a link goes to the full course, if the edition gives its address, or else becomes text.
"""

import re
from html import escape
from pathlib import Path
from posixpath import dirname, join, normpath
from typing import Any

import nbformat
from sphinx.application import Sphinx

from tools.course import Lesson, read_course
from tools.repository import configured
from tools.site.listings import FOR_INSTRUCTORS

_IN_MARKDOWN = re.compile(
    r"\[(?P<words>[^][]*)\]\((?P<page>[\w.:/-]+)\.(?:ipynb|md|html)(?P<place>#[^)\s]+)?"
    r'(?: "(?P<id>[a-z0-9-]+)")?\)'
)
_IN_HTML = re.compile(
    r'<a [^>]*?href="(?P<page>[\w./-]+)\.html(?P<place>[#?][^"]*)?"[^>]*>(?P<words>.*?)</a>',
    re.DOTALL,
)
# A check's report makes its links as it runs, and so does `worked grade`. They lead to this.
_IN_ITS_PLACE = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="robots" content="noindex">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>Not in this edition</title>
<main style="font: 1rem/1.5 system-ui, sans-serif; max-width: 36em; margin: 3em auto; padding: 1em">
<h1>Lesson {number}: {title}</h1>
<p>This lesson is not part of <a href="index.html">{edition}</a>.{elsewhere}</p>
</main></html>
"""


class Mender:
    def __init__(self, source: Path) -> None:
        self._course = read_course(source)
        self._lessons = [one for one in read_course().lessons if not self._course.find(one.name)]
        self._published = f"{configured(source).site}/"  # `make url` puts it into notebooks' links
        self._pages = {FOR_INSTRUCTORS}
        for folder in ("book", "exercises", "slides"):
            self._pages |= {f"{folder}/{lesson.stem}" for lesson in self._lessons}

    def _mended(self, text: str, here: str, pattern: re.Pattern[str]) -> str:
        def mend(link: re.Match[str]) -> str:
            page = normpath(join(dirname(here), link["page"]))
            if link["page"].startswith(self._published):
                page = link["page"].removeprefix(self._published)
            if page not in self._pages:
                return link[0]
            if not self._course.full_course:
                return f'<span title="Not in this edition">{link["words"]}</span>'
            its_id = link.groupdict().get("id")
            place = f"#{its_id}" if its_id else link["place"] or ""
            address = f"{self._course.full_course}/{page}.html{place}"
            return f'<a href="{address}" title="In the full course">{link["words"]}</a>'

        return pattern.sub(mend, text)

    def in_markdown(self, text: str, page: str) -> str:
        return self._mended(text, page, _IN_MARKDOWN)

    def in_source(self, app: Sphinx, page: str, source: list[str]) -> None:
        """Sphinx would stop at a link in Markdown that leads nowhere."""
        if not str(app.env.doc2path(page)).endswith(".ipynb"):
            source[0] = self.in_markdown(source[0], page)
            return
        notebook = nbformat.reads(source[0], as_version=4)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = self.in_markdown(cell.source, page)
        source[0] = nbformat.writes(notebook)

    def _page_in_place_of(self, lesson: Lesson) -> str:
        elsewhere = ""
        if site := self._course.full_course:
            elsewhere = f' Read it in <a href="{site}/book/{lesson.stem}.html">the full course</a>.'
        return _IN_ITS_PLACE.format(
            number=lesson.number,
            title=escape(lesson.title),
            edition=escape(self._course.title),
            elsewhere=elsewhere,
        )

    def in_site(self, app: Sphinx, error: Exception | None) -> None:
        """The links that other extensions have written as HTML."""
        if error:
            return
        site = Path(app.outdir)
        for path in site.glob("[!_]*/*.html"):
            here, text = path.relative_to(site).as_posix(), path.read_text(encoding="utf-8")
            path.write_text(self._mended(text, here, _IN_HTML), encoding="utf-8")
        for lesson in self._lessons:
            path = site / "book" / f"{lesson.stem}.html"
            path.write_text(self._page_in_place_of(lesson), encoding="utf-8")


def setup(app: Sphinx) -> dict[str, Any]:
    mender = Mender(Path(app.srcdir))
    app.connect("source-read", mender.in_source, priority=900)
    app.connect("build-finished", mender.in_site, priority=900)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
