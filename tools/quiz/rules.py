"""What a quiz must keep to, as far as a program can tell. Each function yields the faults."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import nbformat
from markupsafe import Markup

from quizzes import Question
from tools.course import Course, Lesson
from tools.quiz.reading import Item, as_item, questions_of
from tools.sections import sections

OPTIONS = 4
QUESTIONS = range(4, 7)
# What a platform shows without MathJax, and what QTI 2.1 allows.
TAGS = {"p", "em", "strong", "code", "pre", "sub", "sup"}
# A number, but not 0 or 1, as in "add up to 1", nor part of a name such as float16 or GPT-2.
_TYPED = re.compile(r"(?<![\w.])(?<![A-Z]-)(?![01](?!\.?\d))\d+(?:\.\d+)?")
_BY_PLACE = re.compile(r"\b(?:of the above|[Oo]ption [A-D])\b")


def _strings(node: ast.AST) -> Iterator[str]:
    """The text that an author typed. How a value is formatted is no part of it."""
    if isinstance(node, ast.FormattedValue) and isinstance(node.value, ast.Constant):
        yield str(node.value.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.JoinedStr):
        for part in node.values:
            yield from _strings(part)


def _shown(function: ast.AST, *kinds: str) -> list[ast.Call]:
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    return [call for call in calls if ast.unparse(call.func) in kinds]


def in_source(ask: Callable[[], Question]) -> Iterator[str]:
    function = ast.parse(textwrap.dedent(inspect.getsource(ask)))
    for call in _shown(function, "Question", "Right", "Wrong"):
        for text in (text for argument in call.args for text in _strings(argument)):
            for number in _TYPED.findall(text):
                yield f"{number} is typed: compute it, or give it a name"
    answers = [call.args[0] for call in _shown(function, "Right")]
    is_computed = not all(isinstance(answer, ast.Constant) for answer in answers)
    if is_computed and not any(isinstance(node, ast.Assert) for node in ast.walk(function)):
        yield "its answer is computed, but no assert checks it in a second way"


def _texts(item: Item) -> list[Markup]:
    return [item.html, *(text for choice in item.choices for text in (choice.html, choice.why))]


def in_text(item: Item) -> Iterator[str]:
    options = [choice.html.striptags() for choice in item.choices]
    if len(options) != OPTIONS:
        yield f"it has {len(options)} options, and needs {OPTIONS}"
    if len(set(options)) < len(options):
        yield f"two options are the same: {options}"
    if any(len(choice.why.split()) < 6 for choice in item.choices):
        yield "an option has no sentence that says why"
    for text in _texts(item):
        for tag in set(re.findall(r"<(\w+)", text)) - TAGS:
            yield f"a platform may not show <{tag}>"
        if "$" in text or "\\(" in text:
            yield "it has TeX, which a platform may not show"
        if unrounded := re.search(r"\d\.\d{7,}", text):
            yield f"{unrounded[0]} needs a format"
        if _BY_PLACE.search(text):
            yield "it names an option by its place, and platforms shuffle them"


def _word(term: str) -> re.Pattern[str]:
    return re.compile(rf"\b{re.escape(term)}", re.IGNORECASE)


@cache
def _terms(root: Path) -> list[re.Pattern[str]]:
    """The glossary's terms, each with the short form in its brackets as another."""
    glossary = (root / "book" / "glossary.md").read_text(encoding="utf-8")
    entries = re.findall(r"(?m)^\| \*\*(.+?)\*\*", glossary)
    return [_word(term.strip()) for entry in entries for term in re.findall(r"[^()]{3,}", entry)]


@cache
def _notebook(lesson: Lesson) -> nbformat.NotebookNode:
    return nbformat.reads(lesson.notebook.read_text(encoding="utf-8"), nbformat.NO_CONVERT)


def _read_by_then(course: Course, lesson: Lesson) -> str:
    """The text of this lesson and of those before it, on the shortest route to it."""
    part = next(part for part in course.parts if part.numeral == lesson.part)
    shared = course.lesson(part.after).number if part.after else lesson.number
    route = [one for one in course.lessons if one.number <= shared or one in part.lessons]
    read = [one for one in route if one.number <= lesson.number]
    return "\n".join(cell.source for one in read for cell in _notebook(one).cells)


def untaught(item: Item, course: Course, lesson: Lesson) -> Iterator[str]:
    if item.section not in dict(sections(_notebook(lesson))):
        yield f"the lesson has no section with the id {item.section!r}"
    words, read = " ".join(text.striptags() for text in _texts(item)), _read_by_then(course, lesson)
    for term in _terms(course.root):
        if (used := term.search(words)) and not term.search(read):
            yield f"no lesson has used the term {used[0]!r} by then"


def faults(course: Course, lesson: Lesson) -> Iterator[str]:
    questions = questions_of(lesson)
    if len(questions) not in QUESTIONS:
        yield f"it has {len(questions)} questions, and needs {QUESTIONS[0]} to {QUESTIONS[-1]}"
    for name, ask in questions.items():
        item = as_item(name, ask())
        for fault in [*in_source(ask), *in_text(item), *untaught(item, course, lesson)]:
            yield f"{name}: {fault}"
