"""Train the 6x6 model that backtracks: python -m experiments.sudoku.search.train FOLDER

The same command resumes. At the end, FOLDER holds the model as an ordinary decoder, in float16.
"""

import argparse
import math
import sys
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from experiments.sudoku import stages
from experiments.sudoku.search.moments import KINDS, SIX, Moments, moments, searches
from experiments.sudoku.search.weights import CONFIG, D_K, as_model, decoder_params, untrained
from experiments.sudoku.stages import Observed, Weights
from worked.checkpoints import MODEL_FILE, save_model
from worked.core.arrays import Array, Params
from worked.core.dense import linear
from worked.core.hooks import no_hook
from worked.errors import InputError
from worked.models.decoder import decoder_layer
from worked.models.sublayers import normalise
from worked.sudoku.training import shortcut


@dataclass(frozen=True, kw_only=True)
class Stage(stages.Stage):
    boards: int  # in each batch


STAGE = Stage(steps=10_000, fall=8000, rate=0.008, boards=1024, pool=6000)
TUNING_PUZZLES = 256


def last_position(params: Params, batch: Moments) -> shortcut.Output:
    """The decoder's output at the last token of each trace.

    Layers 0 and 1 cannot tell one placement from another, and do not attend to any. So they run on
    a short trace for each history, in which one placement stands in for a whole run of them.
    What they write is so small that we can leave it out of the norm before layer 2's values.
    """
    stand_ins = jnp.array([0, *KINDS])[batch.kinds]  # (histories, slots)
    embedded = params["tokens"][stand_ins]
    stream = embedded
    for layer in params["layers"][:2]:
        stream = decoder_layer(stream, layer, CONFIG, None, no_hook)

    # Layer 2 gives a token the score of its slot. All its heads agree, so take the first.
    layer = params["layers"][2]
    normalised = normalise(stream, layer["norm1"], CONFIG)
    q = linear(normalised, layer["attn"]["q"])[..., :D_K]
    k = linear(normalised, layer["attn"]["k"])[..., :D_K]
    slot_scores = (q @ k.mT)[batch.history, batch.last_slot] / math.sqrt(D_K)  # (boards, slots)
    each = jnp.arange(len(slot_scores))[:, None]
    attention = jax.nn.softmax(slot_scores[each, batch.slots], where=batch.tokens != SIX.pad)

    shares = jnp.zeros((len(attention), SIX.vocab)).at[each, batch.tokens].add(attention)
    heads = shortcut.averaged_values(shares, params, CONFIG, layer=2)
    written = (stream - embedded)[batch.history, batch.last_slot]
    x = params["tokens"][batch.last_token] + written
    return shortcut.after_attention(x, heads, params, CONFIG, layer=2)


def loss(weights: Weights, batch: Moments) -> tuple[Array, Observed]:
    """Ask of each token whether it may come next, and of all together that a right one wins."""
    output = last_position(decoder_params(weights), batch)
    logits = jnp.maximum(output.logits, -30)
    each_token = (jax.nn.softplus(logits) - batch.right * logits).sum(axis=1)
    log_of_all = jax.nn.logsumexp(logits, axis=1)
    log_of_right = jax.nn.logsumexp(logits, axis=1, where=batch.right > 0)
    neurons = {f"{i}.ffn.up.b": hidden for i, hidden in output.neurons.items()}
    return (each_token + log_of_all - log_of_right).mean(), Observed(logits, neurons)


def share_of_rate(name: str) -> float:
    if name.startswith("gather.o"):
        return 0.05
    if name.startswith(("gather", "0.", "1.")):
        return 0.4
    if name.endswith(".b") or name == "head.w":
        return 0.5
    return 1


def task_of(stage: Stage) -> stages.Task:
    pool = searches(stage.pool, "train", seed=0)
    tuning_pool = searches(min(stage.pool, TUNING_PUZZLES), "tune", seed=0)
    return stages.Task(
        batch_at=lambda step: moments(pool, stage.boards, np.random.default_rng(step)),
        tuning=moments(tuning_pool, stage.boards, np.random.default_rng(0)),
        loss=loss,
        share_of_rate=share_of_rate,
    )


def train(stage: Stage, folder: Path) -> None:
    state, record = stages.train(stages.first_state(untrained()), task_of(stage), stage, folder)
    model = as_model(state.params)
    model.notes["stages"] = [record]
    save_model(model, folder / MODEL_FILE, np.float16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    try:
        train(STAGE, parser.parse_args().folder)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
