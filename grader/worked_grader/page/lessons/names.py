"""The global names that a cell assigns and uses, which is how cells depend on one another."""

import ast
import dis
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple


class Names(NamedTuple):
    assigned: set[str]
    used: set[str]
    modules: set[str]  # those that it imports


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of the functions and classes inside it too."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def names_in(tree: ast.Module) -> Names:
    """Python's compiler has already told the global names from the local ones, so we ask it."""
    instructions = list(_instructions(compile(tree, "<cell>", "exec")))

    def arguments_of(*operations: str) -> set[str]:
        return {one.argval for one in instructions if one.opname in operations}

    return Names(
        assigned=arguments_of("STORE_NAME", "STORE_GLOBAL"),
        used=arguments_of("LOAD_NAME", "LOAD_GLOBAL"),
        modules=arguments_of("IMPORT_NAME"),
    )
