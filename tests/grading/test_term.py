"""worked term, against a slow calculation from what each pupil did."""

import random
import re
import shutil
from datetime import timedelta
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grading.mock_class import PLATFORMS, Canvas, Moodle, Pupil, rows, run, work
from tests.grading.week import SET, without_kernels
from tools import ROOT
from worked.errors import InputError
from worked_grader.catalogue import load_set
from worked_grader.classroom.term.totals import to_drop

SETS = {
    "week-1": "softmax",
    "week-2": "multi-head-attention",
    "week-9": "sampling",
    "week-10": "tokens",
    "exam": "training",
}
PLAN = """
[groups.homework]
folders = ["week-*"]
weight = 3
drop = 2
weights = { week-9 = 4.5 }

[groups.final]
folders = "exam"
weight = 2
"""
ANA, BO, CY = Pupil(1, "Ana"), Pupil(2, "Bo"), Pupil(3, "Cy")


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    without_kernels(monkeypatch)


def term(arguments="week-1 week-2", changes=None):
    """The rows of term.csv, by the student's id."""
    if changes is not None:
        Path("term").mkdir(exist_ok=True)
        Path("term/changes.csv").write_text(f"student,folder,change,note\n{changes}", "utf-8")
    run(f"term {arguments} --out term")
    return {row["student"]: row for row in rows("term/term.csv")}


def totals(*arguments):
    return {id: row["total"] for id, row in term(*arguments).items()}


def page():
    return Path("term/term.html").read_text("utf-8")


def best_mean(shares, weights, drop):
    """By trying every choice of marks to keep."""
    choices = combinations(shares, max(len(shares) - drop, 1))
    return max(
        sum(shares[name] * weights[name] for name in kept) / sum(weights[name] for name in kept)
        for kept in choices
    )


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(1, 30)), min_size=1, max_size=7),
    st.integers(0, 8),
)
def test_the_marks_that_are_dropped_leave_the_best_mean(marks, drop):
    shares = {str(i): Fraction(points, 10) for i, (points, _) in enumerate(marks)}
    weights = {str(i): Fraction(weight) for i, (_, weight) in enumerate(marks)}
    dropped = to_drop(shares, weights, drop)
    kept = {name: share for name, share in shares.items() if name not in dropped}
    assert len(dropped) == min(drop, len(marks) - 1)
    assert best_mean(kept, weights, 0) == best_mean(shares, weights, drop)


def one_pupils_week(rng, platform, folder, pupil, lines):
    """Does what a pupil might, and returns the share that they should get. None does not count."""
    chosen, id = load_set(SETS[folder]), platform.id(pupil)
    kind = rng.choice(["plain", "late", "late", "missing", "excused", "total", "by hand"])
    if kind == "missing":
        return 0.0
    wrong = rng.sample(list(chosen.exercises), rng.randrange(3))
    points = sum(one.points for name, one in chosen.exercises.items() if name not in wrong)
    hours = rng.randrange(1, 130) if kind in ("late", "total") else -1
    platform.hand_in(folder, pupil, work(chosen.name, wrong), timedelta(hours=hours))
    if kind == "excused":
        if isinstance(platform, Canvas):
            platform.cells[folder, pupil] = "EX"
        else:
            lines["changes"].append(f"{id},{folder},excused")
        return None
    if kind == "by hand":
        platform.cells[folder, pupil] = "12.34"
        return 12.34 / 50
    if kind == "total":
        lines[f"{folder}/overrides"].append(f"{id},total,7.5")
        return 7.5 / chosen.points
    extension = rng.randrange(3)
    lines[f"{folder}/extensions"].append(f"{id},{extension}")
    if isinstance(platform, Canvas):
        days = int(hours > 0 and not extension)
    else:
        days = len({hour // 24 for hour in range(24 * extension, hours)})
    return max(points - min(days * 0.15, 0.5) * chosen.points, 0) / chosen.points


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", PLATFORMS)
def test_a_random_term_has_the_totals_of_a_slow_calculation(kind, seed):
    rng = random.Random(f"{kind.__name__} {seed}")
    joiner, leaver, *others = pupils = [Pupil(i, f"Pupil {i % 8}") for i in range(10)]
    platform = kind([], dict.fromkeys(SETS, 50))
    shares = {pupil: {} for pupil in pupils}
    changes = []
    for place, folder in enumerate(SETS):
        platform.pupils = [*others, *[joiner] * (place >= 1), *[leaver] * (place < 3)]
        rng.shuffle(platform.pupils)
        overrides, extensions = ["student,exercise,points"], ["student,days"]
        lines = {f"{folder}/overrides": overrides, f"{folder}/extensions": extensions}
        for pupil in platform.pupils:
            share = one_pupils_week(rng, platform, folder, pupil, lines | {"changes": changes})
            if share is not None:
                shares[pupil][folder] = share
        platform.grade(folder, SETS[folder], folder, "--late-penalty 15 --late-limit 50")
        for name, its in lines.items():
            Path(f"{name}.csv").write_text("\n".join(its))

    Path("term.toml").write_text(PLAN)
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    found = term("term.toml", "\n".join(changes))
    assert {path: path.read_bytes() for path in before} == before
    assert len(found) == len(pupils)
    for pupil, own in shares.items():
        weeks = {name: share for name, share in own.items() if name != "exam"}
        weights = dict.fromkeys(weeks, 1) | {"week-9": 4.5}
        groups = [(3, best_mean(weeks, weights, 2))] if weeks else []
        groups += [(2, own["exam"])] if "exam" in own else []
        total = 100 * sum(w * mean for w, mean in groups) / sum(w for w, _ in groups)
        row = found[platform.id(pupil)]
        assert float(row["total"]) == pytest.approx(total, abs=0.00501), (pupil, own, row)
        has_slipped = len(weeks) > 1 and max(list(weeks.values())[-2:]) < 0.6
        status = "left" if pupil == leaver else "behind" * (total < 60 or has_slipped)
        assert row["status"] == status

    for row in rows("term/marks.csv"):
        if row["status"] == "graded":
            (its,) = [it for it in rows(f"{row['folder']}/grades.csv") if it["path"] == row["file"]]
            assert Path("term", row["feedback"]).samefile(Path(row["folder"], its["feedback"]))
            assert its["name"] == row["name"]
    links = re.findall(r'href="([^#"]+)"', page())
    assert links
    assert all(Path("term", unquote(link)).is_file() for link in links)


def two_weeks(kind, pupils=(ANA, BO, CY), **settings):
    """The first pupil gets all of 18 and 14 points. The second gets 15, and then is absent."""
    platform = kind(pupils, {"week-1": 18, "week-2": 14})
    vars(platform).update(settings)
    platform.hand_in("week-1", pupils[0], work(SET))
    platform.hand_in("week-1", pupils[1], work(SET, ["layer_norm"]))
    platform.hand_in("week-2", pupils[0], work("multi-head-attention"))
    platform.grade("week-1", SET, "week-1")
    platform.grade("week-2", "multi-head-attention", "week-2")
    return platform


def test_weeks_weigh_equally_or_by_their_points():
    two_weeks(Canvas)
    assert totals()["4102"] == "41.67"
    Path("term.toml").write_text('[groups.all]\nfolders = "week-?"\nweights = "points"')
    assert totals("term.toml")["4102"] == "46.88"  # 15 of 32, and the half is rounded up
    assert rows("term/term.previous.csv")[1]["total"] == "41.67"


def test_a_new_export_brings_marks_changed_in_the_platform_and_the_class_of_today():
    platform = two_weeks(Canvas)
    platform.cells = {("week-1", ANA): "18", ("week-1", BO): "9", ("week-2", BO): "EX"}
    platform.pupils = [ANA, BO, Pupil(4, "Di")]
    platform.save_export("", "new.csv")
    Path("week-1/overrides.csv").write_text("student,exercise,points\n4101,total,9")  # a regrade
    found = term("week-1 week-2 --gradebook new.csv")
    assert [(row["total"], row["status"]) for row in found.values()] == [
        ("75", ""),
        ("50", "behind"),
        ("0", "left"),
        ("", ""),
    ]
    assert rows("term/marks.csv")[2]["source"] == "line 4 of new.csv"
    assert "week-1/grades.csv shows 18 for" in page()


def test_namesakes_in_moodle_with_no_other_id_are_never_guessed():
    two_weeks(Moodle, (ANA, Pupil(2, "Ana"), CY), shows_email=False)
    with pytest.raises(InputError, match="could be more than one student.*week-1,is Participant"):
        term()
    links = "second,week-1,is 102\nsecond,week-2,is Participant 103"
    assert totals("week-1 week-2", links) == {"Ana": "100", "second": "41.67", "Cy": "0"}


def test_a_student_keeps_their_marks_under_a_new_name():
    platform = two_weeks(Moodle)
    platform.pupils = [Pupil(1, "Anna"), BO, CY]
    platform.save_export("week-2", "new.csv")
    row = term("week-1 week-2 --gradebook new.csv")["s1@example.edu"]
    assert (row["name"], row["total"], row["status"]) == ("Anna", "100", "")


@pytest.mark.parametrize("kind", PLATFORMS)
def test_a_week_that_was_graded_without_an_export_finds_its_students(kind):
    platform = two_weeks(kind)
    with_exports = totals()
    shutil.rmtree("week-1")
    run("grade download-week-1.zip --out week-1")
    assert totals() == with_exports
    with pytest.raises(InputError, match="Add --gradebook"):
        term("week-1")
    assert totals("week-1 --gradebook export-week-2.csv")[platform.id(BO)] == "83.33"


def test_with_no_platform_students_are_known_by_their_files_or_folders():
    files = {
        "one/ana.ipynb": work(SET),
        "one/Bo.ipynb": work(SET, ["layer_norm"]),
        "one/notes.txt": "",
        "two/ana/work.ipynb": work("softmax"),
        "two/ana/notes.pdf": "",
        "two/bob/work.ipynb": work("softmax"),
    }
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(content)
    run("grade one --out week-1")
    run("grade two --out week-2")
    assert totals() == {"ana": "100", "Bo": "41.67", "bob": "50"}
    assert "week-1: one/notes.txt" in page()
    assert totals("week-1 week-2", "bo,week-2,is two/bob/work.ipynb")["Bo"] == "91.67"


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_released_folder_with_no_export_is_added_as_it_is(version):
    shutil.copytree(ROOT / f"tests/formats/samples/{version}/grades", "week-1")
    assert totals("week-1") == {"completed": "83.33"}
    grades = Path("week-1/grades.csv")
    grades.write_bytes(grades.read_bytes().replace(b",15,18,", b",17,18,"))
    term("week-1")
    assert "week-1/grades.csv shows 17 for completed" in page()


@pytest.mark.parametrize("sample", sorted(ROOT.glob("tests/formats/weeks/*")), ids=lambda p: p.name)
def test_a_stored_folder_with_an_export_and_overrides_is_added_as_it_is(sample):
    """C has 11 of 36 in the platform. Version 2 uploaded its own mark over that."""
    shutil.copytree(sample / "out", "week-1")
    of_c = "83.33" if sample.name == "2" else "30.56"
    expected = {"4101": "100", "4102": "94.44", "4103": of_c, "4104": "50", "4105": "0"}
    assert totals("week-1") == expected


def test_a_students_text_stays_text():
    two_weeks(Canvas, (Pupil(1, "=1+1"), Pupil(2, "<script>x</script>\x1b[2J")))
    said = run("term week-1 week-2 --out term")
    assert "\x1b" not in said
    assert "<script>" not in page()
    assert "&lt;script&gt;" in page()
    for name in ("term.csv", "marks.csv"):
        assert "'=1+1" in {row["name"] for row in rows(f"term/{name}")}


@pytest.mark.parametrize(
    ("plan", "changes", "words"),
    [
        ("[groups.a\n", "", "term.toml is not TOML: .*line 1"),
        ("drop = 1", "", "no setting 'drop'. Choose from: behind, groups"),
        ("", "", "it needs a group"),
        ("[groups.a]\nfolder = 'week-1'", "", r"\[groups.a\]: there is no setting 'folder'"),
        ("[groups.a]\nfolders = 'week-3'", "", "week-3 does not exist"),
        ("[groups.a]\nfolders = 'wk*'", "", "no graded folder matches 'wk"),
        ("[groups.a]\nfolders = ['week-*', './week-1']", "", "week-1 is named twice"),
        ("[groups.a]\nfolders = 'week-*'\ndrop = 0.5", "", "drop must be a whole number"),
        ("[groups.a]\nfolders = 'week-*'\nweight = '60%'", "", "weight must be a number above 0"),
        ("[groups.a]\nfolders = 'week-*'\nweight = nan", "", "weight must be a number above 0"),
        ("[groups.a]\nfolders = 'week-*'\nweights = {week-3 = 2}", "", "names 'week-3'"),
        ("[groups.a]\nfolders = 'week-1'\n[groups.b]", "", r"\[groups.a\]: it needs its share"),
        (None, "4199,week-1,excused", "line 2 .*no student is called '4199'"),
        (None, "4101,week-3,excused", "'week-3' is not in the term"),
        (None, "4101,week-1,ill", "must be excused, left, a number"),
        (None, "4101,week-1,85", "more than twice the 18 points"),
        (None, "4101,week-1,left", "leave the folder empty"),
        (None, "4101,week-1,is nobody", "'nobody' is not a student of week-1"),
        (None, "4101,week-1,is 4102", "both 4101 and 4102 seem to be Ana"),
        (None, "4101,week-1,9\nAna,week-1,excused", "line 3 .*an earlier line"),
    ],
)
def test_a_mistake_gets_one_line_and_no_marks_are_written(a_class, plan, changes, words):
    shutil.copytree(a_class, ".", dirs_exist_ok=True)
    Path("term.toml").write_text("[groups.a]\nfolders = 'week-*'" if plan is None else plan)
    with pytest.raises(InputError, match=words) as raised:
        term("term.toml", changes)
    assert "\n" not in str(raised.value)
    assert [path.name for path in Path("term").iterdir()] == ["changes.csv"]


@pytest.fixture(scope="module")
def a_class(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("class"))
        without_kernels(patch)
        two_weeks(Canvas)
    return folder


def test_the_wrong_folder_or_export_is_refused(a_class):
    shutil.copytree(a_class, ".", dirs_exist_ok=True)
    Canvas([Pupil(9, "Ed")], {"week-1": 18}).save_export("", "other.csv")
    Moodle([ANA], {"week-1": 18}).save_export("week-1", "moodle.csv")
    Path("marks.csv").write_text("mine")
    for arguments, words in {
        "--out week-2": "holds a week's marks",
        "--out .": "marks.csv would be written over",
        "--out term --gradebook other.csv": "Is it of another class",
        "--out term --gradebook moodle.csv": "a term has one platform",
    }.items():
        with pytest.raises(InputError, match=words):
            run(f"term week-1 {arguments}")
