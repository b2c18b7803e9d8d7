"""The Sphinx extension behind the search page: it lists the text of every section of the site.

web/src/search/ searches that list. A site built without npm keeps Sphinx's own search.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from posixpath import normpath
from typing import Any

from bs4 import BeautifulSoup, Tag
from pylatexenc.latex2text import LatexNodes2Text
from sphinx.application import Sphinx

from tools.site import runtime
from tools.site.glossary import GLOSSARY, names

INDEX = "sections.json"
# A figure's loose numbers, a solution and the code that only draws would crowd out the prose.
_LEFT_OUT = (
    "script, style, svg, .headerlink, .toctree-wrapper, .wt, .wp, .wp-launch, .wp-note, "
    ".wp-elsewhere, .wp-check-cell, .source-links, [data-solution], details.hide, summary"
)
_BLOCKS = "p, li, td, th, dt, dd, pre, div, br"


def _words(*tags: Tag) -> str:
    return " ".join(" ".join(tag.get_text() for tag in tags).split())


def _readable(body: str) -> BeautifulSoup:
    # Most of a page's tags only colour its code, and they are slow to parse.
    body = re.sub(r"(?s)<pre>.*?</pre>", lambda code: re.sub(r"</?span[^>]*>", "", code[0]), body)
    page, plain = BeautifulSoup(body, "html.parser"), LatexNodes2Text().latex_to_text
    for tag in page.select(_LEFT_OUT):
        tag.extract()
    for formula in page.select(".math"):
        formula.string = plain(formula.get_text().strip()[2:-2])  # less its \( and \)
    for block in page.select(_BLOCKS):
        block.insert_after(" ")
    return page


def _terms(page: BeautifulSoup) -> Iterator[tuple[str, list[str]]]:
    """From the glossary: the names of a term, for its entry and each section that teaches it."""
    for row in page.select("tbody tr"):
        yield f"{GLOSSARY}.html#{row['id']}", names(row)
        for link in row.select("a[href]"):
            yield normpath(f"book/{link['href']}"), names(row)


def _sections(name: str, page: BeautifulSoup) -> Iterator[dict[str, str]]:
    """Each section without those inside it. An entry of the glossary or the library is one too."""
    title = _words(*page.select("h1"))
    for part in reversed(page.select("section, dl.py" + ", tbody tr" * (name == GLOSSARY))):
        heading = part.select("h1, h2, h3, h4, dt, td")[0].extract()
        place = part.get("id") or heading.get("id", "")
        code = [block.extract() for block in part.select("pre")]
        yield {
            "address": f"{name}.html#{place}",
            "page": title,
            "heading": re.sub(r"\(.*", "", _words(heading))
            if part.name == "dl"
            else _words(heading),
            "text": _words(part.extract()),
            "code": _words(*code),
        }


class _Collector:
    def __init__(self) -> None:
        self.sections: list[dict[str, str]] = []
        self.terms: dict[str, list[str]] = {}

    def read(self, app: Sphinx, name: str, _: str, context: Any, doctree: Any) -> str | None:
        if name == "search" and (script := runtime.script_in(Path(app.outdir))):
            context["search_script"] = script.replace("main.js", "search.js")
            return "sections.html"
        if doctree is not None:
            page = _readable(context["body"])
            for address, terms in _terms(page) if name == GLOSSARY else ():
                self.terms.setdefault(address, []).extend(terms)
            self.sections += reversed(list(_sections(name, page)))
        return None

    def write(self, app: Sphinx, error: Exception | None) -> None:
        listed = [s | {"terms": self.terms.get(s["address"], [])} for s in self.sections]
        Path(app.outdir, INDEX).write_text(json.dumps(listed, ensure_ascii=False), encoding="utf-8")


def setup(app: Sphinx) -> dict[str, Any]:
    collector = _Collector()
    templates = str(Path(__file__).with_name("templates"))
    app.connect("config-inited", lambda _, config: config.templates_path.append(templates))
    app.connect("html-page-context", collector.read)
    app.connect("build-finished", collector.write)
    return {"parallel_read_safe": True, "parallel_write_safe": False}
