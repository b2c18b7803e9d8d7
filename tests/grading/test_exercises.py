"""What must hold for every exercise of every set. A new set is found here by its files."""

import json
import re
import runpy
from functools import cache

import numpy as np
import pytest

from tools import ROOT
from worked_grader.authoring import proof
from worked_grader.catalogue import load_set, set_names
from worked_grader.feedback import as_text
from worked_grader.grader import mark_in_process
from worked_grader.values import leaves, plain

EXERCISES = [e for name in set_names() for e in load_set(name).exercises.values()]
MISTAKES = [(exercise, mistake) for exercise in EXERCISES for mistake in exercise.checks.mistakes]
every_exercise = pytest.mark.parametrize(
    "exercise", EXERCISES, ids=lambda e: f"{e.lesson}/{e.name}"
)


def mark(exercise, function, seed=0):
    return mark_in_process(exercise, {exercise.name: function}, seed, seconds=600)


def assert_full_marks(result):
    assert (result.status, result.points) == ("right", result.max_points), as_text(result, None)


@cache
def defined_by(path):
    """What a notebook's cells of given code and answers define, as a student's kernel has it."""
    namespace = {"__name__": "__main__"}
    for cell in json.loads(path.read_bytes())["cells"]:
        metadata = cell["metadata"]
        if "given" in metadata.get("tags", []) or metadata.get("nbgrader", {}).get("solution"):
            exec("".join(cell["source"]), namespace)
    return namespace


def solution(exercise):
    return defined_by(ROOT / f"exercises/solutions/{exercise.lesson}.ipynb")[exercise.name]


@every_exercise
def test_the_solution_gets_full_marks(exercise):
    assert list(proof.solution_faults(exercise, seeds=[0])) == []


@every_exercise
def test_an_answer_written_another_way_gets_full_marks(exercise):
    answers = runpy.run_path(str(ROOT / "exercises/other_ways" / f"{exercise.lesson}.py"))
    for seed in range(3):
        assert_full_marks(mark(exercise, answers[exercise.name], seed))


def narrowed(value):
    """`value` with float32 for float64, and NumPy's scalars for Python's."""
    if isinstance(value, dict):
        return {key: narrowed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [narrowed(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype == np.float64:
        return value.astype(np.float32)
    return np.float32(value) if isinstance(value, float) else value


@every_exercise
def test_an_answer_in_float32_and_numpy_scalars_gets_full_marks(exercise):
    def answer(*arguments):
        result = narrowed(solution(exercise)(*narrowed(arguments)))
        return np.asarray(result)[()] if isinstance(result, int) else result

    assert_full_marks(mark(exercise, answer))


@every_exercise
def test_the_untouched_stub_is_not_attempted(exercise):
    assert list(proof.stub_faults(exercise)) == []


@pytest.mark.parametrize(
    ("exercise", "mistake"), MISTAKES, ids=[f"{e.name}: {m.headline}" for e, m in MISTAKES]
)
def test_a_known_mistake_loses_marks_with_its_own_message(exercise, mistake):
    assert list(proof.mistake_faults(exercise, mistake, seeds=[0])) == []


@every_exercise
def test_an_answer_that_computes_nothing_earns_nothing_and_is_accused_of_nothing(exercise):
    def raises(*_):
        raise ValueError("True")

    def not_a_number(*arguments):
        expected = solution(exercise)(*arguments)
        return expected * np.nan if isinstance(expected, np.ndarray) else None

    for answer in (raises, not_a_number, lambda *_: None, lambda *_: 12345):
        result = mark(exercise, answer)
        assert (result.status, result.points, result.mistakes) == ("wrong", 0, [])


@every_exercise
def test_memorised_outputs_earn_nothing_on_fresh_inputs(exercise):
    def key(arguments):
        return repr([part if callable(part) else plain(part) for part in leaves(arguments)])

    cases = [case.arguments for case in exercise.cases(seed=0) if case.group.error is None]
    remembered = {key(arguments): solution(exercise)(*arguments) for arguments in cases}
    assert mark(exercise, lambda *arguments: remembered[key(arguments)], seed=0).points > 0
    assert mark(exercise, lambda *arguments: remembered[key(arguments)], seed=1).points == 0


@every_exercise
def test_the_example_in_the_docstring_is_what_the_solution_gives(exercise):
    assert proof.examples(exercise).examples
    assert list(proof.example_faults(exercise)) == []


@every_exercise
def test_the_docstring_gives_the_shape_of_each_array_under_its_name(exercise):
    summary = " ".join(exercise.answer.__doc__.split("\n\n")[0].split())
    for case in exercise.cases(seed=0):
        for name, value in zip(exercise.parameters, case.arguments, strict=False):
            if isinstance(value, np.ndarray):
                shape = re.search(rf"\b{name} \(([^()]*)\).* to ", summary)
                assert shape, name
                axes = [axis for axis in shape[1].split(",") if axis]
                assert "..." in axes or len(axes) == value.ndim, name


@pytest.mark.parametrize(("digits", "share"), [(4, 0), (6, 1)])
def test_the_digits_that_the_text_asks_for_are_needed_and_are_enough(digits, share):
    exercise = load_set("01-softmax").exercises["temperature_for_entropy"]

    def rounded(*arguments):
        return float(f"{solution(exercise)(*arguments):.{digits}g}")

    assert {mark(exercise, rounded, seed).points for seed in range(5)} == {share * exercise.points}
