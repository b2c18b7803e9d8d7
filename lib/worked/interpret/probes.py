"""Linear probes: logistic regressions that try to read labels from a model's features.

Labels come in groups. Boolean labels (examples, groups, k) are k yes-or-no questions for each
group. Integer labels (examples, groups) are one choice, counted from 0, for each group. A boolean
array `used`, (examples, groups), says which examples count for which group.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from worked.core.arrays import Array, as_float
from worked.core.probabilities import softmax
from worked.errors import InputError, require
from worked.interpret.edits import unit_length

NEVER = -30.0  # the logit of an answer that no training example has


class Scores(NamedTuple):
    """How well probes did. For a choice, `accuracy` and `exact` are the same."""

    accuracy: float  # the share of single answers that are right
    exact: float  # the share of groups in which every answer is right
    auc: float  # the chance that a true example outscores a false one, averaged over probes
    brier: float  # the mean squared error of the probabilities


def _auc(true: Array, false: Array) -> float:
    """The share of pairs that the true example wins, with half for a tie. `false` is sorted."""
    return np.mean([false.searchsorted(true), false.searchsorted(true, "right")]) / len(false)


def _checked(x: Array, labels: Array, used: Array | None) -> tuple[Array, Array, Array]:
    x, labels = as_float(x, "x").astype(float), np.asarray(labels)
    choice = labels.ndim == 2 and labels.dtype.kind in "iu"
    if x.ndim != 2 or not (choice or (labels.ndim == 3 and labels.dtype == bool)):
        raise InputError(
            "x must be (examples, d), and labels booleans (examples, groups, k) or integers "
            f"(examples, groups), but they are {x.shape} and {labels.dtype} {labels.shape}"
        )
    used = np.ones(labels.shape[:2], bool) if used is None else np.asarray(used)
    if len(x) != len(labels) or used.shape != labels.shape[:2] or used.dtype != bool:
        shapes = f"{x.shape}, {labels.shape} and {used.dtype} {used.shape}"
        raise InputError(f"x, labels and the mask `used` must describe the same examples: {shapes}")
    if not (used.any() and np.isfinite(x).all()) or labels[used].min() < 0:
        raise InputError("x must be finite, and some labels must be used, none of them negative")
    return x, labels, used


@dataclass(frozen=True)
class Probes:
    """Fitted probes. They can be tried on any layer or position that has the same features."""

    weights: Array  # (groups, k, d): a direction for each answer
    bias: Array  # (groups, k)
    choice: bool  # whether a group's k answers exclude each other

    def probabilities(self, x: Array) -> Array:
        """The probability of each answer: (..., d) gives (..., groups, k)."""
        if (x := as_float(x, "x")).shape[-1:] != self.weights.shape[-1:]:
            raise InputError(f"x must have {self.weights.shape[-1]} features, but is {x.shape}")
        logits = np.tensordot(x, self.weights, (-1, -1)) + self.bias
        return softmax(logits) if self.choice else np.exp(-np.logaddexp(0, -logits))

    def score(self, x: Array, labels: Array, used: Array | None = None) -> Scores:
        """Compare with the labels of examples that the probes were not fitted on."""
        x, labels, used = _checked(x, labels, used)
        p = self.probabilities(x)
        if labels.shape != p.shape[: 3 - self.choice]:
            raise InputError(f"labels must be {p.shape[: 3 - self.choice]}, not {labels.shape}")
        truth = labels[..., None] == np.arange(p.shape[-1]) if self.choice else labels
        right = (p.argmax(axis=-1) == labels)[..., None] if self.choice else (p > 0.5) == truth
        pairs = ((truth[used[:, g], g, i], p[used[:, g], g, i]) for g, i in np.ndindex(p.shape[1:]))
        areas = [_auc(guess[y], np.sort(guess[~y])) for y, guess in pairs if 0 < y.sum() < len(y)]
        found = right[used], right[used].all(axis=-1), areas or np.nan, (p - truth)[used] ** 2
        return Scores(*(float(np.mean(values)) for values in found))


def _regression(x: Array, y: Array, k: int, c: float) -> Array:
    """A row of weights, with the bias last, for each of k classes."""
    rows, classes = np.zeros((k, x.shape[1] + 1)), np.unique(y)
    rows[:, -1] = NEVER
    rows[classes] = 0
    if len(classes) > 1:
        # Newton's method reaches the one optimum, so the result is the same on any machine.
        regression = require("sklearn.linear_model", "interpret").LogisticRegression
        fitted = regression(C=c, solver="newton-cholesky", tol=1e-8).fit(x, y)
        own = classes[-len(fitted.coef_) :]  # of two classes, the first keeps its zeros
        rows[own] = np.column_stack([fitted.coef_, fitted.intercept_])
    return rows


def fit_probes(x: Array, labels: Array, used: Array | None = None, c: float = 1.0) -> Probes:
    """Fit a separate probe for each question, from features x, (examples, d).

    Each minimises c * (the sum of its cross-entropies) + |w|^2 / 2. Boolean labels (examples,
    groups, k) are yes-or-no questions; integer labels (examples, groups) are choices from 0 up.
    `used`, (examples, groups), says which examples count for each group.
    """
    x, labels, used = _checked(x, labels, used)
    if not 0 < c < np.inf:
        raise InputError(f"c must be a positive number, but is {c}")
    # A feature that never varies can only do the bias's job, and makes the equations singular.
    varies, mean = np.ptp(x, axis=0) > 0, x.mean(axis=0)
    varies[0] |= not varies.any()
    x, groups = (x - mean)[:, varies], []
    for y, rows in zip(labels.swapaxes(0, 1).astype(int), used.T, strict=True):
        if labels.ndim == 2:
            groups.append(_regression(x[rows], y[rows], labels[used].max() + 1, c))
        else:
            pairs = np.array([_regression(x[rows], answer, 2, c) for answer in y[rows].T])
            groups.append(pairs[:, 1] - pairs[:, 0])
    fitted = np.array(groups)
    weights = np.zeros((*fitted.shape[:2], len(mean)))
    weights[..., varies] = fitted[..., :-1]
    return Probes(weights, fitted[..., -1] - weights @ mean, choice=labels.ndim == 2)


def cosines(directions: Array) -> Array:
    """The cosine between every two of k directions: (..., k, d) gives (..., k, k)."""
    if (directions := as_float(directions, "directions")).ndim < 2:
        raise InputError(f"directions must be (..., k, d), but are {directions.shape}")
    return unit_length(directions) @ unit_length(directions).mT
