"""A spreadsheet that is saved as text: reading one, and keeping its cells as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from worked.errors import InputError

Cells: TypeAlias = list[str | float]

_SEP_LINE = re.compile(r'(?i)\s*(?P<line>"?sep=(?P<delimiter>[,;\t|])"?[,;\t ]*)(?=\r?\n|\Z)')
_FORMULA = tuple("=+-@＝＋－＠")


@dataclass(frozen=True)
class Sheet:
    name: str
    header: list[str]
    rows: dict[int, list[str]]  # by the line that each ends on; none is empty

    @cached_property
    def _titles(self) -> list[str]:
        return [title.strip().casefold() for title in self.header]

    def column(self, *titles: str) -> int | None:
        """The place of the first of these titles that the sheet has, in whatever case."""
        for title in titles:
            if title.casefold() in self._titles:
                return self._titles.index(title.casefold())
        return None

    def cell(self, row: list[str], title: str) -> str:
        """What a row has under this title. Nothing, if the sheet has no such column."""
        place = self.column(title)
        return "" if place is None else row[place].strip()


def _delimiter(text: str) -> tuple[str, str]:
    """The delimiter, and the text without Excel's `sep=;` line. Line numbers do not change."""
    if declared := _SEP_LINE.match(text):
        return declared["delimiter"], text[: declared.start("line")] + text[declared.end() :]
    header = text.lstrip().partition("\n")[0]
    outside_quotes = re.sub(r'"[^"]*"', "", header)
    return max(",;\t", key=outside_quotes.count), text


def read_sheet(name: str, text: str) -> Sheet:
    """Commas, semicolons or tabs, whichever the header has. Every cell stays text."""
    delimiter, text = _delimiter(text)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    rows = {}
    try:
        for row in reader:
            if any(map(str.strip, row)):
                rows[reader.line_num] = row
    except csv.Error as error:
        line = max(rows, default=0) + 1
        raise InputError(f"{name} has a damaged quote at or after line {line} ({error})") from None
    header = rows.pop(min(rows)) if rows else []
    return Sheet(name, header, rows)


def read_records(name: str, text: str, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """The rows of a sheet that an instructor fills in, each with its line for a message.

    The cells are in the order of `columns`. The last of those is a note, and may be left out.
    """
    sheet = read_sheet(name, text)
    places = [*map(sheet.column, columns)]
    if sheet.header and None in places[:-1]:
        raise InputError(f"the first line of {name} must be {','.join(columns)}")
    last = len(sheet.header) - 1
    for line, row in sheet.rows.items():
        where = f"line {line} of {name}"
        beyond = [cell for cell in row[last + 1 :] if cell]
        padded = row + [""] * last
        *cells, note = ("" if place is None else padded[place].strip() for place in places)
        # A note may have been typed with commas in it. But 2,5 must not pass for 2.
        if beyond and (places[-1] != last or note.isdigit()):
            raise InputError(f"{where} has more cells than the header. Write 2,5 as 2.5")
        yield where, [*cells, ",".join([note, *beyond])]


def number(text: str) -> float | None:
    """Points, with a decimal point or a decimal comma. None for anything else."""
    plain = re.fullmatch(r"\s*(\d{1,6}([.,]\d*)?|[.,]\d+)\s*", text)
    return float(text.replace(",", ".")) if plain else None


def as_text(value: str) -> str:
    """A spreadsheet runs a cell that looks like a formula, unless an apostrophe leads it."""
    value = re.sub(r"[\x00-\x1f]", " ", value)
    return f"'{value}" if value.lstrip().startswith(_FORMULA) else value


def _as_cell(value: str | float) -> str | float:
    if isinstance(value, str):
        return as_text(value)
    return int(value) if value == int(value) else value


def as_csv(rows: Iterable[Cells]) -> bytes:
    """With a byte order mark, without which Excel misreads every name that is not ASCII."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_as_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def as_written(cell: str) -> str:
    """What `as_text` was given."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(_FORMULA) else cell
