"""Throwing out most edits without running the answer.

Until the edited statement is first reached, an edited answer runs as the old one did. So that one
statement is worked out with the variables as they were then. An edit is hopeless if it raises an
error there, or if it gives a value with which the case fails.
"""

import ast
from collections.abc import Mapping
from types import CodeType
from typing import Any

import numpy as np

from worked_grader.calls import Outcome, Stopped
from worked_grader.diagnosis.limits import guarded
from worked_grader.diagnosis.program import Source
from worked_grader.diagnosis.recording import Run
from worked_grader.diagnosis.trees import Change, Tree, called, fill
from worked_grader.diagnosis.trials import EXTRAS, FIRST_RUN, Trials
from worked_grader.sources import names_in
from worked_grader.tensors import to_arrays
from worked_grader.values import leaves, plain

UNKNOWN = object()
_WRITING = {"pop", "append", "extend", "next", "sort", "remove", "setdefault", "heappop"}
_PART = {ast.If: "test", ast.While: "test", ast.For: "iter"}  # of others, it is the value


def exactly(value: Any) -> Any:
    """The same for two values only if no code could tell them apart. None if that is unknown."""
    if isinstance(array := to_arrays(value), np.ndarray | np.generic):
        return type(value), array.shape, array.dtype, array.tobytes()
    return (type(value), value) if isinstance(value, int | float | str) else None


def _was_copied(value: Any) -> bool:
    """An inner function, an iterator or a student's own object has moved on since."""
    return isinstance(value, np.ndarray | np.generic | int | float | str | slice | set | None)


def shares_data(home: ast.stmt, part: ast.expr) -> bool:
    """Whether it matters which array holds the value, as after `b = a` or `b = a.pop()`."""
    writes = any(called(node) in _WRITING for node in ast.walk(part))
    return writes or (isinstance(home, ast.Assign) and isinstance(part, ast.Name))


class Preview:
    """One edited statement, worked out with the variables as they were when `run` reached it."""

    def __init__(self, trials: Trials, run: Run, extras: Mapping[str, Any] = {}) -> None:
        self._trials, self.run = trials, run
        self._globals = trials.program.scope({}, {**EXTRAS, **extras})[0]
        nodes = (node for source in trials.program.sources for node in source.tree.nodes)
        self._catches = any(isinstance(node, ast.Try | ast.With) for node in nodes)

    def part(self, tree: Tree, change: Change) -> tuple[ast.stmt, ast.expr] | None:
        """The statement and the expression in which all of `change` lies, if they can be tried."""
        home = tree.statement_of(first := next(iter(change)))
        part = getattr(home, _PART.get(type(home), "value"), None)
        if len(change) > 1 or home not in self.run.variables or self._catches:
            return None
        return (home, part) if part and part in (first, *tree.above(first)) else None

    def value(self, home: ast.stmt, code: CodeType) -> Any:
        """What `code` gives in that statement, or `UNKNOWN`. It may raise anything."""
        variables = self.run.variables[home]
        used = {name: variables[name] for name in names_in(code) if name in variables}
        if not all(map(_was_copied, leaves(list(used.values())))):
            return UNKNOWN
        scope = self._globals | self._trials.handed(used)
        with self._trials.budget.counting(FIRST_RUN):
            return eval(code, scope)


class Screen:
    def __init__(self, trials: Trials, case: int, run: Run) -> None:
        self._trials, self._case, self._run = trials, case, run
        self._preview = Preview(trials, run)
        self._fails: dict[tuple[ast.stmt, Any], bool] = {}
        self._opened: dict[ast.stmt, Any] = {}  # the answer, with `_given` for a statement's value
        self._given: list[Any] = []

    def is_hopeless(self, source: Source, change: Change) -> bool:
        trials = self._trials
        if self._case not in trials.valid or not (found := self._preview.part(source.tree, change)):
            return False
        home, part = found
        trials.budget.spend(100)
        try:
            edited = ast.Expression(guarded(source.tree.changed(change, part)))
            value = self._preview.value(home, compile(edited, "<edited>", "eval"))
        except (Exception, Stopped, SystemExit):
            return True
        if value is UNKNOWN or self._run.reached[home] > 1 or shares_data(home, part):
            return False
        if isinstance(home, ast.Return) and self._is_the_end(source, home):
            try:
                return not trials.evidence.is_right(self._case, Outcome(plain(value)))
            except Exception:
                return True
        if not isinstance(home, ast.Assign | ast.AugAssign) or (key := exactly(value)) is None:
            return False
        if (home, key) not in self._fails:
            self._fails[home, key] = not self._is_right_with(source, home, value)
        return self._fails[home, key]

    def _is_right_with(self, source: Source, home: ast.Assign | ast.AugAssign, value: Any) -> bool:
        """Whether the rest of the answer gets the case right, given this value here."""
        if home not in self._opened:
            edited = {source: source.tree.changed({home.value: fill("_given.pop()")})}
            self._opened[home] = self._trials.build(edited, _given=self._given)
        self._given[:] = [value]
        outcome = self._trials.run(self._opened[home], self._case)
        return self._trials.evidence.is_right(self._case, outcome)

    def _is_the_end(self, source: Source, home: ast.Return) -> bool:
        functions = [one for one in source.tree.above(home) if isinstance(one, ast.FunctionDef)]
        return source is self._trials.program.main and len(functions) == 1
