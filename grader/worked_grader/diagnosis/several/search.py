"""Repairing an answer one edit at a time, most promising draft first."""

import heapq
from collections.abc import Iterator
from itertools import count, groupby

from worked_grader.diagnosis.several.drafts import Draft, Step
from worked_grader.diagnosis.several.proof import puts_to_use
from worked_grader.diagnosis.several.sweeps import LIKELY, SHARE, Sweeps

MAX_STEPS = 4  # an answer that needs more is being written anew
HEAD_START = 3  # how many sweeps a clearly better draft gets before its parent's next
GUESS = 5.5  # and how many the parent gets before a draft that is only nearer

# In the order in which they are made: on which probe, with edits of which size, to which suspects.
_SWEEPS = [
    (0, LIKELY, "doubted"),
    (1, LIKELY, "all"),
    (0, 0, "front"),
    (0, 1, "first"),
    (2, LIKELY, "all"),
    (0, 0, "doubted"),
    (0, 1, "front"),
    (1, 0, "doubted"),
    (0, 2, "first"),
    (1, 1, "front"),
    (0, 0, "all"),
    (2, 0, "doubted"),
    (0, 1, "doubted"),
    (1, 1, "doubted"),
    (0, 2, "doubted"),
]


def _sweep(sweeps: Sweeps, number: int) -> list[Step]:
    probe, size, which = _SWEEPS[number]
    if probe >= len(sweeps.draft.probes):
        return []
    case = sweeps.draft.probes[probe]
    return sweeps.steps(case, size, getattr(sweeps.suspects(case), which))


def _is_clearly_better(new: Draft, old: Draft) -> bool:
    progress = new.steps[-1].progress
    gained = progress.fixed > 0 and len(new.right - old.right) > 3 * len(old.right - new.right)
    return gained or progress.gains_values


def _children(draft: Draft, steps: list[Step]) -> Iterator[Draft]:
    """Of steps that did the same on the probes, the one that gets the most cases right."""
    for progress, alike in groupby(steps, key=lambda step: step.progress):
        drafts = [Draft(draft.watcher, [*draft.steps, step]) for step in alike]
        yield max(drafts, key=lambda one: len(one.right)) if progress.fixed else drafts[0]


def _is_solid(new: Draft, old: Draft) -> bool:
    if new.steps[-1].progress.fixed and len(new.right) > len(old.right) + 1:
        return True
    return all(new.steps[-1].progress.gains) and puts_to_use(old, new, old.probes[0])


def drafts_from(start: Draft) -> Iterator[Draft]:
    """Each draft that is clearly better than the one before it. The last may be wholly right."""
    order = count()
    waiting = [(0.0, next(order), 0, Sweeps(start))]  # by rank, which is lowest for the next sweep
    seen: set[str] = set()
    while waiting and not start.watcher.trials.budget.has_spent(SHARE):
        rank, _, number, sweeps = heapq.heappop(waiting)
        draft = sweeps.draft
        if number + 1 < len(_SWEEPS):
            heapq.heappush(waiting, (rank + 1, next(order), number + 1, sweeps))
        children = list(_children(draft, _sweep(sweeps, number)))
        better = [child for child in children if _is_clearly_better(child, draft)]
        better.sort(key=lambda one: -len(one.right) if one.steps[-1].progress.fixed else 0)
        for child in better:
            yield child
            if not child.wrong:
                return
        for place, child in enumerate(better + [one for one in children if one not in better]):
            results = repr([child.look(i).outcome for i in draft.probes])
            if len(child.steps) == MAX_STEPS or (results in seen and child not in better):
                continue
            seen.add(results)
            if place == 0 and better and _is_solid(child, draft):
                ahead = rank - number - HEAD_START
            else:  # a guess, which is worth a try when the usual edits have shown nothing
                ahead = rank - number / 2 + GUESS + place / 2 + len(draft.steps)
            heapq.heappush(waiting, (ahead, next(order), 0, Sweeps(child)))
