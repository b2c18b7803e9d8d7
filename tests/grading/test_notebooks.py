"""The masters and the students' notebooks, as documents."""

import re
import shutil
from functools import cache

import nbformat
import pytest

from tools import ROOT
from tools.checks.link_rules import unlinked
from tools.checks.notebook_rules import gaps_in_checking
from tools.course import lesson_named
from tools.repository import configure, configured, stamp
from tools.sections import sections
from tools.student_notebooks import drift, masters, student_version
from worked_grader.authoring.facts import facts_of
from worked_grader.catalogue import load_set, set_names
from worked_grader.links import IN_A_CLONE, published_site, section_link
from worked_grader.master import read_master

every_master = pytest.mark.parametrize("path", masters(), ids=lambda path: path.stem)


@pytest.fixture
def checkout(tmp_path):
    ignored = shutil.ignore_patterns("checks", "other_ways")
    shutil.copytree(ROOT / "exercises", tmp_path / "exercises", ignore=ignored)
    shutil.copytree(ROOT / "book", tmp_path / "book")
    shutil.copy(ROOT / "_config.yml", tmp_path)
    return tmp_path


@pytest.mark.every_lesson
def test_every_master_has_checks_and_all_checks_have_a_master():
    assert [path.stem for path in masters()] == set_names()


def test_the_package_needs_no_link_which_a_windows_checkout_would_lose():
    assert not [path for path in (ROOT / "exercises").rglob("*") if path.is_symlink()]


@pytest.mark.every_lesson
def test_the_student_notebooks_are_what_the_masters_give():
    assert drift() == []


def test_drift_is_found(checkout):
    edited = checkout / "exercises" / lesson_named("softmax").students_copy.name
    edited.write_bytes(edited.read_bytes().replace(b"Warm-up", b"Easy"))
    shutil.copy(edited, checkout / "exercises/stray.ipynb")
    assert drift(checkout) == [
        f"exercises/{edited.name} is out of date: run make exercises",
        "exercises/stray.ipynb has no master",
    ]


def test_a_new_address_causes_no_drift_and_gives_the_links_a_site(checkout):
    configure("https://github.com/Some-Account/course", "main", checkout)
    stamp(checkout)
    assert drift(checkout) == []
    site = published_site(read_master(masters(checkout)[0]))
    link = section_link("softmax", "overflow", site)
    stem = lesson_named("softmax").stem
    assert link.address == f"https://some-account.github.io/course/book/{stem}.html#overflow"


@every_master
def test_nothing_in_a_master_escapes_nbval(path):
    assert list(gaps_in_checking(nbformat.read(path, 4), configured())) == []


@every_master
def test_no_solution_or_output_reaches_the_student(path):
    cells = nbformat.read(path.parent.parent / path.name, 4).cells
    stubs = [cell for cell in cells if cell.metadata.get("nbgrader", {}).get("solution")]
    assert len(stubs) == len(load_set(path.stem).exercises)
    assert all(cell.source.endswith("    raise NotImplementedError()") for cell in stubs)
    assert not any(cell.get("outputs") or "SOLUTION" in cell.source for cell in cells)
    assert not any("worked" in cell.metadata for cell in cells)


@every_master
def test_each_solution_says_why_it_is_written_so(path):
    cells = nbformat.read(path, 4).cells
    assert "worked solution" in cells[0].source
    for cell in cells:
        if cell.metadata.get("nbgrader", {}).get("solution"):
            notes = dict(cell.metadata["worked"])
            assert 2 <= len(re.findall(r"\.(?: |$)", notes.pop("why"))) <= 4, cell.source
            assert set(notes) <= {"level", "minutes", "interview"}


@every_master
def test_each_exercise_has_points_a_time_and_a_hint_and_is_checked_at_once(path):
    notebook = nbformat.read(path, 4)
    cells, levels = notebook.cells, []
    ids = [cell.metadata.get("nbgrader", {}).get("grade_id") for cell in cells]
    for name in load_set(path.stem).exercises:
        text, answer, check = cells[ids.index(name) - 1 : ids.index(name) + 2]
        assert facts_of(answer, notebook).line in text.source
        assert "<details>\n<summary>Hint" in text.source
        assert check.source == f'grader.check("{name}")'
        levels.append(answer.metadata.worked.level)
    assert (levels[0], levels[-1]) == ("warm-up", "challenge")
    assert cells[-1].source == "grader.score()"


@cache
def headings_of(lesson):
    return dict(sections(nbformat.read(lesson_named(lesson).notebook, 4)))


@pytest.mark.parametrize("name", set_names())
def test_each_mistake_links_to_a_section_that_its_lesson_has(name):
    for exercise in load_set(name).exercises.values():
        for mistake in exercise.checks.mistakes:
            other, _, its_id = mistake.section.rpartition("#")
            lesson = lesson_named(other or name)
            assert its_id in headings_of(lesson.name), mistake.headline
            link = section_link(other or name, its_id, "site")
            assert link.label == f"Lesson {lesson.number}, “{headings_of(lesson.name)[its_id]}”"
            assert link.address == f"site/book/{lesson.stem}.html#{its_id}"
            assert not any(unlinked(mistake.why))


def test_a_released_number_and_heading_lead_to_the_section_as_it_is_today():
    lesson, heading = lesson_named("training"), headings_of("training")["the-chain-rule"]
    link = section_link("08-training", "The chain rule", IN_A_CLONE)
    assert link.label == f"Lesson {lesson.number}, “{heading}”"
    assert link.address == f"../book/{lesson.stem}.ipynb#{heading.replace(' ', '-')}"


def test_a_section_that_the_course_does_not_have_gets_no_broken_link():
    stem = lesson_named("softmax").stem
    assert section_link("softmax", "Mine", "site").address == f"site/book/{stem}.html"
    assert section_link("exam", "Mine", "site") == ("“Mine”", None, None)


def test_a_private_master_needs_no_facts_in_its_metadata(tmp_path):
    master = nbformat.read(lesson_named("softmax").master, 4)
    for cell in master.cells:
        cell.metadata.pop("worked", None)
        cell.source = cell.source.replace(" <!-- facts -->", "").replace("*Core", "*Easy")
    nbformat.write(master, tmp_path / "exam.ipynb")
    assert read_master(tmp_path / "exam.ipynb") == load_set("softmax").master
    texts = [cell.source for cell in master.cells if cell.cell_type == "markdown"]
    copy = student_version(tmp_path / "exam.ipynb")
    assert [cell.source for cell in copy.cells if cell.cell_type == "markdown"] == texts
