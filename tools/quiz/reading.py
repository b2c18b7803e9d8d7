"""A lesson's quiz as a student meets it: computed, in HTML, and with its options in order."""

import hashlib
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib import import_module
from importlib.util import find_spec
from string import ascii_uppercase
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from quizzes import Option, Question
from tools.course import Course, Lesson


@dataclass(frozen=True)
class Choice:
    key: str  # what a browser stores. It changes with the question or the option, but not the `why`
    letter: str
    html: Markup
    why: Markup
    is_right: bool


@dataclass(frozen=True)
class Item:
    name: str
    html: Markup
    choices: list[Choice]
    section: str

    @property
    def right(self) -> Choice:
        return next(choice for choice in self.choices if choice.is_right)

    @property
    def title(self) -> str:
        return self.name.replace("-", " ").capitalize()


@dataclass(frozen=True)
class Quiz:
    lesson: Lesson
    items: list[Item]

    @property
    def title(self) -> str:
        return f"{self.lesson.number}. {self.lesson.title}"


def _typeset(renderer: Any, tokens: Any, place: int, *_: Any) -> str:
    """A negative number gets a real minus sign, and a vector stays on one line."""
    text = re.sub(r"(?<![\w)])-(?=\d)", "−", tokens[place].content)
    text = re.sub(r"\([−\d., ]+\)", lambda found: found[0].replace(" ", "\N{NO-BREAK SPACE}"), text)
    return escape(text, quote=False)


_MARKDOWN = MarkdownIt("commonmark")
_MARKDOWN.add_render_rule("text", _typeset)


def _key(question: Question, option: Option) -> str:
    return hashlib.sha256(f"{question.text}\n{option.text}".encode()).hexdigest()[:8]


def as_item(name: str, question: Question) -> Item:
    """The options go in the order of their keys, which no author chooses."""
    options = sorted([question.right, *question.wrong], key=lambda option: _key(question, option))
    choices = [
        Choice(
            key=_key(question, option),
            letter=letter,
            html=Markup(_MARKDOWN.renderInline(option.text)),
            why=Markup(_MARKDOWN.renderInline(option.why)),
            is_right=option is question.right,
        )
        for letter, option in zip(ascii_uppercase, options, strict=False)
    ]
    html = Markup(_MARKDOWN.render(question.text).strip())
    return Item(name.replace("_", "-"), html, choices, question.section)


def module_name(lesson: Lesson) -> str:
    return f"quizzes.{lesson.name.replace('-', '_')}"


def questions_of(lesson: Lesson) -> dict[str, Callable[[], Question]]:
    """The public functions of the lesson's module, in the order of its file."""
    if find_spec(module_name(lesson)) is None:
        return {}
    module = import_module(module_name(lesson))
    return {
        name: value
        for name, value in vars(module).items()
        if inspect.isfunction(value)
        and value.__module__ == module.__name__
        and not name.startswith("_")
    }


@cache
def quiz_of(lesson: Lesson) -> Quiz | None:
    items = [as_item(name, ask()) for name, ask in questions_of(lesson).items()]
    return Quiz(lesson, items) if items else None


def quizzes_of(course: Course) -> list[Quiz]:
    return [quiz for lesson in course.lessons if (quiz := quiz_of(lesson))]
