"""Which line a repair shows to be wrong, and how much may be claimed for it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from worked_grader.diagnosis.limits import OutOfTime
from worked_grader.diagnosis.several.drafts import Draft, Step
from worked_grader.diagnosis.several.errors import lines_of_an_error
from worked_grader.diagnosis.several.grafts import lines_before_a_graft
from worked_grader.diagnosis.several.innocence import is_in_another_base
from worked_grader.diagnosis.several.looks import Watcher
from worked_grader.diagnosis.several.partings import parting_lines
from worked_grader.diagnosis.several.proof import FIXED, gains_cases, gains_values
from worked_grader.diagnosis.several.rivals import with_rivals
from worked_grader.diagnosis.several.search import drafts_from
from worked_grader.diagnosis.several.sources import Sources
from worked_grader.diagnosis.several.suspects import Suspects, is_idle
from worked_grader.diagnosis.trials import Trials
from worked_grader.diagnosis.twins import filled
from worked_grader.findings import BY_VALUES, MAX_LINES, Finding, Line

SHARE = 0.88  # of the work that one diagnosis may do. The rest is for the proofs
SHARE_ONCE_SURE = 0.35  # one slip is known then, and a whole repair would only confirm it
SHARE_OF_GRAFTS = 0.25
TRIES = 5  # drafts that are put to the proof


def _without(draft: Draft, step: Step) -> Draft:
    return Draft(draft.watcher, [one for one in draft.steps if one.lines != step.lines])


def _needed(draft: Draft) -> Draft:
    """`draft` without the steps that its right results can do without."""
    for step in draft.steps:
        if len(draft.steps) > 1 and (shorter := _without(draft, step)).right >= draft.right:
            draft = shorter
    return draft


def _doubt(step: Step) -> tuple[bool, bool, int, bool]:
    """A step that loses values, or adds to the code, may only make up for a slip elsewhere.

    And where one step goes round a line, the others may only be doing that line's work.
    """
    places = len(step.lines | step.rivals)
    return not step.bypasses, not step.progress.gains_values, places, step.size > 0


def _pointing(kind: str, text: str, steps: list[Step]) -> Finding | None:
    """`text`, with the lines of the step that is least in doubt.

    Steps that leave cases wrong may only suit the others, so none of them is trusted alone.
    """
    short = [step for step in steps if len(step.lines | step.rivals) <= MAX_LINES]
    if not short:
        return None
    step = min(short, key=lambda step: (_doubt(step), min(step.lines)))
    others = sorted(line for one in steps for line in one.lines) if kind == "part" else []
    lines = filled(step.lines | step.rivals, [*step.twins, *others])
    where = "one of these lines" if len(lines) > len(step.lines) else "these lines"
    where = where if len(lines) > 1 else "this line"
    return Finding(kind, text.format(f"the code next to {where}" if step.adds else where), lines)


def _is_sound(start: Draft, draft: Draft) -> bool:
    """Whether it gets all the ordinary cases right. An edge can be met by a wrong answer."""
    if not any(step.progress.fixed for step in draft.steps):
        return False
    cases = start.watcher.trials.evidence.cases
    ordinary = {i for i in start.outcomes if cases[i].group is cases[0].group}
    enough = len(draft.right - start.right) >= FIXED or not draft.wrong
    return enough and draft.right >= start.right | ordinary


def _by_cases(start: Draft, drafts: list[Draft]) -> Finding | None:
    if not drafts:
        return None
    best, trials = max(drafts, key=lambda draft: len(draft.right)), start.watcher.trials
    gained = len(best.right) - len(start.right)
    best = _needed(best)
    places = len({step.lines for step in best.steps})
    if best.wrong:
        effect = f"the right result in {gained} more cases, but not yet in all"
    else:
        effect = "the right result in every case" + trials.caveat
    if len(best.steps) == 1:
        text = f"One small change to {{}} gives {effect}:"
        return _pointing("part" if best.wrong else "line", text, list(best.steps))
    if places == 1:
        text = f"{len(best.steps)} small changes to {{}} give {effect}:"
    else:
        text = f"Small changes in {places} places give {effect}. Start with {{}}:"
    return _pointing("part" if best.wrong else "several", text, list(best.steps))


def _by_values(drafts: list[Draft]) -> Finding | None:
    """Where no repair is complete, a step must bring the solution's values and move the result."""
    text = (
        "After one small change to {}, more of the values that your code computes are the "
        "solution's. That alone does not make the result right, so start here and check again:"
    )
    likely = [d for d in drafts if all(step.progress.gains_values for step in d.steps)]
    likely.sort(key=lambda d: (len(d.steps), -sum(step.progress.merit for step in d.steps)))
    others = [step for draft in drafts for step in draft.steps]
    for draft in likely[:TRIES]:
        shown = []
        for step in draft.steps:
            if gains_values(old := _without(draft, step), draft, step):
                shown.append(with_rivals(old, draft, step, others))
        if finding := _pointing("step", text, shown):
            return finding
    return None


def _by_graft(lines: list[Line]) -> Finding | None:
    text = (
        "Your code goes wrong here, or leaves out a step just before. With the right value at this "
        "point, the steps that follow give the solution's values:"
    )
    return Finding("graft", text, lines) if lines else None


def _by_elimination(start: Draft) -> Finding | None:
    """If few lines are left when those with the solution's values are taken away."""
    each = [Suspects(start, i) for i in start.probes]
    program = start.watcher.trials.program
    doubted = {node for one in each for node in one.doubted if not is_idle(node)}
    # A line can give the solution's numbers and still be wrong: in their order, or a step short.
    for node in doubted.intersection(each[0].strays):
        doubted.update(Sources(start, start.probes[0], node).short)
    lines = sorted({program.source_with(node).line_of(node) for node in doubted})
    cleared = {node for one in each for node in one.all if not is_idle(node)} - doubted
    if (
        not (0 < len(lines) <= min(MAX_LINES, len(cleared)))
        or start.look(start.probes[0]).outcome.raised
    ):
        return None
    text = (
        "On the failing cases that were traced, the other lines give values that the solution has "
        "too, or lead to them. So look here for a slip, or for a step that is missing:"
    )
    return Finding("rest", text, lines)


def _by_parting(start: Draft) -> Finding | None:
    if not (found := parting_lines(start)):
        return None
    (number, _), lines = found
    text = (
        f"On a failing case, line {number} gives a value that the solution never has, and the "
        "lines that use it do not get back to the solution's values. Another way can be right "
        "too, but look here first for a slip, or for a step that is missing:"
    )
    return Finding("parting", text, lines)


def _by_error(start: Draft) -> Finding | None:
    text = "On each failing case that was traced, your code stops with an error here:"
    lines = lines_of_an_error(start)
    if len(lines) > 1:
        text = text.replace("here", "in the last of these lines, which reads what is set above it")
    return Finding("error", text, lines) if lines else None


def _by_few_cases(start: Draft, drafts: list[Draft]) -> Finding | None:
    single = [d for d in drafts if len(d.steps) == 1 and d.steps[0].progress.fixed]
    best = sorted(single, key=lambda draft: -len(draft.right))[:1]
    return _by_cases(start, [draft for draft in best if gains_cases(start, draft)])


def _tried(start: Draft, find: Callable[..., Finding | None], *given: Any) -> Finding | None:
    """What `find` finds in the time that is left. To run out loses no other finding."""
    with suppress(OutOfTime):
        found = find(*given)
        if found and not (found.kind in BY_VALUES and is_in_another_base(start, found.lines)):
            return found
    return None


def _search(start: Draft, grafted: bool) -> tuple[list[Draft], Finding | None]:
    """The drafts, and what one of them proved on the way."""
    budget, search, drafts = start.watcher.trials.budget, drafts_from(start), []
    proved = None
    with suppress(OutOfTime), budget.share(SHARE):
        for draft in () if grafted else search:
            drafts.append(draft)
            if len(draft.steps) > 1 or not draft.wrong:
                continue
            if draft.steps[0].progress.is_sure and (sure := _tried(start, _by_values, [draft])):
                proved = sure
                break
            proved = proved or _tried(start, _by_few_cases, start, [draft])
    with suppress(OutOfTime), budget.share(SHARE_ONCE_SURE):
        for draft in search:
            drafts.append(draft)
    return drafts, proved


def find_one_of_several(trials: Trials) -> Finding | None:
    """The strongest evidence wins. The cheapest is gathered first, in case the time runs out."""
    start = Draft(Watcher(trials))
    traced = _tried(start, lambda: _by_error(start) or _by_elimination(start) or _by_parting(start))
    with trials.budget.share(SHARE_OF_GRAFTS):
        grafted = _tried(start, lambda: _by_graft(lines_before_a_graft(start)))
    drafts, proved = _search(start, grafted is not None)
    return (
        _tried(start, lambda: _by_cases(start, [d for d in drafts if _is_sound(start, d)]))
        or _tried(start, _by_values, drafts)
        or grafted
        or _tried(start, _by_few_cases, start, drafts)
        or proved
        or traced
    )
