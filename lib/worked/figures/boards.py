"""Sudoku boards. Every cell has the same shapes whatever it holds, so a slider stores little."""

import math
from collections.abc import Iterable

import numpy as np

from worked.core.arrays import Array, check_ids
from worked.errors import InputError
from worked.figures import svg
from worked.figures.palette import BLUE, GREY, ORANGE
from worked.figures.picture import Picture, number

_MARGIN = 18
_SIZES = {4: 44, 6: 42, 9: 39}  # of a cell, for each side of the board


def _box_shape(side: int) -> tuple[int, int]:
    """A box's height and width, in cells."""
    height = math.isqrt(side)
    return height, side // height


def _frame(side: int, box_height: int, box_width: int, label_size: int = 11) -> list[str]:
    """The lines between the cells, heavier between boxes, and the numbers of rows and columns."""
    size = _SIZES[side]
    end = _MARGIN + side * size

    def rule(start: svg.Point, stop: svg.Point, heavy: bool) -> str:
        return svg.line(start, stop) if heavy else svg.line(start, stop, colour=GREY, width=0.6)

    shapes = []
    for i in range(side + 1):
        at = _MARGIN + i * size
        shapes.append(rule((_MARGIN, at), (end, at), heavy=i % box_height == 0))
        shapes.append(rule((at, _MARGIN), (at, end), heavy=i % box_width == 0))
        if i < side:
            middle = at + size / 2
            shapes.append(svg.label((middle, 8), i + 1, size=label_size))
            shapes.append(svg.label((7, middle), i + 1, size=label_size))
    return shapes


def _cell(digit: int, size: int, *, is_clue: bool, tint: float, outlined: bool) -> str:
    """A cell's background and its digit."""
    ink = f'font-weight="700" fill="{svg.INK}"' if is_clue else f'font-weight="400" fill="{BLUE}"'
    return (
        f'<rect x="1.5" y="1.5" width="{size - 3}" height="{size - 3}" fill="{BLUE}" '
        f'fill-opacity="{0.65 * round(tint, 2):z.2f}" stroke="{ORANGE}" '
        f'stroke-width="{3 if outlined else 0}"/>'
        f'<text x="{size / 2:g}" y="{size / 2 + 8:g}" font-size="23" {ink}>{digit or ""}</text>'
    )


def _small_digits(shown: Array, radii: Array | None, size: int, across: int) -> str:
    """A cell's pencil marks, `across` to a row. With `radii`, each has a disc behind it."""
    down = len(shown) // across
    markup = ""
    for i in range(len(shown)):
        row, column = divmod(i, across)
        x = round(2 + (size - 4) * (column + 0.5) / across)
        y = round(2 + (size - 4) * (row + 0.5) / down)
        if radii is not None:
            markup += f'<circle cx="{x}" cy="{y}" r="{radii[i]}" fill="{ORANGE}b0"/>'
        markup += f'<text x="{x}" y="{y + 4}">{i + 1 if shown[i] else ""}</text>'
    return markup


def board(
    title: str,
    digits: Array,
    *,
    clues: Array | None = None,
    marks: Array | None = None,
    discs: Array | None = None,
    shade: Array | None = None,
    outline: Iterable[int] = (),
    note: str = "",
) -> Picture:
    """A Sudoku board, (cells,). Digits that are not on the board `clues` are blue.

    `marks`, boolean (cells, s), are small pencilled digits. `discs`, (cells, s) from 0 to 1, put
    an orange disc of that area in each digit's place, marked or not; with no `marks`, a disc shows
    its own digit. `shade`, (cells,) from 0 to 1, tints whole cells.
    """
    digits = np.asarray(digits)
    side = math.isqrt(digits.size)
    if digits.dtype.kind not in "iu" or digits.shape != (side**2,) or side not in _SIZES:
        found = f"{digits.dtype} {digits.shape}"
        raise InputError(f"a board must be 16, 36 or 81 integers, but this is {found}")
    check_ids("digits", digits, side + 1)

    box_height, box_width = _box_shape(side)
    size = _SIZES[side]
    outline = set(outline)
    given = digits if clues is None else np.asarray(clues)
    tints = np.zeros(side**2) if shade is None else np.clip(shade, 0, 1)
    areas = np.zeros((side**2, side)) if discs is None else np.reshape(discs, (-1, side))
    radii = (7.5 * np.sqrt(areas.clip(0, 1).round(2))).round(1)
    shown = radii > 0 if marks is None else np.reshape(marks, (-1, side))

    cells = ""
    for i, digit in enumerate(digits):
        markup = _cell(digit, size, is_clue=given[i], tint=float(tints[i]), outlined=i in outline)
        if discs is not None:
            markup += _small_digits(shown[i], radii[i], size, box_width)
        elif marks is not None:
            markup += _small_digits(shown[i], None, size, box_width)
        row, column = divmod(i, side)
        corner = f"{_MARGIN + size * column},{_MARGIN + size * row}"
        cells += f'<g transform="translate({corner})">{markup}</g>'
    shapes = [f'<g text-anchor="middle" font-size="11">{cells}</g>']
    shapes += _frame(side, box_height, box_width)

    rows = (" ".join(str(digit or "blank") for digit in row) for row in digits.reshape(side, side))
    alt = f"A Sudoku board, row by row: {'; '.join(rows)}" if digits.any() else title
    edge = _MARGIN + side * size + 2
    return svg.canvas(title, alt, (edge, edge), shapes, note)


def _number_cell(value: float, words: str, size: int, *, top: float, outlined: bool) -> str:
    """A cell's shade and its number. The outline is in ink, since orange means below zero."""
    value = round(value, 3)  # so that noise in its last bits changes no markup
    colour = ORANGE if value < 0 else BLUE
    opacity = round(170 * min(abs(value) / top, 1))
    return (
        f'<rect width="{size}" height="{size}" fill="{colour}{opacity:02x}"/>'
        f'<rect x="3" y="3" width="{size - 6}" height="{size - 6}" rx="6" fill="none" '
        f'stroke="{svg.INK}" stroke-width="{2 if outlined else 0}"/>'
        f'<text x="{size / 2:g}" y="{size / 2 + 5:g}">{words}</text>'
    )


def number_board(
    title: str,
    values: Array,
    *,
    axes: tuple[str, str] = ("row", "column"),
    boxes: bool = True,
    outline: Iterable[int] = (),
    top: float | None = None,
    fmt: str = ".1f",
    note: str = "",
) -> Picture:
    """A number in each cell of a board, (cells,), blue above zero and orange below, fully at `top`.

    `axes` names what the rows and the columns are. If they are not a Sudoku's, pass `boxes=False`
    to leave out the lines between its boxes. A cell has room for about four characters.
    """
    values = np.asarray(values, dtype=float)
    side = math.isqrt(values.size)
    if values.shape != (side**2,) or side not in _SIZES:
        raise InputError(f"values must be 16, 36 or 81 numbers, but has the shape {values.shape}")
    if not np.isfinite(values).all():
        raise InputError(f"values must be finite, but has {values[~np.isfinite(values)][0]}")

    size = _SIZES[side]
    outline = set(outline)
    scale = top or float(np.abs(values).max()) or 1
    words = [number(value, fmt) for value in values]

    cells = ""
    for i, value in enumerate(values):
        markup = _number_cell(value, words[i], size, top=scale, outlined=i in outline)
        row, column = divmod(i, side)
        corner = f"{_MARGIN + size * column},{_MARGIN + size * row}"
        cells += f'<g transform="translate({corner})">{markup}</g>'
    box_height, box_width = _box_shape(side) if boxes else (side, side)
    frame = "".join(_frame(side, box_height, box_width, label_size=13))

    row_axis, column_axis = axes
    middle = 2 * _MARGIN + side * size / 2
    row_name = svg.label((0, 0), row_axis)
    shapes = [
        svg.label((middle, 8), column_axis),
        f'<g transform="translate(8,{middle:g}) rotate(-90)">{row_name}</g>',
        f'<g transform="translate({_MARGIN},{_MARGIN})">',
        f'<g text-anchor="middle" font-size="15">{cells}</g>{frame}</g>',
    ]

    spoken = [f"{word} outlined" if i in outline else word for i, word in enumerate(words)]
    rows = (", ".join(spoken[start : start + side]) for start in range(0, side**2, side))
    alt = f"A number for each {column_axis}, {row_axis} by {row_axis}: {'; '.join(rows)}"
    edge = 2 * _MARGIN + side * size + 2
    return svg.canvas(title, alt, (edge, edge), shapes, note)
