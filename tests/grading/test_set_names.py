"""A set of the course is known by its name without its number, so stored work outlives a move."""

import json
import shutil
from pathlib import Path

import pytest

from tests.grading import week
from worked.errors import InputError
from worked_grader import Grader
from worked_grader.catalogue import find_set, load_set, set_names
from worked_grader.classroom.submissions.notebooks import Cell, identify

TOKENS = load_set("tokens")
FIRST = next(iter(TOKENS.exercises))
CHECKS = """
from worked_grader import Checks, Group
CHECKS = {name: Checks([Group("Mine", lambda rng, size: (1,))]) for name in %r}
"""


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_set(folder, name, *exercises):
    cells = []
    for exercise in exercises:
        answer = {"solution": True, "grade_id": exercise}
        check = {"grade": True, "grade_id": f"check_{exercise}", "points": 1}
        for source, marks in ((f"def {exercise}(x): return x", answer), ("", check)):
            cells.append({"cell_type": "code", "source": source, "metadata": {"nbgrader": marks}})
    (folder / f"{name}.ipynb").write_text(json.dumps({"cells": cells}))
    (folder / f"{name}.py").write_text(CHECKS % (exercises,))


def groups(chosen, exercise=FIRST):
    return [group.title for group in chosen.exercises[exercise].checks.groups]


@pytest.mark.parametrize("name", ["tokens", "09-tokens", "16-tokens"])
def test_any_number_or_none_gives_the_same_set(name):
    assert load_set(name) is load_set("tokens")
    namespace = {}
    exec(TOKENS.master.given[0] + "\n" + TOKENS.master.code[FIRST], namespace)
    assert Grader(name, namespace).check(FIRST) == TOKENS.exercises[FIRST].points
    cells = [Cell(1, f"Grader({name!r}, globals())")]
    assert identify(cells, map(load_set, set_names())) is load_set("tokens")


def test_private_checks_under_another_number_add_to_the_courses(tmp_path):
    (tmp_path / "77-tokens.py").write_text(CHECKS % [FIRST])
    assert set_names(tmp_path) == set_names()
    assert groups(load_set("tokens", tmp_path)) == [*groups(TOKENS), "Mine"]


@pytest.mark.parametrize("checked", [[], list(TOKENS.exercises)], ids=["no checks", "all checked"])
def test_a_copy_of_a_master_under_its_old_number_takes_the_courses_place(tmp_path, checked):
    copy = TOKENS.files[0].read_text("utf-8").replace(TOKENS.name, "77-tokens")
    (tmp_path / "77-tokens.ipynb").write_text(copy, "utf-8")
    (tmp_path / "77-tokens.py").write_text(CHECKS % checked)
    chosen = load_set("77-tokens", tmp_path)
    assert (chosen.name, chosen.files[0].parent) == (TOKENS.name, tmp_path)
    assert groups(chosen) == groups(TOKENS) + ["Mine"] * bool(checked)

    shutil.copy(TOKENS.files[0], tmp_path)
    with pytest.raises(InputError, match="are both masters of"):
        set_names(tmp_path)


def test_an_instructors_numbered_sets_stay_apart(tmp_path):
    write_set(tmp_path, "01-exam", "first")
    write_set(tmp_path, "02-exam", "second")
    assert list(load_set("01-exam", tmp_path).exercises) == ["first"]
    assert list(load_set("02-exam", tmp_path).exercises) == ["second"]
    assert find_set("exam", tmp_path) is find_set("03-exam", tmp_path) is None


@pytest.mark.parametrize("name", ["tokens", "03-tokens", TOKENS.name])
def test_a_private_set_does_not_merge_with_a_later_one_of_the_course(tmp_path, name):
    """Not even when one of its exercises has the name of one of the course's."""
    write_set(tmp_path, name, FIRST, "mine")
    own = load_set(name, tmp_path)
    assert (own.name, list(own.exercises), groups(own)) == (name, [FIRST, "mine"], ["Mine"])
    sets = [load_set(one, tmp_path) for one in set_names(tmp_path)]
    assert identify([Cell(1, f"Grader({name!r})\ndef {FIRST}(x): pass")], sets) is own


def test_a_notebook_with_an_old_number_is_graded_in_a_class(notebook, grade):
    text = json.dumps(notebook("04-encoder-layer")).replace("04-encoder-layer", "77-encoder-layer")
    text = text.replace("grader.score()", "del layer_norm, feed_forward")  # only its checks count
    Path("a.ipynb").write_text(text)
    (row,) = grade("a.ipynb", "--set", "encoder-layer", out=Path("out"))
    assert (row["set"], row["score"], row["remarks"]) == ("04-encoder-layer", "18", "")


def test_a_private_copy_of_a_master_makes_its_challenge_optional(notebook, grade):
    master = json.loads(load_set("softmax").files[0].read_bytes())
    marks = [cell["metadata"].get("nbgrader", {}) for cell in master["cells"]]
    [one for one in marks if "points" in one][-1]["points"] = 0
    Path("private").mkdir()
    Path("private/01-softmax.ipynb").write_text(json.dumps(master))
    wrong = notebook("softmax", temperature_for_entropy=("return middle", "return 0"))
    Path("a.ipynb").write_text(json.dumps(wrong))
    (row,) = grade("a.ipynb", "--private", "private", out=Path("out"))
    assert (row["score"], row["max_score"]) == ("14", "14")


@pytest.mark.parametrize("options", [[], ["--set", "04-encoder-layer"], ["--set", "encoder-layer"]])
def test_a_folder_keeps_the_name_and_the_exercises_that_it_began_with(monkeypatch, options):
    """Its results are made to look like a release's with another number and a smaller set."""
    week.without_kernels(monkeypatch)
    Path("a.ipynb").write_text(week.notebook(17))
    Path("b.ipynb").write_text(week.notebook(15))
    week.worked("a.ipynb", "--set", week.SET)
    stored = json.loads(Path("out/results.json").read_text().replace(week.SET, "77-encoder-layer"))
    report = stored["files"][0]["report"]
    later = report["results"].pop()["exercise"]
    most = 18 - report["worth"].pop(later)
    Path("out/results.json").write_text(json.dumps(stored))
    Path("out/overrides.csv").write_text(
        f"student,exercise,points\nb.ipynb,{week.SET}/layer_norm,1"
    )

    week.worked("a.ipynb", "b.ipynb", *options)
    rows = week.grades()
    assert [(row["set"], float(row["score"]), float(row["max_score"])) for row in rows] == [
        ("77-encoder-layer", most - 1, most),
        ("77-encoder-layer", most - 2, most),
    ]
    assert not any(column.endswith(later) for column in rows[0])
