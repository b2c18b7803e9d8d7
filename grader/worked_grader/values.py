"""Comparing and showing results by value, whatever arrays, lists or scalars hold them."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from numbers import Integral, Real
from os.path import commonprefix
from typing import Any, TypeAlias

import numpy as np

Plain: TypeAlias = Any  # what JSON can hold: None, bool, int, float, str, and lists and dicts

TOLERANCE = 1e-4  # both relative and absolute: room for float32, and none for another formula
MAX_VALUES = 100_000


def plain(value: Any) -> Plain:
    """`value` as plain data, which can leave the process that computed it."""
    room = MAX_VALUES

    def convert(value: Any) -> Plain:
        nonlocal room
        room -= 1
        if type(value) is float and room >= 0:  # most values, and each call below is watched
            return value
        if type(value) is list and len(value) <= room and {*map(type, value)} == {float}:
            room -= len(value)
            return value.copy()
        if getattr(value, "ndim", 0) and math.prod(value.shape) > room or room < 0:
            raise ValueError(f"the result holds more than {MAX_VALUES:,} values")
        if isinstance(value, np.ndarray) and value.dtype.char in "?ilfd":
            room -= value.size
            return value.tolist()
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return value[:10_000]
        if isinstance(value, Integral):
            return int(value) if int(value).bit_length() < 1000 else math.inf
        if isinstance(value, Real | Decimal):
            return float(value)
        if isinstance(value, Mapping):
            return {str(key): convert(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [convert(item) for item in value]
        if hasattr(value, "tolist"):
            return convert(value.tolist())
        return f"<{type(value).__name__}>"

    return convert(value)


def leaves(value: Any) -> Iterator[Any]:
    """Whatever is inside the lists, tuples and dicts."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def _same_leaf(expected: Plain, actual: Plain, tolerance: float | None) -> bool:
    if type(expected) is type(actual) and expected == actual:
        return True
    if isinstance(expected, str) and isinstance(actual, str):
        return expected == actual.strip()  # a stray space is forgiven, unless one is called for
    if type(expected) not in (int, float) or type(actual) not in (int, float):
        return False
    if isinstance(expected, int):  # an id or a count, though perhaps held in a float32
        return math.isclose(expected, actual, rel_tol=1e-7 * isinstance(actual, float))
    both_nan = math.isnan(expected) and math.isnan(actual)
    relative, absolute = (TOLERANCE, TOLERANCE) if tolerance is None else (tolerance, 0)
    return both_nan or math.isclose(expected, actual, rel_tol=relative, abs_tol=absolute)


def first_difference(
    expected: Plain, actual: Plain, tolerance: float | None = None
) -> tuple[list[Any], Plain, Plain] | None:
    """Where two values first differ, and what each has there. None if they agree."""
    keys: Any
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        keys = range(len(expected))
    elif isinstance(expected, dict) and isinstance(actual, dict) and set(expected) == set(actual):
        keys = expected
    else:
        return None if _same_leaf(expected, actual, tolerance) else ([], expected, actual)
    for key in keys:
        if found := first_difference(expected[key], actual[key], tolerance):
            return [key, *found[0]], found[1], found[2]
    return None


def first_unlike(expected: list[Plain], actual: list[Plain], tolerance: float | None) -> int:
    """The first place at which two lists differ, or at which one has ended."""
    pairs = enumerate(zip(expected, actual, strict=False))
    unlike = (i for i, (want, got) in pairs if first_difference(want, got, tolerance))
    return next(unlike, min(len(expected), len(actual)))


def as_array(value: Any) -> np.ndarray | None:
    """`value` as an array, if it is a regular block of numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return array if array.dtype.kind in "biuf" else None


def show(value: Any, digits: int = 6) -> str:
    """A value as text, with an array's columns lined up."""

    def number(x: Any) -> str:
        return f"{x:z.{digits}g}" if isinstance(x, float | np.floating) else str(x)

    if isinstance(value, dict):
        items = [f"{key!r}: " + show(item, digits) for key, item in value.items()]
        return "{" + ",\n".join(item.replace("\n", "\n  ") for item in items) + "}"
    if (array := as_array(value)) is not None:
        width = max(map(len, map(number, array.flat)), default=0) if array.ndim > 1 else 0
        style: Any = {"all": lambda x: number(x).rjust(width)}
        return np.array2string(array, 76, separator=", ", formatter=style, threshold=200)
    if isinstance(value, list | tuple):
        items = [show(item, digits) for item in value]
        short = sum(map(len, items)) < 60 and not any("\n" in item for item in items)
        return "[" + (", " if short else ",\n").join(items).replace("\n", "\n ") + "]"
    return repr(value)


def _lengths_differ(place: list[Any], expected: Plain, actual: Plain, at: int, form: str) -> str:
    inside = f" at {place}" if place else ""
    lengths = form.format(len(expected), len(actual))
    return f"The lengths{inside} differ: {lengths}. The first difference is at {[*place, at]}."


def _texts_differ(place: list[Any], expected: str, actual: str, form: str) -> str:
    at = len(commonprefix([expected, actual]))
    rests = (repr(text[at : at + 12]) if text[at:] else "the end" for text in (expected, actual))
    inside = f" at {place}" if place else ""
    return f"The texts{inside} first differ at character {at}: {form.format(*rests)}."


def describe_difference(
    expected: Plain, actual: Plain, tolerance: float | None, form: str = "expected {}, but got {}"
) -> str:
    """Where to look, or nothing if the two values show it at a glance."""
    want, got = as_array(expected), as_array(actual)
    if want is not None and got is not None and want.shape != got.shape:
        shapes = f"The shapes differ: {form.format(want.shape, got.shape)}."
        if want.ndim != 1 or got.ndim != 1:
            return shapes
        return f"{shapes} The first difference is at [{first_unlike(expected, actual, tolerance)}]."
    texts = isinstance(expected, str) and isinstance(actual, str)
    if words := texts and "\n" not in expected and expected.count(" ") == actual.count(" "):
        expected, actual = expected.split(" "), actual.split(" ")
    place, there, yours = first_difference(expected, actual, tolerance) or ([], None, None)
    if isinstance(there, list) and isinstance(yours, list):
        return _lengths_differ(place, there, yours, first_unlike(there, yours, tolerance), form)
    if isinstance(there, str) and isinstance(yours, str) and len(there) > 12 and not words:
        return _texts_differ(place, there, yours, form)
    if not place:
        return ""
    where = f"The first difference is at {f'word {place[0] + 1}' if words else place}"
    digits = 6 if show(there) != show(yours) else 12
    shown = show(there, digits), show(yours, digits)
    short = all(len(text) < 40 and "\n" not in text for text in shown)
    return f"{where}: {form.format(*shown)}." if short else f"{where}."
