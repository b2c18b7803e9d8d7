"""Each of the paper's analyses, on the 9x9 model and on its controls."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from experiments.sudoku import circuits, probes
from experiments.sudoku.nine import neurons
from experiments.sudoku.playing import solving
from worked import interpret, sudoku
from worked.checkpoints import Model
from worked.core.arrays import Array
from worked.models import named_arrays

NINE = sudoku.Layout(9)
PUZZLES = 2500  # for the probes
PATCHED = 300  # the last of those, which the probes are not fitted on
LATER = 25  # moves into the solve
MIDWAY = 10  # moves into the solve, where singles are neither rare nor everywhere

ATTENDED = "layers.0.residual1"
DEPTHS = {"attention": ATTENDED, "layer 0": "layers.0.residual2", "layer 1": "layers.1.residual2"}


def findings(model: Model) -> dict[str, Any]:
    puzzles, _ = sudoku.generate(9, PUZZLES, seed=1, rules="hidden")
    control = scrambled(model)
    found = each_kind_solved(model) | probing(model, puzzles)
    found["by depth"] = by_depth(model, puzzles, DEPTHS)
    found["scrambled by depth"] = by_depth(control, puzzles, {"layer 1": DEPTHS["layer 1"]})
    found["heads"] = heads(model, puzzles[:300])
    found["scrambled heads"] = heads(control, puzzles[:300])
    found["detectors"] = neurons.findings(model, puzzles[:300])
    found["scrambled detectors"] = neurons.findings(control, puzzles[:300], ablating=False)
    easier, _ = sudoku.generate(9, 150, seed=1, rules="naked")
    found["neurons"] = circuits.neurons(model, easier, layer=1)
    return found


def scrambled(model: Model) -> Model:
    """The same numbers in each array, in a random order: a control of the same scale."""
    rng = np.random.default_rng(0)
    model = deepcopy(model)
    for _, array in named_arrays(model.params):
        array[...] = rng.permuted(array)
    return model


def each_kind_solved(model: Model) -> dict[str, Any]:
    """Play on puzzles that need only naked singles, that need a hidden one, or a guess."""

    def needing(rules: str, count: int, made: int) -> Array:
        """Puzzles that these rules solve, and on which the next weaker rules get stuck."""
        puzzles, _ = sudoku.generate(9, made, rules=rules)
        stuck = [NINE.push in sudoku.trace(p, hidden=rules == "search") for p in puzzles]
        return puzzles[stuck][:count]

    return solving(model, sudoku.generate(9, 1000, rules="naked")[0]) | {
        "hidden singles": solving(model, needing("hidden", 1000, made=1100)),
        "guesses": solving(model, needing("search", 100, made=250)),
    }


class Examples(NamedTuple):
    """What a probe reads, and the boards that give its labels."""

    x: Array
    boards: Array


def probing(model: Model, puzzles: Array) -> dict[str, Any]:
    """Three families of probes after attention, at [clues_end] and later. Then the patch."""
    prompts, _ = probes.moments(puzzles, 0)
    later_prompts, later_boards = probes.moments(puzzles, LATER)

    def probed(subject: Model) -> tuple[dict[str, Any], interpret.Probes]:
        first = interpret.read(subject, prompts, ATTENDED)[ATTENDED]
        later = interpret.read(subject, later_prompts, ATTENDED)[ATTENDED]
        return _families(Examples(first, puzzles), Examples(later, later_boards))

    found = {}
    found["scrambled"], _ = probed(scrambled(model))
    found["trained"], presence = probed(model)

    found["raw board"], _ = _families(_one_hot(puzzles), _one_hot(later_boards))

    patched = probes.patching(model, puzzles[-PATCHED:], ATTENDED, presence.weights)
    return {"probes": found, "patching": patched}


def by_depth(model: Model, puzzles: Array, sites: dict[str, str]) -> dict[str, Any]:
    """Where each fact can first be read. "frozen" is the first site's presence probes."""
    prompts, boards = probes.moments(puzzles, MIDWAY)
    streams = interpret.read(model, prompts, *sites.values())
    found: dict[str, Any] = {name: {} for name in sites}
    fitted = {}
    for name, site in sites.items():
        for family in ("presence", "candidates", "naked single", "last place"):
            fitted[name, family], found[name][family] = probes.probe(family, streams[site], boards)
        first = fitted[next(iter(sites)), "presence"]
        found[name]["frozen"] = probes.held_out(first, "presence", streams[site], boards)
    return found


def _one_hot(boards: Array) -> Examples:
    """The control with no model at all."""
    x = boards[..., None] == np.arange(1, 10)
    return Examples(x.reshape(len(boards), -1).astype(float), boards)


def _families(first: Examples, later: Examples) -> tuple[dict[str, Any], interpret.Probes]:
    """Every family's scores, and the presence probes that were fitted at [clues_end]."""
    found: dict[str, Any] = {}
    presence, found["presence at 0"] = probes.probe("presence", *first)
    candidates, found["candidates at 0"] = probes.probe("candidates", *first)
    _, found["state at 0"] = probes.probe("state", *first)
    _, found[f"presence at {LATER}"] = probes.probe("presence", *later)
    _, found[f"state at {LATER}"] = probes.probe("state", *later)
    found[f"frozen at {LATER}"] = probes.held_out(presence, "presence", *later)
    found["cosines"] = probes.geometry(candidates)
    return found, presence


def heads(model: Model, puzzles: Array) -> list[dict[str, Any]]:
    """Every head's alignment. The best three also get their ablation and their share of logits."""
    own, others = np.split(puzzles, 2)
    attending = [head for head in circuits.alignments(model, own) if head["layer"] == 0]
    found = sorted(attending, key=lambda head: -head["score"])
    shares = interpret.attribute(model, circuits.shuffled_prompts(own))
    for head in found[:3]:
        region = NINE.regions[head["region"]]
        blocked = circuits.blocked_within(own, region)
        free = (region & (own == 0)).repeat(9, axis=1) & ~blocked
        share = shares[f"layers.0.head.{head['head']}"][:, : NINE.placements]
        head["rise"] = circuits.head_ablation(model, own, others, head)
        head["share"] = [float(share[blocked].mean()), float(share[free].mean())]
    return found
