"""Adding marks up, in exact fractions, and telling who is falling behind."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from worked_grader.classroom.term.people import Person
from worked_grader.classroom.term.plan import Group, Plan
from worked_grader.classroom.term.standings import Mark, exact

RECENT = 2  # marks in a row that are under the line


def weighted_mean(shares: Mapping[str, Fraction], weights: Mapping[str, Fraction]) -> Fraction:
    total = sum((weights[name] * share for name, share in shares.items()), Fraction(0))
    return total / sum(weights[name] for name in shares)


def to_drop(
    shares: Mapping[str, Fraction], weights: Mapping[str, Fraction], count: int
) -> set[str]:
    """The marks whose loss leaves the highest mean. One always stays.

    With equal weights these are the lowest. Otherwise a low mark that weighs little may hurt less
    than a fair one that weighs much. So drop those that pull the mean down most, and repeat with
    the new mean until it stops rising (Dinkelbach's method).
    """
    count = min(count, len(shares) - 1)
    mean = weighted_mean(shares, weights)
    while True:
        pull = {name: weights[name] * (share - mean) for name, share in shares.items()}
        dropped = set(sorted(pull, key=pull.__getitem__)[:count])
        kept = {name: share for name, share in shares.items() if name not in dropped}
        new_mean = weighted_mean(kept, weights)
        if new_mean == mean:
            return dropped
        mean = new_mean


def percent(share: Fraction) -> float:
    """With two decimals. A half is rounded up, as a spreadsheet does."""
    return int(share * 10_000 + Fraction(1, 2)) / 100


@dataclass(frozen=True)
class Standing:
    """One student's term."""

    person: Person
    marks: dict[str, Mark]  # by folder
    dropped: set[str]
    groups: dict[str, Fraction]  # only those in which a mark counts
    total: Fraction | None
    left: bool
    behind: list[str]  # the reasons

    @property
    def missing(self) -> list[str]:
        return [name for name, mark in self.marks.items() if mark.is_missing]

    @property
    def unmarked(self) -> list[str]:
        return [name for name, mark in self.marks.items() if mark.status == "not marked yet"]


def _shares(group: Group, marks: Mapping[str, Mark]) -> dict[str, Fraction]:
    return {name: share for name in group.folders if (share := marks[name].share) is not None}


def _reasons(plan: Plan, marks: Mapping[str, Mark], total: Fraction | None) -> list[str]:
    """Dropping can hide that a student has stopped, so their latest marks are looked at too."""
    line = exact(plan.behind) / 100
    reasons = []
    if total is not None and total < line:
        reasons.append(f"the total is {percent(total):g}%")
    for group in plan.groups:
        latest = dict(list(_shares(group, marks).items())[-RECENT:])
        if len(latest) == RECENT and all(share < line for share in latest.values()):
            each = [
                f"{name} is {'missing' if marks[name].is_missing else f'{percent(share):g}%'}"
                for name, share in latest.items()
            ]
            reasons.append(" and ".join(each))
    return reasons


def standing_of(
    person: Person, marks: dict[str, Mark], plan: Plan, points: Mapping[str, float], left: bool
) -> Standing:
    """`points` has those of each folder's set."""
    dropped: set[str] = set()
    groups = {}
    for group in plan.groups:
        if shares := _shares(group, marks):
            given = points if group.by_points else group.weights
            weights = {name: exact(given.get(name, 1)) for name in shares}
            dropped |= to_drop(shares, weights, group.drop)
            kept = {name: share for name, share in shares.items() if name not in dropped}
            groups[group.name] = weighted_mean(kept, weights)
    weights = {group.name: exact(group.weight) for group in plan.groups}
    total = weighted_mean(groups, weights) if groups else None
    behind = [] if left else _reasons(plan, marks, total)
    return Standing(person, marks, dropped, groups, total, left, behind)
