"""Which of a notebook's code to run on the second try.

It is run a statement at a time, so that a line that fails takes no definition down with it.
"""

import ast
import platform
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from worked_grader.classroom.submissions.notebooks import Cell
from worked_grader.exercise import ExerciseSet

PASSES = 5  # over the statements that lacked a name
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_NOT_RUN = {"grader", "get_ipython"}  # the last is any % or ! command


@dataclass(frozen=True, eq=False)
class Statement:
    source: str
    cell: Cell
    only_defines: bool = False  # and so takes no time worth counting
    fault: str = ""  # why it cannot be run at all


def syntax_fault(message: str) -> str:
    """The student's Python may be newer, and may have run this very code."""
    return f"has a syntax error in the grader's Python {platform.python_version()} ({message})"


def _parse(source: str) -> tuple[list[ast.stmt], list[str]]:
    """The statements, and the lines that they were read from."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            tree = ast.parse(source)
        except SyntaxError:
            # Only now: the page has no IPython, and there such a cell just cannot be read.
            from IPython.core.inputtransformer2 import TransformerManager

            body = re.sub(r"\A\s*%%(time|capture)\b.*\n", "", source)
            tree = ast.parse(source := TransformerManager().transform_cell(body))
        # Parsing alone does not notice a return outside a function.
        compile(tree, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    return tree.body, source.split("\n")


def _pieces(cell: Cell, names: list[str]) -> list[Cell]:
    """A cell that holds several answers is cut between them, so that each has its own syntax."""
    starts = [m.start() for m in re.finditer(rf"(?m)^def +({'|'.join(names)})\b", cell.source)]
    if len(starts) < 2:
        return [cell]
    try:
        _parse(cell.source)
    except Exception:
        cuts = zip([0, *starts], [*starts, None], strict=True)
        return [Cell(cell.number, cell.source[start:end]) for start, end in cuts]
    return [cell]


def _names_in(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}


class _WithoutChecksOrMagics(ast.NodeTransformer):
    """Turns those lines into `pass`, even under an `if` or a `try`. Functions are left alone."""

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Expr | ast.Assign) and _names_in(node.value) & _NOT_RUN:
            return ast.Pass()
        return node if isinstance(node, (*_DEFINITIONS, ast.expr)) else self.generic_visit(node)


def _is_needed(node: ast.AST, names: list[str]) -> bool:
    """A line that only looks at a result cannot change an answer."""
    if isinstance(node, ast.Expr):
        shows = _names_in(node) & {"print", "display", *names}
        return isinstance(node.value, ast.Call) and not shows
    if isinstance(node, ast.While) and isinstance(node.test, ast.Constant):
        return any(not isinstance(line, ast.Pass) for line in node.body)  # or it only spins
    return not isinstance(node, ast.Assert | ast.Pass)


def _statements(cell: Cell, names: list[str]) -> Iterator[Statement]:
    try:
        nodes, lines = _parse(cell.source)
        for node in map(_WithoutChecksOrMagics().visit, nodes):
            if isinstance(node, ast.FunctionDef):  # as it was typed, since feedback quotes it
                first = min([node.lineno, *(part.lineno for part in node.decorator_list)])
                yield Statement("\n".join(lines[first - 1 : node.end_lineno]), cell, True)
            elif _is_needed(node, names):
                constant = isinstance(node, ast.Assign) and not any(
                    isinstance(part, ast.Call) for part in ast.walk(node)
                )
                yield Statement(ast.unparse(node), cell, constant or isinstance(node, _DEFINITIONS))
    except SyntaxError as error:
        lines = cell.source.split("\n")
        text = (error.text or lines[min(error.lineno or 1, len(lines)) - 1]).strip()
        yield Statement(text, cell, fault=syntax_fault(error.msg))
    except Exception as error:  # such as nesting too deep for the parser
        yield Statement(cell.source, cell, fault=f"cannot be read ({type(error).__name__})")


def _is_stub(statement: Statement) -> bool:
    if statement.fault or not statement.source.startswith("def "):
        return False
    (function,), _ = _parse(statement.source)
    assert isinstance(function, ast.FunctionDef)
    body = function.body[bool(ast.get_docstring(function)) :]
    return [*map(ast.unparse, body)] == ["raise NotImplementedError()"]


def plan(cells: list[Cell], exercise_set: ExerciseSet) -> list[Statement]:
    """The set's given code, and then the student's own, in the notebook's order."""
    names = list(exercise_set.exercises)
    given = [s for code in exercise_set.master.given for s in _statements(Cell(0, code), [])]
    repeated = {statement.source for statement in given}
    own = [
        statement
        for cell in cells
        for piece in _pieces(cell, names)
        for statement in _statements(piece, names)
        if statement.source not in repeated
    ]
    # An answer may be in a cell of its own, and a stub further down must not replace it.
    return given + sorted(own, key=lambda statement: not _is_stub(statement))
