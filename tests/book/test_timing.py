"""Live times stay out of the stored outputs, and the site shows a recorded run in their place."""

import builtins
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tools.checks.notebook_rules import (
    TIMING_TAGS,
    cells_to_record,
    gaps_in_checking,
    is_timing,
    syntax_tree,
)
from tools.course import lesson_named, read_course
from tools.repository import SETUP_TAGS, configured, setup_source
from tools.store import store
from worked import samples
from worked_grader.page.lessons.names import names_in

STOPWATCH = "import time\ndef now():\n    local = time.time()\n    return local\nstart = now()"
RECORD = "from worked import samples\nrecord = samples.speed_results()"


def timing(source):
    return new_code_cell(source, metadata={"tags": TIMING_TAGS})


def faults(*cells):
    setup = new_code_cell(setup_source(new_notebook(), configured()), metadata={"tags": SETUP_TAGS})
    notebook = new_notebook(cells=[setup, *cells])
    for count, cell in enumerate(notebook.cells, start=1):
        cell.execution_count = count
    return list(gaps_in_checking(notebook, configured()))


@pytest.mark.parametrize(
    "cell",
    [
        timing("print(now() - start)"),
        timing("%timeit 1 + 1"),
        new_code_cell("local = 1\nprint(local)"),
        new_code_cell("def later(start):\n    return [now for now in start]"),
    ],
)
def test_timing_cells_may_share_names_and_local_names_do_not_count(cell):
    assert faults(timing(STOPWATCH), new_code_cell(RECORD), cell) == []


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (timing("print(3**0.5)"), "cell 4 has the tag live-timing, but times nothing"),
        (timing("print(3**0.5, start)"), "times nothing"),
        (timing("# NBVAL_SKIP\nnow()"), "cell 4 escapes nbval"),
        (new_code_cell("print(start > 0)"), "cell 4 is compared, but uses ['start']"),
        (new_code_cell("def f():\n    return lambda: now()"), "uses ['now']"),
        (new_code_cell("from timeit import repeat"), "cell 4 reads a clock"),
        (new_code_cell("%%time\nx = 1"), "cell 4 reads a clock"),
    ],
)
def test_a_broken_rule_of_timing_is_named(cell, message):
    [fault] = faults(timing(STOPWATCH), new_code_cell(RECORD), cell)
    assert message in fault


def test_timing_cells_need_a_record_for_the_site():
    [fault] = faults(timing(STOPWATCH))
    assert "no cell shows samples.speed_results()" in fault


def test_a_timing_cell_stores_nothing_but_nbval_still_runs_it(tmp_path):
    softmax = nbformat.read(lesson_named("softmax").notebook, 4)
    cell = timing("import time\nprint(time.time_ns() / 1)")
    path = tmp_path / "good.ipynb"
    nbformat.write(new_notebook(cells=[cell], metadata=softmax.metadata), path)
    store(path)
    assert nbformat.read(path, 4).cells[0].outputs == []
    (tmp_path / "bad.ipynb").write_text(path.read_text().replace("/ 1", "/ 0"))

    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-rfp", "--tb=no"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "PASSED good.ipynb::Cell 0" in report
    assert "FAILED bad.ipynb::Cell 0" in report


@pytest.mark.parametrize("lesson", read_course().lessons, ids=lambda lesson: lesson.name)
def test_a_lessons_times_are_recorded_and_can_be_recorded_again(lesson):
    notebook = nbformat.read(lesson.notebook, 4)
    assert any(map(is_timing, notebook.cells)) == (lesson.name in samples.speed_results())
    known = {*dir(builtins)}
    for cell in cells_to_record(notebook):
        names = names_in(syntax_tree(cell))
        known |= names.assigned
        assert names.used <= known, "a cell that assigns these needs the tag timing-input"


@pytest.mark.parametrize("lesson", read_course().lessons, ids=lambda lesson: lesson.name)
def test_only_the_lesson_on_fast_inference_asks_for_numba(lesson):
    source = setup_source(nbformat.read(lesson.notebook, 4), configured())
    assert ('"numba"' in source) == (lesson.name == "fast-inference")


def test_the_lesson_on_quantisation_goes_on_without_numba(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "numba", None)
    notebook = nbformat.read(lesson_named("quantisation").notebook, 4)
    [cell] = filter(is_timing, notebook.cells)
    exec(cell.source, {})
    assert "needs Numba" in capsys.readouterr().out
