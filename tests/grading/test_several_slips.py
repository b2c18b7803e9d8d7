"""What a student is told of an answer with several slips, and how a report shows a failing case."""

import ast
import ctypes
import random
import re
from dataclasses import replace
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.diagnosis import POINTING, SLIPS, answers_in, namespace_with, slip_lines
from benchmarks.other_ways import with_slips
from tests.grading.test_diagnosis import LISTED, as_in_the_page, check  # noqa: F401
from worked_grader.diagnosis import limits
from worked_grader.diagnosis.several.drafts import by_origin, carried_by, with_step
from worked_grader.diagnosis.trees import Tree, altered, constant
from worked_grader.diagnosis.trials import Trials
from worked_grader.example import _side_by_side
from worked_grader.feedback import as_html, as_text
from worked_grader.findings import Finding
from worked_grader.grader import check_in_process, mark_in_process

SEVERAL = answers_in(SLIPS / "development-several.toml")
SEVERAL += answers_in(SLIPS / "development-several-2.toml")
THIRD = {one["exercise"]: one for one in answers_in(SLIPS / "development-several-3.toml")}


def shown(result):
    return {number for kind, _, lines in result.findings if kind in POINTING for number, _ in lines}


def listed(name, source):
    return check_in_process(LISTED[name], namespace_with(LISTED[name], dedent(source)), 0)


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("The spectral norm", "several"),  # a loop where the solution has a batch
        ("No new line after a turn", "several"),  # no numbers at all
        ("A climbs the gradient", None),
        ("The second residual starts from x", None),
        ("The model never sees the new tokens", None),
        ("The gate is left out of the output", "graft"),  # no small edit repairs it
        ("The floor is not subtracted", "parting"),  # nor does a graft, for it loops
        ("The last piece is lost", None),  # a statement is missing
        ("The product starts at 0", None),
        ("A key that is not there", "error"),
        # In each of these, a right line can be changed so that it gives the solution's values.
        ("The first term lacks D", "step"),
        ("Layers are numbered from 1", "step"),
        ("The product is not renewed", None),
        ("Only the last band counts", None),
    ],
)
def test_a_true_slip_is_shown_among_several(words, kind):
    (answer,) = [one for one in SEVERAL if words in one["slip"]]
    result = check(answer["exercise"], answer["wrong"])
    assert shown(result) & slip_lines(answer["right"], answer["wrong"])
    assert len(shown(result)) <= 3
    assert kind in (None, result.findings[0].kind)
    own = [line.strip() for line in answer["wrong"].splitlines()]
    assert all(own[number - 1] == code for number, code in result.findings[0].lines)


@pytest.mark.parametrize(
    ("name", "twins"),
    [
        ("llama_parameters", {6, 7}),  # a branch, and its test
        ("counted_targets", {2, 3, 4}),  # two right values, and the only use of each
        ("train_probe", {7, 9}),  # the only use of a value, and its definition
    ],
)
def test_lines_that_results_cannot_tell_apart_are_shown_together(name, twins):
    result = listed(name, THIRD[name]["wrong"])
    assert twins <= shown(result)
    assert len(shown(result)) <= 3
    assert "any one of" not in result.diagnosis[0]


def development(number, name):
    answers = answers_in(SLIPS / f"development-several-{number}.toml")
    return next(one for one in answers if one["exercise"] == name)


@pytest.mark.parametrize(
    ("number", "name", "line"),
    [
        (4, "hidden_graph", 4),  # a store into the array that the grafted line reads
        (5, "temperature_for_entropy", 2),  # a constant that it reads
    ],
)
def test_a_graft_shows_the_lines_whose_work_it_covers_up(number, name, line):
    result = listed(name, development(number, name)["wrong"])
    assert result.findings[0].kind == "graft"
    assert line in shown(result)


def test_an_empty_list_is_not_blamed_for_what_is_never_put_in_it():
    answer = development(4, "beam_search")
    lines = shown(listed("beam_search", answer["wrong"]))
    assert answer["wrong"].splitlines()[2].strip() == "done = []"
    assert 3 not in lines
    assert lines & slip_lines(answer["right"], answer["wrong"])


def test_a_step_that_moves_a_loop_takes_no_other_steps_edit_with_it():
    source = "def f(n):\n    found = []\n    for i in range(n):\n        found.append(i + 1)"
    tree = Tree(ast.parse(source).body[0])
    for node in tree.nodes:
        node.origin = object()

    def step(change, made_in):
        return SimpleNamespace(change=by_origin(change), carried=carried_by(change, made_in))

    loop = tree.root.body[1]
    added = loop.body[0].value.args[0]
    edited = with_step(tree, step({added: added.left}, tree))
    edited = with_step(edited, step({loop.iter.args[0]: constant(7)}, tree))
    start, loop = edited.root.body
    move = step({start: [], loop: altered(loop, body=[start, *loop.body])}, edited)
    moved = "def f(n):\n    for i in range({}):\n        found = []\n        found.append({})"
    assert ast.unparse(with_step(edited, move).root) == moved.format("7", "i")
    assert ast.unparse(with_step(tree, move).root) == moved.format("n", "i + 1")


def test_no_repair_is_shown_beside_known_mistakes_that_explain_the_results():
    result = listed("induction_scores", THIRD["induction_scores"]["wrong"])
    assert (len(result.mistakes), result.findings) == (2, [])


def test_a_repair_is_shown_beside_known_mistakes_that_leave_results_unexplained():
    answer = THIRD["bits_per_byte"]
    exercise = LISTED["bits_per_byte"]
    marked = mark_in_process(exercise, namespace_with(exercise, answer["wrong"]), 0)
    repair = [Finding("part", "One small change to this line", [(2, "x = 1")])]
    assert marked.mistakes
    assert replace(marked, in_part=True).with_findings(repair).findings == repair


@pytest.mark.parametrize(
    ("name", "said", "line"),
    [
        ("hidden_graph", "it is 2, but axis 1 of `Z` has length 2, so the last index is 1.", 9),
        ("pencil_marks", "it is 4, but axis 2 of `marks` has length 4, so the last index is 3.", 7),
    ],
)
def test_an_index_out_of_range_is_told_with_the_length(name, said, line, monkeypatch):
    monkeypatch.setattr("worked_grader.diagnosis.general._find_slip", lambda *_: None)
    _, text, lines = check(name, THIRD[name]["wrong"]).findings[0]
    assert text.startswith("An index is out of range.")
    assert said in text
    assert [number for number, _ in lines] == [line]


def test_with_no_repair_the_lines_that_are_left_are_shown():
    source = """
        def linear_backward(g, x, w):
            g = g.astype(float)
            turned = w.T
            g_x = g @ turned
            g_w = np.cos(np.tanh(w) * np.sin(g.sum() + x.sum())).tolist()  # slip
            g_b = [np.sin(np.cos(column)).prod() for column in g.T]  # slip
            return g_x, g_w, g_b"""
    kind, text, lines = check("linear_backward", source).findings[0]
    assert kind == "rest"
    assert "the other lines give values that the solution has" in text
    assert [number for number, code in lines if "# slip" in code] == [6, 7]
    assert not {3, 4, 5} & {number for number, _ in lines}


def test_logarithms_to_another_base_are_not_blamed_and_upset_no_fit(capfd):
    (answer,) = [one for one in SEVERAL if "The vertex lacks its 2" in one["slip"]]
    lines = shown(check(answer["exercise"], answer["wrong"]))
    assert not lines or lines & slip_lines(answer["right"], answer["wrong"])
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("steps", [150_000, 900_000])
def test_a_search_that_the_clock_cuts_short_keeps_what_it_found(steps, monkeypatch):
    """The clock is that of a machine which takes all the time allowed for so many steps."""
    budget = SimpleNamespace(used=0)
    clock = SimpleNamespace(monotonic=lambda: budget.used / steps * limits.SECONDS)

    def timed_budget():
        nonlocal budget
        budget = limits.Budget()
        return budget

    monkeypatch.setattr(limits, "time", clock)
    monkeypatch.setattr(f"{Trials.__module__}.Budget", timed_budget)
    (answer,) = [one for one in SEVERAL if "The ratio is to the reference" in one["slip"]]
    result = check(answer["exercise"], answer["wrong"])
    assert shown(result) & slip_lines(answer["right"], answer["wrong"])


def test_a_line_that_is_only_different_is_not_blamed():
    source = """
        def attention_weights(q, k):
            exps = np.exp(q.astype(float) @ k.mT / np.sqrt(q.shape[-1]))  # not shifted, and right
            total = exps.sum(axis=-2, keepdims=True)  # slip
            return exps / (total + 0.5)  # slip"""
    found = check("attention_weights", source).findings
    lines = [code for _, _, lines in found for _, code in lines]
    assert lines
    assert all("# slip" in line for line in lines)


def test_a_value_that_would_serve_the_solution_as_well_is_not_taken_for_a_slip():
    """The shift brings the solution's values, and moves the result because of the slip after it."""
    source = """
        def masked_loss(logits, targets, counted):
            exps = np.exp(logits.astype(float))
            chances = exps / exps.sum(axis=1, keepdims=True)
            picked = np.take_along_axis(chances, targets[..., None], -1)[..., 0]
            return np.cos(picked[counted]).mean()"""
    assert 3 not in shown(check("masked_loss", source))


@pytest.mark.parametrize("name", ["rms_norm", "paged_attention", "pass_shapes"])
def test_random_slips_in_an_answer_written_another_way_bring_no_false_blame(name):
    answer = with_slips(LISTED[name], random.Random(0))
    lines = shown(check(name, answer["wrong"]))
    assert not lines or lines & slip_lines(answer["right"], answer["wrong"])


LATE_REPLY = """
    def reply_mask(ids, assistant, end):
        mask = np.zeros(ids.shape, dtype=bool)
        for row, start in np.argwhere(ids == assistant):
            stop = start
            while stop < ids.shape[1] - 1 and ids[row, stop] != end:
                stop += 1
            mask[row, start + 2 : stop + 1] = True
        return mask[:, 1:]"""


def test_two_known_mistakes_that_cancel_are_not_taken_for_a_third():
    exercise = LISTED["reply_mask"]
    assert not mark_in_process(exercise, namespace_with(exercise, dedent(LATE_REPLY)), 0).mistakes
    assert "start + 2" in listed("reply_mask", LATE_REPLY).diagnosis[0]


def test_two_known_mistakes_that_each_show_are_both_named():
    (answer,) = [one for one in SEVERAL if "A 90% interval" in one["slip"]]
    result = listed(answer["exercise"], answer["wrong"])
    assert {one["headline"] for one in result.mistakes} == {
        "Your interval holds 90%",
        "You subtract the first model from the second",
    }


@pytest.mark.parametrize(
    ("name", "source", "inside", "told"),
    [
        (  # an earlier exercise
            "boost_errors",
            """
            def boost_errors(w, x, bits, group, powers):
                scales = [abs(x).mean(0) ** power for power in powers]
                rounded = [grouped_rounding(w * s, group, bits) / s for s in scales]
                return [((x @ (one - w).T) ** 2).mean() for one in rounded]""",
            "grouped_rounding",
            "`bits` gets `group`, which is",
        ),
        (  # a given helper, which stands in the student's own notebook
            "normed_queries",
            """
            def normed_queries(x, w, gamma, base):
                return turned(rms_norm(heads_of(x @ w, 7 * len(gamma)), gamma, 1e-5), base)""",
            "heads_of",
            "",
        ),
        (  # the library
            "multi_head_attention",
            """
            def multi_head_attention(x, weights, heads, allowed=None):
                q, k, v = (split_heads(x @ weights[name], heads) for name in "qkv")
                return join_heads(attention(q, k.mT[..., :1], v)) @ weights["o"]""",
            "attention",
            "",
        ),
    ],
)
def test_an_error_inside_a_function_of_the_course_is_put_down_to_the_call(
    name, source, inside, told, monkeypatch
):
    monkeypatch.setattr("worked_grader.diagnosis.general._find_slip", lambda *_: None)
    result = check(name, source)
    _, line, where = result.outputs["Yours"].split("\n")
    assert line.removeprefix("at: ") in source
    assert where == f"The error is raised inside {inside}, which that line calls."
    assert told in " ".join(result.diagnosis)
    assert "A reshape must" not in " ".join(result.diagnosis)


@pytest.mark.parametrize("name", LISTED)
def test_a_report_shows_the_values_of_the_failing_input(name):
    exercise = LISTED[name]
    result = mark_in_process(exercise, {name: lambda *_: np.ones(2) @ np.ones(3)}, 0)
    text, html = as_text(result, None), as_html(result, None)
    for parameter, value in zip(
        exercise.parameters, exercise.cases(0)[result.case].arguments, strict=False
    ):
        if isinstance(value, np.ndarray) and value.size and value.dtype == float:
            first = f"{value.flat[0]:z.9g}"
            assert re.search(rf"{parameter}, shape .*:\s+\[[\[\s]*{re.escape(first)}", text)
            assert result.inputs[parameter] in html


@pytest.mark.parametrize(
    ("name", "spoil", "said"),
    [
        ("write_out_chat", lambda text: text[:-5] + "?" + text[-4:], "first differ at character"),
        ("rolling_prefill", lambda y: (*y[:2], y[2] + 1), "first difference is at [2, 0, 0]"),
    ],
)
def test_results_that_differ_only_near_the_end_are_shown_there(name, spoil, said):
    right = LISTED[name].master.answers(name)[name]
    right.__globals__["__name__"] = "__main__"
    result = mark_in_process(LISTED[name], {name: lambda *x: spoil(right(*x))}, 0)
    expected, yours = result.outputs.values()
    assert expected != yours
    assert said in result.difference


def _value(rng, depth):
    kind = rng.choice(["array", "text", "list", "dict"] if depth else ["array", "text"])
    if kind == "array":
        return np.full([rng.randint(1, 12) for _ in range(rng.randint(1, 3))], 0.25).tolist()
    if kind == "text":
        return "a line\n" * rng.randint(1, 40) + "."
    items = [_value(rng, depth - 1) for _ in range(rng.randint(1, 5))]
    return items if kind == "list" else {f"key {i}": item for i, item in enumerate(items)}


def _spoilt(rng, value):
    """`value` with a 777 in one place."""
    if isinstance(value, str):
        at = rng.randrange(len(value))
        return f"{value[:at]}777{value[at:]}"
    if isinstance(value, float):
        return 777.0
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy = value.copy()
    copy[key] = _spoilt(rng, value[key])
    return copy


def test_the_one_wrong_item_of_any_result_is_in_sight():
    rng = random.Random(0)
    for _ in range(60):
        right = _value(rng, depth=2)
        (label, expected), (_, yours) = _side_by_side(right, _spoilt(rng, right), None).items()
        assert ("777" in expected, "777" in yours) == (False, True)
        assert max(expected.count("\n"), yours.count("\n")) < 6
        assert eval(label.replace("Expected", "right")) != []  # the label is a true index
