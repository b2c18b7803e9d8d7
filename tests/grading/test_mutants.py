"""Every slip that can be put into a solution loses marks, and the same marks on every seed."""

import ast
import doctest
import tomllib
from functools import cache
from pathlib import Path

import pytest

from worked_grader.authoring.mutants import groups_failed, judge, mutants, wrong_answers
from worked_grader.authoring.proof import SEEDS
from worked_grader.catalogue import load_set, set_names

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::SyntaxWarning")

EXERCISES = [e for name in set_names() for e in load_set(name).exercises.values()]
EQUIVALENT = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text("utf-8"))
every_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda e: e.name)
answers_of = cache(wrong_answers)


@cache
def failures(exercise):
    return groups_failed(exercise, answers_of(exercise), SEEDS)


@every_exercise
def test_only_equivalent_mutants_keep_full_marks(exercise):
    survivors = {name for name, failed in failures(exercise).items() if not any(failed)}
    assert survivors == set(EQUIVALENT.get(exercise.name, {}))


@every_exercise
def test_a_wrong_answer_fails_the_same_groups_on_every_seed(exercise):
    """`worked exercises prove` looks for rarer luck than these seeds can show."""
    failed = failures(exercise)
    assert {name: seen for name, seen in failed.items() if seen.count(seen[0]) < len(seen)} == {}


@every_exercise
def test_no_example_hides_a_forgotten_matrix(exercise):
    tree = ast.parse(exercise.master.code[exercise.name])
    products = [n for n in ast.walk(tree) if isinstance(getattr(n, "op", None), ast.MatMult)]
    forgetful = {f"{ast.unparse(n)} -> {ast.unparse(n.left)}" for n in products}
    for name in forgetful:
        namespace = exercise.answer.__globals__ | {exercise.name: answers_of(exercise)[name]}
        example = doctest.DocTestParser().get_doctest(exercise.answer.__doc__, namespace, "", "", 0)
        assert doctest.DocTestRunner(verbose=False).run(example, out=len).failed, name


def test_a_case_that_is_too_easy_leaves_a_survivor():
    exercise = load_set("07-beam-search").exercises["penalised_score"]
    fails = judge(exercise, (-1.0, 2, 1.0, "power"))
    assert not fails(mutants(exercise)["base ** alpha -> base"])
    assert fails(mutants(exercise)["log_prob / base ** alpha -> log_prob * base ** alpha"])
