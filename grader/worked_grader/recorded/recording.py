"""One exercise's recording: a JSON file, which the page downloads when it is first needed.

inputs     for each group, the arguments of each of its cases
outcomes   each different thing that a call gave: its value, or what it raised
theories   by the numbers of some mistakes, or none: for each case, its place in `outcomes`
calls      for each earlier exercise, arguments that it was called with, and its results
"""

import json
import runpy
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from worked_grader.checks import Arguments
from worked_grader.recorded.encoding import decode
from worked_grader.recorded.lending import RecordedCalls, StandIn

SUFFIX = ".recorded"  # of the folder, which is beside the set's checks


def recording_path(checks: Path, exercise: str) -> Path:
    return checks.with_suffix(SUFFIX) / f"{exercise}.json"


def theory_key(numbers: Iterable[int]) -> str:
    return " ".join(map(str, sorted(numbers)))


class Recording:
    """`checks` is the set's file of checks, which defines any class that the inputs have."""

    def __init__(self, checks: Path, exercise: str) -> None:
        self._checks, self._path = checks, recording_path(checks, exercise)
        self._stand_ins: dict[str, StandIn] = {}

    @cached_property
    def _data(self) -> dict[str, Any]:
        return json.loads(self._path.read_bytes())

    @cached_property
    def _classes(self) -> dict[str, type]:
        defined = runpy.run_path(str(self._checks))
        return {name: value for name, value in defined.items() if isinstance(value, type)}

    @cached_property
    def _calls(self) -> dict[str, RecordedCalls]:
        by_name = self._data["calls"].items()
        return {name: RecordedCalls(calls, self._classes) for name, calls in by_name}

    def inputs(self, group: int) -> list[Arguments]:
        return decode(self._data["inputs"][group], self._classes)

    def has(self, mistakes: Iterable[int]) -> bool:
        return theory_key(mistakes) in self._data["theories"]

    def outcome(self, mistakes: Iterable[int], case: int) -> dict[str, Any]:
        """What the solution gave with these mistakes in it, as fields of an `Outcome`."""
        place = self._data["theories"][theory_key(mistakes)][case]
        return self._data["outcomes"][place]

    def stand_ins(
        self, stubs: Mapping[str, Callable[..., Any]], namespace: Mapping[str, Any]
    ) -> Mapping[str, Callable[..., Any]]:
        """What a check lends in place of the earlier exercises' solutions."""
        self._stand_ins = {
            name: StandIn(stub, self._calls[name], namespace.get(name))
            for name, stub in stubs.items()
        }
        return self._stand_ins

    @property
    def own_answers_used(self) -> list[str]:
        """The student's earlier answers that the latest stand-ins had to call."""
        return [name for name, stand_in in self._stand_ins.items() if stand_in.misses]
