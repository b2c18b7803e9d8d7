"""Inputs and known mistakes for the exercises on circuits."""

import numpy as np
from numpy.random import Generator

from worked.core.arrays import Array
from worked_grader import Checks, Group, Mistake
from worked_grader.inputs import arrays, distinct, numbers, sizes


def heads(rng: Generator, size: int) -> tuple[Array, int, Array]:
    n, m, h, d_k = sizes(rng, size, 4)
    return numbers(rng, n, h, d_k), int(rng.integers(h)), numbers(rng, m, h, d_k)


def directions(rng: Generator, size: int, k: int) -> tuple[Array, Array, Array]:
    d = k + 1 + size
    return numbers(rng, d), numbers(rng, d), numbers(rng, k, d)


def float16_directions(rng: Generator, size: int) -> tuple[Array, Array, Array]:
    x, y, w = directions(rng, size, 1 + size)
    return x, y, (3000 * w).astype(np.float16)


def neurons(rng: Generator, size: int) -> tuple[Array, Array]:
    """Some counts are commoner than others, and some do not occur."""
    occurring = [[0, 1, 2], [0, 1, 3, 4], [1, 2, 0, 6, 5]][size]
    counts = rng.permutation(np.resize(occurring, 7 + 3 * size))
    activations = numbers(rng, len(counts), 3 + size)
    activations[counts == 0, 0] += 4  # one neuron prefers a filled cell,
    activations[counts == max(counts), 1] += 4  # one the most open cell,
    activations[:, 2] -= 2  # and one is always below zero
    return activations, counts


def detectors(rng: Generator, size: int) -> tuple[Array, Array]:
    """Every column varies in both halves, and each fact has one neuron that is clearly best."""
    n, width, k = (8, 9, 13)[size], 3 + size, 2 + size
    while True:
        activations, facts = abs(numbers(rng, n, width)), rng.random((n, k)) < 0.5
        first, second = np.split(np.hstack([facts, activations]), [n // 2])
        if np.ptp(first, axis=0).all() and np.ptp(second, axis=0).all():
            ranked = np.sort(np.corrcoef(first.T)[:k, k:], axis=1)
            if (ranked[:, -1] > np.maximum(ranked[:, -2], 0) + 0.05).all():
                return activations, facts


def silent_neurons(rng: Generator, size: int) -> tuple[Array, Array]:
    """One neuron never fires, and the first fact's neuron fires only in the first half."""
    activations, facts = detectors(rng, size)
    half = len(facts) // 2
    with_first_fact = np.corrcoef(facts[:half, 0], activations[:half].T)[0, 1:]
    activations[half:, with_first_fact.argmax()] = 0
    return np.insert(activations, rng.integers(3), 0, axis=1), facts


def constant_facts(rng: Generator, size: int) -> tuple[Array, Array]:
    """Two more facts: one is constant in the first half, and one in the second."""
    activations, facts = detectors(rng, size)
    first = np.arange(len(facts)) < len(facts) // 2
    return activations, np.column_stack([facts[:, 0] & ~first, facts[:, 1] | ~first, facts])


def parts(rng: Generator, size: int) -> tuple[Array, Array, Array]:
    k, d, vocab = sizes(rng, size, 3)
    return distinct(rng, k, d + 1), numbers(rng, d + 1), numbers(rng, d + 1, vocab)


def float16_parts(rng: Generator, size: int) -> tuple[Array, Array, Array]:
    """As in a real stream, one feature is far larger than the rest."""
    stream, gamma, W = parts(rng, size)
    stream = 100 * stream
    stream[0, 0] = 5000
    return stream.astype(np.float16), gamma, W


HEADS, NEURONS, SHARES = (
    "heads-that-remove-candidates",
    "naked-single-neurons",
    "sharing-out-a-logit",
)
CANDIDATES = "a-neuron-for-each-candidate"
CHOICE, REPORT, ALL = "correlations(first)", "correlations(~first)", "correlations(np.arange(n))"
UNGUARDED = "((f := facts[rows] - facts[rows].mean(axis=0)) / np.linalg.norm(f, axis=0))"
MEAN = "reference[:, head].mean(axis=0)"
IN_TURN = "for u in w:\n        x = x + u @ (y - x) * u\n    return x"

CHECKS = {
    "ablate_head": Checks(
        [
            Group(
                "Any head",
                heads,
                examples=[
                    (*arrays([[[7, 1], [9, 2]]]), 1, *arrays([[[0, 1], [2, 5]], [[0, 3], [4, 7]]])),
                    (*arrays([[[7, 1], [9, 2]]]), 0, *arrays([[[0, 1], [2, 5]], [[2, 3], [4, 7]]])),
                ],
            )
        ],
        [
            Mistake(
                "You set the head to zero",
                "That removes what the head always writes, as well as what it says about this "
                "prompt. Later layers may rely on the first, as on a bias.",
                HEADS,
                {MEAN: "0"},
            ),
            Mistake(
                "You average over the prompts that you are testing",
                "Use the reference. With a single prompt, its own mean would change nothing.",
                HEADS,
                {"= reference[": "= heads["},
            ),
            Mistake(
                "You average over the features too",
                "The head's usual output is a vector, with a mean for each feature.",
                HEADS,
                {"mean(axis=0)": "mean()"},
            ),
        ],
        library=["mean_ablated"],
    ),
    "patch_along": Checks(
        [
            Group("One direction", lambda rng, size: directions(rng, size, 1)),
            Group(
                "Directions that overlap",
                lambda rng, size: directions(rng, size, 2 + size),
                examples=[arrays([1, 1], [4, 3], [[2, 0], [3, 4]])],
            ),
            Group("Long directions in float16", float16_directions, draws=3),
        ],
        [
            Mistake(
                "You compute the lengths in float16",
                "A length overflows to inf, so its direction becomes all zeros, and nothing is "
                "patched. Convert the directions to float64 first.",
                "softmax#overflow",
                {"directions.astype(float)": "directions"},
            ),
            Mistake(
                "You do not scale the directions to length 1",
                "A direction is used twice, to measure and to move, so one of length 2 moves x "
                "four times too far.",
                "patching",
                {" / np.linalg.norm(directions, axis=1, keepdims=True)": ""},
            ),
            Mistake(
                "You divide the directions by the length of the whole matrix",
                "Each direction needs length 1 by itself, so take the norm of each row.",
                "patching",
                {", axis=1, keepdims=True)": ")"},
            ),
            Mistake(
                "You add y's component, and do not remove x's",
                "A patch replaces. Along each direction, move by the difference between the two.",
                "patching",
                {"(w @ (y - x))": "(w @ y)"},
            ),
            Mistake(
                "You update x after each direction",
                "Where directions overlap, the result then depends on their order. Measure every "
                "move from the original x.",
                "patching",
                {"return x + (w @ (y - x)) @ w": IN_TURN},
            ),
        ],
        library=["moved_along"],
    ),
    "selectivity_gap": Checks(
        [
            Group(
                "Several counts",
                neurons,
                examples=[(*arrays([[0, 3], [5, 5], [1, 2], [3, 1]]), np.array([0, 1, 2, 1]))],
            )
        ],
        [
            Mistake(
                "You compare with all the other boards at once",
                "A neuron that fires for one or two candidates would pass, since the many other "
                "boards lower the mean. Compare with the largest mean.",
                NEURONS,
                {"np.max(others, axis=0)": "activations[counts != 1].mean(axis=0)"},
            ),
            Mistake(
                "You leave out the boards where the cell is filled",
                "A neuron that stays on after the cell is filled does not detect a move.",
                NEURONS,
                {"- {1}": "- {0, 1}"},
            ),
            Mistake(
                "You take one largest mean for all the neurons",
                "Each neuron is compared with its own means.",
                NEURONS,
                {"np.max(others, axis=0)": "np.max(others)"},
            ),
        ],
        library=["selectivity"],
    ),
    "candidate_neurons": Checks(
        [
            Group("Neurons and facts that vary", detectors, seeds=[0]),
            Group(
                "Neurons that never fire",
                silent_neurons,
                # The other neuron's correlation is below zero, so the silent one is chosen.
                examples=[
                    (*arrays([[1, 0], [3, 0], [2, 0], [1, 0]]), np.array([[1], [0], [1], [0]]) > 0)
                ],
            ),
            Group("Facts that are constant in one half", constant_facts),
        ],
        [
            Mistake(
                "You report the correlation on the boards that you chose on",
                "The highest of many correlations is partly luck, so it is too high. Measure it "
                "again on the second half.",
                CANDIDATES,
                {REPORT: CHOICE},
            ),
            Mistake(
                "You report the correlation on all the boards",
                "That includes the boards that you chose on, where the neuron may have been "
                "lucky. Use the second half alone.",
                CANDIDATES,
                {REPORT: ALL},
            ),
            Mistake(
                "You choose the neuron on all the boards",
                "Then the second half is not held out: it has helped to choose the neuron that it "
                "is meant to test.",
                CANDIDATES,
                {CHOICE: ALL},
            ),
            Mistake(
                "You choose the neuron on the second half",
                "Choose on the first half, and keep that choice when you measure on the second.",
                CANDIDATES,
                {CHOICE: REPORT},
            ),
            Mistake(
                "You choose by the absolute value of the correlation",
                "A neuron with a correlation near -1 fires when the fact is false. We want one "
                "that fires when it is true.",
                CANDIDATES,
                {CHOICE: f"abs({CHOICE})"},
            ),
            Mistake(
                "You do not subtract the means",
                "Activations and facts that are never below zero then look alike, even when they "
                "are unrelated.",
                CANDIDATES,
                {"x - x.mean(axis=0)": "x"},
            ),
            Mistake(
                "You compute a covariance, and not a correlation",
                "It favours a neuron with large activations, whatever it detects. Divide each "
                "centred column by its length.",
                CANDIDATES,
                {"np.linalg.norm(centred, axis=0)": "np.sqrt(len(x))"},
            ),
            Mistake(
                "You divide by n in one place, and by n - 1 in another",
                "The covariance and the standard deviations must use the same count. By default, "
                "np.std divides by n, but np.cov and torch.std divide by n - 1.",
                CANDIDATES,
                {"np.linalg.norm(centred, axis=0)": "x.std(axis=0, ddof=1) * np.sqrt(len(x))"},
            ),
            Mistake(
                "With an odd number of boards, you put the middle one in the first half",
                "The first half has n // 2 boards, and the second has all the others.",
                CANDIDATES,
                {"n // 2": "n / 2"},
            ),
            Mistake(
                "A constant column gives you nan",
                "A neuron that never fires has length 0, and 0 / 0 is nan. argmax then chooses "
                "that neuron for every fact. Make its correlations 0 before you choose.",
                CANDIDATES,
                {"np.where(varies, length, np.inf)": "length"},
            ),
            Mistake(
                "A constant fact gives you nan",
                "A rare candidate may never occur in one half. Treat its column as you treat a "
                "neuron that never fires.",
                CANDIDATES,
                {"unit_columns(facts[rows])": UNGUARDED},
            ),
        ],
    ),
    "logit_shares": Checks(
        [
            Group(
                "Several parts",
                parts,
                examples=[arrays([[2, 1, 0], [2, -2, 0]], [2, 1, 3], [[1, 0], [1, 2], [0, -1]])],
            ),
            Group("Large features in float16", float16_parts, draws=3),
        ],
        [
            Mistake(
                "You compute the standard deviation in float16",
                "The squares overflow to inf, and dividing by inf makes every share 0. Convert the "
                "parts to float64 first.",
                "encoder-layer#layernorm",
                {"parts.astype(float)": "parts"},
            ),
            Mistake(
                "You divide each part by its own standard deviation",
                "Then a small part looks as large as the others, and the shares do not add up. The "
                "model divides once, by the standard deviation of the sum.",
                "what-goes-wrong",
                {"parts.sum(axis=0).std()": "parts.std(axis=1, keepdims=True)"},
            ),
            Mistake(
                "You do not centre the parts",
                "LayerNorm subtracts the mean of the sum, which is the sum of the parts' means.",
                SHARES,
                {" - parts.mean(axis=1, keepdims=True)": ""},
            ),
            Mistake(
                "You leave out the per-channel scale, gamma",
                "It scales each feature before the features are turned into logits.",
                SHARES,
                {" * gamma": ""},
            ),
        ],
        library=["attribute"],
    ),
}
