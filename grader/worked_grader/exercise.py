"""An exercise, with its solution and its inputs, and a set of exercises."""

import inspect
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from worked_grader.checks import Arguments, Checks, Group
from worked_grader.master import Master
from worked_grader.recorded.recording import Recording
from worked_grader.values import leaves


def fixed_draw(group: Group, seed: int) -> Arguments:
    return group.draw(np.random.default_rng(seed), seed % 3)


@dataclass(frozen=True)
class Case:
    group: Group
    arguments: Arguments

    @property
    def size(self) -> int:
        """How many values the arguments hold."""
        return sum(getattr(part, "size", 1) for part in leaves(self.arguments))

    @property
    def is_float16(self) -> bool:
        """Whether one of the arguments is an array of 16-bit floats."""
        arrays = [part for part in leaves(self.arguments) if isinstance(part, np.ndarray)]
        return any(array.dtype == np.float16 for array in arrays)


def _essence(function: FunctionType) -> tuple[Any, ...]:
    """What two definitions share if they have the same text, in whatever cell or file."""
    code = function.__code__
    constants = [x for x in code.co_consts if not inspect.iscode(x)]
    return code.co_names, code.co_varnames, constants, function.__defaults__


@dataclass(frozen=True, eq=False)
class Exercise:
    name: str
    lesson: str  # which is also the name of its set
    master: Master
    checks: Checks
    recording: Recording | None = None  # with one, the master has stubs in place of its solutions

    @property
    def has_solution(self) -> bool:
        return self.recording is None

    @property
    def title(self) -> str:
        return self.master.titles[self.name]

    @property
    def points(self) -> float:
        return self.master.points[self.name]

    @cached_property
    def answer(self) -> Callable[..., Any]:
        return self.master.answers(self.name)[self.name]

    @property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.answer).parameters)

    @property
    def earlier(self) -> list[str]:
        """The exercises that this one may build on."""
        names = list(self.master.points)
        return names[: names.index(self.name)]

    def to_lend(self, namespace: Mapping[str, Any]) -> Mapping[str, Callable[..., Any]]:
        """What a check puts in place of the student's answers to the earlier exercises."""
        answers = self.master.answers(self.name)
        earlier = {name: answers[name] for name in self.earlier}
        return self.recording.stand_ins(earlier, namespace) if self.recording else earlier

    @cached_property
    def helpers(self) -> dict[str, Any]:
        """The functions that the set gives to the student."""
        defined = self.master.answers(list(self.master.code)[-1])
        given = (name for name in defined if name not in self.master.points)
        return {name: defined[name] for name in given if inspect.isfunction(defined[name])}

    def helper_for(self, value: Any) -> Callable[..., Any] | None:
        """The given function that `value` is, unless the student has written their own."""
        if not inspect.isfunction(value):
            return None
        alike = (one for one in self.helpers.values() if one.__name__ == value.__name__)
        return next((one for one in alike if _essence(one) == _essence(value)), None)

    def cases(self, seed: int) -> list[Case]:
        cases = []
        for place, group in enumerate(self.checks.groups):
            if self.recording:
                cases += [Case(group, arguments) for arguments in self.recording.inputs(place)]
                continue
            rng = np.random.default_rng([seed, zlib.crc32(self.name.encode()), place])
            drawn = [group.draw(rng, 3 * i // group.draws) for i in range(group.draws)]
            drawn += [fixed_draw(group, fixed) for fixed in group.seeds]
            cases += [Case(group, arguments) for arguments in (*group.examples, *drawn)]
        return cases


@dataclass(frozen=True, eq=False)
class ExerciseSet:
    name: str
    master: Master
    exercises: dict[str, Exercise]
    files: list[Path]  # its master, and then its checks
    of_the_course: bool  # an instructor may have added to it, but it is not a set of their own

    @property
    def points(self) -> float:
        return sum(exercise.points for exercise in self.exercises.values())
