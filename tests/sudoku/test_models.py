"""The constructed model, the shipped models, and the judge of what they write."""

import numpy as np
import pytest

from experiments.sudoku import measure
from experiments.sudoku.nine import neurons
from experiments.sudoku.search import findings as search
from worked import interpret, studies, sudoku
from worked.checkpoints import MODEL_FILE, load_model, save_model
from worked.core import Recorder
from worked.errors import InputError


@pytest.mark.parametrize("side", [4, 6, 9])
def test_the_constructed_model_holds_the_labels_and_prefers_exactly_the_forced_moves(side):
    layout, at, (puzzles, _) = sudoku.Layout(side), sudoku.features(side), sudoku.generate(side, 1)
    tokens = sudoku.trace(puzzles[0])[:-1]
    logits = sudoku.constructed(side).logits(np.array(tokens), steps := Recorder())
    solving = slice(tokens.index(layout.clues_end), None)
    boards, x = sudoku.replay(tokens, side)[solving], steps["layers.1.residual2"][solving]
    assert np.allclose(x[:, at["present"]], sudoku.presence(boards), atol=0.01)
    assert np.allclose(x[:, at["count"]], sudoku.candidates(boards).sum(axis=-1), atol=0.01)
    above_a_guess = logits[solving, : layout.placements] > logits[solving, layout.push, None]
    assert (above_a_guess == sudoku.singles(boards, hidden=True).reshape(len(boards), -1)).all()
    assert logits[-1].argmax() == layout.success


def test_the_constructed_model_never_guesses():
    (tokens,) = sudoku.play(sudoku.constructed(4), [sudoku.parse("1... .... .... ....")])
    assert sudoku.fault(tokens, 4) == "with 15 cells empty, it found no forced move"


def test_play_is_greedy_decoding_of_the_plain_logits(monkeypatch):
    model, (puzzles, grids) = sudoku.untrained("sudoku4"), sudoku.generate(4, 7)
    puzzles[0], puzzles[2, :8], puzzles[3] = grids[0], grids[2, :8], 0  # prompts of all lengths
    monkeypatch.setattr("worked.sudoku.playing.ROWS", 4)
    for puzzle, played in zip(puzzles, sudoku.play(model, puzzles), strict=True):
        tokens = sudoku.prompt(puzzle)
        while len(tokens) < 18 and tokens[-1] != 68:
            tokens.append(model.logits(np.array(tokens))[-1].argmax())
        assert played == tokens
        assert sudoku.fault(played, 4) is not None
    with pytest.raises(InputError, match="not a model of 6x6"):
        sudoku.play(model, np.zeros((1, 36), int))


def test_no_change_to_one_token_of_a_right_trace_passes_unless_it_ends_in_the_solution():
    (puzzle,), (grid,) = sudoku.generate(4, 1)
    tokens = sudoku.trace(puzzle)
    assert sudoku.fault(tokens, 4) is None
    assert sudoku.fault(tokens[:-1], 4) == "it never wrote [success]"
    for place in (tokens.index(64) + 1, 10, 16, 17):
        for token in set(range(69)) - {tokens[place]}:
            assert sudoku.fault([*tokens[:place], token, *tokens[place + 1 :]], 4)
    assert (sudoku.replay(tokens, 4)[-1] == grid).all()


@pytest.mark.parametrize(("side", "rules", "margin"), [(4, "hidden", 0.02), (6, "naked", 0.02)])
def test_the_shipped_models_solve_fresh_puzzles_at_their_recorded_rate(side, rules, margin):
    found = studies.sudoku()[f"sudoku{side}"]
    puzzles, grids = sudoku.generate(side, 200, seed=7, rules=rules)
    played = sudoku.play(load_model(f"sudoku{side}"), puzzles)
    boards = np.array([sudoku.replay(tokens, side)[-1] for tokens in played])
    rate = (boards == grids).all(axis=1).mean()  # the margin is four puzzles
    assert rate == pytest.approx(found["solved"] / found["puzzles"], abs=margin)


@pytest.mark.parametrize("rules", ["naked", "hidden"])
def test_the_9x9_model_solves_fresh_puzzles(rules):
    model = load_model("sudoku9-singles")
    puzzles, grids = sudoku.generate(9, 30, seed=7, rules=rules)
    boards = [sudoku.replay(tokens, 9)[-1] for tokens in sudoku.play(model, puzzles)]
    assert np.equal(boards, grids).all(axis=1).sum() >= 28


def test_the_search_model_guesses_meets_a_contradiction_and_finishes():
    puzzles, _ = sudoku.generate(6, 200, seed=7, rules="hidden")
    stalled = puzzles[[sudoku.Layout(6).push in sudoku.trace(p, hidden=False) for p in puzzles]]
    found = search.backtracking(sudoku.play(load_model("sudoku6-search"), stalled))
    assert found["solved"] >= 0.7 * found["puzzles"] > 30
    assert found["solved with a pop"] >= 10
    assert found["pops at a contradiction"] >= 0.8 * found["pops"]  # 91% in the record of 350


def test_the_9x9_record_meets_the_courses_thresholds_and_its_controls_do_not():
    found = studies.sudoku()["sudoku9-singles"]
    assert found["solved"] >= 0.99 * found["puzzles"] >= 990
    assert found["hidden singles"]["solved"] >= 0.9 * found["hidden singles"]["puzzles"] >= 900
    trained, control = (found["probes"][name] for name in ("trained", "scrambled"))
    assert trained["presence at 25"]["exact"] > 0.99 > 0.2 > control["presence at 25"]["exact"]
    assert trained["state at 25"]["exact"] < control["state at 25"]["exact"]
    assert found["patching"]["patched drop"] > 5 * abs(found["patching"]["random drop"])
    for single in found["detectors"]["without a candidate"].values():
        assert single["ablated logit"] > 0 > single["control logit"]
    assert found["detectors"]["last place"][1]["median"] > 0.7
    assert found["scrambled detectors"]["last place"][1]["median"] < 0.2


def test_the_search_for_detectors_finds_the_constructed_models_neurons(monkeypatch):
    monkeypatch.setattr(neurons, "CASES", 10)
    puzzles, _ = sudoku.generate(9, 16, rules="hidden")
    found = neurons.findings(sudoku.constructed(9), puzzles)
    assert found["candidate"][0]["median"] > 0.99
    assert found["last place"][1]["median"] > 0.99 > 0.5 > found["last place"][0]["median"]
    # Its neurons add 8 to the logits of a hidden single, and nothing to those of other moves.
    for unit in ("row", "column", "box"):
        assert found["without a single"][unit]["own drop"] == pytest.approx(8, abs=1)
        assert abs(found["without a single"][unit]["other drop"]) < 0.5
    chain = found["without a candidate"]["last place"]
    assert chain["ablated neuron"] > 4
    assert chain["control neuron"] < 0.1


def test_the_record_is_of_the_shipped_models_and_the_small_ones_meet_the_courses_thresholds():
    study = studies.sudoku()
    assert tuple(study) == measure.MODELS
    for name, puzzles in (("sudoku4", 500), ("sudoku6", 2000)):
        assert study[name]["solved"] >= 0.97 * study[name]["puzzles"] >= 0.97 * puzzles


def test_a_presets_unfinished_run_is_not_shipped(tmp_path, monkeypatch):
    monkeypatch.setattr(measure, "SHIPPED", tmp_path)
    save_model(sudoku.untrained("sudoku4"), tmp_path / "sudoku4" / MODEL_FILE)
    with pytest.raises(InputError, match="has not had the 15000 steps"):
        measure.ship(tmp_path / "sudoku4")
    assert not (tmp_path / "sudoku4.safetensors").exists()


def test_the_averaging_model_ignores_the_order_of_all_but_the_last_token():
    tokens = sudoku.trace(sudoku.generate(6, 1)[0][0], hidden=False)[:20]
    logits = interpret.read(load_model("sudoku6"), [tokens, [*tokens[-2::-1], tokens[-1]]])[
        "logits"
    ]
    assert np.allclose(*logits, atol=1e-2)
