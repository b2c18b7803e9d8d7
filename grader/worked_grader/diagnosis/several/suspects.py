"""Which statements to doubt first: those whose values are the first that the solution lacks."""

import ast
from typing import Any

from worked_grader.diagnosis.several.drafts import Draft
from worked_grader.diagnosis.trees import outputs_of, written_to

FRONT = 3  # statements at which the search begins


def is_idle(node: ast.stmt) -> bool:
    """Whether it only passes on what other lines compute."""
    if isinstance(node, ast.Import | ast.Pass):
        return True
    return isinstance(node, ast.Return) and isinstance(node.value, ast.Name)


class Suspects:
    """The statements that a draft reaches on one case."""

    def __init__(self, draft: Draft, case: int) -> None:
        self._run = run = draft.recorded.on(case)
        self._trees = {n: t for t in draft.trees.values() for n in t.nodes}
        self.all: list[ast.stmt] = [n for n in run.variables if isinstance(n, ast.stmt)]
        self.matched: set[ast.stmt] = set()
        self._astray: dict[ast.stmt, int] = {}  # each with the note at which it first goes astray
        draft.watcher.trials.budget.spend(10 * len(run.notes))
        self._judge(draft.watcher.milestones(case).has)

        cleared = self._cleared()
        self.strays = [node for node in self._astray if node not in cleared]
        failing = [n for n in self.all if n is run.latest and draft.look(case).outcome.raised]
        recent = [node for node in self._leading_up() if node not in cleared]
        # Strays or none, a slip may lie in the last steps that put the result together.
        ends = [node for node in self.all if node is run.latest and isinstance(node, ast.Return)]
        closing = [one for node in ends for one in (node, *self.feeders(node)[::-1])]
        closing = [node for node in closing if node not in cleared and not is_idle(node)]
        strays = [node for node in self.strays if not is_idle(node)]
        self.first = list(dict.fromkeys(failing + strays + closing[:1] + recent))[:2]
        feeders = [one for node in self.first for one in self.feeders(node)]
        self.front = self.first + self.strays[:FRONT] + recent[:FRONT] + feeders
        self.doubted = self.strays + recent + [node for node in self.all if node not in cleared]

    def _judge(self, is_known: Any) -> None:
        homes = {output: node for node in self.all for output in outputs_of(node)}
        for time, (node, value) in enumerate(self._run.notes):
            if (home := homes.get(node)) and home not in self._astray:
                verdict = is_known(value)
                if verdict is False:
                    self._astray[home] = time
                    self.matched.discard(home)
                elif verdict:
                    self.matched.add(home)

    def _cleared(self) -> set[ast.stmt]:
        """Those whose values are the solution's, or lead only to such values by another way."""
        # A right value can still be put in the wrong place.
        assigning = (node for node in self.matched if isinstance(node, ast.Assign))
        cleared: set[ast.stmt] = {node for node in assigning if not written_to(node)}
        for node in reversed(self.all):
            readers = [one for one in self._trees[node].readers(node) if one in self._run.reached]
            if node in self._astray and readers and cleared.issuperset(readers):
                cleared.add(node)
        return cleared

    def _leading_up(self) -> list[ast.stmt]:
        """What ran before the first stray value, or before the end, with the latest first."""
        end = self._astray[self.strays[0]] + 1 if self.strays else None
        nodes = dict.fromkeys(node for node, _ in reversed(self._run.notes[:end]))
        homes = dict.fromkeys(self._trees[node].statement_of(node) for node in nodes)
        return [home for home in homes if home in self._run.variables]

    def feeders(self, node: ast.stmt) -> list[ast.stmt]:
        return [one for one in self._trees[node].feeders(node) if one in self._run.variables]

    def astray_up_to(self, node: ast.stmt) -> list[ast.stmt]:
        """`node`, and the statements whose values go astray sooner and lead to it."""
        found, time = [node], self._astray.get(node, len(self._run.notes))
        for one in found:
            found += [
                n for n in self.feeders(one) if n not in found and self._astray.get(n, time) < time
            ]
        return found
