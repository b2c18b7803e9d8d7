"""The Sphinx extension that makes the site a place to practise.

It folds each solution under its hints, lists all the exercises, and marks up the pages for the
scripts of web/, which it tells about each page in a block of JSON.
"""

import doctest
import json
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.util.osutil import relative_uri

from tools.course import read_course
from tools.repository import configured, setup_cells
from tools.site import exercise_list, lesson_pages, playground, runtime
from tools.site.exercise_list import Entry, entries
from worked.parts import PARTS
from worked_grader import feedback
from worked_grader.catalogue import set_id

LIST_PAGE, OWN_COMPUTER = "book/practice", "book/own-computer"

_SOLUTION = """<details data-solution>
<summary>Worked solution</summary>

```python
{code}
```

{why}

</details>"""
_SET_PANEL = """<div class="wp wp-panel wp-set" hidden><p>Your answers run in this page, and are
saved in this browser as you type. <i>Download</i> gives a notebook to keep or hand in, and
<i>Open</i> takes one back. <a href="{all}">All exercises</a></p>
<p class="wp-keys"><kbd>Shift</kbd>+<kbd>Enter</kbd> checks, <kbd>Ctrl</kbd>+<kbd>Enter</kbd> runs,
and <kbd>Esc</kbd> then <kbd>Tab</kbd> leaves an editor.</p></div>"""
_COLAB = '<a class="open-in-colab" href="{}">Open in Colab</a>'
_NOT_LOADED = """<p class="wp-note wp-not-loaded" hidden>This page's scripts did not load, so it
cannot run Python or show your progress. Reload it. If you opened it as a file, use
<code>make serve</code> instead.</p>"""
_NOT_BUILT = """<p class="wp-note">This copy of the site was built without npm or its downloads, so
it cannot run Python. Use <a href="{own}">your own computer</a>.</p>"""


def _raw(markup: str) -> nodes.raw:
    return nodes.raw("", markup, format="html")


def _entries(app: Sphinx, page: str) -> list[Entry]:
    """The exercises on a page."""
    folder, _, name = page.partition("/")
    if folder != "exercises":
        return []
    return entries(Path(app.srcdir, folder, "solutions", f"{name}.ipynb"))


def _grade_id(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def _add_to_source(app: Sphinx, page: str, source: list[str]) -> None:
    if page == LIST_PAGE:
        table = exercise_list.as_html(read_course(Path(app.srcdir)))
        source[0] += f"\n```{{raw}} html\n{table}\n```\n"
    solved = {entry.name: entry for entry in _entries(app, page)}
    if solved and not read_course(Path(app.srcdir)).lesson(Path(page).name).withheld:
        notebook = nbformat.reads(source[0], as_version=4)
        for place, cell in reversed(list(enumerate(notebook.cells))):
            if entry := solved.get(_grade_id(cell)):
                folded = _SOLUTION.format(code=entry.solution, why=entry.why)
                notebook.cells.insert(place, nbformat.v4.new_markdown_cell(folded))
        source[0] = nbformat.writes(notebook)


def _example(stub: str) -> str:
    """The docstring's example, as far as the first line that has a result."""
    examples = doctest.DocTestParser().get_examples(stub.partition('"""')[2].partition('"""')[0])
    last = next((i for i, example in enumerate(examples) if example.want), 0)
    return "".join(example.source for example in examples[: last + 1]).rstrip()


def _describe_set(
    name: str, notebook: NotebookNode, shown: list[tuple[NotebookNode, Any]], listed: list[Entry]
) -> dict[str, Any]:
    code: list[Any] = []
    by_name = {entry.name: entry for entry in listed}
    for cell, node in shown:
        if entry := by_name.get(_grade_id(cell)):
            node["classes"].append("wp-answer-cell")
            section = node.parent
            place = section.parent.index(section)
            section.parent.insert(place + 1, _raw("</div>"))
            section.parent.insert(place, _raw(f'<div data-exercise="{escape(entry.name)}">'))
            known = {"name": entry.name, "title": entry.title, "points": entry.points}
            known["isPart"] = entry.name in PARTS and PARTS[entry.name].set == set_id(name)
            code.append(known | {"stub": cell.source, "example": _example(cell.source)})
        elif "given" in cell.metadata.get("tags", []):
            code.append(cell.source)
        elif "grader.score()" in cell.source:
            node["classes"].append("wp-score-cell")
        elif "Grader(" in cell.source or cell.metadata.get("nbgrader", {}).get("grade"):
            node["classes"].append("wp-check-cell")
    checks = listed[0].checks
    return {"kind": "set", "name": name, "code": code, "checks": checks, "notebook": notebook}


def _scripts(app: Sphinx, page: str, description: dict[str, Any]) -> str:
    if (script := runtime.script_in(Path(app.outdir))) is None:
        return _NOT_BUILT.format(own=relative_uri(page, f"{OWN_COMPUTER}.html"))
    data = json.dumps(description).replace("<", r"\u003c")
    return (
        f'{_NOT_LOADED}<script type="application/json" id="wp-page">{data}</script>'
        f'<script type="module" src="{relative_uri(page, script)}" '
        "onerror=\"document.querySelector('.wp-not-loaded').hidden = false\"></script>"
    )


def _mark_up(app: Sphinx, doctree: nodes.document, page: str) -> None:
    title, path = doctree.next_node(nodes.title), Path(app.env.doc2path(page))
    if title is None:
        return
    top = _scripts(app, page, {"kind": "list"}) if page == LIST_PAGE else ""
    if page == playground.PAGE:
        top = _scripts(app, page, playground.describe(read_course(Path(app.srcdir))))
    if path.suffix == ".ipynb":
        repository = configured(Path(app.srcdir))
        colab = None if repository.is_placeholder else repository.colab_link(f"{page}.ipynb")
        # The theme's own button is hidden in a menu.
        button = _COLAB.format(escape(colab)) if colab else ""
        top = f'<p class="wp-launch">{button}</p>'
        notebook = nbformat.read(path, as_version=4)
        cells = [
            c for c in notebook.cells if c.cell_type == "code" and c not in setup_cells(notebook)
        ]
        boxes = [n for n in doctree.findall(nodes.container) if n.get("nb_element") == "cell_code"]
        shown = list(zip(cells, boxes, strict=True))
        if listed := _entries(app, page):
            top += f"<style>{feedback.CSS}</style>"
            top += _scripts(app, page, _describe_set(path.stem, notebook, shown, listed))
            panel = _SET_PANEL.format(all=relative_uri(page, f"{LIST_PAGE}.html"))
            boxes[0].parent.insert(boxes[0].parent.index(boxes[0]), _raw(panel))
        else:
            own = relative_uri(page, f"{OWN_COMPUTER}.html")
            top += lesson_pages.what_it_lacks(notebook, colab, own)
            top += _scripts(
                app, page, lesson_pages.describe(path.stem, notebook, shown, colab, own)
            )
    if top:
        title.parent.insert(title.parent.index(title) + 1, _raw(top))


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", _add_to_source, priority=400)
    app.connect("doctree-resolved", _mark_up)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
