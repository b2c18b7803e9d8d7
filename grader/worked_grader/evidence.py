"""What the master's answer gives on the cases of one seed, as it is and with mistakes put in."""

import copy
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from worked.errors import InputError
from worked_grader.calls import Outcome, call
from worked_grader.checks import Mistake
from worked_grader.exercise import Exercise
from worked_grader.values import first_difference, leaves

Theory: TypeAlias = tuple[Mistake, ...]  # "the answer is right but for these"


class Evidence:
    """Predictions are computed when first needed, and kept for the next student."""

    def __init__(self, exercise: Exercise, seed: int) -> None:
        self.exercise, self.cases = exercise, exercise.cases(seed)
        self._functions: dict[Theory, Callable[..., Any] | None] = {(): exercise.answer}
        self._predictions: dict[tuple[Theory, int], Outcome] = {}
        for i, case in enumerate(self.cases):
            expected = self.predict((), i)
            if bool(expected.raised) != (case.group.error is not None):
                did = f"raises {expected.raised[0]}: {expected.message}" if expected.raised else ""
                raise InputError(
                    f"on the group {case.group.title!r}, the master's answer to {exercise.name} "
                    + (did or "raises no error")
                )

    def possible(self, theory: Theory) -> bool:
        """Whether these mistakes can be made together: two may edit the same code."""
        if recording := self.exercise.recording:
            return recording.has(map(self.exercise.checks.mistakes.index, theory))
        if theory not in self._functions:
            name = self.exercise.name
            try:
                self._functions[theory] = self.exercise.master.answers(name, theory)[name]
            except (InputError, SyntaxError):
                self._functions[theory] = None
        return self._functions[theory] is not None

    def predict(self, theory: Theory, i: int) -> Outcome:
        if recording := self.exercise.recording:
            return Outcome(**recording.outcome(map(self.exercise.checks.mistakes.index, theory), i))
        if (theory, i) not in self._predictions:
            function = self._functions[theory]
            assert function is not None
            self._predictions[theory, i] = call(function, copy.deepcopy(self.cases[i].arguments))
        return self._predictions[theory, i]

    def is_right(self, i: int, outcome: Outcome) -> bool:
        expected, words = self.predict((), i), self.cases[i].group.error
        if words is not None:
            return expected.raised[0] in outcome.raised and words.lower() in outcome.message.lower()
        tolerance = self.exercise.checks.tolerance
        return not outcome.raised and not first_difference(expected.value, outcome.value, tolerance)

    def agrees(self, theory: Theory, i: int, outcome: Outcome) -> bool:
        """Whether `outcome` is what `theory` predicts for case i."""
        predicted = self.predict(theory, i)
        if self.cases[i].group.error is not None:  # what an accepted bad input gives is no matter
            return bool(predicted.raised) == bool(outcome.raised)
        if predicted.raised:
            return predicted.raised[0] in outcome.raised
        if outcome.raised:  # plain Python raises an error where NumPy gives inf or NaN
            floats = [x for x in leaves(predicted.value) if isinstance(x, float)]
            return "ArithmeticError" in outcome.raised and not all(map(math.isfinite, floats))
        return not first_difference(predicted.value, outcome.value)


@lru_cache(maxsize=256)
def evidence_for(exercise: Exercise, seed: int) -> Evidence:
    return Evidence(exercise, seed)
