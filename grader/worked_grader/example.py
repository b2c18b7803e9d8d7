"""The failing case as a report shows it: its inputs, and the results where they differ."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from worked_grader.axes import Axes, written
from worked_grader.calls import Outcome, Stopped
from worked_grader.diagnosis.limits import Budget
from worked_grader.diagnosis.trials import fresh
from worked_grader.evidence import Evidence
from worked_grader.excerpts import MAX_ROWS, MAX_WIDTH, fits, packed, where_they_differ
from worked_grader.values import Plain, as_array, describe_difference, leaves, plain, show

BY_HAND = 20  # the most numbers, the largest whole number, and the most lines of the master's


@dataclass
class Example:
    shapes: dict[str, str] = field(default_factory=dict)  # of each input; a number stands as it is
    inputs: dict[str, str] = field(default_factory=dict)  # in full. `feedback` cuts them to fit
    outputs: dict[str, str] = field(default_factory=dict)
    difference: str = ""
    by_hand: bool = False


def _cut(text: str, rows: int, width: int = MAX_WIDTH) -> str:
    lines = [x if len(x) <= width else f"{x[:width]}..." for x in text.strip("\n").split("\n")]
    return "\n".join(lines[:rows]) + " ..." * (len(lines) > rows)


def _outline(value: Any) -> str:
    """A value in one line."""
    array = as_array(value)
    if array is not None and array.ndim and (array.ndim > 1 or isinstance(value, np.ndarray)):
        return f"shape {array.shape}"
    if callable(value):
        return "a function"
    if isinstance(value, dict):
        alike: dict[str, list[str]] = {}
        for key, item in value.items():
            alike.setdefault(_outline(item), []).append(str(key))
        parts = (
            f"{', '.join(keys)}: {text.removeprefix('shape ')}" for text, keys in alike.items()
        )
        return _cut(f"a dict of {'; '.join(parts)}", 1, 2 * MAX_WIDTH)
    if "\n" not in (text := show(value, digits=9)) and fits(text):
        return text
    if isinstance(value, list | tuple):
        shapes = [as_array(item) for item in value[:5]]
        if len(value) < 5 and all(one is not None and one.ndim for one in shapes):
            return "a list of shapes " + ", ".join(str(np.shape(item)) for item in value)
        return f"a list of {len(value)}"
    return _cut(text, 1)


def _shown(value: Any, digits: int = 6) -> str:
    """Long values keep their shape, and as many of their first numbers as there is room for."""
    if fits(text := show(value, digits)):
        return text
    if (array := as_array(value)) is not None:
        return f"shape {array.shape}\n{packed(text, 2)}"
    return packed(text, MAX_ROWS // 2)


def _side_by_side(expected: Plain, actual: Plain, tolerance: float | None) -> dict[str, str]:
    """Two results that differ, as two texts that differ."""
    for digits in (6 if tolerance is None else 9, 12):
        index, want, got = where_they_differ(expected, actual, tolerance, digits)
        if (texts := (_shown(want, digits), _shown(got, digits)))[0] != texts[1]:
            break
    return {f"Expected{index}": texts[0], f"Yours{index}": texts[1]}


def _is_by_hand(evidence: Evidence, i: int) -> bool:
    """Few numbers, each short, and a master that has little to do with them."""
    if not evidence.exercise.has_solution:
        return False
    arguments = evidence.cases[i].arguments
    if evidence.cases[i].size > BY_HAND or any(map(callable, arguments)):
        return False
    for x in leaves(plain(arguments)):
        if (
            isinstance(x, int)
            and abs(x) > BY_HAND
            or isinstance(x, float)
            and float(f"{x:.3g}") != x
        ):
            return False
    try:
        with Budget().counting(BY_HAND), np.errstate(all="ignore"):
            result = evidence.exercise.answer(*fresh(arguments))
    except Stopped:
        return False
    return len(list(leaves(plain(result)))) <= BY_HAND


def _error(outcome: Outcome) -> str:
    if not outcome.raised:
        return ""
    line = f"\nat: {outcome.line}" if outcome.line else ""
    message = _cut(outcome.message, 1, 2 * MAX_WIDTH)
    return f"{outcome.raised[0]}{': ' * bool(message)}{message}{line}"


def describe(evidence: Evidence, i: int, outcome: Outcome) -> Example:
    exercise, case, expected = evidence.exercise, evidence.cases[i], evidence.predict((), i)
    named = dict(zip(exercise.parameters, case.arguments, strict=False))
    example, axes = Example(), Axes(exercise, [])
    for name, value in named.items():
        names = axes.of_argument(name, value.shape) if isinstance(value, np.ndarray) else None
        example.shapes[name] = (
            f"shape {written(names)} = {value.shape}" if names else _outline(value)
        )
    example.inputs = {name: show(value, digits=9) for name, value in named.items()}
    tolerance = exercise.checks.tolerance
    digits = 6 if tolerance is None else 9
    if evidence.is_right(i, outcome) and outcome.changed is not None:
        name = exercise.parameters[outcome.changed]
        before = plain(named[name])
        example.outputs[f"{name} after your function"] = _shown(outcome.after, digits=9)
        example.difference = describe_difference(
            before, outcome.after, 0, "it was {}, and is now {}"
        )
    elif expected.raised or outcome.raised:
        if expected.raised:
            words = f" that mentions {case.group.error!r}" if case.group.error else ""
            example.outputs["Expected"] = f"a {expected.raised[0]}{words}"
        elif outcome.is_shape_error and (array := as_array(expected.value)) is not None:
            example.outputs["Expected"] = f"shape {array.shape}" if array.ndim else "one number"
        else:
            example.outputs["Expected"] = _shown(expected.value, digits)
        example.outputs["Yours"] = _error(outcome) or _shown(outcome.value, digits)
    else:
        example.outputs = _side_by_side(expected.value, outcome.value, tolerance)
        example.difference = describe_difference(expected.value, outcome.value, tolerance)
        example.by_hand = all(map(fits, example.inputs.values())) and _is_by_hand(evidence, i)
    if outcome.printed:
        example.outputs["Your code printed"] = _cut(outcome.printed, 4)
    return example
