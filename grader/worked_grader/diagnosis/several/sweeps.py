"""Trying many edits on one draft, and keeping those that bring it nearer to the solution."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType
from typing import Any

from worked_grader.calls import Stopped
from worked_grader.diagnosis.context import context_of
from worked_grader.diagnosis.edits import Context, Edits
from worked_grader.diagnosis.limits import guarded
from worked_grader.diagnosis.program import Source
from worked_grader.diagnosis.recording import Run
from worked_grader.diagnosis.screen import UNKNOWN, Preview, exactly, shares_data
from worked_grader.diagnosis.several.drafts import (
    CLEAR,
    SURE,
    Draft,
    Progress,
    Step,
    by_origin,
    carried_by,
    settled,
)
from worked_grader.diagnosis.several.likely import likely_edits
from worked_grader.diagnosis.several.looks import Look
from worked_grader.diagnosis.several.missing import adds_a_statement
from worked_grader.diagnosis.several.proof import FAR
from worked_grader.diagnosis.several.suspects import Suspects
from worked_grader.diagnosis.trees import Change, Tree, altered, fill, outputs_of
from worked_grader.diagnosis.twins import guard, only_definitions, only_uses
from worked_grader.findings import MAX_LINES, Line

LIKELY = -1  # in place of a size: the edits of `likely`
SHORT_LIST = 12  # edits that go on from one case to several
KEPT = 5  # of those
SHARE = 0.8  # of the work that one diagnosis may do. After that, no new edit is tried


@dataclass(frozen=True)
class _Tried:
    source: Source
    nodes: list[ast.AST]
    change: Change
    function: Any
    progress: Progress


def _first_set(home: ast.stmt, run: Run) -> set[str]:
    """The variables that do not exist before this statement sets them."""
    targets = [*vars(home).get("targets", []), *filter(None, [vars(home).get("target")])]
    names = (node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))
    return {name.id for name in names} - run.variables[home].keys()


def _is_futile(change: Change, tree: Tree, home: ast.stmt, needed: set[str]) -> bool:
    """Whether the edit leaves one of those unset, or has a loop add to the list that it reads."""
    ((old, new),) = change.items()
    if isinstance(old, ast.Name):
        if vars(tree.parent[old]).get("attr") in ("append", "extend"):
            loops = [ast.unparse(one.iter) for one in tree.above(old) if isinstance(one, ast.For)]
            return any(ast.unparse(new) in re.findall(r"\w+", loop) for loop in loops)
        return isinstance(old.ctx, ast.Store) and old.id in needed
    return bool(needed) and old is home and isinstance(new, ast.Pass | ast.AugAssign)


class Sweeps:
    def __init__(self, draft: Draft) -> None:
        self.draft, self._watcher, self._trials = draft, draft.watcher, draft.watcher.trials
        self._suspects: dict[int, Suspects] = {}
        self._done: set[tuple[int, int, ast.stmt]] = set()
        self._opened: dict[ast.stmt, Any] = {}  # the draft, with `_hole` for a statement's value
        self._filling: CodeType | None = None

    @cached_property
    def _context(self) -> Context:
        runs = [self.draft.recorded.on(i) for i in self.draft.probes]
        return context_of(self._trials, runs, self.draft.probes[0])

    @cached_property
    def _edits(self) -> dict[Source, Edits]:
        draft, context = self.draft, self._context
        self._trials.budget.spend(sum(50 * len(tree.nodes) for tree in draft.trees.values()))
        return {source: Edits(tree, context) for source, tree in draft.trees.items()}

    def suspects(self, case: int) -> Suspects:
        if case not in self._suspects:
            self._suspects[case] = Suspects(self.draft, case)
        return self._suspects[case]

    def _hole(self, outer: dict[str, Any], inner: dict[str, Any], _: object) -> Any:
        assert self._filling
        return eval(self._filling, outer | inner)

    def _filled(self, source: Source, home: ast.stmt, part: ast.expr, code: CodeType) -> Any:
        """The draft with `code` for that part, which saves compiling all of it for each edit."""
        if home not in self._opened:
            tree = self.draft.trees[source]
            names = [n.id for n in tree.nodes if isinstance(n, ast.Name)]
            names += [n.arg for n in tree.nodes if isinstance(n, ast.arg)]
            # `locals()` holds a variable of an outer function only if the inner one mentions it.
            mention = altered(fill("()"), elts=[altered(fill("x"), id=name) for name in {*names}])
            hole = fill("_hole(globals(), locals(), lambda: M)", M=mention)
            roots = self.draft.roots | {source: tree.changed({part: hole})}
            self._opened[home] = self._watcher.build(roots, _hole=self._hole)

        def function(*arguments: Any) -> Any:
            self._filling = code
            return self._opened[home](*arguments)

        return function

    def _edited(self, preview: Preview, source: Source, change: Change) -> tuple[Any, object]:
        """The edited draft, or None if it is hopeless, and a key shared by edits that act alike."""
        tree = self.draft.trees[source]
        if not (found := preview.part(tree, change)):
            return self._watcher.build(self.draft.roots | {source: tree.changed(change)}), None
        home, part = found
        self._trials.budget.spend(100 + 3 * sum(1 for _ in ast.walk(part)))
        try:
            edited = guarded(self._watcher.watched(tree.changed(change, part)))
            code = compile(ast.Expression(edited), "<edited>", "eval")
            value = preview.value(home, code)
        except (Exception, Stopped, SystemExit):
            return None, None
        once = preview.run.reached[home] == 1 and not isinstance(home, ast.While)
        alike = once and value is not UNKNOWN and not shares_data(home, part) and exactly(value)
        return self._filled(source, home, part, code), (home, alike) if alike else None

    def _tried(self, case: int, size: int, home: ast.stmt) -> Iterator[_Tried]:
        before, run = self.draft.look(case), self.draft.recorded.on(case)
        source = next(source for source, tree in self.draft.trees.items() if home in tree.parent)
        preview = Preview(self._trials, run, self._watcher.extras)
        tree = self.draft.trees[source]
        needed = _first_set(home, run) - tree.unread().keys()
        looks: dict[object, Look] = {}
        if size == LIKELY:
            edits = likely_edits(tree, self._context, home)
        else:
            edits = self._edits[source].of_size(size, {home})
        for nodes, change in edits:
            if self._trials.budget.has_spent(SHARE):
                return
            if len(change) == 1 and _is_futile(change, tree, home, needed):
                continue
            function, key = self._edited(preview, source, change)
            if function is None:
                continue
            if key is None or key not in looks:
                looks[key] = self._watcher.look(function, case)
            progress = Progress.between([before], [looks[key]])
            # An edit that leaves the result as it was only writes the same thing another way,
            # unless this case hides its effect, as a factor of 0 does.
            matters = progress.moved or before.outcome.raised or progress.gains[0] >= FAR
            if progress.merit > 0 and matters:
                yield _Tried(source, nodes, change, function, progress)

    def _until_sure(self, case: int, size: int, among: list[ast.stmt]) -> Iterator[_Tried]:
        """Once an edit stands out, only the statements beside it could hold a better one."""
        near = None
        for home in among:
            if self._trials.budget.has_spent(SHARE):
                return
            if (case, size, home) in self._done or (near is not None and home not in near):
                continue
            self._done.add((case, size, home))
            for one in self._tried(case, size, home):
                if near is None and one.progress.is_sure:
                    near = self.draft.trees[one.source].neighbours(home)
                yield one

    def _lines(self, one: _Tried) -> frozenset[Line]:
        tree = self.draft.trees[one.source]
        placed = (n if hasattr(n, "lineno") else tree.parent[n] for n in one.nodes)
        return frozenset(map(one.source.line_of, placed))

    def _bypassed(self, one: _Tried) -> set[Line]:
        """An edit may only go round a line that is wrong."""
        tree = self.draft.trees[one.source]
        before = tree.unread()
        change = {old: settled(new, old) for old, new in one.change.items()}
        after = Tree(tree.changed(change)).unread()
        return {one.source.line(number) for name, number in after.items() if name not in before}

    def _beside(self, one: _Tried, case: int, size: int, progress: Progress) -> list[Line]:
        """Without the solution's values to show for it, an edit may only make up for a neighbour.

        And a step that is added at the end of one line may be missing from the start of the next.
        """
        tree, suspects = self.draft.trees[one.source], self.suspects(case)
        home = tree.statement_of(one.nodes[0])
        before = [] if progress.is_sure else suspects.astray_up_to(home)[1:2]
        node, new = next(iter(one.change.items()))
        if isinstance(node, ast.Name) and isinstance(new, ast.BinOp):  # as `n - 1` for a wrong `n`
            before = tree.setters(node)[-1:] + before
        added = size > 0 and one.nodes[0] in outputs_of(home)
        after = tree.next_use(home) if max(progress.gains) < SURE * (1 + added) else []
        return list(map(one.source.line_of, before + after))

    def _twins(self, one: _Tried, case: int) -> tuple[Line, ...]:
        """Only values can tell a definition from its use, and only where they first go astray."""
        tree = self.draft.trees[one.source]
        home = tree.statement_of(one.nodes[0])
        twins = guard(tree, home)
        if home not in self.suspects(case).strays:
            twins += only_uses(tree, home)
        if isinstance(one.nodes[0], ast.expr):
            twins += only_definitions(tree, one.nodes[0])
        return tuple(map(one.source.line_of, twins))

    def steps(self, case: int, size: int, among: list[ast.stmt]) -> list[Step]:
        """The best edits of that size to those statements, best first. None is tried twice."""
        tried = sorted(self._until_sure(case, size, among), key=lambda one: -one.progress.merit)
        # On one case, many edits come out right by luck. So each that does gets a second look.
        clear = [t for t in tried if t.progress.fixed or sum(t.progress.gains) >= CLEAR]
        short = tried[: max(SHORT_LIST, min(len(clear), 5 * SHORT_LIST))]
        raised = self.draft.look(case).outcome.raised
        alike: dict[Progress, list[_Tried]] = {}
        for one in short:
            alike.setdefault(self.draft.progress(one.function), []).append(one)
        useful = (p for p in alike if p.merit > 0 and (p.moved or raised))
        ranked = sorted(useful, key=lambda p: -p.merit)
        steps = []
        for progress in ranked[:KEPT]:
            same = [t for p in ranked if _is_rival(p, progress) for t in alike[p]]
            # Edits that do the same on a few cases may differ on the rest.
            for one in sorted(alike[progress], key=lambda t: len(self._lines(t)))[:3]:
                lines = self._lines(one)
                others = (self._lines(t) for t in same if not self._lines(t) & lines)
                rivals = self._bypassed(one).union(*others) - lines
                for line in self._beside(one, case, size, progress):
                    if len(lines | rivals) < MAX_LINES:
                        rivals.add(line)
                step = Step(
                    source=one.source,
                    change=by_origin(one.change),
                    carried=carried_by(one.change, self.draft.trees[one.source]),
                    size=size,
                    lines=lines,
                    rivals=frozenset(rivals - lines),
                    bypasses=bool(self._bypassed(one)),
                    adds=adds_a_statement(one.change),
                    progress=progress,
                    twins=self._twins(one, case),
                )
                steps.append(step)
        return steps


def _is_rival(other: Progress, best: Progress) -> bool:
    """Whether it gives the same results, and has nearly as much to show for them."""
    same = (other.fixed, other.broken) == (best.fixed, best.broken)
    return same and abs(other.nearer - best.nearer) < 1e-6 and other.lost <= best.lost + CLEAR
