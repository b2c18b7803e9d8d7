"""The lessons' quizzes, one module for each. docs/contributing/quizzes.md says how to write one.

Each public function of a module is one question, and computes all the numbers in it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Option:
    text: str
    why: str


class Right(Option):
    """The answer. Its `why` gives the working."""


class Wrong(Option):
    """What a misconception leads to. Its `why` names the misconception, and corrects it."""


class Question:
    """All texts are Markdown. `section` is the id of the lesson's section that teaches this."""

    def __init__(self, text: str, right: Right, *wrong: Wrong, section: str) -> None:
        self.text = text
        self.right = right
        self.wrong = wrong
        self.section = section


def row(values: ArrayLike, spec: str = "g") -> str:
    """A vector as the lessons write one: (0.25, 0.75)."""
    return f"({', '.join(format(value, f'z{spec}') for value in np.ravel(values))})"


def listed(values: ArrayLike, spec: str = "") -> str:
    """Things in a sentence: 1, 2 and 3."""
    *most, last = (format(value, spec) for value in np.ravel(values))
    return f"{', '.join(most)} and {last}" if most else last
