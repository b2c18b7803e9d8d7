"""Finding a slip too large for an edit: one of the master's values is put in for the answer's."""

import ast
from collections.abc import Iterator
from typing import Any

import numpy as np

from worked_grader.diagnosis.program import Source
from worked_grader.diagnosis.recording import Recorded, fingerprint, kind
from worked_grader.diagnosis.trees import altered, fill, is_value
from worked_grader.diagnosis.trials import Trials
from worked_grader.diagnosis.yardstick import Repair, Yardstick
from worked_grader.findings import MAX_LINES


def _is_data(value: Any) -> bool:
    return kind(value) not in ("other", "dict")


def _shape(value: Any) -> object:
    return np.shape(value) if isinstance(value, np.ndarray | np.generic | int | float) else list


def fits(theirs: Any, own: Any) -> bool:
    """Whether a value of the master's could stand in for one of the answer's."""
    return _is_data(theirs) and _shape(theirs) == _shape(own)


def opened(node: Any) -> Any:
    """An expression, or a statement such as `x += y`, whose value `_instead` may replace."""
    if isinstance(node, ast.AugAssign):
        return [node, altered(fill("x = _instead(0)"), targets=[node.target])]
    return fill("_instead(E)", E=node)


class Grafts:
    """Where an answer calls `instead`, it gets the values of `donor`, one after another."""

    def __init__(self, trials: Trials, master: Recorded) -> None:
        self._trials, self._master = trials, master
        self.donor: Any = None  # an expression of the master's
        self.which = slice(None)  # of its values
        self._supply: Iterator[Any] = iter(())

    def values(self, i: int) -> list[Any]:
        return self._master.on(i).values.get(self.donor, [])[self.which]

    def start(self, i: int) -> None:
        self._supply = iter(self.values(i))

    def instead(self, own: Any) -> Any:
        return self._trials.handed(next(self._supply, own))


class Transplant:
    def __init__(self, trials: Trials, yardstick: Yardstick) -> None:
        self._trials, self._yardstick = trials, yardstick
        self._grafts = Grafts(trials, yardstick.master)

    def _inputs_are_right(self, node: ast.AST, i: int) -> bool:
        """Whether its variables hold values of the master's, until `node` first goes wrong."""
        own, master = self._yardstick.own.on(i), self._yardstick.master.on(i)
        given = {fingerprint(x) for x in self._trials.evidence.cases[i].arguments}
        for one in ast.walk(self._grafts.donor):
            read = isinstance(one, ast.Name) and _is_data(master.values.get(one, [None])[0])
            if read and master.streams[one][0] not in own.fingerprints | given:
                return False  # the master took steps that the answer has not, and who knows where
        names = {one for one in ast.walk(node) if isinstance(one, ast.Name)}
        wanted, known = (
            iter(master.streams.get(self._grafts.donor, [])),
            master.fingerprints | given,
        )
        for one, value in own.notes:
            if one is node and fingerprint(value) != next(wanted, None):
                break
            if one in names and _is_data(value) and fingerprint(value) not in known:
                return False
        return True

    def _narrows(self, source: Source, node: ast.AST) -> bool:
        """A single line is no news, and a wrong edge case may need a branch that is not there."""
        cases = self._trials.evidence.cases
        ordinary = any(cases[i].group is cases[0].group for i in self._trials.wrong)
        whole = isinstance(source.tree.parent[node], ast.Return)
        return len(source.tree.root.body) > 1 and (ordinary or not whole)

    def _setters_of_flags(self, source: Source, node: ast.AST) -> list[ast.stmt]:
        """True and False are always among the master's values, so a flag is never known right."""
        values = self._yardstick.own.on(self._yardstick.sample[0]).values
        names = [one for one in ast.walk(node) if isinstance(one, ast.Name) and one in values]
        flags = [one for one in names if kind(values[one][0]) == "bool"]
        return [setter for flag in flags for setter in source.tree.setters(flag)[-1:]]

    def _repair(self, source: Source, node: Any, edited: Any) -> tuple[Repair, bool]:
        yardstick, home = self._yardstick, source.tree.statement_of(node)
        repaired = Recorded(self._trials, edited, _instead=self._grafts.instead)
        for i in yardstick.sample:
            self._grafts.start(i)
            repaired.on(i)
        places = [node if node.lineno == node.end_lineno else home]
        if yardstick.equals(node) and node is getattr(home, "value", None):
            places += source.tree.readers(home)[:1]  # it is right as far as it goes
        places += self._setters_of_flags(source, node)
        lines = tuple(dict.fromkeys(map(source.line_of, places[:MAX_LINES])))
        repair = yardstick.measure(lines, repaired, replaces=False)
        starts_here = all(self._inputs_are_right(node, i) for i in yardstick.sample)
        return repair, starts_here and self._narrows(source, node)

    def first(self) -> tuple[Repair, bool] | None:
        """The earliest that makes every case pass, and whether the slip can lie no earlier."""
        trials, grafts, i = self._trials, self._grafts, self._yardstick.sample[0]
        own, master = self._yardstick.own.on(i), self._yardstick.master.on(i)
        for node, values in own.values.items():  # in the order in which they were computed
            computed = is_value(node) and not isinstance(node, ast.Name) and _is_data(values[0])
            if not (computed or isinstance(node, ast.AugAssign)):
                continue
            donors = [
                one
                for one, theirs in master.values.items()
                if len(theirs) == len(values) and fits(theirs[0], values[0])
                if not isinstance(one, ast.Name) and master.streams[one] != own.streams[node]
            ]
            source = trials.program.source_with(node)
            edited = {source: source.tree.changed({node: opened(node)})}
            function = trials.build(edited, _instead=grafts.instead) if donors else None
            for donor in donors:
                grafts.donor = donor
                if trials.passes(function, grafts.start):
                    return self._repair(source, node, edited)
        return None
