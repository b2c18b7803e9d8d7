"""Whether a step that leaves the result wrong is shown, all the same, to repair a slip.

The search goes by a few cases, where one of thousands of edits will look good by chance. So a step
is tried again on more of them before anything is said of it.
"""

from worked_grader.diagnosis.several.drafts import CLEAR, Draft, Progress, Step
from worked_grader.diagnosis.several.innocence import was_harmless
from worked_grader.diagnosis.several.milestones import more

CASES = 7  # failing ones, of all sizes
KEPT = 0.5  # in milestones: the least gain among the values that statements end with
FAR = 2.0  # or among all values
FIXED = 3  # cases, where they are the only evidence


def puts_to_use(old: Draft, new: Draft, i: int) -> bool:
    """Whether new values of the solution's appear in case i, and are no by-product."""
    before, after = old.look(i), new.look(i)
    gain = more(after.reached, before.reached)
    if gain < KEPT:
        return False
    if gain >= FAR or after.right or more(after.parts, before.parts) >= KEPT:
        return True
    return more(new.kept(i), old.kept(i)) >= KEPT


def _spread(draft: Draft) -> list[int]:
    wrong = [i for i in draft.wrong if i in draft.watcher.trials.valid]
    return wrong[:: 1 + (len(wrong) - 1) // CASES] if wrong else []


def gains_values(old: Draft, new: Draft, step: Step) -> bool:
    """In most cases whose result it changes, the answer now holds values of the solution's."""
    each = {i: Progress.between([old.look(i)], [new.look(i)]) for i in _spread(old)}
    moved = {i: progress for i, progress in each.items() if progress.moved}
    gained = sum(progress.gains[0] for progress in moved.values())
    if len(moved) < 2 or sum(progress.lost for progress in moved.values()) > gained / 10:
        return False
    shown = [i for i in moved if puts_to_use(old, new, i)]
    if len(shown) < max(2, 0.6 * len(moved)):
        return False
    return not any(was_harmless(old, new, step, i) for i in shown[:3])


def gains_cases(old: Draft, new: Draft) -> bool:
    """Cases come right, and none is worse for it, as some are where an edit only suits a few."""
    fixed = sorted(new.right - old.right)
    if len(fixed) < FIXED * (1 + len(old.right - new.right)):  # two slips may have cancelled
        return False
    won, rest = (
        [Progress.between([old.look(i)], [new.look(i)]) for i in cases]
        for cases in (fixed[:FIXED], _spread(new))
    )
    lost, gained = sum(one.lost for one in won + rest), sum(one.gains[0] for one in won + rest)
    if lost > gained / 3 + CLEAR:
        return False
    return all(one.gains[0] >= KEPT for one in won) or all(one.nearer >= 0 for one in rest)
