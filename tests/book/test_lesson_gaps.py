"""What a lesson's Python leaves out and runs again. It is the same code here as in the page."""

import io
import random
import sys
from contextlib import redirect_stdout

import pytest

from worked import models
from worked_grader.page.lessons.lesson import Lesson

STAND_INS = {"some/model": "story-base"}


@pytest.fixture(autouse=True)
def without_jax(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)


def started(chosen=False):
    lesson = Lesson(lambda *_: None)
    lesson.rewind(0, STAND_INS, chosen)
    return lesson


def text_of(reply):
    return "".join(output["value"] for output in reply["outputs"])


def last_of(*cells, chosen=False, **options):
    lesson = started(chosen)
    for cell in cells[:-1]:
        assert (reply := lesson.run(cell))["status"] == "ok", text_of(reply)
    return lesson.run(cells[-1], **options)


def test_the_rest_of_a_cell_and_of_an_import_still_runs():
    reply = last_of("import math, jax\nx = jax.y\nz = math.floor(2.5)\nprint(z)")
    assert text_of(reply) == "2\n"
    assert [gap["lines"] for gap in reply["gaps"]] == [(1, 1), (2, 2)]


def test_a_gap_names_the_cell_where_it_began():
    reply = last_of("import jax", "a = jax.a", "b = a", "def f(): return b", "f()")
    assert reply["gaps"] == [
        {"why": "needs JAX", "offer": False, "cell": 2, "name": "b", "lines": (1, 1)}
    ]


@pytest.mark.parametrize(
    ("before", "left_out", "after"),
    [
        ("x = 1", "x = jax.x", "x"),
        ("x = 1", "x += jax.x", "x"),
        ("x = []", "for one in jax.x: x.append(one)", "len(x)"),
        ("x = {}", "x['a'] = jax.x", "len(x)"),
        ("x = np.ones(4)\nview = x[:2]", "x[0] = jax.x", "view"),
        ("x = np.ones(4)", "np.exp(jax.x, out=x)", "x"),
        ("x = [1]\nboth = {'x': x}", "x.append(jax.x)", "both"),
        ("x = {'a': np.ones(2)}", "for w in x.values(): w *= jax.x", "x"),
        ("rng = np.random.default_rng(0)", "jax.f(rng)", "rng.random()"),
        ("rng = np.random.default_rng(0)\ndef f(): return rng.random()", "jax.f(f())", "f()"),
        ("x = []\ndef add(to): to.append(jax.x)", "add(x)", "x"),
        ("x = [[]]\ndef add(to): to.append(jax.x)", "for row in x: add(row)", "x"),
        ("x = []\ndef add(to): to.append(jax.x)\ndef f(): add(x)", "f()", "x"),
        ("x = 1\ndef f():\n global x\n x = jax.x", "f()", "x"),
        ("class A: pass\na = A()", "jax.f(a)", "vars(a)"),
        ("", "max = jax.max", "max(1, 2)"),
        ("", "x = jax.x", "try: y = x\nexcept: y = 0\nprint(y)"),
    ],
)
def test_nothing_runs_on_what_a_statement_that_was_left_out_would_have_changed(
    before, left_out, after
):
    reply = last_of("import jax\nimport numpy as np", before, left_out, after)
    assert (reply["status"], text_of(reply), reply["gaps"][0]["cell"]) == ("ok", "", 3)


def test_what_was_only_read_or_is_set_again_stays():
    cells = "import jax\nx, y = [1], 2", "y = jax.f(x)", "y = 5", "print(x, y)"
    assert text_of(last_of(*cells)) == "[1] 5\n"


@pytest.mark.parametrize(("source", "error"), [("import nunpy", "nunpy"), ("x", "NameError")])
def test_the_readers_own_error_is_shown_as_one(source, error):
    reply = last_of("import jax", source)
    assert (reply["status"], reply["gaps"]) == ("error", [])
    assert error in text_of(reply)
    assert "lessons" not in text_of(reply)


def test_only_the_slow_part_of_a_cell_is_left_out():
    reply = last_of("def f(): return 1\na = f()\nb = 2\nprint(b)\nprint(a)", slow=["f"])
    assert text_of(reply) == "2\n"
    assert {gap["why"] for gap in reply["gaps"]} == {"takes too long in a browser"}


def test_a_stand_in_is_offered_and_marks_all_that_rests_on_it_and_nothing_else():
    load, loader = (
        "from worked import models\ngpt = models.load_gpt2('some/model')",
        models.load_gpt2,
    )
    assert last_of(load, "gpt")["gaps"][0]["offer"]
    cells = load, "sizes = []\ndef size(): return gpt.config.vocab", "sizes.append(size())"
    reply = last_of(*cells, "sizes", chosen=True)
    assert (text_of(reply), reply["standIn"]) == ("[1024]\n", True)
    assert not last_of(*cells, "sizes = 3", "sizes", chosen=True)["standIn"]
    assert last_of(*cells, "sizes", chosen=True, fits=False)["gaps"]
    assert models.load_gpt2 is loader


FIRST = """import numpy as np
n, items, array, rng = 0, [], np.zeros(3), np.random.default_rng(0)"""
STATEMENTS = [
    "n = n + 1",
    "n = len(items)",
    "items = [n]",
    "items.append(n)",
    "array[n % 3] += 1",
    "array = array + n",
    "part = array[1:]\npart *= 2",
    "rng = np.random.default_rng(n)",
    "n = int(rng.integers(100))",
    "def grow(to): to.append(1)\ngrow(items)",
    "for row in [array]: row += 1",
]
SHOW = "print(n, items, array)"


def from_the_top(cells):
    """What the last cell prints in a Python that has run nothing else."""
    namespace = {}
    for cell in cells:
        with redirect_stdout(io.StringIO()) as printed:
            exec(cell, namespace)
    return printed.getvalue()


@pytest.mark.parametrize("seed", range(20))
def test_in_any_order_of_edits_and_runs_a_cell_gives_what_it_would_from_the_top(seed):
    rng, lesson = random.Random(seed), started()
    cells = [FIRST, *(f"{rng.choice(STATEMENTS)}\n{SHOW}" for _ in range(7))]
    for _ in range(10):
        place = rng.randrange(1, len(cells))
        cells[place] = f"{rng.choice(STATEMENTS)}\n{SHOW}"
        start = lesson.rewind(place, STAND_INS, chosen=False)["start"]
        replies = [lesson.run(cell) for cell in cells[start : place + 1]]
        assert text_of(replies[-1]) == from_the_top(cells[: place + 1])


def test_cells_above_run_again_only_to_make_what_was_changed_in_place():
    lesson = started()
    for cell in [FIRST, "more = []", "n = 1", "more.append(n)", "n = rng.random()"]:
        lesson.run(cell)
    assert [lesson.rewind(to, STAND_INS, False)["start"] for to in (4, 2)] == [4, 1]
