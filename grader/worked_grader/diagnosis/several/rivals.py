"""The other lines that may hold the slip, when only values speak for a step.

A step can bring the solution's values by giving up a right way of the answer's own: a mean for a
sum that the next line divides, or the transpose of a matrix that is multiplied from the other side.
"""

import ast
from dataclasses import replace

from worked_grader.diagnosis.several.drafts import Draft, Step
from worked_grader.diagnosis.several.suspects import Suspects
from worked_grader.findings import MAX_LINES


def _edited(draft: Draft, step: Step) -> list[ast.stmt]:
    numbers = {number for number, _ in step.lines}
    nodes = draft.trees[step.source].nodes
    return [node for node in nodes if isinstance(node, ast.stmt) and node.lineno in numbers]


def _first_stray(old: Draft, step: Step, case: int) -> list[ast.stmt]:
    """Where the values went wrong, if that was only after the edited line."""
    strays, edited = Suspects(old, case).strays, _edited(old, step)
    if any(node in strays for node in edited):
        return []
    own = [node for node in strays[:1] if node in old.trees[step.source].parent]
    return [node for node in own if node.lineno > max(step.lines)[0]]


def _next_stray(new: Draft, step: Step, case: int) -> list[ast.stmt]:
    """The line that reads the new value, if its own is still not the solution's."""
    tree, strays = new.trees[step.source], Suspects(new, case).strays
    return [one for node in _edited(new, step) for one in tree.readers(node)[:1] if one in strays]


def with_rivals(old: Draft, new: Draft, step: Step, others: list[Step]) -> Step:
    """Values cannot choose between `step` and any of the `others` that does just the same."""
    alike = (other.lines for other in others if other.progress == step.progress)
    lines, case = step.lines.union(step.rivals, *alike), old.probes[0]
    for node in _first_stray(old, step, case) + _next_stray(new, step, case)[:1]:
        if len(lines) < MAX_LINES:
            lines |= {step.source.line_of(node)}
    return replace(step, rivals=lines - step.lines)
