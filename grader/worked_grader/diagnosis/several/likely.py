"""The few edits that undo the commonest slips. They are cheap enough to try everywhere first."""

import ast
import math
from collections.abc import Iterator
from typing import Any

from worked_grader.diagnosis.edits import Context, Edit, literal, moves
from worked_grader.diagnosis.several.missing import missing_statements
from worked_grader.diagnosis.trees import (
    Tree,
    altered,
    called,
    constant,
    fill,
    is_value,
    outputs_of,
)

_OPERATORS = [
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    (ast.And, ast.Or),
    (ast.BitAnd, ast.BitOr),
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Lt, ast.Gt),
    (ast.LtE, ast.GtE),
    (ast.Eq, ast.NotEq),
    (ast.In, ast.NotIn),
]
_NAMES = [
    ("min", "max"),
    ("minimum", "maximum"),
    ("argmin", "argmax"),
    ("sum", "mean"),
    ("any", "all"),
    ("log", "log2"),
    ("zeros", "ones"),
    ("append", "extend"),
]
_SORTING = ("sort", "sorted", "argsort")


def _partners(item: object, pairs: list[Any]) -> list[Any]:
    return [b for pair in pairs for a, b in (pair, pair[::-1]) if a == item]


def _rewritten(node: Any) -> Iterator[Any]:
    yield from (altered(node, op=op()) for op in _partners(type(vars(node).get("op")), _OPERATORS))
    match node:
        case ast.Compare(ops=[old]):
            yield from (altered(node, ops=[op()]) for op in _partners(type(old), _OPERATORS))
        case ast.Name(name):
            yield from (altered(node, id=other) for other in _partners(name, _NAMES))
        case ast.Attribute(attr=name):
            yield from (altered(node, attr=other) for other in _partners(name, _NAMES))
        case ast.BinOp(left, _, right):
            yield from (left, right, altered(node, left=right, right=left))
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Call(keywords=keywords) if called(node) in _SORTING:
            others = [one for one in keywords if one.arg != "reverse"]
            turned = fill("f(reverse=True)").keywords if others == keywords else []
            yield altered(node, keywords=others + turned)
            yield from (altered(node, args=[fill("-E", E=first)]) for first in node.args[:1])
        case ast.Call(ast.Attribute(attr="pop"), arguments):
            yield altered(node, args=[] if arguments else [constant(0)])
        case ast.Constant(float(value)) if value in (0, 1):
            yield constant(1 - value)
        case ast.Assign([target]):
            yield altered(fill("x += 0"), target=target, value=node.value)
        case ast.AugAssign(target, op, value) if not isinstance(op, ast.Sub):
            yield altered(fill("x = 0"), targets=[target], value=value)
        case ast.Break() | ast.Continue():
            yield from (fill("break"), fill("continue"), fill("pass"))


def _finished(node: ast.AST, kinds: set[str], ignored: list[str]) -> Iterator[Any]:
    """A statement's value with a last step: a copy, or the use of a parameter that has none."""
    if isinstance(node, ast.Name) and kinds & {"array", "mask", "list"}:
        yield fill("E.copy()", E=node)
    for name in ignored:
        yield from (fill(f"E {sign} {name}", E=node) for sign in "+*/")


def likely_edits(tree: Tree, context: Context, home: ast.stmt) -> Iterator[Edit]:
    kinds = context.kinds
    names = {n.id: kinds[n] for n in tree.nodes if isinstance(n, ast.Name) and n in kinds}
    # A variable that is set and never read is often the one that a later line should have used.
    unused = [name for name, line in tree.unread().items() if line < home.lineno and name != "_"]
    mentioned = {n.id for n in tree.nodes if isinstance(n, ast.Name)}
    ignored = [one.arg for one in tree.root.args.args if one.arg not in mentioned]
    for node in (n for n in tree.nodes[1:] if tree.statement_of(n) is home):
        news = list(_rewritten(node))
        if type(value := literal(node)) is int and literal(tree.parent[node]) is None:
            news += [constant(value + 1), constant(value - 1)]
        elif is_value(node) and kinds.get(node) == {"int"}:
            news += [fill("E + 1", E=node), fill("E - 1", E=node)]
        if value == 0 and called(tree.parent[node]) in ("where", "full", "full_like"):
            news.append(constant(-math.inf))
        if isinstance(node, ast.Name) and kinds.get(node, {"other"}) != {"other"}:
            alike = (name for name in names if names[name] == kinds[node] and name != node.id)
            news += [altered(node, id=name) for name in alike]
        if isinstance(node, ast.Name | ast.Attribute | ast.Call) and is_value(node):
            news += map(fill, unused if kinds.get(node, {"other"}) != {"other"} else ())
        if node in outputs_of(home) and is_value(node):
            news += _finished(node, kinds.get(node, set()), ignored)
        yield from (([node], {node: new}) for new in news)
    yield from moves(tree, home)
    yield from missing_statements(tree, context, home)
