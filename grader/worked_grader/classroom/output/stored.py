"""What a folder remembers from run to run: run.json and results.json. See docs/formats.md."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from worked.errors import InputError
from worked.models.storage import check_version, write_atomically
from worked_grader.classroom.gradebook.assignment import Assignment
from worked_grader.classroom.gradebook.history import History
from worked_grader.classroom.gradebook.results import FEEDBACK, Entry, near
from worked_grader.classroom.output import version_1
from worked_grader.classroom.reports import Report
from worked_grader.classroom.settings import Settings

GRADES, RECORD, RESULTS = "grades.csv", "run.json", "results.json"
VERSION = 4
# The settings that later runs take over, each with the types that it may have.
REMEMBERED: dict[str, tuple[type, ...]] = {
    "seed": (int,),
    "timeout": (float, int),
    "memory_mb": (int,),
    "private": (str, type(None)),
    "site": (str, type(None)),
}


@dataclass(frozen=True)
class Stored:
    """What the earlier runs into a folder left."""

    entries: list[Entry] = field(default_factory=list)
    assignment: Assignment = field(default_factory=Assignment)
    history: History | None = field(default_factory=History)  # None before version 3


def _is_whole(record: dict[str, Any]) -> bool:
    given = REMEMBERED.keys() & record.keys()
    types_fit = all(type(record[name]) in REMEMBERED[name] for name in given)
    return types_fit and record.get("seed", -1) >= 0


def read_record(out: Path) -> dict[str, Any]:
    """The settings of the run that `out` holds. With no run there, there are none."""
    path = out / RECORD
    if not path.exists():
        return {}
    record = None
    with suppress(ValueError):
        record = json.loads(path.read_bytes())
    if isinstance(record, dict) and record.get("format") == "grading":
        check_version(path, record, VERSION)
        if _is_whole(record):
            return record
    raise InputError(f"{path} is not the record of a grading run. Choose another --out")


def write_record(out: Path, settings: Settings) -> None:
    record: dict[str, Any] = {"format": "grading", "version": VERSION}
    record |= {name: getattr(settings, name) for name in REMEMBERED}
    record["private_near"] = settings.private and near(str(settings.private), out)
    write_atomically(out / RECORD, json.dumps(record, indent=2, default=str).encode())


def private_folder(out: Path, record: dict[str, Any]) -> Path | None:
    """The last run's private folder, which may have been moved along with `out`."""
    if not record.get("private"):
        return None
    places = [Path(record["private"])]
    if record.get("private_near"):
        places.append(out / str(record["private_near"]))
    for place in places:
        if place.is_dir():
            return place
    raise InputError(
        f"{out} was graded with --private {places[0]}, which is no longer there. "
        "Say where it is now with --private"
    )


def _with_attempts(entries: Sequence[Entry]) -> list[Entry]:
    """Before version 3, an entry did not name its attempt."""
    return [replace(entry, attempt=entry.page) for entry in entries]


def _entry(fields: dict[str, Any]) -> Entry:
    entry = replace(Entry(**fields), report=Report.from_json(fields["report"]))
    if Path(entry.page).parent != Path(FEEDBACK):
        raise ValueError(f"{entry.page} is not a page of feedback")
    return entry


def _from_json(fields: dict[str, Any]) -> Stored:
    entries = [_entry(one) for one in fields["files"]]
    assignment = Assignment(**fields["assignment"])
    if "history" not in fields:
        return Stored(_with_attempts(entries), assignment, history=None)
    return Stored(entries, assignment, History.from_json(fields["history"]))


def read_results(out: Path, record: dict[str, Any], private: Path | None) -> Stored:
    path = out / RESULTS
    if not path.exists() and record.get("version", 1) == 1:
        if not record or not (out / GRADES).exists():
            return Stored()
        text = (out / GRADES).read_text("utf-8-sig", "replace")
        entries = version_1.read_entries(out / GRADES, text, private)
        return Stored(_with_attempts(entries), history=None)
    try:
        return _from_json(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        raise InputError(
            f"{path}, which holds the earlier marks, is missing or damaged. "
            "Grade the whole class into a new folder, with a copy of overrides.csv"
        ) from None


def write_results(
    out: Path, entries: Sequence[Entry], assignment: Assignment, history: History
) -> None:
    fields = {
        "assignment": asdict(assignment),
        "files": [asdict(entry) for entry in entries],
        "history": asdict(history),
    }
    write_atomically(out / RESULTS, json.dumps(fields).encode())
