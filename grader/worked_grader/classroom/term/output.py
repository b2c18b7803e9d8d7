"""The term's two sheets and its page."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from worked.errors import InputError
from worked.models.storage import write_atomically
from worked_grader.classroom.gradebook.results import near
from worked_grader.classroom.output.pages import render
from worked_grader.classroom.output.stored import RECORD
from worked_grader.classroom.sheets import Cells, as_csv
from worked_grader.classroom.term.notices import ADVICE
from worked_grader.classroom.term.plan import Group
from worked_grader.classroom.term.standings import Mark, exact
from worked_grader.classroom.term.terms import Term
from worked_grader.classroom.term.totals import Standing, percent
from worked_grader.classroom.term.weeks import Week

SHEET, PREVIOUS, SOURCES, PAGE = "term.csv", "term.previous.csv", "marks.csv", "term.html"


def check_out(out: Path, export: Path | None) -> None:
    """Refuse a folder in which the term's files would replace somebody else's."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out must be a folder, but {out} is a file")
    if (out / RECORD).exists():
        raise InputError(f"--out {out} holds a week's marks. Give the term a folder of its own")
    for name in (SHEET, PREVIOUS, SOURCES):
        is_the_export = export is not None and export.resolve() == (out / name).resolve()
        if (out / name).exists() and (is_the_export or not (out / PAGE).exists()):
            raise InputError(f"{out / name} would be written over. Choose another --out")


def _shown_groups(term: Term) -> list[Group]:
    """A single group's mean is the total."""
    return term.plan.groups if len(term.plan.groups) > 1 else []


def _status(standing: Standing) -> str:
    said = {"left": standing.left, "behind": standing.behind, "not final": standing.unmarked}
    return ", ".join(word for word, holds in said.items() if holds)


def _sheet(term: Term) -> Iterator[Cells]:
    """A row for each student, in percent."""
    groups = [group.name for group in _shown_groups(term)]
    names = [week.name for week in term.weeks]
    means = [f"{name} (group)" for name in groups]  # a folder may have the same name
    yield ["student", "name", "total", "status", *means, *names, "dropped", "missing", "behind"]
    for one in term.standings:
        total = "" if one.total is None else percent(one.total)
        cells: Cells = [one.person.id, one.person.name, total, _status(one)]
        cells += [percent(one.groups[name]) if name in one.groups else "" for name in groups]
        for mark in one.marks.values():
            cells.append(mark.status if mark.share is None else percent(mark.share))
        dropped = [name for name in names if name in one.dropped]
        yield [*cells, "; ".join(dropped), "; ".join(one.missing), "; ".join(one.behind)]


def _feedback(week: Week, mark: Mark, out: Path) -> str:
    """The page of the file behind a mark, from the term's folder."""
    page = week.folder.resolve() / mark.row.entry.page if mark.row else None
    return near(str(page), out) if page and page.is_file() else ""


def _sources(term: Term, out: Path) -> Iterator[Cells]:
    """A row for each mark."""
    about = ["student", "name", "folder", "set", "status", "points", "out_of", "counts"]
    yield [*about, "source", "file", "feedback", "remarks"]
    for one in term.standings:
        for week in term.weeks:
            mark = one.marks[week.name]
            cells: Cells = [one.person.id, one.person.name, week.name, week.marks.set_name]
            if mark.points is None:
                cells += [mark.status, "", "", "no"]
            else:
                counts = "dropped" if week.name in one.dropped else "yes"
                cells += [mark.status, mark.points, mark.out_of, counts]
            file = mark.row.entry.path if mark.row else ""
            yield [*cells, mark.source, file, _feedback(week, mark, out), mark.remarks]


def rules(term: Term) -> list[str]:
    """How the total is made, in a line for each group."""
    whole = sum(exact(group.weight) for group in term.plan.groups)
    lines = []
    for group in term.plan.groups:
        names = [
            f"{name} (×{group.weights[name]:g})" if name in group.weights else name
            for name in group.folders
        ]
        line = ", ".join(names)
        if group.by_points:
            line += ", weighted by their points"
        if group.drop:
            line += f", with the lowest {group.drop} dropped"
        if _shown_groups(term):
            line = f"{group.name}, {percent(exact(group.weight) / whole):g}%: {line}"
        lines.append(line)
    return lines


def _page(term: Term, notices: dict[str, list[str]], out: Path) -> bytes:
    present = [one for one in term.standings if not one.left]
    totals = [one.total for one in present if one.total is not None]
    return render(
        "term.html",
        title="The term's marks",
        term=term,
        present=len(present),
        middle=median(totals) if totals else None,
        rules=rules(term),
        groups=_shown_groups(term),
        notices=notices,
        advice=ADVICE,
        percent=percent,
        status=_status,
        page_of=lambda week, mark: _feedback(week, mark, out),
    )


def write_term(term: Term, notices: dict[str, list[str]], out: Path) -> None:
    """The page comes first, since it marks the folder as a term's."""
    files = {
        PAGE: _page(term, notices, out),
        SOURCES: as_csv(_sources(term, out)),
        SHEET: as_csv(_sheet(term)),
    }
    if (out / SHEET).exists() and (earlier := (out / SHEET).read_bytes()) != files[SHEET]:
        write_atomically(out / PREVIOUS, earlier)
    for name, data in files.items():
        write_atomically(out / name, data)
