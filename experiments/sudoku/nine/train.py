"""Train the 9x9 model: python -m experiments.sudoku.nine.train FOLDER

The same command resumes. At the end, FOLDER holds the model as an ordinary decoder, in float16,
with the recipe and the learning curve in its notes.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import optax

from experiments.sudoku import stages
from experiments.sudoku.nine import shared
from experiments.sudoku.nine.moments import Draw, Moments, by_difficulty, evenly, moments, solves
from experiments.sudoku.nine.weights import Shape, Size, as_decoder, scale, untrained
from experiments.sudoku.stages import Observed, Weights
from worked.checkpoints import MODEL_FILE, save_model
from worked.core.arrays import Array
from worked.errors import InputError
from worked.sudoku import Layout


@dataclass(frozen=True, kw_only=True)
class Stage(stages.Stage):
    groups: int = 16
    boards: int = 32  # in each group
    pool: int = 4096
    seed: int = 0


SHAPE = Shape(side=9, layers=2, heads=11, head=Size(6, 10), neurons=Size(160, 96))
STAGES: list[tuple[Stage, Draw]] = [
    (Stage(steps=16_000, fall=13_000, rate=0.008), evenly),
    # Games are lost where few moves are right, so the later stages see more of those boards.
    (
        Stage(steps=7000, fall=6500, rate=0.0025, boards=64, decay=0.005, least_on=0.005, seed=1),
        by_difficulty,
    ),
    (
        Stage(steps=7000, fall=6500, rate=0.0016, boards=64, decay=0, least_on=0.005, seed=2),
        by_difficulty,
    ),
]
TUNING_PUZZLES = 256


def train(shape: Shape, plan: list[tuple[Stage, Draw]], folder: Path) -> None:
    """Run or resume each stage in turn, and save the model that they give."""
    state = stages.first_state(untrained(shape))
    records = []
    for number, (stage, draw) in enumerate(plan, start=1):
        task = task_of(shape, stage, draw)
        state, record = stages.train(state, task, stage, folder / f"stage-{number}")
        records.append(record)

    model = as_decoder(state.params, shape)
    model.notes["stages"] = records
    model.notes["shared_weights"] = sum(array.size for array in state.params.values())
    save_model(model, folder / MODEL_FILE, np.float16)


def task_of(shape: Shape, stage: Stage, draw: Draw) -> stages.Task:
    layout = Layout(shape.side)
    pool = solves(shape.side, stage.pool, "train", stage.seed)

    def batch_at(step: int) -> Moments:
        rng = np.random.default_rng([stage.seed, step])
        return moments(pool, stage.groups, stage.boards, draw, rng)

    def loss(weights: Weights, batch: Moments) -> tuple[Array, Observed]:
        """Ask of every token whether it may come next, and add up the cross-entropies."""
        observed = shared.last_position(weights, shape.config, layout, batch.last, batch.seen)
        right = batch.right.reshape(observed.logits.shape)
        losses = optax.sigmoid_binary_cross_entropy(observed.logits, right).sum(axis=1)
        return losses.mean(), observed

    # The tuning batch is larger, has more last tokens, and is drawn evenly in every stage.
    tuning_pool = solves(shape.side, min(stage.pool, TUNING_PUZZLES), "tune", seed=0)
    tuning = moments(tuning_pool, 4 * stage.groups, stage.boards, evenly, np.random.default_rng(0))
    return stages.Task(batch_at=batch_at, tuning=tuning, loss=loss, share_of_rate=share_of_rate)


def share_of_rate(name: str) -> float:
    if ".attn." in name:
        return 0.1 * scale(name)
    if name.endswith("bias") or name.startswith("head"):
        return 0.5
    return 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    try:
        train(SHAPE, STAGES, args.folder)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
