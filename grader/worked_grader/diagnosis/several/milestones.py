"""The solution's intermediate values, as a measure of how far an answer gets.

An answer may loop where the solution uses an array, or hold its axes in another order. So most
values are compared number by number, wherever the numbers stand and whatever their signs.
"""

import ast
from collections import Counter
from collections.abc import Container, Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np

from worked_grader.checks import Arguments
from worked_grader.diagnosis.recording import Run
from worked_grader.tensors import to_arrays
from worked_grader.values import leaves

MAX_VALUES = 1500  # that are kept of one call
MAX_ITEMS = 1000  # in one of them
COMMON = 30  # whole numbers up to this are sizes and indices, which agree by chance
ARRANGEMENT = 0.3  # the most that old numbers in a new order are worth, where new ones are worth 1

Reached: TypeAlias = dict[Hashable, float]  # milestones, and what each is worth


def _unnested(value: list[Any] | tuple[Any, ...]) -> list[Any]:
    items: list[Any] = []
    waiting = list(value[::-1])
    for _ in range(MAX_ITEMS):
        if not waiting:
            return items
        item = waiting.pop()
        if isinstance(item, list | tuple):
            waiting += item[::-1]
        elif hasattr(item, "shape") and hasattr(item, "ravel"):
            items += item.ravel()[:MAX_ITEMS].tolist()
        elif isinstance(item, int | float | str):
            items.append(item)
    return []


def flat(value: Any) -> Any:
    """The numbers in `value` in float32, which hides the order of a sum. Text stays as it is."""
    if isinstance(value, list | tuple):
        value = _unnested(value)
        if str in map(type, value):
            return tuple(map(str, value))
    elif isinstance(value, str):
        return (value,)
    elif not isinstance(value, int | float | np.generic | np.ndarray):
        value = to_arrays(value) if hasattr(value, "shape") else ()
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or not 0 < array.size <= MAX_ITEMS:
        return ()
    return array.astype(np.float32).ravel()


def _whole(value: Any) -> Hashable:
    return value if isinstance(value, tuple) else (value + 0).tobytes()  # -0.0 + 0 is 0.0


def _numbers(values: Iterable[Any]) -> set[float]:
    arrays = [value for value in values if not isinstance(value, tuple)]
    return set(abs(np.concatenate(arrays)).tolist()) if arrays else set()


def telling(value: Any) -> set[float]:
    """The sizes of those of its numbers that two answers do not share by chance."""
    return {x for x in _numbers([value]) if 1e-9 < x < np.inf and (x > COMMON or x % 1)}


def _digits(number: float) -> int:
    return next((n for n in (1, 2, 3, 4) if abs(float(f"{number:.{n}g}") / number - 1) < 2e-7), 5)


class Milestones:
    """Those of one case. An expression's first value is worth 1, its second 1/2, and so on."""

    def __init__(self, master: Run, own: Container[ast.AST], arguments: Arguments) -> None:
        """Only the solution's `own` nodes count. An answer cannot see inside a helper."""
        given = [flat(part) for part in (*arguments, *leaves(arguments))]
        self._numbers, self._wholes = _numbers(given), set(map(_whole, given))
        self._signed: set[float] = set()
        self._rare: Reached = {}
        self._together: dict[frozenset[float], float] = {}  # short numbers count only all at once
        self._arranged: Reached = {}
        self._lengths: set[int] = set()  # of those
        times: Counter[ast.AST] = Counter()
        for node, value in sorted(master.notes, key=lambda note: note[0] not in own):
            times[node] += 1
            self._add(flat(value), (node in own) / times[node])

    def _add(self, value: Any, share: float) -> None:
        if (whole := _whole(value)) in self._wholes:
            return
        self._wholes.add(whole)
        long = telling(value)
        new = long - self._numbers
        self._signed.update(() if isinstance(value, tuple) else value.tolist())
        self._numbers |= new
        if not share:
            return
        if rare := [x for x in new if _digits(x) > 4]:  # too long to be met by chance
            self._rare |= dict.fromkeys(rare, share / len(rare))
        elif new:
            self._together[frozenset(new)] = share * min(1, sum(map(_digits, new)) / 10)
        elif (length := len("".join(value) if isinstance(value, tuple) else value)) > 1:
            self._arranged[whole] = share * ARRANGEMENT * min(1, length / 6)
            self._lengths.add(len(value))
            if len(picked := frozenset(x for x in long if _digits(x) > 4)) > 1:
                self._together.setdefault(picked, share * ARRANGEMENT)  # one by one, perhaps

    def reached(self, values: list[Any]) -> Reached:
        """The milestones among an answer's values, each of which has been through `flat`."""
        numbers = _numbers(values)
        wholes = {_whole(value) for value in values if len(value) in self._lengths}
        found: Reached = {x: self._rare[x] for x in self._rare.keys() & numbers}
        found |= {some: worth for some, worth in self._together.items() if some <= numbers}
        return found | {x: self._arranged[x] for x in self._arranged.keys() & wholes}

    def with_their_signs(self, values: list[Any]) -> Reached:
        """As `reached`, for those of `values` that have the solution's signs as well."""
        turned = [
            not isinstance(x, tuple)
            and any(-y in self._signed for y in {*x.tolist()} - self._signed)
            for x in values
        ]
        return self.reached([x for x, wrong in zip(values, turned, strict=True) if not wrong])

    def has(self, value: Any) -> bool | None:
        """Whether the solution computes `value` too. None if it is too plain to tell."""
        value = flat(value)
        if long := telling(value):
            return long <= self._numbers
        if _whole(value) in self._wholes:
            return True if len(value) > 3 else None
        if isinstance(value, tuple):
            return False if value else None
        regular = len(value) > 1 and len(set(np.diff(value).tolist())) == 1  # zeros, or a range
        return None if regular else False


def more(new: Reached, old: Reached) -> float:
    """The worth of what `new` has and `old` has not."""
    return round(sum(worth for key, worth in new.items() if key not in old), 6)
