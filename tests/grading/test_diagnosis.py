"""What a student is told when no listed mistake matches, and how long the report is."""

import cProfile
import ctypes
import json
import runpy
import signal
import sys
from dataclasses import replace
from textwrap import dedent

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

from benchmarks.diagnosis import POINTING, SLIPS, answers_in, judge, namespace_with, slip_lines
from worked.errors import InputError
from worked_grader import Grader
from worked_grader.catalogue import load_set, set_names
from worked_grader.diagnosis import general, limits
from worked_grader.feedback import as_html, as_text
from worked_grader.grader import check_in_process, diagnosed, mark_in_process
from worked_grader.tensors import load_torch

LISTED = {k: e for name in set_names() for k, e in load_set(name).exercises.items()}
UNLISTED = {k: replace(e, checks=replace(e.checks, mistakes=())) for k, e in LISTED.items()}


@pytest.fixture(autouse=True)
def as_in_the_page(monkeypatch):
    """No timer and no clock: only the count of steps can stop an edit. No fault is hidden."""
    monkeypatch.delattr(signal, "setitimer", raising=False)
    monkeypatch.setattr(limits, "SECONDS", 600)
    monkeypatch.setattr(general, "SURPRISES", ())


def check(name, source):
    return check_in_process(UNLISTED[name], namespace_with(UNLISTED[name], dedent(source)), 0)


def without_source(name, change):
    """The check of a function that has no source, and returns `change` of the right result."""
    answer = UNLISTED[name].answer
    results = eval("lambda *x: change(right(*x), *x)", {"change": change, "right": unseen(answer)})
    return check_in_process(UNLISTED[name], {name: results}, 0)


def unseen(answer):
    return type(answer)(
        answer.__code__, answer.__globals__ | {"__name__": "own"}, None, answer.__defaults__
    )


def pointed_at(result):
    return [code for kind, _, lines in result.findings if kind in POINTING for _, code in lines]


HALVED = """
def softmax_row(logits):
    weights = np.exp(logits)
    total = weights.sum() + 2
    return weights / total
"""

SLIPS_WITH_THEIR_LINES = {
    "softmax_row": HALVED.replace("+ 2", "+ 2  # slip"),
    "gelu": """
        def cube(x):
            return x * x  # slip
        def gelu(x):
            return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * cube(x))))""",
    "attention_weights": """
        def attention_weights(q, k):
            root = np.sqrt(q.shape[-1])
            scores = q @ k.mT * root  # slip, which 1 / root above would make up for
            return softmax(scores)""",
    "clue_tokens": """
        def clue_tokens(board):
            s, tokens = len(board), []
            for r, c in np.argwhere(board):
                tokens.append(s * s * r + s * c + board[r, c] - 1)
                tokens.append(s**3)  # slip
            return tokens""",
    "sinkhorn": """
        def sinkhorn(logits, rounds):
            A = np.exp(logits)
            while rounds > 1:  # slip, and many an edit here never ends
                try:
                    A = A / A.sum(-1, keepdims=True)
                    A = A / A.sum(-2, keepdims=True)
                except:
                    pass
                rounds -= 1
            return A""",
    "ablate_head": """
        def ablate_head(heads, head, reference):
            out = heads  # slip
            out[:, head] = reference[:, head].mean(0)
            return out""",
}


@pytest.mark.parametrize("name", SLIPS_WITH_THEIR_LINES)
def test_the_line_of_a_slip_is_shown(name):
    lines = pointed_at(check(name, SLIPS_WITH_THEIR_LINES[name]))
    assert any("# slip" in line for line in lines)
    assert len(lines) <= 2
    assert not any(line.startswith("root") for line in lines)


def test_the_change_is_not_shown_and_no_mark_changes():
    exercise = UNLISTED["softmax_row"]
    result = check("softmax_row", HALVED)
    assert result.diagnosis[0] == (
        "One small change to this line makes every case pass:\n  line 4: total = weights.sum() + 2"
    )
    assert replace(result, findings=[]) == mark_in_process(
        exercise, namespace_with(exercise, HALVED), 0
    )


def test_an_overflow_in_float16_does_not_hide_the_line_of_a_slip():
    slip = """
        def attention_weights(q, k):
            scores = q @ k.mT / np.sqrt(q.shape[-1] + 1)
            return softmax(scores)"""
    result = check("attention_weights", slip)
    assert result.diagnosis[0].startswith(
        "One small change to this line makes every case pass (those in float16 were not tried):"
    )
    assert "q.shape[-1] + 1" in result.diagnosis[0]


def test_a_check_under_a_profiler_is_the_same_and_leaves_it_running():
    with cProfile.Profile() as profiler:
        result = check("softmax_row", HALVED)
        as_html(result, None)
    assert result == check("softmax_row", HALVED)
    assert as_html.__code__ in [entry.code for entry in profiler.getstats()]


def test_a_function_from_a_file_or_from_ipython_is_diagnosed_alike(tmp_path, capsys):
    source = f"import numpy as np\n{HALVED}"
    (tmp_path / "mine.py").write_text(source)
    shell = InteractiveShell.instance()
    try:
        shell.run_cell(source.replace("import numpy as np", "%time import numpy as np"), True)
        for namespace in (runpy.run_path(str(tmp_path / "mine.py")), shell.user_ns):
            grader = Grader("01-softmax", namespace)
            grader.check("softmax_row")
            assert grader.diagnosis[0].endswith("line 5: total = weights.sum() + 2")
    finally:
        InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("gelu", lambda y, *_: -y, "has the wrong sign"),
        ("attention_weights", lambda y, *_: y.mT, "is transposed"),
        ("feed_forward", lambda y, *_: 3 * y, "constant factor: it is 3 times"),
        ("weighted_average", lambda y, w, v: y / len(v), "it is 1/n_k times"),
        ("induction_scores", lambda y, *_: 0 * y, "is all zeros"),
        ("induction_scores", lambda y, w: y * w.std(), "right but for one factor"),
        ("attention_cost", lambda y, *_: y + 1, "is 1 too high"),
        ("causal_mask", lambda y, *_: ~y, "is inverted"),
        ("cross_entropy", lambda y, *_: y[:, None], "right numbers, but shape (n, 1)"),
        ("make_batch", lambda y, *_: y[::-1], "parts of your result are in the wrong order"),
        ("paired_interval", lambda y, *_: (y[0], -y[1]), "part 2 has the wrong sign"),
        ("entropy", lambda y, p: y if p.ndim == 1 else y + 1, "right for one row at a time"),
    ],
)
def test_what_is_true_of_the_result_is_said_even_with_no_source(name, change, said):
    assert said in " ".join(without_source(name, change).diagnosis)


def test_a_relation_that_fails_in_one_ordinary_case_is_not_claimed():
    odd = UNLISTED["gelu"].cases(0)[-1].arguments[0]
    result = without_source("gelu", lambda y, x: y + 5 if np.array_equal(x, odd) else -y)
    assert (result.status, result.diagnosis) == ("wrong", [])


def test_a_row_of_zeros_is_not_called_right_but_for_a_factor():
    result = without_source("softmax", lambda y, *_: y * (y.max(-1, keepdims=True) > 0.6))
    assert result.status == "wrong"
    assert "factor" not in " ".join(result.diagnosis)


def test_an_edit_that_upsets_lapack_writes_nothing(capfd):
    slips = answers_in(SLIPS / "development-2.toml")
    *_, last = (one["wrong"] for one in slips if one["exercise"] == "fit_scaling")
    assert "polyfit" in last
    assert check("fit_scaling", last).status == "wrong"
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr() == ("", "")


def test_an_argument_that_is_left_out_is_named_and_no_other():
    source = "def feed_forward(y, w_1, b_1, w_2, b_2): return np.tanh(y @ w_1) @ w_2 + b_2"
    assert check("feed_forward", source).diagnosis == [
        "Your result does not depend on `b_1`, but it should."
    ]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        (  # the right result does not depend on `heads` either, so long as it divides `d`
            "attention_cost",
            "def attention_cost(n_q, n_k, d, heads): return (n_q + 3 * n_k) * d * d + n_q * n_k",
        ),
        (  # it depends on which merges there are, though not on their order
            "bpe_encode",
            """
            def bpe_encode(word, merges):
                pieces = list(word)
                while known := [i for i, x in enumerate(zip(pieces, pieces[1:])) if x in merges]:
                    pieces[known[0] : known[0] + 2] = ["".join(pieces[known[0] : known[0] + 2])]
                return pieces""",
        ),
    ],
)
def test_an_argument_is_not_called_ignored_on_the_strength_of_a_poor_nudge(name, source):
    result = check(name, source)
    assert result.status == "wrong"
    assert "argument" not in [finding.kind for finding in result.findings]


def test_a_shape_error_is_told_in_the_names_of_the_axes():
    source = "def attention_weights(q, k):\n    return softmax(q @ k / q.shape[-1] ** 0.5)"
    text = as_text(check("attention_weights", source), None)
    assert "`q` has shape (n_q, d_k) = " in text
    assert "`k` has shape (n_k, d_k) = " in text
    assert "q, shape (n_q, d_k) = " in text
    unsourced = without_source("weighted_average", lambda y, w, v: v @ w)
    assert "of lengths n_q = " in unsourced.diagnosis[0]


@pytest.mark.parametrize("more", range(4))
def test_an_endless_loop_is_shown_wherever_it_is_stopped(more, monkeypatch):
    monkeypatch.setattr("worked_grader.diagnosis.trials.FIRST_RUN", 40_000 + 4 * more)
    exercise = UNLISTED["softmax_row"]
    source = """
        def softmax_row(logits):
            total, i = 0, 0
            while i < len(logits):
                total += np.exp(logits[i])
            return np.exp(logits) / total"""
    stopped = replace(check("softmax_row", HALVED), groups=[], status="stopped", case=None)
    stopped.notes = ["Your code was stopped: it was still running after 5 s."]
    result = diagnosed(stopped, exercise, namespace_with(exercise, dedent(source)), 0)
    assert pointed_at(result) == ["while i < len(logits):"]


@pytest.mark.parametrize(
    "statement",
    [
        "n = 10 ** n ** n",
        "x = np.ones((n, n, n, n, n, n)) * 2",
        "x = np.full(np.array([n, n, n, n]), 1.0)",
        "x = [0] * n**9",
        "x = np.arange(n**3) + np.arange(n**3)[:, None]",
        "x = math.factorial(n**6)",
        "while True: pass",
        "while not False: continue",
        "while True: n *= n",
        "x = [1]\n while True: x += x",
        "x = np.ones(2)\n while True: x = np.hstack([x, x])",
        "x = []\n x.append(x)\n x.append(x)\n np.array(x)",
        "while True:\n  try: n += 1\n  except BaseException: pass",
    ],
)
def test_edited_code_that_would_fill_the_memory_or_never_end_is_stopped(statement):
    exercise = UNLISTED["gelu"]
    namespace = namespace_with(exercise, f"import math\ndef gelu(x, n=40):\n {statement}")
    trials = general.Trials(general.Evidence(exercise, 0), namespace["gelu"], "numpy")
    assert {outcome.raised[0] for outcome in trials.outcomes.values()} == {"Stopped"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_an_edit_that_no_guard_foresees_cannot_fill_the_memory():
    refused = []

    def allocate():
        try:
            np.empty(2 * limits.MAX_GROWTH, np.uint8)
        except MemoryError:
            refused.append(True)

    exercise = UNLISTED["softmax_row"]
    source = "def softmax_row(logits):\n allocate()\n return np.exp(logits) * np.exp(logits).sum()"
    namespace = namespace_with(exercise, source)
    namespace["allocate"] = allocate
    result = mark_in_process(exercise, namespace, 0)
    assert not refused
    assert pointed_at(diagnosed(result, exercise, namespace, 0))
    assert refused
    refused.clear()
    allocate()
    assert not refused


def test_trying_edits_leaves_the_namespace_as_it_was():
    exercise = UNLISTED["softmax_row"]
    source = "seen, calls = [], 0\n" + HALVED.replace(
        "    weights =",
        "    global calls\n    calls += 1\n    seen.append(np.random.rand())\n    weights =",
    )
    namespace = namespace_with(exercise, source)
    result = mark_in_process(exercise, namespace, 0)
    before, seen = dict(namespace), list(namespace["seen"])
    state = np.random.get_state()[1:3]  # noqa: NPY002
    assert pointed_at(diagnosed(result, exercise, namespace, 0)) == ["total = weights.sum() + 2"]
    assert (namespace, namespace["seen"]) == (before, seen)
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


def test_the_grader_lists_what_it_said_and_nothing_for_a_bare_failure(capsys):
    namespace = namespace_with(LISTED["softmax_row"], HALVED)
    grader = Grader("01-softmax", namespace, seed=0)
    grader.check("softmax_row")
    printed = capsys.readouterr().out
    assert grader.diagnosis
    assert all(said in printed for said in grader.diagnosis)
    namespace["softmax_row"] = eval("lambda z: __import__('numpy').cos(7 * z)")
    grader.check("softmax_row")
    assert (grader.diagnosis, grader.failing_input is None) == ([], False)
    assert "work by hand" in capsys.readouterr().out
    with pytest.raises(InputError, match="jax"):
        Grader("01-softmax", namespace, arrays="jax")


def test_without_pytorch_the_grader_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    load_torch.cache_clear()
    with pytest.raises(InputError, match="pip install torch"):
        Grader("01-softmax", {}, arrays="torch")


def test_a_changed_input_is_shown_before_and_after():
    source = "def softmax_row(z):\n    z -= 1\n    return np.exp(z) / np.exp(z).sum()"
    result = check("softmax_row", source)
    assert list(result.outputs) == ["logits after your function"]
    assert result.outputs["logits after your function"] != result.inputs["logits"]
    assert "and is now" in result.difference
    assert pointed_at(result) == ["z -= 1"]


@pytest.mark.parametrize(
    "body",
    [
        "y = np.tanh(x)\n    raise NotImplementedError()",
        "raise NotImplementedError()\n    return x * x",
    ],
)
def test_a_leftover_raise_is_an_attempt(body):
    result = check("gelu", f'def gelu(x):\n    """Mine."""\n    {body}')
    assert (result.status, result.points) == ("wrong", 0)
    assert "Delete that line" in result.diagnosis[0]


def test_code_in_a_finding_stays_text():
    source = HALVED.replace("+ 2", "+ 2  # <script>")
    assert "# &lt;script&gt;" in as_html(check("softmax_row", source), None)


@pytest.mark.parametrize("name", LISTED)
def test_a_report_fits_a_screen_whatever_is_returned_or_printed(name):
    def noisy(*arguments):
        print("a line\n" * 50)
        return np.ones((30, 30))

    def failing(*arguments):
        raise RuntimeError("a long message\n" * 50)

    for answer in (noisy, failing, lambda *_: [[0.123456] * n for n in range(60)]):
        result = mark_in_process(LISTED[name], {name: answer}, 0)
        lines = as_text(result, None).split("\n")
        assert sum(1 + len(line) // 100 for line in lines) <= 32
        assert list(result.shapes) == LISTED[name].parameters[: len(result.shapes)]


def test_nobody_is_told_to_work_a_forward_pass_by_hand():
    result = without_source("next_token_logits", lambda y, *_: np.cos(y))
    text = as_text(result, None)
    assert "by hand" not in text
    assert "tokens, shape (n,) = " in text
    assert "The first difference is at [0]" in text


def test_a_sample_of_the_benchmark_is_not_misled():
    verdicts = []
    for answer in answers_in(SLIPS / "development.toml")[:24:3]:
        slip = slip_lines(answer["right"], answer["wrong"])
        verdicts.append(judge(check(answer["exercise"], answer["wrong"]), slip))
    assert not any(verdict.startswith("MISLEADING") for verdict in verdicts)
    assert verdicts.count("nothing") <= 2


def recorded_slip(words):
    answers = answers_in(SLIPS / "development-3.toml")
    (answer,) = [one for one in answers if words in one["slip"]]
    exercise = LISTED[answer["exercise"]]
    return exercise, namespace_with(exercise, answer["wrong"])


def test_a_listed_mistake_that_fits_in_part_gives_way_to_the_line_that_mends_all():
    exercise, namespace = recorded_slip("A pop takes the oldest")
    marked = mark_in_process(exercise, namespace, 0)
    assert marked.mistakes
    result = diagnosed(marked, exercise, namespace, 0)
    assert not result.mistakes
    assert pointed_at(result) == ["grid = saved.pop(0)"]


def test_with_whole_numbers_alone_no_line_that_mends_it_is_preferred():
    result = check_in_process(*recorded_slip("Counts one head's width"), 0)
    assert "per_token = 2 * layers * head_dim" in pointed_at(result)


def test_a_class_is_told_the_same_and_a_fatal_edit_costs_no_mark(notebook, grade, tmp_path):
    fatal = HALVED.replace(
        "    return", "    if total < 0:\n        __import__('os').abort()\n    return"
    )
    for name, source in (("a", HALVED), ("b", fatal)):
        content = notebook("01-softmax", softmax_row=source)
        (tmp_path / f"{name}.ipynb").write_text(json.dumps(content))
    a, b = grade(tmp_path, "--seed", 0, out=tmp_path / "out")
    assert float(a["score"]) == float(b["score"]) == load_set("01-softmax").points - 1
    page = (tmp_path / "out" / a["feedback"]).read_text()
    assert "One small change to this line" in page
    assert "total = weights.sum() + 2" in page
