"""An answer that raises an error has a fault where it stops, or in what it reads there."""

import ast

from worked_grader.diagnosis.several.drafts import Draft
from worked_grader.diagnosis.several.suspects import Suspects
from worked_grader.findings import MAX_LINES, Line

# A wrong shape, which is a ValueError, can come from far above. `shapes` speaks of those.
_MISSPELT = {"NameError", "KeyError", "AttributeError"}
_NEARBY = {*_MISSPELT, "IndexError", "TypeError"}


def lines_of_an_error(start: Draft) -> list[Line]:
    """If all the probes stop at one expression, and no stray value is a likelier cause."""
    runs = [start.recorded.on(i) for i in start.probes]
    failed = {run.begun[-1] if run.begun else None for run in runs}
    nearby = all(_NEARBY.intersection(start.look(i).outcome.raised) for i in start.probes)
    if not nearby or len(failed) > 1 or not (node := failed.pop()):
        return []
    misspelt = _MISSPELT.intersection(start.look(start.probes[0]).outcome.raised)
    if not misspelt and Suspects(start, start.probes[0]).strays:
        return []
    source = start.watcher.trials.program.source_with(node)
    names = (one for one in ast.walk(node) if isinstance(one, ast.Name))
    setters = [setter for name in names for setter in source.tree.setters(name)[-1:]]
    lines = sorted({source.line_of(one) for one in (node, *setters)})
    return lines if len(lines) <= MAX_LINES else []
