"""The 9x9 model's training, at a small size: its boards, the shared weights, SOAP and resuming."""

from dataclasses import replace

import jax
import numpy as np
import optax
import pytest

from experiments.sudoku import soap, stages
from experiments.sudoku.nine import train as nine
from experiments.sudoku.nine.moments import by_difficulty, evenly, moments, solves
from experiments.sudoku.nine.weights import Shape, Size, as_decoder, untrained
from worked import sudoku
from worked.checkpoints import load_model
from worked.errors import InputError
from worked.sudoku.generator import split_of

TINY = Shape(side=6, layers=2, heads=3, head=Size(2, 3), neurons=Size(5, 4))
STAGE = replace(nine.STAGES[0][0], steps=6, fall=2, groups=3, boards=4, pool=8)


def traces(batch):
    """Each board as tokens in a row, ending in its group's last one."""
    return [
        np.append(np.setdiff1d(np.flatnonzero(seen), last), last)
        for last, group in zip(batch.last, batch.seen, strict=True)
        for seen in group
    ]


@pytest.mark.parametrize(("side", "draw"), [(6, evenly), (9, evenly), (9, by_difficulty)])
def test_boards_are_from_the_split_and_hold_their_last_token(side, draw):
    pool, layout = solves(side, 3, "tune", 0), sudoku.Layout(side)
    batch = moments(pool, 8, 4, draw, np.random.default_rng(0))
    assert batch.seen[np.arange(8), :, batch.last].all()
    for tokens, right in zip(traces(batch), batch.right.reshape(32, -1), strict=True):
        (grid,) = sudoku.solutions(board := sudoku.replay(tokens, side)[-1])
        assert split_of(grid) == "tune"
        forced = np.flatnonzero(sudoku.singles(board, hidden=True)).tolist()
        assert np.flatnonzero(right).tolist() == (forced or [layout.success])


def test_a_moment_with_k_right_moves_is_drawn_k_times_less_often():
    pool = solves(6, 1, "tune", 0)
    (grid,), (turns,) = pool.grids, pool.turns
    boards = [grid * (turns <= turn) for turn in range(1, turns.max() + 1)]
    shares = np.array([1 / max(sudoku.singles(board, hidden=True).sum(), 1) for board in boards])
    _, made = by_difficulty(pool, 50_000, np.random.default_rng(0))
    assert np.allclose(np.bincount(made) / 50_000, [0, *shares / shares.sum()], atol=0.005)


def test_the_shared_weights_give_the_logits_and_the_loss_of_the_decoder_that_they_stand_for():
    rng = np.random.default_rng(0)
    # Noise, so that no bias is zero and the attention is far from even.
    weights = {
        name: array + rng.normal(0, 0.5, array.shape).astype(np.float32)
        for name, array in untrained(TINY).items()
    }
    task = nine.task_of(TINY, STAGE, evenly)
    batch = task.batch_at(0)
    loss, observed = jax.jit(task.loss)(weights, batch)

    model = as_decoder(weights, TINY)
    logits = np.array([model.logits(tokens)[-1] for tokens in traces(batch)])
    assert np.allclose(observed.logits, logits, atol=1e-4)
    losses = np.logaddexp(0, np.where(batch.right.reshape(logits.shape), -logits, logits))
    assert float(loss) == pytest.approx(losses.sum(axis=1).mean(), rel=1e-4)


def test_renaming_the_digits_of_a_puzzle_renames_the_shipped_models_logits():
    model, rng = load_model("sudoku9-singles"), np.random.default_rng(0)
    for puzzle in sudoku.generate(9, 3, rules="hidden")[0]:
        new_name = rng.permutation(9)
        renamed = np.where(puzzle > 0, new_name[puzzle - 1] + 1, 0)
        before, after = (
            model.logits(np.array(sudoku.prompt(board)))[-1, :729].reshape(81, 9)
            for board in (puzzle, renamed)
        )
        assert np.allclose(after[:, new_name], before, atol=0.01)


def test_the_recipe_is_that_of_the_shipped_model():
    model = load_model("sudoku9-singles")
    assert model.config == nine.SHAPE.config
    for (stage, _), recorded in zip(nine.STAGES, model.notes["stages"], strict=True):
        assert vars(stage).items() <= recorded.items()
    sizes = [array.size for array in untrained(nine.SHAPE).values()]
    assert model.notes["shared_weights"] == sum(sizes)


def plan(first):
    return [(first, evenly), (replace(STAGE, steps=2, seed=1), by_difficulty)]


@pytest.fixture
def begun(tmp_path, monkeypatch):
    """The folder of a longer stage than STAGE, which was interrupted after its save at step 3."""

    def stop_after_saving(*arguments):
        write_state(*arguments)
        raise KeyboardInterrupt

    write_state = stages.resume.write_state
    monkeypatch.setattr(stages, "SAVE_EVERY", 3)
    with monkeypatch.context() as patch:
        patch.setattr(stages.resume, "write_state", stop_after_saving)
        with pytest.raises(KeyboardInterrupt):
            nine.train(TINY, plan(replace(STAGE, steps=50)), tmp_path / "begun")
    return tmp_path / "begun"


def test_an_interrupted_stage_ends_as_an_unbroken_one(begun, tmp_path):
    with pytest.raises(InputError, match="rate"):
        nine.train(TINY, plan(replace(STAGE, rate=1)), begun)
    with pytest.raises(InputError, match="too late to change"):
        nine.train(TINY, plan(replace(STAGE, fall=4)), begun)
    nine.train(TINY, plan(STAGE), begun)
    nine.train(TINY, plan(STAGE), tmp_path / "whole")
    resumed, whole = load_model(begun), load_model(tmp_path / "whole")
    assert jax.tree.all(jax.tree.map(np.array_equal, resumed.params, whole.params))
    logs = [stage["log"] for stage in resumed.notes["stages"]]
    assert [[entry["step"] for entry in log] for log in logs] == [[3, 6], [2]]


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_soap_is_adam_along_the_principal_axes_of_the_gradient(shape):
    gradient = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    wide = gradient if shape[0] < shape[1] else gradient.T
    axes = np.linalg.svd(wide).U
    adam = optax.scale_by_adam(b1=0.9, b2=0.99, eps=1e-10)
    rotated, _ = adam.update(axes.T @ wide, adam.init(wide))
    expected = 0.1 * axes @ rotated  # our mean has no correction for starting at zero

    found, _ = soap.direction(gradient, soap.fresh(gradient), 0)
    np.testing.assert_allclose(found if shape[0] < shape[1] else found.T, expected, atol=1e-5)
