"""Quizzes as the files that Canvas, Blackboard and Moodle import. docs/quizzes.md has the facts."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tools.quiz.reading import Quiz

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def filled(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def _zipped(files: dict[str, str]) -> bytes:
    """The entries have no dates, so the same quizzes always give the same bytes."""
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        for name, text in files.items():
            entry = ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, text, ZIP_DEFLATED)
    return data.getvalue()


def _id(quiz: Quiz) -> str:
    """It has no number, so it stays the same when a lesson moves."""
    return f"worked-{quiz.lesson.name}"


def for_canvas(title: str, quizzes: list[Quiz]) -> bytes:
    """QTI 1.2, laid out as Canvas exports it: each quiz in a folder, beside its settings."""
    files = {"imsmanifest.xml": filled("canvas/manifest.xml", ids=list(map(_id, quizzes)))}
    for quiz in quizzes:
        values = {"id": _id(quiz), "quiz": quiz, "title": title}
        files[f"{_id(quiz)}/{_id(quiz)}.xml"] = filled("canvas/assessment.xml", **values)
        files[f"{_id(quiz)}/assessment_meta.xml"] = filled("canvas/settings.xml", **values)
    return _zipped(files)


def for_blackboard(title: str, quizzes: list[Quiz]) -> bytes:
    """QTI 2.1: one question bank, with a file for each question."""
    files, ids = {}, []
    for quiz in quizzes:
        for item in quiz.items:
            its_id = f"{_id(quiz)}-{item.name}"
            text = filled("blackboard/item.xml", id=its_id, quiz=quiz, item=item)
            files[f"qti21/{its_id}.xml"] = text
            ids.append(its_id)
    if len(quizzes) == 1:
        title = f"{title}: {quizzes[0].title}"
    files["qti21/bank.xml"] = filled("blackboard/bank.xml", title=title, ids=ids)
    files["imsmanifest.xml"] = filled("blackboard/manifest.xml", ids=ids)
    return _zipped(files)


def for_moodle(title: str, quizzes: list[Quiz]) -> bytes:
    """Moodle XML, with a category for each quiz."""
    return filled("moodle.xml", title=title, quizzes=quizzes).encode()


class Platform(NamedTuple):
    name: str
    suffix: str
    write: Callable[[str, list[Quiz]], bytes]

    def file(self, stem: str) -> str:
        return f"{stem}-{self.name.lower()}{self.suffix}"


PLATFORMS = [
    Platform("Canvas", ".zip", for_canvas),
    Platform("Blackboard", ".zip", for_blackboard),
    Platform("Moodle", ".xml", for_moodle),
]
