"""What an answer finds around it in a notebook."""

import ast
from typing import Any

from worked_grader.exercise import Exercise
from worked_grader.sources import names_in, own_function, used_by


def import_as_set_up(exercise: Exercise, namespace: dict[str, Any]) -> None:
    """The page has no set-up cell, but in the download an answer can use what that imports."""
    for statement in ast.parse(exercise.master.setup).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            exec(ast.unparse(statement), namespace)


def earlier_called(exercise: Exercise, namespace: dict[str, Any]) -> list[str]:
    """The earlier exercises that an answer names, itself or through its helpers."""
    named = set[str]()
    for value in used_by(exercise.name, namespace, without=exercise.earlier).values():
        if function := own_function(value, namespace):
            named.update(names_in(function.__code__))
    return [name for name in exercise.earlier if name in named]
