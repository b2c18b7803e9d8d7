"""What web/src/lesson.ts is told about a lesson. Which cells can run is found by running them."""

import hashlib
from typing import Any

from nbformat import NotebookNode

NO_STAND_IN_TAG = "no-stand-in"
NEEDS = {
    "pretrained": "a published model",
    "train": "JAX",
    "interpret": "scikit-learn",
    "pytorch": "PyTorch",
}
_IN_PART = """<p class="wp-elsewhere">Some cells need {needs}, so in this page they keep their
stored output.{stand_in} To run them as they are written, use
{colab}<a href="{own}">your own computer</a>.</p>"""
_STAND_IN = " You can try some of them on the course's own small model."


def stand_ins_of(notebook: NotebookNode) -> dict[str, str]:
    return dict(notebook.metadata.get("worked", {}).get("stand_ins", {}))


def describe_cell(cell: NotebookNode) -> dict[str, Any]:
    digest = hashlib.sha256(cell.source.encode()).hexdigest()[:8]
    return {
        "source": cell.source,
        "slot": f"cell:{cell.id}:{digest}",
        "slow": cell.metadata.get("worked", {}).get("slow", []),
        "fits": NO_STAND_IN_TAG not in cell.metadata.get("tags", []),
    }


def describe(
    name: str,
    notebook: NotebookNode,
    shown: list[tuple[NotebookNode, Any]],
    colab: str | None,
    own_computer: str,
) -> dict[str, Any]:
    """`shown` pairs each code cell with its node, which gets an id here."""
    for number, (_, node) in enumerate(shown, start=1):
        node["ids"].append(f"cell-{number}")
    return {
        "kind": "lesson",
        "name": name,
        "cells": [{"id": node["ids"][0], **describe_cell(cell)} for cell, node in shown],
        "standIns": stand_ins_of(notebook),
        "colab": colab,
        "ownComputer": own_computer,
    }


def what_it_lacks(notebook: NotebookNode, colab: str | None, own_computer: str) -> str:
    """A line for the top of a lesson that needs an extra."""
    extras = notebook.metadata.get("worked", {}).get("extras")
    if not extras:
        return ""
    return _IN_PART.format(
        needs=" or ".join(NEEDS[extra] for extra in extras),
        stand_in=_STAND_IN if stand_ins_of(notebook) else "",
        colab="Colab or " if colab else "",
        own=own_computer,
    )
