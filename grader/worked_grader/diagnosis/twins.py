"""Lines that results cannot tell apart, since a change to one can do the work of one to the other.

A repair shows that its line can be changed to good effect, and not that the slip was made there.
"""

import ast
from collections.abc import Iterable

from worked_grader.diagnosis.trees import Tree
from worked_grader.findings import MAX_LINES, Line


def _links(tree: Tree) -> list[tuple[ast.Name, ast.Name]]:
    """The definition and the use of each variable that has just one of each."""
    mentions: dict[str, list[ast.Name]] = {}
    for node in tree.nodes:
        if isinstance(node, ast.Name):
            mentions.setdefault(node.id, []).append(node)
    return [
        (names[0], names[1])
        for names in mentions.values()
        if [type(name.ctx) for name in names] == [ast.Store, ast.Load]
        if isinstance(tree.statement_of(names[0]), ast.Assign)
    ]


def only_uses(tree: Tree, home: ast.stmt) -> list[ast.AST]:
    """Where the variables that `home` defines are used, for those that are used once."""
    return [use for made, use in _links(tree) if tree.statement_of(made) is home]


def only_definitions(tree: Tree, part: ast.AST) -> list[ast.AST]:
    """Where the variables are defined that are used in `part` and nowhere else."""
    inside = set(ast.walk(part))
    return [made for made, use in _links(tree) if use in inside]


def guard(tree: Tree, home: ast.stmt) -> list[ast.AST]:
    """The test that decides whether `home` runs. A change to a branch can make up for its test."""
    branches = [node for node in tree.above(home) if isinstance(node, ast.If)]
    return [node.test for node in branches[:1]]


def filled(lines: Iterable[Line], more: Iterable[Line]) -> list[Line]:
    """`lines`, with the first of `more` for which a finding has room."""
    shown = set(lines)
    for line in more:
        if len(shown) < MAX_LINES:
            shown.add(line)
    return sorted(shown)
