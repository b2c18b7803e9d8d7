"""The markup for what a pointer takes from a cell. What is not there is an error of one line."""

import re
import textwrap
from collections.abc import Callable, Sequence
from html import escape

from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from tools.slides import cells
from tools.slides.source import Command
from worked.errors import InputError
from worked.figures import ORANGE

THROUGH = " .. "
CODE_STYLE = "a11y-high-contrast-light"
_OUTLINE = re.compile(r";box-shadow:[^;]+")  # of a cell of a grid


def markdown(html: bool = False) -> MarkdownIt:
    """Maths is left as TeX, in an element of the class `math`, for the page to set."""
    parser = MarkdownIt("commonmark", {"html": html, "typographer": True})
    return parser.enable(["table", "smartquotes"]).use(dollarmath_plugin)


def _missing(command: Command, what: str) -> InputError:
    return InputError(f"{command.place}: cell {command.arguments[0]} has no {what}")


def _holding(command: Command, words: str, texts: Sequence[str], what: str) -> list[int]:
    """The places of the texts that have these words."""
    if places := [i for i, text in enumerate(texts) if words in text]:
        return places
    raise _missing(command, f"{what} with {words!r}" if words else what)


def _the_one(command: Command, texts: list[str]) -> str:
    words = " ".join(command.arguments[1:])
    first, *others = _holding(command, words, texts, command.kind)
    if others:
        raise InputError(
            f"{command.place}: cell {command.arguments[0]} has more than one such {command.kind}. "
            "After the id, quote something that only one has"
        )
    return texts[first]


def _chosen_lines(command: Command, lines: list[str]) -> list[str]:
    """Each argument is a line, or "a first line .. a last line", by some of its words."""
    chosen, rest = list[str](), lines
    for argument in command.arguments[1:]:
        opening, _, closing = argument.partition(THROUGH)
        what = "later line" if chosen else "line"
        first = _holding(command, opening, rest, what)[0]
        last = first + _holding(command, closing, rest[first:], "later line")[0]
        if chosen and first and command.kind == "code":
            chosen.append("")
        chosen += rest[first : last + 1]
        rest = rest[last + 1 :]
    return chosen or lines


def _listing(command: Command, text: str, language: str) -> str:
    if not text.strip():
        raise _missing(command, command.kind)
    lines = _chosen_lines(command, text.rstrip().split("\n"))
    marks = command.options.get("mark", [])
    marked = [i + 1 for words in marks for i in _holding(command, words, lines, "chosen line")]
    shown = textwrap.dedent("\n".join(lines))
    width = max(map(len, shown.split("\n")))
    formatter = HtmlFormatter(
        cssclass=f"listing {command.kind}", cssstyles=f"--characters: {width}", hl_lines=marked
    )
    return str(highlight(shown, get_lexer_by_name(language, stripnl=False), formatter))


def _picked(command: Command, option: str, tags: Sequence[Tag], names: list[str]) -> set[int]:
    what = "figure" if option == "part" else "row"
    picked = set()
    for words in command.options[option]:
        if option == "part" and words.isdecimal() and 1 <= int(words) <= len(tags):
            picked.add(int(words) - 1)
        else:
            picked.update(_holding(command, words, names, what))
    return picked


def _move_outlines(soup: BeautifulSoup) -> None:
    """From where the lesson has them in a grid, to the marked rows."""
    for cell in soup.select(".wt-grid td"):
        cell["style"] = _OUTLINE.sub("", str(cell["style"]))
    for cell in soup.select(".wt-grid .marked td"):
        cell["style"] = f"{cell['style']};box-shadow:inset 0 0 0 3px {ORANGE}"


def _trimmed(command: Command, markup: str) -> str:
    """Figures and tables, with only the parts and the rows that the options name."""
    soup = BeautifulSoup(markup, "html.parser")
    for option, selector in ("part", "figure"), ("row", "tbody tr"), ("mark", "tbody tr"):
        if option not in command.options:
            continue
        tags = soup.select(selector)
        picked = _picked(command, option, tags, [_name(tag) for tag in tags])
        for i, tag in enumerate(tags):
            if option == "mark" and i in picked:
                tag["class"] = "marked"
            elif option != "mark" and i not in picked:
                tag.extract()
    if "mark" in command.options:
        _move_outlines(soup)
    for option, selector in ("title", "figcaption"), ("note", ".wt-note"):
        if option in command.options:
            for tag in soup.select(selector):
                tag.extract()
    for link in soup.select("a"):
        link.unwrap()
    return str(soup)


def _name(tag: Tag) -> str:
    """A figure is known by its title or its alt text, and a row by all its words."""
    named = tag.select_one("figcaption, img") or tag
    return str(named.get("alt") or " ".join(named.get_text(" ").split()))


def _figure(command: Command, cell: NotebookNode) -> str:
    if command.arguments[1:]:
        raise InputError(f'{command.place}: choose among a cell\'s figures with part="its title"')
    if not (pictures := cells.pictures(cell)):
        raise _missing(command, "figure, but a slider" if cells.slider(cell)[1] else "figure")
    together = f'<div class="wt-row">{"".join(pictures)}</div>' if pictures[1:] else pictures[0]
    return f'<div class="wt">{_trimmed(command, together)}</div>'


def frames(command: Command, cell: NotebookNode) -> list[str]:
    """Each chosen frame of a slider, under a track that shows its value among the others."""
    label, drawn = cells.slider(cell)
    if not drawn:
        raise _missing(command, "slider")
    values = command.arguments[1:] or list(drawn)
    shown = []
    for i, value in enumerate(values):
        if value not in drawn:
            raise _missing(command, f"frame {value!r}. It has: {' | '.join(drawn)}")
        ticks = "".join(
            f'<button type="button" tabindex="-1" data-ahead="{j - i}">{escape(other)}</button>'
            for j, other in enumerate(values)
        )
        track = f'<div class="track"><span>{escape(label)}</span>{ticks}</div>'
        shown.append(f'{track}<div class="wt">{_trimmed(command, drawn[value])}</div>')
    return shown


def _formula(command: Command, cell: NotebookNode) -> str:
    return f'<div class="math block">{escape(_the_one(command, cells.formulas(cell)))}</div>'


def table_of(command: Command, cell: NotebookNode) -> str:
    return _the_one(command, cells.tables(cell))


def _table(command: Command, cell: NotebookNode) -> str:
    return _trimmed(command, markdown(html=True).render(table_of(command, cell)))


def _code(command: Command, cell: NotebookNode) -> str:
    return _listing(command, cells.code(cell), "python")


def _output(command: Command, cell: NotebookNode) -> str:
    return _listing(command, cells.printed(cell), "text")


SHOW: dict[str, Callable[[Command, NotebookNode], str]] = {
    "figure": _figure,
    "formula": _formula,
    "table": _table,
    "code": _code,
    "output": _output,
}
