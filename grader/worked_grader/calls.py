"""Calling an answer on each case, and recording what it does. Nothing here judges."""

import copy
import io
import json
import re
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from worked_grader.checks import Arguments
from worked_grader.exercise import Case, Exercise
from worked_grader.libraries import is_of_the_course, watching_for_library
from worked_grader.sources import has_own_code
from worked_grader.tensors import Arrays, OnTensors, computing_in, to_tensors
from worked_grader.values import Plain, plain

MAX_OUTPUT = 10_000_000  # characters
TOO_MUCH_OUTPUT = f"printed more than {MAX_OUTPUT // 1_000_000} MB"
STILL_RUNNING = "was still running"
_OF_SHAPES = re.compile("shape|broadcast|[dD]imension|axis|axes|size|too many indices")

Given: TypeAlias = Callable[[Any], object]  # tells the set's given functions from the student's own


class Stopped(BaseException):
    """An answer passed a limit. Not an Exception, so that the answer is unlikely to catch it."""


def still_running(seconds: float) -> str:
    return f"{STILL_RUNNING} after {seconds:g} s. Look for a loop that never ends"


@dataclass
class Outcome:
    """What one call did."""

    value: Plain = None
    raised: list[str] = field(default_factory=list)  # the exception's class, then its bases
    message: str = ""
    line: str = ""  # the line of the answer that raised it
    printed: str = ""
    changed: int | None = None  # the place of an argument that the call wrote to
    library: str = ""  # a library function that it was not meant to call
    after: Plain = None  # what that call left in the argument that it wrote to
    begun: bool = False  # whether an answer that raised NotImplementedError has code of its own

    @property
    def is_shape_error(self) -> bool:
        kinds = {"ValueError", "IndexError", "RuntimeError"}.intersection(self.raised)
        return bool(kinds and _OF_SHAPES.search(self.message))


def _line_at_fault(error: BaseException, function: Callable[..., Any], given: Given) -> str:
    """The last of the student's own lines, and the course's function that it calls, if any."""
    home = getattr(function, "__globals__", {})
    steps = zip(
        traceback.walk_tb(error.__traceback__),
        traceback.extract_tb(error.__traceback__),
        strict=False,
    )
    line, inside = "", ""
    for (frame, _), step in steps:
        theirs = frame.f_globals is home
        if is_of_the_course(frame.f_globals) or (theirs and given(home.get(step.name))):
            inside = inside or step.name
        elif theirs and not (inside and step.name.startswith("<")):  # a helper's comprehension
            line, inside = (step.line or "")[:200], ""
    return (
        f"{line}\nThe error is raised inside {inside}, which that line calls."
        if line and inside
        else line
    )


def call(function: Callable[..., Any], arguments: Arguments, given: Given | None = None) -> Outcome:
    """Call `function`, which is free to spoil `arguments`. With `given`, an error has its line."""
    try:
        with np.errstate(all="ignore"):
            return Outcome(plain(function(*arguments)))
    except MemoryError:
        raise Stopped("ran out of memory") from None
    except (Exception, SystemExit) as error:
        raised = [kind.__name__ for kind in type(error).__mro__]
        if "StdinNotImplementedError" in raised:
            raise Stopped("asked for keyboard input, and nobody is there to type") from None
        line = _line_at_fault(error, function, given) if given else ""
        return Outcome(None, raised, str(error)[:500], line)


class _Printed(io.StringIO):
    """Keeps the start of what each call prints, and stops an answer that prints without end."""

    total = 0

    def write(self, text: str) -> int:
        self.total += len(text)
        if self.total > MAX_OUTPUT:
            raise Stopped(TOO_MUCH_OUTPUT)
        super().write(text[: max(1000 - self.tell(), 0)])
        return len(text)

    def take(self) -> str:
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        return text


@contextmanager
def lending_answers(
    exercise: Exercise, namespace: dict[str, Any], lend: bool, arrays: Arrays = "numpy"
) -> Iterator[None]:
    """Put the course's answers to the earlier exercises in place of the student's, for a while."""
    lent = dict(exercise.to_lend(namespace)) if lend else {}
    if arrays == "torch":
        lent = {name: OnTensors(answer) for name, answer in lent.items()}
    theirs = {id(namespace[name]): lent[name] for name in lent if callable(namespace.get(name))}
    lent |= {alias: theirs[id(value)] for alias, value in namespace.items() if id(value) in theirs}
    lent.pop(exercise.name, None)
    saved = {name: namespace[name] for name in lent if name in namespace}
    namespace.update(lent)
    try:
        yield
    finally:
        for name in lent:
            namespace.pop(name, None)
        namespace.update(saved)


def changed_place(before: Arguments, after: Arguments) -> int | None:
    for place, (old, new) in enumerate(zip(before, after, strict=True)):
        try:
            if callable(old):
                continue
            was, now = plain(old), plain(new)
            if was != now and json.dumps(was) != json.dumps(now):  # as text, NaN equals NaN
                return place
        except (ValueError, RecursionError):
            return place
    return None


def adapt_helpers(exercise: Exercise, namespace: dict[str, Any], arrays: Arrays) -> None:
    """From now on the given helpers take and return this kind of array, outside checks too."""
    for name, value in list(namespace.items()):
        if arrays == "torch" and (helper := exercise.helper_for(value)):
            namespace[name] = OnTensors(helper)
        elif arrays == "numpy" and type(value) is OnTensors:
            namespace[name] = value.__wrapped__


@contextmanager
def silenced() -> Iterator[_Printed]:
    """nbgrader gives no marks to a cell that writes to standard error, as a warning does."""
    printed = _Printed()
    with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield printed


def observe(
    exercise: Exercise, function: Callable[..., Any], cases: list[Case], arrays: Arrays = "numpy"
) -> list[Outcome]:
    """What a student's function does on each case."""
    outcomes = []
    with silenced() as printed, computing_in(arrays):
        for case in cases:
            arguments = copy.deepcopy(case.arguments)
            arguments = to_tensors(arguments) if arrays == "torch" else arguments
            with watching_for_library(exercise) as seen:
                outcome = call(function, arguments, exercise.helper_for)
            outcome.printed, outcome.library = printed.take(), seen[0] if seen else ""
            outcome.changed = changed_place(case.arguments, arguments)
            if outcome.changed is not None:
                with suppress(ValueError, RecursionError):
                    outcome.after = plain(arguments[outcome.changed])
            outcomes.append(outcome)
    if unfinished := [one for one in outcomes if "NotImplementedError" in one.raised]:
        begun = has_own_code(function, exercise.master.stub(exercise.name))
        for outcome in unfinished:
            outcome.begun = begun
    return outcomes
