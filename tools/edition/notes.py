"""What the build tells an instructor: where the order differs, and what is still public."""

import re
from collections import defaultdict
from collections.abc import Iterator

import nbformat

from tools.course import Course, Lesson
from tools.edition.file import Edition
from tools.links import LINK

_BUILDS_ON = re.compile(r"It builds on (.+?)\.(?: |\*|$)", re.MULTILINE)
_CLOSING = re.compile(r"^(?:.+\n)+(?=\n*## Sources)", re.MULTILINE)
_NEIGHBOURS = {
    -1: re.compile(r"\bthe (last|previous) lesson\b", re.IGNORECASE),
    1: re.compile(r"\bthe next( two| three)? lessons?\b", re.IGNORECASE),
}


def _text_of(lesson: Lesson) -> str:
    cells = nbformat.read(lesson.notebook, as_version=4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def prerequisites(lesson: Lesson, course: Course) -> list[Lesson]:
    """The lessons that are linked in the sentence "It builds on ..." of this one's opening."""
    sentence = _BUILDS_ON.search(_text_of(lesson))
    linked = [course.find(link["stem"]) for link in LINK.finditer(sentence[1] if sentence else "")]
    return list(dict.fromkeys(filter(None, linked)))


def _missing_prerequisites(edition: Edition) -> Iterator[str]:
    for place, lesson in enumerate(edition.lessons):
        for needed in prerequisites(lesson, edition.course):
            if needed not in edition.lessons[:place]:
                where = "comes after it" if needed in edition.lessons else "is left out"
                yield f"{lesson.name} builds on {needed.name}, which {where}."


def _neighbour(lessons: list[Lesson], lesson: Lesson, step: int) -> Lesson | None:
    place = lessons.index(lesson) + step
    return lessons[place] if 0 <= place < len(lessons) else None


def _changed_neighbours(edition: Edition) -> Iterator[str]:
    for lesson in edition.lessons:
        text = _text_of(lesson)
        for step, words in _NEIGHBOURS.items():
            meant = _neighbour(edition.course.lessons, lesson, step)
            said = words.search(text)
            if said and meant and meant != _neighbour(edition.lessons, lesson, step):
                order = "goes on to" if step > 0 else "comes from"
                yield (
                    f'{lesson.name} speaks of "{said[0].lower()}". That follows the full course, '
                    f"which {order} {meant.name}."
                )


def closing_pointers(lesson: Lesson, course: Course) -> dict[Lesson, bool]:
    """The other lessons that its closing paragraph links to, and whether each follows "Then"."""
    found = _CLOSING.search(_text_of(lesson))
    closing = found[0] if found else ""
    pointers: dict[Lesson, bool] = {}
    for link in LINK.finditer(closing):
        if (other := course.find(link["stem"])) and other != lesson:
            is_next = closing[: link.start()].endswith("Then ")
            pointers[other] = is_next or pointers.get(other, False)
    return pointers


def _changed_closings(edition: Edition) -> Iterator[str]:
    for place, lesson in enumerate(edition.lessons):
        changed = defaultdict(list)
        for other, is_next in closing_pointers(lesson, edition.course).items():
            if other not in edition.lessons:
                changed["leaves out"].append(other.name)
            elif other.number > lesson.number and other in edition.lessons[:place]:
                changed["has earlier"].append(other.name)
            elif is_next and other != _neighbour(edition.lessons, lesson, 1):
                changed["has later"].append(other.name)
        for how, names in changed.items():
            yield f"{lesson.name} ends by pointing to {', '.join(names)}, which your edition {how}."


def _still_public(edition: Edition) -> Iterator[str]:
    if not edition.withheld:
        return
    yield (
        f"The solutions of {len(edition.withheld)} of the {len(edition.lessons)} sets are not in "
        "this site. They are still public, in the course's repository and in the package that "
        "Colab installs. The lessons, the hints and the library's source, which are in this site, "
        "often come close to a solution. For an exam, write exercises of your own."
    )
    if edition.full_course:
        yield f"This site links to {edition.full_course}, where every solution is shown."


def notes(edition: Edition) -> list[str]:
    return [
        *_missing_prerequisites(edition),
        *_changed_neighbours(edition),
        *_changed_closings(edition),
        *_still_public(edition),
    ]
