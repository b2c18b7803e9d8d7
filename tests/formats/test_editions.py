"""An edition's file of each version still gives the edition that it gave."""

from pathlib import Path

from tools.course import read_course
from tools.edition.file import read_edition


def test_version_1():
    edition = read_edition(Path(__file__).with_name("editions") / "1.toml", read_course())
    assert edition.title == "CS 480: Décodage"
    assert edition.about == "Office hours are on **Tuesdays**."
    assert edition.full_course == "https://example.org/course"
    assert {part.title: [one.name for one in part.lessons] for part in edition.parts} == {
        "Week 1": ["softmax", "beam-search"],
        "Week 2": ["sampling"],
    }
    assert [lesson.name for lesson in edition.withheld] == ["beam-search", "sampling"]
