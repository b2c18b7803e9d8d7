"""The 9x9 model's neurons: which fact each one detects, and what changes when it is ablated.

Each neuron is chosen on one set of solves. Everything that is reported is from another.
"""

from typing import Any, NamedTuple

import numpy as np

from worked import interpret, sudoku
from worked.checkpoints import Model
from worked.core import Recorder
from worked.core.arrays import Array

NINE = sudoku.Layout(9)
SITES = ("layers.0.ffn.hidden", "layers.1.ffn.hidden")
CLEAR = 0.9  # the correlation from which a neuron is called a detector of its fact
CASES = 500  # for each ablation

# Groups of placements of which only one can be made: a cell's digits, or a digit's cells in a unit.
RIVALS = {
    "naked single": np.eye(NINE.cells, dtype=bool).repeat(9, axis=1),
    "last place": np.kron(NINE.inside, np.eye(9, dtype=bool)),
}


class Moves(NamedTuple):
    """The model and the board at every move of some solves."""

    prompts: list[list[int]]
    neurons: Array  # (layers, moves, hidden)
    candidates: Array  # (moves, cells, s)

    @property
    def places(self) -> Array:
        """How many cells of each unit have each digit as a candidate: (moves, units, s)."""
        return NINE.inside.astype(np.float32) @ self.candidates

    @property
    def facts(self) -> dict[str, Array]:
        """The yes-or-no facts that a neuron might detect, each (moves, facts)."""
        return {
            "candidate": self.candidates.reshape(len(self.prompts), -1),
            "naked single": self.candidates.sum(axis=-1) == 1,
            "last place": (self.places == 1).reshape(len(self.prompts), -1),
        }

    @property
    def reasons(self) -> Array:
        """Why each placement is forced, (moves, placements, 4): by its cell, row, column, box."""
        alone_in_cell = self.facts["naked single"].repeat(9, axis=1)[..., None]
        alone_in_unit = (self.places == 1)[:, NINE.units_of].mT.reshape(-1, NINE.placements, 3)
        either = np.concatenate([alone_in_cell, alone_in_unit], axis=-1)
        return either & self.facts["candidate"][..., None]


class Detectors(NamedTuple):
    """For each fact, the neuron that correlates best with it."""

    neuron: Array
    when_chosen: Array  # that correlation
    held_out: Array  # the same neuron's, on the other solves


def findings(model: Model, puzzles: Array, ablating: bool = True) -> dict[str, Any]:
    first, second = (_moves(model, half) for half in np.split(puzzles, 2))
    found: dict[str, Any] = {}
    best = {}
    for fact in first.facts:
        best[fact] = [_detectors(first, second, fact, layer) for layer in range(len(SITES))]
        found[fact] = [_summary(detectors) for detectors in best[fact]]
    if ablating:
        found["without a candidate"] = {
            single: _without_a_candidate(model, second, best, single) for single in RIVALS
        }
        found["without a single"] = _without_a_single(model, second, best)
    return found


def _moves(model: Model, puzzles: Array) -> Moves:
    prompts, neurons, candidates = [], [], []
    for seed, puzzle in enumerate(puzzles):
        tokens = sudoku.trace(puzzle, seed)[:-1]
        steps = Recorder()
        model.logits(np.array(tokens), steps)
        start = tokens.index(NINE.clues_end)
        prompts += [tokens[: end + 1] for end in range(start, len(tokens))]
        neurons.append([steps[site][start:] for site in SITES])
        candidates.append(sudoku.candidates(sudoku.replay(tokens, 9))[start:])
    return Moves(prompts, np.concatenate(neurons, axis=1), np.concatenate(candidates))


def _detectors(first: Moves, second: Moves, fact: str, layer: int) -> Detectors:
    choosing, trying = (_correlations(m.facts[fact], m.neurons[layer]) for m in (first, second))
    neuron = choosing.argmax(axis=1)
    return Detectors(neuron, choosing.max(axis=1), trying[np.arange(len(neuron)), neuron])


def _correlations(facts: Array, neurons: Array) -> Array:
    """Between each fact and each neuron: (facts, hidden)."""
    a, b = ((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9) for x in (facts, neurons))
    return a.T @ b / len(a)


def _summary(detectors: Detectors) -> dict[str, float]:
    return {
        "facts": len(detectors.neuron),
        "median": float(np.median(detectors.held_out)),
        "clear": int((detectors.held_out >= CLEAR).sum()),
    }


def _ablated(model: Model, moves: Moves, at: Array, layer: int, neuron: Array) -> dict[str, Array]:
    """The logits and the last layer's neurons at some moves, each with one neuron set to zero."""
    patch = moves.neurons[layer, at]
    patch[np.arange(len(at)), neuron] = 0
    prompts = [moves.prompts[i] for i in at]
    return interpret.read(model, prompts, SITES[-1], patch={SITES[layer]: patch})


def _without_a_candidate(
    model: Model, moves: Moves, best: dict[str, list[Detectors]], single: str
) -> dict[str, float]:
    """Two candidates are all that is left of some rivals. Ablate the neuron of one.

    How far do the other's logit, and the last layer's best neuron for that `single`, rise? Neither
    candidate is forced, and only clear detectors are ablated. The control is a candidate of another
    digit, in another cell.
    """
    rng = np.random.default_rng(0)
    detectors = best["candidate"][0]
    is_clear = detectors.when_chosen >= CLEAR
    legal, forced = moves.facts["candidate"], moves.reasons.any(axis=-1)
    cells, digits = np.divmod(np.arange(NINE.placements), 9)
    left = legal.astype(np.float32) @ RIVALS[single].T

    cases = []
    for at, group in rng.permutation(np.argwhere(left == 2)):
        pair = rng.permutation(np.flatnonzero(legal[at] & RIVALS[single][group]))
        unrelated = ~np.isin(cells, cells[pair]) & ~np.isin(digits, digits[pair])
        controls = np.flatnonzero(legal[at] & is_clear & unrelated)
        if is_clear[pair[0]] and not forced[at, pair].any() and len(controls) > 0:
            cases.append((at, *pair, rng.choice(controls), best[single][1].neuron[group]))
        if len(cases) == CASES:
            break
    at, removed, other, control, later = np.transpose(cases)

    runs = {
        "clean": interpret.read(model, [moves.prompts[i] for i in at], SITES[-1]),
        "ablated": _ablated(model, moves, at, 0, detectors.neuron[removed]),
        "control": _ablated(model, moves, at, 0, detectors.neuron[control]),
    }
    each = np.arange(len(at))
    found: dict[str, float] = {"cases": len(at)}
    for name, run in runs.items():
        found[f"{name} logit"] = run["logits"][each, other].mean().item()
        found[f"{name} neuron"] = run[SITES[-1]][each, later].mean().item()
    return found


def _without_a_single(
    model: Model, moves: Moves, best: dict[str, list[Detectors]]
) -> dict[str, dict[str, float]]:
    """A move is forced for just one reason. Ablate the last layer's best neuron for that reason.

    How far does its logit fall? The control is the board's other forced moves.
    """
    rng = np.random.default_rng(0)
    reasons = moves.reasons
    only = reasons & (reasons.sum(axis=-1, keepdims=True) == 1)
    found = {}
    for kind, name in enumerate(["cell", "row", "column", "box"]):
        at, move = rng.permutation(np.argwhere(only[..., kind]))[:CASES].T
        cell, digit = np.divmod(move, 9)
        if name == "cell":
            neuron = best["naked single"][1].neuron[cell]
        else:
            neuron = best["last place"][1].neuron[9 * NINE.units_of[cell, kind - 1] + digit]

        clean = interpret.read(model, [moves.prompts[i] for i in at])["logits"]
        drop = (clean - _ablated(model, moves, at, 1, neuron)["logits"])[:, : NINE.placements]
        own = np.arange(NINE.placements) == move[:, None]
        found[name] = {
            "cases": len(at),
            "logit": clean[:, : NINE.placements][own].mean().item(),
            "own drop": drop[own].mean().item(),
            "other drop": drop[reasons[at].any(axis=-1) & ~own].mean().item(),
        }
    return found
