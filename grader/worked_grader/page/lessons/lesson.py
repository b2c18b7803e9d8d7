"""Running a lesson's cells in order, and leaving out each statement that the page cannot run.

Whatever such a statement would have set or changed goes missing. A statement that reads a missing
name is left out in its turn, so nobody has to list which cells depend on which.
"""

import ast
import gc
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from worked_grader.page import cells
from worked_grader.page.lessons import changes
from worked_grader.page.lessons.gaps import (
    NO_STAND_IN,
    TOO_SLOW,
    Gap,
    LeftOut,
    Namespace,
    gap_behind,
)
from worked_grader.page.lessons.history import Before, place_to_restart
from worked_grader.page.lessons.stand_ins import standing_in

SECONDS = 120.0  # for one cell. There is no BLAS here, and a lesson may run a whole model


def _statements(tree: ast.Module) -> Iterator[ast.stmt]:
    """Each name of an import gets a statement of its own, so that one can fail alone."""
    for statement in tree.body:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                yield ast.copy_location(ast.Import([alias]), statement)
        elif isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                single = ast.ImportFrom(statement.module, [alias], statement.level)
                yield ast.copy_location(single, alias)
        else:
            yield statement


class Lesson:
    """Answers the requests of web/src/protocol.ts that begin with "lesson."."""

    def __init__(self, last_words: Callable[..., None]) -> None:
        self._last_words = last_words
        self._namespace = Namespace()
        self._definitions: dict[str, ast.stmt] = {}  # of the lesson's functions and classes
        self._history: list[Before] = []  # one for each cell that has run
        self._stand_ins: dict[str, str] = {}
        self._chosen = False

    def rewind(self, to: int, stand_ins: dict[str, str], chosen: bool) -> dict[str, Any]:
        """Get ready to run the cell at place `to`. The reply says from which place to start."""
        if chosen != self._chosen:
            to = 0
        self._stand_ins, self._chosen = stand_ins, chosen
        if to < len(self._history):
            place = place_to_restart(self._history, to)
            self._history[place].restore(self._namespace)
            self._definitions = self._history[place].definitions
            del self._history[place:]
            gc.collect()
        return {"status": "ok", "outputs": [], "start": len(self._history)}

    def run(self, source: str, slow: Sequence[str] = (), fits: bool = True) -> dict[str, Any]:
        """Run the next cell. It may not use the `slow` names, nor a stand-in unless that `fits`."""
        self._last_words(cells.stopped, SECONDS)
        self._history.append(Before(self._namespace, self._definitions))
        found: dict[str, Any] = {"gaps": [], "ranSome": False, "standIn": False}

        def execute() -> Any:
            filename, value = f"<cell {len(self._history)}>", None
            for statement in _statements(cells.parse(source, filename)):
                self._refuse(slow, fits)
                value = self._run_statement(statement, filename)
                if gap := self._namespace.gap:
                    lines = statement.lineno, statement.end_lineno
                    found["gaps"].append(gap._asdict() | {"lines": lines})
                else:
                    found["ranSome"] = True
                    found["standIn"] |= self._namespace.used_stand_in
            return None if source.rstrip().endswith(";") else value

        with standing_in(self._stand_ins, self._chosen, self._namespace):
            reply = cells.shown_by(execute, SECONDS, pictures=True)
        found["standIn"] |= reply["status"] != "ok" and self._namespace.used_stand_in
        return reply | found

    def _refuse(self, slow: Sequence[str], fits: bool) -> None:
        unfit = () if fits else self._namespace.from_stand_in
        self._namespace.refused = dict.fromkeys(unfit, Gap(NO_STAND_IN))
        self._namespace.refused |= dict.fromkeys(slow, Gap(TOO_SLOW))

    def _run_statement(self, statement: ast.stmt, filename: str) -> Any:
        """Its value, if it is an expression. The namespace then says whether it met a gap."""
        namespace = self._namespace
        namespace.gap, namespace.used_stand_in = None, False
        reached = changes.with_callees(statement, self._definitions)
        changed = changes.changed_in_place(reached, dict(namespace.items()))
        self._history[-1].changed += changed
        value = None
        try:
            value = cells.evaluate(statement, filename, namespace)
        except LeftOut:
            pass
        except Exception as error:
            namespace.gap = namespace.gap or gap_behind(error)
            if namespace.gap is None:
                raise
        self._account_for(statement, reached, changed)
        return None if namespace.gap else value

    def _account_for(
        self, statement: ast.stmt, reached: list[ast.stmt], changed: list[Any]
    ) -> None:
        """Note what has become of each name that the statement sets or changes."""
        namespace = self._namespace
        if gap := namespace.gap:
            if gap.cell is None and not isinstance(statement, ast.Import | ast.ImportFrom):
                gap = gap._replace(cell=len(self._history))
            namespace.lose(self._touched(statement, reached, changed), gap)
        elif namespace.used_stand_in:
            namespace.from_stand_in |= self._touched(statement, reached, changed)
        for name in changes.names_of(statement).assigned:
            self._definitions.pop(name, None)
            if changes.holds_code(namespace.get(name)):
                self._definitions[name] = statement

    def _touched(
        self, statement: ast.stmt, reached: list[ast.stmt], changed: list[Any]
    ) -> set[str]:
        names = changes.assigned_by(statement, callees=reached[1:])
        if shared := changes.objects_in(changed):
            values = self._namespace.items()
            names |= {name for name, value in values if shared & changes.objects_in([value])}
        return names
