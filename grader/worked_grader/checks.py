"""What the author of a set writes down for each exercise: inputs to try, and known mistakes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np

Arguments: TypeAlias = tuple[Any, ...]  # in the order of the function's parameters


def no_draw(*_: object) -> NoReturn:
    raise AssertionError("this group is given its inputs, and draws none")


@dataclass(frozen=True)
class Group:
    """One kind of input. It earns an equal share of the points if all its cases are right.

    `draw(rng, size)` is called `draws` times, with `size` rising from 0 to 2, and `examples` are
    tried as well. With `error`, these are inputs to refuse: an answer must raise what the master's
    answer raises, with that text in its message. Each of `seeds` names one more draw, which is the
    same for every student, so that a rare slip is always met.
    """

    title: str
    draw: Callable[[np.random.Generator, int], Arguments]
    examples: Sequence[Arguments] = ()
    draws: int = 6
    error: str | None = None
    seeds: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class Mistake:
    """A misunderstanding, as the edits {old: new} that would put it into the master's answer.

    `old` is looked for in the exercise's own cell and then in each cell before it. `section` is the
    id of a section of the set's lesson, or "softmax#overflow" for another's, or "" for none.
    """

    headline: str
    why: str
    section: str
    edits: Mapping[str, str]


@dataclass(frozen=True)
class Checks:
    """How to check one exercise. The first group should hold the most ordinary inputs.

    An answer may not call a library function that has the exercise's name or one in `library`.
    There, a name with a dot is a whole module, or a function of one. With `tolerance`, floats must
    agree to that share of their size, however small they are.
    """

    groups: Sequence[Group]
    mistakes: Sequence[Mistake] = ()
    library: Sequence[str] = ()
    tolerance: float | None = None
