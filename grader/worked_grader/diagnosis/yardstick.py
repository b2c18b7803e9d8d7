"""The master's intermediate values, as a measure of a repair.

A change that makes every case pass may only make up for a slip on another line. Fix the slip
itself, and more of the answer's values become the master's than if the damage is undone later, or
undone in advance.
"""

import ast
from dataclasses import dataclass

from worked_grader.diagnosis.program import Source
from worked_grader.diagnosis.recording import Recorded, RecordedMaster
from worked_grader.diagnosis.trials import Trials
from worked_grader.findings import Line

SAMPLE = 3  # failing cases on which values are compared


@dataclass(frozen=True)
class Repair:
    lines: tuple[Line, ...]  # where it is made
    agreement: int  # how many of the master's values the repaired answer computes
    flawless: bool  # whether every variable then holds one of them
    replaces: bool = False  # whether it only puts one thing for another, and adds no step

    def outranks(self, other: "Repair") -> bool:
        """A missing step can go in several places, and the master's is not the only right one."""
        better = (self.agreement, self.flawless) > (other.agreement, other.flawless)
        return better and (self.replaces or (self.flawless and other.replaces))


class Yardstick:
    def __init__(self, trials: Trials, own: Recorded) -> None:
        self.own, self.master = own, RecordedMaster(trials)
        failing = [i for i in trials.failing if i in trials.valid] or trials.failing
        self.sample = failing[:: max(len(failing) // SAMPLE, 1)][:SAMPLE]

    def equals(self, node: ast.AST) -> list[ast.AST]:
        """The master's expressions that have the values of `node`, in every case of the sample."""
        runs = [(self.own.on(i), self.master.on(i)) for i in self.sample]
        return [
            theirs
            for theirs in (runs[0][1].streams if node in runs[0][0].streams else ())
            if all(own.streams.get(node) == master.streams.get(theirs) for own, master in runs)
        ]

    def is_known(self, node: ast.AST) -> bool:
        """Whether the master has each value of `node` somewhere, in every case of the sample."""
        return all(
            self.master.on(i).fingerprints.issuperset(self.own.on(i).streams.get(node, ()))
            for i in self.sample
        )

    def measure(self, lines: tuple[Line, ...], repaired: Recorded, replaces: bool) -> Repair:
        agreement, flawless = 0, True
        for i in self.sample:
            run, master = repaired.on(i), self.master.on(i)
            agreement += len(run.telling & master.telling)
            known = master.fingerprints
            assigned = (node.value for node in run.reached if isinstance(node, ast.Assign))
            flawless &= all(known.issuperset(run.streams.get(node, ())) for node in assigned)
        return Repair(lines, agreement, flawless, replaces)

    def spoils(self, repaired: Recorded, right: list[ast.AST]) -> bool:
        """Whether a value that was the master's is gone, as when a slip is undone in advance."""
        return any(
            not repaired.on(i).fingerprints.issuperset(self.own.on(i).streams.get(node, ()))
            for node in right
            for i in self.sample
        )

    def dodges(self, repaired: Recorded, source: Source, edited: ast.stmt) -> bool:
        """Whether the failing cases now only miss a branch, whose own test is as it was."""
        runs = [(self.own.on(i).reached, repaired.on(i).reached) for i in self.sample]
        return any(
            all(old[node.body[0]] and new[node] and not new[node.body[0]] for old, new in runs)
            for node in source.tree.nodes
            if isinstance(node, ast.If) and edited not in ast.walk(node)
        )
