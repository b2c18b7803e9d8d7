"""The page's Python has NumPy and nothing else. The pictures and samples must work there."""

import subprocess
import sys

from worked import figures, samples, studies

NUMPY_ALONE = """
import sys

class Refuse:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in {"numpy", "worked", *sys.stdlib_module_names}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Refuse())
import numpy as np
from worked import figures, samples, studies
"""
CALLS = {
    "figures.arcs": "'', ['a', 'b'], {'q': np.tri(2)}",
    "figures.bars": "'', 'ab', [0.5, 1]",
    "figures.blend": "'', [1], [[1, 2]], 'a', 'xy'",
    "figures.board": "'', np.arange(36) % 7, discs=np.ones(216)",
    "figures.chips": "'', ['a'], [1]",
    "figures.dials": "'', {'a': 1.0}",
    "figures.flow": "'', ['a', 'b']",
    "figures.graph": "'', [['a'], ['b']], {('a', 'b'): '2'}, {'a': '1'}",
    "figures.grid": "'', np.eye(2)",
    "figures.inflows": "'', {'a': 1, 'b': 2}, [1, 0.5], 'kept'",
    "figures.intervals": "'', {'a': [1, 2, 4]}, 'loss'",
    "figures.links": "'', {'row': ['a', 'b']}, {((0, 0), (0, 1)): 'reads'}",
    "figures.matrices": "'', [('X', 'n', 'd'), '='], {'n': 20, 'd': 30}",
    "figures.number_board": "'', np.arange(16) - 3, outline=[2]",
    "figures.paired": "'', {'a': [1, 2], 'b': [2, 4]}, 'loss'",
    "figures.plane": "'', {'a': (1, 0)}, {}, 1",
    "figures.product": "'', [[1]], [[2]], names='ABC', labels='abc', row=0",
    "figures.planner": "'', planned=True, local='a'",
    "figures.row": "figures.Picture('', '')",
    "figures.ruler": "'', [0.2, 0.9], [0, 0.5, 1]",
    "figures.scatter": "'', np.arange(3.0), np.arange(3.0), np.ones(3), [0, 0, 1]",
    "figures.slider": "'', 'ab', lambda name: figures.Picture(name, name)",
    "figures.stack": "figures.Picture('', '')",
    "figures.strip": "'', [0.5, 0.5], 0.2",
    "figures.switchboard": "'', ['a | 1', 'b'], ['c'], [[0, -1]]",
    "figures.table": "'', ['a'], [[1]]",
    "figures.towers": "'', ['a', 'b'], ['c', 'd', 'e'], 1",
    "figures.tree": "'', {('a',): '1'}",
    "figures.visible": "' '",
    "samples.best_of_n_results": "",
    "samples.dpo_results": "",
    "samples.evaluation_results": "",
    "samples.from_peer": "'jax'",
    "samples.gpt2_logits": "",
    "samples.judge_results": "",
    "samples.minilm_layer": "",
    "samples.notes_adapter": "",
    "samples.notes_results": "",
    "samples.reasoning_results": "",
    "samples.speed_results": "",
    "samples.window_results": "",
    "studies.passage": "",
    "studies.recorded": "'main'",
}


def run(code):
    command = [sys.executable, "-X", "utf8", "-c", NUMPY_ALONE + code]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_every_picture_but_a_plot_and_every_sample_is_the_same_with_numpy_alone():
    for module in (figures, samples):
        prefix = module.__name__.removeprefix("worked.")
        functions = {f"{prefix}.{name}" for name in module.__all__ if name.islower()}
        assert functions - {"figures.axes", "figures.show"} <= set(CALLS)
    made = ", ".join(f"{name}({arguments})" for name, arguments in CALLS.items())
    shown = f"repr([getattr(it, 'markup', it) for it in ({made})])"
    here = {"np": sys.modules["numpy"], "figures": figures, "samples": samples, "studies": studies}
    result = run(f"print({shown})")
    assert (result.stderr, result.stdout.strip()) == ("", eval(shown, here))


def test_a_plot_asks_for_matplotlib():
    assert "ModuleNotFoundError: matplotlib" in run("figures.axes('x', 'y')").stderr
