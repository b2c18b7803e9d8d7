"""Going back to how things were before a cell, so that it never reads what a later cell has set."""

import ast
from typing import Any

import numpy as np

from worked_grader.page.lessons.changes import objects_in
from worked_grader.page.lessons.gaps import Namespace


class Before:
    """The names as they were before one cell. Their values are not copied."""

    def __init__(self, namespace: Namespace, definitions: dict[str, ast.stmt]) -> None:
        self.values = dict(namespace.items())
        self.definitions = dict(definitions)
        self.changed: list[Any] = []  # the objects that the cell went on to change in place
        self._missing = dict(namespace.missing)
        self._from_stand_in = set(namespace.from_stand_in)
        self._print_options: Any = np.get_printoptions()
        generators = [one for one in self.values.values() if isinstance(one, np.random.Generator)]
        self.generators = {one: one.bit_generator.state for one in generators}

    def restore(self, namespace: Namespace) -> None:
        namespace.clear()
        namespace.update(self.values)
        namespace.missing = dict(self._missing)
        namespace.from_stand_in = set(self._from_stand_in)
        np.set_printoptions(**self._print_options)
        for generator, state in self.generators.items():
            generator.bit_generator.state = state


def place_to_restart(history: list[Before], wanted: int) -> int:
    """The last place, at `wanted` or above it, whose values no later cell has changed in place.

    A change in place cannot be undone, so the cell that made that object has to make it again.
    """
    changed: list[set[int]] = [set()]  # by the cells from each place on
    for before in reversed(history):
        changed.insert(0, changed[0] | objects_in(before.changed))
    safe, existing = 0, set[int]()
    for place, before in enumerate(history[: wanted + 1]):
        existing |= objects_in(before.values.values(), known=existing)
        if not (changed[place] & existing) - set(map(id, before.generators)):
            safe = place
    return safe
