"""Searching every file of a built edition for the solutions that it should not have.

Only letters and digits are compared, so that colouring, wrapping and escaping hide nothing.
"""

import html
import io
import re
import string
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZipFile

from pypdf import PdfReader

from tools.course import Lesson
from tools.edition.file import Edition
from tools.site.exercise_list import entries
from worked_grader.catalogue import load_set

SHORTEST = 20  # letters and digits. A shorter line of code may stand anywhere by chance
_NEITHER = bytes(set(range(256)) - set((string.ascii_letters + string.digits).encode()))


def _bare(data: bytes) -> bytes:
    return data.replace(rb"\n", b"").translate(None, _NEITHER)


def _texts(name: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    if data.startswith(b"PK\x03\x04"):
        with ZipFile(io.BytesIO(data)) as archive:
            for member in archive.namelist():
                yield from _texts(f"{name}/{member}", archive.read(member))
        return
    yield name, _bare(data)
    if name.endswith(".pdf"):
        pages = PdfReader(io.BytesIO(data)).pages
        yield name, _bare("".join(page.extract_text() for page in pages).encode())
    if name.endswith(".html"):
        yield name, _bare(html.unescape(re.sub(r"</?\w[^<>]*>", "", data.decode())).encode())


def _public(edition: Edition) -> bytes:
    """What an edition has on purpose: lessons, hints, the library and the shown solutions."""
    root = edition.course.root
    paths = [*root.glob("lib/**/*.py"), *root.glob("book/*.md"), root / "book/corrections.ipynb"]
    texts = []
    for lesson in edition.lessons:
        paths += [lesson.notebook, lesson.students_copy]
        if lesson not in edition.withheld:
            paths += load_set(lesson.name).files
        for exercise in load_set(lesson.name).exercises.values():
            texts += [mistake.why.encode() for mistake in exercise.checks.mistakes]
    return b" ".join(map(_bare, [*texts, *map(Path.read_bytes, paths)]))


def pieces_of(lesson: Lesson) -> dict[str, list[bytes]]:
    """For each exercise: the lines of its solution, and the sentences that explain it."""
    pieces = {}
    for entry in entries(lesson.master):
        parts = [*entry.solution.split("\n")[1:], *entry.why.split(". ")]
        bare = [_bare(part.encode()) for part in parts]
        pieces[f"{lesson.name}/{entry.name}"] = [one for one in bare if len(one) >= SHORTEST]
    return pieces


def secrets_of(edition: Edition) -> dict[str, list[bytes]]:
    """The pieces that only a withheld or left-out solution has."""
    public, secrets = _public(edition), {}
    for lesson in [*edition.withheld, *edition.left_out]:
        for name, pieces in pieces_of(lesson).items():
            secrets[name] = [piece for piece in pieces if piece not in public]
    return secrets


def found_in(files: Iterable[Path], pieces: dict[str, list[bytes]]) -> Iterator[tuple[str, str]]:
    """Each exercise with each file that holds a piece of it. Archives are unpacked."""
    for path in filter(Path.is_file, files):
        for name, text in _texts(path.as_posix(), path.read_bytes()):
            for exercise, wanted in pieces.items():
                if any(piece in text for piece in wanted):
                    yield exercise, name
