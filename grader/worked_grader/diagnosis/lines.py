"""Finding the line of a slip, by trying small edits until every case passes."""

import ast
from collections import Counter
from collections.abc import Iterator
from itertools import product

from worked_grader.diagnosis.context import context_of
from worked_grader.diagnosis.edits import Context, Edits
from worked_grader.diagnosis.limits import OutOfTime
from worked_grader.diagnosis.recording import Recorded
from worked_grader.diagnosis.screen import Screen
from worked_grader.diagnosis.transplant import Transplant
from worked_grader.diagnosis.trees import outputs_of
from worked_grader.diagnosis.trials import Trials
from worked_grader.diagnosis.twins import filled, only_uses
from worked_grader.diagnosis.yardstick import Repair, Yardstick
from worked_grader.findings import MAX_LINES, Finding, Line

MAX_REPAIRS = 3  # of one line


def _context(trials: Trials, yardstick: Yardstick) -> Context:
    cases = trials.evidence.cases
    firsts = {cases[i].group.title: i for i in reversed(trials.failing)}
    runs = [yardstick.own.on(i) for i in (*yardstick.sample, *firsts.values())]
    return context_of(trials, runs, yardstick.sample[0])


def _repairs(trials: Trials, yardstick: Yardstick) -> Iterator[Repair]:
    """Small changes that make every case pass, looked for first where the values are wrong."""
    context, first = _context(trials, yardstick), yardstick.sample[0]
    screen = Screen(trials, first, yardstick.own.on(first))
    edits = {source: Edits(source.tree, context) for source in trials.program.sources}
    statements = [n for source in edits for n in source.tree.nodes if isinstance(n, ast.stmt)]
    equals = {n: yardstick.equals(n.value) for n in statements if isinstance(n, ast.Assign)}
    right: list[ast.AST] = [node.value for node, same in equals.items() if same]
    variables = {n.value for n in yardstick.master.on(first).reached if isinstance(n, ast.Assign)}
    trusted: set[ast.stmt] = {
        node
        for node, same in equals.items()
        if variables.intersection(same) and context.kinds[node.value] <= {"array", "mask"}
    }
    found: Counter[tuple[Line, ...]] = Counter()
    near: set[ast.stmt] = set()  # a missing step fits where a value is made, and where it is used
    flawless = False
    for size, trusting, source in product(range(3), (False, True), edits):
        among = trusted if trusting else set(statements) - trusted
        if flawless or (found and size and trusting):
            among = among & near
        for nodes, change in edits[source].of_size(size, among):
            lines = tuple(sorted(set(map(source.line_of, nodes))))
            if found[lines] >= MAX_REPAIRS or screen.is_hopeless(source, change):
                continue
            edited = {source: source.tree.changed(change)}
            if not trials.passes(trials.build(edited)):
                continue
            repaired, home = Recorded(trials, edited), source.tree.statement_of(nodes[0])
            if not (yardstick.spoils(repaired, right) or yardstick.dodges(repaired, source, home)):
                found[lines] += 1
                near.update(source.tree.neighbours(home))
                yield (repair := yardstick.measure(lines, repaired, replaces=size == 0))
                flawless |= repair.flawless


def _places(repairs: list[Repair]) -> list[tuple[Line, ...]]:
    """Where those that stand are made. One line is better than the same line and another."""
    places = {one.lines for one in repairs if not any(other.outranks(one) for other in repairs)}
    return [one for one in places if not any(set(other) < set(one) for other in places)]


def _uses_of_right_values(
    trials: Trials, yardstick: Yardstick, lines: list[Line]
) -> Iterator[Line]:
    """A line that gives the master's values already may be right, and their only use wrong."""
    for source in trials.program.sources:
        for home in (node for node in source.tree.nodes if isinstance(node, ast.Assign)):
            if source.line_of(home) in lines and all(map(yardstick.is_known, outputs_of(home))):
                yield from map(source.line_of, only_uses(source.tree, home))


def find_line(trials: Trials, recorded: Recorded) -> Finding | None:
    yardstick = Yardstick(trials, recorded)
    transplant = Transplant(trials, yardstick).first() if trials.wrong else None
    repairs: list[Repair] = []
    try:
        for repair in _repairs(trials, yardstick):
            repairs.append(repair)
    except OutOfTime:  # a better repair may have been still to come
        repairs = repairs if any(one.flawless or one.replaces for one in repairs) else []
    places = _places(repairs)
    lines = sorted({line for place in places for line in place})
    caveat = trials.caveat
    if transplant and transplant[0].lines[0] not in lines:
        repair, starts_here = transplant
        if all(repair.agreement > other.agreement for other in repairs):
            text = (
                "Your code goes wrong here, or leaves out a step here. With the right value at "
                f"this point, every case would pass{caveat}:"
            )
            return Finding("value", text, sorted(repair.lines)) if starts_here else None
    if not 0 < len(lines) <= MAX_LINES:
        return None
    where = "any one of these lines" if max(map(len, places)) == 1 else "these lines"
    where = where if len(lines) > 1 else "this line"
    shown = filled(lines, _uses_of_right_values(trials, yardstick, lines))
    if shown != lines:
        where = "one of these lines" if max(map(len, places)) == 1 else "some of these lines"
    return Finding("line", f"One small change to {where} makes every case pass{caveat}:", shown)
