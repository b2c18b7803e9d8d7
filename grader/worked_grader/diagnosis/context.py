"""What the runs of an answer, and its exercise, tell of the edits that are worth trying."""

import ast
from collections.abc import Iterator
from typing import Any

from worked_grader.diagnosis.edits import Context, literal
from worked_grader.diagnosis.recording import Run, kind
from worked_grader.diagnosis.trials import Trials
from worked_grader.values import leaves


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _keys(item)


def context_of(trials: Trials, runs: list[Run], case: int) -> Context:
    exercise = trials.exercise
    kinds: dict[ast.AST, set[str]] = {}
    for node, value in (note for run in runs for note in run.notes):
        kinds.setdefault(node, set()).add(kind(value))
    answer = list(ast.walk(ast.parse(exercise.master.code[exercise.name])))
    names = dict.fromkeys(node.id for node in answer if isinstance(node, ast.Name))
    helpers = [name for name in names if callable(trials.program.namespace.get(name))]
    own = [node for source in trials.program.sources for node in source.tree.nodes]
    arguments = trials.evidence.cases[case].arguments
    keys = list(dict.fromkeys(_keys(arguments)))
    constants = [literal(node) for node in answer + own]
    constants += [*keys, *(x for x in leaves(arguments) if isinstance(x, str))]
    constants = [x for x in constants if isinstance(x, int | float | str) and len(str(x)) < 12]
    reached = {node for run in runs for node in run.reached}
    return Context(kinds, reached, helpers, list(dict.fromkeys(constants)), keys)
