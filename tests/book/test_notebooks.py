"""Every lesson keeps the rules, and each rule does fail when it is broken."""

import copy
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from tools import ROOT, book_notebooks, lessons
from tools.checks.notebook_rules import (
    WIDGET_TAGS,
    code_cells,
    gaps_in_checking,
    missing_from_lesson,
)
from tools.course import lesson_named
from tools.repository import configured
from tools.store import run, store

SOFTMAX = lesson_named("softmax").stem


def read(name):
    return nbformat.read(ROOT / "book" / f"{name}.ipynb", as_version=4)


def faults(notebook):
    return [*gaps_in_checking(notebook, configured()), *missing_from_lesson(notebook)]


@pytest.mark.parametrize("name", [path.stem for path in lessons()])
def test_a_lesson_has_what_every_lesson_has(name):
    assert list(missing_from_lesson(read(name))) == []
    assert f"/exercises/{name}." in "".join(cell.source for cell in read(name).cells)
    assert f"]({name}.ipynb)" in (ROOT / "book" / "index.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [path.stem for path in book_notebooks()])
def test_nothing_in_a_notebook_escapes_checking(name):
    assert list(gaps_in_checking(read(name), configured())) == []
    assert f"file: book/{name}\n" in (ROOT / "_toc.yml").read_text()


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (2, {"execution_count": None, "outputs": []}, "cell 5 was never run"),
        (2, {"execution_count": 40}, "cell 5 was run out of order"),
        (2, {"metadata": {"tags": ["nbval-skip"]}}, "cell 5 escapes nbval"),
        (2, {"metadata": {"tags": ["raises-exception"]}}, "cell 5 escapes nbval"),
        (2, {"source": "  ## NBVAL_IGNORE_OUTPUT\nprint(1)"}, "cell 5 escapes nbval"),
        (2, {"metadata": {"tags": WIDGET_TAGS}}, "cell 5 escapes nbval"),
        (0, {"source": "print(1.74)"}, "the set-up cell is out of date"),
        (2, {"source": "figures.slider('n', [1, 2], draw)"}, "cell 5 needs printed="),
        (0, {"metadata": {}}, "the first code cell"),
        (-1, {"metadata": {"tags": [*WIDGET_TAGS, "nbval-skip"]}}, "escapes nbval"),
        (-1, {"source": "pass", "metadata": {}}, "no cell that calls interact"),
    ],
)
def test_a_broken_rule_is_named(index, change, message):
    notebook = read(SOFTMAX)
    code_cells(notebook)[index][1].update(change)
    assert message in "\n".join(faults(notebook))


def test_a_lesson_needs_a_slider_alt_text_and_plain_markdown():
    notebook = read(SOFTMAX)
    notebook.cells.append(new_markdown_cell("```{note}\nColab shows this as code.\n```"))
    for _, cell in code_cells(notebook):
        cell.outputs = [output for output in cell.outputs if 'wt-slider"' not in str(output)]
        for output in cell.outputs:
            output.metadata = {}
    found = "\n".join(faults(notebook))
    assert all(words in found for words in ("no slider", "no alt text", "MyST"))


def test_nbval_catches_a_changed_number_a_changed_frame_and_a_broken_widget(tmp_path):
    cells = [
        new_code_cell("print(f'{3**0.5:.2f}')"),
        new_code_cell(
            "from worked import figures as f\n"
            "f.slider('x', [1, 2], lambda x: f.bars('Bars', ['a'], [x / 8]))"
        ),
        new_code_cell("from ipywidgets import interact\ninteract(lambda x=1: 1 / x)"),
    ]
    cells[2].metadata.tags = WIDGET_TAGS
    path = tmp_path / "good.ipynb"
    kernel = {"kernelspec": copy.deepcopy(read(SOFTMAX).metadata.kernelspec)}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), path)
    store(path)
    edited = path.read_text().replace("1.73", "1.74").replace("25.0%", "25.1%")
    (tmp_path / "bad.ipynb").write_text(edited.replace("x=1", "x=0"))

    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-rfp", "--tb=no"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    for cell in range(3):
        assert f"PASSED good.ipynb::Cell {cell}" in report
        assert f"FAILED bad.ipynb::Cell {cell}" in report


def test_running_a_notebook_sends_its_widgets_nothing():
    """nbclient would send them their outputs, which now and then hangs it."""
    shown = "from ipywidgets import Output\nout = Output()\nwith out:\n    print(1)"
    cells = [new_code_cell(shown), new_code_cell("print(out.outputs)")]
    run(notebook := nbformat.v4.new_notebook(cells=cells))
    assert notebook.cells[1].outputs[0].text == "()\n"
