"""The small changes that can be made to a function. None knows of any one exercise."""

import ast
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations, permutations
from typing import Any, TypeAlias

from worked_grader.diagnosis.trees import (
    Change,
    Tree,
    altered,
    called,
    constant,
    fill,
    is_value,
    outputs_of,
)

Edit: TypeAlias = tuple[list[ast.AST], Change]  # with the nodes that it is made at

_FAMILIES = [
    family.split()
    for family in (
        "sum mean max min std var prod cumsum any all amax amin count_nonzero",
        "max min argmax argmin maximum minimum",
        "sort argsort sorted",
        "exp log log2 log10 log1p exp2 sqrt square abs tanh",
        "sin cos tan tanh",
        "tril triu",
        "zeros ones empty",
        "zeros_like ones_like copy",
        "floor ceil round int float",
        "T mT",
        "size ndim",
        "concatenate stack vstack hstack cat",
        "repeat tile repeat_interleave",
        "append extend",
        "dot outer matmul multiply",
        "reshape transpose swapaxes moveaxis permute",
        "comb perm",
        "logical_and logical_or",
        "isinf isnan isfinite isneginf",
        "cumsum cumprod",
        "array asarray",
        "int float bool",
        "float16 float32 float64",
        "pi e inf nan",
        "keys values items",
        "flip fliplr flipud",
    )
]
_OPERATORS: list[list[type]] = [
    [ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.MatMult],
    [ast.BitAnd, ast.BitOr, ast.BitXor],
    [ast.BitXor, ast.Pow],
    [ast.And, ast.Or],
    [ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq],
    [ast.Is, ast.IsNot],
    [ast.In, ast.NotIn],
]
_REDUCING = {*_FAMILIES[0], *_FAMILIES[1], "norm", "median"}
_AXES = ["axis=-1", "axis=0", "axis=1", "axis=-2", "axis=-3"]
_KEYWORDS = [
    (_REDUCING, [*_AXES, "keepdims=True", *(f"{axis}, keepdims=True" for axis in _AXES)]),
    ({"std", "var"}, ["ddof=1", "correction=0"]),
    ({"sort", "argsort", "sorted"}, ['kind="stable"', "stable=True", "reverse=True"]),
    ({"sort", "argsort"}, ["descending=True"]),
    ({"tri", "tril", "triu", "eye"}, ["k=1", "k=-1"]),
    ({"linspace"}, ["endpoint=False"]),
    ({"enumerate"}, ["start=1"]),
    ({"searchsorted"}, ['side="right"', "right=True"]),
    ({"zeros", "ones", "full", "tri", "eye", "array", "zeros_like", "full_like", "empty_like"},
     ["dtype=bool", "dtype=float", "dtype=int"]),
]  # fmt: skip
_NUMERIC = "array float int"
# The kinds of value that each step can follow, and the step.
_STEPS = [
    (_NUMERIC, "E + 1; E - 1; -E; E * 2; E / 2; E ** 2; E ** 0.5; 1 / E; 1 - E; abs(E)"),
    ("array float", "_like(E).exp(E); _like(E).log(E); E * (E > 0); E * 100; E / 100"),
    ("array float", "E - 1e-6; E + 1e-6; E + 0.0"),
    ("float", "int(E)"),
    ("mask", "~E"),
    ("bool", "not E"),
    ("array mask", "E.T; E.mT; E[:, None]; E[..., None]; E[None]; E[..., None, :]"),
    ("array mask", "E[..., None, :, :]; E[..., ::-1]; E[..., 0]; E.swapaxes(0, 1); E.ravel()"),
    ("array mask", "E.swapaxes(-2, -3); E.sum(); E.sum(-1); E * 1.0; E != 0"),
    ("array", "E.mean(); E.mean(0); E.max(); E * 1; _like(E).asarray(E, dtype=_like(E).float64)"),
    ("array", "E - _like(E).amax(E, axis=-1, keepdims=True); E - E.mean(-1, keepdims=True)"),
    ("array", "E / E.sum(-1, keepdims=True); E.argsort()"),
    ("array mask list", "E[::-1]; E[0]; E[-1]; E[1:]; E[:-1]; len(E)"),
    ("list", "list(E); tuple(E); sorted(E); _like(E).array(E); [x * 1 for x in E]"),
    ("int", "[E]; max(E, 1); max(E, 0)"),
]
_WITH_A_NAME = "E + N; E - N; E * N; E / N; E @ N; E & N"
_AFTER_A_NAME = "N + E; N - E; N / E; N // E"
_WITH_A_SIZE = "E / N; E * N; E / N ** 0.5; E[:N]; E[N:]; E[N]; min(E, N); E // N; E % N"


@dataclass
class Context:
    """What is known of the function from its runs and from its exercise."""

    kinds: dict[ast.AST, set[str]]  # of each expression's values
    reached: set[ast.AST]  # in the cases that fail
    helpers: list[str]  # functions that it could call
    constants: list[Any]  # numbers and strings that the exercise uses
    keys: list[str]  # of the dicts among its arguments


def _others(item: Any, families: Iterable[list[Any]]) -> list[Any]:
    return list(dict.fromkeys(x for one in families if item in one for x in one if x != item))


def _swaps(items: list[Any]) -> Iterator[list[Any]]:
    for a, b in combinations(range(len(items)), 2):
        if len(items) <= 4 or b == a + 1:
            yield [*items[:a], items[b], *items[a + 1 : b], items[a], *items[b + 1 :]]


def _drops(items: list[Any]) -> Iterator[list[Any]]:
    return ([*items[:i], *items[i + 1 :]] for i in range(len(items)))


def literal(node: ast.AST) -> Any:
    """The number or string that `node` spells out, or None."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -value if isinstance(value := literal(node.operand), int | float) else None
    return node.value if isinstance(node, ast.Constant) else None


def moves(tree: Tree, node: ast.stmt) -> Iterator[Edit]:
    """A statement after the next one, or in or out of a block."""
    block, after = tree.block_of(node), tree.following(node)
    if after and not isinstance(node, ast.FunctionDef):
        yield [node, after], {node: after, after: node}
    if isinstance(node, ast.For | ast.While | ast.If):
        if len(node.body) > 1:
            yield [node.body[-1]], {node: [altered(node, body=node.body[:-1]), node.body[-1]]}
        if after:
            yield [after], {node: altered(node, body=[*node.body, after]), after: []}
        if block.index(node) and isinstance(before := block[block.index(node) - 1], ast.Assign):
            yield [before], {before: [], node: altered(node, body=[before, *node.body])}
        if isinstance(first := node.body[0], ast.Assign) and len(node.body) > 1:
            yield [first], {node: [first, altered(node, body=node.body[1:])]}


class Edits:
    def __init__(self, tree: Tree, context: Context) -> None:
        self._tree, self._context = tree, context
        self._born: dict[str, int] = {}
        self._kinds: dict[str, set[str]] = defaultdict(set)
        read = set()
        for node in tree.nodes:
            if isinstance(node, ast.Name) and is_value(node):
                read.add(node.id)
                self._kinds[node.id] |= context.kinds.get(node, set())
            elif isinstance(node, ast.arg | ast.Name):
                name = getattr(node, "id", None) or getattr(node, "arg", "")
                self._born.setdefault(name, tree.statement_of(node).lineno)
        self._unused = [name for name in self._born if name not in read and name != "_"]
        self._unused += self._unread_items()
        self._inner = [n.name for n in tree.nodes[1:] if isinstance(n, ast.FunctionDef)]
        self._nodes = [node for node in tree.nodes[1:] if self._matters(node)]
        self._alike: dict[str, list[ast.AST]] = defaultdict(list)
        for node in self._nodes:
            self._alike[ast.dump(node)].append(node)

    def _unread_items(self) -> list[str]:
        """Such as `weights["o"]`, where other keys of `weights` are read and this one never is."""
        texts = [x for node in self._tree.nodes if isinstance(x := literal(node), str)]
        keys = [key for key in self._context.keys if key not in texts]
        dicts = [name for name, kinds in self._kinds.items() if "dict" in kinds]
        return [f"{name}[{key!r}]" for name in dicts for key in keys][:12]

    def _matters(self, node: ast.AST) -> bool:
        path = [node, *self._tree.above(node)]
        if any(called(one) == "print" or isinstance(one, ast.pattern) for one in path):
            return False
        home = self._tree.statement_of(node)
        return home in self._context.reached or isinstance(home, ast.FunctionDef)

    def _names(self, node: ast.AST, kinds: Iterable[str] = ()) -> list[ast.Name]:
        """The variables that exist where `node` stands, and may be of one of those kinds."""
        line, wanted = self._tree.statement_of(node).lineno, set(kinds)
        return [
            fill(name)
            for name, born in self._born.items()
            if born <= line and name != getattr(node, "id", "_")
            if not wanted or not self._kinds[name] or wanted & self._kinds[name]
        ]

    def _sizes(self, node: ast.AST) -> Iterator[ast.expr]:
        yield from self._names(node, ["int", "float"])
        for name in self._names(node, ["array", "mask", "list"]):
            for template in ("len(N)", "N.shape[-1]", "N.shape[-2]"):
                if template == "len(N)" or self._kinds[name.id] != {"list"}:
                    yield fill(template, N=name)

    def _is_quantity(self, node: ast.AST) -> bool:
        """Whether it is a value that is computed with, and not a function, module or literal."""
        parent = self._tree.parent[node]
        fixed = literal(node) is not None or isinstance(node, ast.Constant | ast.Lambda)
        if not is_value(node) or fixed or getattr(parent, "func", None) is node:
            return False
        return self._context.kinds.get(node) not in ({"other"}, {"dict"})

    def _is_whole(self, node: ast.AST) -> bool:
        home = self._tree.statement_of(node)
        return self._tree.parent[node] is home or node in outputs_of(home)

    def _constants(self, node: ast.AST, value: Any) -> Iterator[Any]:
        pool = self._context.constants
        if isinstance(value, bool):
            yield constant(not value)
        elif isinstance(value, str):
            near = [value[:i] + value[i + 1 :] for i in range(len(value)) if len(value) < 9]
            texts = [*(text for text in pool if isinstance(text, str)), *near, "", " ", "z" + value]
            if "->" in value:  # einsum: one index for another, or two of them exchanged
                letters = sorted(filter(str.isalpha, set(value)))
                texts += [
                    value[:i] + c + value[i + 1 :] for i in range(len(value)) for c in letters
                ]
                texts += map("".join, _swaps(list(value)))
            yield from (constant(text) for text in dict.fromkeys(texts) if text != value)
        elif isinstance(value, int | float):
            numbers = [value + 1, value - 1, -value, 0, 1, -1, 2, -2, -3, -math.inf, float(value)]
            if not isinstance(self._tree.parent[node], ast.keyword | ast.Subscript | ast.Slice):
                numbers += [2 * value, value / 2, 10 * value, value / 10, 1000 * value, math.inf]
                numbers += [value / 1000, *(x for x in pool if not isinstance(x, str))]
            yield from map(constant, {repr(x): x for x in numbers if x is not value}.values())
            yield from self._names(node, ["int", "float"])

    def _calls(self, node: ast.Call) -> Iterator[Any]:
        name = called(node)
        for arguments in (*_swaps(node.args), *_drops(node.args)):
            yield altered(node, args=arguments)
        for keywords in _drops(node.keywords):
            yield altered(node, keywords=keywords)
        options = next(([] for names, _ in _KEYWORDS if name in names), _AXES)
        for text in options + [x for names, texts in _KEYWORDS if name in names for x in texts]:
            new = fill(f"f({text})").keywords
            old = [one for one in node.keywords if one.arg not in {k.arg for k in new}]
            yield altered(node, keywords=old + new)
        for extra in (*self._names(node), constant(1)):
            yield altered(node, args=[*node.args, extra])
        if name in _REDUCING and "axis" in self._born:
            yield altered(node, keywords=fill("f(axis=axis, keepdims=True)").keywords)
        if len(node.args) == 1:
            yield altered(node, args=[constant(1), *node.args])
        yield from (argument for argument in node.args if is_value(argument))
        if isinstance(node.func, ast.Attribute):
            yield node.func.value
            yield from [fill("E[-1]", E=node.func.value)] * (name == "pop")

    def _regrouped(self, node: ast.BinOp) -> Iterator[Any]:
        """The same terms, with the brackets elsewhere."""
        left, right = node.left, node.right
        if isinstance(left, ast.BinOp):
            yield altered(left, right=altered(node, left=left.right))
            yield altered(left, left=altered(node, left=left.left))
        if isinstance(right, ast.BinOp):
            yield altered(right, left=altered(node, right=right.left))
        for side in ("left", "right"):
            if isinstance(inner := getattr(node, side), ast.Call) and inner.args:
                for i, argument in enumerate(inner.args):
                    moved = altered(node, **{side: argument})
                    yield altered(inner, args=[*inner.args[:i], moved, *inner.args[i + 1 :]])

    def _replacements(self, node: Any) -> Iterator[Any]:
        """One name, number, operator or bracket for another, or one part fewer."""
        if (value := literal(node)) is not None:
            if literal(self._tree.parent[node]) is None:
                yield from self._constants(node, value)
            return
        for operator in _others(type(getattr(node, "op", None)), _OPERATORS):
            yield altered(node, op=operator())
        match node:
            case ast.Name(id=name) if getattr(self._tree.parent[node], "func", None) is node:
                names = [*_others(name, _FAMILIES), *self._context.helpers, *self._inner]
                yield from (altered(node, id=other) for other in names if other != name)
            case ast.Name(id=name):
                if name in self._born or not self._context.kinds.get(node):
                    yield from (altered(node, id=other.id) for other in self._names(node))
                yield from (altered(node, id=other) for other in _others(name, _FAMILIES))
                if is_value(node) and self._context.kinds.get(node, set()) & {"int", "float"}:
                    yield from self._constants(node, 1)
            case ast.Constant(value=None):
                yield from (*self._names(node), constant(0))
            case ast.Attribute(attr=name):
                yield from (altered(node, attr=other) for other in _others(name, _FAMILIES))
                if self._is_quantity(node):
                    yield from (node.value, altered(fill("f()"), func=node), constant(0))
            case ast.BinOp():
                yield from (node.left, node.right, altered(node, left=node.right, right=node.left))
                yield from self._regrouped(node)
            case ast.UnaryOp():
                yield node.operand
            case ast.BoolOp():
                yield from node.values
            case ast.Compare(ops=operators):
                for i, old in enumerate(operators):
                    for new in _others(type(old), _OPERATORS):
                        yield altered(node, ops=[*operators[:i], new(), *operators[i + 1 :]])
                yield fill("not E", E=node)
            case ast.IfExp():
                yield from (
                    node.body,
                    node.orelse,
                    altered(node, body=node.orelse, orelse=node.body),
                )
            case ast.Call():
                yield from self._calls(node)
                if len(node.args) == 1 and isinstance(inner := node.args[0], ast.BinOp):
                    yield altered(inner, left=altered(node, args=[inner.left]))
                    yield altered(inner, right=altered(node, args=[inner.right]))
            case ast.Subscript(slice=index):
                if is_value(node):
                    yield from (node.value, fill("E.pop()", E=node.value))
                parts = index.elts if isinstance(index, ast.Tuple) else [index]
                everything = fill("x[:]").slice
                for part in (everything, constant(...), constant(None)):
                    for i in range(len(parts) + 1):
                        elts = [*parts[:i], part, *parts[i:]]
                        yield altered(node, slice=altered(fill("()"), elts=elts))
                for i in range(len(parts)):
                    for part in (
                        everything,
                        constant(...),
                        fill("_like(X).arange(len(X))", X=node.value),
                    ):
                        elts = [*parts[:i], part, *parts[i + 1 :]]
                        yield altered(node, slice=altered(fill("()"), elts=elts))
            case ast.Slice():
                yield altered(node, lower=node.upper, upper=node.lower)
                for end in ("lower", "upper", "step"):
                    old = getattr(node, end)
                    ends = (
                        [None] if old else [constant(1), constant(-1), *self._names(node, ["int"])]
                    )
                    yield from (altered(node, **{end: new}) for new in ends)
                yield from filter(None, (node.lower, node.upper))
            case ast.Tuple(elts=items) | ast.List(elts=items):
                yield from (altered(node, elts=new) for new in (*_swaps(items), *_drops(items)))
            case ast.comprehension(ifs=tests):
                yield from (altered(node, ifs=new) for new in _drops(tests))
        if isinstance(node, ast.stmt):
            yield from self._statements(node)

    def _statements(self, node: ast.stmt) -> Iterator[Any]:
        if not isinstance(node, ast.FunctionDef):
            yield fill("pass")
        match node:
            case ast.Assign(targets=[ast.Name() | ast.Subscript() as target]):
                for sign in "+-*":
                    yield altered(fill(f"x {sign}= 0"), target=target, value=node.value)
            case ast.AugAssign(target=target):
                yield altered(fill("x = 0"), targets=[target], value=node.value)
                value = altered(fill("a + b"), left=altered(target, ctx=ast.Load()), op=node.op)
                yield altered(
                    fill("x = 0"), targets=[target], value=altered(value, right=node.value)
                )
            case ast.Expr(value=value):
                yield fill("return E", E=value)
                if called(value) == "print" and isinstance(value, ast.Call) and value.args:
                    yield fill("return E", E=value.args[0])
                for name in {n.id for n in ast.walk(value) if isinstance(n, ast.Name)}:
                    yield fill(f"{name} = E", E=value)
            case ast.Break() | ast.Continue() | ast.Pass():
                yield from (fill("break"), fill("continue"))
            case ast.If() | ast.While():
                other = ast.While if isinstance(node, ast.If) else ast.If
                yield ast.copy_location(other(node.test, node.body, node.orelse), node)
                yield altered(node, test=fill("E is not None", E=node.test))
                yield node.body
            case ast.Return(value=ast.expr() as value):
                yield from (fill("return E, N", E=value, N=name) for name in self._names(node))

    def _steps(self, node: ast.AST) -> Iterator[Any]:
        """One more step, which needs nothing but this value."""
        if not self._is_quantity(node):
            return
        kinds = self._context.kinds.get(node)
        for allowed, templates in _STEPS:
            if not kinds or kinds & set(allowed.split()):
                yield from (fill(template, E=node) for template in templates.split("; "))
        if not kinds or "array" in kinds:
            yield from (fill(f"{name}(E)", E=node) for name in self._context.helpers)
        if kinds == {"int"} and not isinstance(node, ast.BinOp):
            yield from self._sizes(node)
        for name in self._unused:
            yield fill(name)
            yield from (fill(text, E=node, N=fill(name)) for text in _WITH_A_NAME.split("; "))

    def _terms(self, node: ast.AST) -> Iterator[Any]:
        """One more term or factor, or a variable in place of a whole expression."""
        if isinstance(literal(node), int):
            yield from self._sizes(node)
        if not self._is_quantity(node):
            return
        kinds = self._context.kinds.get(node, set())
        if isinstance(node, ast.Call) and called(node) in ("tri", "tril", "triu", "eye"):
            for a, b in permutations(self._names(node, ["int"]), 2):
                yield altered(node, args=[*node.args, fill("A - B", A=a, B=b)])
        if not isinstance(node, ast.Name):
            yield from self._names(node, kinds)
        for name in self._names(node, [] if kinds - {"int"} else kinds):
            yield from (
                fill(text, E=node, N=name)
                for text in (*_WITH_A_NAME.split("; "), *_AFTER_A_NAME.split("; "))
            )
        if not isinstance(node, ast.Name) or self._is_whole(node):
            for size in self._sizes(node):
                yield from (fill(text, E=node, N=size) for text in _WITH_A_SIZE.split("; "))

    def _twins(self, node: ast.AST) -> Iterator[list[ast.AST]]:
        """The same slip is often made twice, as with one wrong axis in two calls."""
        same = self._alike[ast.dump(node)]
        home = self._tree.statement_of(node)
        for twins in (same, [one for one in same if self._tree.statement_of(one) is home]):
            if len(twins) in (2, 3) and twins[0] is node:
                yield twins

    def _small(self, node: ast.AST) -> Iterator[Change]:
        yield from ({node: new} for new in self._replacements(node))
        if isinstance(node, ast.keyword):
            news = [altered(node, value=new) for new in self._replacements(node.value)]
        elif isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Name):
            news = list(self._replacements(node)) if any(self._twins(node)) else []
        else:
            return
        for twins in dict.fromkeys(map(tuple, self._twins(node))):
            yield from (dict.fromkeys(twins, new) for new in news)

    def of_size(self, size: int, statements: Container[ast.AST]) -> Iterator[Edit]:
        """The edits to those statements: of size 0 replace, 1 add a step, and 2 add a term."""
        for node in self._nodes:
            if self._tree.statement_of(node) not in statements:
                continue
            if size == 0:
                yield from ((list(change), change) for change in self._small(node))
                yield from moves(self._tree, node) if isinstance(node, ast.stmt) else ()
            else:
                whole = self._is_whole(node)  # most often, a term is last
                steps = self._steps(node) if size == 1 else ()
                news = chain(steps, self._terms(node) if size == (1 if whole else 2) else ())
                yield from (([node], {node: new}) for new in news)
