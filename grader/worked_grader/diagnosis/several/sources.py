"""Which of the lines that lead to a wrong value may be its cause, though they are not strays."""

import ast
from collections.abc import Hashable

from worked_grader.diagnosis.edits import literal
from worked_grader.diagnosis.recording import Run, kind
from worked_grader.diagnosis.several.drafts import Draft
from worked_grader.diagnosis.several.milestones import flat, telling
from worked_grader.diagnosis.trees import called, outputs_of, written_to

_PLAIN_CALLS = {"", "len", "zeros", "zeros_like", "copy", "astype", "set", "list"}


def first_values(run: Run, node: ast.stmt) -> list[object]:
    return [value for one in outputs_of(node) for value in run.values.get(one, ())[:1]]


def _streams(run: Run, node: ast.AST) -> list[list[Hashable]]:
    return [run.streams[one] for one in outputs_of(node) if one in run.streams]


def _only_sets_up(node: ast.stmt) -> bool:
    """Such as `n = len(x)`, `total = 0` or `for i in range(n)`, where an edit would find a slip."""
    parts = list(ast.walk(node.iter if isinstance(node, ast.For) else node))
    if any(isinstance(part, ast.BinOp | ast.Compare | ast.Slice) for part in parts):
        return False
    if isinstance(node, ast.For):
        return True
    if any(isinstance(one, ast.Name | ast.Subscript) for one in outputs_of(node)):
        return ".shape" in ast.unparse(node)
    return isinstance(node, ast.Assign) and set(map(called, parts)) <= _PLAIN_CALLS


class Sources:
    """The lines that lead to `home` on one case, latest first."""

    def __init__(self, draft: Draft, case: int, home: ast.stmt) -> None:
        self._run, self._master = draft.recorded.on(case), draft.watcher.master.on(case)
        self._tree = draft.watcher.trials.program.source_with(home).tree
        self.unjudged: list[ast.stmt] = []  # an index, a mask, or a store into an array
        self.short: list[ast.stmt] = []  # perhaps of a step, or in the wrong order
        self.others: list[ast.stmt] = []
        self._sort(home, is_direct=True)

    @property
    def unmatched(self) -> list[ast.stmt]:
        """Those of `unjudged` that store, or whose values no expression of the solution has."""
        theirs = list(self._master.streams.values())

        def is_matched(node: ast.stmt) -> bool:
            own = _streams(self._run, node)
            return bool(own) and all(stream in theirs for stream in own)

        return [one for one in self.unjudged if written_to(one) or not is_matched(one)]

    @property
    def constants(self) -> list[ast.stmt]:
        """Those of `others` that spell out a start, such as `low = 1.0`. No run can judge one."""
        return [one for one in self.others if any(map(literal, outputs_of(one)))]

    def _feeders(self, node: ast.stmt) -> list[ast.stmt]:
        names = (n for n in ast.walk(node) if isinstance(n, ast.Name))
        setters = [one for name in names for one in self._tree.setters(name)[-1:]]
        loops = [] if isinstance(node, ast.For) else [n for n in setters if isinstance(n, ast.For)]
        found = {one for one in self._tree.feeders(node) + loops if one in self._run.reached}
        return sorted(found, key=lambda one: (-one.lineno, one.col_offset))

    def _sort(self, reader: ast.stmt, is_direct: bool) -> None:
        for node in self._feeders(reader):
            values = first_values(self._run, node)
            if node in self.unjudged or any(kind(value) == "dict" for value in values):
                continue
            if _only_sets_up(node) and not (written_to(node) and not values):
                self.others += [node] * is_direct
            elif written_to(node) or not any(telling(flat(value)) for value in values):
                self.unjudged.append(node)
                self._sort(node, is_direct=False)
            elif is_direct:
                (self.others if self._is_as_in_the_solution(node) else self.short).append(node)

    def _is_as_in_the_solution(self, node: ast.stmt) -> bool:
        """Whether the solution keeps just these values, and no earlier line here has them too."""
        run, master = self._run, self._master
        theirs = [stream for one in master.variables for stream in _streams(master, one)]
        earlier = [one for one in run.variables if vars(one)["lineno"] < node.lineno]
        repeated = [stream for one in earlier for stream in _streams(run, one)]
        return all(one in theirs and one not in repeated for one in _streams(run, node))
