"""Inputs and known mistakes for the exercises on probing."""

import numpy as np
from numpy.random import Generator

from worked.core.arrays import Array
from worked_grader import Checks, Group, Mistake
from worked_grader.inputs import arrays, distinct, numbers, sizes


def probes(rng: Generator, size: int) -> tuple[Array, Array, Array]:
    n, k, d = sizes(rng, size, 3)
    return numbers(rng, n, d), numbers(rng, k, d, top=1.0), numbers(rng, k)


def answers(rng: Generator, size: int) -> tuple[Array, Array]:
    """Mostly right, so that some units are right throughout and some are not."""
    shape = sizes(rng, size, 3)
    p = 0.5 + numbers(rng, *shape, top=0.4)
    wrong = rng.permutation(p.size).reshape(shape) < 2 + size
    return p, (p > 0.5) != wrong


def scored(rng: Generator, size: int, tied: bool) -> tuple[Array, Array]:
    n = 7 + 4 * size
    scores, labels = distinct(rng, n), rng.permutation(n) < n // 2 + size
    if tied:
        scores[labels.argmax()] = scores[labels.argmin()]
    return scores, labels


def examples(rng: Generator, size: int, decay: float) -> tuple[Array, Array, int, float, float]:
    n, rate = 3 + 2 * size, [0.5, 0.8, 0.3][size]
    return numbers(rng, n, 2 + size), (rng.permutation(n) < n // 2) * 1, 2 + size, rate, decay


PROBES, SCORING = "a-probe-is-a-straight-cut", "scoring-a-probe"

CHECKS = {
    "probe_probabilities": Checks(
        [
            Group(
                "Several probes",
                probes,
                examples=[arrays([[1, 2], [2, 1]], [[1, -1], [2, 0]], [1, -3])],
            )
        ],
        [
            Mistake(
                "You take a softmax over the probes",
                "A row can hold a 1 and a 2 at once. Each probe has a yes and a no of its own.",
                PROBES,
                {"1 / (1 + np.exp(-z))": "np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)"},
            ),
            Mistake(
                "You return the probability of no",
                "A large logit means yes, so the exponent needs its minus sign.",
                PROBES,
                {"np.exp(-z)": "np.exp(z)"},
            ),
            Mistake(
                "You leave out the bias",
                "Without it, every decision boundary has to pass through the origin.",
                PROBES,
                {" + bias": ""},
            ),
            Mistake(
                "You subtract the bias",
                "The minus sign in the exponent covers the whole logit, with its bias.",
                PROBES,
                {"+ bias": "- bias"},
            ),
        ],
        library=["sklearn.linear_model"],
    ),
    "probe_scores": Checks(
        [
            Group(
                "Probes that are mostly right",
                answers,
                examples=[
                    (
                        *arrays([[[0.9, 0.5], [0.2, 0.51]], [[0.1, 0.8], [0.7, 0.4]]]),
                        np.array([[[1, 1], [0, 1]], [[0, 1], [1, 0]]]) > 0,
                    )
                ],
            )
        ],
        [
            Mistake(
                "Your exact match asks for the whole board",
                "It asks for all the digits of one unit. Each unit of a board counts separately.",
                SCORING,
                {"axis=-1": "axis=(1, 2)"},
            ),
            Mistake(
                "Your exact match runs over the units, not the digits",
                "The digits are on the last axis.",
                SCORING,
                {"axis=-1": "axis=1"},
            ),
            Mistake(
                "You round the probabilities before the Brier score",
                "That only repeats the accuracy. The Brier score also sees how sure a probe was.",
                SCORING,
                {"(p - labels) ** 2": "1.0 - right"},
            ),
            Mistake(
                "You do not square the errors",
                "The Brier score is a mean squared error, so one confident mistake costs more "
                "than several small ones.",
                SCORING,
                {"(p - labels) ** 2": "abs(p - labels)"},
            ),
        ],
        library=["sklearn.metrics"],
    ),
    "area_under_curve": Checks(
        [
            Group(
                "No ties",
                lambda rng, size: scored(rng, size, False),
                examples=[(*arrays([0.9, 0.2, 0.2001, 0.1, 0.05]), np.array([1, 1, 0, 0, 0]) > 0)],
            ),
            Group("Ties", lambda rng, size: scored(rng, size, True)),
        ],
        [
            Mistake(
                "You count the pairs that are in the wrong order",
                "A perfect probe gives every true example the higher score, and has an AUC of 1.",
                SCORING,
                {"(true > false)": "(true < false)"},
            ),
            Mistake(
                "You count a tie as a loss",
                "A probe that always says the same is no better and no worse than a coin, so it "
                "should score one half.",
                SCORING,
                {"0.5 *": "0 *"},
            ),
            Mistake(
                "You count a tie as a win",
                "Then a probe that always says the same would score a perfect 1.",
                SCORING,
                {"+ 0.5 * (true == false)": "+ 1.0 * (true == false)"},
            ),
            Mistake(
                "You divide by the number of examples",
                "The AUC is a share of pairs. Their number is the true examples times the false.",
                SCORING,
                {"wins.mean()": "wins.sum() / len(scores)"},
            ),
            Mistake(
                "You divide by the number of all pairs",
                "Only a true example and a false one make a pair. Two of one kind have no order "
                "to get right.",
                SCORING,
                {"wins.mean()": "wins.sum() / len(scores) ** 2"},
            ),
        ],
        library=[
            "sklearn.metrics",
            "torchmetrics.functional",
            "mannwhitneyu",
            "ranksums",
            "brunnermunzel",
            "somersd",
        ],
    ),
    "train_probe": Checks(
        [
            Group("No decay", lambda rng, size: examples(rng, size, 0.0)),
            Group("With decay", lambda rng, size: examples(rng, size, (4 + size) / 10)),
        ],
        [
            Mistake(
                "You sum the examples' gradients, and do not average them",
                "The loss is a mean. With a sum, the step would grow with the number of examples.",
                PROBES,
                {" / len(x)": "", "error.mean()": "error.sum()"},
            ),
            Mistake(
                "You sum the examples' gradients for the weights, but average them for the bias",
                "Both are gradients of the same mean loss. Divide by the number of examples.",
                PROBES,
                {"error @ x / len(x)": "error @ x"},
            ),
            Mistake(
                "Your steps increase the loss",
                "The gradient at a logit is p - y, and a step subtracts the gradient.",
                PROBES,
                {"1 / (1 + np.exp(-(x @ w + b))) - y": "y - 1 / (1 + np.exp(-(x @ w + b)))"},
            ),
            Mistake(
                "You decay the bias too",
                "The bias only shifts the decision boundary. A rare label needs a large bias.",
                PROBES,
                {"b = b - rate": "b = b - rate * decay * b - rate"},
            ),
            Mistake(
                "Your decay is twice as strong as it should be",
                "The half in the loss cancels the 2 that comes from the square.",
                PROBES,
                {"decay * w": "2 * decay * w"},
            ),
        ],
        library=["fit_probes", "sklearn.linear_model", "torch.optim"],
    ),
}
