"""Running an answer, as it is or edited, on an exercise's cases and within a budget."""

import ast
import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from worked_grader.calls import Outcome, Stopped, call, changed_place
from worked_grader.checks import Arguments
from worked_grader.diagnosis.limits import Budget
from worked_grader.diagnosis.program import Program, Source, compiled
from worked_grader.evidence import Evidence
from worked_grader.findings import NOT_ALL_TRIED
from worked_grader.tensors import Arrays, like, to_tensors

FIRST_RUN = 40_000  # steps that the unedited answer may take on one case
CALL = 60  # steps that a call costs by itself

# What edits may call, whichever library the answer uses. An edit must not reach the keyboard or a
# file with arguments that the student never wrote.
EXTRAS = {
    "_like": like,
    "print": lambda *_, **__: None,
    **dict.fromkeys(("open", "input", "breakpoint")),
}


def fresh(value: Any) -> Any:
    """A deep copy, made quickly for the usual kinds."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if type(value) in (list, tuple):
        return type(value)(map(fresh, value))
    if type(value) is dict:
        return {key: fresh(item) for key, item in value.items()}
    return value if isinstance(value, int | float | str) else copy.deepcopy(value)


class Trials:
    def __init__(self, evidence: Evidence, function: Callable[..., Any], arrays: Arrays) -> None:
        self.evidence, self.exercise, self.arrays = evidence, evidence.exercise, arrays
        self.program = Program(function, self.exercise.helper_for)
        self.budget = Budget()
        self.outcomes: dict[int, Outcome] = {}  # of the unedited answer
        self.aside: list[int] = []  # the cases that are left out of the search
        self._allowed = dict.fromkeys(range(len(evidence.cases)), FIRST_RUN)
        self._order = sorted(self._allowed, key=lambda i: evidence.cases[i].size)
        answer = self.build()
        for i in self._order:
            before = self.budget.used
            self.outcomes[i] = self.run(answer, i)
            took = 0 if self.outcomes[i].raised else self.budget.used - before
            self._allowed[i] = 1000 + 5 * max(took, self._steps_of_master(i))
            if "Stopped" in self.outcomes[i].raised:
                self._allowed = dict.fromkeys(self._allowed, FIRST_RUN // 4) | {i: self._allowed[i]}
        self.wrong = [i for i in self._order if not evidence.is_right(i, self.outcomes[i])]
        self.changing = [i for i in self._order if self.outcomes[i].changed is not None]
        self.failing = self.wrong or self.changing
        self._order.sort(key=lambda i: (i not in self.failing, self._allowed[i]))

    def set_float16_aside(self) -> None:
        """From now on leave out the float16 cases, if the answer gets others wrong as well.

        An answer with a slip often overflows in float16 too, and no one change fixes both.
        """
        in_float16 = [i for i in self._order if self.evidence.cases[i].is_float16]
        if all(i in in_float16 for i in self.wrong):
            return
        self.aside = in_float16
        self._order = [i for i in self._order if i not in self.aside]
        self.wrong = [i for i in self.wrong if i not in self.aside]
        self.failing = self.wrong
        for i in self.aside:
            del self.outcomes[i]

    @property
    def caveat(self) -> str:
        """What must follow the words "every case"."""
        return NOT_ALL_TRIED if self.aside else ""

    def cost(self, i: int) -> int:
        """It grows with the steps that case i takes."""
        return self._allowed[i]

    def _steps_of_master(self, i: int) -> int:
        before = self.budget.used
        self.run_on(self.exercise.answer, fresh(self.evidence.cases[i].arguments), FIRST_RUN)
        return self.budget.used - before

    @cached_property
    def valid(self) -> list[int]:
        """The cases that have a result, smallest first."""
        return [i for i in self.outcomes if self.evidence.cases[i].group.error is None]

    def build(self, edited: Mapping[Source, ast.FunctionDef] = {}, **extras: Any) -> Any:
        """The answer with these definitions. None if they are not valid Python."""
        self.budget.spend(sum(3 * len(source.tree.nodes) for source in edited))
        try:
            code = {source: compiled(definition) for source, definition in edited.items()}
            return self.program.scope(code, EXTRAS | extras)[1]
        except (Exception, Stopped):
            return None

    def run_on(self, function: Callable[..., Any], arguments: Arguments, steps: int) -> Outcome:
        self.budget.spend(CALL)
        try:
            with self.budget.counting(steps):
                return call(function, arguments)
        except Stopped as cause:
            return Outcome(None, ["Stopped"], str(cause))

    def handed(self, value: Any) -> Any:
        """A copy of `value`, with the kind of array that the answer takes."""
        return to_tensors(fresh(value)) if self.arrays == "torch" else fresh(value)

    def run(self, function: Any, i: int, instead: Arguments = (), slack: int = 1) -> Outcome:
        """What `function` does on case i, or on like arguments given instead."""
        original = instead or self.evidence.cases[i].arguments
        arguments = self.handed(original)
        outcome = self.run_on(function, arguments, slack * self._allowed[i])
        if not instead and self.evidence.is_right(i, outcome):
            outcome.changed = changed_place(original, arguments)
        return outcome

    def is_right(self, i: int, outcome: Outcome) -> bool:
        kept = outcome.changed is None or bool(self.wrong and self.changing)  # a second slip
        return kept and self.evidence.is_right(i, outcome)

    def passes(self, function: Any, before: Callable[[int], object] = lambda i: None) -> bool:
        """Whether `function` gets every case right. The last case to fail is tried first."""
        for i in self._order if function else ():
            before(i)
            if not self.is_right(i, self.run(function, i)):
                self._order.insert(0, self._order.pop(self._order.index(i)))
                return False
        return function is not None
