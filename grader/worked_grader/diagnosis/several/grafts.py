"""For a slip too large for an edit: does the answer go on rightly from the solution's value?"""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from worked_grader.diagnosis.several.drafts import SURE, Draft, Progress
from worked_grader.diagnosis.several.innocence import serves_as_well
from worked_grader.diagnosis.several.looks import Look
from worked_grader.diagnosis.several.milestones import flat
from worked_grader.diagnosis.several.proof import FAR
from worked_grader.diagnosis.several.sources import Sources
from worked_grader.diagnosis.several.suspects import Suspects, is_idle
from worked_grader.diagnosis.transplant import Grafts, fits, opened
from worked_grader.diagnosis.trees import outputs_of
from worked_grader.diagnosis.twins import filled, only_definitions
from worked_grader.findings import MAX_LINES, Line


def _donors(start: Draft, node: ast.AST) -> Iterator[tuple[ast.AST, slice]]:
    """The solution may do in one loop what the answer does in several lines, as for q, k and v."""
    master, case = start.watcher.master, start.probes[0]
    values = start.recorded.on(case).values[node]
    for donor, theirs in master.on(case).values.items():
        stride, rest = divmod(len(theirs), len(values))
        if donor in master.own and not isinstance(donor, ast.Name) and not rest and stride <= 4:
            firsts = (first for first in range(stride) if fits(theirs[first], values[0]))
            yield from ((donor, slice(first, None, stride)) for first in firsts)


def _goes_on_rightly(start: Draft, grafts: Grafts, function: Any) -> float:
    """The gain on the first probe, or 0 if the probes do not bear it out."""
    watcher = start.watcher
    before: list[Look] = []
    after: list[Look] = []
    for i in start.probes:
        given = watcher.milestones(i).reached(list(map(flat, grafts.values(i))))
        if not after and given.keys() <= start.look(i).reached.keys():
            return 0  # the answer has that value already, so it is not the one that is missing
        grafts.start(i)
        after.append(watcher.look(function, i))
        before.append(replace(start.look(i), reached=start.look(i).reached | given))
        progress = Progress.between(before, after)
        enough = progress.gains[0] >= SURE or after[0].right
        if not (progress.moved and progress.gains_values and enough):
            return 0
    return progress.gains[0]


def _takes_a_graft(start: Draft, home: ast.stmt) -> float:
    watcher, case = start.watcher, start.probes[0]
    run = start.recorded.on(case)
    grafts, source = (
        Grafts(watcher.trials, watcher.master),
        watcher.trials.program.source_with(home),
    )
    for node in (node for node in outputs_of(home) if node in run.values):
        edited = {source: source.tree.changed({node: opened(node)})}
        function = watcher.build(start.roots | edited, _instead=grafts.instead)
        for donor, which in _donors(start, node):
            grafts.donor, grafts.which = donor, which
            if gain := _goes_on_rightly(start, grafts, function):
                whole = which.step == 1  # or the answer's values are only some of the donor's
                harmless = whole and serves_as_well(watcher, case, donor, run.values[node])
                return 0 if harmless else gain
    return 0


def _is_empty(node: ast.stmt) -> bool:
    """As `found = []`. A graft there does the work of all the lines that should fill it."""
    return any(ast.unparse(one) in ("[]", "{}", "set()") for one in outputs_of(node))


def _lines_behind(start: Draft, place: ast.stmt, found: set[ast.stmt]) -> list[Line]:
    """The lines of `found`, and of all else that the graft at `place` may have covered up.

    A graft throws a value away, and with it the work of every line that led to it. Such a line is
    cleared only by having the solution's values. If too many are left, none is shown.
    """
    program = start.watcher.trials.program
    sources = Sources(start, start.probes[0], place)
    doubted = {one for one in (*found, *sources.unmatched, *sources.short) if not is_idle(one)}
    lines = {program.source_with(one).line_of(one) for one in doubted}
    if len(lines) > MAX_LINES:
        return []
    source = program.source_with(place)
    twins = only_definitions(source.tree, place)  # a missing step may belong to a definition
    return filled(lines, map(source.line_of, [*twins, *sources.constants]))


def lines_before_a_graft(start: Draft) -> list[Line]:
    """Where a value should be one of the solution's and is not, if that can be shown."""
    suspects, program = Suspects(start, start.probes[0]), start.watcher.trials.program
    for home in suspects.strays[:MAX_LINES]:
        # A value that the solution has too may still lack a step before it is used.
        feeders = [one for one in suspects.feeders(home) if one not in suspects.strays]
        for place in (*feeders[-MAX_LINES:][::-1], home):
            if _is_empty(place):
                continue
            if gain := _takes_a_graft(start, place):
                found = {home, *suspects.astray_up_to(place)}
                if gain < FAR and len(found) < MAX_LINES:  # the next line may want it as it was
                    found.update(program.source_with(place).tree.readers(place)[:1])
                return _lines_behind(start, place, found)
    if not suspects.strays:  # zeros and small whole numbers are too plain to be judged
        for home in (one for one in suspects.all if one not in suspects.matched):
            if not _is_empty(home) and _takes_a_graft(start, home):
                readers = program.source_with(home).tree.readers(home)  # one may want another value
                return _lines_behind(start, home, {home, *readers[:1]})
    return []
