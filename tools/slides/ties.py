"""Tie each number that is typed in a deck to one number of a cell that its slide points at."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from nbformat import NotebookNode

from tools.checks.numerals import QUOTED, around, claims, numbers, readings
from tools.checks.prose_numbers import Evidence, evidence, exact_first
from tools.slides.cells import Cells, cell_for, pictures, slider, words_in
from tools.slides.source import TIES, Slide, parse

LARGEST_COUNT = 12  # a whole number up to this counts steps or words, and is not checked
_REPORTED = ":q"  # in the tie of a number that the lesson quotes from a source


def claims_in(markdown: str) -> list[re.Match[str]]:
    """The decimals, the percentages and the large whole numbers, but not the 32 of float32."""
    found = []
    for match in claims(markdown, whole=True):
        is_whole = "." not in match["digits"] and not match["e"]
        in_a_name = re.search(r"(?<![\\A-Za-z])[A-Za-z]+[-_]?$", markdown[: match.start()][-30:])
        is_count = abs(readings(match)[0].value) <= LARGEST_COUNT and not match["percent"]
        if not is_whole or not (in_a_name or is_count):
            found.append(match)
    return found


def _listed(prefix: str, found: list[re.Match[str]]) -> list[Evidence]:
    return [
        Evidence(f"{prefix}{i}", tuple(readings(match)), around(match.string, match))
        for i, match in enumerate(found)
    ]


def _quoted(cell: NotebookNode) -> list[Evidence]:
    """The numbers that a text cell quotes. The `line` of each is its source."""
    found = [
        (match, quotation["source"])
        for quotation in QUOTED.finditer(cell.source)
        for match in numbers(quotation["words"])
    ]
    return [
        Evidence(f"{cell.id}{_REPORTED}{i}", tuple(readings(match)), source)
        for i, (match, source) in enumerate(found)
    ]


def evidence_in(cell: NotebookNode) -> list[Evidence]:
    """The numbers of a cell's text, or else of its code, its printing and its pictures."""
    if cell.cell_type == "markdown":
        return [*_listed(f"{cell.id}:t", claims_in(cell.source)), *_quoted(cell)]
    label, frames = slider(cell)
    drawn = [f"{label} {value}: {words_in(frame)}" for value, frame in frames.items()]
    drawn += map(words_in, pictures(cell))
    return [*evidence(cell), *_listed(f"{cell.id}:p", list(numbers(" ".join(drawn))))]


def _candidates(slide: Slide, cells: Cells) -> list[Evidence]:
    """Those of @from come first, so that a writer can say which cell is meant."""
    commands = sorted(slide.commands, key=lambda command: command.kind != "from")
    pointed = [cell_for(command, its_id, cells) for command in commands for its_id in command.cells]
    return [one for cell in pointed for one in evidence_in(cell)]


def _claims_of(slide: Slide) -> list[re.Match[str]]:
    """The title slide's notes plan the lecture, and their minutes are no result of the lesson."""
    notes = slide.notes if slide.heading else re.sub(r"\d+ minutes", "minutes", slide.notes)
    return [*claims_in(slide.typed), *claims_in(notes)]


def untied(slide: Slide, cells: Cells) -> Iterator[str]:
    """A message for each number on the slide, or in its notes, that its tie does not back."""
    if not (found := _claims_of(slide)):
        return
    candidates = _candidates(slide, cells)
    for claim, tie in zip_longest(found, slide.ties[: len(found)]):
        backers = [one.tie for one in candidates if one.backs(claim)]
        said = f"{claim[0]} in {around(claim.string, claim)}"
        if not backers:
            yield f"{slide.place}: no cell that this slide points at has {said}"
        elif tie not in backers:
            yield f"{slide.place}: no tie holds (see --tie) for {said}"


def sources(slide: Slide, cells: Cells) -> list[str]:
    """Who reported the quoted numbers that are typed on the slide itself."""
    ties = [tie for tie in slide.ties[: len(claims_in(slide.typed))] if _REPORTED in tie]
    return [one.line for one in _candidates(slide, cells) if one.tie in ties] if ties else []


def with_ties(text: str, name: str, cells: Cells) -> tuple[str, list[str]]:
    """A deck's source with what can be tied, and a description of each new tie."""
    pieces, new = [], []
    for piece, slide in zip(re.split(r"(?m)^(?=## )", text), parse(text, name), strict=True):
        found, ties = _claims_of(slide), []
        candidates = _candidates(slide, cells) if found else []
        for claim in found:
            backers = exact_first([one for one in candidates if one.backs(claim)], claim)
            backers.sort(key=lambda one: one.tie not in slide.ties)
            ties.append(backers[0].tie if backers else "none")
            if backers and ties[-1] not in slide.ties:
                said = f"{claim[0]} in {around(claim.string, claim)}"
                new.append(f"{slide.place}: {said} is from {ties[-1]}: {backers[0].line}")
        comment = f"\n<!-- ties: {' '.join(ties)} -->" if ties else ""
        pieces.append(re.sub(rf"{TIES.pattern}\n?", "", piece).rstrip() + comment + "\n")
    return "\n".join(pieces), new
