"""The value of every expression as a function runs: the student's function, or the master's."""

import ast
import sys
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import FrameType
from typing import Any

import numpy as np

from worked_grader.diagnosis.limits import GUARDS, guarded
from worked_grader.diagnosis.program import Source
from worked_grader.diagnosis.trees import (
    Change,
    Tree,
    altered,
    constant,
    fill,
    is_value,
    mapped,
    statement,
)
from worked_grader.diagnosis.trials import FIRST_RUN, Trials, fresh
from worked_grader.master import MODULE
from worked_grader.tensors import to_arrays
from worked_grader.values import as_array

MAX_NOTES = 3000  # for one call


def fingerprint(value: Any) -> Hashable:
    """The same for equal values, whatever holds them and whatever axes of length 1 they have."""
    if (array := as_array(value)) is not None:
        return array.squeeze().shape, (array.astype(float).round(7) + 0).tobytes()
    if isinstance(value, list | tuple):
        return tuple(map(fingerprint, value))
    return value if isinstance(value, str | None) else type(value).__name__


@dataclass
class Run:
    """One call. A statement such as `x += y` is noted with the new value of x."""

    notes: list[tuple[ast.AST, Any]] = field(default_factory=list)
    begun: list[ast.AST] = field(default_factory=list)  # and not finished: the last one failed
    latest: ast.AST | None = None  # the statement that began last, finished or not
    reached: Counter[ast.AST] = field(default_factory=Counter)
    variables: dict[ast.AST, dict[str, Any]] = field(default_factory=dict)  # as a statement began

    @cached_property
    def values(self) -> dict[ast.AST, list[Any]]:
        values: dict[ast.AST, list[Any]] = {}
        for node, value in self.notes:
            values.setdefault(node, []).append(value)
        return values

    @cached_property
    def streams(self) -> dict[ast.AST, list[Hashable]]:
        return {node: list(map(fingerprint, values)) for node, values in self.values.items()}

    @cached_property
    def fingerprints(self) -> set[Hashable]:
        return {one for stream in self.streams.values() for one in stream}

    @cached_property
    def telling(self) -> set[Hashable]:
        """The fingerprints, but for those of sizes and indices: they agree by chance."""
        nodes = [n for n, x in self.values.items() if kind(x[0]) in ("array", "mask", "float")]
        return {one for node in nodes for one in self.streams[node]}


def _snapshot(value: Any, most: int | None = 200) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_snapshot(item, most) for item in value[:most])
    if type(value) is dict:
        return {key: _snapshot(item, most) for key, item in value.items()}
    if isinstance(getattr(value, "shape", 0), tuple):
        return fresh(to_arrays(value))
    return value.copy() if type(value) is set else value


def _variables(frame: FrameType) -> dict[str, Any]:
    """Those of `frame`, and of the functions around it."""
    outer = frame.f_back
    while outer and outer.f_code.co_filename == "<edited>":
        if frame.f_code in outer.f_code.co_consts:
            return _variables(outer) | _variables_of(frame)
        outer = outer.f_back
    return _variables_of(frame)


def _variables_of(frame: FrameType) -> dict[str, Any]:
    return {name: _snapshot(value, None) for name, value in frame.f_locals.items()}


class _Recorder:
    def __init__(self) -> None:
        self.run = Run()
        self._nodes: list[ast.AST] = []
        self.extras = {"_begin": self._begin, "_end": self._end}

    def _begin(self, number: int) -> int:
        node = self._nodes[number]
        if isinstance(node, ast.stmt):  # what was begun before it has ended, or was caught
            self.run.begun.clear()
            self.run.latest = node
            if node not in self.run.variables:
                self.run.variables[node] = _variables(sys._getframe(1))
        self.run.begun.append(node)
        self.run.reached[node] += 1
        return number

    def _end(self, number: int, value: Any) -> Any:
        node, run = self._nodes[number], self.run
        if run.begun and run.begun[-1] is node:
            run.begun.pop()
        if len(run.notes) < MAX_NOTES:
            run.notes.append((node, _snapshot(value)))
        return value

    def noting(self, node: Any) -> Any:
        """`node` with calls that note its values."""
        if isinstance(node, ast.pattern | ast.arguments | ast.Constant):
            return node
        if isinstance(node, ast.Call):  # the function is no value, though its object is
            func = mapped(node.func, self.noting)
            new = altered(mapped(altered(node, func=constant(0)), self.noting), func=func)
        elif isinstance(node, ast.FormattedValue):
            new = altered(node, value=self.noting(node.value))
        else:
            new = mapped(node, self.noting)
        self._nodes.append(node)
        number = constant(len(self._nodes) - 1)
        if is_value(node):
            return fill("_end(_begin(N), E)", N=number, E=new)
        if not isinstance(node, ast.stmt) or isinstance(node, ast.FunctionDef | ast.ImportFrom):
            return new
        steps = [statement(fill("_begin(N)", N=number)), new]
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            target = altered(node.target, ctx=ast.Load())
            steps.append(statement(fill("_end(N, E)", N=number, E=target)))
        return steps


class Recorded:
    """The answer, with any edits, ready to be recorded on a case."""

    def __init__(
        self, trials: Trials, edited: Mapping[Source, ast.FunctionDef] = {}, **extras: Any
    ) -> None:
        self._trials, self._recorder = trials, _Recorder()
        self._runs: dict[int, Run] = {}
        roots = {source: edited.get(source, source.tree.root) for source in trials.program.sources}
        noted = {source: self._recorder.noting(root) for source, root in roots.items()}
        self._function = trials.build(noted, **self._recorder.extras, **extras)

    def _call(self, i: int) -> None:
        self._trials.run(self._function, i, slack=4)

    def on(self, i: int) -> Run:
        if i not in self._runs:
            self._runs[i] = self._recorder.run = Run()
            self._call(i)
            self._trials.budget.spend(10 * len(self._runs[i].notes))
        return self._runs[i]


class RecordedMaster(Recorded):
    """The master's answer, with the earlier answers and the helpers that it calls."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._recorder, self._runs = trials, _Recorder(), {}
        exercise = trials.exercise
        namespace: dict[str, Any] = {"__name__": MODULE, **self._recorder.extras}
        for cell in exercise.master.edited(exercise.name).values():
            body = ast.parse(cell).body
            noted = [
                self._recorder.noting(s) if isinstance(s, ast.FunctionDef) else s for s in body
            ]
            exec(compile(ast.Module(noted, []), "<master>", "exec"), namespace)
        self.own = {node for step in body for node in ast.walk(step)}  # the exercise's own cell
        self._function, self._cell = namespace[exercise.name], body

    def changed(self, change: Change, **extras: Any) -> Any:
        """The master's answer with a change to its own cell. It is not recorded."""
        exercise = self._trials.exercise
        namespace = exercise.answer.__globals__ | GUARDS | extras
        cell = [
            guarded(Tree(s).changed(change)) if isinstance(s, ast.FunctionDef) else s
            for s in self._cell
        ]
        exec(compile(ast.Module(cell, []), "<master>", "exec"), namespace)
        return namespace[exercise.name]

    def _call(self, i: int) -> None:
        self._trials.run_on(
            self._function, fresh(self._trials.evidence.cases[i].arguments), FIRST_RUN
        )


def kind(value: Any) -> str:
    """What sort of value it is, as far as that decides which edits make sense."""
    if isinstance(value, np.ndarray) and value.ndim:
        return "mask" if value.dtype == bool else "array"
    if isinstance(value, np.ndarray | np.generic):
        value = value.item()
    names = {
        bool: "bool",
        int: "int",
        float: "float",
        list: "list",
        tuple: "list",
        str: "str",
        dict: "dict",
    }
    return names.get(type(value), "other")
