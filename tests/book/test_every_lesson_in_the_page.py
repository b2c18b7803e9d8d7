"""Every lesson, on the page's own Python in Chromium, against the outputs that Jupyter stored.

One worker runs them all, since starting one costs more than most lessons do. With -s, this prints
how many cells of each lesson run.
"""

import json
from collections import Counter

import nbformat
import pytest
from bs4 import BeautifulSoup

from tools import book_notebooks
from tools.checks.notebook_rules import is_compared
from tools.repository import extras_of
from tools.site import runtime
from worked_grader.page.lessons.gaps import NOT_IN_THE_PAGE, TOO_SLOW

START = """async script => {
    const worker = new Worker(new URL("worker.js", script), {type: "module"});
    const next = wanted => new Promise((resolve, reject) => {
        worker.onmessage = ({data}) => {
            if (data.is == wanted) resolve(data.reply);
            if (data.is == "failed") reject(new Error(data.cause));
        };
    });
    await next("ready");
    window.ask = request => (worker.postMessage(request), next("reply"));
}"""
IN_ANY_LESSON = {NOT_IN_THE_PAGE["matplotlib"], NOT_IN_THE_PAGE["ipywidgets"], TOO_SLOW}


@pytest.fixture(scope="module")
def ask(visitor, site, address):
    with visitor() as page:
        page.goto(script := address + runtime.script_in(site))
        page.evaluate(START, script)
        yield lambda **request: page.evaluate("request => ask(request)", request)


def described(site, path):
    """What the built page tells its script."""
    html = BeautifulSoup((site / "book" / f"{path.stem}.html").read_bytes(), "html.parser")
    about = json.loads(html.select_one("#wp-page").string)
    assert all(html.select_one(f"#{cell['id']} .cell_input") for cell in about["cells"])
    return about


def run_all(ask, about, chosen):
    assert ask(do="lesson.rewind", to=0, stand_ins=about["standIns"], chosen=chosen)["start"] == 0
    for cell in about["cells"]:
        reply = ask(do="lesson.run", source=cell["source"], slow=cell["slow"], fits=cell["fits"])
        assert reply["status"] == "ok", (cell["source"], reply["outputs"])
        yield reply


def stored_by(cell):
    """Its text, and its pictures."""
    bundles = [output.get("data") or {"stream": output.text} for output in cell.outputs]
    text = "".join(
        bundle.get("stream") or ("text/html" not in bundle) * f"{bundle['text/plain']}\n"
        for bundle in bundles
    )
    return text, "".join(bundle.get("text/html", "") for bundle in bundles)


def shown_in(reply):
    def joined(kind):
        return "".join(output["value"] for output in reply["outputs"] if output["kind"] == kind)

    return joined("text"), joined("html")


def words_of(html):
    return BeautifulSoup(html, "html.parser").get_text()


def compare(cells, replies):
    for cell, reply in zip(cells, replies, strict=True):
        if is_compared(cell) and not reply["gaps"] and not reply["standIn"]:
            (text, html), (stored_text, stored_html) = shown_in(reply), stored_by(cell)
            assert text == stored_text, cell.source
            assert html == stored_html or words_of(html) == words_of(stored_html), cell.source


@pytest.mark.parametrize("path", book_notebooks(), ids=lambda path: path.stem)
def test_each_cell_gives_its_stored_output_or_says_why_not(ask, site, path):
    about = described(site, path)
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"][1:]
    replies = list(run_all(ask, about, chosen=False))
    compare(cells, replies)
    assert any(reply["outputs"] and not reply["gaps"] for reply in replies)
    for cell, reply in zip(about["cells"], replies, strict=True):
        reasons = {gap["why"] for gap in reply["gaps"]}
        assert not reply["standIn"]
        assert extras_of(path) or reasons <= IN_ANY_LESSON, cell["source"]
        assert all(name in cell["source"] for name in cell["slow"]), cell["source"]

    counts = Counter(whole=sum(not reply["gaps"] for reply in replies), of=len(replies))
    if about["standIns"]:
        with_it = list(run_all(ask, about, chosen=True))
        compare(cells, with_it)
        for cell, before, after in zip(about["cells"], replies, with_it, strict=True):
            if cell["fits"] and before["gaps"] and all(gap["offer"] for gap in before["gaps"]):
                assert (after["gaps"], after["standIn"]) == ([], True), cell["source"]
        counts["with the stand-in"] = sum(not reply["gaps"] for reply in with_it)
        assert counts["with the stand-in"] > counts["whole"]
    print(path.stem, dict(counts))
