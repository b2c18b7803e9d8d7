"""What is carried where: rows of boxes, with arrows from one box to another."""

from collections.abc import Iterable, Mapping, Sequence

from worked.figures import svg
from worked.figures.palette import BLUE, GREY, ORANGE
from worked.figures.picture import Picture

Place = tuple[int, int]  # a box's row and column
_PITCH, _HALF = 66, 13  # from one row to the next, and half the height of a box


def links(
    title: str,
    rows: Mapping[str, Sequence[str]],
    arrows: Mapping[tuple[Place, Place], str],
    *,
    marked: Iterable[Place] = (),
    note: str = "",
) -> Picture:
    """Named rows of boxes, in which "" leaves a gap. `arrows` maps (from, to) to a label.

    An arrow within a row goes over it if it skips boxes or has a label. Boxes that an arrow touches
    are blue, and `marked` ones orange.
    """
    lines, marked = list(rows.values()), set(marked)
    left = 7 * max(map(len, rows)) + 8
    step = min((380 - left) / max(map(len, lines)), 110)
    half = step / 2 - (3 if step < 80 else 11)
    over = {(a, b) for (a, b), words in arrows.items() if words or abs(a[1] - b[1]) > 1}
    top = 46 if any(a[0] == b[0] == 0 for a, b in over) else 15

    def centre(place: Place) -> svg.Point:
        return left + step * (place[1] + 0.5), top + _PITCH * place[0]

    shapes, spoken = [], [f"{name}: {', '.join(filter(None, row))}" for name, row in rows.items()]
    for i, (name, row) in enumerate(rows.items()):
        shapes.append(svg.label((left - 4, centre((i, 0))[1]), name, "end", 13))
        for place in ((i, j) for j, words in enumerate(row) if words):
            touched = any(place in ends for ends in arrows)
            colour = ORANGE if place in marked else BLUE if touched else GREY
            shapes.append(svg.box(centre(place), (round(2 * half), 2 * _HALF), colour))
            shapes.append(svg.formula(centre(place), row[place[1]]))
    for (start, end), words in arrows.items():
        (x0, y0), (x1, y1) = centre(start), centre(end)
        if y0 != y1:
            edge = _HALF + 1 if y1 > y0 else -_HALF - 1
            shapes.append(svg.arrow((x0, y0 + edge), (x1, y1 - edge)))
            aside = 6 + min(abs(x1 - x0) / 5, 30)  # further from an arrow that lies flatter
            shapes.append(svg.label(((x0 + x1) / 2 + aside, (y0 + y1) / 2), words, "start", 13))
        elif (start, end) in over:
            low, high = y0 - _HALF - 1, y0 - _HALF - 15
            shapes.append(svg.arrow((x0, low), (x0, high), (x1, high), (x1, low)))
            shapes.append(svg.label(((x0 + x1) / 2, high - 9), words, size=13))
        else:
            edge_x = half + 1 if x1 > x0 else -half - 1
            shapes.append(svg.arrow((x0 + edge_x, y0), (x1 - edge_x, y1)))
        source, target = (f"{[*rows][i]} {lines[i][j]}" for i, j in (start, end))
        spoken.append(f"From {source} to {target}" + (f": {words}" if words else ""))
    size = round(left + step * max(map(len, lines))), top + _PITCH * (len(lines) - 1) + 15
    return svg.canvas(title, ". ".join(spoken), size, shapes, note)
