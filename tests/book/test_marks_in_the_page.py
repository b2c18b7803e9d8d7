"""A mark in the page is the one that `worked grade` gives the download, or is not shown as one."""

import csv
import json
import random
from textwrap import indent

import nbformat
import pytest
from playwright.sync_api import expect

from tools.checks.site_checks import faults_in_place
from tools.checks.student import (
    PATIENCE,
    badge,
    check,
    code_in,
    download,
    exercise,
    open_file,
    press,
    write,
)
from tools.course import lesson_named
from worked_grader.catalogue import load_set

LESSON = lesson_named("softmax")
SET = LESSON.stem
MASTER = load_set(SET).master
RIGHT = {name: MASTER.code[name] for name in MASTER.points}
HELPER = RIGHT["softmax"].replace("def softmax", "def stable")
SPOILT = "def stable(logits, axis=-1):\n    return logits"
ROW = "def softmax_row(logits):\n    return stable(logits)"
SOFTMAX = "def softmax(logits, axis=-1):\n    return stable(logits, axis)"
NAIVE = """def softmax(logits, axis=-1):
    return np.exp(logits) / np.exp(logits).sum(axis=axis, keepdims=True)"""

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def warm(visitor):
    with visitor(viewport={"width": 1000, "height": 400}) as page:
        page.goto(f"exercises/{SET}.html")
        yield page


@pytest.fixture
def page(warm):
    """One page, whose Python is started once. Each test finds it with no answers."""
    warm.evaluate("localStorage.clear(); dispatchEvent(new StorageEvent('storage'))")
    return warm


@pytest.fixture
def graded(worked_command, tmp_path):
    """The points that the command gives each notebook of a folder."""

    def grade(folder):
        worked_command("grade", folder, "--out", tmp_path / "marks")
        text = (tmp_path / "marks" / "grades.csv").read_text("utf-8-sig")
        rows = sorted(csv.DictReader(text.splitlines()), key=lambda row: row["submission"])
        return [{name: float(row[f"{SET}/{name}"]) for name in RIGHT} for row in rows]

    return grade


def marks(page):
    """The points that the page shows, once it has no more to check."""
    expect(page.locator(".wp-standing")).to_have_text(
        "The total is up to date.", use_inner_text=True
    )
    shown = {name: badge(page, name).inner_text().removeprefix("✓ ") for name in RIGHT}
    return {n: 0 if text == "Not started" else float(text.split()[0]) for n, text in shown.items()}


def notebook_with(**answers):
    notebook = nbformat.read(LESSON.students_copy, 4)
    for cell in notebook.cells:
        cell.source = answers.get(cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source)
    return nbformat.writes(notebook).encode()


def other_versions(page, name):
    return exercise(page, name).locator(".wp-versions pre").all_text_contents()


def test_a_mark_goes_out_of_date_with_its_helper_and_is_checked_again_after_a_reload(page):
    check(page, "softmax_row", f"{HELPER}\n\n{ROW}")
    check(page, "softmax", SOFTMAX)
    check(page, "entropy", RIGHT["entropy"])
    write(exercise(page, "cross_entropy"), "print('further down, and so of no account')")
    expect(badge(page, "softmax")).to_have_text("✓ 3 of 3 points")

    write(exercise(page, "softmax_row"), f"{SPOILT}\n\n{ROW}")
    expect(badge(page, "softmax")).to_have_text("Out of date")
    expect(exercise(page, "softmax")).to_contain_text("before your code for softmax_row changed")
    expect(page.locator(".wp-total b")).to_contain_text("0 of ")
    expect(page.locator(".wp-standing")).to_contain_text("4 answers still to be checked")
    with page.context.new_page() as listing:
        listing.goto("book/practice.html")
        expect(badge(listing, "softmax").first).to_have_text("Out of date")
        page.reload()
        expect(badge(page, "softmax")).to_have_text("0 of 3 points")
        expect(badge(listing, "softmax").first).to_have_text("0 of 3")
        expect(badge(listing, "entropy")).to_have_text("✓ Solved")

    check(page, "softmax_row", f"{HELPER}\n\n{ROW}")
    expect(badge(page, "softmax")).to_have_text("✓ 3 of 3 points")


def test_an_answer_that_is_not_used_leaves_a_mark_alone_until_it_does_more(page):
    check(page, "softmax", RIGHT["softmax"])
    write(exercise(page, "softmax_row"), "def softmax_row(logits):\n    return 'unused'")
    expect(badge(page, "softmax")).to_have_text("✓ 3 of 3 points")
    write(exercise(page, "softmax_row"), "np = None")
    expect(badge(page, "softmax")).to_have_text("Out of date")


def test_a_mark_from_other_checks_is_not_counted(page):
    check(page, "softmax", NAIVE)
    earned = badge(page, "softmax").inner_text()
    key = f"worked-transformer/{SET}/softmax"
    record = json.loads(page.evaluate("key => localStorage[key]", key))
    record["mark"] |= {"points": 3, "checks": "easier ones"}
    with page.context.new_page() as other:
        other.goto("book/practice.html")
        other.evaluate("([key, text]) => localStorage[key] = text", [key, json.dumps(record)])
    expect(exercise(page, "softmax")).to_contain_text("with an earlier release")
    page.get_by_role("button", name="Check now").click()
    expect(badge(page, "softmax")).to_have_text(earned)


# Each is typed over what the one before left. Most earn their points only on a later try.
EDITS = [
    {"softmax_row": f"{HELPER}\n\n{ROW}", "softmax": SOFTMAX, "entropy": RIGHT["entropy"]},
    {"softmax_row": f"{SPOILT}\n\n{ROW}"},
    {"cross_entropy": f"{HELPER}\n\n{RIGHT['cross_entropy_gradient']}"},
    {
        "softmax_row": f"print(softmax_row(np.ones(2)))\n{RIGHT['softmax_row']}",
        "softmax": indent(NAIVE, "  "),
        "entropy": f"%timeit 1\n{RIGHT['entropy']}",
        "cross_entropy": f"{RIGHT['cross_entropy']}\ncross_entropy = 0.5",
    },
    {
        "softmax_row": "def softmax_row(logits):\n    return softmax(logits) + sys.float_info.min",
        "softmax": f"__import__('os').abort()\n{RIGHT['softmax']}",
    },
]
PIECES = [HELPER, SPOILT, ROW, SOFTMAX, NAIVE, "1 / 0", "def (", "del np", "softmax = None"]


def test_the_marks_are_the_graders_wherever_the_code_is(page, graded, tmp_path):
    rng, names = random.Random(0), list(RIGHT)[:3]
    drawn = [{name: "\n".join(rng.sample(PIECES, 3)) for name in names} for _ in range(3)]
    shown = []
    for number, edits in enumerate(EDITS + drawn):
        for name, source in edits.items():
            write(exercise(page, name), source)
        download(page, tmp_path).rename(tmp_path / f"student{number}.ipynb")
        shown.append(marks(page))
    assert shown == graded(tmp_path)
    assert [points["softmax"] for points in shown[:3]] == [3, 0, 3]
    assert shown[2]["cross_entropy_gradient"] == MASTER.points["cross_entropy_gradient"]


def test_run_and_check_say_whose_earlier_answers_they_use(page):
    write(exercise(page, "softmax"), "def softmax(logits, axis=-1):\n    return 'my own'")
    name = "softmax_with_temperature"
    report = check(page, name, f"def {name}(logits, t):\n    return softmax(logits * t)")
    assert "This check used the course's softmax" in report
    place = exercise(page, name)
    replayed = press(place, "Try this input").partition("The check that")[0]
    assert "Like the check, this ran with the course's softmax" in replayed
    assert "my own" not in replayed
    write(place, f"{name}(np.ones(2), 1)", editor=1)
    ran = press(place, "Run")
    assert "'my own'" in ran
    assert "Run used your own softmax" in ran
    assert "This check used" not in check(page, "entropy", RIGHT["entropy"])


def test_open_marks_what_it_takes_and_loses_nothing_however_often_it_is_used(page):
    write(exercise(page, "softmax"), "# my own")
    for source in (NAIVE, "# another", NAIVE, RIGHT["softmax"]):
        open_file(page, "one.ipynb", notebook_with(softmax=source, entropy=RIGHT["entropy"]))
    earned = {name: points for name, points in marks(page).items() if points}
    assert earned == {"softmax": 3, "entropy": MASTER.points["entropy"]}
    with page.context.new_page() as later:
        later.goto(f"exercises/{SET}.html")
        exercise(later, "softmax").get_by_text("Other versions (3)").click()
        assert other_versions(later, "softmax") == [NAIVE, "# another", "# my own"]
        exercise(later, "softmax").get_by_role("button", name="Use this").last.click()
        expect(code_in(later, "softmax")).to_have_text("# my own")
        assert other_versions(later, "softmax") == [RIGHT["softmax"], NAIVE, "# another"]
        assert faults_in_place(later) == []


def test_the_headers_download_icon_gives_the_answers(page, tmp_path):
    write(exercise(page, "softmax"), NAIVE)
    page.get_by_role("button", name="Download this page").hover()
    expect(page.get_by_role("link", name="With no answers")).to_be_visible()
    path = download(page, tmp_path, "With your answers (.ipynb)")
    assert NAIVE in [cell.source for cell in nbformat.read(path, 4).cells]


def test_a_set_is_done_over_two_days_on_two_computers(visitor, graded, tmp_path):
    def carry(source, target):
        file = download(source, tmp_path, "Export progress")
        return open_file(target, file.name, file.read_bytes(), "Import progress")

    with visitor(timezone_id="UTC") as home, visitor(timezone_id="UTC") as library:
        home.clock.set_system_time("2027-03-01T19:00:00Z")
        home.goto(f"exercises/{SET}.html")
        check(home, "softmax_row", f"{HELPER}\n\n{ROW}")
        check(home, "softmax", SOFTMAX)
        write(exercise(home, "entropy"), "# half done")
        first_day = home.locator("[data-exercise] .wp-badge").all_inner_texts()

        library.clock.set_system_time("2027-03-02T10:00:00Z")
        library.goto(f"exercises/{SET}.html")
        assert "took 3 answers" in carry(home, library)
        expect(library.locator("[data-exercise] .wp-badge")).to_have_text(first_day)
        write(exercise(home, "entropy"), "# an idea, after the export")
        write(exercise(home, "softmax_with_temperature"), RIGHT["softmax_with_temperature"])
        for name in ("entropy", "cross_entropy", "cross_entropy_gradient"):
            check(library, name, RIGHT[name])

        home.clock.set_system_time("2027-03-02T19:00:00Z")
        home.reload()
        expect(home.locator(".wp-exported")).to_contain_text("Last exported 1 Mar 2027, 19:0")
        expect(home.locator(".wp-exported")).to_contain_text("Your work has changed since")
        assert f"a different version of entropy in {SET}" in carry(library, home)
        assert other_versions(home, "entropy") == ["# an idea, after the export"]
        (handed_in := tmp_path / "handed in").mkdir()
        download(home, handed_in)
        expected = MASTER.points | {"temperature_for_entropy": 0}
        assert [marks(home)] == graded(handed_in) == [expected]
