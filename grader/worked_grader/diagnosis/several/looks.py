"""A quick look at what an edited answer does on a case: its result, and its milestones."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from worked_grader.calls import Outcome
from worked_grader.diagnosis.program import Source
from worked_grader.diagnosis.recording import RecordedMaster
from worked_grader.diagnosis.several.milestones import MAX_VALUES, Milestones, Reached, flat
from worked_grader.diagnosis.trees import altered, fill, is_value, mapped, statement, written_to
from worked_grader.diagnosis.trials import Trials
from worked_grader.values import Plain, first_difference, leaves

_COMPUTING = ast.Call | ast.BinOp | ast.Compare | ast.Subscript


@dataclass(frozen=True)
class Look:
    outcome: Outcome
    right: bool
    reached: Reached
    parts: Reached  # those of them that are parts of the result
    nearness: float  # of the result to the right one, from 0 for an error to 1

    def has_result_of(self, other: "Look") -> bool:
        ours, theirs = self.outcome, other.outcome
        return ours.raised == theirs.raised and not first_difference(ours.value, theirs.value, 1e-9)


def _items(value: Plain) -> list[Any]:
    return [x for leaf in leaves(value) for x in (leaf if isinstance(leaf, str) else [leaf])]


def _likeness(want: Any, got: Any) -> float:
    if isinstance(want, float) and isinstance(got, int | float) and want != got:
        gap = abs(want - got) / (abs(want) + abs(got))
        return 1.0 if gap < 1e-6 else 0.6 * (1 - gap**0.5) if gap <= 1 else 0.0
    return float(want == got)


def _nearness(expected: list[Any], outcome: Outcome) -> float:
    """Only a guide to the search. Results of two lengths are lined up at each end in turn."""
    if outcome.raised:
        return 0.0
    got = _items(outcome.value)
    alike = sum(map(_likeness, expected, got))
    if len(got) == len(expected):
        return 0.3 + 0.7 * alike / max(len(got), 1)
    alike += sum(map(_likeness, expected[::-1], got[::-1]))
    return 0.1 + 0.3 * alike / max(len(got), len(expected))


class Watcher:
    """Unlike `Recorded`, it keeps values without their places, which is several times faster."""

    def __init__(self, trials: Trials) -> None:
        self.trials, self.master = trials, RecordedMaster(trials)
        self.extras = {"_saw": self._saw}
        self._seen: list[Any] | None = None
        self._watched: dict[ast.AST, Any] = {}
        self._milestones: dict[int, Milestones] = {}
        self._expected: dict[int, list[Any]] = {}

    def _saw(self, value: Any) -> Any:
        if self._seen is not None and len(self._seen) < MAX_VALUES:
            self._seen.append(flat(value))
        return value

    def watched(self, node: Any) -> Any:
        """`node` with calls that keep its values. It needs `extras` to run."""
        if isinstance(node, ast.pattern | ast.arguments | ast.Constant | ast.Name):
            return node
        if node not in self._watched:
            new = mapped(node, self.watched)
            if isinstance(node, ast.Expr):  # its value is thrown away
                new = altered(node, value=mapped(node.value, self.watched))
            if isinstance(node, _COMPUTING) and is_value(node):
                new = fill("_saw(E)", E=new)
            elif isinstance(node, ast.Assign | ast.AugAssign) and (name := written_to(node)):
                new = [new, statement(fill("_saw(E)", E=name))]
            self._watched[node] = new
        return self._watched[node]

    def build(self, roots: Mapping[Source, ast.FunctionDef], **extras: Any) -> Any:
        edited = {source: self.watched(root) for source, root in roots.items()}
        return self.trials.build(edited, **self.extras, **extras)

    def milestones(self, i: int) -> Milestones:
        if i not in self._milestones:
            evidence, run = self.trials.evidence, self.master.on(i)
            self.trials.budget.spend(20 * len(run.notes))
            self._milestones[i] = Milestones(run, self.master.own, evidence.cases[i].arguments)
            self._expected[i] = _items(evidence.predict((), i).value)
        return self._milestones[i]

    def outcome(self, function: Any, i: int) -> Outcome:
        """An answer that stopped early at an error may need more steps once it is repaired."""
        slack = 4 if self.trials.outcomes[i].raised else 1
        return self.trials.run(function, i, self.trials.evidence.cases[i].arguments, slack)

    def is_right(self, function: Any, i: int) -> bool:
        return self.trials.evidence.is_right(i, self.outcome(function, i))

    def look(self, function: Any, i: int) -> Look:
        milestones = self.milestones(i)
        seen: list[Any] = []
        self._seen = seen
        try:
            outcome = self.outcome(function, i)
        finally:
            self._seen = None
        numbers = sum(len(value) for value in seen)
        self.trials.budget.spend(100 + 4 * len(seen) + numbers // 4 + 3 * len(self._expected[i]))
        right = self.trials.evidence.is_right(i, outcome)
        nearness = 1.0 if right else _nearness(self._expected[i], outcome)
        parts = self._right_parts(i, outcome.value)
        reached = milestones.reached([*seen, flat(outcome.value)]) | parts
        return Look(outcome, right, reached, parts, nearness)

    def nearness(self, i: int, outcome: Outcome) -> float:
        return _nearness(_items(self.trials.evidence.predict((), i).value), outcome)

    def _right_parts(self, i: int, value: Plain) -> Reached:
        """Of a result in several parts, each that is right and too rich to be so by chance."""
        expected, notes = self.trials.evidence.predict((), i).value, self.master.on(i).notes
        in_parts = notes and isinstance(notes[-1][1], tuple | dict)
        if not (in_parts and isinstance(expected, list | dict) and type(value) is type(expected)):
            return {}
        want, got = (x if isinstance(x, dict) else dict(enumerate(x)) for x in (expected, value))
        right = [key for key in want if key in got and not first_difference(want[key], got[key])]
        return {("part", key): min(1, len(set(_items(want[key]))) / 3) for key in right}
