"""The assignment that a folder is for: its set, its export and its column."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from worked.errors import InputError
from worked_grader.classroom.gradebook.export import Gradebook


@dataclass(frozen=True)
class Assignment:
    """What turns files' grades into students' marks. A folder keeps it from run to run."""

    set_name: str | None = None
    export_name: str | None = None
    export: str | None = None  # its text
    column: str | None = None
    due: str | None = None  # written as Blackboard writes a time
    zip_encoding: str = "cp437"  # of the names in a zip, where they are not UTF-8
    exports_seen: list[str] = field(default_factory=list)  # a digest of each, with its time
    late_penalty: float = 0  # in percent of the set's points: for each day, or once
    late_limit: float = 100  # the most that it comes to
    due_zone: str | None = None
    files_zone: str | None = None  # of the times in the files' names

    @cached_property
    def gradebook(self) -> Gradebook | None:
        if self.export is None:
            return None
        return Gradebook(self.export_name or "", self.export, self.column)

    def with_export(self, path: Path, text: str) -> "Assignment":
        """Refuses a file that a newer export has replaced: it lacks the marks entered since."""
        digest = hashlib.sha256(f"{path.stat().st_mtime_ns} {text}".encode()).hexdigest()
        if digest not in self.exports_seen:
            seen = [*self.exports_seen, digest]
            return replace(self, export_name=path.name, export=text, exports_seen=seen)
        if text != self.export:
            raise InputError(
                f"{path} is an older export than {self.export_name}, which this folder was given "
                "later. Export the gradebook again, or leave out --gradebook"
            )
        return self
