"""Reading and replacing a model's values at one position of each prompt."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from worked.core.arrays import Array
from worked.errors import InputError
from worked.models.language import Decoder

TOKENS = 1024  # in one pass: enough for quick products, and few enough to stay small in memory
# These values have their heads before their positions. In all others the positions come first.
BY_HEAD = tuple(f".attn.{name}" for name in ("q", "k", "v", "scores", "weights", "heads"))

Position: TypeAlias = int | Sequence[int]


def read(
    model: Decoder,
    prompts: Sequence[Sequence[int]],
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
    patch = {name: np.asarray(values) for name, values in (patch or {}).items()}
    lengths = np.array([len(tokens) for tokens in prompts])
    if not (lengths.size and lengths.all()):
        raise InputError("there must be at least one prompt, and no prompt may be empty")
    read_at = _checked("position", position, lengths)
    patch_at = (
        read_at if patch_position is None else _checked("patch_position", patch_position, lengths)
    )
    found: dict[str, Array] = {}
    shapes: dict[str, tuple[int, ...]] = {}
    seen: dict[str, None] = {}
    # Past the last attention only the position that is read goes on. Each % below then gives 0.
    narrow = f"layers.{model.config.layers - 1}.residual1" if patch_position is None else None

    def hook(rows: Array, name: str, value: Array) -> Array:
        seen[name] = None
        each, heads = np.arange(len(rows)), (slice(None),) * name.endswith(BY_HEAD)
        if name in patch:
            place, new = (each, *heads, patch_at[rows] % value.shape[1 + len(heads)]), patch[name]
            shape = shapes.setdefault(name, (len(prompts), *value[place].shape[1:]))
            if new.shape != shape:
                raise InputError(f"the patch of {name} must be {shape}, not {new.shape}")
            value = value.copy()
            value[place] = new[rows, ..., : value.shape[-1]]
        if name in names or name == "logits":
            picked = value[each, *heads, read_at[rows] % value.shape[1 + len(heads)]]
            if name not in found:
                found[name] = np.zeros((len(prompts), *picked.shape[1:]), picked.dtype)
            found[name][rows, ..., : picked.shape[-1]] = picked
        return value[each, read_at[rows], None] if name == narrow else value

    for length in np.unique(lengths)[::-1]:  # the longest first: they set the arrays' sizes
        alike, step = np.flatnonzero(lengths == length), max(TOKENS // length, 1)
        for rows in np.split(alike, range(step, len(alike), step)):
            model.logits(np.array([prompts[i] for i in rows]), partial(hook, rows))
            for name in {*names, *patch} - seen.keys():
                some = [known for known in seen if not known.startswith("layers.")]
                some += [known for known in seen if known.startswith("layers.0.")]
                raise InputError(f"the model has no value {name!r}. Its names include {some}")
    return found


def _checked(name: str, position: Position, lengths: Array) -> Array:
    """One index for each prompt."""
    given = np.asarray(position)
    if given.dtype.kind not in "iu" or given.shape not in ((), lengths.shape):
        raise InputError(f"{name} must be an index, or one for each of the {len(lengths)} prompts")
    given = np.broadcast_to(given, lengths.shape)
    for i in np.flatnonzero((given < -lengths) | (given >= lengths)):
        raise InputError(f"{name} {given[i]} is outside prompt {i}, which has {lengths[i]} tokens")
    return given
