"""Facts about a board, as boolean arrays: what a solver acts on, and what a probe looks for.

The last axis is the digit, so index 0 means the digit 1. A board itself is the cell-state label.
"""

import numpy as np

from worked.core.arrays import Array
from worked.sudoku.boards import checked


def _count(inside: Array, facts: Array) -> Array:
    return inside.astype(np.float32) @ facts.astype(np.float32)  # only floats multiply quickly


def presence(boards: Array) -> Array:
    """Whether each digit occurs in each unit: (..., cells) gives (..., units, s)."""
    boards, layout = checked(boards)
    return _count(layout.inside, boards[..., None] == np.arange(1, layout.side + 1)) > 0


def candidates(boards: Array) -> Array:
    """Whether each cell is empty, and none of its three units has the digit: (..., cells, s)."""
    boards, layout = checked(boards)
    return (_count(layout.inside.T, presence(boards)) == 0) & (boards == 0)[..., None]


def singles(boards: Array, hidden: bool = False) -> Array:
    """The placements that are forced, (..., cells, s). Flattened, the index is the token.

    A naked single is a cell's only candidate. With `hidden`, so is a digit's only place in a unit.
    """
    boards, layout = checked(boards)
    possible = candidates(boards)
    forced = _count(possible, np.ones((layout.side, 1))) == 1
    if hidden:
        forced = forced | (_count(layout.inside.T, _count(layout.inside, possible) == 1) > 0)
    return possible & forced
