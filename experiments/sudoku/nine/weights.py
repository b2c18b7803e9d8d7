"""The shared weights: random ones to start from, and the ordinary decoder that they stand for."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from experiments.sudoku.nine.shared import embed
from experiments.sudoku.stages import Weights
from worked.checkpoints import Model, new_model
from worked.core.arrays import Array, Params
from worked.models import DecoderConfig, named_arrays
from worked.sudoku import Layout


class Size(NamedTuple):
    """How many features a vector has for each digit, and how many in common."""

    each: int
    common: int

    def total(self, side: int) -> int:
        return side * self.each + self.common


@dataclass(frozen=True, kw_only=True)
class Shape:
    side: int
    layers: int
    heads: int
    head: Size  # one head's features. The stream has as many as all the heads together
    neurons: Size

    @property
    def stream(self) -> Size:
        return Size(self.heads * self.head.each, self.heads * self.head.common)

    @property
    def config(self) -> DecoderConfig:
        layout = Layout(self.side)
        return DecoderConfig(
            vocab=layout.vocab,
            context=layout.cells + 1,
            layers=self.layers,
            width=self.stream.total(self.side),
            heads=self.heads,
            hidden=self.neurons.total(self.side),
            positions="none",
            activation="relu",
            tied=False,
        )


def scale(name: str) -> float:
    """What multiplies an array's starting values, and also its learning rate."""
    if name.endswith(("attn.q", "attn.k")):
        return 0.2
    if ".attn.o." in name:
        return 24  # about the number of tokens, so that their average counts as much as their sum
    return 1


def untrained(shape: Shape, seed: int = 0) -> Weights:
    rng = np.random.default_rng(seed)
    layout, stream = Layout(shape.side), shape.stream
    controls = layout.vocab - layout.placements
    weights = {}

    def add_matrix(name: str, inputs: int, outputs: int, size: float = 1) -> None:
        deviation = size * scale(name) / math.sqrt(inputs)
        weights[name] = deviation * rng.standard_normal((inputs, outputs), np.float32)

    def add_linear(name: str, inputs: Size, outputs: Size) -> None:
        add_matrix(f"{name}.each_to_each", inputs.each, outputs.each)
        add_matrix(f"{name}.common_to_each", inputs.common, outputs.each, size=0.3)
        add_matrix(f"{name}.each_to_common", inputs.each, outputs.common, size=0.3)
        add_matrix(f"{name}.common_to_common", inputs.common, outputs.common, size=0.5)
        weights[f"{name}.each_bias"] = np.zeros(outputs.each, np.float32)
        weights[f"{name}.common_bias"] = np.zeros(outputs.common, np.float32)

    add_matrix("tokens.each", layout.cells, stream.each, size=0.8)
    add_matrix("tokens.common", layout.cells + controls, stream.common, size=0.3)
    add_matrix("layers.0.attn.q", stream.common, stream.common)
    add_matrix("layers.0.attn.k", stream.common, stream.common)
    add_linear("layers.0.attn.v", stream, stream)
    add_linear("layers.0.attn.o", stream, stream)
    for i in range(shape.layers):
        add_linear(f"layers.{i}.ffn.up", stream, shape.neurons)
        add_linear(f"layers.{i}.ffn.down", shape.neurons, stream)
    add_linear("head", stream, Size(layout.cells, controls))

    for part in ("each_bias", "common_bias"):
        for i in range(shape.layers):
            weights[f"layers.{i}.ffn.up.{part}"] -= 0.5  # most neurons start silent
        weights[f"head.{part}"] -= math.log(layout.vocab / 4)  # about four moves are right
    return weights


def as_decoder(weights: Weights, shape: Shape) -> Model:
    """The ordinary decoder that computes the same function. Its later attention is all zero.

    Its features and neurons are those of the digit 1, then of 2, and so on, and then the common.
    """
    layout = Layout(shape.side)
    model = new_model(shape.config)
    params = model.params
    for name, array in named_arrays(params):
        if ".attn." in name:
            array[...] = 0

    tokens = embed(weights, layout, np.arange(layout.vocab))
    params["tokens"] = np.hstack([tokens.each.reshape(layout.vocab, -1), tokens.common])

    attn = params["layers"][0]["attn"]
    by_head = _by_head(shape)
    common = shape.stream.common
    for name in "qk":
        attn[name]["w"][-common:, -common:] = weights[f"layers.0.attn.{name}"]
        attn[name] = _with_outputs(attn[name], by_head)
    attn["v"] = _with_outputs(_written_out(weights, "layers.0.attn.v", shape.side), by_head)
    attn["o"] = _written_out(weights, "layers.0.attn.o", shape.side)
    attn["o"]["w"] = attn["o"]["w"][by_head]

    for i, layer in enumerate(params["layers"]):
        for name in ("up", "down"):
            layer["ffn"][name] = _written_out(weights, f"layers.{i}.ffn.{name}", shape.side)

    by_cell = np.arange(layout.placements).reshape(shape.side, layout.cells).T.ravel()
    by_token = np.append(by_cell, np.arange(layout.placements, layout.vocab))
    params["head"] = _with_outputs(_written_out(weights, "head", shape.side), by_token)
    return model


def _written_out(weights: Weights, name: str, side: int) -> Params:
    """`shared.linear` as one matrix and one bias."""
    each_to_each = np.kron(np.eye(side, dtype=np.float32), weights[f"{name}.each_to_each"])
    each_to_common = np.tile(weights[f"{name}.each_to_common"], (side, 1)) / math.sqrt(side)
    common_to_each = np.tile(weights[f"{name}.common_to_each"], side)
    common_to_common = weights[f"{name}.common_to_common"]
    each_bias = np.tile(weights[f"{name}.each_bias"], side)
    return {
        "w": np.block([[each_to_each, each_to_common], [common_to_each, common_to_common]]),
        "b": np.append(each_bias, weights[f"{name}.common_bias"]),
    }


def _by_head(shape: Shape) -> Array:
    """The order of features in which each head's are side by side, as a decoder needs them."""
    heads = np.arange(shape.heads)
    head_of_each = np.tile(heads.repeat(shape.head.each), shape.side)
    head_of_common = heads.repeat(shape.head.common)
    return np.append(head_of_each, head_of_common).argsort(kind="stable")


def _with_outputs(linear: Params, order: Array) -> Params:
    return {"w": linear["w"][:, order], "b": linear["b"][order]}
