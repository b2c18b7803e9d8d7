"""The outcome of grading one submission."""

from dataclasses import dataclass, field, replace
from typing import Any

from worked_grader import marking

TOTAL = "total"  # in an override, this stands for the whole mark


@dataclass
class Written:
    """A question that a person marks, and the student's answer to it."""

    name: str
    title: str
    question: str
    answer: str = ""


@dataclass
class Report:
    set_name: str = ""
    results: list[marking.Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on code outside the answers
    problem: str = ""  # why the file earns nothing
    failure: str = ""  # why it has no mark at all, through no fault of its own
    flags: list[str] = field(default_factory=list)  # what the instructor should look into
    code: dict[str, str] = field(default_factory=dict)  # that earned each exercise's result
    worth: dict[str, float] = field(default_factory=dict)  # each exercise and written question
    written: list[Written] = field(default_factory=list)
    overrides: dict[str, tuple[float, str]] = field(default_factory=dict)  # points, and a note
    old_page: str = ""  # the feedback of a run of version 1, which kept nothing else of it
    lateness: str = ""  # in words, if the file came after the deadline
    late_points: float = 0  # the penalty for that

    @property
    def points(self) -> dict[str, float]:
        earned = {result.exercise: result.points for result in self.results}
        return earned | {k: points for k, (points, _) in self.overrides.items() if k in self.worth}

    @property
    def total_is_overridden(self) -> bool:
        return TOTAL in self.overrides and TOTAL not in self.worth

    @property
    def taken_off(self) -> float:
        """For lateness. No mark goes below zero, and an overridden total is final."""
        if self.total_is_overridden:
            return 0
        return min(self.late_points, sum(self.points.values()))

    @property
    def late_remark(self) -> str:
        if not self.taken_off:
            return self.lateness
        points = "point" if self.taken_off == 1 else "points"
        return f"{self.lateness}: {self.taken_off:g} {points} off"

    @property
    def score(self) -> float | None:
        if self.total_is_overridden:
            return self.overrides[TOTAL][0]
        return None if self.failure else round(sum(self.points.values()) - self.taken_off, 2)

    @property
    def max_score(self) -> float:
        return sum(self.worth.values())

    @property
    def unmarked(self) -> list[str]:
        """The written questions that the score still waits for."""
        if self.total_is_overridden:
            return []
        return [one.name for one in self.written if one.name not in self.overrides]

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Report":
        results = [marking.Result(**result) for result in fields["results"]]
        written = [Written(**one) for one in fields["written"]]
        return replace(Report(**fields), results=results, written=written)
