"""Naming the mistakes in an answer, when its results show them and not otherwise.

A mistake predicts a result for every case. It is named only if it predicts at least two of the
answer's wrong results, no other mistake predicts the very same ones, and nothing speaks against it.
Beside another mistake it must also show by itself, for two that cancel may imitate a third.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

from worked_grader.calls import Outcome
from worked_grader.checks import Mistake
from worked_grader.evidence import Evidence, Theory
from worked_grader.exercise import Case
from worked_grader.values import Plain, first_difference

WITNESSES = 2


def _is_telling(case: Case, outcome: Outcome) -> bool:
    """Most exceptions could come from anywhere, so they show no mistake and rule none out."""
    return not outcome.raised or "ArithmeticError" in outcome.raised or case.group.error is not None


def _spoilt(right: Plain, value: Plain) -> set[tuple[int | str, ...]]:
    """The places at which `value` is wrong. A part of another length is one place."""
    keys: Iterable[Any]
    if isinstance(right, list) and isinstance(value, list) and len(right) == len(value):
        keys = range(len(right))
    elif isinstance(right, dict) and isinstance(value, dict) and right.keys() == value.keys():
        keys = right
    else:
        return {()} if first_difference(right, value) else set()
    return {(key, *place) for key in keys for place in _spoilt(right[key], value[key])}


def _shows(evidence: Evidence, outcomes: list[Outcome], mistake: Mistake) -> bool:
    """Whether in some case the answer is wrong in every place that this mistake alone spoils."""
    if not evidence.possible((mistake,)):
        return False
    for i, outcome in enumerate(outcomes):
        alone, right = evidence.predict((mistake,), i), evidence.predict((), i).value
        if evidence.is_right(i, alone) or evidence.is_right(i, outcome):
            continue
        wrong = _spoilt(right, outcome.value)
        if alone.raised or all(
            any(place[:depth] in wrong for depth in range(len(place) + 1))
            or any(other[: len(place)] == place for other in wrong)
            for place in _spoilt(right, alone.value)
        ):
            return True
    return False


def _extend(evidence: Evidence, outcomes: list[Outcome], theory: Theory) -> Theory | None:
    """`theory` with the one mistake, or failing that the two, that explain most of what is left."""

    def fits(theory: Theory, i: int) -> bool:
        return evidence.agrees(theory, i, outcomes[i])

    telling = [i for i, outcome in enumerate(outcomes) if _is_telling(evidence.cases[i], outcome)]
    explained = [i for i in telling if fits(theory, i)]
    left = [i for i in telling if not fits(theory, i)]
    if len(left) < WITNESSES:
        return None
    unused = [mistake for mistake in evidence.exercise.checks.mistakes if mistake not in theory]
    for count in (1, 2):
        gains = {}
        for more in combinations(unused, count):
            larger = theory + more
            # Pairs are many, so one that misses the first open case is given up at once.
            if evidence.possible(larger) and (count == 1 or fits(larger, left[0])):
                gained = [i for i in left if fits(larger, i)]
                if len(gained) >= WITNESSES and all(fits(larger, i) for i in explained):
                    gains[larger] = gained
        if gains:
            best = max(gains, key=lambda larger: len(gains[larger]))
            return best if list(gains.values()).count(gains[best]) == 1 else None
    return None


def _holds(evidence: Evidence, outcomes: list[Outcome], theory: Theory) -> bool:
    """It must fit all the ordinary cases, and every other for which it predicts a wrong result.

    A float16 case cannot speak against it, since what an overflow gives depends on the code.
    """
    for i, (case, outcome) in enumerate(zip(evidence.cases, outcomes, strict=True)):
        ordinary = case.group is evidence.exercise.checks.groups[0]
        if case.is_float16 and not ordinary:
            continue
        at_stake = _is_telling(case, outcome) and not evidence.is_right(
            i, evidence.predict(theory, i)
        )
        if (ordinary or at_stake) and not evidence.agrees(theory, i, outcome):
            return False
    return True


def diagnose(evidence: Evidence, outcomes: list[Outcome]) -> Theory:
    """The known mistakes that `outcomes` show."""
    named: Theory = ()
    theory: Theory | None = ()
    while theory is not None and (theory := _extend(evidence, outcomes, theory)):
        shown = len(theory) == 1 or all(_shows(evidence, outcomes, one) for one in theory)
        if shown and _holds(evidence, outcomes, theory):
            named = theory
    return named


def explains_all(evidence: Evidence, outcomes: list[Outcome], theory: Theory) -> bool:
    """If not, the answer has a second slip, or has another one that looks the same in part."""
    return all(
        evidence.agrees(theory, i, outcome)
        for i, outcome in enumerate(outcomes)
        if _is_telling(evidence.cases[i], outcome)
    )
