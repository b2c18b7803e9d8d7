"""The lessons and sets that look inside a model, against slow references in float64."""

import math
import statistics

import numpy as np
import pytest
from scipy import special, stats

from tests.edges.floats import assert_close, every_float, every_seed, normal


@every_float
@pytest.mark.parametrize("z", [0, 10, 40, 1000])
def test_the_loss_of_a_confident_wrong_answer_is_finite(lesson, z, dtype):
    loss = lesson("sudoku-transformer", "loss")
    logits, y = np.array([z, -z, z, -z], dtype), np.array([False, True, True, False])
    if_right = math.log1p(math.exp(-z))
    assert_close(loss(logits, y), 2 * (z + if_right) + 2 * if_right, dtype)


@every_seed
@every_float
@pytest.mark.parametrize("scale", [1, 40, 3000])
def test_the_binary_cross_entropy_of_a_whole_vocabulary(solutions, scale, dtype, seed):
    rng = np.random.default_rng(seed)
    logits, targets = normal(rng, dtype, 5, 734, scale=scale), rng.random((5, 734)) < 0.01
    signed = np.where(targets, logits, -logits).astype(float)
    expected = -math.fsum(special.log_expit(signed).flat) / 5
    found = solutions("sudoku-transformer").binary_cross_entropy(logits, targets)
    assert found == pytest.approx(expected)


def test_a_masked_move_adds_nothing_to_the_binary_cross_entropy(solutions):
    loss = solutions("sudoku-transformer").binary_cross_entropy
    assert loss(np.array([[0, -np.inf]]), np.array([[True, False]])) == pytest.approx(math.log(2))


@pytest.mark.filterwarnings("ignore:overflow")  # the exponential is inf, and the result rightly 0
@every_float
def test_a_sigmoid_far_from_zero(lesson, solutions, dtype):
    x, w, b = np.array([[-1000], [0], [1000]], dtype), np.ones((1, 1), dtype), np.zeros(1, dtype)
    expected = [[0], [0.5], [1]]
    assert lesson("sudoku-transformer", "sigmoid")(x).tolist() == expected
    assert lesson("probing", "probabilities")(x, w, b).tolist() == expected
    assert solutions("probing").probe_probabilities(x, w, b).tolist() == expected


@every_float
@pytest.mark.parametrize("scale", [1e-3, 1, 300])
def test_standard_features(lesson, scale, dtype):
    x = normal(np.random.default_rng(0), dtype, 800, 3, scale=scale)
    columns = x.T.tolist()
    spread = statistics.fmean(map(statistics.pstdev, columns))
    expected = (x - np.array([statistics.fmean(column) for column in columns])) / spread
    found = lesson("probing", "standard")(x, like=x)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@every_float
@pytest.mark.parametrize("value", [0, 0.9])
def test_constant_features_are_standardised_to_zero(lesson, value, dtype):
    x = np.full((800, 3), value, dtype)
    assert abs(lesson("probing", "standard")(x, like=x)).max() < 1e-4


@every_seed
@every_float
def test_the_area_under_the_curve_with_ties(solutions, dtype, seed):
    rng = np.random.default_rng(seed)
    scores, labels = normal(rng, dtype, 600).round(), np.arange(600) < 280
    ranks = [(scores < score).sum() + ((scores == score).sum() - 1) / 2 for score in scores[labels]]
    expected = (sum(ranks) - math.comb(280, 2)) / (280 * 320)
    area = solutions("probing").area_under_curve
    assert area(scores, labels) == pytest.approx(expected)
    assert area(np.full(600, 0.9, dtype), labels) == 0.5


@every_seed
@every_float
@pytest.mark.parametrize("scale", [1e-4, 1, 3000])
def test_patching_along_directions_of_any_length(lesson, solutions, scale, dtype, seed):
    rng = np.random.default_rng(seed)
    (x, y), directions = normal(rng, dtype, 2, 8), normal(rng, dtype, 3, 8, scale=scale)
    gap = y.astype(float) - x
    expected = x + sum((w @ gap) / (w @ w) * w for w in directions.astype(float))
    assert_close(lesson("circuits", "moved")(x, y, directions), expected, dtype)
    assert_close(solutions("circuits").patch_along(x, y, directions), expected, dtype)


@every_seed
@every_float
def test_a_neuron_that_never_changes_correlates_with_nothing(lesson, dtype, seed):
    rng = np.random.default_rng(seed)
    facts, neurons = rng.random((500, 1)) < 0.5, normal(rng, dtype, 500, 3, scale=300)
    neurons[:, 1], neurons[:, 2] = 0, 0.9
    expected = statistics.correlation(facts[:, 0].tolist(), neurons[:, 0].tolist())
    found = lesson("circuits", "correlations")(facts, neurons)
    np.testing.assert_allclose(found, [[expected, 0, 0]], atol=1e-6)


@every_seed
@every_float
@pytest.mark.parametrize("scale", [1e-4, 1, 3000])
def test_planted_candidate_neurons_are_found_at_any_scale(solutions, scale, dtype, seed):
    rng = np.random.default_rng(seed)
    facts, planted = rng.random((401, 3)) < 0.3, 2 + rng.permutation(18)[:3]
    inputs = rng.normal(size=(401, 20))
    inputs[:, planted] += 3 * facts
    activations = (scale * np.maximum(inputs, 0)).astype(dtype)
    activations[:, 0], activations[:, 1] = 0, 0.9
    expected = stats.pearsonr(1.0 * facts[200:], activations[200:, planted].astype(float))
    chosen, held_out = solutions("circuits").candidate_neurons(activations, facts)
    assert chosen.tolist() == planted.tolist()
    np.testing.assert_allclose(held_out, expected.statistic)


@every_seed
@every_float
def test_constant_neurons_tie_at_exactly_zero(solutions, dtype, seed):
    facts = np.random.default_rng(seed).random((501, 8)) < 0.5
    facts[:, 0], facts[:, 1] = False, True
    activations = np.tile(np.array([0, 0.9, 0.1, 300.7], dtype), (501, 1))
    chosen, held_out = solutions("circuits").candidate_neurons(activations, facts)
    assert chosen.tolist() == held_out.tolist() == [0] * 8


@every_seed
@every_float
@pytest.mark.parametrize("scale", [1e-4, 1, 3000])
def test_the_shares_add_up_to_the_logits(solutions, scale, dtype, seed):
    rng = np.random.default_rng(seed)
    parts = normal(rng, dtype, 3, 16, scale=scale)
    gamma, W = normal(rng, dtype, 16), normal(rng, dtype, 16, 5)
    x = parts.astype(float).sum(axis=0)
    logits = (x - statistics.fmean(x)) / statistics.pstdev(x.tolist()) * gamma @ W
    shares = solutions("circuits").logit_shares(parts, gamma, W)
    assert_close(shares.sum(axis=0), logits, dtype)


@every_float
def test_means_over_many_equal_values(lesson, solutions, dtype):
    reference = np.full((3000, 2, 5, 5), 30, dtype)
    in_14, in_15 = solutions("circuits"), solutions("induction-heads")
    assert (in_14.ablate_head(0 * reference[:1, :, 0], 1, reference[:, :, 0])[:, 1] == 30).all()
    assert (in_14.selectivity_gap(reference[:, 0, 0], np.arange(3000) % 2) == 0).all()
    ablated = in_15.ablation_hook("layers.0.attn.heads", 0 * reference[:1], [(0, 1)], reference)
    assert (ablated[:, 1] == 30).all()
    assert (in_15.induction_scores(reference) == 30).all()
    assert (lesson("induction-heads", "stripe")(reference, 1) == 30).all()
