"""Inputs and known mistakes for the exercises on Sudoku as a sequence."""

import numpy as np
from numpy.random import Generator

from worked.core.arrays import Array
from worked_grader import Checks, Group, Mistake
from worked_grader.inputs import arrays, numbers, sizes


def board(rng: Generator, size: int, height: int, width: int) -> Array:
    """A few clues from a solved grid, in which each row is the one above it, shifted."""
    s = height * width
    row, column = np.indices((s, s))
    grid = 1 + rng.permutation(s)[(width * row + row // height + column) % s]
    return grid * (rng.permutation(s * s) < 3 + 2 * size).reshape(s, s)


def oblong(rng: Generator, size: int) -> tuple[Array, int, int]:
    height, width = (3, 2) if size == 1 else (2, 3)
    return board(rng, size, height, width), height, width


def traces(rng: Generator, size: int) -> tuple[Array, int, int]:
    """A row's moves end with [success]. At the largest size, the ids are in another order."""
    clues_end, pad, success = [(64, 65, 68), (216, 217, 220), (2, 0, 1)][size]
    rows = rng.integers(3, 64, size=(2 + size, 8 + size))
    for row, end in zip(rows, rng.permutation(4) + 1, strict=False):
        row[end], row[end + 3], row[end + 4 :] = clues_end, success, pad
    return rows, clues_end, pad


def answers(rng: Generator, size: int) -> tuple[Array, Array]:
    """The first board has two right moves. At the largest size, the last has none."""
    boards, vocab = sorted(sizes(rng, size, 2))
    targets = rng.random((boards, vocab)) < 0.4
    targets[0] = rng.permutation(vocab) < 2
    if size == 2:
        targets[-1] = False
    return numbers(rng, boards, vocab, top=4.0), targets


def confident(rng: Generator, size: int) -> tuple[Array, Array]:
    """A right and a wrong answer of each sign. At 50, p rounds to 1. At 800, exp overflows."""
    logits, targets = answers(rng, size)
    logits[:2, :2] += (50, 800, 3000)[size] * np.array([[1, -1], [1, -1]])
    targets[:2, :2] = [[True, False], [False, True]]
    return logits, targets


def float16_answers(rng: Generator, size: int) -> tuple[Array, Array]:
    """Two wrong answers on one board, whose losses add up to more than float16 holds."""
    logits, targets = answers(rng, size)
    logits[0, :2] = 1000 * rng.integers(35, 60, 2) * [1, -1]
    targets[0, :2] = [False, True]
    return logits.astype(np.float16), targets


def search(rng: Generator, size: int, plans: list[str]) -> tuple[list[int], int]:
    """In a plan, x is a placement, each in a cell of its own; ( is a push and ) a pop."""
    s, plan = (4, 4, 6)[size], plans[rng.integers(len(plans))]
    controls, cells = {"|": 0, "(": 2, ")": 3}, iter(rng.permutation(s * s))
    tokens = [s * next(cells) + rng.integers(s) if c == "x" else s**3 + controls[c] for c in plan]
    return list(map(int, tokens)), s


UNITS, TOKENS = "units-and-candidates", "a-puzzle-as-tokens"
GUESSING, TRAINING = "guessing-and-taking-it-back", "training-on-traces"
BINARY = "binary-cross-entropy"
IF_YES, IF_NO = "np.logaddexp(0, -z)", "np.logaddexp(0, z)"
CHOICE, TOTAL = "np.where(targets, if_yes, if_no)", "losses.sum(axis=1).mean()"
SIGMOID, SOFTMAX = "1 / (1 + np.exp(-z))", "np.exp(z - np.logaddexp.reduce(z, axis=1)[:, None])"


def from_probability(p: str) -> dict[str, str]:
    """The edits that take both logarithms of the probability `p`."""
    return {IF_YES: f"-np.log({p})", IF_NO: f"-np.log(1 - {p})"}


def clipping(eps: str) -> Mistake:
    return Mistake(
        f"You keep p at least {eps} away from 0 and 1",
        "Then a wrong logit of 50 costs the same as one of 3,000, and neither has a gradient. Get "
        "each loss straight from its logit, with np.logaddexp.",
        BINARY,
        from_probability(f"np.clip({SIGMOID}, {eps}, 1 - {eps})"),
    )


CHECKS = {
    "clue_tokens": Checks(
        [
            Group("Boards of side 4", lambda rng, size: (board(rng, size, 2, 2),), seeds=[0]),
            Group("Boards of side 6", lambda rng, size: (board(rng, size, 2, 3),)),
        ],
        [
            Mistake(
                "Every placement's token is one too high",
                "Digits count from 1 and tokens from 0. Without the - 1, a cell's last digit gets "
                "the token of the next cell's first.",
                TOKENS,
                {"digit - 1": "digit"},
            ),
            Mistake(
                "You swap the row and the column",
                "The next row is s cells later, which is s * s tokens.",
                TOKENS,
                {"s * s * row + s * column": "s * s * column + s * row"},
            ),
            Mistake(
                "You leave out [clues_end]",
                "It tells the model that the puzzle is complete, and that the moves come next.",
                TOKENS,
                {"tokens + [s**3]": "tokens"},
            ),
        ],
        library=["prompt"],
    ),
    "pencil_marks": Checks(
        [
            Group("Square boxes", lambda rng, size: (board(rng, size, 2, 2), 2, 2), seeds=[0, 31]),
            Group("Boxes that are not square", oblong, seeds=[0]),
        ],
        [
            Mistake(
                "You check the row and the column, but not the box",
                "Every cell is in three units, and a digit in any of them is ruled out.",
                UNITS,
                {"possible[top : top + height, left : left + width, d] = False": "pass"},
            ),
            Mistake(
                "Your filled cells still have candidates",
                "Only an empty cell can take a digit. Otherwise a filled cell could look like a "
                "naked single, and be overwritten.",
                UNITS,
                {"possible[row, column] = False": "pass"},
            ),
            Mistake(
                "You swap the boxes' height and width",
                "Height counts rows and width counts columns. Square boxes hide the difference.",
                UNITS,
                {"s = len(board)": "s, height, width = len(board), width, height"},
            ),
        ],
        library=["candidates"],
    ),
    "counted_targets": Checks(
        [
            Group(
                "Traces of different lengths",
                traces,
                examples=[(np.array([[6, 64, 0, 68, 65], [64, 1, 66, 5, 68]]), 64, 65)],
            )
        ],
        [
            Mistake(
                "You count [clues_end] itself as a target",
                "Nothing in the clues says that they are about to end. The first target that "
                "counts is the one that follows [clues_end].",
                TRAINING,
                {"solving &": "(solving | (targets == clues_end)) &"},
            ),
            Mistake(
                "You leave out the first move",
                "The first move is the target at the position where [clues_end] is the input.",
                TRAINING,
                {"axis=1) > 0": "axis=1) > (inputs == clues_end)"},
            ),
            Mistake(
                "You count the padding",
                "Padding is easy to predict, so it would make the loss look better than it is.",
                TRAINING,
                {" & (targets != pad)": ""},
            ),
            Mistake(
                "You look for the padding in the inputs, not in the targets",
                "The position that reads a trace's last token is asked to predict padding, and "
                "must not count.",
                TRAINING,
                {"targets != pad": "inputs != pad"},
            ),
        ],
    ),
    "binary_cross_entropy": Checks(
        [
            Group(
                "Several boards",
                answers,
                examples=[
                    (*arrays([[2, -1, 0], [-3, 1, 4]]), np.array([[1, 0, 1], [0, 0, 1]]) > 0)
                ],
            ),
            Group("Logits far from zero", confident),
            Group("Large logits in float16", float16_answers, draws=3, seeds=[104]),
        ],
        [
            Mistake(
                "You average over the vocabulary too",
                "A board's loss is the sum over its tokens. The mean of all the entries, which is "
                "PyTorch's default, is V times smaller.",
                BINARY,
                {TOTAL: "losses.mean()"},
            ),
            Mistake(
                "You sum over the boards, and do not average",
                "Then the loss, and its gradient, would grow with the batch size.",
                BINARY,
                {TOTAL: "losses.sum()"},
            ),
            Mistake(
                "You sum over the boards, and average over the vocabulary",
                "Each row is one board, so the sum runs along the last axis.",
                BINARY,
                {"axis=1": "axis=0"},
            ),
            Mistake(
                "You count only the tokens whose target is yes",
                "A model that says yes to every move would then have a loss of zero. A target of "
                "no costs -log(1 - p).",
                BINARY,
                {CHOICE: "np.where(targets, if_yes, 0)"},
            ),
            Mistake(
                "You swap the losses of yes and no",
                "A large logit means yes. So a yes costs log(1 + exp(-z)), which is then small.",
                BINARY,
                {CHOICE: "np.where(targets, if_no, if_yes)"},
            ),
            Mistake(
                "You leave out the minus sign",
                "The logarithm of a probability is never above zero, and a loss is never below.",
                BINARY,
                {TOTAL: f"-{TOTAL}"},
            ),
            Mistake(
                "You take a softmax over the tokens",
                "Several moves can be right at once, so their probabilities need not add up to 1. "
                "Each logit has a sigmoid of its own.",
                BINARY,
                from_probability(SOFTMAX),
            ),
            Mistake(
                "You compute p, and then take logarithms",
                "Far from zero, p rounds to exactly 0 or 1, and the logarithm of 0 is -inf. Get "
                "each loss straight from its logit, with np.logaddexp.",
                BINARY,
                from_probability(SIGMOID),
            ),
            Mistake(
                "You multiply the logarithm of a rounded p by the target",
                "Far from zero, p rounds to exactly 0 or 1. One of the two logarithms is then "
                "-inf, and 0 times -inf is nan. Get each loss from its logit, with np.logaddexp.",
                BINARY,
                from_probability(SIGMOID) | {CHOICE: "targets * if_yes + ~targets * if_no"},
            ),
            *map(clipping, ["1e-7", "1e-9", "1e-12", "1e-15"]),
            Mistake(
                "Your exponential overflows",
                "log(1 + exp(z)) is the right formula, but exp(800) is inf even in float64. "
                "np.logaddexp(0, z) gives the same number without computing exp(z).",
                "softmax#overflow",
                {IF_YES: "np.log(1 + np.exp(-z))", IF_NO: "np.log(1 + np.exp(z))"},
            ),
            Mistake(
                "You add up the losses in float16",
                "Its largest number is 65,504, so a board's sum overflows to inf. Convert the "
                "logits to float64 first.",
                "softmax#overflow",
                {"logits.astype(float)": "logits"},
            ),
        ],
        library=["binary_cross_entropy_with_logits", "sigmoid_binary_cross_entropy", "log_loss"],
    ),
    "final_board": Checks(
        [
            Group(
                "One guess at a time",
                lambda r, n: search(r, n, ["x|(xx)(x", "xx|x(xxx)(xx"]),
                examples=[([0, 64, 66, 5, 65, 68, 67, 63, 68, 65], 4)],
                seeds=[0],
            ),
            Group("Nested guesses", lambda r, n: search(r, n, ["x|(x(xx)(x", "x|(xx(x)(xx)(x"])),
            Group("Two pops in a row", lambda r, n: search(r, n, ["x|(x(xx))(x", "|x(xx(x))"])),
        ],
        [
            Mistake(
                "Every digit that you place is one too low",
                "Tokens count from 0 and digits from 1. On the board, a 0 is an empty cell.",
                TOKENS,
                {"token % s + 1": "token % s"},
            ),
            Mistake(
                "Your [pop] undoes nothing",
                "Either you skip it, or you save the board without copying it, so that the saved "
                "board keeps changing.",
                "what-goes-wrong",
                {"board.copy()": "board"},
            ),
            Mistake(
                "Your [pop] goes back to the oldest saved board",
                "It undoes only the latest guess. The earlier ones are kept.",
                GUESSING,
                {"saved.pop()": "saved[0].copy()"},
            ),
            Mistake(
                "Your [pop] does not remove the saved board",
                "When every guess in a cell fails, a second [pop] must go back one guess further.",
                GUESSING,
                {"board = saved.pop()": "board = saved[-1].copy()"},
            ),
        ],
        library=["replay"],
    ),
}
