"""Check the decimals in the text of notebooks.

    python -m tools.checks.prose_numbers [--tie] [NOTEBOOK ...]

Each is tied to one number in a cell near it, which must round to it, sign and all. The ties are in
the metadata of the text's cell. --tie makes those that are missing or broken, and prints each new
one beside its sentence, for the author to read. The rules are in
docs/contributing/lessons.md.
"""

import argparse
import ast
import doctest
import math
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode

from tools import book_notebooks, masters
from tools.checks.notebook_rules import is_compared, syntax_tree
from tools.checks.numerals import Number, around, claims, numbers, readings

BEFORE, AFTER = 3, 2  # how many cells with numbers in them are near


class Evidence(NamedTuple):
    tie: str  # its cell's id, and its place among that cell's numbers
    readings: tuple[Number, ...]
    line: str

    def backs(self, claim: re.Match[str]) -> bool:
        return any(one.backs(other) for one in self.readings for other in readings(claim))


Found = Iterator[tuple[tuple[Number, ...], str]]


def _literals(node: ast.AST, sign: int = 1) -> Found:
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        if (value := Decimal(repr(node.value))).is_finite():
            yield (Number(sign * value, Decimal(0)),), f"the literal on line {node.lineno}"
        return
    negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
    for child in ast.iter_child_nodes(node):
        yield from _literals(child, -1 if negated else 1)


def _in_text(text: str) -> Found:
    for line in text.splitlines():
        yield from ((tuple(readings(match)), line.strip()) for match in numbers(line))


def _in_cell(cell: NotebookNode) -> Found:
    for expression in cell.metadata.get("worked", {}).get("sums", []):
        yield (Number(Decimal(eval(expression, vars(math).copy())), Decimal(0)),), expression
    if cell.cell_type != "code" or not is_compared(cell) or cell.execution_count is None:
        return
    for output in cell.outputs:
        if output.output_type == "stream":
            yield from _in_text(output.text)
        elif list(output.get("data", {})) == ["text/plain"]:
            yield from _in_text(output.data["text/plain"])
    if cell.metadata.get("nbgrader", {}).get("solution"):  # the tests run an answer's example
        docstring = cell.source.partition('"""')[2].partition('"""')[0]
        for example in doctest.DocTestParser().get_examples(docstring):
            yield from _in_text(example.source + example.want)
    yield from _literals(syntax_tree(cell))


def evidence(cell: NotebookNode) -> list[Evidence]:
    return [Evidence(f"{cell.id}:{i}", *found) for i, found in enumerate(_in_cell(cell))]


def prose(cell: NotebookNode) -> str:
    """A cell's Markdown. An answer's is the reason that goes with it."""
    is_text = cell.cell_type == "markdown"
    return str(cell.source if is_text else cell.metadata.get("worked", {}).get("why", ""))


def _ties(cell: NotebookNode) -> list[str]:
    return str(cell.metadata.get("worked", {}).get("ties", "")).split()


def _with_candidates(
    notebook: NotebookNode, found: list[list[Evidence]]
) -> Iterator[tuple[int, NotebookNode, list[Evidence]]]:
    """Each cell with what may back its text: nearest first, then what earlier text is tied to."""
    cells, said = notebook.cells, list[Evidence]()
    for i, cell in enumerate(cells):
        code = [j for j, it in enumerate(found) if it and cells[j].cell_type == "code" and j != i]
        near = [i, *[j for j in code if j < i][-BEFORE:], *[j for j in code if j > i][:AFTER]]
        nearby = [one for j in sorted(near, key=lambda j: abs(j - i)) for one in found[j]]
        yield i + 1, cell, nearby + said
        said += [one for one in nearby if one.tie in _ties(cell)]


def unbacked(notebook: NotebookNode, found: list[list[Evidence]] | None = None) -> Iterator[str]:
    """A message, with its place, for each decimal that its tie does not back.

    `found` is each cell's evidence, if that is known already.
    """
    found = found or [evidence(cell) for cell in notebook.cells]
    for place, cell, candidates in _with_candidates(notebook, found):
        text = prose(cell)
        for claim, its in zip(claims(text), [*_ties(cell), *[""] * len(text)], strict=False):
            if not any(one.tie == its and one.backs(claim) for one in candidates):
                line = text.count("\n", 0, claim.start()) + 1
                backed = any(one.backs(claim) for one in candidates)
                fault = "no tie holds (see --tie) for" if backed else "nothing near it backs"
                yield f"cell {place}, line {line}: {fault} {claim[0]} in {around(text, claim)}"


def exact_first(backers: list[Evidence], claim: re.Match[str]) -> list[Evidence]:
    """The very same digits are likelier to be meant than a number that rounds to them."""
    exact = readings(claim)[0]
    return sorted(
        backers, key=lambda one: (one.readings[0].value != exact.value, one.readings[0] != exact)
    )


def tie(notebook: NotebookNode) -> Iterator[str]:
    """Tie what can be tied, keeping the ties that hold, and describe each new one."""
    found = [evidence(cell) for cell in notebook.cells]
    for place, cell, candidates in _with_candidates(notebook, found):
        text, ties = prose(cell), []
        for claim, old in zip_longest(claims(text), _ties(cell)[: len(claims(text))]):
            backers = exact_first([one for one in candidates if one.backs(claim)], claim)
            backers.sort(key=lambda one: one.tie != old)
            ties.append(backers[0].tie if backers else "none")
            if backers and ties[-1] not in _ties(cell):
                yield f"cell {place}: {claim[0]} in {around(text, claim)} is from {backers[0].line}"
        notes = cell.metadata.pop("worked", {}) | {"ties": " ".join(ties)}
        if notes := {name: value for name, value in notes.items() if name != "ties" or value}:
            cell.metadata["worked"] = notes


def main() -> None:
    parser = argparse.ArgumentParser(description="Check the decimals in notebooks' text.")
    parser.add_argument("notebooks", nargs="*", type=Path, help="the course's own, by default")
    parser.add_argument("--tie", action="store_true", help="make the ties that are missing")
    arguments, faults = parser.parse_args(), []
    for path in arguments.notebooks or [*book_notebooks(), *masters()]:
        notebook = nbformat.read(path, as_version=4)
        if arguments.tie:
            print(*(f"{path.name}: {line}\n" for line in tie(notebook)), sep="", end="")
            nbformat.write(notebook, path)
        faults += [f"{path}: {fault}" for fault in unbacked(notebook)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
