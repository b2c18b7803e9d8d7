"""A value may differ from the solution's and do no harm, as a softmax's unshifted logits do."""

import ast
import re
from typing import Any

from worked_grader.diagnosis.recording import fingerprint
from worked_grader.diagnosis.several.drafts import Draft, Step
from worked_grader.diagnosis.several.looks import Watcher
from worked_grader.diagnosis.transplant import opened
from worked_grader.diagnosis.trees import outputs_of
from worked_grader.diagnosis.trials import FIRST_RUN, fresh
from worked_grader.findings import Line

# How a logarithm to another base is written, and how it is undone.
_BASES = [(r"\blog10\b", r"\b10\.?0?( ?\*\*|, )"), (r"\blog2\b", r"\b2\.?0? ?\*\*|\bexp2\b")]


def is_in_another_base(draft: Draft, lines: list[Line]) -> bool:
    """Whether these lines take logarithms that the answer undoes, as with log10 and `10 **`.

    Its values then differ from the solution's, and are right.
    """
    code = "\n".join(map(ast.unparse, draft.roots.values()))
    shown = "\n".join(text for _, text in lines)
    return any(re.search(log, shown) and re.search(power, code) for log, power in _BASES)


def serves_as_well(watcher: Watcher, i: int, place: ast.AST, values: list[Any]) -> bool:
    """Whether the solution still gets case i right, with these values for that expression's."""
    trials, supply = watcher.trials, iter(values)
    function = watcher.master.changed(
        {place: opened(place)}, _instead=lambda own: fresh(next(supply, own))
    )
    arguments = fresh(trials.evidence.cases[i].arguments)
    return trials.evidence.is_right(i, trials.run_on(function, arguments, FIRST_RUN))


def _values(draft: Draft, step: Step, origin: object, i: int) -> list[list[Any]]:
    """Those of the node with that origin, and those that its statement ends with."""
    tree = draft.trees[step.source]
    found = [node for node in tree.nodes if node.origin == origin][:1]
    found += [one for node in found for one in outputs_of(tree.statement_of(node))]
    return [draft.recorded.on(i).values.get(node, []) for node in found]


def was_harmless(old: Draft, new: Draft, step: Step, i: int) -> bool:
    """Whether a value that `step` turns into the solution's would have served it as it was."""
    master = old.watcher.master
    origin, made = next(iter(step.change.items()))
    pairs = zip(
        _values(old, step, origin, i),
        _values(new, step, getattr(made, "origin", None), i),
        strict=False,
    )
    for before, after in pairs:
        stream = list(map(fingerprint, after))
        if stream == list(map(fingerprint, before)) or len(before) != len(after):
            continue
        places = (node for node, theirs in master.on(i).streams.items() if theirs == stream)
        place = next((node for node in places if node in master.own), None)
        if place and serves_as_well(old.watcher, i, place, before):
            return True
    return False
