"""Reading and replacing a model's values at one position of each prompt."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np

from worked.core.arrays import Array
from worked.errors import InputError
from worked.models.language import Decoder
from worked.models.router import RESIDUAL

TOKENS = 1024  # in one pass: enough for quick products, and few enough to stay small in memory
# These values have their heads before their positions. In all others the positions come first.
BY_HEAD = tuple(f".attn.{name}" for name in ("q", "k", "v", "scores", "weights", "heads"))

Prompts: TypeAlias = Sequence[Sequence[int]]
Position: TypeAlias = int | Sequence[int]


def read(
    model: Decoder,
    prompts: Prompts,
    *names: str,
    patch: Mapping[str, Array] | None = None,
    position: Position = -1,
    patch_position: Position | None = None,
) -> dict[str, Array]:
    """The "logits", and the values with these hook names, at one position of each prompt.

    Each has one row for a prompt and no axis of positions: a residual stream is (prompts, d), and
    "layers.0.attn.heads" is (prompts, h, d_k). Prompts may differ in length, so attention weights
    are padded with zeros. `patch` gives arrays of those shapes to put in the model's own place.

    `position` is an index into each prompt, or a list with one for each. The patch goes there too,
    unless `patch_position` says otherwise: that shows what an early token does to a later one.
    """
    lengths = np.array([len(tokens) for tokens in prompts])
    if len(lengths) == 0 or lengths.min() == 0:
        raise InputError("there must be at least one prompt, and no prompt may be empty")
    read_at = _checked("position", position, lengths)

    if patch_position is None:
        patch_at = read_at
        # After the last attention, positions no longer affect each other. So we keep only ours.
        narrow_after = f"layers.{_last_attention(model, [*names, *(patch or {})])}.residual1"
    else:
        patch_at = _checked("patch_position", patch_position, lengths)
        narrow_after = None

    patches = {name: np.asarray(values) for name, values in (patch or {}).items()}
    reader = _Reader({*names, "logits"}, read_at, patches, patch_at, narrow_after)
    for rows in _batches(lengths):
        tokens = np.array([prompts[i] for i in rows])
        model.logits(tokens, partial(reader.hook, rows))
        _check_names([*names, *patches], list(reader.shapes))
    return reader.found


def _last_attention(model: Decoder, names: list[str]) -> int:
    """The last layer whose attention matters: it writes something, or has one of these values.

    In the Sudoku models, the output map of the later layers' attention is all zero.
    """
    for i in range(model.config.layers - 1, 0, -1):
        writes = model.router is not RESIDUAL or np.any(model.params["layers"][i]["attn"]["o"]["w"])
        if writes or any(name.startswith(f"layers.{i}.attn.") for name in names):
            return i
    return 0


def _batches(lengths: Array) -> Iterator[Array]:
    """The numbers of prompts that are equally long, a batch at a time.

    The longest come first, because the first batch sets the size of each result.
    """
    for length in np.unique(lengths)[::-1]:
        rows = np.flatnonzero(lengths == length)
        batch_size = max(TOKENS // length, 1)
        for start in range(0, len(rows), batch_size):
            yield rows[start : start + batch_size]


@dataclass
class _Reader:
    """What `read` was asked for, and what it has found so far."""

    wanted: set[str]
    read_at: Array  # a position for each prompt
    patches: dict[str, Array]
    patch_at: Array
    narrow_after: str | None  # the value after which only the position that is read goes on
    found: dict[str, Array] = field(default_factory=dict)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # in the first batch

    def hook(self, rows: Array, name: str, value: Array) -> Array:
        """The hook for one batch. `rows` says which of the prompts it holds."""
        self.shapes.setdefault(name, np.shape(value))
        if name in self.patches:
            value = self._patched(rows, name, value)
        if name in self.wanted:
            self._keep(rows, name, value)
        if name == self.narrow_after:
            return value[np.arange(len(rows)), self.read_at[rows], None]  # (rows, 1, d)
        return value

    def _patched(self, rows: Array, name: str, value: Array) -> Array:
        patch = self.patches[name]
        needed = self._result_shape(name)
        if patch.shape != needed:
            raise InputError(f"the patch of {name} must be {needed}, not {patch.shape}")
        patched = value.copy()
        keys = value.shape[-1]  # a short prompt has fewer attention weights than its patch
        patched[_index(name, value, self.patch_at[rows])] = patch[rows, ..., :keys]
        return patched

    def _keep(self, rows: Array, name: str, value: Array) -> None:
        picked = value[_index(name, value, self.read_at[rows])]
        if name not in self.found:
            self.found[name] = np.zeros(self._result_shape(name), picked.dtype)
        self.found[name][rows, ..., : picked.shape[-1]] = picked

    def _result_shape(self, name: str) -> tuple[int, ...]:
        """A value's shape, with a row for each prompt and no axis of positions."""
        shape = list(self.shapes[name])
        shape[0] = len(self.read_at)
        del shape[_position_axis(name)]
        return tuple(shape)


def _position_axis(name: str) -> int:
    return 2 if name.endswith(BY_HEAD) else 1


def _index(name: str, value: Array, positions: Array) -> tuple:
    """The index that picks one position from each row of `value`."""
    axis = _position_axis(name)
    rows = np.arange(len(positions))
    positions = positions % value.shape[axis]  # once only one position is left, this gives 0
    if axis == 2:
        return rows, slice(None), positions
    return rows, positions


def _check_names(asked: list[str], known: list[str]) -> None:
    for name in asked:
        if name not in known:
            examples = [other for other in known if not other.startswith("layers.")]
            examples += [other for other in known if other.startswith("layers.0.")]
            raise InputError(f"the model has no value {name!r}. Its names include {examples}")


def _checked(name: str, position: Position, lengths: Array) -> Array:
    """Return one index for each prompt, if each is inside its prompt."""
    given = np.asarray(position)
    if given.dtype.kind not in "iu" or given.shape not in ((), lengths.shape):
        raise InputError(f"{name} must be an index, or one for each of the {len(lengths)} prompts")
    indices = np.broadcast_to(given, lengths.shape)
    outside = (indices < -lengths) | (indices >= lengths)
    if outside.any():
        i = outside.argmax()
        raise InputError(
            f"{name} {indices[i]} is outside prompt {i}, which has {lengths[i]} tokens"
        )
    return indices
