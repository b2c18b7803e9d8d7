"""The 9x9 model as it is trained: one set of weights serves all nine digits.

Renaming the digits of a Sudoku changes nothing that matters. So every vector here has two parts:
some features for `each` digit, and some that are `common` to all. A linear map treats every digit
alike, as a convolution treats every pixel. A board then teaches about all nine digits at once,
and there are far fewer weights to learn. Nothing here says which cells share a row, a column or a
box, or what the rules are.

As in `worked.sudoku.training.shortcut`, only the first layer attends, and only the last position
is computed. `weights.as_decoder` writes the same function out as an ordinary decoder.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp

from experiments.sudoku.stages import Observed, Weights
from worked.core.arrays import Array
from worked.models import DecoderConfig
from worked.sudoku import Layout


class Features(NamedTuple):
    each: Array  # (n, s, features for each digit)
    common: Array  # (n, common features)

    def plus(self, other: "Features") -> "Features":
        return Features(self.each + other.each, self.common + other.common)


def last_position(
    weights: Weights, config: DecoderConfig, layout: Layout, last: Array, seen: Array
) -> Observed:
    """The logits and the neurons at the end of each trace.

    `last` is the token in which the traces of a group end, (groups,). `seen` is 1 for each token in
    a trace, (groups, boards, V).
    """
    boards = seen.shape[1]
    heads = attend(weights, config, layout, last, seen)
    x = embed(weights, layout, last.repeat(boards))
    x = x.plus(linear(heads, weights, "layers.0.attn.o"))

    neurons = {}
    for i in range(config.layers):
        name = f"layers.{i}.ffn"
        up = linear(normalise(x, config), weights, f"{name}.up")
        hidden = Features(jax.nn.relu(up.each), jax.nn.relu(up.common))
        x = x.plus(linear(hidden, weights, f"{name}.down"))
        neurons[f"{name}.up.each_bias"] = hidden.each.reshape(-1, hidden.each.shape[-1])
        neurons[f"{name}.up.common_bias"] = hidden.common

    # For each digit, a logit for each cell. The common outputs are the control tokens' logits.
    out = linear(normalise(x, config), weights, "head")
    placements = out.each.mT.reshape(-1, layout.placements)
    return Observed(jnp.concatenate([placements, out.common], axis=1), neurons)


def embed(weights: Weights, layout: Layout, tokens: Array) -> Features:
    """A placement writes its cell's vector in the features of its own digit, and in no other's."""
    digit = tokens % layout.side
    has_digit = (tokens < layout.placements)[:, None] & (digit[:, None] == jnp.arange(layout.side))
    cell = jnp.minimum(tokens // layout.side, layout.cells - 1)
    each = has_digit[..., None] * weights["tokens.each"][cell, None]
    return Features(each, weights["tokens.common"][kind_of(tokens, layout)])


def kind_of(tokens: Array, layout: Layout) -> Array:
    """What a token is, apart from its digit: its cell, or a control, numbered after the cells."""
    control = tokens - layout.placements
    return jnp.where(control < 0, tokens // layout.side, layout.cells + control)


def linear(x: Features, weights: Weights, name: str) -> Features:
    """Each digit reads its own features and the common ones. These read the sum over the digits."""
    total = x.each.sum(axis=1) / math.sqrt(x.each.shape[1])
    for_every_digit = x.common @ weights[f"{name}.common_to_each"] + weights[f"{name}.each_bias"]
    each = x.each @ weights[f"{name}.each_to_each"] + for_every_digit[:, None]
    common = (
        total @ weights[f"{name}.each_to_common"]
        + x.common @ weights[f"{name}.common_to_common"]
        + weights[f"{name}.common_bias"]
    )
    return Features(each, common)


def normalise(x: Features, config: DecoderConfig) -> Features:
    """LayerNorm over all the features. It needs no gain or shift, as a linear map comes next."""

    def mean(each: Array, common: Array) -> Array:
        return (each.sum(axis=(1, 2)) + common.sum(axis=1))[:, None] / config.width

    centre = mean(x.each, x.common)
    each, common = x.each - centre[:, None], x.common - centre
    scale = jax.lax.rsqrt(mean(each**2, common**2) + config.eps)
    return Features(each * scale[:, None], common * scale)


def attend(
    weights: Weights, config: DecoderConfig, layout: Layout, last: Array, seen: Array
) -> Features:
    """The joined heads. Queries and keys read only common features, so a score ignores digits."""
    groups, boards, _ = seen.shape
    side, cells = layout.side, layout.cells

    # One token of each kind is enough: the digit 1 in every cell, and then the controls.
    ones = jnp.arange(0, layout.placements, side)
    controls = jnp.arange(layout.placements, layout.vocab)
    tokens = normalise(embed(weights, layout, jnp.concatenate([ones, controls])), config)
    kinds = len(tokens.common)

    q = tokens.common[kind_of(last, layout)] @ weights["layers.0.attn.q"]
    k = tokens.common @ weights["layers.0.attn.k"]
    q, k = q.reshape(groups, config.heads, -1), k.reshape(kinds, config.heads, -1)
    scores = jnp.einsum("ghd,khd->gkh", q, k) / math.sqrt(config.d_k)
    exps = jnp.exp(scores - jax.lax.stop_gradient(scores.max(axis=1, keepdims=True)))

    placed = seen[..., : layout.placements].reshape(groups, boards, cells, side)
    present = jnp.concatenate([placed.sum(axis=-1), seen[..., layout.placements :]], axis=-1)
    totals = present @ exps  # (groups, boards, h)

    def average(counted: Array, values: Array) -> Array:
        """Each head's weighted sum of the `values` of the kinds of token that are `counted`."""
        share = values.shape[-1] // config.heads
        weighted = exps[:, : len(values)].repeat(share, axis=-1) * values
        sums = counted.reshape(groups, -1, len(values)) @ weighted
        sums = sums.reshape(groups, boards, -1, values.shape[-1])
        averages = sums / totals.repeat(share, axis=-1)[:, :, None]
        return averages.reshape(groups * boards, -1, values.shape[-1])

    # A placement has one value for its own digit, and another for all the other digits.
    v = linear(tokens, weights, "layers.0.attn.v")
    own, other = v.each[:, 0], v.each[:, 1]
    each = average(present, other) + average(placed.mT, (own - other)[:cells])
    return Features(each, average(present, v.common)[:, 0])
