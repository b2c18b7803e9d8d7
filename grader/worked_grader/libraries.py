"""Noticing that an answer hands its whole job to a library."""

import re
import sys
import traceback
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any

from worked_grader.exercise import Exercise
from worked_grader.master import MODULE

_TOOLS = {"numpy", "worked_grader"}  # with the standard library, what answers are written in


def _is_library(module: str) -> bool:
    """Whether it is the course's library or any installed package, and not a student's own file."""
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    installed = "site-packages" in file or "dist-packages" in file
    return package == "worked" or (installed and package not in {*_TOOLS, "__main__"})


def is_of_the_course(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of the course's library, or of its answers."""
    module = str(namespace.get("__name__"))
    return module == MODULE or module.partition(".")[0] == "worked"


def from_library(function: object) -> bool:
    return _is_library(str(getattr(function, "__module__", "")))


def remember_functions(
    namespace: dict[str, Any], functions: dict[str, Any], exercises: Container[str]
) -> None:
    """A trial such as `top_p = 0.9`, or `from worked import top_p`, must not erase an answer."""
    for name, value in list(namespace.items()):
        answered = name in exercises and name in functions
        if callable(value) and not (answered and from_library(value)):
            functions[name] = value


@cache
def _does_the_job(exercise: Exercise, module: str, name: str) -> bool:
    if (module, name) == (MODULE, exercise.name):
        return True
    if name in (exercise.name, *exercise.checks.library):
        return _is_library(module)
    # NumPy defines numpy.average, for one, in a private module some levels down.
    paths = f"{module}.{name}.", f"{module.partition('.')[0]}.{name}."
    places = tuple(f"{place}." for place in exercise.checks.library if "." in place)
    return any(path.startswith(places) for path in paths)


def _is_importing(frame: FrameType) -> bool:
    """A package calls all sorts of functions as it loads, and none of them for the answer."""
    for caller, _ in traceback.walk_stack(frame):
        if caller.f_globals.get("__name__") == "worked_grader.calls":
            break
        if caller.f_code.co_name == "_find_and_load":
            return True
    return False


@contextmanager
def watching_for_library(exercise: Exercise) -> Iterator[list[str]]:
    """Watch the calls themselves, since a function can be imported under any name."""
    seen: list[str] = []

    def watch(frame: FrameType, event: str, builtin: Any) -> None:
        if event == "call":
            module, name = str(frame.f_globals.get("__name__")), frame.f_code.co_name
        elif event == "c_call":  # compiled, as most of PyTorch is. A method has no module
            module, name = builtin.__module__ or type(builtin.__self__).__module__, builtin.__name__
        else:
            return
        if not seen and _does_the_job(exercise, module, name) and not _is_importing(frame):
            seen.append(re.sub(r"\.[_<][^.]*", "", f"{module}.{name}"))  # without private parts

    previous = sys.getprofile()
    sys.setprofile(watch)
    try:
        yield seen
    finally:
        if enable := getattr(previous, "enable", None):  # cProfile, as in %prun, is no function
            enable()
        else:
            sys.setprofile(previous)
