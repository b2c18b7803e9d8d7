"""The paper's search for heads and neurons, for any Sudoku model."""

import math
from typing import Any

import numpy as np

from worked import interpret, sudoku
from worked.checkpoints import Model
from worked.core import Recorder
from worked.core.arrays import Array
from worked.sudoku.boards import checked

ALIGNED = 0.5  # halfway from attending evenly to attending to one region alone
MARGIN = 3.0  # the paper's test of a naked-single neuron
TOKENS_AT_ONCE = 1000  # to save memory


def shuffled_prompts(puzzles: Array) -> list[list[int]]:
    """Clues in a random order, as in training. In reading order, a position would give the row."""
    rng = np.random.default_rng(0)
    prompts = []
    for puzzle in puzzles:
        *clues, clues_end = sudoku.prompt(puzzle)
        prompts.append([*rng.permutation(clues).tolist(), clues_end])
    return prompts


def alignments(model: Model, puzzles: Array) -> list[dict[str, Any]]:
    """For each head, the region on which its attention from [clues_end] is most concentrated.

    The score is 0 for attention that is even over the cells, and 1 for attention all inside.
    """
    _, layout = checked(puzzles)
    prompts = shuffled_prompts(puzzles)
    sites = [f"layers.{layer}.attn.weights" for layer in range(model.config.layers)]
    values = interpret.read(model, prompts, *sites)
    weights = np.stack([values[site] for site in sites], axis=1)  # (puzzles, layers, h, n)

    by_cell = np.zeros((model.config.layers, model.config.heads, layout.cells))
    for own, tokens in zip(weights, prompts, strict=True):
        cells = np.array(tokens[:-1]) // layout.side
        by_cell[..., cells] += own[..., : len(cells)]
    by_cell /= np.maximum(by_cell.sum(axis=-1, keepdims=True), 1e-300)  # a head may see no clue

    names = list(layout.regions)
    regions = np.array(list(layout.regions.values()))
    even = regions.mean(axis=1)
    excess = by_cell @ regions.T - even  # so that a row beats the band that holds it
    heads = []
    for layer, head in np.ndindex(excess.shape[:2]):
        best = excess[layer, head].argmax()
        score = float(excess[layer, head, best] / (1 - even[best]))
        heads.append({"layer": layer, "head": head, "region": names[best], "score": score})
    return heads


def blocked_within(puzzles: Array, region: Array) -> Array:
    """The placements in a region's empty cells that a clue in the same region rules out."""
    empty_inside = region & (puzzles == 0)
    blocked = ~sudoku.candidates(puzzles * region) & empty_inside[..., None]
    return blocked.reshape(len(puzzles), -1)


def head_ablation(model: Model, puzzles: Array, others: Array, head: dict[str, Any]) -> list[float]:
    """The rise of blocked logits in a head's region, and in the other regions of that kind.

    The head's output is replaced by its mean on the puzzles `others`.
    """
    _, layout = checked(puzzles)
    site = f"layers.{head['layer']}.attn.heads"
    prompts = shuffled_prompts(puzzles)
    clean = interpret.read(model, prompts, site)
    reference = interpret.read(model, shuffled_prompts(others), site)[site]
    patch = {site: interpret.mean_ablated(clean[site], head["head"], reference)}
    ablated = interpret.read(model, prompts, patch=patch)
    rise = (ablated["logits"] - clean["logits"])[:, : layout.placements]

    kind = head["region"].split()[0]
    rises = {}
    for name, cells in layout.regions.items():
        if name.startswith(kind):
            rises[name] = float(rise[blocked_within(puzzles, cells)].mean())
    inside = rises.pop(head["region"])
    return [inside, float(np.mean(list(rises.values())))]


def neurons(model: Model, puzzles: Array, layer: int, states: int = 200) -> dict[str, Any]:
    """The search for naked-single neurons in one layer, and the ablation of each cell's best."""
    _, layout = checked(puzzles)
    rng = np.random.default_rng(0)
    traces = np.array([sudoku.trace(puzzle, rng, hidden=False)[:-1] for puzzle in puzzles])
    solving = (traces == layout.clues_end).cumsum(axis=1) > 0
    boards = sudoku.replay(traces, layout.side)[solving]
    hidden, logits, lens = _while_solving(model, traces, solving, layer)
    logits = logits[:, : layout.placements]

    found = interpret.selectivity(hidden, sudoku.candidates(boards).sum(axis=-1), target=1)
    passes = (found.gap >= MARGIN) & (found.mean > 0)  # (cells, neurons)
    best = np.nan_to_num(found.auc).argmax(axis=1)  # each cell's best neuron

    naked = sudoku.singles(boards)
    lens_digit = lens[:, : layout.placements].reshape(naked.shape).argmax(axis=-1)
    lens_is_right = (lens_digit == naked.argmax(axis=-1))[naked.any(axis=-1)]

    # Ablate where the model picks one of several naked singles. The others are the control.
    forced = naked.reshape(len(boards), -1)
    moves = logits.argmax(axis=1)
    usable = forced[np.arange(len(moves)), moves] & (forced.sum(axis=1) > 1)
    picked = rng.permutation(np.flatnonzero(usable))[:states]
    prompts = [traces[row, : end + 1].tolist() for row, end in np.argwhere(solving)[picked]]
    chosen = np.arange(hidden.shape[1]) == best[moves[picked] // layout.side, None]
    patch = {f"layers.{layer}.ffn.hidden": interpret.mean_ablated(hidden[picked], chosen, hidden)}
    ablated = interpret.read(model, prompts, patch=patch)["logits"][:, : layout.placements]
    drop = logits[picked] - ablated
    own = np.arange(layout.placements) == moves[picked, None]
    return {
        "passing": np.flatnonzero(passes.any(axis=0)).tolist(),
        "cells covered": int(passes.any(axis=1).sum()),
        "largest gap": float(np.nanmax(found.gap)),
        "best auc": float(np.nanmedian(found.auc[np.arange(layout.cells), best])),
        "own drop": float(drop[own].mean()),
        "other drop": float(drop[forced[picked] & ~own].mean()),
        "lens": float(lens_is_right.mean()),
    }


def _while_solving(
    model: Model, traces: Array, solving: Array, layer: int
) -> tuple[Array, Array, Array]:
    """At each position in `solving`: a layer's neurons, the logits, and the lens before the layer's
    feed-forward network."""
    hidden, logits, lens = [], [], []
    pieces = math.ceil(traces.size / TOKENS_AT_ONCE)
    for rows in np.array_split(np.arange(len(traces)), pieces):
        steps = Recorder()
        logits.append(model.logits(traces[rows], steps)[solving[rows]])
        hidden.append(steps[f"layers.{layer}.ffn.hidden"][solving[rows]])
        lens.append(interpret.logit_lens(model, steps[f"layers.{layer}.residual1"])[solving[rows]])
    return np.concatenate(hidden), np.concatenate(logits), np.concatenate(lens)
