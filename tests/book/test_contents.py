"""Everything that lists or numbers the lessons follows course.toml."""

import json
import re
import shutil

import nbformat
import pytest
import yaml

from tools import ROOT
from tools.contents import out_of_date, update
from tools.course import read_course
from tools.links import with_numbers
from tools.sections import sections
from tools.student_notebooks import drift
from worked.errors import InputError
from worked_grader.authoring.facts import is_answer

NEW = '  { name = "logits", title = "Logits", question = "Why?" },\n'


@pytest.fixture
def clone(tmp_path):
    for name in ("course.toml", "_config.yml", "_toc.yml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("book", "exercises", "docs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


def read(path):
    return path.read_text(encoding="utf-8")


def edit(path, old, new):
    assert old in read(path)
    path.write_text(read(path).replace(old, new, 1), encoding="utf-8")


def put_first(clone, lines):
    edit(clone / "course.toml", "lessons = [\n", f"lessons = [\n{lines}")


def files(clone):
    return {path: path.read_bytes() for path in clone.rglob("*") if path.is_file()}


@pytest.mark.every_lesson
def test_nothing_is_out_of_date():
    assert out_of_date() == [], "run: make contents"


def test_a_wrong_number_or_an_edited_listing_is_found(clone):
    attention = read_course(clone).lesson("attention")
    edit(clone / "book" / "glossary.md", f"[Lesson {attention.number}]", "[Lesson 77]")
    edit(clone / "book" / "index.md", attention.question, "Why?")
    edit(clone / "README.md", f"[{attention.number}. Attention]", "[77. Attention]")
    edit(attention.master, f"[lesson {attention.number}]", "[lesson 77]")
    assert sorted(out_of_date(clone)) == [
        "README.md",
        "book/glossary.md",
        "book/index.md",
        f"exercises/solutions/{attention.stem}.ipynb",
    ]


def test_a_move_renumbers_everything_and_can_be_taken_back(clone):
    before = files(clone)
    put_first(clone, '  { planned = "later" },\n' * 40)
    assert list(update(clone))
    assert (out_of_date(clone), drift(clone)) == ([], [])

    lesson = nbformat.read(clone / "book" / "41-softmax.ipynb", 4)
    copy = nbformat.read(clone / "exercises" / "41-softmax.ipynb", 4)
    assert lesson.cells[0].source.startswith("# 41. Softmax")
    assert copy.cells[0].source.startswith("# Exercises 41: Softmax")
    assert re.search(r"\[lesson 41\]\(\S*book/41-softmax\.", copy.cells[0].source)
    assert any('Grader("41-softmax"' in cell.source for cell in copy.cells)
    assert (clone / "exercises" / "checks" / "41-softmax.py").is_file()
    for path in [*clone.glob("book/*.*"), *clone.glob("exercises/*.ipynb"), clone / "README.md"]:
        assert not re.search(r'[(/"][0-3]\d-[a-z-]+\.(ipynb|html)[)#"]', read(path)), path

    shutil.copy(ROOT / "course.toml", clone)
    assert list(update(clone))
    assert files(clone) == before


def test_a_new_lesson_is_its_files_and_one_line(clone):
    for folder in ("book", "exercises/solutions", "exercises/checks", "exercises/other_ways"):
        (path,) = (clone / folder).glob("*-softmax.*")
        shutil.copy(path, path.with_stem("logits"))
    put_first(clone, NEW)
    assert list(update(clone))
    assert (out_of_date(clone), drift(clone)) == ([], [])
    assert 'Grader(\\"01-logits\\"' in read(clone / "exercises" / "01-logits.ipynb")
    chapters = yaml.safe_load(read(clone / "_toc.yml"))["parts"][1]["chapters"]
    assert chapters[0] == {"file": "book/01-logits", "sections": [{"file": "exercises/01-logits"}]}
    assert "| [1. Logits](01-logits.ipynb) | Why? |" in read(clone / "book" / "index.md")
    assert "[1. Logits](../exercises/01-logits.ipynb)" in read(clone / "book" / "instructors.md")
    assert "[1. Logits](book/01-logits.ipynb), [2. Softmax]" in read(clone / "README.md")
    assert 'href="01-logits.html"' in read(clone / "book" / "_static" / "course-map.svg")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (NEW, "lists logits, but there is no book/01-logits.ipynb"),
        (NEW.replace('"logits"', '"softmax"'), "softmax is listed twice"),
        (NEW.replace('"logits"', '"01-logits"'), "must begin with a letter"),
        (']\nafter = "moon"\n[[parts]]\ntitle = "X"\nlessons = [', "'moon', which is not above"),
        (NEW.replace("question", "asks"), "must have just these"),
        (NEW.replace("},", ""), r"course.toml: .*line \d+"),
    ],
)
def test_a_mistake_in_the_list_is_named_and_changes_nothing(clone, line, words):
    put_first(clone, line)
    before = files(clone)
    with pytest.raises(InputError, match=words):
        list(update(clone))
    assert files(clone) == before


def test_a_lesson_that_is_not_listed_is_named(clone):
    shutil.copy(read_course(clone).lessons[0].notebook, clone / "book" / "77-logits.ipynb")
    with pytest.raises(InputError, match="book/77-logits.ipynb has no line in course.toml"):
        out_of_date(clone)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[lesson 9](attention.ipynb)", "[lesson 2](02-attention.ipynb)"),
        ("[9](09-attention.ipynb#masks)", "[2](02-attention.ipynb#masks)"),
        (
            "[Set\n9's](../exercises/9-attention.ipynb)",
            "[Set\n2's](../exercises/02-attention.ipynb)",
        ),
        ("[Part V](book/09-attention.ipynb)", "[Part I](book/02-attention.ipynb)"),
        ("[GPT-2, in 12 layers](attention.ipynb)", "[GPT-2, in 12 layers](02-attention.ipynb)"),
        ("[9](https://example.org/attention.html)", "[9](https://example.org/attention.html)"),
    ],
)
def test_what_is_renumbered_in_a_link(before, after):
    assert with_numbers(before, read_course()) == after


def test_a_reworded_heading_keeps_its_id_and_reaches_the_reports(clone):
    path = read_course(clone).lesson("softmax").notebook
    heading = dict(sections(nbformat.read(path, 4)))["overflow"]
    edit(path, f"## {heading}\\n", "## 溢出\\n")
    assert list(update(clone))
    listed = json.loads(read(clone / "exercises" / "checks" / "headings.json"))
    assert listed["softmax"]["sections"]["overflow"] == "溢出"


def test_the_facts_that_are_shown_follow_the_metadata(clone):
    lesson = read_course(clone).lesson("softmax")
    master = nbformat.read(lesson.master, 4)
    answer = next(filter(is_answer, master.cells))
    answer.metadata.worked.update(level="challenge", minutes=500)
    master.cells[master.cells.index(answer) + 1].metadata.nbgrader.points = 2.5
    nbformat.write(master, lesson.master)
    assert out_of_date(clone) == [
        "exercises/solutions/" + lesson.master.name,
        "book/instructors.md",
    ]
    assert list(update(clone))
    for path in (lesson.master, lesson.students_copy):
        assert "*Challenge · 2.5 points · about 500 minutes*" in read(path)

    edit(lesson.master, '"level": "challenge"', '"level": "Hard"')
    with pytest.raises(InputError, match=rf"{lesson.master.name}: .* levels warm-up, core"):
        list(update(clone))
