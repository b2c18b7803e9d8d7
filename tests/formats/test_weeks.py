"""A grading run with an export and overrides, as each version stored it. See record_week.py."""

import shutil
import zipfile
from pathlib import Path

import pytest

from tests.grading.platforms import LiveCanvas
from tests.grading.week import Week, grades, notebook, section, without_kernels

WEEKS = sorted(Path(__file__).with_name("weeks").iterdir())


@pytest.fixture(params=WEEKS, ids=lambda path: path.name)
def week(request, tmp_path, monkeypatch):
    """A copy of the sample is the working folder, and its results have been uploaded."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "week"))
    week = Week(LiveCanvas(points=36), monkeypatch)
    week.platform.enter("C", 11)
    upload(Path("out/gradebook.csv"), week.platform)
    week.attempts = 1
    return week


def upload(gradebook, platform):
    """Upload a gradebook. Version 2 wrote a row for everyone in the export."""
    lines = gradebook.read_bytes().splitlines(keepends=True)
    platform.take(b"".join(line for line in lines if b"Student, Test" not in line))


def test_it_opens_whole_without_grading_anything(week):
    before = grades()
    week.grade()
    assert [{key: row[key] for key in before[0]} for row in grades()] == before
    assert [row["score"] for row in before] == ["18", "17", "15"]
    assert "Nearly" in Path("out", before[1]["feedback"]).read_text("utf-8")
    assert not list(Path("out").glob("feedback-changes*"))


def test_its_own_marks_are_replaced_and_those_changed_by_hand_are_not(week):
    for who in "BC":
        week.platform.enter(who, 20)
    week.grade(*week.export("newer.csv"))
    week.upload()
    assert week.marks == {"A": 36, "B": 20, "C": 20, "D": 18}


def test_its_overrides_hold_for_a_regrade_of_the_same_work(week):
    assert "another attempt" not in week.grade("download.zip")
    assert [row["score"] for row in grades()] == ["18", "17", "15"]


def test_it_keeps_its_late_penalty_and_extensions_if_its_version_had_them(week, monkeypatch):
    has_a_penalty = Path("out/extensions.csv").exists()
    without_kernels(monkeypatch)
    for name in ("a_LATE_4101_90002_work.ipynb", "e_LATE_4105_90002_work.ipynb"):
        Path(name).write_text(notebook(18))
        week.grade(name)
    assert [row["score"] for row in grades()[-2:]] == ["16.2" if has_a_penalty else "18", "18"]


@pytest.mark.parametrize("same_name", [True, False])
def test_its_overrides_are_not_applied_to_new_attempts(week, monkeypatch, same_name):
    without_kernels(monkeypatch)
    with zipfile.ZipFile("late.zip", "w") as archive:
        for who in "BD":
            archive.writestr(week.platform.file_name(who, 1 if same_name else 2), notebook(14))
    week.grade("late.zip", *week.export("newer.csv"))
    week.upload()
    assert (week.marks["B"], week.marks["D"]) == (28, 28)
    assert section("Worth a look").count("was made for another attempt") == 2
