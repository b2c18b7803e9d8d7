"""A student's function and its helpers, as code that can be edited and run apart from theirs."""

import ast
import copy
import inspect
import linecache
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

from worked_grader.diagnosis.limits import GUARDS, guarded
from worked_grader.diagnosis.trees import Tree, altered, fill
from worked_grader.findings import Line
from worked_grader.sources import names_in


@dataclass(frozen=True, eq=False)
class Source:
    tree: Tree
    lines: list[str]  # of the cell or the file

    def line_of(self, node: Any) -> Line:
        place = node if hasattr(node, "lineno") else self.tree.parent[node]
        return self.line(place.lineno)

    def line(self, number: int) -> Line:
        return number, self.lines[number - 1].strip()[:200]


def _as_definition(node: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef:
    if isinstance(node, ast.Lambda):
        step = ast.copy_location(ast.Return(node.body), node.body)
        return ast.copy_location(altered(fill("def _(): 0"), args=node.args, body=[step]), node)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    body = node.body[1:] if ast.get_docstring(node) is not None else node.body
    return altered(node, body=body or node.body, returns=None)


def source_of(function: FunctionType) -> Source | None:
    """From a file, or from `linecache`, where IPython and the site's pages put each cell."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename)
    try:
        module = ast.parse("".join(lines))
    except (SyntaxError, ValueError):
        return None
    found = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and [*getattr(node, "decorator_list", []), node][0].lineno == code.co_firstlineno
    ]
    return Source(Tree(_as_definition(found[0])), lines) if len(found) == 1 else None


def _closed_over(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # an empty cell
            yield name, cell.cell_contents


def compiled(definition: ast.FunctionDef) -> CodeType:
    return compile(ast.Module([guarded(definition)], []), "<edited>", "exec", dont_inherit=True)


class Program:
    """`given` tells the course's helpers from the student's: they are not to be edited."""

    def __init__(self, function: Callable[..., Any], given: Callable[[Any], object]) -> None:
        self._answer = function
        self._home = getattr(inspect.unwrap(function), "__globals__", {})
        self.namespace = dict(self._home)
        self._functions: dict[Any, Source | None] = {}
        self._used: dict[str, Any] = {}
        self._collect(function, given)
        self.sources = [source for source in self._functions.values() if source]
        self.main = self._functions.get(function) if inspect.unwrap(function) is function else None
        self._code = {source: compiled(source.tree.root) for source in self.sources}

    def _collect(self, value: Any, given: Callable[[Any], object]) -> None:
        function = inspect.unwrap(value) if callable(value) else None
        if not isinstance(function, FunctionType) or function.__globals__ is not self._home:
            return
        if value in self._functions or (value is not self._answer and given(value)):
            return
        source = source_of(function)
        if source and any(
            isinstance(n, ast.Nonlocal) and set(n.names) & set(function.__code__.co_freevars)
            for n in source.tree.nodes
        ):
            source = None  # it cannot be compiled apart from the function around it
        self._functions[value] = source
        self.namespace.update(_closed_over(function))
        for name in (*names_in(function.__code__), *function.__code__.co_freevars):
            if name in self.namespace and name not in self._used:
                self._used[name] = self.namespace[name]
                self._collect(self.namespace[name], given)

    def source_with(self, node: ast.AST) -> Source:
        return next(source for source in self.sources if node in source.tree.parent)

    def scope(
        self, edited: Mapping[Source, CodeType], extras: Mapping[str, Any]
    ) -> tuple[dict[str, Any], Any]:
        """A namespace with its own copy of any data that the answer uses, and the answer in it."""
        namespace = {**self.namespace, **GUARDS, **extras}
        for name, value in self._used.items():
            if not callable(value) and not isinstance(value, ModuleType):
                with suppress(Exception):
                    namespace[name] = copy.deepcopy(value)
        rebuilt = {}
        for old, source in self._functions.items():
            if source:
                defined: dict[str, Any] = {}
                exec(edited.get(source) or self._code[source], namespace, defined)
                rebuilt[id(old)] = defined[source.tree.root.name]
            elif isinstance(old, FunctionType) and old.__globals__ is self._home:
                defaults = copy.deepcopy(old.__defaults__)
                new = FunctionType(old.__code__, namespace, None, defaults, old.__closure__)
                new.__kwdefaults__ = copy.deepcopy(old.__kwdefaults__)
                rebuilt[id(old)] = new
        namespace |= {k: rebuilt[id(v)] for k, v in self._used.items() if id(v) in rebuilt}
        return namespace, rebuilt.get(id(self._answer), self._answer)
