"""Syntax trees that are never changed in place: an edited tree shares all else with the old one."""

import ast
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, TypeAlias

Change: TypeAlias = Mapping[ast.AST, Any]  # {old node: a new node, or a list of statements}


def altered(node: Any, **fields: Any) -> Any:
    """A copy of `node` with other values in some of its fields."""
    new = ast.AST.__new__(type(node))
    vars(new).update(vars(node), guarded=None, **fields)  # see `limits.guarded`
    return new


def mapped(node: Any, convert: Callable[[Any], Any]) -> Any:
    """`node` with each child converted. In a list, a child may become several, or none."""
    fields: dict[str, Any] = {}
    for name in node._fields:
        old = getattr(node, name, None)
        if isinstance(old, ast.AST):
            if (new := convert(old)) is not old:
                fields[name] = new
        elif isinstance(old, list):
            items = []
            for item in old:
                new = convert(item) if isinstance(item, ast.AST) else item
                items += new if isinstance(new, list) else [new]
            if items != old:
                fields[name] = items
    return altered(node, **fields) if fields else node


@cache
def _parsed(template: str) -> Any:
    statement = ast.parse(template).body[0]
    return statement.value if isinstance(statement, ast.Expr) else statement


def fill(template: str, **holes: ast.AST) -> Any:
    """The code in `template`, with nodes in place of the names in `holes`."""

    def convert(node: ast.AST) -> Any:
        return holes.get(node.id, node) if isinstance(node, ast.Name) else mapped(node, convert)

    return convert(_parsed(template))


def constant(value: Any) -> ast.Constant:
    return altered(_parsed("0"), value=value)


def statement(value: ast.expr) -> ast.Expr:
    return ast.copy_location(ast.Expr(value), value)


def is_value(node: ast.AST) -> bool:
    """Whether any other expression could stand where `node` stands."""
    special = ast.Starred | ast.Slice | ast.FormattedValue
    reads = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return isinstance(node, ast.expr) and reads and not isinstance(node, special)


def called(node: ast.AST) -> str:
    """The last part of the name that `node` calls, if it is a call."""
    function = getattr(node, "func", None)
    return getattr(function, "attr", None) or getattr(function, "id", "")


def written_to(node: ast.AST) -> ast.Name | None:
    """The variable in which this statement puts a list, or whose contents it changes."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(target, "append" | "extend" | "insert"))):
            pass
        case ast.Assign([target], ast.List() | ast.Tuple() | ast.ListComp()):
            pass
        case ast.AugAssign(target) | ast.Assign([ast.Subscript() as target]):
            pass
        case _:
            return None
    while isinstance(target, ast.Subscript):
        target = target.value
    return altered(target, ctx=ast.Load()) if isinstance(target, ast.Name) else None


def outputs_of(node: ast.AST) -> list[ast.AST]:
    """What a statement assigns, appends or returns. For `x += y` that is the statement itself."""
    match node:
        case ast.AugAssign(ast.Name()):
            return [node]
        case ast.Expr(ast.Call(args=[value])) if written_to(node):
            pass
        case ast.Assign(value=value) | ast.AugAssign(value=value):
            pass
        case ast.Return(ast.expr() as value):
            pass
        case _:
            return []
    return list(value.elts) if isinstance(value, ast.Tuple) else [value]


def _variables(statement: ast.stmt, use: type) -> set[str]:
    """Those that a simple statement reads, with `ast.Load`, or sets, with `ast.Store`."""
    nodes = () if hasattr(statement, "body") else ast.walk(statement)
    names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, use)}
    changed = written_to(statement)
    both = isinstance(statement, ast.AugAssign) or use is ast.Store
    return names | {changed.id} if changed and both else names


class Tree:
    """One function's definition, in which a node can find the way up."""

    def __init__(self, root: ast.FunctionDef) -> None:
        self.root = root
        self.nodes = list(self._walk(root))
        self.parent = {child: n for n in self.nodes for child in ast.iter_child_nodes(n)}

    def _walk(self, node: ast.AST) -> Iterator[Any]:
        yield node
        for child in ast.iter_child_nodes(node):
            if child._fields:  # operators and contexts have none, and are shared
                yield from self._walk(child)
            elif isinstance(child, ast.stmt):
                yield child

    def above(self, node: ast.AST) -> Iterator[Any]:
        while node in self.parent:
            yield (node := self.parent[node])

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(one for one in (node, *self.above(node)) if isinstance(one, ast.stmt))

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        fields = ast.iter_fields(self.parent[statement])
        return next(block for _, block in fields if isinstance(block, list) and statement in block)

    def following(self, statement: ast.stmt) -> ast.stmt | None:
        """The next statement of the same block."""
        block = self.block_of(statement)
        return next(iter(block[block.index(statement) + 1 :]), None)

    def readers(self, statement: ast.stmt) -> list[ast.stmt]:
        """The later statements that read what this one sets."""
        made = _variables(statement, ast.Store)
        later = (n for n in self.nodes if isinstance(n, ast.stmt) and n.lineno > statement.lineno)
        return [one for one in later if made & _variables(one, ast.Load)]

    def next_use(self, statement: ast.stmt) -> list[ast.stmt]:
        """The first of its readers, if any, where the head of an `if` or a loop counts too."""
        made = _variables(statement, ast.Store)
        read = (n for n in self.nodes if isinstance(n, ast.Name) and is_value(n) and n.id in made)
        return [home for n in read if (home := self.statement_of(n)).lineno > statement.lineno][:1]

    def feeders(self, statement: ast.stmt) -> list[ast.stmt]:
        """The earlier statements that set what this one reads."""
        read = _variables(statement, ast.Load)
        others = (n for n in self.nodes if isinstance(n, ast.stmt) and n.lineno < statement.lineno)
        return [one for one in others if read & _variables(one, ast.Store)]

    def setters(self, name: ast.Name) -> list[ast.stmt]:
        """The statements above `name` that bind it, with the loops that do."""
        bound = (n for n in self.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        return [self.statement_of(n) for n in bound if n.id == name.id and n.lineno < name.lineno]

    def unread(self) -> dict[str, int]:
        """The variables that nothing reads, each with a line that sets it."""
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        return {name.id: name.lineno for name in names if name.id not in read}

    def neighbours(self, statement: ast.stmt) -> list[ast.stmt]:
        return self.readers(statement) + self.feeders(statement)

    def changed(self, change: Change, part: ast.AST | None = None) -> Any:
        """The function, or just that part of it, with `change` made."""
        spine = {one for node in change for one in self.above(node)}

        def convert(node: ast.AST) -> Any:
            if node in change:
                return change[node]
            return mapped(node, convert) if node in spine else node

        return convert(part or self.root)
