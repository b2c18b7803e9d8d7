"""Letting a model play, with no help from the rules, and judging what it wrote afterwards."""

import numpy as np

from worked.checkpoints import Model
from worked.core.arrays import Array
from worked.errors import InputError
from worked.models import Cache, decoder
from worked.sudoku.boards import Layout, checked, checked_one
from worked.sudoku.labels import candidates
from worked.sudoku.solver import clue_tokens, replay

ROWS = 64  # puzzles played side by side


def prompt(puzzle: Array) -> list[int]:
    """What a model is given: the clues in reading order, then [clues_end]."""
    puzzle, layout = checked_one(puzzle)
    return [*clue_tokens(puzzle, layout), layout.clues_end]


def _greedy(model: Model, rows: list[list[int]], layout: Layout) -> list[list[int]]:
    cache, params, config, router = Cache(), model.params, model.config, model.router
    while min(map(len, rows)) <= config.context and not all(layout.success in row for row in rows):
        end = min(map(len, rows))
        new = np.array([row[cache.length : end] for row in rows])
        logits = decoder(new, params, config, cache=cache, router=router, last_only=True)
        for row, token in zip(rows, logits[:, 0].argmax(axis=-1).tolist(), strict=True):
            if len(row) == end:  # or else its prompt is longer, and is still being read
                row.append(token)
    return [row[: row.index(layout.success) + 1] if layout.success in row else row for row in rows]


def play(model: Model, puzzles: Array) -> list[list[int]]:
    """For each of (count, cells) puzzles, its prompt and then the model's most likely token, again
    and again, until [success] or the end of its context. No move is masked or corrected."""
    puzzles, layout = checked(puzzles)
    if puzzles.ndim != 2:
        raise InputError(f"puzzles must have shape (count, cells), but have {puzzles.shape}")
    if model.config.vocab != layout.vocab or model.characters:
        raise InputError(f"this is not a model of {layout.side}x{layout.side} Sudoku")
    order, traces = (puzzles > 0).sum(axis=1).argsort(kind="stable"), list[list[int]]()
    for start in range(0, len(order), ROWS):  # prompts of about one length go together
        traces += _greedy(model, [*map(prompt, puzzles[order[start : start + ROWS]])], layout)
    return [traces[i] for i in order.argsort()]


def fault(tokens: list[int], side: int) -> str | None:
    """What first goes wrong in a trace, in words. None means that it solves its puzzle: every
    placement is a candidate when it is made, and [success] comes with the board full."""
    layout, tokens = Layout(side), list(tokens)
    if layout.clues_end not in tokens:
        return "there is no [clues_end]"
    start = tokens.index(layout.clues_end)
    depth = np.cumsum(np.equal(tokens, layout.push) * 1 - np.equal(tokens, layout.pop))
    if depth.min() < 0:
        return "a [pop] has no [push] to undo"
    boards = np.pad(replay(tokens, side), ((1, 0), (0, 0)))  # the board before each token
    possible = candidates(boards).reshape(len(boards), -1)
    for i, token in enumerate(tokens):
        empty = int((boards[i] == 0).sum())
        where = f"with {empty} cell{'s' * (empty != 1)} empty"
        if token < layout.placements and not possible[i, token]:
            return f"{where}, it wrote {layout.name(token)}, which breaks the rules"
        if token == layout.push and tokens[i + 1 : i + 2] == [token]:
            return f"{where}, it found no forced move"
        if token == layout.success and not empty:
            return None
        if token in (layout.success, layout.pad, layout.clues_end) and i != start:
            return f"{where}, it wrote {layout.name(token)}"
    return "it never wrote [success]"
