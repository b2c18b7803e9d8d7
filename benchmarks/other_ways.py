"""Put two or three slips into the answers in exercises/other_ways, for `benchmarks.diagnosis`.

python -m benchmarks.other_ways FILE [--count N] [--seed N]

Those answers share few intermediate values with the solutions, so they show whether a line is
blamed only for being different.
"""

import argparse
import ast
import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.diagnosis import namespace_with
from tools import ROOT
from worked_grader.authoring.mutants import slips_at
from worked_grader.catalogue import load_set, set_names
from worked_grader.diagnosis.trees import Tree
from worked_grader.exercise import Exercise
from worked_grader.grader import mark_in_process

TRIES = 12  # for each slip that is wanted


def other_way(exercise: Exercise) -> str:
    """The set's whole file, with one statement to a line."""
    path = ROOT / "exercises/other_ways" / f"{exercise.lesson}.py"
    return ast.unparse(ast.parse(path.read_text("utf-8"))) + "\n"


def _mutated(source: str, name: str, rng: random.Random) -> Iterator[tuple[int, str, str]]:
    """Slips in a random order: the number of the line, that line with the slip, and the change."""
    definitions = [n for n in ast.parse(source).body if isinstance(n, ast.FunctionDef)]
    trees = [Tree(one) for one in definitions if one.name == name]
    nodes = [node for tree in trees for node in tree.nodes if isinstance(node, ast.expr)]
    slips = [(node, new) for node in nodes for new in slips_at(node, [])]
    rng.shuffle(slips)
    for node, new in slips:
        line = source.splitlines()[node.lineno - 1].encode()
        before, after = line[: node.col_offset].decode(), line[node.end_col_offset :].decode()
        text = f"({ast.unparse(new)})" if isinstance(node, ast.BinOp) else ast.unparse(new)
        yield node.lineno, before + text + after, f"{ast.unparse(node)} -> {ast.unparse(new)}"


def _with_lines(source: str, lines: dict[int, str]) -> str:
    return "".join(f"{lines.get(n, line)}\n" for n, line in enumerate(source.splitlines(), 1))


def with_slips(exercise: Exercise, rng: random.Random) -> dict[str, str] | None:
    """Each slip is on a line of its own, and by itself gives a wrong result and no error."""
    right, wanted = other_way(exercise), rng.choice([2, 2, 3])
    lines: dict[int, str] = {}
    told = []
    for _, (number, line, change) in zip(
        range(TRIES * wanted), _mutated(right, exercise.name, rng), strict=False
    ):
        if number in lines or len(lines) == wanted:
            continue
        namespace = namespace_with(exercise, _with_lines(right, {number: line}))
        result = mark_in_process(exercise, namespace, seed=0, seconds=2)
        if result.status == "wrong" and result.difference:
            lines[number] = line
            told.append(f"Line {number}: {change}.")
    if len(lines) < 2:
        return None
    names = {"set": exercise.lesson, "exercise": exercise.name, "slip": " ".join(told)}
    return names | {"right": right, "wrong": _with_lines(right, lines)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    rng = random.Random(options.seed)
    exercises = [one for name in set_names() for one in load_set(name).exercises.values()]
    rng.shuffle(exercises)
    answers = filter(None, (with_slips(exercise, rng) for exercise in exercises))
    tables = (
        "[[answer]]\n" + "".join(f"{key} = {json.dumps(text)}\n" for key, text in answer.items())
        for _, answer in zip(range(options.count), answers, strict=False)
    )
    options.file.write_text("\n".join(tables), "utf-8")


if __name__ == "__main__":
    main()
