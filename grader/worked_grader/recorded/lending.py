"""Standing in for the solution of an earlier exercise, with the calls that were recorded of it."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from worked_grader.recorded.encoding import decode
from worked_grader.values import Plain

# Room for another processor's rounding, and none for the step of a finite difference.
RELATIVE, ABSOLUTE = 1e-11, 1e-14
MOST_MISSES = 200  # in one check. An answer that goes its own way should not pay for more searches


def all_arguments(signature: inspect.Signature, *arguments: Any, **keywords: Any) -> list[Any]:
    """The same list for the same call, whether it uses keywords and defaults or not."""
    if not keywords and len(arguments) == len(signature.parameters):
        return list(arguments)
    bound = signature.bind(*arguments, **keywords)
    bound.apply_defaults()
    return list(bound.arguments.values())


def _outline(value: Any, numbers: list[np.ndarray]) -> Hashable:
    """What must be equal in two calls. Floats need only be close, and are added to `numbers`."""
    if isinstance(value, np.ndarray | np.floating | float):
        array = np.asarray(value)
        numbers.append(array.ravel())
        return array.shape, "i" if array.dtype.kind == "i" else array.dtype.char
    if isinstance(value, list | tuple):
        return type(value), *[_outline(item, numbers) for item in value]
    if isinstance(value, dict):
        return dict, *[(key, _outline(item, numbers)) for key, item in value.items()]
    return repr(value.item() if isinstance(value, np.generic) else value)


def _split(arguments: list[Any]) -> tuple[Hashable, np.ndarray]:
    numbers = [np.zeros(0)]
    outline = _outline(arguments, numbers)
    return outline, np.concatenate(numbers, dtype=float)


class RecordedCalls:
    """`calls` are pairs of arguments and a result, both encoded."""

    def __init__(self, calls: list[Plain], classes: Mapping[str, type]) -> None:
        self._classes = classes
        self._results: dict[Hashable, list[Plain]] = {}
        rows: dict[Hashable, list[np.ndarray]] = {}
        for arguments, result in calls:
            outline, numbers = _split(decode(arguments, classes))
            rows.setdefault(outline, []).append(numbers)
            self._results.setdefault(outline, []).append(result)
        self._numbers = {outline: np.stack(numbers) for outline, numbers in rows.items()}

    def result_of(self, arguments: list[Any]) -> Any:
        """Raises LookupError if this call was not recorded."""
        outline, numbers = _split(arguments)
        recorded = self._numbers[outline]
        matches = (recorded == numbers).all(axis=1).nonzero()[0]
        if not matches.size:
            close = np.isclose(recorded, numbers, RELATIVE, ABSOLUTE, equal_nan=True)
            matches = close.all(axis=1).nonzero()[0]
        return decode(self._results[outline][matches[0]], self._classes)


class StandIn:
    """A call that was not recorded goes to the student's `own` answer, and counts as a miss."""

    def __init__(self, stub: Callable[..., Any], calls: RecordedCalls, own: Any) -> None:
        self._signature, self._calls = inspect.signature(stub), calls
        self._own = own if callable(own) else stub
        self.misses = 0

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self.misses < MOST_MISSES:
            with suppress(LookupError, TypeError, ValueError):  # it may be called with anything
                return self._calls.result_of(all_arguments(self._signature, *arguments, **keywords))
        self.misses += 1
        return self._own(*arguments, **keywords)
