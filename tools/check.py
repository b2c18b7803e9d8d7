"""Run all that concerns one lesson and its set: python -m tools.check NAME [PYTEST'S OPTIONS]

That is nbval on both notebooks, and each test that names the lesson, its set or one of its
exercises in a parameter. So a new test that is parametrised by lesson is run with no change here.
The tests of the built site are left to `make test-pages`.
"""

import argparse
import ast
import inspect
import os
import sys
from pathlib import Path
from typing import Any

import pytest

from tools import ROOT
from tools.course import Course, Lesson, read_course
from worked.errors import InputError
from worked_grader.exercise import Exercise
from worked_grader.master import read_master

EDGES = ROOT / "tests" / "edges"
TESTS = ["tests/book", "tests/grading", "tests/edges", "tests/quizzes", "tests/test_package.py"]


class Selection:
    """A pytest plugin that keeps the tests of one lesson."""

    def __init__(self, course: Course, lesson: Lesson) -> None:
        self.course = course
        self.lesson = lesson
        self.owners = {
            exercise: owner
            for owner in course.lessons
            for exercise in read_master(owner.master).points
        }

    def _lesson_in(self, value: Any) -> Lesson | None:
        match value:
            case Lesson():
                return value
            case Exercise():
                return self.course.find(value.lesson)
            case Path():
                return self.course.find(value.stem)
            case str() if value in self.owners:
                return self.owners[value]
            case str():
                return self.course.find(value)
        return None

    def concerns(self, item: pytest.Item) -> bool:
        if not isinstance(item, pytest.Function) or item.get_closest_marker("every_lesson"):
            return True  # a notebook's cell, or a quick test of the whole course
        values = list(item.callspec.params.values()) if hasattr(item, "callspec") else []
        if item.path.parent != EDGES:
            return self.lesson in map(self._lesson_in, values)
        # These name their lessons in their code. One that names none may concern any.
        values += _constants(item.function)
        named = set(map(self._lesson_in, values)) - {None}
        return self.lesson in named or not named

    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[Any]) -> None:
        config.hook.pytest_deselected(items=[item for item in items if not self.concerns(item)])
        items[:] = filter(self.concerns, items)


def _constants(function: Any) -> list[Any]:
    """Those in a function's body. Its decorators hold the parameters of all its cases."""
    definition: Any = ast.parse(inspect.getsource(function)).body[0]
    nodes = [node for statement in definition.body for node in ast.walk(statement)]
    return [node.value for node in nodes if isinstance(node, ast.Constant)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Test one lesson and its set.")
    parser.add_argument("lesson", help="its name in course.toml, such as softmax")
    arguments, options = parser.parse_known_args()
    try:
        course = read_course()
        lesson = course.lesson(arguments.lesson)
    except InputError as error:
        sys.exit(f"error: {error}")
    for path in [path for one in course.lessons for path in (one.notebook, one.master)]:
        if not path.is_file():
            sys.exit(f"error: there is no {path.relative_to(ROOT)}. Run: make contents")
    os.chdir(ROOT)
    options = ["-q", "--nbval", "--nbval-current-env", "-m", "not pages", *options]
    paths = [*TESTS, str(lesson.notebook), str(lesson.master)]
    sys.exit(pytest.main([*options, *paths], plugins=[Selection(course, lesson)]))


if __name__ == "__main__":
    main()
