"""Long values, cut to what a report has room for without cutting away the point."""

import re
from os.path import commonprefix
from textwrap import wrap

from worked_grader.values import Plain, as_array, first_difference, first_unlike, show

MAX_ROWS, MAX_WIDTH = 6, 90  # of one value
AROUND = 3  # items that are shown on each side of a difference
CHARACTERS = 30  # and of a text


def fits(text: str) -> bool:
    lines = text.split("\n")
    return len(lines) <= MAX_ROWS and max(map(len, lines)) <= MAX_WIDTH and "..." not in text


def packed(text: str, rows: int, width: int = MAX_WIDTH) -> str:
    """A value as `show` writes it, in at most that many rows: its rows run on, and then are cut."""
    lines = text.split("\n")
    if len(lines) <= rows and max(map(len, lines)) <= width:
        return text
    run_on = re.sub(r"(?<=[\[,]) +(?=[-\d\[]|nan|inf|True)", "", re.sub(r",\n\s*", ",", text))
    run_on = re.sub(r",(?=[-\d\['{]|nan|inf|True|False)", ", ", run_on).replace("\n", "; ")
    quoted = text.startswith(("'", '"'))  # in a text, each space matters
    lines = wrap(text if quoted else run_on, width - 4, drop_whitespace=not quoted)
    return "\n".join(lines[:rows]) + " ..." * (len(lines) > rows)


def _of_other_shapes(expected: Plain, actual: Plain) -> bool:
    want, got = as_array(expected), as_array(actual)
    if want is None or got is None:
        return False
    return want.shape != got.shape and max(want.ndim, got.ndim) > 1


def where_they_differ(
    expected: Plain, actual: Plain, tolerance: float | None, digits: int
) -> tuple[str, Plain, Plain]:
    """The largest parts that fit and hold the first difference, and their index, as `[0][2:8]`."""
    if fits(show(expected, digits)) and fits(show(actual, digits)):
        return "", expected, actual
    if isinstance(expected, str) and isinstance(actual, str):
        start = max(len(commonprefix([expected, actual])) - CHARACTERS, 0)
        end = start + 2 * CHARACTERS
        return f"[{start}:{end}]", expected[start:end], actual[start:end]
    if isinstance(expected, dict) and isinstance(actual, dict):
        if expected.keys() != actual.keys():
            only = [
                [k for k in a if k not in b] for a, b in [(expected, actual), (actual, expected)]
            ]
            return " alone has the keys", only[0][:2], only[1][:2]
        key = next(k for k in expected if first_difference(expected[k], actual[k], tolerance))
    elif isinstance(expected, list) and isinstance(actual, list):
        if _of_other_shapes(expected, actual):
            return "", expected, actual
        key = first_unlike(expected, actual, tolerance)
        for around in (AROUND, 1):
            start, end = max(key - around, 0), key + around + 1
            if all(fits(show(one[start:end], digits)) for one in (expected, actual)):
                return f"[{start}:{end}]", expected[start:end], actual[start:end]
        if key == min(len(expected), len(actual)):
            return f"[{key}:{key + 1}]", expected[key : key + 1], actual[key : key + 1]
    else:
        return "", expected, actual
    index, want, got = where_they_differ(expected[key], actual[key], tolerance, digits)
    return f"[{key!r}]{index}", want, got
