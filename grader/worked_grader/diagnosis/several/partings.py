"""Where an answer's values part from the solution's for good. It needs a trace, and no repair.

The first value that the solution lacks may be a right one, on another way to the result. Or a line
before it may have left out a step. So the lines on either side are shown with it.
"""

import ast

from worked_grader.diagnosis.several.drafts import Draft
from worked_grader.diagnosis.several.milestones import flat, telling
from worked_grader.diagnosis.several.suspects import Suspects, is_idle
from worked_grader.diagnosis.trees import Tree, called, outputs_of, written_to
from worked_grader.findings import MAX_LINES, Line

_PLAIN_CALLS = {"len", "zeros", "zeros_like", "copy", "astype", "set", "list"}
SHARED = 1.0  # in milestones. An answer with fewer goes its own way, and its values say little


def _made_from(tree: Tree, node: ast.stmt) -> set[ast.stmt]:
    found = [node]
    for one in found:
        found += [reader for reader in tree.readers(one) if reader not in found]
    return set(found[1:])


def _is_a_size_or_a_start(node: ast.stmt) -> bool:
    """Such as `n = len(x)` or `total = 0`, which seldom hide a slip that no edit repairs."""
    computing = ast.BinOp | ast.Compare | ast.Name
    parts = [part for one in outputs_of(node) for part in (one, *ast.iter_child_nodes(one))]
    calls = {called(part) for part in parts} - {""}
    if calls:
        return calls <= _PLAIN_CALLS and not isinstance(parts[0], computing)
    return ".shape" in ast.unparse(node) or not any(isinstance(p, computing) for p in parts)


def _sources(start: Draft, case: int, tree: Tree, home: ast.stmt) -> list[list[ast.stmt]]:
    """The lines that lead to `home`, latest first: unjudged, perhaps short, and right.

    An index cannot be judged, and a right value can be stored in the wrong place. A value that the
    solution computes and does not keep in a variable may be one step short.
    """
    run, master = start.recorded.on(case), start.watcher.master.on(case)
    outputs = (one for node in master.variables for one in outputs_of(node))
    kept = {x for one in outputs for value in master.values.get(one, ()) for x in _numbers(value)}
    unjudged, short, others = [home], [], []
    for reader in unjudged:
        for node in reversed(tree.feeders(reader)):
            values = [value for one in outputs_of(node) for value in run.values.get(one, ())[:1]]
            if not values or node in unjudged or _is_a_size_or_a_start(node):
                continue
            if written_to(node) or not any(telling(flat(value)) for value in values):
                unjudged.append(node)
            elif reader is home:
                is_kept = all(kept.issuperset(_numbers(value)) for value in values)
                (others if is_kept else short).append(node)
    return [unjudged[1:], short, others]


def _numbers(value: object) -> list[float]:
    return [] if isinstance(numbers := flat(value), tuple) else numbers.tolist()


def _parting(start: Draft, case: int) -> list[ast.stmt]:
    suspects, run = Suspects(start, case), start.recorded.on(case)
    has, program = start.watcher.milestones(case).has, start.watcher.trials.program
    if sum(start.look(case).reached.values()) < SHARED and len(suspects.strays) > MAX_LINES:
        return []
    for home in suspects.strays:
        tree = program.source_with(home).tree
        later = _made_from(tree, home)
        if later & suspects.matched:
            continue  # it leads back to the solution's values
        firsts = [value for one in outputs_of(home) for value in run.values.get(one, ())[:1]]
        if not any(has(value) is False and telling(flat(value)) for value in firsts):
            return []  # a count or a mask has many right forms, and a later round many causes
        unjudged, short, others = _sources(start, case, tree, home)
        if len(unjudged) >= MAX_LINES:
            return []
        readers = [one for one in tree.readers(home) if one in run.reached and not is_idle(one)]
        return [home, *unjudged, *short[:1], *readers[:1], *short[1:], *others][:MAX_LINES]
    return []


def parting_lines(start: Draft) -> tuple[Line, list[Line]] | None:
    """The line with the first such value, and the lines to show."""
    program = start.watcher.trials.program
    for case in start.probes:
        if nodes := _parting(start, case):
            lines = [program.source_with(node).line_of(node) for node in nodes]
            return lines[0], sorted(set(lines))
    return None
