"""Which objects a statement may change in place, judged from its code and from their types.

When in doubt it says "changed": that costs a cell its run, and never gives a wrong result.
"""

import ast
import builtins
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import lru_cache, partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from worked_grader.page.lessons.names import Names, names_in

_CHANGE_THEIR_OWNER = {
    *("append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "fill", "put", "resize"),
}
_CHANGE_THEIR_ARGUMENT = {"shuffle", "at", "copyto", "fill_diagonal", "put", "put_along_axis"}
_CODE = (ModuleType, type, FunctionType, partial, np.ufunc, type(np.sum))
_PLAIN = (str, bytes, int, float, np.generic, type(None), *_CODE)
# The library's classes that remember things only to be quicker, which changes no result.
_ONLY_CACHE = {"BytePairs", "Characters", "NextToken"}


@lru_cache(maxsize=1000)
def names_of(statement: ast.stmt) -> Names:
    return names_in(ast.Module([statement], []))


def _root(node: ast.expr) -> str | None:
    """The `a` of a.b[0].c."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _targets(node: ast.AST) -> Iterator[ast.expr]:
    """What this one node writes into."""
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        yield node
    if isinstance(node, ast.AugAssign):
        yield node.target
    if isinstance(node, ast.keyword) and node.arg == "out":
        yield node.value
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr in _CHANGE_THEIR_OWNER:
            yield node.func
        if node.func.attr in _CHANGE_THEIR_ARGUMENT:
            yield from node.args[:1]


def _written(tree: ast.AST) -> set[str]:
    roots = (_root(target) for node in ast.walk(tree) for target in _targets(node))
    return {root for root in roots if root}


def _names_in(*trees: ast.AST) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _writes_into_a_parameter(node: ast.AST) -> bool:
    if not isinstance(node, ast.FunctionDef):
        return False
    parameters = {one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)}
    return bool((parameters - {"self"}) & _written(node))


def _written_under_another_name(statements: list[ast.stmt]) -> set[str]:
    """The names whose values may be written into as a loop's variable or as a parameter."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    has_a_writer = any(map(_writes_into_a_parameter, nodes))
    names: set[str] = set()
    for node in nodes:
        if has_a_writer and isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            names |= _names_in(*node.args, *node.keywords)
        if isinstance(node, ast.For) and (has_a_writer or _names_in(node.target) & _written(node)):
            names |= _names_in(node.iter)
    return names


def _is_frozen(value: Any) -> bool:
    return is_dataclass(value) and value.__dataclass_params__.frozen  # type: ignore[union-attr]


def _has_state(value: object) -> bool:
    """Whether merely using it may change it, as with a random generator or a cache."""
    if isinstance(value, MethodType):
        return _has_state(value.__self__)
    if isinstance(value, _PLAIN) or _is_frozen(value) or type(value).__name__ in _ONLY_CACHE:
        return False
    return isinstance(value, Iterator | np.random.Generator) or hasattr(value, "__dict__")


def with_callees(statement: ast.stmt, definitions: dict[str, ast.stmt]) -> list[ast.stmt]:
    """The statement, and the definitions of all the lesson's functions that it may call."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef) and not statement.decorator_list:
        return []  # to define a function runs nothing of it
    found = [statement]
    for caller in found:
        called = (definitions[name] for name in names_of(caller).used & definitions.keys())
        found += [callee for callee in called if callee not in found]
    return found


def holds_code(value: object) -> bool:
    """Whether it is a function or a class, or a container with one in it."""
    parts = _parts(value) if isinstance(value, dict | list | tuple) else [value]
    return any(isinstance(part, FunctionType | type | partial) for part in parts)


def assigned_by(statement: ast.stmt, callees: list[ast.stmt]) -> set[str]:
    """The global names that it sets, itself or in a function that says `global`."""
    nodes = (node for callee in callees for node in ast.walk(callee))
    declared = (name for node in nodes if isinstance(node, ast.Global) for name in node.names)
    return names_of(statement).assigned | set(declared)


def changed_in_place(statements: list[ast.stmt], values: dict[str, Any]) -> list[Any]:
    """The objects that these statements may change."""
    names: set[str] = set()
    passed = _written_under_another_name(statements)
    for statement in statements:
        used = names_of(statement).used & values.keys()
        names |= used & (_written(statement) | passed)
        names |= {name for name in used if _has_state(values[name])}
    return [values[name] for name in names if not isinstance(values[name], _PLAIN)]


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray):
        return [value.base]
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, MethodType):
        return [value.__self__]
    return getattr(value, "__dict__", {}).values()


def objects_in(values: Iterable[Any], known: Iterable[int] = ()) -> set[int]:
    """The ids of these objects and of all that they hold, apart from those that are `known`.

    Two values with an id in common share memory, so a change to one may be a change to the other.
    """
    seen, waiting = {*known, id(vars(builtins))}, list(values)
    found = set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN) or id(value) in seen:
            continue
        seen.add(id(value))
        if not (isinstance(value, tuple) or _is_frozen(value)):
            found.add(id(value))
        if type(value).__name__ not in _ONLY_CACHE:
            waiting.extend(_parts(value))
    return found
