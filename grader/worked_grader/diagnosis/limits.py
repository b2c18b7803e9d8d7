"""Stopping edited code that would run for ever or fill the memory, with no signal or thread.

Work is counted in steps, which are lines of Python, so a slow machine reaches the same diagnosis as
a fast one. What one line can do by itself, as `10 ** 10 ** 10` does, is checked before it is done.
No list of such lines is complete, so on Linux the system caps the memory as well.
"""

import ast
import math
import operator
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

import worked
from worked_grader.calls import Stopped
from worked_grader.catalogue import CHECKS, PACKAGE
from worked_grader.diagnosis.trees import (
    altered,
    called,
    constant,
    fill,
    mapped,
    statement,
    written_to,
)

STEPS = 3_000_000  # for one diagnosis
SECONDS = 10.0  # for code whose steps are slow
MAX_SIZE = 1_000_000  # of an array or a list, or of an integer in bits
MAX_GROWTH = 500_000_000  # of the process, in bytes
MAX_DEPTH = 10  # of lists within lists

# In a clone and in the page, these are not among the installed packages. The count must not differ.
_FOLDERS = Path(np.__file__).parent, Path(worked.__file__).parent, PACKAGE, CHECKS
_OURS = tuple(f"{folder}{os.sep}" for folder in _FOLDERS)

_OPERATORS = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Pow": operator.pow,
    "LShift": operator.lshift,
}
# Functions whose work is about the product of the integers that they are given, or its square.
_BY_SHAPE = {"zeros", "ones", "empty", "full"}  # which take even an array for a shape
_BY_PRODUCT = {*_BY_SHAPE, "tile", "repeat", "pad", "linspace", "resize"}
_BY_SQUARE = {"eye", "identity", "tri", "tril_indices", "triu_indices", "indices"}
_BY_LARGEST = {"range", "arange", "factorial", "comb", "perm", "pow", "round", "split", "one_hot"}


class OutOfTime(BaseException):
    """The diagnosis as a whole has had its share. What it has found so far stands."""


def _size(value: Any) -> int:
    if type(value) is np.ndarray:
        return value.size
    if isinstance(value, int):
        return value.bit_length()
    if isinstance(value, list | tuple | str | dict | set):
        return len(value)
    return math.prod(value.shape) if isinstance(getattr(value, "shape", None), tuple) else 0


def _checked(name: str, a: Any, b: Any) -> Any:
    """`b`, unless the operator of that name would make something huge of `a` and `b`."""
    size = 0
    if isinstance(a, int) and isinstance(b, int):
        size = {"Pow": a.bit_length() * b, "LShift": b}.get(name, _size(a) + _size(b))
    elif name == "Mult" and isinstance(a, list | tuple | str) and isinstance(b, int | np.integer):
        size = len(a) * int(b)
    elif name == "Mult" and isinstance(b, list | tuple | str) and isinstance(a, int | np.integer):
        size = len(b) * int(a)
    elif hasattr(a, "shape") and hasattr(b, "shape") and _size(a) * _size(b) > MAX_SIZE:
        size = math.prod(np.broadcast_shapes(a.shape, b.shape))
    if size > MAX_SIZE:
        raise Stopped("made something huge")
    return b


def _operate(name: str, a: Any, b: Any) -> Any:
    return _OPERATORS[name](a, _checked(name, a, b))


def _sized(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, *keywords.values())
        if name in _BY_SHAPE and given and getattr(given[0], "ndim", 0) == 1:
            given = (given[0].tolist(), *given[1:])
        parts = [x for one in given for x in (one if isinstance(one, tuple | list) else [one])]
        kinds: Any = (int, np.integer, float) if name == "arange" else (int, np.integer)
        sizes = [max(abs(x), 1) for x in parts if isinstance(x, kinds)] or [1]
        most = max(sizes)
        work = math.prod(sizes) if name in _BY_PRODUCT else most * min(most, 20)
        if (most**2 if name in _BY_SQUARE else work) > MAX_SIZE:
            raise Stopped("made something huge")
        return function(*arguments, **keywords)

    return call


def _fitted(function: Callable[..., Any]) -> Callable[..., Any]:
    """LAPACK writes its complaints about such data past Python, straight to the reader."""

    def call(x: Any, y: Any, *arguments: Any, **keywords: Any) -> Any:
        degree = int(arguments[0] if arguments and arguments[0] else keywords.get("deg", 1))
        largest = np.abs(np.asarray(x, dtype=float)).max() ** (2 * degree)
        if degree > len(x) or not (0 < largest < 1e300 and np.isfinite(y).all()):
            raise np.linalg.LinAlgError("no line can be fitted")
        return function(x, y, *arguments, **keywords)

    return call


def _bounded(value: Any) -> None:
    """NumPy takes for ever over a list that holds itself, or two of a list that holds two of..."""
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [item for one in level if isinstance(one, list | tuple) for item in one]
        if not level:
            return
        if len(level) > MAX_SIZE // 100:
            break
    raise Stopped("made something huge")


GUARDS = {guard.__name__: guard for guard in (_checked, _operate, _sized, _fitted, _bounded)}


def guarded(node: Any) -> Any:
    """`node` with checks on whatever can make something huge. It needs `GUARDS` to run."""
    if (done := getattr(node, "guarded", None)) is not None:
        return done
    new = mapped(node, guarded)
    name = type(getattr(new, "op", None)).__name__
    if isinstance(new, ast.BinOp) and name in _OPERATORS:
        new = fill("_operate(N, A, B)", N=constant(name), A=new.left, B=new.right)
    elif isinstance(new, ast.AugAssign) and isinstance(new.target, ast.Name):
        old = altered(new.target, ctx=ast.Load())
        new = altered(new, value=fill("_checked(N, A, B)", N=constant(name), A=old, B=new.value))
    elif called(new) in _BY_PRODUCT | _BY_SQUARE | _BY_LARGEST:
        new = altered(new, func=fill("_sized(N, F)", N=constant(called(new)), F=new.func))
    elif called(new) in ("polyfit", "lstsq"):
        new = altered(new, func=fill("_fitted(F)", F=new.func))
    elif isinstance(new, ast.While) and not any(type(n) is ast.Name for n in ast.walk(new.test)):
        # Python 3.11 makes `while True: pass` one jump to itself, which it does not trace.
        new = altered(new, test=fill("[T][0]", T=new.test))
    elif isinstance(new, ast.ExceptHandler) and (
        new.type is None or "BaseException" in ast.unparse(new.type)
    ):
        new = altered(new, type=fill("Exception"))  # or it would catch the order to stop
    if name_of_list := written_to(node):
        new = [new, statement(fill("_bounded(L)", L=name_of_list))]
    if node._fields:
        node.guarded = new  # trees share most of their nodes
    return new


@contextmanager
def memory_capped() -> Iterator[None]:
    """An allocation past `MAX_GROWTH` raises MemoryError, where it could have killed the kernel."""
    if sys.platform != "linux":  # the other systems do not enforce the limit
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    most = min(limit for limit in (held + MAX_GROWTH, *before) if limit != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (most, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@cache
def _is_counted(module: str, file: str) -> bool:
    """A library is not stopped halfway, which could leave it broken, as in an import."""
    installed = "site-packages" in file or "dist-packages" in file or file.startswith(_OURS)
    return not (installed or module.partition(".")[0] in sys.stdlib_module_names)


class Budget:
    """The work that one diagnosis may do."""

    def __init__(self) -> None:
        self.used = 0
        self._most = STEPS
        self._start = time.monotonic()
        self._deadline = self._start + SECONDS

    def spend(self, steps: int) -> None:
        self.used += steps
        if self.used > self._most or time.monotonic() > self._deadline:
            raise OutOfTime

    def has_spent(self, part: float) -> bool:
        """Whether that part of all the steps or time has gone, for work that can stop in order."""
        return self.used > part * STEPS or time.monotonic() > self._start + part * SECONDS

    @contextmanager
    def share(self, part: float) -> Iterator[None]:
        """Raise `OutOfTime` early, when that part of all the steps or time has gone."""
        whole = self._most, self._deadline
        self._most = int(part * STEPS)
        self._deadline -= (1 - part) * SECONDS
        try:
            yield
        finally:
            self._most, self._deadline = whole

    @contextmanager
    def counting(self, most: int) -> Iterator[None]:
        """Raise `Stopped` in code that takes more than `most` steps, or whose variables swell."""
        steps = 0

        def step(frame: FrameType, event: str, _: object) -> Any:
            nonlocal steps
            steps += 1
            if steps > most:
                raise Stopped("did not finish")
            if steps % 7 == 0 and steps > 20:
                if max(map(_size, frame.f_locals.values()), default=0) > MAX_SIZE:
                    raise Stopped("made something huge")
                if time.monotonic() > self._deadline:
                    raise OutOfTime
            return step

        def enter(frame: FrameType, *_: object) -> Any:
            self.used += 2  # time in NumPy's own Python counts towards the whole, at least
            module = str(frame.f_globals.get("__name__"))
            return step if _is_counted(module, frame.f_code.co_filename) else None

        previous = sys.gettrace()
        sys.settrace(enter)
        try:
            yield
        finally:
            sys.settrace(previous)
            self.used += steps
