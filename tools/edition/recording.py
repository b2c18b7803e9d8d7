"""Recording what an exercise's solution gives, as worked_grader/recorded/recording.py reads it."""

import copy
import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any

from worked_grader.calls import Stopped, call, silenced
from worked_grader.evidence import Evidence, Theory
from worked_grader.exercise import Exercise
from worked_grader.recorded.encoding import CannotRecord, encode
from worked_grader.recorded.lending import all_arguments
from worked_grader.recorded.recording import theory_key
from worked_grader.timers import time_limit
from worked_grader.values import Plain

SEED = 0
SECONDS = 10.0  # two mistakes together may make a loop that never ends
MOST_IN_CALLS = 1_000_000  # characters, for one exercise

Classes = Mapping[str, type]


def _theories(evidence: Evidence, most: int) -> Iterator[Theory]:
    """No mistake, then each one, and so on up to `most` together."""
    for count in range(most + 1):
        yield from filter(evidence.possible, combinations(evidence.exercise.checks.mistakes, count))


def _predictions(evidence: Evidence) -> dict[str, Any]:
    """Of an error only its class is kept, since its message or its line may quote the solution."""
    places: dict[str, int] = {}
    theories = {}
    for theory in _theories(evidence, most=2):
        with suppress(Stopped), time_limit(SECONDS, cpu=True):
            outcomes = [evidence.predict(theory, i) for i in range(len(evidence.cases))]
            texts = [json.dumps({"value": one.value, "raised": one.raised}) for one in outcomes]
            key = theory_key(map(evidence.exercise.checks.mistakes.index, theory))
            theories[key] = [places.setdefault(text, len(places)) for text in texts]
    return {"outcomes": [json.loads(text) for text in places], "theories": theories}


def _earlier_calls(evidence: Evidence, theory: Theory) -> list[tuple[str, list[Any]]]:
    """Each call of an earlier exercise that the solution makes, with `theory`'s mistakes in it."""
    exercise, calls = evidence.exercise, []
    namespace = exercise.master.answers(exercise.name, theory)

    def watched(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(function)

        def watch(*arguments: Any, **keywords: Any) -> Any:
            calls.append((name, copy.deepcopy(all_arguments(signature, *arguments, **keywords))))
            return function(*arguments, **keywords)

        return watch

    namespace |= {name: watched(name, namespace[name]) for name in exercise.earlier}
    for case in evidence.cases:
        call(namespace[exercise.name], copy.deepcopy(case.arguments))
    return calls


def _calls(evidence: Evidence, classes: Classes) -> dict[str, list[Plain]]:
    """The calls that the solution makes, and then those of each mistake while there is room."""
    solutions = evidence.exercise.to_lend({})
    recorded: dict[str, dict[str, Plain]] = {name: {} for name in solutions}
    room = MOST_IN_CALLS
    for theory in _theories(evidence, most=1):
        for name, arguments in _earlier_calls(evidence, theory):
            with suppress(Exception):  # a call that raises is left to the student's own answer
                encoded = encode(arguments, classes)
                if (key := json.dumps(encoded)) not in recorded[name]:
                    recorded[name][key] = [encoded, encode(solutions[name](*arguments), classes)]
                    room -= len(json.dumps(recorded[name][key]))
        if room < 0:
            break
    return {name: list(calls.values()) for name, calls in recorded.items()}


def record(exercise: Exercise, classes: Classes) -> dict[str, Any]:
    """`classes` are those that the set's file of checks defines."""
    evidence = Evidence(exercise, SEED)
    by_group = [
        [case.arguments for case in evidence.cases if case.group is group]
        for group in exercise.checks.groups
    ]
    try:
        inputs = encode(by_group, classes)
    except CannotRecord as error:
        raise CannotRecord(f"among the inputs of {exercise.name}, {error}") from error
    with silenced():
        return {"inputs": inputs, **_predictions(evidence), "calls": _calls(evidence, classes)}
