"""The section of the course that teaches each public name of the library."""

import ast
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nbformat

from tools.checks.notebook_rules import syntax_tree
from tools.course import Lesson, read_course
from tools.sections import ID_COMMENT
from tools.site.library_index import Place, exported, locate
from worked_grader.page.lessons.names import names_in


class Section(NamedTuple):
    page: str  # such as book/01-softmax
    id: str


def chosen() -> dict[str, Section]:
    """The names that taught_in.toml lists."""
    pages = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    stems = {lesson.name: lesson.stem for lesson in read_course().lessons}
    return {
        name: Section(f"book/{stems.get(page, page)}", its_id)
        for page, sections in pages.items()
        for its_id, names in sections.items()
        for name in names.split()
    }


def _code(lesson: Lesson) -> Iterator[tuple[Section, ast.Module]]:
    """Each code cell, with the section that it is in."""
    its_id = ""
    for cell in nbformat.read(lesson.notebook, as_version=4).cells:
        if cell.cell_type == "code":
            yield Section(f"book/{lesson.stem}", its_id), syntax_tree(cell)
        elif ids := ID_COMMENT.findall(cell.source):
            its_id = ids[-1]


def _names_used(tree: ast.Module, imported: dict[str, str]) -> Iterator[str]:
    """What a cell takes from the library, as in "worked.core.softmax". An import is not a use."""
    yield from (imported[name] for name in names_in(tree).used if name in imported)
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name(name), attribute) if name in imported:
                yield f"{imported[name]}.{attribute}"


def _sections_of(lesson: Lesson) -> dict[str, Section]:
    """For each name that a lesson uses: where it writes its own, or else where it first uses it."""
    imported = {"worked": "worked"}
    written: dict[str, Section] = {}
    used: dict[str, Section] = {}
    for section, tree in _code(lesson):
        for node in tree.body:
            match node:
                case ast.ImportFrom(str(module)) if module.startswith("worked"):
                    imported |= {n.asname or n.name: f"{module}.{n.name}" for n in node.names}
                case ast.FunctionDef(name):
                    written.setdefault(name, section)
        if section.id:
            for name in _names_used(tree, imported):
                used.setdefault(name, section)
    return {name: written.get(name.rpartition(".")[2], first) for name, first in used.items()}


@cache
def taught_in() -> dict[Place, Section]:
    """Each definition's section: the chosen one, or one of the first lesson that uses it."""
    places = {f"{module}.{name}": locate(module, name) for module, name in exported()}
    found: dict[Place, Section] = {}
    for lesson in read_course().lessons:
        for name, section in _sections_of(lesson).items():
            if place := places.get(name):
                found.setdefault(place, section)
    for ending, section in chosen().items():
        for name, place in places.items():
            if place and name.endswith(f".{ending}"):
                found[place] = section
    return found
