"""The glossary's entries: a Sphinx extension that gives each an id, and the names in one."""

import re
from typing import Any

from bs4 import Tag
from docutils import nodes
from sphinx.application import Sphinx

GLOSSARY = "book/glossary"
_ALSO_CALLED = re.compile(r"[Aa]lso called (.+?)\.(?:\s|$)")


def names(row: Tag) -> list[str]:
    """An entry's term with its abbreviation, its Chinese name, and what it is "also called"."""
    term, meaning = row.select("td")
    found = [name for part in term.select("strong, span") for name in _split(part.get_text())]
    for others in _ALSO_CALLED.findall(meaning.get_text()):
        found += _split(others)
    return found


def _split(text: str) -> list[str]:
    return [name.strip() for name in re.split(r"[,()、]| or ", text) if name.strip()]


def _add_ids(app: Sphinx, doctree: nodes.document) -> None:
    if app.env.docname != GLOSSARY:
        return
    for row in doctree.findall(nodes.row):
        if term := row.next_node(nodes.strong):
            row["ids"].append(nodes.make_id(f"term-{term.astext()}"))


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-read", _add_ids)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
