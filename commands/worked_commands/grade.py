"""worked grade, and worked gradescope"""

import math
import os
import secrets
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worked.errors import InputError, require
from worked_commands.locks import locked
from worked_commands.text_input import read_text

if TYPE_CHECKING:  # the grader is imported only when one of these commands runs
    from worked_grader.classroom.gradebook.assignment import Assignment
    from worked_grader.classroom.settings import Settings

TIMEOUT, MEMORY_MB = 10.0, 1000
MAX_SHEET_MB = 20

Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help=f"The limit for each exercise. At first, {TIMEOUT:g}."),
]
Memory = Annotated[
    int | None,
    typer.Option(metavar="MB", min=200, help=f"The limit for each kernel. At first, {MEMORY_MB}."),
]
Seed = Annotated[
    int | None,
    typer.Option(min=0, max=2**32 - 1, help="Draw the same inputs as the run that had this seed."),
]
Private = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder of your own masters and checks.")
]
Site = Annotated[
    str | None, typer.Option(metavar="URL", help="The course's site, for links in the feedback.")
]


def _require_extra() -> None:
    for module in ("IPython", "cloudpickle", "psutil", "jinja2"):
        require(module, "grade")


def _settings(
    seed: int | None, timeout: float, memory: int, private: Path | None, site: str | None
) -> "Settings":
    from worked_grader.classroom.settings import Settings

    if not 0 < timeout < math.inf:
        raise InputError(f"--timeout must be a positive number of seconds, but is {timeout:g}")
    if site is not None and not site.startswith(("https://", "http://")):
        raise InputError(f"--site must start with https:// or http://, but is {site!r}")
    seed = secrets.randbelow(10**9) if seed is None else seed
    return Settings(seed, timeout, memory, private and private.resolve(), site)


def _remembered(
    out: Path,
    record: dict[str, Any],
    seed: int | None,
    timeout: float | None,
    memory: int | None,
    private: Path | None,
    site: str | None,
) -> "Settings":
    """An option that is left out is what it was in the folder's last run."""
    from worked_grader.classroom.output.stored import private_folder

    return _settings(
        seed=record.get("seed") if seed is None else seed,
        timeout=record.get("timeout", TIMEOUT) if timeout is None else timeout,
        memory=memory or record.get("memory_mb", MEMORY_MB),
        private=private or private_folder(out, record),
        site=record.get("site") if site is None else site,
    )


def _changed(assignment: "Assignment", export: Path | None, **options: Any) -> "Assignment":
    """What the folder remembers, with the options that were given this time."""
    from worked_grader.classroom.gradebook.deadlines import check_deadline

    column, due = options["column"], options["due"]
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    assignment = replace(assignment, **given)
    if export is not None:
        assignment = assignment.with_export(export, read_text(export, MAX_SHEET_MB))
    book = assignment.gradebook
    if (export or column) and book and book.refusal:
        raise InputError(
            f"{book.column!r} of {assignment.export_name} takes no marks: {book.refusal}"
        )
    if column and book is None:
        raise InputError("--column needs --gradebook, the export that has that column")
    if due and not (book and book.platform.needs_due):
        raise InputError("--due needs Blackboard's --gradebook. The others say what was late")
    check_deadline(assignment)
    return assignment


def _only_set(names: list[str]) -> str | None:
    """To take just the last would give zero to every notebook of the others."""
    if len(set(names)) > 1:
        raise InputError("--set takes one set. Give each set its own assignment, and its own --out")
    return names[0] if names else None


def read_if_there(path: Path) -> str:
    """The text of a sheet that the instructor fills in."""
    return read_text(path, MAX_SHEET_MB) if path.exists() else ""


def _percent(text: str) -> float:
    from worked_grader.classroom.sheets import number

    value = number(text.strip().removesuffix("%"))
    if value is None or value > 100:
        raise typer.BadParameter(f"give a percentage from 0 to 100, such as 10, and not {text!r}")
    return value


def _for_late_work(**options: Any) -> Any:
    return typer.Option(rich_help_panel="Late work, which DIR remembers", **options)


def _for_the_platform(*names: str, **options: Any) -> Any:
    return typer.Option(*names, rich_help_panel="The assignment, which DIR remembers", **options)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def grade(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Notebooks, folders or zips. With none, DIR's own marks are used."),
    ] = None,
    timeout: Timeout = None,
    memory: Memory = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=64, help="Kernels at once. One a core, up to 8.")
    ] = None,
    seed: Seed = None,
    private: Private = None,
    site: Site = None,
    zip_encoding: Annotated[
        str | None,
        typer.Option(help="For names in a zip that are not UTF-8, such as cp932 or gbk."),
    ] = None,
    unconfined: Annotated[
        bool,
        typer.Option(
            "--unconfined", help="Give the students' code your rights. Only on a throwaway machine."
        ),
    ] = False,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Take a file and its mark out of DIR. May be repeated."),
    ] = None,
    replace_marks: Annotated[
        bool,
        typer.Option("--replace-marks", help="Replace the export's marks that DIR did not write."),
    ] = False,
    sets: Annotated[
        list[str] | None,
        _for_the_platform("--set", metavar="SET", help="Just one. Any other notebook gets zero."),
    ] = None,
    gradebook: Annotated[
        Path | None,
        _for_the_platform(metavar="FILE", help="The export from Canvas, Moodle or Blackboard."),
    ] = None,
    column: Annotated[
        str | None, _for_the_platform(metavar="NAME", help="The export's column for these marks.")
    ] = None,
    due: Annotated[
        datetime | None,
        _for_late_work(
            formats=["%Y-%m-%d %H:%M"],
            metavar="'YYYY-MM-DD HH:MM'",
            help="For Blackboard, whose files do not say if they are late.",
        ),
    ] = None,
    due_zone: Annotated[
        str | None, _for_late_work(metavar="ZONE", help="Of --due, such as America/New_York.")
    ] = None,
    files_zone: Annotated[
        str | None,
        _for_late_work(metavar="ZONE", help="Of the times in the files' names, if it is another."),
    ] = None,
    late_penalty: Annotated[
        float | None,
        _for_late_work(
            parser=_percent,
            metavar="PERCENT",
            help="Of the set's points, for each day that has begun. In Canvas, once.",
        ),
    ] = None,
    late_limit: Annotated[
        float | None,
        _for_late_work(parser=_percent, metavar="PERCENT", help="The most that is taken off."),
    ] = None,
) -> None:
    """Grade a class's notebooks: marks for the gradebook, feedback for each student, and a summary.

    DIR remembers the seed, the limits, --private, --site and the assignment for its later runs.

    Each notebook runs confined: it cannot reach your files, the other notebooks or the network.
    """
    from worked_grader.classroom.gradebook import overrides, penalties, results
    from worked_grader.classroom.output import folder, stored
    from worked_grader.classroom.submissions import finding

    paths, set_name = paths or [], _only_set(sets or [])
    folder.check_apart(paths, out, gradebook)
    with locked(out):
        record = stored.read_record(out)
        if not paths and not record:
            raise InputError(f"{out} holds no marks yet. Name the notebooks, folders or zips")
        settings = _remembered(out, record, seed, timeout, memory, private, site)
        settings = replace(settings, confined=not unconfined)
        before = stored.read_results(out, record, settings.private)
        before = replace(before, entries=results.remove(before.entries, remove or []))
        assignment = _changed(
            before.assignment,
            gradebook,
            set_name=set_name,
            column=column,
            zip_encoding=zip_encoding,
            due=f"{due:%Y-%m-%d-%H-%M-59}" if due else None,
            due_zone=due_zone,
            files_zone=files_zone,
            late_penalty=late_penalty,
            late_limit=late_limit,
        )
        if replace_marks and assignment.gradebook is None:
            raise InputError("--replace-marks needs --gradebook, the export that has those marks")

        skip = [out, gradebook] if gradebook else [out]
        found = finding.find_submissions(paths, skip, assignment.zip_encoding)
        joined = results.join(before.entries, found, paths, out)
        path = out / folder.OVERRIDES
        changes = overrides.read_overrides(str(path), read_if_there(path))
        path = out / folder.EXTENSIONS
        extensions = penalties.read_extensions(str(path), read_if_there(path))

        _require_extra()  # last, since it is slow to import
        from worked_commands.grade_report import tell
        from worked_grader.classroom.classes import ClassRun

        run = ClassRun(
            out, before, joined, settings, assignment, changes, extensions, replace_marks
        )
        outcome = run.grade(jobs or min(_cores(), 8))
    raise typer.Exit(tell(run, outcome))


def gradescope(
    name: Annotated[str, typer.Argument(metavar="SET", help="Such as 01-softmax.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip to write.")],
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The limit for each exercise.")
    ] = TIMEOUT,
    memory: Annotated[
        int, typer.Option(metavar="MB", min=200, help="The limit for each kernel.")
    ] = 500,
    seed: Seed = None,
    private: Private = None,
    site: Site = None,
) -> None:
    """Write a Gradescope autograder for one set of exercises."""
    settings = _settings(seed, timeout, memory, private, site)
    _require_extra()
    from worked_grader.classroom.gradescope import export
    from worked_grader.classroom.submissions.written import worth

    chosen = export(name, out, settings)
    print(f"Wrote {out}. Upload it to a programming assignment worth {chosen.points:g} points.")
    if written := [name for name in worth(chosen) if name not in chosen.exercises]:
        print(f"It leaves the written questions to you: {', '.join(written)}.")
