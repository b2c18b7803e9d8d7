"""A stage of training with SOAP, on the library's loop."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from experiments.sudoku import soap
from worked.core.arrays import Array
from worked.errors import InputError
from worked.models.storage import write_atomically
from worked.training import resume
from worked.training.loop import Step, run_steps
from worked.training.resume import State

Weights: TypeAlias = dict[str, Array]  # the arrays that are trained, by name

WARMUP = 30  # steps
SAVE_EVERY = 100  # steps
WAKING = 8  # how quickly the bias of a silent neuron rises, as a multiple of the learning rate
LOG_FILE = "log.json"


@dataclass(frozen=True, kw_only=True)
class Stage:
    """Until its rate starts to fall, a running stage can be given other `steps` and `fall`."""

    steps: int
    fall: int  # the last steps, over which the rate falls to zero
    rate: float
    pool: int  # how many puzzles are generated. Each use of one is under a fresh symmetry
    decay: float = 0.03  # the weight decay of matrices
    least_on: float = 0.04  # the bias of a neuron that fires less often than this is raised

    def rate_at(self, step: int) -> float:
        rising = (step + 1) / WARMUP
        falling = (self.steps - step) / self.fall
        return self.rate * min(rising, falling, 1)


class Observed(NamedTuple):
    """What a task reports beside its loss."""

    logits: Array  # (boards, V)
    neurons: dict[str, Array]  # activations (boards, hidden), by the name of their bias


@dataclass(frozen=True, kw_only=True)
class Task:
    """What a stage learns. A batch has the field `right`: 1 for each token that may come next."""

    batch_at: Callable[[int], Any]  # the batch of a step
    tuning: Any  # one batch from tuning grids, for the log
    loss: Callable[[Weights, Any], tuple[Array, Observed]]
    share_of_rate: Callable[[str], float]  # for each array, by its name


def first_state(weights: Weights) -> State:
    """These weights, and an optimiser that remembers nothing yet."""
    return State(weights, {name: soap.fresh(array) for name, array in weights.items()})


def train(start: State, task: Task, stage: Stage, folder: Path) -> tuple[State, dict]:
    """Run or resume a stage. Returns the state at its end, and a record of the stage."""
    run = asdict(stage) | {
        "starting weights": resume.digest(start.params),
        "first batch": resume.digest(task.batch_at(0)),
    }
    state, losses = _resumed(jax.device_put(start), run, folder)
    log = _Log(folder / LOG_FILE, steps_done=len(losses))
    observe = jax.jit(task.loss)

    def save(state: State, losses: list[float]) -> None:
        _, observed = observe(state.params, task.tuning)
        log.add(losses, top_move(observed.logits, task.tuning.right))
        resume.write_state(folder, {"run": run}, state, losses)

    state, _ = run_steps(
        step_function(task, stage),
        state,
        losses,
        steps=stage.steps,
        rate=stage.rate,
        save=save,
        save_every=SAVE_EVERY,
    )
    record = asdict(stage) | {"cpu_seconds": log.cpu_seconds, "log": log.entries}
    return jax.device_get(state), record


def step_function(task: Task, stage: Stage) -> Step:
    """One step: the gradient of a batch's loss, then SOAP, then a push for silent neurons."""

    @jax.jit
    def gradient(weights: Weights, batch: Any) -> tuple[Array, Weights, Weights]:
        (loss, observed), grads = jax.value_and_grad(task.loss, has_aux=True)(weights, batch)
        # Every fourth board is enough to tell how often a neuron fires.
        firing = {name: (h[::4] > 0).mean(axis=0) for name, h in observed.neurons.items()}
        return loss, grads, firing

    def take_step(step: int, state: State) -> tuple[State, float]:
        weights = dict(state.params)
        memory = dict(state.memory)
        loss, grads, firing = gradient(weights, task.batch_at(step))
        rate = stage.rate_at(step)

        for name, grad in grads.items():
            uphill, memory[name] = soap.direction(grad, memory[name], step)
            kept = 1 - rate * stage.decay if grad.ndim == 2 else 1.0
            weights[name] = _moved(weights[name], kept, rate * task.share_of_rate(name), uphill)

        # A neuron that never fires gets no gradient, and so would stay silent for ever.
        for name, share in firing.items():
            shortfall = jnp.maximum(1 - share / stage.least_on, 0)
            weights[name] = weights[name] + WAKING * rate * shortfall
        return State(weights, memory), float(loss)

    return take_step


@jax.jit
def _moved(weights: Array, kept: float, distance: float, uphill: Array) -> Array:
    return kept * weights - distance * uphill


def top_move(logits: Array, right: Array) -> float:
    """How often the likeliest token is one that may come next."""
    logits = np.asarray(logits)
    is_right = right.reshape(logits.shape)[np.arange(len(logits)), logits.argmax(axis=1)]
    return float(is_right.mean())


def _resumed(fresh: State, run: dict[str, Any], folder: Path) -> tuple[State, list[float]]:
    """The saved state and losses. Other `steps` and `fall` must not change a step already taken."""
    saved = resume.saved_settings(folder)
    if not saved:
        return resume.read_state(folder, fresh)

    fixed = {name: value for name, value in run.items() if name not in ("steps", "fall")}
    resume.check_same_run(folder, saved, fixed)
    state, losses = resume.read_state(folder, fresh)
    is_changed = (saved["steps"], saved["fall"]) != (run["steps"], run["fall"])
    steady_steps = min(saved["steps"] - saved["fall"], run["steps"] - run["fall"])
    if is_changed and len(losses) > steady_steps:
        raise InputError(
            f"{folder} is at step {len(losses)}, which is too late to change `steps` or `fall`: "
            f"the rate starts to fall at step {steady_steps}. Give another folder"
        )
    return state, losses


class _Log:
    """The learning curve, and the CPU time of all the sittings so far."""

    def __init__(self, file: Path, steps_done: int) -> None:
        saved = json.loads(file.read_bytes()) if file.exists() else []
        self.file = file
        self.entries = [entry for entry in saved if entry["step"] <= steps_done]
        self.started = time.process_time() - self.cpu_seconds

    @property
    def cpu_seconds(self) -> int:
        return self.entries[-1]["cpu_seconds"] if self.entries else 0

    def add(self, losses: list[float], top_move: float) -> None:
        last_logged = self.entries[-1]["step"] if self.entries else 0
        entry = {
            "step": len(losses),
            "loss": round(mean(losses[last_logged:]), 4),
            "top_move": round(top_move, 4),
            "cpu_seconds": round(time.process_time() - self.started),
        }
        self.entries.append(entry)
        write_atomically(self.file, json.dumps(self.entries).encode())
        print(entry, flush=True)
