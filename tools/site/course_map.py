"""The welcome page's map: a box for each part, with its lessons in order.

Solid arrows join the parts of the main road. A dashed arrow leads to each part that stands alone.
"""

import math
import textwrap
from dataclasses import dataclass
from html import escape

from tools.course import Course, Part

MAP = "book/_static/course-map.svg"
WIDTH, LEFT, RIGHT, RAIL = 400, 26, 396, 8  # the dashed arrows run down the rail
HEADING, ROW, GAP, COLUMN = 34, 25, 22, 180
LINE, LETTERS = 18, 44  # of a caption, which is the instructor's own in an edition
PRINTABLE = 1300  # a taller map could not be read on one page, so paper.css leaves it out
ROAD, BRANCH = "#2b83c6", "#009e73"

_FRAME = """\
<!-- Written by `make contents`, from course.toml and tools/site/course_map.py. -->
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="group"{long}
     fill="currentColor" font-family="Arial, sans-serif" font-size="14"
     style="display: block; width: 100%; max-width: 500px; margin: 1em auto"
     aria-label="The parts of the course, with a link to each lesson, in order.">
<defs><marker id="map-tip" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="9" markerHeight="9"
  markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></defs>
{shapes}
</svg>
"""


@dataclass(frozen=True)
class Box:
    part: Part
    top: int

    @property
    def caption(self) -> list[str]:
        return textwrap.wrap(self.part.caption, LETTERS)

    @property
    def heading(self) -> int:
        return HEADING + LINE * (len(self.caption) - 1)

    @property
    def height(self) -> int:
        return self.heading + ROW * math.ceil(len(self.part.lessons) / 2) + 4

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def middle(self) -> int:
        return self.top + self.height // 2


def _drawn(box: Box) -> list[str]:
    colour = BRANCH if box.part.after else ROAD
    shapes = [
        f'<rect x="{LEFT}" y="{box.top}" width="{RIGHT - LEFT}" height="{box.height}" rx="8" '
        f'fill="{colour}14" stroke="{colour}" stroke-width="1.5"/>',
    ]
    for row, line in enumerate(box.caption):
        y = box.top + 22 + LINE * row
        shapes.append(f'<text x="{LEFT + 10}" y="{y}" font-weight="700">{escape(line)}</text>')
    for place, lesson in enumerate(box.part.lessons):
        row, column = divmod(place, 2)
        x = LEFT + 10 + COLUMN * column
        y = box.top + box.heading + ROW * row + 14
        label = escape(f"{lesson.number}. {lesson.title}")
        shapes.append(f'<text x="{x}" y="{y}"><a href="{lesson.stem}.html">{label}</a></text>')
    return shapes


def _arrow(path: str, dashed: bool) -> str:
    dashes = ' stroke-dasharray="5 4"' if dashed else ""
    look = 'fill="none" stroke="currentColor" stroke-width="1.5" marker-end="url(#map-tip)"'
    return f'<path d="{path}" {look}{dashes}/>'


def course_map(course: Course) -> str:
    boxes: dict[str, Box] = {}  # by the part's numeral
    shapes: list[str] = []
    above = None
    for part in course.parts:
        box = Box(part, top=above.bottom + GAP if above else 2)
        boxes[part.numeral] = box
        shapes += _drawn(box)
        if part.after:
            start = boxes[course.lesson(part.after).part]
            shapes.append(_arrow(f"M{LEFT} {start.middle}H{RAIL}V{box.middle}H{LEFT - 1}", True))
        elif above:
            shapes.append(_arrow(f"M{(LEFT + RIGHT) // 2} {above.bottom}V{box.top - 1}", False))
        above = box
    long = ' class="long-map"' if box.bottom > PRINTABLE else ""
    return _FRAME.format(width=WIDTH, height=box.bottom + 2, long=long, shapes="\n".join(shapes))
