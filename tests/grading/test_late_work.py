"""The late penalty and extensions. The set is worth 18 points, and so is the column."""

from datetime import timedelta
from pathlib import Path

import pytest

from tests.grading.mock_class import PLATFORMS, Blackboard, Canvas, Moodle, Pupil, rows, run, work
from tests.grading.week import SET, contents_of_out, section, without_kernels
from worked.errors import InputError

PUPILS = [Pupil(number, f"Pupil {number}") for number in range(1, 8)]
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    without_kernels(monkeypatch)


def graded(kind, delays, options="--late-penalty 10"):
    platform = kind(PUPILS, {"Week": 18})
    for pupil, late in zip(PUPILS, delays, strict=False):
        platform.hand_in("Week", pupil, work(SET, ["layer_norm"]), late)  # which earns 15
    platform.grade("Week", SET, "out", options)
    return platform


def uploaded():
    marks = rows("out/gradebook.csv")
    column = next(title for title in marks[0] if title.startswith(("Week", "Grade")))
    return [float(row[column]) for row in marks]


@pytest.mark.parametrize(
    ("kind", "marks"),
    [
        (Canvas, [15, 13.2, 13.2, 13.2, 13.2, 13.2, 13.2]),
        (Moodle, [15, 13.2, 13.2, 11.4, 11.4, 9.6, 0]),
        (Blackboard, [15, 13.2, 13.2, 11.4, 11.4, 9.6, 0]),
    ],
)
def test_each_day_that_has_begun_counts_and_canvas_is_flat(kind, marks):
    """In New York, the second day has 25 hours. In UTC, even the first file is after midnight."""
    second = timedelta(seconds=1)
    graded(kind, [0 * DAY, second, DAY, DAY + HOUR, 2 * DAY, 2 * DAY + HOUR, 30 * DAY])
    assert uploaded() == marks
    assert [float(row["late_penalty"]) for row in rows("out/grades.csv")] == pytest.approx(
        [15 - mark for mark in marks]
    )


@pytest.mark.parametrize("kind", PLATFORMS)
def test_an_extension_a_limit_and_an_override_change_it_afterwards(kind):
    platform = graded(kind, [HOUR, 2 * DAY + HOUR, 9 * DAY, HOUR, HOUR])
    first, second, _, fourth, fifth = map(platform.id, PUPILS[:5])
    Path("out/extensions.csv").write_text(f"Student;Days\n{first};0,5\n{second};2 days\n")
    Path("out/overrides.csv").write_text(
        f"student,exercise,points\n{fourth},total,17\n{fifth},layer_norm,3"
    )
    run("grade --out out --late-limit 30%")
    flat = kind is Canvas
    assert uploaded() == [15, 15 if flat else 13.2, 13.2 if flat else 9.6, 17, 16.2]
    assert "Pupil 5" in section("Late, with points taken off")
    assert "an extension" in section("Late, with nothing taken off")
    page = Path("out", rows("out/grades.csv")[4]["feedback"]).read_text("utf-8")
    assert all(words in page for words in ("16.2 of 18", "late: 1.8 points off"))
    assert Path("out/feedback-changes-1.zip").exists()

    run("grade --out out --late-penalty 0")
    assert uploaded() == [15, 15, 15, 17, 18]


def test_what_the_files_leave_open_is_flagged():
    platform = graded(Canvas, [-HOUR])
    platform.hand_in("Week", PUPILS[0], work(SET, ["layer_norm", "output_line"]), HOUR)
    assert "90000_work.ipynb would get 15" in platform.grade("Week", SET, "out")
    Path("4102.ipynb").write_text(work(SET))
    assert "its time is not known" in run("grade 4102.ipynb --out out")


def test_a_worksheet_that_is_older_than_a_file_is_flagged():
    platform = graded(Moodle, [-HOUR])
    platform.hand_in("Week", PUPILS[1], work(SET), DAY)
    platform.download("Week", "late.zip")
    assert run("grade late.zip --out out").count("The worksheet is older than this file") == 1


@pytest.mark.parametrize(
    ("options", "line", "words"),
    [
        ("", "4199,1", "line 2 .*no student is called '4199'"),
        ("", "4101,1\ns1,2", r"line 3 .*Pupil 1 \(4101\) has an extension already"),
        ("", "4101,2026-11-02", "the days must be a number from 0 to 366"),
        ("", "4101,46328", "the days must be a number from 0 to 366"),
        ("", "4101,1,5,ill", "Write 2,5 as 2.5"),
        ("--files-zone UTC", "", "go together"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(options, line, words):
    graded(Canvas, [HOUR])
    Path("out/extensions.csv").write_text(f"student,days,note\n{line}\n")
    before = contents_of_out()
    with pytest.raises(InputError, match=words):
        run(f"grade --out out {options}")
    assert contents_of_out() == before


def test_a_penalty_that_could_not_be_applied_is_refused(monkeypatch):
    with pytest.raises(InputError, match="--due-zone: there is no zone 'Eastern'"):
        graded(Blackboard, [HOUR], "--due-zone Eastern")
    monkeypatch.setattr(Blackboard, "options", "")
    with pytest.raises(InputError, match="--late-penalty needs --due"):
        graded(Blackboard, [HOUR])
    with pytest.raises(InputError, match="--late-penalty needs --gradebook"):
        run("grade download-out.zip --out out --late-penalty 10")
