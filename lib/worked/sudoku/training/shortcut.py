"""The decoder's logits at the last position of a trace, for the cost of one token.

Suppose that a model has no positions, and that only one layer's attention reads the placements.
A token's key and value then depend on that token alone, so we compute them once for the whole
vocabulary. Attention becomes a softmax over the vocabulary, masked to the tokens seen so far.
Everything after it runs on the last position only.

This lets a batch hold one moment from each of many solves, which teaches much more than all the
moments of a few solves. The weights are those of an ordinary Pre-LN decoder with ReLU.
"""

from typing import NamedTuple

import jax

from worked.core.arrays import Array, Params
from worked.models import DecoderConfig
from worked.models.sublayers import normalise


class Output(NamedTuple):
    logits: Array  # (boards, V)
    neurons: dict[int, Array]  # for each layer, the hidden activations: (boards, hidden)


def averaged_values(shares: Array, params: Params, config: DecoderConfig, layer: int) -> Array:
    """The joined heads, (boards, d), if every head gives the tokens these shares, (boards, V)."""
    weights = params["layers"][layer]
    tokens = normalise(params["tokens"], weights["norm1"], config)
    return shares @ _linear(tokens, weights["attn"]["v"])


def after_attention(
    x: Array, heads: Array, params: Params, config: DecoderConfig, layer: int
) -> Output:
    """The rest of the decoder, from the stream `x` and the joined `heads` of `layer`.

    Both are (boards, d). The attention of any later layer writes nothing, so it is left out.
    """
    x = x + _linear(heads, params["layers"][layer]["attn"]["o"])

    neurons = {}
    for i in range(layer, config.layers):
        weights = params["layers"][i]
        normalised = normalise(x, weights["norm2"], config)
        neurons[i] = jax.nn.relu(_linear(normalised, weights["ffn"]["up"]))
        x = x + _linear(neurons[i], weights["ffn"]["down"])

    x = normalise(x, params["norm"], config)
    return Output(_linear(x, params["head"]), neurons)


def _linear(x: Array, params: Params) -> Array:
    return x @ params["w"] + params["b"]
