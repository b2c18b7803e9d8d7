"""SOAP (Vyas and others, 2024): Adam, run along the principal axes of a matrix's gradients.

This is its one-sided form, in which only the shorter side of a matrix is rotated. A vector gets
plain Adam.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from worked.core.arrays import Array

REFRESH = 20  # the steps between one finding of the axes and the next


class Memory(NamedTuple):
    """What the optimiser remembers about one array."""

    mean: Array  # the moving average of the rotated gradient
    square: Array  # and that of its square
    spread: Array | None = None  # the moving sum of G G^T, on the shorter side of the gradient G
    axes: Array | None = None  # the eigenvectors of `spread`


def fresh(weights: Array) -> Memory:
    """The memory before the first step."""
    memory = Memory(mean=jnp.zeros_like(weights), square=jnp.zeros_like(weights))
    if weights.ndim == 1:
        return memory
    size = min(weights.shape)
    return memory._replace(spread=jnp.zeros((size, size)), axes=jnp.eye(size))


def direction(gradient: Array, memory: Memory, step: int) -> tuple[Array, Memory]:
    """The way uphill, with entries of at most about 1, and the new memory."""
    if gradient.ndim == 1:
        return _adam(gradient, memory, step)
    if step % 2 == 0:
        memory = memory._replace(spread=_new_spread(memory.spread, gradient))
    if step % REFRESH == 0 or step in (2, 6):  # the axes change quickly at the start
        memory = _with_new_axes(memory)
    return _rotated_adam(gradient, memory, step)


@jax.jit
def _adam(gradient: Array, memory: Memory, step: Array) -> tuple[Array, Memory]:
    mean = 0.9 * memory.mean + 0.1 * gradient
    square = 0.99 * memory.square + 0.01 * gradient**2
    unbiased_square = square / (1 - 0.99 ** (step + 1))
    change = mean / (jnp.sqrt(unbiased_square) + 1e-10)
    return change, memory._replace(mean=mean, square=square)


@jax.jit
def _rotated_adam(gradient: Array, memory: Memory, step: Array) -> tuple[Array, Memory]:
    assert memory.axes is not None
    change, memory_after = _adam(_rotated(gradient, memory.axes), memory, step)
    return _rotated(change, memory.axes.T), memory_after


@jax.jit
def _new_spread(spread: Array, gradient: Array) -> Array:
    wide = gradient if len(gradient) == len(spread) else gradient.T
    return 0.95 * spread + wide @ wide.T


@jax.jit
def _with_new_axes(memory: Memory) -> Memory:
    """Find the axes again, and rewrite the mean from the old axes to the new."""
    assert memory.axes is not None
    axes = jnp.linalg.eigh(memory.spread).eigenvectors
    mean = _rotated(memory.mean, memory.axes.T @ axes)
    return memory._replace(mean=mean, axes=axes)


def _rotated(matrix: Array, axes: Array) -> Array:
    if len(matrix) == len(axes):  # the rows are the shorter side
        return axes.T @ matrix
    return matrix @ axes
