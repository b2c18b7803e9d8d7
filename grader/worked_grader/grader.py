"""The checks as a student meets them, in a notebook."""

import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from worked_grader import feedback, marking
from worked_grader.calls import Stopped, adapt_helpers, lending_answers, observe
from worked_grader.catalogue import find_set, load_set, set_names
from worked_grader.diagnosis import limits
from worked_grader.diagnosis.general import explain
from worked_grader.evidence import evidence_for
from worked_grader.exercise import Exercise
from worked_grader.links import IN_A_CLONE, published_site
from worked_grader.sources import own_function, used_by
from worked_grader.tensors import Arrays, require_arrays, to_tensors
from worked_grader.timers import time_limit

SECONDS = 5.0  # a right answer needs a small fraction of this


def mark_in_process(
    exercise: Exercise,
    namespace: dict[str, Any],
    seed: int,
    seconds: float = SECONDS,
    arrays: Arrays = "numpy",
) -> marking.Result:
    """Mark the function that `namespace` has under the exercise's name."""
    if not callable(function := namespace.get(exercise.name)):
        return marking.undefined(exercise)
    evidence = evidence_for(exercise, seed)
    adapt_helpers(exercise, namespace, arrays)

    def attempt(lend: bool) -> marking.Result:
        try:
            with lending_answers(exercise, namespace, lend, arrays), time_limit(seconds):
                outcomes = observe(exercise, function, evidence.cases, arrays)
        except Stopped as cause:
            return marking.stopped(exercise, cause)
        return marking.mark(evidence, outcomes)

    result = attempt(lend=True)
    if marking.deserves_second_try(exercise, result) and namespace.keys() & exercise.earlier:
        result = marking.better(result, attempt(lend=False))
    if exercise.recording and result.status != "right":
        in_the_set = load_set(exercise.lesson).exercises
        unproven = [
            name
            for name in exercise.recording.own_answers_used
            if mark_in_process(in_the_set[name], namespace, seed, seconds, arrays).status != "right"
        ]
        return marking.waiting_for(result, unproven) if unproven else result
    return result


def diagnosed(
    result: marking.Result,
    exercise: Exercise,
    namespace: dict[str, Any],
    seed: int,
    arrays: Arrays = "numpy",
) -> marking.Result:
    """`result`, with what can be found out about an answer that no listed mistake explains."""
    if not exercise.has_solution:
        return result
    if result.is_unexplained and callable(function := namespace.get(exercise.name)):
        evidence, passed = evidence_for(exercise, seed), [ok for _, ok in result.groups]
        lending = lending_answers(exercise, namespace, result.lent, arrays)
        # The diagnosis watches the clock itself. The timer is for one call that never returns.
        with suppress(Stopped), lending, time_limit(limits.SECONDS + 1):
            return result.with_findings(explain(evidence, function, arrays, passed))
    return result


def check_in_process(exercise: Exercise, namespace: dict[str, Any], seed: int) -> marking.Result:
    """The marks and the diagnosis."""
    return diagnosed(mark_in_process(exercise, namespace, seed), exercise, namespace, seed)


def _display(text: str, html: str | None = None) -> None:
    ipython = sys.modules.get("IPython")  # slow to import, and already there in a notebook
    if html and ipython and ipython.get_ipython():
        from IPython.display import display

        display({"text/plain": text, "text/html": html}, raw=True)
    else:
        print(text)


class _Points(float):
    """nbgrader reads a cell's result as a bare number. A person is shown it in words."""

    most: float

    def _repr_html_(self) -> str:
        return f"<b>{feedback.out_of(self, self.most)}</b>"


class Grader:
    """Checks the answers to one set, which it finds in `namespace`: pass it `globals()`.

    Inputs are drawn afresh for each Grader unless it is given a `seed`. The environment variable
    WORKED_PRIVATE may name a folder with an instructor's own sets and checks.

    With `arrays="torch"`, answers receive PyTorch tensors, and the set's given helpers take and
    return them. After a check, `diagnosis` lists what was said of the answer, as strings, and
    `failing_input` holds the arguments in the report.
    """

    def __init__(
        self,
        name: str,
        namespace: dict[str, Any],
        *,
        seed: int | None = None,
        arrays: Arrays = "numpy",
    ) -> None:
        require_arrays(arrays)
        self.diagnosis: list[str] = []
        self.failing_input: tuple[Any, ...] | None = None
        self._name, self._namespace, self._arrays = name, namespace, arrays
        self._seed = secrets.randbits(32) if seed is None else seed
        private = Path(folder) if (folder := os.environ.get("WORKED_PRIVATE")) else None
        self._exercises = load_set(name, private).exercises if find_set(name, private) else {}
        self._checked: dict[str, tuple[marking.Result, dict[str, Any]]] = {}  # and what it used
        for exercise in list(self._exercises.values())[:1]:
            adapt_helpers(exercise, namespace, arrays)

    def _mark(self, exercise: Exercise) -> marking.Result:
        return mark_in_process(exercise, self._namespace, self._seed, arrays=self._arrays)

    def _standing(self, exercise: Exercise) -> tuple[marking.Result, list[str]]:
        """An answer's marks now, or at its check if later cells took names from under it."""
        name, namespace, now = exercise.name, self._namespace, self._mark(exercise)
        then, used = self._checked.get(name, (now, {}))
        changed = [one for one, value in used.items() if namespace.get(one) is not value]
        rewritten = name in changed and own_function(namespace.get(name), namespace)
        if changed and not rewritten and then.points > now.points:
            return then, changed
        return now, []

    def _not_installed(self, what: str, known: list[str]) -> None:
        _display(
            f"No checks for {what!r} are installed here, only for: {', '.join(known)}.\n"
            "If this is your instructor's own exercise, it is marked after you hand it in."
        )

    def check(self, name: str) -> float:
        """Show how the answer to one exercise does, and return its points."""
        self.diagnosis, self.failing_input = [], None
        if not (exercise := self._exercises.get(name)):
            missing = name if self._exercises else self._name
            self._not_installed(missing, list(self._exercises) or set_names())
            return 0.0
        result = self._mark(exercise)
        self._checked[name] = result, used_by(name, self._namespace)
        result = diagnosed(result, exercise, self._namespace, self._seed, self._arrays)
        self.diagnosis = result.diagnosis
        site = published_site(exercise.master) or IN_A_CLONE
        text = feedback.as_text(result, site)
        html = f"<style>{feedback.CSS}</style>{feedback.as_html(result, site)}"
        if result.case is not None:
            arguments = exercise.cases(self._seed)[result.case].arguments
            self.failing_input = to_tensors(arguments) if self._arrays == "torch" else arguments
            tip = f"{name}(*grader.failing_input)"
            text += f"\nTo run this input yourself: {tip}"
            html += f'<div class="wg"><p>To run this input yourself: <code>{tip}</code></p></div>'
        _display(text, html)
        points = _Points(result.points)
        points.most = result.max_points
        return points

    def score(self) -> None:
        """Check every answer as it now stands, and show the total."""
        if not self._exercises:
            return self._not_installed(self._name, set_names())
        width, results = max(map(len, self._exercises)), []
        for result, changed in map(self._standing, self._exercises.values()):
            marks = f"{result.points:>4g} / {result.max_points:g}"
            since = f" at its check (changed since: {', '.join(changed)})" if changed else ""
            print(f"{result.exercise:{width}} {marks}  {feedback.verdict(result)}{since}")
            results.append(result)
        total, most = sum(r.points for r in results), sum(r.max_points for r in results)
        print(f"\nScore so far: {feedback.out_of(total, most)}")
