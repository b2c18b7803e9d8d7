"""From what an answer did to its marks, and to what there is to say about it."""

from dataclasses import dataclass, field, replace
from typing import Literal

from worked_grader.calls import STILL_RUNNING, Outcome
from worked_grader.checks import Mistake
from worked_grader.diagnosis.known import diagnose, explains_all
from worked_grader.evidence import Evidence
from worked_grader.example import describe
from worked_grader.exercise import Exercise
from worked_grader.findings import BY_REPAIR, BY_VALUES, NOT_ALL_TRIED, Finding, in_words

KEPT_IF_INPUT_CHANGED = 0.75
NO_RETURN = (
    "Your function returned None. Is a return missing? Printing a result does not return it."
)
LEFTOVER_RAISE = (
    "Your code reaches a line raise NotImplementedError(), which only marks where an answer goes. "
    "Delete that line, and see that every path through your function ends in a return."
)

Status = Literal["right", "wrong", "not attempted", "calls the library", "did not run", "stopped"]


@dataclass
class Result:
    """The verdict on one answer. It holds only plain data, so that it can be saved as JSON."""

    exercise: str
    title: str
    max_points: float
    status: Status
    notes: list[str] = field(default_factory=list)
    points: float = 0.0
    groups: list[tuple[str, bool]] = field(default_factory=list)
    mistakes: list[dict[str, str]] = field(default_factory=list)  # headline, why, lesson, section
    case: int | None = None  # the smallest that fails
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    difference: str = ""
    shapes: dict[str, str] = field(default_factory=dict)
    by_hand: bool = False  # whether that case is small enough for pencil and paper
    findings: list[Finding] = field(default_factory=list)
    lent: bool = True  # whether the marks were earned with the course's earlier answers
    in_part: bool = False  # whether `mistakes` leave some wrong results unexplained

    def with_findings(self, findings: list[Finding]) -> "Result":
        """Known mistakes that are in doubt give way only to one change that fixes the whole.

        Beside them, a line is shown only if results speak for it, and not values alone. Where
        they explain the results, a repair adds nothing: it may only undo them from another line.
        """
        fixes = [words for kind, words, _ in findings if kind == "line"]
        # One of two mistakes may show only in float16. A change not tried there cannot refute it.
        refuted = any(self.in_part or NOT_ALL_TRIED not in words for words in fixes)
        if self.mistakes and not refuted:
            unsaid = BY_VALUES if self.in_part else BY_VALUES + BY_REPAIR
            sure = [one for one in findings if one[2] and one[0] not in unsaid]
            return replace(self, findings=sure)
        return replace(self, mistakes=[], findings=findings)

    @property
    def diagnosis(self) -> list[str]:
        """All that is said of the answer, apart from the failing case."""
        named = [f"{mistake['headline']}. {mistake['why']}" for mistake in self.mistakes]
        notes = self.notes if self.status != "not attempted" else []
        return [*named, *notes, *map(in_words, self.findings)]

    @property
    def is_unexplained(self) -> bool:
        """Whether the general diagnosis has anything to add."""
        if self.status == "stopped":
            return STILL_RUNNING in self.notes[0]
        named = len(self.mistakes) == 1 and not self.in_part  # two may only look like one slip
        told = named or {NO_RETURN, LEFTOVER_RAISE}.intersection(self.notes)
        return self.status == "wrong" and not told


def no_marks(exercise: Exercise, status: Status, note: str) -> Result:
    return Result(exercise.name, exercise.title, exercise.points, status, [note])


def undefined(exercise: Exercise) -> Result:
    note = f"There is no function called {exercise.name}. Keep that name, and run its cell."
    return no_marks(exercise, "not attempted", note)


def stopped(exercise: Exercise, cause: object) -> Result:
    return no_marks(exercise, "stopped", f"Your code was stopped: it {cause}.")


def waiting_for(result: Result, earlier: list[str]) -> Result:
    """Where no solution could be lent, the fault may be in one of these earlier answers."""
    note = (
        "This site has no solutions to use in place of your earlier answers. So the check had to "
        f"call your own {' and '.join(earlier)}, which you have not passed yet. Do that first, "
        "and check this again. Grading uses correct earlier answers, so it may give more marks."
    )
    status: Status = "wrong" if result.status == "not attempted" else result.status
    return replace(result, status=status, notes=[note], mistakes=[], in_part=False)


def deserves_second_try(exercise: Exercise, result: Result) -> bool:
    """An answer is first tried with the course's earlier answers. It may need the student's own."""
    return result.status == "wrong" and bool(exercise.earlier)


def better(first: Result, second: Result) -> Result:
    return replace(second, lent=False) if second.points > first.points else first


def _named(mistake: Mistake, exercise: Exercise) -> dict[str, str]:
    lesson, _, section = mistake.section.rpartition("#")
    place = {"lesson": lesson or exercise.lesson, "section": section}
    return {"headline": mistake.headline, "why": mistake.why, **place}


def mark(evidence: Evidence, outcomes: list[Outcome]) -> Result:
    """Each group that is wholly right earns an equal share of the points."""
    exercise, cases = evidence.exercise, evidence.cases
    if all("NotImplementedError" in one.raised and not one.begun for one in outcomes):
        note = "Write your answer in place of the line raise NotImplementedError()."
        return no_marks(exercise, "not attempted", note)
    if called := next((outcome.library for outcome in outcomes if outcome.library), None):
        note = f"Your answer calls {called}, which does the exercise for you. Write it yourself."
        return no_marks(exercise, "calls the library", note)

    wrong = [i for i, outcome in enumerate(outcomes) if not evidence.is_right(i, outcome)]
    changed = {
        i: outcome.changed for i, outcome in enumerate(outcomes) if outcome.changed is not None
    }
    groups = exercise.checks.groups
    passed = [group for group in groups if not any(cases[i].group is group for i in wrong)]
    # Refusing bad input is worth nothing by itself, or a function that always raises would score.
    share = len(passed) / len(groups) if any(group.error is None for group in passed) else 0
    result = Result(exercise.name, exercise.title, exercise.points, "right")
    result.points = round(exercise.points * share * (KEPT_IF_INPUT_CHANGED if changed else 1), 2)
    result.groups = [(group.title, any(group is other for other in passed)) for group in groups]
    if changed:
        name = exercise.parameters[min(changed.values())]
        result.notes.append(
            f"Your function changes its input {name}, which its caller may still need. That costs "
            f"{1 - KEPT_IF_INPUT_CHANGED:.0%} of the marks. Operators such as -= and assignments "
            "to x[...] write into the caller's data: make a new array or list instead."
        )
    if any("NotImplementedError" in outcomes[i].raised for i in wrong):
        result.notes.append(LEFTOVER_RAISE)
    if any(outcomes[i].value is None and not outcomes[i].raised for i in wrong):
        result.notes.append(NO_RETURN)
    if wrong:
        theory = diagnose(evidence, outcomes)
        result.mistakes = [_named(mistake, exercise) for mistake in theory]
        result.in_part = bool(theory) and not explains_all(evidence, outcomes, theory)
    if wrong or changed:
        i = min(wrong or changed, key=lambda i: cases[i].size)
        return replace(result, status="wrong", case=i, **vars(describe(evidence, i, outcomes[i])))
    return result
