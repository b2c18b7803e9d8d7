"""A set without its solutions, beside the full grader."""

import numpy as np
import pytest

from tools import ROOT
from tools.course import read_course
from tools.edition.recording import SEED
from tools.edition.withholding import students_copy, write_withheld
from worked_grader.catalogue import load_set, set_from_files
from worked_grader.grader import check_in_process, mark_in_process
from worked_grader.recorded.encoding import CannotRecord, decode, encode
from worked_grader.recorded.lending import RecordedCalls

COURSE = read_course()
each_lesson = pytest.mark.parametrize("lesson", COURSE.lessons, ids=lambda lesson: lesson.name)


@pytest.fixture(scope="module")
def withheld(tmp_path_factory):
    folder, sets = tmp_path_factory.mktemp("withheld"), {}

    def exercises(name):
        if name not in sets:
            lesson = COURSE.lesson(name)
            write_withheld(lesson, folder)
            master = folder / lesson.master.relative_to(ROOT)
            sets[name] = set_from_files(master, folder / f"exercises/checks/{lesson.stem}.py")
        return sets[name].exercises

    return exercises


def run(*cells):
    namespace = {"__name__": "__main__"}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def alone(exercise, source):
    """A notebook in which only this exercise is answered."""
    master = exercise.master
    return run(*master.given, *map(master.stub, exercise.earlier), source)


@each_lesson
def test_a_solution_gets_full_marks_with_the_earlier_exercises_left_empty(withheld, lesson):
    for name, full in load_set(lesson.name).exercises.items():
        recorded = withheld(lesson.name)[name]
        result = mark_in_process(recorded, alone(full, full.master.code[name]), seed=5, seconds=60)
        assert (result.status, result.points) == ("right", full.points), result
        empty = check_in_process(recorded, alone(full, full.master.stub(name)), seed=5)
        assert (empty.status, empty.points) == ("not attempted", 0)


@each_lesson
def test_an_answer_that_was_never_recorded_gets_full_marks(withheld, lesson):
    given = load_set(lesson.name).master.given
    other_ways = (ROOT / "exercises" / "other_ways" / f"{lesson.stem}.py").read_text("utf-8")
    for recorded in withheld(lesson.name).values():
        result = mark_in_process(recorded, run(*given, other_ways), seed=5, seconds=60)
        assert result.status == "right", result


@each_lesson
def test_known_mistakes_get_the_full_graders_marks_and_names(withheld, lesson):
    """Two of each exercise's, to keep this quick."""
    for name, full in load_set(lesson.name).exercises.items():
        for mistake in [*full.checks.mistakes[:1], *full.checks.mistakes[-1:]]:
            cells = full.master.edited(name, [mistake]).values()
            wanted = mark_in_process(full, run(*cells), SEED, seconds=60)
            got = mark_in_process(withheld(lesson.name)[name], run(*cells), SEED, seconds=60)
            assert (got.points, got.groups) == (wanted.points, wanted.groups)
            if "call your own" not in str(got.notes):
                assert (got.mistakes, got.outputs) == (wanted.mistakes, wanted.outputs)


def test_an_earlier_answer_that_had_to_be_used_is_named_if_it_does_not_pass(withheld):
    full = load_set("softmax").exercises["temperature_for_entropy"]
    recorded = withheld("softmax")[full.name]
    own_way = """def temperature_for_entropy(logits, target):
    low, high = 1e-4, 1e7
    for _ in range(60):
        middle = (low * high) ** 0.5
        if entropy(softmax(logits / middle)) > target:
            high = middle
        else:
            low = middle
    return middle"""
    assert mark_in_process(full, alone(full, own_way), SEED, seconds=60).status == "right"
    result = check_in_process(recorded, alone(full, own_way), SEED)
    assert (result.status, result.mistakes) == ("wrong", [])
    assert "had to call your own softmax" in result.notes[0]
    done = run(*full.master.edited(full.name).values(), own_way)
    assert mark_in_process(recorded, done, SEED, seconds=60).status == "right"


@each_lesson
def test_the_students_copy_promises_no_solution(lesson):
    text = " ".join(cell.source for cell in students_copy(lesson).cells)
    assert "This site does not show this set's solutions" in text
    assert "worked solution" not in text
    assert "fresh random inputs" not in text


def test_values_come_back_with_their_types():
    rng = np.random.default_rng(0)
    for dtype in ("float16", "float32", "float64", "int8", "uint8", "int64", "bool"):
        shape = rng.integers(0, 4, rng.integers(1, 4))
        array = (50 * rng.random(shape)).astype(dtype).T
        back = decode(encode([(array,), {3: np.float32(-np.inf)}], {}), {})
        np.testing.assert_array_equal(back[0][0], array, strict=True)
        assert (type(back[0]), type(back[1][3]), back[1][3]) == (tuple, np.float32, -np.inf)
        assert back[0][0].flags.writeable
    with pytest.raises(CannotRecord):
        encode(len, {})


def test_a_recorded_call_forgives_rounding_and_nothing_else():
    x = np.array([1.0, -np.inf, np.nan])
    calls = RecordedCalls([encode([[x, 2], "result"], {})], {})
    assert calls.result_of([x * (1 + 1e-15), np.int64(2)]) == "result"
    for other in ([x + 1e-8, 2], [x, 3], [x, 2.0], [x[None], 2], [x.astype("float16"), 2], [x]):
        with pytest.raises(LookupError):
            calls.result_of(other)
