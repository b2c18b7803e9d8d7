"""Where each public name is defined."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from tools.public_names import public_modules


@dataclass(frozen=True)
class Place:
    """A definition. `name` is as it is in its module, such as "softmax" or "Layout.token"."""

    module: str
    line: int
    name: str


@cache
def source(module: str) -> str:
    """A module's text. It is not imported, so that the site can be built without JAX."""
    package, *inner = module.split(".")
    path = Path(str(files(package)), *inner)
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return path.read_text(encoding="utf-8")


def _definitions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, int]]:
    for node in body:
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                yield prefix + node.name, min(n.lineno for n in (node, *node.decorator_list))
                if isinstance(node, ast.ClassDef):
                    yield from _definitions(node.body, f"{prefix}{node.name}.")
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield prefix + name, node.lineno


@cache
def definitions(module: str) -> dict[str, int]:
    """The line on which each of a module's own names is defined."""
    return dict(_definitions(ast.parse(source(module)).body))


@cache
def _origins(module: str) -> dict[str, tuple[str, str]]:
    imports = [node for node in ast.parse(source(module)).body if isinstance(node, ast.ImportFrom)]
    return {n.asname or n.name: (i.module or "", n.name) for i in imports for n in i.names}


def locate(module: str, name: str) -> Place | None:
    """Follow a name through any re-exports to its definition. `inspect` cannot, for a constant."""
    if name in definitions(module):
        return Place(module, definitions(module)[name], name)
    first, dot, rest = name.partition(".")
    origin, original = _origins(module).get(first, ("", ""))
    return locate(origin, original + dot + rest) if origin.startswith("worked") else None


@cache
def _all_of(module: str) -> list[str]:
    for node in ast.parse(source(module)).body:
        match node:
            case ast.Assign([ast.Name("__all__")], names):
                return list(ast.literal_eval(names))
    return []


def exported() -> list[tuple[str, str]]:
    """Each public module with each of its names."""
    return [(module, name) for module in public_modules() for name in _all_of(module)]
