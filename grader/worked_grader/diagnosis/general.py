"""The general diagnosis: each way of finding a slip in turn, within one budget."""

import ast
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from worked_grader.axes import Axes
from worked_grader.calls import Stopped, silenced
from worked_grader.diagnosis.limits import OutOfTime, memory_capped
from worked_grader.diagnosis.lines import find_line
from worked_grader.diagnosis.probes import ignored_arguments, right_by_rows
from worked_grader.diagnosis.recording import Recorded
from worked_grader.diagnosis.relations import relate
from worked_grader.diagnosis.several.blame import find_one_of_several
from worked_grader.diagnosis.shapes import explain_shapes
from worked_grader.diagnosis.trials import Trials
from worked_grader.evidence import Evidence
from worked_grader.findings import Finding
from worked_grader.tensors import Arrays, computing_in

# An answer can hold and return anything at all. That may cost it a finding, but never its report.
# The tests and the benchmark empty this, so that a fault here is seen.
SURPRISES: tuple[type[Exception], ...] = (Exception,)


@contextmanager
def _keeping_random_state() -> Iterator[None]:
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def _endless_loop(trials: Trials, recorded: Recorded) -> Finding | None:
    """The `while` whose test was made most often, in a case that did not finish."""
    for i in (i for i in trials.wrong if "Stopped" in trials.outcomes[i].raised):
        run = recorded.on(i)
        loops = [
            (run.reached[node.body[0]], source.line_of(node))
            for source in trials.program.sources
            for node in source.tree.nodes
            if isinstance(node, ast.While) and run.latest
            if node in (run.latest, *source.tree.above(run.latest))
        ]
        if loops and max(loops)[0] >= 200:
            text = "On a small input, this loop was still going after hundreds of rounds:"
            return Finding("loop", text, [max(loops)[1]])
        break
    return None


def _find_slip(trials: Trials, recorded: Recorded) -> Finding | None:
    """Where one change may be enough, `find_line` is the better judge of its place."""
    found = None
    with suppress(*SURPRISES):
        found = find_one_of_several(trials) if trials.wrong else None
    if found is None or found.kind in ("line", "rest", "parting", "error"):
        with suppress(OutOfTime):
            return find_line(trials, recorded) or found
    elif found.kind == "graft":  # it cut the search short, perhaps before the one change was met
        with suppress(OutOfTime):
            if (better := find_line(trials, recorded)) and better.kind == "line":
                return better
    return found


def explain(
    evidence: Evidence, function: Callable[..., Any], arrays: Arrays, passed: list[bool]
) -> list[Finding]:
    """Findings on an answer that `passed` only those groups, or was stopped, with no groups."""
    found: list[Finding | None] = []
    with (
        silenced(),
        _keeping_random_state(),
        computing_in(arrays),
        np.errstate(all="ignore"),
        suppress(OutOfTime, Stopped, *SURPRISES),
        memory_capped(),
    ):
        trials = Trials(evidence, function, arrays)
        failed = [evidence.cases[i].group for i in trials.wrong]
        again = [not any(g is one for one in failed) for g in evidence.exercise.checks.groups]
        if not trials.failing or (passed and again != passed):
            return []  # this is not the code that was marked, or it is not the same twice
        trials.set_float16_aside()
        recorded, axes = Recorded(trials), Axes(evidence.exercise, evidence.cases)
        with suppress(*SURPRISES):
            found.append(explain_shapes(trials, recorded, axes) or _endless_loop(trials, recorded))
        with suppress(*SURPRISES):
            found.append(right_by_rows(trials) or relate(trials, axes))
        with suppress(*SURPRISES):
            found.append(ignored_arguments(trials))
        if trials.program.sources:
            found.insert(0, _find_slip(trials, recorded))
    return [finding for finding in found if finding]
