"""How well does a student do who knows nothing of the subject, but knows tricks for quizzes?

A trick gives each option a score, and the student picks the highest, or one of those that tie.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tools.checks.numerals import numbers, readings
from tools.quiz.reading import Item, Quiz

ABSOLUTE = {"all", "always", "any", "cannot", "every", "exactly", "must", "never", "none", "only"}
HEDGING = {"about", "almost", "can", "may", "most", "mostly", "nearly", "often", "some", "usually"}
NEGATIVE = {"no", "not", "nothing", "neither"}
REASONS = {"as", "because", "since", "so"}
LIMIT = 3  # standard deviations from chance

Trick = Callable[[Item], Sequence[float]]


def _options(item: Item) -> list[str]:
    return [choice.html.striptags() for choice in item.choices]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+|−?\d+(?:\.\d+)?", text.lower()))


def _length(item: Item) -> list[float]:
    return [len(option) for option in _options(item)]


def _count_of(wanted: set[str]) -> Trick:
    return lambda item: [len(_words(option) & wanted) for option in _options(item)]


def _like_the_question(item: Item) -> list[float]:
    return list(_count_of(_words(item.html.striptags()))(item))


def _like_the_others(item: Item) -> list[float]:
    """Wrong options that are made from the right one each share something with it."""
    options = list(map(_words, _options(item)))
    return [math.fsum(len(a & b) / len(a | b) for b in options if a | b) for a in options]


def _first_number(item: Item) -> list[float]:
    found = [next(numbers(option), None) for option in _options(item)]
    values = [float(readings(number)[0].value) for number in found if number]
    return values if len(values) == len(found) else [0] * len(found)


def _in_the_middle(trick: Trick) -> Trick:
    def scores(item: Item) -> list[float]:
        values = trick(item)
        return [min(values) < value < max(values) for value in values]

    return scores


def _opposite(trick: Trick) -> Trick:
    return lambda item: [-score for score in trick(item)]


def _letter(letter: str) -> Trick:
    return lambda item: [choice.letter == letter for choice in item.choices]


TRICKS: dict[str, Trick] = {
    **{f"always {letter}": _letter(letter) for letter in "ABCD"},
    "the longest": _length,
    "the shortest": _opposite(_length),
    "neither of those": _in_the_middle(_length),
    "the largest number": _first_number,
    "the smallest number": _opposite(_first_number),
    "a number between those": _in_the_middle(_first_number),
    "most like the question": _like_the_question,
    "least like the question": _opposite(_like_the_question),
    "most like the other options": _like_the_others,
    "least like the other options": _opposite(_like_the_others),
    "no word like 'always'": _opposite(_count_of(ABSOLUTE)),
    "a word like 'usually'": _count_of(HEDGING),
    "a word like 'since'": _count_of(REASONS),
    "a word like 'not'": _count_of(NEGATIVE),
}


def _learned(quizzes: list[Quiz]) -> Trick:
    """Naive Bayes on an option's words and on the tricks that pick it, from the other quizzes."""

    def signs(item: Item) -> Iterator[tuple[bool, set[str]]]:
        picks = {name: _picked(trick, item) for name, trick in TRICKS.items()}
        for place, choice in enumerate(item.choices):
            tricks = {name for name, picked in picks.items() if picked[place] and not picked.all()}
            yield choice.is_right, _words(choice.html.striptags()) | tricks

    by_quiz = [
        Counter((right, s) for item in quiz.items for right, found in signs(item) for s in found)
        for quiz in quizzes
    ]
    everywhere = sum(by_quiz, Counter())

    def scores(item: Item) -> list[float]:
        own = next(
            counts for quiz, counts in zip(quizzes, by_quiz, strict=True) if item in quiz.items
        )
        seen, wrong = everywhere - own, len(item.choices) - 1
        return [
            math.fsum(math.log((seen[True, s] + 1) / (seen[False, s] / wrong + 1)) for s in found)
            for _, found in signs(item)
        ]

    return scores


def _picked(trick: Trick, item: Item) -> np.ndarray:
    scores = np.array(trick(item), dtype=float)
    return np.isclose(scores, scores.max(), rtol=1e-9, atol=0)


class Result(NamedTuple):
    questions: int  # those in which the trick rules out some option
    share: float  # how many of those it gets right
    deviations: float  # how far that is from chance


def _result(trick: Trick, items: list[Item]) -> Result:
    """The chance of each option is one entry of `chances`. With no clue, any entry is the right."""
    earned, expected, variance = [], 0.0, 0.0
    for item in items:
        picked = _picked(trick, item)
        if not picked.all():
            chances = picked / picked.sum()
            earned.append(chances[item.choices.index(item.right)])
            expected += chances.mean()
            variance += chances.var()
    if not earned:
        return Result(0, math.nan, 0)
    return Result(len(earned), float(np.mean(earned)), (sum(earned) - expected) / variance**0.5)


def measured(quizzes: list[Quiz]) -> dict[str, Result]:
    items = [item for quiz in quizzes for item in quiz.items]
    tricks = TRICKS | {"learned from the other quizzes": _learned(quizzes)}
    return {name: _result(trick, items) for name, trick in tricks.items()}
