"""From the answers that a browser has saved to the functions that the playground's model calls."""

from collections.abc import Callable
from typing import Any, TypedDict

from worked.parts import PARTS, PartError
from worked_grader.catalogue import load_set
from worked_grader.grader import SECONDS
from worked_grader.page import cells
from worked_grader.page.opening import as_python

YOURS = "yours"


class Saved(TypedDict):
    source: str
    passed: bool


class Answers:
    """`starting(name)` is called before an answer's cell is run, in case that never returns."""

    def __init__(self, starting: Callable[[str], None]) -> None:
        self._starting = starting
        self._never_ending: set[str] = set()

    def functions(
        self, choices: dict[str, str | int], saved: dict[str, dict[str, Saved]]
    ) -> dict[str, Callable[..., Any]]:
        """A choice is YOURS, or the number of a known mistake. `saved` is by set and exercise."""
        found: dict[str, Callable[..., Any]] = {}
        for name in sorted(choices, key=lambda name: name != "softmax"):  # attention needs it
            namespace: dict[str, Any] = {"__name__": "__main__"}
            choice = choices[name]
            if isinstance(choice, int):
                self._define_mistake(name, choice, namespace)
            else:
                self._define_yours(name, saved[PARTS[name].set], namespace)
            if not callable(namespace.get(name)):
                raise PartError(name, "is not defined by its code")
            if name == "attention" and "softmax" in found and _is_given(namespace.get("softmax")):
                namespace["softmax"] = found["softmax"]  # the set gives a copy of the course's
            found[name] = namespace[name]
        return found

    def _define_mistake(self, name: str, number: int, namespace: dict[str, Any]) -> None:
        exercise = load_set(PARTS[name].set).exercises[name]
        mistake = exercise.checks.mistakes[number]
        for source in exercise.master.edited(name, [mistake]).values():
            _run_given(source, namespace)

    def _define_yours(self, name: str, saved: dict[str, Saved], namespace: dict[str, Any]) -> None:
        """Run the cells as far as this answer. As in a check, earlier mistakes do not count."""
        exercise = load_set(PARTS[name].set).exercises[name]
        for earlier, solution in exercise.master.edited(name).items():
            if earlier == name:
                break
            ran = earlier in saved and not self._run(earlier, saved[earlier]["source"], namespace)
            if not (ran and (saved[earlier]["passed"] or not exercise.has_solution)):
                _run_given(solution, namespace)
        if failure := self._run(name, saved[name]["source"], namespace):
            raise PartError(name, f"did not run to the end of its cell.\n{failure}")

    def _run(self, name: str, source: str, namespace: dict[str, Any]) -> str:
        """What went wrong, if anything did."""
        if source in self._never_ending:
            return "It had to be stopped before, and has not changed."
        self._starting(name)
        reply = cells.run(as_python(source), f"answer {name}", namespace, SECONDS)
        if reply["status"] == "stopped":
            self._never_ending.add(source)
        return "" if reply["status"] == "ok" else str(reply["outputs"][-1]["value"])


def _run_given(source: str, namespace: dict[str, Any]) -> None:
    exec(compile(source, "<given>", "exec"), namespace)


def _is_given(function: Any) -> bool:
    return hasattr(function, "__code__") and function.__code__.co_filename == "<given>"
