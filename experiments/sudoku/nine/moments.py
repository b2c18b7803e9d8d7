"""Training data: single moments from many solves, each with all the moves that are right there."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from worked import sudoku
from worked.core.arrays import Array
from worked.sudoku.boards import BOXES, LAYOUTS
from worked.sudoku.generator import shuffled_lines, split_of
from worked.sudoku.training.examples import extra_clues, forced_moves, tokens_seen, turns_of


class Solves(NamedTuple):
    """Solved grids, and the turn at which each cell was filled, with 0 for a clue."""

    grids: Array  # (count, cells)
    turns: Array  # (count, cells)
    choices: Array  # (count, cells): how many moves were right after each turn, or 0 past the end
    split: str


# Draws some moments: for each, the number of a solve and how many of its moves have been made.
Draw: TypeAlias = Callable[[Solves, int, np.random.Generator], tuple[Array, Array]]


class Moments(NamedTuple):
    """Groups of boards. The boards of a group end in the same token, and so share a query."""

    last: Array  # (groups,)
    seen: Array  # (groups, boards, V): 1 for each token written so far
    right: Array  # (groups, boards, V): 1 for each token that may come next


def solves(side: int, count: int, split: str, seed: int) -> Solves:
    """`count` puzzles, each solved once, by singles that are taken in a random order."""
    puzzles, grids = sudoku.generate(side, count, seed, "hidden", split)
    turns = turns_of(puzzles, hidden=True, rng=np.random.default_rng(seed))
    choices = np.zeros_like(turns)
    for turn in range(1, turns.max() + 1):
        right = forced_moves(grids * (turns <= turn), hidden=True)
        choices[:, turn] = right.sum(axis=1) * (turn <= turns.max(axis=1))
    return Solves(grids.astype(np.int8), turns.astype(np.int8), choices, split)


def evenly(pool: Solves, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Every moment of a solve is equally likely."""
    picked = rng.integers(len(pool.grids), size=count)
    return picked, 1 + np.floor(rng.random(count) * pool.turns[picked].max(axis=1))


def by_difficulty(pool: Solves, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """A moment with k right moves is drawn 1/k as often as a moment with only one."""
    picked = rng.integers(len(pool.grids), size=count)
    choices = pool.choices[picked]
    shares = (choices > 0) / np.maximum(choices, 1)
    running = shares.cumsum(axis=1)
    return picked, (running > rng.random((count, 1)) * running[:, -1:]).argmax(axis=1)


def moments(
    pool: Solves, groups: int, boards: int, draw: Draw, rng: np.random.Generator
) -> Moments:
    """A batch of `groups` times `boards` moments. Its first group is at [clues_end].

    The side must be 6 or 9. At 4x4, perhaps no grid in the split holds a group's last token.
    """
    count = groups * boards
    layout = LAYOUTS[pool.grids.shape[1]]
    picked, moves_made = draw(pool, count, rng)
    grids, turns = pool.grids[picked], pool.turns[picked]
    moves_made[:boards] = 0
    now = moves_made[:, None]
    filled = (turns <= now) | extra_clues(grids, rng)

    # Rearrange each board so that its latest move becomes its group's last token.
    last = rng.integers(layout.placements, size=groups)
    wanted = last.repeat(boards)
    latest_cell = (turns == now).argmax(axis=1)
    rearranged = np.zeros_like(grids)
    todo = np.arange(count)
    while len(todo) > 0:  # a symmetry that gives a grid of another split is drawn again
        moved, sources = _moved(grids[todo], latest_cell[todo], wanted[todo], rng)
        rearranged[todo] = moved * filled[todo[:, None], sources]
        todo = todo[[split_of(grid) != pool.split for grid in moved]]
    last[0] = layout.clues_end

    seen = tokens_seen(rearranged).reshape(groups, boards, -1)
    right = forced_moves(rearranged, hidden=True).reshape(groups, boards, -1)
    return Moments(last, seen, right)


def _moved(
    grids: Array, cell: Array, token: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Apply random symmetries that turn the digit in each grid's `cell` into the placement `token`.

    Returns the new grids, and the old cell from which each new cell came.
    """
    side = LAYOUTS[grids.shape[1]].side
    box_height, box_width = BOXES[side]
    new_cell, new_digit = np.divmod(token, side)  # digits are counted from 0 here
    each = np.arange(len(grids))

    rows = _order(cell // side, new_cell // side, side, box_height, rng)
    columns = _order(cell % side, new_cell % side, side, box_width, rng)
    sources = (side * rows[:, :, None] + columns[:, None, :]).reshape(len(grids), -1)

    renamed = _order(new_digit, grids[each, cell] - 1, side, side, rng) + 1
    old_digits = grids[each[:, None], sources]
    return renamed[each[:, None], old_digits - 1], sources


def _order(line: Array, place: Array, side: int, band: int, rng: np.random.Generator) -> Array:
    """Random orders of lines that keep each `band` of lines together, and have `line` in `place`.

    Shuffle freely. Then rotate the bands, and the lines within each band, until it is there.
    """
    order = shuffled_lines(len(line), side, band, rng)
    found_at = (order == line[:, None]).argmax(axis=1)
    band_shift = (found_at // band - place // band)[:, None]
    line_shift = (found_at - place)[:, None]

    places = np.arange(side)
    rotated = (places // band + band_shift) * band + (places + line_shift) % band
    return np.take_along_axis(order, rotated % side, axis=1)
