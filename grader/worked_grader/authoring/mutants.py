"""Putting slips into a solution, and finding those that the checks would meet only by luck."""

import ast
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from worked.errors import InputError
from worked_grader.checks import Arguments, Group
from worked_grader.diagnosis.trees import Tree, altered, fill, mapped, statement
from worked_grader.exercise import Exercise, fixed_draw
from worked_grader.values import first_difference, plain

POOL = 120  # draws of each group on which a slip is tried
RISK = 1e-4  # of a student's draws all missing it

_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq, ast.GtE, ast.LtE],
    ast.NotEq: [ast.Eq, ast.Gt, ast.Lt],
}
_PAIRS = [("max", "min"), ("sum", "mean"), ("any", "all"), ("maximum", "minimum"), ("mT", "T")]
_NAMES = dict(_PAIRS) | {b: a for a, b in _PAIRS[:-1]}


def slips_at(node: ast.AST, variables: list[str]) -> Iterator[ast.AST]:
    """What might stand in the node's place: another operator, number or name, or a step fewer."""
    match node:
        case ast.BinOp(left, op, right):
            yield from (altered(node, op=other()) for other in _OPERATORS.get(type(op), []))
            yield from (left, right)
        case ast.Compare(ops=[op]):
            yield from (altered(node, ops=[other()]) for other in _OPERATORS.get(type(op), []))
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(value=int(value)) if not isinstance(value, bool):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(value=float(value)) if value:
            yield from (ast.Constant(float(f"{value * by:g}")) for by in (10, 0.1))
        case ast.Call(func, args, keywords):
            for dropped in keywords:
                yield altered(node, keywords=[other for other in keywords if other is not dropped])
            yield from (first for first in args[:1] if not isinstance(first, ast.Starred))
            if isinstance(func, ast.Attribute):
                yield func.value
        case ast.Attribute(value, name):
            yield from [altered(node, attr=_NAMES[name])] if name in _NAMES else []
            yield from [value] if name in ("T", "mT") else []
        case ast.Name(name) if name in _NAMES:
            yield ast.Name(_NAMES[name])
        case ast.Name(name, ast.Load()) if name in variables:
            yield from (ast.Name(other) for other in variables if other != name)
        case ast.Subscript(value, ctx=ast.Load()):
            yield value
        case ast.Assign() | ast.AugAssign() | ast.If() | ast.Break():
            yield ast.Pass()


def _counting(node: ast.AST) -> Any:
    """`node` with each loop counting its turns, so that no mutant runs for ever."""
    new = mapped(node, _counting)
    turn = statement(fill("_turn()"))
    return altered(new, body=[turn, *new.body]) if isinstance(new, ast.While) else new


def _defined(exercise: Exercise, tree: ast.AST) -> Callable[..., Any]:
    turns: Iterator[int] = iter(())
    namespace = exercise.answer.__globals__ | {"_turn": lambda: next(turns)}
    exec(ast.unparse(ast.fix_missing_locations(tree)), namespace)

    def mutant(*arguments: Any) -> Any:
        nonlocal turns
        turns = iter(range(1000))
        return namespace[exercise.name](*arguments)

    return mutant


def mutants(exercise: Exercise, more: bool = False) -> dict[str, Callable[..., Any]]:
    """The solution with one slip, under the name "old -> new". `more` mixes up variables too."""
    found: dict[str, Callable[..., Any]] = {}
    tree = ast.parse(exercise.master.code[exercise.name])
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    if not (function := functions.get(exercise.name)):  # a class, say
        return {}
    if ast.get_docstring(function) is not None:
        function.body = function.body[1:]
    stored = [node for node in ast.walk(tree) if isinstance(getattr(node, "ctx", 0), ast.Store)]
    own = {node.id for node in stored if isinstance(node, ast.Name)}
    variables = sorted(own.union(exercise.parameters)) if more else []
    places = Tree(function)
    for step in function.body:
        for node in ast.walk(step):
            for new in slips_at(node, variables):
                name = " -> ".join(ast.unparse(one).split("\n")[0] for one in (node, new))
                while name in found:
                    name += " again"
                found[name] = _defined(exercise, _counting(places.changed({node: new})))
    return found | dict(_ignoring_a_setting(exercise))


def _ignoring_a_setting(exercise: Exercise) -> Iterator[tuple[str, Callable[..., Any]]]:
    """The solution with one number or flag always as it is in the first case that has it."""
    settings: dict[int, Any] = {}
    for case in exercise.cases(seed=0):
        for place, value in enumerate(case.arguments):
            if isinstance(value, int | float | str):
                settings.setdefault(place, value)
    for place, value in settings.items():

        def mutant(*arguments: Any, place: int = place, value: Any = value) -> Any:
            kept = (value if i == place else old for i, old in enumerate(arguments))
            return exercise.answer(*kept)

        yield f"{exercise.parameters[place]} -> a constant", mutant


def wrong_answers(exercise: Exercise, more: bool = False) -> dict[str, Callable[..., Any]]:
    """The mutants, and the known mistakes."""
    found, name = mutants(exercise, more), exercise.name
    for i, mistake in enumerate(exercise.checks.mistakes):
        with suppress(InputError, SyntaxError):  # its edits do not fit, which the proof reports
            found[f"{mistake.headline} ({i})"] = exercise.master.answers(name, [mistake])[name]
    return found


def _protected(value: Any) -> Any:
    """`value` with its arrays read-only, so that writing to one fails, and its lists copied."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    elif isinstance(value, dict):
        return {key: _protected(item) for key, item in value.items()}
    return [*map(_protected, value)] if isinstance(value, list) else value


def judge(exercise: Exercise, arguments: Arguments) -> Callable[[Any], bool]:
    """A function that says whether an answer fails this case, much faster than marking does."""

    @np.errstate(all="ignore")
    def outcome(answer: Callable[..., Any]) -> Any:
        try:
            return plain(answer(*map(_protected, arguments)))
        except Exception as error:
            return {"raised": type(error).__name__}

    expected, tolerance = outcome(exercise.answer), exercise.checks.tolerance
    return lambda answer: bool(first_difference(expected, outcome(answer), tolerance))


def groups_failed(
    exercise: Exercise, answers: dict[str, Any], seeds: Sequence[int]
) -> dict[str, list[set[str]]]:
    """For each wrong answer, the titles of the groups that it fails on each seed."""
    failed: dict[str, list[set[str]]] = {name: [set() for _ in seeds] for name in answers}
    for place, seed in enumerate(seeds):
        for case in exercise.cases(seed):
            fails = judge(exercise, case.arguments)
            for name, answer in answers.items():
                if case.group.title not in failed[name][place] and fails(answer):
                    failed[name][place].add(case.group.title)
    return failed


def seeds_needed(exercise: Exercise, group: Group, answers: dict[str, Any]) -> dict[int, list[str]]:
    """A few seeds whose draws meet every slip that is left to luck, each with its slips."""
    pool = [judge(exercise, fixed_draw(group, seed)) for seed in range(POOL)]
    fixed = [judge(exercise, arguments) for arguments in group.examples]
    fixed += [judge(exercise, fixed_draw(group, seed)) for seed in group.seeds]
    lucky = {}
    for name, answer in answers.items():
        if any(fails(answer) for fails in fixed) or all(fails(answer) for fails in pool[:15]):
            continue
        met = [seed for seed, fails in enumerate(pool) if fails(answer)]
        shares = np.bincount(np.array(met, dtype=int) % 3, minlength=3) / (POOL / 3)
        if met and math.prod(1 - shares[3 * i // group.draws] for i in range(group.draws)) > RISK:
            lucky[name] = met
    needed = {}
    while counts := Counter(seed for met in lucky.values() for seed in met):
        best = min(counts, key=lambda seed: (-counts[seed], seed % 3, seed))
        needed[best] = [name for name, met in lucky.items() if best in met]
        lucky = {name: met for name, met in lucky.items() if best not in met}
    return needed
