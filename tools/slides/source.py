"""Read a deck's source file into slides."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from tools.course import Lesson
from worked.errors import InputError

TIES = re.compile(r"<!-- ties:(?P<ties>[^>]*)-->")
NOTES = "Notes:"
LAYOUT = "pause", "column"
# What can be taken from a cell, and the options of each.
POINTERS = {
    "figure": ("part", "row", "mark", "title", "note"),
    "slider": ("part", "row", "mark", "title", "note"),
    "code": ("mark",),
    "output": ("mark",),
    "table": ("row", "mark"),
    "formula": (),
    "from": (),
}
_OPTION = re.compile(r"(part|row|mark|title|note)=(.+)")


@dataclass
class Command:
    """A line that starts with @, such as: @figure cell-6 part="Logits" """

    kind: str
    place: str  # the file and the line, for messages
    arguments: list[str] = field(default_factory=list)
    options: dict[str, list[str]] = field(default_factory=dict)

    @property
    def cells(self) -> list[str]:
        if self.kind in LAYOUT:
            return []
        return self.arguments if self.kind == "from" else self.arguments[:1]


@dataclass
class Slide:
    heading: str  # empty for the title slide
    place: str
    body: list[str | Command] = field(default_factory=list)  # a string is Markdown
    notes: str = ""
    ties: list[str] = field(default_factory=list)

    @property
    def commands(self) -> list[Command]:
        return [block for block in self.body if isinstance(block, Command)]

    @property
    def typed(self) -> str:
        """The Markdown that the room sees, without what comes from the lesson."""
        return "\n".join([self.heading, *(block for block in self.body if isinstance(block, str))])


def source_of(lesson: Lesson) -> Path:
    """It has no number in its name, so a lesson can move without it."""
    return lesson.root / "slides" / f"{lesson.name}.md"


def _command(line: str, place: str) -> Command:
    try:
        kind, *words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"{place}: a quotation mark is not closed") from error
    command = Command(kind.removeprefix("@"), place)
    if command.kind not in (*POINTERS, *LAYOUT):
        known = ", ".join(f"@{name}" for name in (*POINTERS, *LAYOUT))
        raise InputError(f"{place}: there is no {kind}. There are: {known}")
    for word in words:
        if not (option := _OPTION.fullmatch(word)):
            command.arguments.append(word)
        elif option[1] in POINTERS.get(command.kind, ()):
            command.options.setdefault(option[1], []).append(option[2])
        else:
            raise InputError(f"{place}: {kind} has no option {option[1]}=")
    if command.kind in POINTERS and not command.arguments:
        raise InputError(f"{place}: {kind} needs the id of a cell")
    if command.kind in LAYOUT and words and (kind, words) != ("@column", ["tall"]):
        raise InputError(f"{place}: {kind} cannot be followed by {' '.join(words)!r}")
    for name in "title", "note":
        if command.options.get(name, ["off"]) != ["off"]:
            raise InputError(f"{place}: {name}= can only be {name}=off")
    return command


def _add_text(slide: Slide, line: str) -> None:
    if slide.body and isinstance(slide.body[-1], str):
        slide.body[-1] += f"\n{line}"
    elif line.strip():
        slide.body.append(line)


def parse(text: str, name: str) -> list[Slide]:
    """The title slide, which is all that stands above the first heading, and then the others."""
    slides = [Slide("", f"{name}:1")]
    in_notes = False
    for number, line in enumerate(text.split("\n"), start=1):
        slide = slides[-1]
        place = f"{name}:{number}"
        if line.startswith("## "):
            slides.append(Slide(line.removeprefix("## ").strip(), place))
            in_notes = False
        elif ties := TIES.fullmatch(line.strip()):
            slide.ties = ties["ties"].split()
        elif line.startswith("@"):
            slide.body.append(_command(line, place))
        elif in_notes or line.startswith(NOTES):
            slide.notes += line.removeprefix(NOTES) + "\n"
            in_notes = True
        else:
            _add_text(slide, line)
    return slides


def read_source(lesson: Lesson) -> str:
    path = source_of(lesson)
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError as error:
        raise InputError(f"{lesson.name} has no deck. Write it in slides/{path.name}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"slides/{path.name}: save it as UTF-8") from error


def read_deck(lesson: Lesson) -> list[Slide]:
    return parse(read_source(lesson), f"slides/{source_of(lesson).name}")
