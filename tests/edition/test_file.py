"""Reading an edition's file, and what the build says about it."""

import random
import subprocess
import sys

import pytest

from tools import ROOT
from tools.course import read_course
from tools.edition.file import read_edition
from tools.edition.notes import closing_pointers, notes, prerequisites
from worked.errors import InputError

COURSE = read_course()
GOOD = """version = 1
title = "A course"
show_solutions = ["softmax"]

[[parts]]
title = "Week 1"
lessons = ["softmax", "attention"]
"""
SECOND = '\n[[parts]]\ntitle = "Week 2"\nlessons = ["tokens"]\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return read_edition(tmp_path / "mine.toml", COURSE)

    return read


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "", "must begin with the line version = 1"),
        ("version = 1", "version = 2", "has version 2, and this course reads up to 1"),
        ("version = 1", "version = true", "must begin with"),
        ('"A course"', "“A course”", "(at line 2, column 9), in 'title = “A course”'"),
        ("title = ", "title =\N{NO-BREAK SPACE}", r"in 'title =\xa0"),
        ("A course", "A <b>course", "title cannot have a <"),
        ('"A course"', "3", "title must be text in quotes, but is 3"),
        ('"A course"', f'"{"x" * 81}"', "title has 81 characters"),
        ('title = "A course"', "", "it needs a title"),
        ("show_solutions", "solutions", "no setting 'solutions'. Try: show_solutions"),
        ('show_solutions = ["softmax"]', "", 'show_solutions must be "all", "none", or a list'),
        ('["softmax"]', "false", 'show_solutions must be "all"'),
        ('["softmax"]', '["sampling"]', "show_solutions: sampling is in none of the parts"),
        ('["softmax"]', '["sofmax"]', "show_solutions: there is no lesson called 'sofmax'"),
        (
            '"attention"',
            '"atention"',
            "part 1: there is no lesson called 'atention'. Try: attention",
        ),
        ('"attention"', "2", 'part 1: give a lesson by its name: 2 is "attention"'),
        ('"attention"', '"01-softmax"', "part 1: softmax is already in 'Week 1'"),
        ('"tokens"', '"attention"', "part 2: attention is already in 'Week 1'"),
        ('["tokens"]', '"tokens"', "part 2: it needs a list of lessons"),
        ('["tokens"]', "[]", "part 2: it needs a list of lessons"),
        (
            '["tokens"]',
            '["tokens"]\nabout = ""',
            "part 2: about must stand above the first [[parts]]",
        ),
        ("Week 2", "Week 1", "part 2: an earlier part also has the title 'Week 1'"),
        ("[[parts]]", "[[weeks]]", "there is no setting 'weeks'"),
        (
            "version = 1",
            'version = 1\nfull_course = "javascript:x"',
            "full_course must be an address",
        ),
        ("version = 1", "version = 1\n" + "#" * 100_000, "at most 100 kB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_gets_one_line_that_names_it(read, old, new, message):
    with pytest.raises(InputError) as raised:
        read((GOOD + SECOND).replace(old, new, 1))
    assert message in str(raised.value)
    assert "mine.toml: " in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_file_from_notepad_is_read_or_its_encoding_is_named(read):
    assert read(GOOD.replace("\n", "\r\n"), "utf-8-sig") == read(GOOD)
    with pytest.raises(InputError, match="Save it again, as UTF-8"):
        read(GOOD, "utf-16")


def test_a_damaged_file_is_read_or_refused_and_never_shows_more_solutions(read):
    rng, messages = random.Random(0), []
    for _ in range(300):
        start = rng.randrange(len(GOOD))
        text = GOOD[:start] + rng.choice(["", *'"[]=,#\n1x']) + GOOD[start + rng.randrange(12) :]
        try:
            edition = read(text)
        except InputError as error:
            messages.append(str(error))
        else:
            assert {one.name for one in edition.lessons if one not in edition.withheld} <= {
                "softmax"
            }
    assert messages
    assert not any("\n" in message for message in messages)


def test_a_mistake_stops_the_build_before_it_removes_the_last_site(tmp_path):
    (tmp_path / "_build").mkdir()
    command = [sys.executable, "-m", "tools.build", tmp_path, "--edition", "absent.toml"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert result.returncode == 1
    assert result.stderr == "error: absent.toml: it cannot be read: No such file or directory\n"
    assert (tmp_path / "_build").is_dir()


def test_every_lesson_but_the_first_says_which_earlier_ones_it_builds_on():
    for lesson in COURSE.lessons[1:]:
        needed = prerequisites(lesson, COURSE)
        assert needed, f'{lesson.name} needs a sentence "It builds on ...", with links'
        assert all(one.number < lesson.number for one in needed)
    found = prerequisites(COURSE.lesson("translation"), COURSE)
    assert [one.name for one in found] == ["encoder-layer", "real-models", "beam-search"]


def test_the_notes_name_what_is_missing_or_out_of_order_and_what_is_public(read):
    said = notes(read(GOOD.replace('"softmax", "attention"', '"attention", "softmax"') + SECOND))
    assert said[:2] == [
        "attention builds on softmax, which comes after it.",
        "tokens builds on real-models, which is left out.",
    ]
    assert 'tokens speaks of "the next lesson' in said[2]
    assert "2 of the 3 sets are not in this site. They are still public" in said[-1]
    assert notes(read(GOOD.replace('["softmax"]', '"all"'))) == [
        "attention ends by pointing to multi-head-attention, which your edition leaves out."
    ]


def test_the_notes_name_each_closing_pointer_that_the_order_makes_wrong(read):
    def closings(*names):
        said = notes(read(GOOD.replace('["softmax", "attention"]', str(list(names)))))
        return [note for note in said if "ends by" in note]

    assert closings(*(lesson.name for lesson in COURSE.lessons)) == []
    assert closings("softmax", "multi-head-attention", "attention") == [
        "softmax ends by pointing to attention, which your edition has later.",
        "multi-head-attention ends by pointing to encoder-layer, which your edition leaves out.",
        "attention ends by pointing to multi-head-attention, which your edition has earlier.",
    ]


def test_every_closing_pointer_is_found():
    for lesson in COURSE.lessons:
        said = "Then [lesson" in lesson.notebook.read_text(encoding="utf-8")
        assert any(closing_pointers(lesson, COURSE).values()) == said, lesson.name
    assert COURSE.lesson("long-contexts") in closing_pointers(COURSE.lesson("reasoning"), COURSE)


@pytest.mark.parametrize(("name", "weeks"), [("four-weeks", 4), ("twelve-weeks", 12)])
def test_the_examples_miss_no_prerequisite(name, weeks):
    edition = read_edition(ROOT / "editions" / f"{name}.toml", COURSE)
    assert len(edition.parts) == weeks
    assert [note for note in notes(edition) if "builds on" in note] == []
