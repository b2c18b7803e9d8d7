"""An answer with some edits made to it, and what it then gets right."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from worked_grader.calls import Outcome
from worked_grader.checks import Arguments
from worked_grader.diagnosis.program import Source
from worked_grader.diagnosis.recording import Recorded
from worked_grader.diagnosis.several.looks import Look, Watcher
from worked_grader.diagnosis.several.milestones import Reached, flat, more
from worked_grader.diagnosis.trees import Change, Tree, altered, mapped, outputs_of
from worked_grader.findings import Line
from worked_grader.values import leaves

PROBES = 3  # failing cases on which an edit's values are looked at
SURE = 0.9
CLEAR = 0.1  # a gain in milestones that is more than chance


@dataclass(frozen=True)
class Progress:
    """What a change does on a few cases."""

    gains: tuple[float, ...]  # in milestones, for each failing case
    lost: float
    fixed: int  # cases
    broken: int
    nearer: float
    moved: int  # cases whose result is another

    @staticmethod
    def between(old: list[Look], new: list[Look], broken: int = 0) -> "Progress":
        pairs = list(zip(old, new, strict=True))
        return Progress(
            gains=tuple(more(b.reached, a.reached) for a, b in pairs),
            lost=sum(more(a.reached, b.reached) for a, b in pairs),
            fixed=sum(b.right and not a.right for a, b in pairs),
            broken=broken,
            nearer=sum(b.nearness - a.nearness for a, b in pairs),
            moved=sum(not b.has_result_of(a) for a, b in pairs),
        )

    @property
    def merit(self) -> float:
        values = sum(self.gains) - self.lost
        return round(values + 2 * self.fixed - 2 * self.broken + self.nearer / 2, 4)

    @property
    def gains_values(self) -> bool:
        """Whether more of the solution's values appear in two cases, and next to none go.

        One case is enough if the gain is large and the others do not meet the change.
        """
        shown = sum(gain >= CLEAR for gain in self.gains) >= min(2, len(self.gains))
        shown |= self.moved == 1 and max(self.gains) >= SURE
        return shown and self.lost + self.broken / 2 <= sum(self.gains) / 4

    @property
    def is_sure(self) -> bool:
        """Whether a whole expression's worth of values appears in every case, and none goes."""
        return self.moved > 0 and min(self.gains) >= SURE and self.lost < CLEAR


@dataclass(frozen=True)
class Step:
    """One edit. It can be made with or without the others, since it names nodes by `origin`."""

    source: Source
    change: dict[object, Any]
    carried: frozenset[object]  # what it only moves or keeps, as a loop's body
    size: int  # as in `Edits.of_size`
    lines: frozenset[Line]  # where it is made
    rivals: frozenset[Line]  # where the slip may lie instead
    bypasses: bool  # whether it leaves some line with no use
    adds: bool  # whether it puts a new statement next to its line
    progress: Progress
    twins: tuple[Line, ...]  # where another edit could do the same, to be shown if there is room


def settled(new: Any, place: ast.AST) -> Any:
    """A copy of `new` that shares no node with a tree. Its new nodes stand on `place`'s line."""
    if isinstance(new, list):
        return [settled(one, place) for one in new]
    if not new._fields and not isinstance(new, ast.stmt):  # an operator
        return new
    copy = altered(mapped(new, lambda child: settled(child, place)))
    if not hasattr(copy, "origin"):
        copy.origin = object()  # which `altered` hands on to each later copy
        ast.copy_location(copy, place)
    return copy


def by_origin(change: Change) -> dict[object, Any]:
    return {vars(node)["origin"]: settled(new, node) for node, new in change.items()}


def carried_by(change: Change, tree: Tree) -> frozenset[object]:
    """The origins of the statements, and of their heads, that `change` takes over as they are."""
    news = [one for new in change.values() for one in (new if isinstance(new, list) else [new])]
    kept = [node for new in news for node in ast.walk(new) if node._fields and node in tree.parent]
    blocks = ast.For | ast.While | ast.If
    return frozenset(
        vars(node)["origin"]
        for node in kept
        if isinstance(node, ast.stmt) or isinstance(tree.parent[node], blocks)
    )


def with_step(tree: Tree, step: Step) -> Tree:
    """What `step` carries is taken from `tree`, or it would bring other steps' edits with it."""
    carried = {node.origin: node for node in tree.nodes if node.origin in step.carried}

    def renewed(new: Any) -> Any:
        if isinstance(new, list):
            return [renewed(one) for one in new]
        return carried.get(vars(new).get("origin")) or mapped(new, renewed)

    places = [node for node in tree.nodes if node.origin in step.change]
    change = {node: settled(renewed(step.change[node.origin]), node) for node in places}
    return Tree(tree.changed(change))


def _is_round(arguments: Arguments) -> bool:
    """An example's zeros and ones hide a slip, and its values agree with others by chance."""
    arrays = [x for x in leaves(arguments) if isinstance(x, np.ndarray) and x.dtype.kind == "f"]
    return any(x.size > 1 for x in arrays) and all((x == x.round()).all() for x in arrays[:1])


class Draft:
    def __init__(self, watcher: Watcher, steps: Iterable[Step] = ()) -> None:
        self.watcher, self.steps = watcher, tuple(steps)
        self.trees = {source: source.tree for source in watcher.trials.program.sources}
        for node in (node for tree in self.trees.values() for node in tree.nodes):
            vars(node).setdefault("origin", object())
        for step in self.steps:
            self.trees[step.source] = with_step(self.trees[step.source], step)
        self.roots = {source: tree.root for source, tree in self.trees.items()}
        self._looks: dict[int, Look] = {}

    @cached_property
    def outcomes(self) -> dict[int, Outcome]:
        trials = self.watcher.trials
        if not self.steps:
            return trials.outcomes
        function = trials.build(self.roots)
        return {i: self.watcher.outcome(function, i) for i in trials.outcomes}

    @cached_property
    def right(self) -> set[int]:
        """The cases whose results are right."""
        evidence = self.watcher.trials.evidence
        return {i for i, outcome in self.outcomes.items() if evidence.is_right(i, outcome)}

    @property
    def wrong(self) -> list[int]:
        """Smallest first."""
        return [i for i in self.watcher.trials.outcomes if i not in self.right]

    @cached_property
    def probes(self) -> list[int]:
        """Failing cases: a quick and ordinary one, the one that is nearest to right, and so may
        meet only one of the slips, and one of another group and size.
        """
        trials = self.watcher.trials
        cases, groups = trials.evidence.cases, trials.exercise.checks.groups
        wrong = [i for i in self.wrong if i in trials.valid] or self.wrong
        wrong.sort(key=lambda i: (_is_round(cases[i].arguments), trials.cost(i)))
        first = min(wrong, key=lambda i: [g is cases[i].group for g in groups].index(True))
        wrong.sort(key=lambda i: trials.cost(i) > 2 * trials.cost(first))
        cheap = sum(trials.cost(i) <= 2 * trials.cost(first) for i in wrong)
        wrong = wrong[: max(cheap, PROBES)]
        quick = [i for i in wrong if i != first]
        nearest = sorted(quick, key=lambda i: -round(self.watcher.nearness(i, self.outcomes[i]), 1))
        chosen = [first, *nearest[:1]]
        sizes, met = {cases[i].size for i in chosen}, {id(cases[i].group) for i in chosen}
        wrong.sort(key=lambda i: (cases[i].size in sizes, id(cases[i].group) in met))
        return list(dict.fromkeys([*chosen, *wrong]))[:PROBES]

    @cached_property
    def recorded(self) -> Recorded:
        return Recorded(self.watcher.trials, self.roots)

    @cached_property
    def _watched(self) -> Any:
        return self.watcher.build(self.roots)

    def look(self, i: int) -> Look:
        if i not in self._looks:
            self._looks[i] = self.watcher.look(self._watched, i)
        return self._looks[i]

    def kept(self, i: int) -> Reached:
        """The milestones among what the draft assigns, appends or returns."""
        run = self.recorded.on(i)
        outputs = [one for node in run.variables for one in outputs_of(node)]
        values = [value for node in outputs for value in run.values.get(node, ())]
        self.watcher.trials.budget.spend(10 * len(values))
        return self.watcher.milestones(i).with_their_signs(list(map(flat, values)))

    def progress(self, function: Any) -> Progress:
        """How `function` does beside this draft, on its probes and on a few that it gets right."""
        watcher, right = self.watcher, sorted(self.right)
        kept = right[:: 1 + len(right) // 4]
        broken = sum(not watcher.is_right(function, i) for i in kept)
        looks = [watcher.look(function, i) for i in self.probes]
        return Progress.between([self.look(i) for i in self.probes], looks, broken)
