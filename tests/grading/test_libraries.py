"""A library may do a part of an exercise, and no library may do all of it."""

import statistics
import sys
from dataclasses import replace

import jax
import numpy as np
import optax
import pytest
from scipy import optimize, special, stats
from sklearn import metrics, preprocessing

from worked import core
from worked_grader.catalogue import load_set, set_names
from worked_grader.grader import mark_in_process

EXERCISES = {k: e for name in set_names() for k, e in load_set(name).exercises.items()}


def status(exercise, answer):
    return mark_in_process(exercise, {exercise.name: answer}, seed=0, seconds=600).status


def by_ranks(scores, labels):
    pairs = labels.sum() * (~labels).sum()
    return stats.mannwhitneyu(scores[labels], scores[~labels]).statistic / pairs


def by_brent(z, target):
    return optimize.brentq(lambda t: stats.entropy(special.softmax(z / t)) - target, 1e-3, 1e6)


WHOLE = [
    ("area_under_curve", lambda s, y: metrics.roc_auc_score(y, s)),
    ("area_under_curve", lambda s, y: metrics.auc(*metrics.roc_curve(y, s)[:2])),
    ("area_under_curve", by_ranks),
    ("entropy", lambda p: stats.entropy(p, axis=-1)),
    ("layer_norm", lambda x, *_: preprocessing.scale(x, axis=x.ndim - 1)),
    ("temperature_for_entropy", by_brent),
    ("pass_at_k", lambda n, c, k: stats.hypergeom.sf(0, n, c, k)),
    ("paired_interval", lambda new, old, t: stats.ttest_1samp(new - old, 0).confidence_interval()),
    ("cross_entropy", lambda z, t: optax.softmax_cross_entropy_with_integer_labels(z[0], t[0])),
    ("binary_cross_entropy", lambda z, y: optax.sigmoid_binary_cross_entropy(z, y).sum(1).mean()),
    ("clip_gradients", lambda grads, limit: optax.clip_by_global_norm(limit)),
    ("attention", lambda *_: jax.nn.dot_product_attention(*np.ones((3, 1, 1, 1)))),
]


@pytest.mark.parametrize(("name", "answer"), WHOLE, ids=[name for name, _ in WHOLE])
def test_no_library_may_do_the_whole_job(name, answer):
    assert status(EXERCISES[name], answer) == "calls the library"


PARTS = {
    "cross_entropy": lambda z, t: special.logsumexp(np.float64(z), axis=1) - z[range(len(t)), t],
    "masked_loss": lambda z, t, counted: core.cross_entropy(z, t)[counted].mean(),
    "probe_probabilities": lambda x, w, b: special.expit(x @ w.T + b),
    "paired_interval": lambda a, b, t: np.mean(a - b) + stats.sem(a - b) * np.array([-t, t]),
    "pass_at_k": lambda n, c, k: 1 - special.comb(n - c, k, exact=1) / special.comb(n, k, exact=1),
}


@pytest.mark.parametrize("name", PARTS)
def test_any_library_may_do_a_part(name):
    assert status(EXERCISES[name], PARTS[name]) == "right"


def forbidding(name, *library):
    return replace(EXERCISES[name], checks=replace(EXERCISES[name].checks, library=library))


@pytest.mark.parametrize(
    ("name", "average"),
    [
        ("numpy.average", lambda values, weights: np.average(values, weights=weights)),
        ("numpy.dot", lambda values, weights: np.dot(values, weights) / sum(weights)),
        ("statistics.fmean", statistics.fmean),
    ],
)
def test_numpy_and_the_standard_library_are_forbidden_only_by_their_full_names(name, average):
    def answer(weights, values):
        return [[average(column, row) for column in values.T] for row in weights]

    assert status(forbidding("weighted_average", name.partition(".")[2]), answer) == "right"
    assert status(forbidding("weighted_average", name), answer) == "calls the library"


def test_what_a_package_calls_as_it_loads_is_not_the_answers_doing(tmp_path, monkeypatch):
    (tmp_path / "loads_slowly.py").write_text("import statistics\nstatistics.fmean([1])\n")
    monkeypatch.syspath_prepend(tmp_path)

    def answer(weights, values):
        __import__("loads_slowly")
        return weights @ values / weights.sum(axis=1)[:, None]

    assert status(forbidding("weighted_average", "statistics.fmean"), answer) == "right"
    del sys.modules["loads_slowly"]
