"""The `Grader` that a notebook gets in a submission's kernel.

It holds no solution and gives no mark. At a check it asks the grader for inputs, calls the
student's function on them, and sends back what happened.
"""

from contextlib import suppress
from types import ModuleType
from typing import Any

import worked_grader
from worked_grader import grader
from worked_grader.calls import Stopped, adapt_helpers, lending_answers, observe
from worked_grader.catalogue import set_id
from worked_grader.classroom.running.inside.channel import Channel, TooLarge
from worked_grader.classroom.running.inside.shell import Shell
from worked_grader.classroom.running.messages import MAX_WRITTEN_MB, Answer, Diagnose, Verdict
from worked_grader.exercise import Exercise
from worked_grader.libraries import remember_functions
from worked_grader.sources import own_function, source_of, used_by
from worked_grader.tensors import Arrays, computing_in, require_arrays, to_tensors
from worked_grader.timers import time_limit

_channel: Channel
_shell: Shell
_exercises: dict[str, Exercise] = {}
_verdicts: dict[object, Verdict] = {}  # by fingerprint
_functions: dict[str, Any] = {}  # that the second try has defined so far
_arrays: Arrays = "numpy"  # as the notebook's own Grader has it


def _fingerprint(name: str, namespace: dict[str, Any], arrays: Arrays) -> object:
    """Equal for two answers that must do the same. One that uses data equals no other."""
    parts: list[object] = [name, source_of(name, namespace, without=()), arrays]
    for one, value in used_by(name, namespace).items():
        imported = callable(value) and getattr(value, "__module__", "") != "__main__"
        if isinstance(value, ModuleType) or imported:
            parts.append((one, id(value)))
        elif not (own_function(value, namespace) or type(value) in (int, float, bool)):
            return object()
    return tuple(parts)


def _answer(order: Answer, namespace: dict[str, Any], arrays: Arrays) -> None:
    exercise = order.exercise
    function = namespace[exercise.name]
    adapt_helpers(exercise, namespace, arrays)
    try:
        with (
            lending_answers(exercise, namespace, order.lend, arrays),
            time_limit(order.seconds, cpu=True),
        ):
            outcomes = observe(exercise, function, exercise.cases(seed=0), arrays)
        _channel.send({"outcomes": [vars(outcome) for outcome in outcomes]})
    except Stopped as cause:
        _channel.send({"stopped": str(cause)})
    except TooLarge:
        _channel.send({"stopped": f"returned more than {MAX_WRITTEN_MB} MB"})


def _diagnose(order: Diagnose, namespace: dict[str, Any], arrays: Arrays) -> None:
    adapt_helpers(order.exercise, namespace, arrays)
    result = grader.diagnosed(order.result, order.exercise, namespace, 0, arrays)
    _channel.send({"findings": result.findings})


def _check(name: str, namespace: dict[str, Any], arrays: Arrays) -> Verdict:
    if not callable(namespace.get(name)):
        return Verdict()
    fingerprint = _fingerprint(name, namespace, arrays)
    if fingerprint in _verdicts:
        return _verdicts[fingerprint]
    code = source_of(name, namespace, without=_exercises[name].earlier)
    _channel.send({"check": name, "code": code, "arrays": arrays})
    while True:
        order = _channel.receive()
        if isinstance(order, Answer):
            _answer(order, namespace, arrays)
        elif isinstance(order, Diagnose):
            _diagnose(order, namespace, arrays)
        else:
            _verdicts[fingerprint] = order
            return order


class StandIn:
    """It takes what `Grader` takes. The checks of any set but the one being graded do nothing."""

    def __init__(
        self,
        name: str,
        namespace: dict[str, Any],
        *,
        seed: int | None = None,
        arrays: Arrays = "numpy",
    ) -> None:
        global _arrays
        require_arrays(arrays)
        self.diagnosis: list[str] = []
        self.failing_input: tuple[Any, ...] | None = None
        self._namespace, self._arrays = namespace, arrays
        self._names = [
            one.name for one in _exercises.values() if set_id(one.lesson) == set_id(name)
        ]
        if self._names:
            _arrays = arrays
            with suppress(NotImplementedError):  # given code that calls a solution, which is absent
                adapt_helpers(_exercises[self._names[0]], namespace, arrays)

    def check(self, name: str) -> float:
        verdict = _check(name, self._namespace, self._arrays) if name in self._names else Verdict()
        self.failing_input = verdict.failing_input
        if self._arrays == "torch":
            self.failing_input = to_tensors(self.failing_input)
        return verdict.points

    def score(self) -> None:
        for name in self._names:
            _check(name, self._namespace, self._arrays)


def install(channel: Channel, exercises: list[Exercise], shell: Shell) -> None:
    global _channel, _shell
    _channel, _shell = channel, shell
    _exercises.update({exercise.name: exercise for exercise in exercises})
    worked_grader.Grader = grader.Grader = StandIn  # type: ignore[misc, assignment]


def _remember_functions() -> None:
    remember_functions(_shell.user_ns, _functions, _exercises)


# The grader has these run as if they were cells.


def preload_torch() -> None:
    with computing_in("torch"):
        pass


def begin_second_try(arrays: Arrays) -> None:
    """From now on, keep each function that the notebook defines."""
    global _arrays
    _arrays = arrays
    _shell.events.register("post_execute", _remember_functions)


def check(name: str) -> None:
    """Check one answer as it now stands, unless that has been done."""
    _shell.user_ns.update(_functions)
    _check(name, _shell.user_ns, _arrays)
