"""Answers in PyTorch. These are skipped where it is not installed, and in CI they then fail."""

import ast
import importlib
import json
from pathlib import Path

import pytest

from benchmarks.diagnosis import namespace_with
from tools.course import lesson_named
from worked_grader import Grader
from worked_grader.catalogue import load_set, set_names

SETS = [*set_names()[:7], lesson_named("pytorch").master.stem]
EXERCISES = {k: e for name in SETS for k, e in load_set(name).exercises.items()}
IMPORTS = "import math\nimport torch\nimport torch.nn.functional as F\n"
TEXT = Path(__file__).with_name("torch_answers.py").read_text()
ANSWERS = {
    node.name: IMPORTS + ast.get_source_segment(TEXT, node)
    for node in ast.parse(TEXT).body
    if isinstance(node, ast.FunctionDef)
}


@pytest.fixture(autouse=True)
def torch(unavailable):
    try:
        return importlib.import_module("torch")
    except ImportError:
        unavailable("PyTorch is not installed")


def checked(name, source, arrays="torch"):
    exercise = EXERCISES[name]
    grader = Grader(exercise.lesson, namespace_with(exercise, source), seed=1, arrays=arrays)
    return grader.check(name), grader


@pytest.mark.parametrize("name", EXERCISES)
def test_an_answer_in_pytorch_gets_full_marks(name):
    points, grader = checked(name, ANSWERS[name])
    assert (points, grader.diagnosis) == (EXERCISES[name].points, [])


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("softmax_row", "x.softmax(0)"),
        ("softmax", "F.softmax(x, dim=rest[0] if rest else -1)"),
        ("entropy", "torch.distributions.Categorical(x).entropy()"),
        ("cross_entropy", "torch.nn.CrossEntropyLoss(reduction='none')(x, *rest)"),
        ("cross_entropy", "F.cross_entropy(x, *rest, reduction='none')"),
        ("attention", "F.scaled_dot_product_attention(x, *rest)"),
        ("layer_norm", "torch.nn.LayerNorm(x.shape[-1])(x)"),
        ("gelu", "F.gelu(x, approximate='tanh')"),
        ("nn_linear", "F.linear(x, *rest)"),
        ("round_to_bfloat16", "x.bfloat16().double()"),
    ],
)
def test_a_call_that_does_the_whole_exercise_is_the_library(name, body):
    points, grader = checked(name, f"{IMPORTS}def {name}(x, *rest): return {body}")
    assert points == 0
    assert "does the exercise for you" in grader.diagnosis[0]


SLIPS = {
    "listed": (
        "attention_weights",
        "def attention_weights(q, k): return softmax(q @ k.mT / q.shape[-1])",
    ),
    "a line and a factor": (
        "softmax_row",
        "def softmax_row(z):\n e = xp.exp(z)\n half = e / 2\n return half / e.sum()",
    ),
    "shapes": (
        "weighted_average",
        "def weighted_average(w, v):\n mixed = v @ w\n return mixed / w.sum(-1)[:, None]",
    ),
    "an index": (
        "softmax_row",
        "def softmax_row(z):\n e = xp.exp(z)\n return e / e.cumsum(0)[len(z)]",
    ),
    "an argument": (
        "feed_forward",
        "def feed_forward(y, w_1, b_1, w_2, b_2):\n h = y @ w_1 + b_2[0]\n"
        " return h * (h > 0) @ w_2 + b_2",
    ),
    "a changed input": (
        "softmax_row",
        "def softmax_row(z):\n z -= z.max()\n return xp.exp(z) / xp.exp(z).sum()",
    ),
}


@pytest.mark.parametrize(("name", "source"), SLIPS.values(), ids=SLIPS)
def test_marks_and_diagnoses_are_those_of_the_same_answer_in_numpy(name, source, torch):
    points, grader = checked(name, f"import torch as xp\n{source}")
    expected, in_numpy = checked(name, f"import numpy as xp\n{source}", "numpy")
    assert (points, grader.diagnosis) == (expected, in_numpy.diagnosis)
    assert grader.diagnosis
    assert isinstance(grader.failing_input[0], torch.Tensor)


def test_given_helpers_take_tensors_outside_checks_too_and_nothing_else_changes(torch):
    namespace = namespace_with(EXERCISES["gelu"], ANSWERS["gelu"])
    Grader("05-real-models", namespace, arrays="torch").check("gelu")
    assert namespace["causal_mask"](2).dtype == torch.bool
    assert namespace["layer_norm"](torch.tensor([1.0, 2.0])).dtype == torch.float32
    assert torch.ones(1).dtype == torch.float32
    Grader("05-real-models", namespace)
    assert not isinstance(namespace["causal_mask"](2), torch.Tensor)


def test_a_class_honours_the_line_and_does_not_count_the_import(notebook, grade, tmp_path):
    name = "02-attention"
    sources = {one: ANSWERS[one] for one in load_set(name).exercises}
    content = notebook(name, **sources | {"weighted_average": SLIPS["shapes"][1]})
    for cell in content["cells"]:
        cell["source"] = cell["source"].replace("globals())", 'globals(), arrays="torch")')
    (tmp_path / "a.ipynb").write_text(json.dumps(content))
    (row,) = grade(tmp_path / "a.ipynb", "--timeout", 1, "--memory", 200, out=tmp_path / "out")
    assert float(row["score"]) == load_set(name).points - 1
    assert "mixed = v @ w" in (tmp_path / "out" / row["feedback"]).read_text()
