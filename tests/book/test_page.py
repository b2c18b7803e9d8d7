"""Exercises and lessons in the page, in Chromium, as a student does them."""

import csv
import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tools import ROOT
from tools.build import build
from tools.checks.site_checks import PHONE, faults_in_place
from tools.checks.student import (
    PATIENCE,
    badge,
    check,
    code_in,
    download,
    exercise,
    lesson_status,
    open_file,
    press,
    run_here,
    shown,
    write,
)
from tools.course import lesson_named
from worked_grader.catalogue import load_set, set_names

SET = lesson_named("softmax").stem
OTHER = lesson_named("sampling")
RIGHT = load_set(SET).master.code
NAIVE = """def softmax(logits, axis=-1):
    e = np.exp(logits)
    return e / e.sum(axis=axis, keepdims=True)"""
KEY = f"worked-transformer/{SET}/softmax"
SAMPLES = sorted((ROOT / "tests" / "formats" / "browser").glob("*.json"))

expect.set_options(timeout=PATIENCE)


@pytest.fixture
def page(visitor):
    with visitor(viewport={"width": 1000, "height": 400}) as page:
        yield page


@pytest.fixture(scope="module")
def warm(visitor):
    """One page of the first set, whose Python is started once for many tests."""
    with visitor(viewport={"width": 1000, "height": 400}) as page:
        page.goto(f"exercises/{SET}.html")
        yield page


def body(lines):
    return "def softmax_row(logits):\n    " + lines


def saved(page, name="softmax"):
    return json.loads(page.evaluate("key => localStorage[key]", f"worked-transformer/{SET}/{name}"))


def check_all(page):
    page.get_by_role("button", name="Check all").click()
    expect(page.locator(".wp-panel:has(.wp-score) .wp-status")).to_be_empty()
    return page.locator("[data-exercise] .wp-html > p").all_text_contents()


@pytest.mark.parametrize("name", set_names())
def test_every_stub_gets_zero_and_every_solution_full_marks(page, name):
    master = load_set(name).master
    page.goto(f"exercises/{name}.html")
    most = [f"{points:g} point{'s' * (points != 1)}" for points in master.points.values()]
    assert check_all(page) == [f"0 of {words}" for words in most]
    assert page.get_by_text(": not attempted").count() == len(most)
    for one in master.points:
        place = exercise(page, one)
        assert place.locator("summary:visible").last.text_content() == "Worked solution"
        assert place.locator("[data-solution]:not([open]) > p").first.text_content()
        write(place, place.locator("[data-solution] pre").first.text_content())
    assert check_all(page) == [f"{words.split()[0]} of {words}" for words in most]


def test_the_whole_round(page, address, tmp_path, worked_command):
    page.goto(f"exercises/{SET}.html")
    place = exercise(page, "softmax")
    expect(badge(page, "softmax")).to_have_text("Not started")
    assert not [url for url in page.requested if re.search(r"pyodide|worker|\.zip", url)]

    report = check(page, "softmax", NAIVE)
    assert "without subtracting their maximum" in report
    link = place.locator(".wg-mistake a").evaluate("link => link.href")
    assert link == f"{address}book/{SET}.html#overflow"
    assert "nan" in press(place, "Try this input").partition("The check that")[0]
    write(place, "softmax(np.zeros(4))", editor=1)
    assert press(place, "Run").strip() == "array([0.25, 0.25, 0.25, 0.25])"

    slip = body("e = np.exp(logits)\n    return e / (e.sum() + 2)")  # not a listed mistake
    assert "makes every case pass" in (report := check(page, "softmax_row", slip))
    assert "return e / (e.sum() + 2)" in report
    assert "entropy: right" in check(page, "entropy", RIGHT["entropy"])
    assert "still running after 5 s" in check(page, "softmax_row", body("while True: pass"))
    assert "softmax_row: right" in check(page, "softmax_row", RIGHT["softmax_row"])
    marks = page.locator("[data-exercise] .wp-badge").all_inner_texts()
    total = page.locator(".wp-total").inner_text()

    page.reload()
    expect(page.locator("[data-exercise] .wp-badge")).to_have_text(marks)
    expect(code_in(page, "softmax")).to_contain_text("e = np.exp(logits)")

    path = download(page, tmp_path)
    nbformat.validate(notebook := nbformat.read(path, 4))
    assert re.search(rf"\]\(https?://\S+/book/{SET}\.html\)", notebook.cells[0].source)
    worked_command("grade", path, "--out", tmp_path / "marks")
    text = (tmp_path / "marks" / "grades.csv").read_text("utf-8-sig")
    (row,) = csv.DictReader(text.splitlines())
    assert f"{float(row['score']):g} of {float(row['max_score']):g} points" == total.strip()
    assert 0 < float(row[f"{SET}/softmax"]) == saved(page)["mark"]["points"] < 3

    page.goto("book/practice.html")
    expect(badge(page, "softmax_row")).to_have_text("✓ Solved")
    expect(page.locator(".wp-summary")).to_contain_text("2 of ")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (body("return sum(__import__('itertools').count())"), "still running after 5 s"),
        (body("return [np.empty(10**7) for _ in range(1000)]"), "ran out of memory"),
        (body("while True: print('x' * 1000)"), "printed more than 10 MB"),
        (body("__import__('os').abort()"), "crashed Python"),
        (body("return input()"), "asked for keyboard input"),
        (body("return ("), "SyntaxError"),
        ("while True: pass", "still running after 5 s"),
    ],
)
def test_code_that_goes_astray_is_named_and_the_next_check_works(warm, source, words):
    assert words in check(warm, "softmax_row", source)
    expect(badge(warm, "softmax_row")).to_have_text("0 of 1 point")
    assert "softmax: right" in check(warm, "softmax", RIGHT["softmax"])


def test_output_and_errors_are_text_and_a_flood_is_cut_short(warm):
    place, markup = exercise(warm, "softmax_row"), "<img src=x onerror=alert(1)>"
    write(place, f"print({markup!r})\nraise ValueError({markup!r})")
    assert press(place, "Run").count(markup) == 3  # printed, in the line at fault, and raised
    assert markup in check(warm, "softmax_row", body(f"raise ValueError({markup!r})"))
    write(place, f"class A:\n    def _repr_html_(self): return {markup!r}\nA()")
    assert "A object" in press(place, "Run")
    assert place.locator("img").count() == 0
    write(place, "for i in range(10**5): print(i)")
    flood = press(place, "Run")
    assert len(flood) < 11_000
    assert "left out" in flood


def test_no_mark_rests_on_deleted_code(warm):
    answer = body("return helper(logits)")
    helper = "def helper(x):\n    return np.exp(x) / np.exp(x).sum()\n"
    assert "softmax_row: right" in check(warm, "softmax_row", helper + answer)
    write(exercise(warm, "softmax_row"), answer)
    expect(badge(warm, "softmax_row")).to_have_text("Changed since its check")
    assert "NameError" in press(exercise(warm, "softmax_row"), "Check")


def test_a_notebook_from_colab_is_opened_with_its_helpers_and_that_can_be_undone(warm, tmp_path):
    write(exercise(warm, "softmax"), NAIVE)
    notebook = json.loads((ROOT / "exercises" / f"{SET}.ipynb").read_bytes())
    cells = [
        {"cell_type": cell["cell_type"], "source": cell["source"], "metadata": {"id": str(i)}}
        for i, cell in enumerate(notebook["cells"])
    ]
    (answer,) = [cell for cell in cells if "def softmax(" in "".join(cell["source"])]
    answer["source"] = "def softmax(logits, axis=-1):\r\n    return stable(logits, axis)  # é"
    helper = RIGHT["softmax"].replace("def softmax", "def stable")
    cells.insert(3, {"cell_type": "code", "source": f"!ls\n{helper}\nprint(undefined)"})
    data = json.dumps({"nbformat": 4, "nbformat_minor": 0, "cells": cells}).encode("utf-8-sig")
    assert "took 1 answer" in open_file(warm, "colab.ipynb", data)
    assert "softmax: right" in press(exercise(warm, "softmax"), "Check")
    mine = download(warm, tmp_path).read_bytes()
    assert "no answer that is not here" in open_file(warm, "mine.ipynb", mine)
    exercise(warm, "softmax").get_by_role("button", name="Undo open").click()
    assert saved(warm)["text"] == NAIVE


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("picture.ipynb", (ROOT / "book/_static/favicon.svg").read_bytes(), "not a notebook"),
        ("short.ipynb", (ROOT / f"exercises/{SET}.ipynb").read_bytes()[:900], "cut short"),
        ("lesson.ipynb", (ROOT / f"book/{SET}.ipynb").read_bytes(), "not one of the course's"),
        ("other.ipynb", OTHER.students_copy.read_bytes(), f"Exercises {OTHER.number}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_file_is_refused_and_nothing_is_lost(warm, name, data, words):
    write(exercise(warm, "softmax"), NAIVE)
    texts = "Object.entries(localStorage).filter(([key]) => key.includes('/')).sort()"
    texts += ".map(([key, record]) => [key, JSON.parse(record).text])"  # marks may be on their way
    before = warm.evaluate(texts)
    assert words in open_file(warm, name, data)
    assert warm.evaluate(texts) == before


def test_two_tabs_share_answers_and_a_reset_can_be_undone_after_a_reload(page):
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(f"exercises/{SET}.html")
    write(exercise(page, "softmax"), NAIVE)
    write(exercise(other, "entropy"), "# from the other tab")
    expect(code_in(other, "softmax")).to_contain_text("e = np.exp(logits)")
    expect(code_in(page, "entropy")).to_have_text("# from the other tab")
    exercise(page, "softmax").get_by_role("button", name="Reset", exact=True).click()
    expect(code_in(other, "softmax")).to_contain_text("raise NotImplementedError()")
    page.reload()
    write(exercise(page, "softmax"), "# a second try")
    exercise(page, "softmax").get_by_role("button", name="Undo reset").click()
    assert saved(page)["text"] == NAIVE
    exercise(page, "softmax").get_by_role("button", name="Redo").click()
    assert saved(page)["text"] == "# a second try"


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
@pytest.mark.parametrize("then", [SET, "77-softmax"], ids=["in its place", "moved since"])
def test_answers_that_a_release_saved_are_still_there(page, sample, then):
    recorded = json.loads(sample.read_text("utf-8").replace("/01-softmax/", f"/{then}/"))
    page.goto("book/practice.html")
    page.evaluate("items => Object.assign(localStorage, items)", recorded["storage"])
    page.goto(f"exercises/{SET}.html")
    for name, seen in recorded["shown"].items():
        expect(badge(page, name)).to_have_text(seen["mark"])
        if seen["undo"]:
            exercise(page, name).get_by_role("button", name=seen["undo"]).click()
        assert code_in(page, name).locator(".cm-line").all_text_contents() == seen["lines"]


FILL = """for (let size = 2 ** 22, i = 0; size >= 1; i++)
    try { localStorage['filler ' + i] = 'x'.repeat(size) } catch { size /= 2 }"""
REFUSE = """Object.defineProperty(window, 'localStorage',
    {get() { throw new DOMException('denied', 'SecurityError') }})"""


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (FILL, "storage is full"),
        (REFUSE, "does not let the site store"),
        (f"localStorage['{KEY}'] = '{{\"version\": 3}}'", "A newer release"),
    ],
    ids=["full", "refused", "newer"],
)
def test_an_answer_that_is_not_saved_says_so_and_can_be_downloaded(page, tmp_path, script, words):
    page.goto("book/practice.html")
    page.route(
        "**/set-*.js", lambda route: (page.evaluate(f"() => {{{script}}}"), route.continue_())
    )
    page.goto(f"exercises/{SET}.html", wait_until="commit")
    write(exercise(page, "softmax"), NAIVE)
    expect(exercise(page, "softmax").get_by_role("alert")).to_contain_text(words)
    assert NAIVE in [cell.source for cell in nbformat.read(download(page, tmp_path), 4).cells]


def test_a_damaged_answer_is_reported_and_set_aside(page):
    page.goto("book/practice.html")
    page.evaluate('key => { localStorage[key] = \'{"version": 1, "sou\' }', KEY)
    page.goto(f"exercises/{SET}.html")
    expect(exercise(page, "softmax").get_by_role("alert")).to_contain_text("damaged")
    write(exercise(page, "softmax"), NAIVE)
    assert saved(page)["text"] == NAIVE
    assert page.evaluate("key => localStorage[key + '/damaged']", KEY) == '{"version": 1, "sou'


def test_a_failed_download_is_reported_and_the_keyboard_alone_is_enough_on_a_phone(visitor):
    with visitor(viewport={"width": PHONE, "height": 640}, has_touch=True) as page:
        page.context.route("**/libraries.zip", lambda route: route.fulfill(status=503))
        page.goto(f"exercises/{SET}.html")
        place, keys = exercise(page, "softmax_row"), page.keyboard
        assert "Python could not be started" in press(place, "Check")
        page.context.unroute("**/libraries.zip")

        place.get_by_text("Worked solution").focus()
        keys.press("Tab")
        keys.press("Tab")  # passing through an editor neither stops there nor changes it
        expect(place.get_by_role("button", name="Check")).to_be_focused()
        keys.press("Shift+Tab")
        keys.press("ControlOrMeta+a")
        keys.type("def softmax_row(z):\nreturn np.exp(z) / z.sum()")
        for key in ("Escape", "Tab", "Enter"):
            keys.press(key)
        assert "The smallest input that fails" in shown(place)
        code_in(page, "softmax_row").press("End")
        for _ in "z.sum()":
            keys.press("Backspace")
        keys.type("np.exp(z).sum()")
        keys.press("Shift+Enter")
        assert "softmax_row: right" in shown(place)

        check(page, "softmax", NAIVE)
        press(exercise(page, "softmax"), "Try this input")
        assert faults_in_place(page) == []


def test_the_list_has_every_exercise_and_filters_them(page):
    page.goto("book/practice.html")
    rows, summary = page.locator("tr[data-exercise]:visible"), page.locator(".wp-summary")
    count = sum(len(load_set(name).exercises) for name in set_names())
    expect(summary).to_contain_text(f"0 of {count} exercises")
    page.get_by_label("Interview practice").check()
    assert 0 < rows.count() == page.locator(".wp-tag").count() < count
    page.get_by_label("Interview practice").uncheck()
    page.get_by_label("Topic").select_option(SET)
    assert rows.locator("code").all_inner_texts() == list(load_set(SET).exercises)
    page.get_by_label("Level").select_option("Challenge")
    assert rows.locator("code").all_inner_texts() == ["temperature_for_entropy"]
    page.get_by_label("Time").select_option("5")
    expect(summary).to_have_text("No exercise matches.")


def test_without_scripts_a_page_shows_its_cells_and_no_dead_controls(visitor):
    with visitor(java_script_enabled=False) as page:
        page.goto(f"exercises/{SET}.html")
        text = page.locator("article").inner_text()
        for words in ("def softmax_row(logits):", 'grader.check("softmax")', "grader.score()"):
            assert words in text
        assert page.locator("article button:visible, .wp:visible").count() == 0


# The same program runs here and in the page, where NumPy's default integer has half the bits.
MARKS = """
import json, zlib
from worked_grader.catalogue import load_set, set_names
from worked_grader.grader import mark_in_process
from worked_grader.values import plain

found = {}
for name in set_names():
    for one in load_set(name).exercises.values():
        drawn = json.dumps([plain(case.arguments) for case in one.cases(7)])
        drawn = json.loads(drawn, parse_float=lambda text: f"{float(text):z.5f}")
        student = {"__name__": "__main__"}
        for cell in one.master.edited(one.name, one.checks.mistakes[:1]).values():
            exec(cell, student)
        result = mark_in_process(one, student, 7)
        found[one.name] = [zlib.crc32(repr(drawn).encode()), result.points, len(result.mistakes)]
print(json.dumps(found))
"""


def test_a_lessons_cells_can_be_changed_and_stopped_and_marks_are_as_in_a_notebook(page, capsys):
    run_here(page, SET)
    assert not [url for url in page.requested if url.endswith(".safetensors")]
    cell = page.locator("#cell-3")

    def run(source):
        write(cell, source)
        cell.get_by_role("button", name="Run").click()

    run("while True: pass")
    expect(cell.locator(".wp-badge")).to_have_text("Running…")
    page.get_by_role("button", name="Stop").click()
    assert lesson_status(page) == "Stopped in cell 3"

    run("figures.slider('x', [1, 7], lambda x: figures.bars('Bars', ['a'], [x / 8]))")
    cell.locator(".wp-output input").press("End")
    expect(cell.locator(".wp-output")).to_contain_text("87.5%")

    run(MARKS)
    exec(MARKS, {})
    assert lesson_status(page).startswith("Ready"), cell.inner_text()
    assert json.loads(cell.locator(".wp-text").inner_text()) == json.loads(capsys.readouterr().out)

    cell.get_by_role("button", name="Restore").click()
    expect(cell.locator(".wp-output")).to_contain_text("210.4004")
    assert faults_in_place(page) == []


def test_without_npm_the_site_builds_and_says_what_is_missing(tmp_path, monkeypatch, capsys):
    source = tmp_path / "source"
    for name in ("_config.yml", f"exercises/{SET}.ipynb", f"exercises/solutions/{SET}.ipynb"):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        text = (ROOT / name).read_text(encoding="utf-8")
        (source / name).write_text(re.sub(r"\]\(\S+\.ipynb[^)]*\)", "]", text), encoding="utf-8")
    shutil.copy(ROOT / "course.toml", source)
    (source / "book").mkdir()
    (source / "book" / "_static").symlink_to(ROOT / "book" / "_static")
    (source / "_toc.yml").write_text(f"format: jb-book\nroot: exercises/{SET}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    result = build(tmp_path, source)
    assert result.returncode == 0, result.stdout
    assert "npm was not found" in capsys.readouterr().out
    html = Path(tmp_path, "_build/html/exercises", f"{SET}.html").read_text(encoding="utf-8")
    assert "built without npm" in html
    assert "Worked solution" in html
    assert "_static/page/" not in html
