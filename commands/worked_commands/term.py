"""worked term"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worked.errors import InputError, require
from worked_commands.grade import MAX_SHEET_MB, read_if_there
from worked_commands.locks import locked
from worked_commands.text_input import read_text

if TYPE_CHECKING:  # the grader is imported only when the command runs
    from worked_grader.classroom.term.plan import Plan
    from worked_grader.classroom.term.terms import Term

MAX_PLAN_MB = 1


def _plan(paths: list[Path], drop: int | None, behind: float | None) -> "Plan":
    from worked_grader.classroom.term.plan import BEHIND, plan_of_folders, read_plan

    if len(paths) > 1 or not paths[0].is_file():
        return plan_of_folders(paths, drop or 0, BEHIND if behind is None else behind)
    if drop is not None or behind is not None:
        raise InputError(f"with {paths[0]}, give drop and behind in that file, and not as options")
    return read_plan(paths[0], read_text(paths[0], MAX_PLAN_MB))


def _tell(added: "Term", notices: dict[str, list[str]], out: Path) -> None:
    from worked_commands.grade_report import some
    from worked_grader.classroom.term.notices import ADVICE, BEHIND
    from worked_grader.classroom.term.output import PAGE, SHEET, SOURCES, rules

    print(f"The totals of {len(added.standings)} students are made of:{some(rules(added), PAGE)}")
    if BEHIND not in notices:
        print("Nobody is falling behind.")
    for title, lines in notices.items():
        print(f"{title}:{some(lines, PAGE)}")
        if title in ADVICE:
            print(f"  {ADVICE[title]}")
    for title, name in {"Sheet": SHEET, "Sources": SOURCES, "Page": PAGE}.items():
        print(f"{title + ':':9} {out / name}")


def term(
    paths: Annotated[
        list[Path],
        typer.Argument(help="The weeks' folders, or one TOML file that groups and weighs them."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the term's marks go.")],
    drop: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Leave out each student's N lowest.")
    ] = None,
    behind: Annotated[
        int | None,
        typer.Option(min=0, max=100, metavar="PERCENT", help="Under this is behind. At first, 60."),
    ] = None,
    gradebook: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new export: today's class, and marks changed there."),
    ] = None,
) -> None:
    """Add up the folders that `worked grade` wrote, and show who is falling behind.

    It only reads those folders. DIR/changes.csv excuses a student, or says that one has left.
    """
    require("jinja2", "grade")
    from worked_grader.classroom.output.folder import begin_sheet
    from worked_grader.classroom.term import changes, output
    from worked_grader.classroom.term.notices import notices
    from worked_grader.classroom.term.terms import Export, add_up
    from worked_grader.classroom.term.weeks import read_week

    plan = _plan(paths, drop, behind)
    output.check_out(out, gradebook)
    folders = {name: path for group in plan.groups for name, path in group.folders.items()}
    weeks = [read_week(name, folder, read_if_there) for name, folder in folders.items()]
    export = Export(gradebook.name, read_text(gradebook, MAX_SHEET_MB)) if gradebook else None
    with locked(out):
        sheet = out / changes.CHANGES
        begin_sheet(sheet, changes.COLUMNS)  # first, since an error may ask for a line in it
        rosters = [export.name] if export else []
        changed = changes.read_changes(str(sheet), read_if_there(sheet), list(folders), rosters)
        added = add_up(plan, weeks, changed, export)
        listed = notices(added)
        output.write_term(added, listed, out)
    _tell(added, listed, out)
