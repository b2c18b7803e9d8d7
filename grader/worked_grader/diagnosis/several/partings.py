"""Where an answer's values part from the solution's for good. It needs a trace, and no repair.

The first value that the solution lacks may be a right one, on another way to the result. Or a line
before it may have left out a step. So the lines on either side are shown with it.
"""

import ast

from worked_grader.diagnosis.several.drafts import Draft
from worked_grader.diagnosis.several.milestones import flat, telling
from worked_grader.diagnosis.several.sources import Sources, first_values
from worked_grader.diagnosis.several.suspects import Suspects, is_idle
from worked_grader.diagnosis.trees import Tree
from worked_grader.findings import MAX_LINES, Line

SHARED = 1.0  # in milestones. An answer with fewer goes its own way, and its values say little


def _made_from(tree: Tree, node: ast.stmt) -> set[ast.stmt]:
    found = [node]
    for one in found:
        found += [reader for reader in tree.readers(one) if reader not in found]
    return set(found[1:])


def _first_for_good(start: Draft, case: int, suspects: Suspects) -> ast.stmt | None:
    """The first stray that does not lead back to the solution's values, if it is clear evidence."""
    run, milestones = start.recorded.on(case), start.watcher.milestones(case)
    program = start.watcher.trials.program
    for home in suspects.strays:
        if (source := program.source_with(home)) is not program.main:
            return None  # a helper may only have been given the wrong arguments
        later = _made_from(source.tree, home)
        if later & suspects.matched:
            continue
        # A count or a mask has many right forms, and a stray in a later round has many causes.
        firsts = first_values(run, home)
        is_clear = any(milestones.has(x) is False and telling(flat(x)) for x in firsts)
        # The solution's values may be there among others, such as those for padding.
        values = [flat(x) for node in (home, *later) for x in first_values(run, node)]
        is_partly_right = sum(milestones.reached(values).values()) >= SHARED / 2
        return home if is_clear and not is_partly_right else None
    return None


def _parting(start: Draft, case: int) -> list[ast.stmt]:
    suspects = Suspects(start, case)
    if len(suspects.all) == 1 or not (home := _first_for_good(start, case, suspects)):
        return []  # an answer's only line is no news
    sources = Sources(start, case, home)
    tree = start.watcher.trials.program.source_with(home).tree
    readers = [one for one in tree.readers(home) if one in suspects.all and not is_idle(one)]
    readers.sort(key=lambda one: one not in suspects.strays)
    # If this value is right, its reader may be wrong for another that it is given.
    beside = [
        one for reader in readers[:1] for one in tree.feeders(reader) if one in suspects.strays
    ]
    apart = [one for one in beside if one.lineno < home.lineno]
    needed = [home, *sources.unjudged, *sources.short, *apart]
    shown = list(dict.fromkeys([*needed, *readers[:1], *sources.others]))[:MAX_LINES]
    if sum(start.look(case).reached.values()) < SHARED:
        later = _made_from(tree, home).intersection(suspects.all)
        needed += [one for one in (*suspects.strays, *later) if not is_idle(one)]
    return shown if set(needed) <= set(shown) else []


def parting_lines(start: Draft) -> tuple[Line, list[Line]] | None:
    """The line with the first such value, and the lines to show."""
    program = start.watcher.trials.program
    for case in start.probes:
        if nodes := _parting(start, case):
            lines = [program.source_with(node).line_of(node) for node in nodes]
            return lines[0], sorted(set(lines))
    return None
