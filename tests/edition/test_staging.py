"""The folder that an edition is built from, and its links to what it leaves out."""

import shutil
from dataclasses import replace

import pytest

from tools import ROOT
from tools.course import read_course
from tools.edition.file import read_edition
from tools.edition.left_out import Mender
from tools.edition.staging import stage
from tools.repository import configure
from tools.site.course_map import MAP

COURSE = read_course()
SAMPLE = read_edition(ROOT / "tests" / "formats" / "editions" / "1.toml", COURSE)
SAMPLE = replace(SAMPLE, withheld=[])
TOKENS = COURSE.lesson("tokens").stem


def test_lessons_keep_their_numbers_in_another_order(tmp_path):
    course = stage(SAMPLE, tmp_path)
    assert [(one.name, one.number) for one in course.lessons] == [
        (name, COURSE.lesson(name).number) for name in ("softmax", "beam-search", "sampling")
    ]
    assert {path for path in tmp_path.glob("book/[0-9]*")} == {
        one.notebook for one in course.lessons
    }


def test_only_a_map_that_is_too_long_for_paper_says_so(tmp_path):
    parts = [replace(SAMPLE.parts[0], lessons=[lesson]) for lesson in COURSE.lessons]
    for edition, is_long in (SAMPLE, False), (replace(SAMPLE, parts=parts), True):
        stage(edition, tmp_path)
        assert ('class="long-map"' in (tmp_path / MAP).read_text(encoding="utf-8")) == is_long


def test_work_that_lies_in_the_clone_is_not_published(tmp_path):
    clone = tmp_path / "clone"
    for name in ("book", "docs", "exercises"):
        shutil.copytree(ROOT / name, clone / name)
    for name in ("course.toml", "_config.yml"):
        shutil.copy(ROOT / name, clone)
    for name in (
        "exercises/my-softmax.ipynb",
        "exercises/solutions/exam.ipynb",
        "exercises/checks/exam.py",
    ):
        (clone / name).write_text("secret")
    edition = read_edition(ROOT / "editions" / "four-weeks.toml", read_course(clone))
    stage(edition, tmp_path / "staged")
    assert [p for p in (tmp_path / "staged").rglob("*") if p.stem in ("exam", "my-softmax")] == []


@pytest.mark.parametrize(
    "address",
    [
        f"../book/{TOKENS}.ipynb#merges",
        f'../book/{TOKENS}.ipynb#The-merges "merges"',
        f"https://me.github.io/course/book/{TOKENS}.html#merges",
    ],
)
def test_a_link_to_a_lesson_that_is_left_out_in_each_form_that_a_notebook_has(tmp_path, address):
    stage(SAMPLE, tmp_path)
    configure("https://github.com/me/course", None, tmp_path)
    kept = f"[softmax](../book/{COURSE.lesson('softmax').stem}.ipynb)"
    mended = Mender(tmp_path).in_markdown(f"[tokens]({address}) {kept}", "exercises/any")
    wanted = f"https://example.org/course/book/{TOKENS}.html#merges"
    assert mended == f'<a href="{wanted}" title="In the full course">tokens</a> {kept}'
