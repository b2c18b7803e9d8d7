"""What is wrong with a deck, as far as can be told without a browser."""

import re
from collections.abc import Iterator

from tools.slides.cells import Cells
from tools.slides.page import section
from tools.slides.source import Slide
from tools.slides.ties import untied
from worked.errors import InputError

MOST_WORDS = 45  # typed on a slide, with its heading
LEAST_NOTES = 15  # words


def _words(markdown: str) -> int:
    """A formula counts as one."""
    return sum(bool(re.search(r"\w", w)) for w in re.sub(r"\$+[^$]+\$+", "x", markdown).split())


def _in_writing(slide: Slide) -> Iterator[str]:
    everything = f"{slide.typed}\n{slide.notes}"
    if (count := _words(slide.typed)) > MOST_WORDS:
        yield f"the slide has {count} words, and the limit is {MOST_WORDS}. Move some to the notes"
    if _words(slide.notes) < LEAST_NOTES:
        yield f"the slide needs notes of at least {LEAST_NOTES} words, after a line 'Notes:'"
    if "```" in everything:
        yield "a block of code is typed. Show the lesson's own with @code, which a test runs"
    if 'class="quoted"' in everything:
        yield "a number is marked as quoted. Point at the lesson's quotation of it with @from"
    if numbered := re.search(r"(?i)\b(?:lesson|set)s? \d+(?![.\d]\d)", everything):
        yield f"{numbered[0]!r} has another number in an edition. Name its topic instead"


def faults(slides: list[Slide], cells: Cells) -> Iterator[str]:
    for slide in slides:
        yield from (f"{slide.place}: {fault}" for fault in _in_writing(slide))
        try:
            section(slide, cells)
            yield from untied(slide, cells)
        except InputError as error:
            yield str(error)
