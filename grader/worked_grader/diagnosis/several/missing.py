"""Edits that add a statement, for a step that a loop forgets."""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any

from worked_grader.diagnosis.edits import Context, Edit
from worked_grader.diagnosis.trees import Change, Tree, fill, written_to


def _names(node: ast.AST, use: type) -> list[ast.Name]:
    return [n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)]


def _updates(tree: Tree, context: Context, loop: ast.For | ast.While) -> Iterator[Any]:
    """For each variable that is set once, before the loop, and then never changes."""
    changes = Counter(name.id for name in _names(tree.root, ast.Store))
    changes.update(target.id for node in tree.nodes if (target := written_to(node)))
    made = dict.fromkeys(name.id for name in _names(loop, ast.Store))
    for node in tree.nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) if node.lineno < loop.lineno:
                if changes[name] > 1 + bool(written_to(node)):
                    continue
                kinds = context.kinds.get(value, {"int"})  # a constant is not recorded
                if kinds == {"list"}:
                    yield from (fill(f"{name} = {name} + [{other}]") for other in made)
                if kinds == {"int"}:
                    yield fill(f"{name} += 1")
                    yield from (fill(f"{name} += {other}") for other in made)
                yield from (fill(f"{name} = {other}") for other in made)


def _resets(tree: Tree, loop: ast.For | ast.While) -> Iterator[Edit]:
    """What was set before the loop is set again, where the loop has used it up."""
    inside = [node for node in tree.nodes if loop in tree.above(node)]
    ends: list[ast.AST] = [
        node.body[-1] for node in (loop, *inside) if isinstance(node, ast.If) or node is loop
    ]
    growing = {target.id for node in inside if (target := written_to(node))}
    for node in tree.nodes:
        match node:
            case ast.Assign([ast.Name(name)]) if node.lineno < loop.lineno and name in growing:
                yield from (([end], {end: [end, node]}) for end in ends)


def missing_statements(tree: Tree, context: Context, loop: ast.stmt) -> Iterator[Edit]:
    if not isinstance(loop, ast.For | ast.While):
        return
    last = loop.body[-1]
    final: list[ast.AST] = [
        node for node in tree.nodes if isinstance(node, ast.stmt) and last in tree.above(node)
    ]
    for update in _updates(tree, context, loop):
        yield [last, *final][-1:], {last: [last, update]}
    yield from _resets(tree, loop)
    # What the loop was still collecting when it ended is stored as the others were.
    if after := tree.following(loop):
        for node in tree.nodes:
            if isinstance(node, ast.Expr) and written_to(node) and loop in tree.above(node):
                block = tree.parent[node]
                for again in (node, block) if isinstance(block, ast.If) else (node,):
                    yield [after], {after: [again, after]}


def adds_a_statement(change: Change) -> bool:
    return any(isinstance(new, list) and old in new for old, new in change.items())
