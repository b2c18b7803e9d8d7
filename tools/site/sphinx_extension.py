"""Our additions to Sphinx: links, alt text on plots, folded answers, and plain docstrings."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

from tools.links import with_addresses
from tools.predictions import ANSWER_TAG
from tools.repository import configured

# On a phone the theme's drawer of contents would stay over the section that was chosen from it.
_CLOSE_DRAWER = """addEventListener("click", ({ target }) => {
  if (target.closest(".bd-sidebar-primary a, .bd-sidebar-secondary a"))
    for (const drawer of document.querySelectorAll("input.sidebar-toggle")) drawer.checked = false;
});"""


def _keep_links_inside(app: Sphinx, page: str, source: list[str]) -> None:
    """A notebook links to the published site, and a page to its own neighbours."""
    if not str(app.env.doc2path(page)).endswith(".ipynb"):
        return
    notebook = nbformat.reads(source[0], as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = with_addresses(cell.source, page, Path(app.srcdir))
    source[0] = nbformat.writes(notebook)


def _link_to_the_manual(app: Sphinx, page: str, source: list[str]) -> None:
    """Only one page of docs/ is on the site. Its links to the others go to the repository."""
    if not page.startswith("docs/"):
        return
    repository = configured(Path(app.srcdir))

    def addressed(link: re.Match[str]) -> str:
        words, file, place = link.groups("")
        if repository.is_placeholder:
            return f"The repository's `docs/{file}`"
        return f"[{words}]({repository.url}/blob/{repository.branch}/docs/{file}{place})"

    source[0] = re.sub(r"\[([^][]+)\]\(([\w-]+\.md)(#[\w-]+)?\)", addressed, source[0])


def _add_alt_text(app: Sphinx, doctree: nodes.document) -> None:
    """MyST-NB drops the alt text that `figures.show` stores. It names each image by its hash."""
    source = Path(app.env.doc2path(app.env.docname))
    if source.suffix != ".ipynb":
        return
    alts = {
        hashlib.sha256(base64.b64decode(output.data["image/png"])).hexdigest(): alt
        for cell in nbformat.read(source, as_version=4).cells
        for output in cell.get("outputs", [])
        if (alt := output.get("metadata", {}).get("image/png", {}).get("alt"))
    }
    for image in doctree.findall(nodes.image):
        if alt := alts.get(Path(image["uri"]).stem):
            image["alt"] = alt


def _fold_answers(app: Sphinx, doctree: nodes.document, page: str) -> None:
    for cell in doctree.findall(nodes.container):
        if f"tag_{ANSWER_TAG}" not in cell["classes"]:
            continue
        for output in [part for part in cell if part.get("nb_element") == "cell_code_output"]:
            opening = "<details data-result><summary>Show the result</summary>"
            cell.insert(cell.index(output), nodes.raw("", opening, format="html"))
            cell.insert(cell.index(output) + 1, nodes.raw("", "</details>", format="html"))


def _as_plain_text(
    app: Sphinx, kind: str, name: str, thing: object, options: object, lines: list[str]
) -> None:
    """Docstrings hold formulas, whose * and | are not markup. An indented block keeps its lines."""
    for i, line in enumerate(lines):
        if line.startswith("    "):
            lines[i] = f"| `{line.strip()}`"
        else:
            lines[i] = re.sub(r"(`[^`]*`)|[*|_]", lambda m: m[1] or f"\\{m[0]}", line)


def _no_buttons_to_nowhere(app: Sphinx, config: Config) -> None:
    """Until the course has an address, the theme's buttons for Colab and GitHub have no target."""
    if configured(Path(app.srcdir)).is_placeholder:
        config.html_theme_options |= {"launch_buttons": {}, "use_repository_button": False}


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_js_file(None, body=_CLOSE_DRAWER)
    app.connect("config-inited", _no_buttons_to_nowhere)
    app.connect("source-read", _keep_links_inside)
    app.connect("source-read", _link_to_the_manual)
    app.connect("doctree-read", _add_alt_text)
    app.connect("doctree-resolved", _fold_answers)
    app.connect("autodoc-process-docstring", _as_plain_text)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
