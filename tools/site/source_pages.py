"""A Sphinx extension: a page for each file of the library, and the links between them.

Sphinx's own viewcode leaves out constants and files with no public name, and knows no lessons.
"""

import ast
from collections.abc import Iterator
from functools import cache
from html import escape
from itertools import pairwise
from typing import Any

from docutils import nodes
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

import worked
from tools.site.library_index import Place, definitions, exported, locate, source
from tools.site.taught_in import taught_in

LIBRARY = "book/library"
ORDER = [f"worked.{name}" for name in worked.READING_ORDER]


def _page(module: str) -> str:
    return f"source/{module}"


def _summary(module: str) -> str:
    """The first paragraph of a file's docstring, up to the formula that it may lead into."""
    text = ast.get_docstring(ast.parse(source(module))) or ""
    return " ".join(text.split("\n\n")[0].split()).partition(". ")[0].rstrip(".:")


@cache
def _public() -> dict[Place, tuple[str, str]]:
    """Each public definition, with the module that the library's page lists it under."""
    return {place: (module, name) for module, name in exported() if (place := locate(module, name))}


def _link(app: Sphinx, here: str, page: str, words: str, anchor: str = "") -> str:
    address = app.builder.get_relative_uri(here, page) + f"#{anchor}" * bool(anchor)
    return f'<a href="{escape(address)}">{escape(words)}</a>'


def _lesson_link(app: Sphinx, here: str, place: Place) -> str:
    if (section := taught_in().get(place)) is None:
        return ""  # a test says so, which should not stop an author from building the site
    if section.page not in app.env.found_docs:
        return ""  # this edition leaves that lesson out
    title = app.env.titles[section.page].astext().partition(":")[0]
    words = f"Lesson {title}" if title[0].isdigit() else title
    headings = app.env.metadata[section.page]["myst_slugs"]
    if section.id in headings:
        _, _, heading = headings[section.id]
        words += f" → {heading}"
    return _link(app, here, section.page, words, section.id)


def _links(*parts: str) -> str:
    return f'<p class="source-links">{" · ".join(filter(None, parts))}</p>'


class ReadingOrder(SphinxDirective):
    """The list of the files in `worked.READING_ORDER`."""

    def run(self) -> list[nodes.Node]:
        items = "".join(
            f"<li>{_link(self.env.app, self.env.docname, _page(module), _file(module))}<br>"
            f"{escape(_summary(module))}.</li>"
            for module in ORDER
        )
        return [nodes.raw("", f'<ol class="reading-order">{items}</ol>', format="html")]


def _file(module: str) -> str:
    return module.removeprefix("worked.").replace(".", "/") + ".py"


def _link_names(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Put links under each name on the library's page, and list those that autodoc passes over."""
    if page != LIBRARY:
        return

    def links(place: Place, *first: str) -> str:
        to_source = _link(app, page, _page(place.module), "Source", place.name)
        return _links(*first, to_source, _lesson_link(app, page, place))

    listed, sections = set(), {}
    for signature in list(doctree.findall(addnodes.desc_signature)):
        module, name = signature["module"], signature["fullname"]
        if place := locate(module, name):
            text = signature.parent[-1]  # a class's methods come after its own words, and its links
            methods = [i for i, node in enumerate(text) if isinstance(node, addnodes.desc)]
            text.insert(min(methods, default=len(text)), nodes.raw("", links(place), format="html"))
            listed.add(place)
        if "." not in name:
            sections[module] = signature.parent.parent
    for place, (module, name) in _public().items():
        if place not in listed:
            label = f'<code id="{module}.{name}">{name}</code>'
            sections[module].append(nodes.raw("", links(place, label), format="html"))


def _code(module: str) -> list[str]:
    """Each line, highlighted. It knows its indent, so that on a phone it can wrap under itself."""
    text, anchors = source(module), {line: name for name, line in definitions(module).items()}
    coloured = highlight(text, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [
        f'<span class="line{" blank" * (not line)}" '
        f'style="--indent:{len(line) - len(line.lstrip())}ch"'
        + (f' id="{anchors[number]}"' if number in anchors else "")
        + f">{markup}\n</span>"
        for number, (line, markup) in enumerate(
            zip(text.split("\n")[:-1], coloured.split("\n")[:-1], strict=True), start=1
        )
    ]


def _body(app: Sphinx, module: str) -> Iterator[str]:
    here, lines = _page(module), _code(module)
    yield f"<h1>{_file(module)}</h1>"
    place_in_order = ""
    if module in ORDER:
        words = f"File {ORDER.index(module) + 1} of {len(ORDER)} in the reading order"
        place_in_order = _link(app, here, LIBRARY, words, "read-it-in-an-evening")
    yield f"<p>{place_in_order or _link(app, here, LIBRARY, 'The library')}</p>"
    starts = {place.line - 1: place for place in _public() if place.module == module}
    for start, end in pairwise(sorted({0, *starts, len(lines)})):
        if place := starts.get(start):
            entry = _link(app, here, LIBRARY, place.name, ".".join(_public()[place]))
            yield _links(entry, _lesson_link(app, here, place))
        yield f'<div class="highlight"><pre>{"".join(lines[start:end])}</pre></div>'


def _neighbour(app: Sphinx, module: str, step: int) -> dict[str, str] | None:
    """What the theme needs for its button to the file before or after."""
    if module not in ORDER or not 0 <= (i := ORDER.index(module) + step) < len(ORDER):
        return None
    link = app.builder.get_relative_uri(_page(module), _page(ORDER[i]))
    return {"link": link, "title": _file(ORDER[i])}


def _pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    if LIBRARY not in app.env.found_docs:
        return
    for module in sorted({*ORDER, *(place.module for place in _public())}):
        body = f'<section class="source">{"".join(_body(app, module))}</section>'
        context = {"prev": _neighbour(app, module, -1), "next": _neighbour(app, module, 1)}
        yield _page(module), {"title": _file(module), "body": body, **context}, "page.html"


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("reading-order", ReadingOrder)
    app.add_css_file("source.css")
    app.connect("doctree-resolved", _link_names)
    app.connect("html-collect-pages", _pages)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
