"""What must hold for an exercise before a class is graded with it.

Each `*_faults` gives a sentence for everything that is wrong, and nothing if all is well.
"""

import doctest
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from worked.errors import InputError
from worked_grader.authoring.mutants import groups_failed, seeds_needed, wrong_answers
from worked_grader.calls import Stopped, silenced
from worked_grader.checks import Mistake
from worked_grader.classroom.submissions.notebooks import read_cells, sets_named
from worked_grader.exercise import Exercise, ExerciseSet
from worked_grader.grader import mark_in_process
from worked_grader.marking import Result
from worked_grader.timers import time_limit
from worked_grader.values import leaves, plain

SEEDS = range(4)
SECONDS = 60  # of CPU time, in which the solution must be through with all of them


def _mark(exercise: Exercise, answer: Callable[..., Any], seed: int) -> Result:
    return mark_in_process(exercise, {exercise.name: answer}, seed, seconds=10 * SECONDS)


def _as_a_student_has_it(cells: Sequence[str]) -> dict[str, Any]:
    """The grader tells a student's functions from the course's by their module."""
    namespace = {"__name__": "__main__"}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def _answer(exercise: Exercise, mistakes: Sequence[Mistake] = ()) -> Callable[..., Any]:
    cells = exercise.master.edited(exercise.name, mistakes)
    return _as_a_student_has_it(list(cells.values()))[exercise.name]


def _inputs(exercise: Exercise, seed: int) -> str:
    parts = [part for case in exercise.cases(seed) for part in leaves(case.arguments)]
    return repr([plain(part) for part in parts if not callable(part)])


def solution_faults(exercise: Exercise, seeds: Sequence[int] = SEEDS) -> Iterator[str]:
    """The solution gets full marks, on inputs that the seed alone decides."""
    if _inputs(exercise, seeds[0]) != _inputs(exercise, seeds[0]):
        yield "One seed gives other inputs each time, so a regrade would differ. Draw from rng"
    solution = _answer(exercise)
    for seed in seeds:
        result = _mark(exercise, solution, seed)
        if result.status != "right":
            cause = result.notes[0] if result.notes else "It gives another result on each call"
            yield f"The solution gets {result.points:g} of {exercise.points:g} points. {cause}"
            return


def stub_faults(exercise: Exercise) -> Iterator[str]:
    """What a student is given has the function's name, and counts as not attempted."""
    name, master = exercise.name, exercise.master
    if "BEGIN SOLUTION" not in master.code[name]:
        yield "Its cell has no ### BEGIN SOLUTION, so students would get no function to fill in"
        return
    try:
        stubs = _as_a_student_has_it([*master.given, master.stub(name)])
    except NotImplementedError:
        yield "Its ### BEGIN SOLUTION is outside the function. Put it below the docstring"
        return
    result = _mark(exercise, stubs[name], seed=0)
    if result.status != "not attempted":
        yield (
            f"The stub counts as an answer, and gets {result.points:g} of {exercise.points:g} "
            "points. Put all of the solution between ### BEGIN SOLUTION and ### END SOLUTION"
        )


def mistake_faults(
    exercise: Exercise, mistake: Mistake, seeds: Sequence[int] = SEEDS
) -> Iterator[str]:
    """An answer with this mistake loses marks, and is told of this mistake and of no other."""
    about = f"The mistake {mistake.headline!r}"
    try:
        wrong = _answer(exercise, [mistake])
    except (InputError, SyntaxError) as error:
        cause = str(error).removeprefix(f"the mistake {mistake.headline!r} ")
        yield f"{about} does not fit the solution: {cause}"
        return
    for seed in seeds:
        result = _mark(exercise, wrong, seed)
        named = [one["headline"] for one in result.mistakes]
        if result.points == exercise.points:
            yield f"{about} keeps full marks with the seed {seed}. Add inputs that show it"
        elif not named:
            yield (
                f"{about} is not recognised with the seed {seed}. It must give a wrong result, "
                "and not an error, on at least two inputs, and differ from the other mistakes"
            )
        elif named != [mistake.headline]:
            yield f"{about} is taken for {' and '.join(map(repr, named))} with the seed {seed}"
        if named != [mistake.headline]:
            return


def examples(exercise: Exercise) -> doctest.DocTest:
    """Those in the solution's docstring."""
    solution = _answer(exercise)
    parser = doctest.DocTestParser()
    return parser.get_doctest(solution.__doc__ or "", solution.__globals__, exercise.name, None, 0)


def example_faults(exercise: Exercise) -> Iterator[str]:
    """Students have only the docstring's example to try a private exercise on."""
    about = "The docstring's example"
    try:
        with np.printoptions(linewidth=100):
            doctest.DebugRunner(verbose=False).run(examples(exercise))
    except doctest.DocTestFailure as failure:
        shown, given = (" ".join(text.split()) for text in (failure.example.want, failure.got))
        yield f"{about} shows {shown or 'nothing'}, and the solution gives {given or 'nothing'}"
    except doctest.UnexpectedException as failure:
        yield f"{about} raises {failure.exc_info[1]!r}"


def luck_faults(exercise: Exercise, answers: dict[str, Any]) -> Iterator[str]:
    """A wrong answer fails the same groups, whichever inputs a class happens to get."""
    for group in exercise.checks.groups:
        if needed := seeds_needed(exercise, group, answers):
            slips = [slip for met in needed.values() for slip in met]
            others = f" and {len(slips) - 1} more" if slips[1:] else ""
            yield (
                f"Marks depend on the seed: the group {group.title!r} catches {slips[0]!r}{others} "
                f"only by luck. Give it seeds={[*group.seeds, *needed]}"
            )


def check_name(chosen: ExerciseSet) -> None:
    """A student's notebook is sorted into its set by its call of Grader."""
    master = chosen.files[0]
    if others := sets_named(read_cells(master.read_bytes()), [chosen]) - {chosen.name}:
        raise InputError(
            f"{master} calls Grader({min(others)!r}). Give it the set's name, {chosen.name!r}"
        )


@dataclass
class Proof:
    faults: list[str] = field(default_factory=list)
    wrong_answers: int = 0  # that were tried
    uncaught: list[str] = field(default_factory=list)  # slips that keep full marks, as some may


def _prove(exercise: Exercise, thorough: bool, proof: Proof) -> None:
    """Each stage stands on those before it."""
    with time_limit(SECONDS, cpu=True):
        if exercise.name not in exercise.master.answers(exercise.name):
            raise InputError(f"Its cell has the id {exercise.name}, and defines no such function")
        proof.faults += solution_faults(exercise)
    if proof.faults:
        return
    proof.faults += stub_faults(exercise)
    proof.faults += example_faults(exercise)
    for mistake in exercise.checks.mistakes:
        proof.faults += mistake_faults(exercise, mistake)
    answers = wrong_answers(exercise, more=thorough)
    proof.wrong_answers = len(answers)
    proof.faults += luck_faults(exercise, answers)
    failed = groups_failed(exercise, answers, SEEDS)
    proof.uncaught = [name for name, groups in failed.items() if not any(groups)]


def prove_exercise(exercise: Exercise, thorough: bool = False) -> Proof:
    """With `thorough`, the slips that are tried also mix up variables."""
    proof = Proof()
    try:
        with silenced():
            _prove(exercise, thorough, proof)
    except Stopped as cause:
        proof.faults.append(f"The solution was stopped: it {cause}")
    except InputError as error:
        proof.faults.append(str(error)[0].upper() + str(error)[1:])
    except Exception as error:  # an instructor's own code can fail in any way
        proof.faults.append(f"Its cells or its checks raise {type(error).__name__}: {error}")
    return proof
