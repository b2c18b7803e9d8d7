"""The other two ways in which `worked grade` runs a notebook, so that the page's marks are its own.

web/src/examiner.ts asks for them when an answer falls short in its own place.
"""

from collections.abc import Callable
from typing import Any

from worked_grader.classroom.running.statements import PASSES, plan
from worked_grader.classroom.submissions.notebooks import Cell
from worked_grader.exercise import ExerciseSet
from worked_grader.grader import SECONDS
from worked_grader.libraries import remember_functions
from worked_grader.page import cells
from worked_grader.page.opening import as_python


class Culprit(Exception):
    """Some code had to be stopped. As in grading, the try starts again without it."""

    def __init__(self, source: str) -> None:
        self.reply = {"status": "stopped", "outputs": [], "culprit": source}


class Retry:
    """`last_words(reply_for)` leaves the reply for code that never returns."""

    def __init__(
        self, namespace: dict[str, Any], skip: list[str], last_words: Callable[..., None]
    ) -> None:
        self._namespace, self._skip, self._last_words = namespace, skip, last_words

    def _run(self, source: str, label: str) -> str:
        """The last line of the traceback, if there is one."""
        if source in self._skip:
            return ""
        self._last_words(lambda _: Culprit(source).reply)
        reply = cells.run(as_python(source), label, self._namespace, SECONDS)
        if reply["status"] == "stopped":
            raise Culprit(source)
        return "" if reply["status"] == "ok" else reply["outputs"][-1]["value"].split("\n")[-1]

    def whole(self, code: list[dict[str, str]]) -> None:
        """Every cell in order, which is what the notebook's last cell marks."""
        for cell in code:
            self._run(cell["source"], cell["label"])

    def by_statement(self, code: list[dict[str, str]], chosen: ExerciseSet) -> None:
        """A statement that lacks a name is tried again later."""
        notebook = [Cell(i, as_python(cell["source"])) for i, cell in enumerate(code, start=1)]
        waiting = [(i, one) for i, one in enumerate(plan(notebook, chosen)) if not one.fault]
        functions: dict[str, Any] = {}
        for _ in range(PASSES):
            again = []
            for i, statement in waiting:
                if self._run(statement.source, f"statement {i}").startswith("NameError"):
                    again.append((i, statement))
                remember_functions(self._namespace, functions, chosen.exercises)
            if len(again) == len(waiting):
                break
            waiting = again
        self._namespace.update(functions)
