"""Run notebooks as Colab would: python -m tools.checks.like_colab [--all] [--list] [PYTHON]

A new environment gets Colab's versions and none of the book's tools. Each notebook's own set-up
cell installs the library, through a git URL, from this checkout's last commit.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from nbformat import NotebookNode

from tools import ROOT, book_notebooks, masters
from tools.checks.notebook_rules import code_cells
from tools.checks.outside import Environment, environment, installing_from
from tools.repository import Repository, extras_of


def without_pytorch() -> list[Path]:
    """The lessons that can be tried here. `make test` runs those that need PyTorch.

    Colab has PyTorch already. Here a set-up cell would download it, with several GB of CUDA.
    """
    return [path for path in book_notebooks() if "pytorch" not in extras_of(path)]


def for_colab() -> list[Path]:
    """The first lesson, and those that need an extra. The tests run the rest whole in the page."""
    first, *rest = without_pytorch()
    return [first, *(path for path in rest if extras_of(path))]


def check(colab: Environment, paths: list[Path], source: Repository) -> None:
    """Two pips must not run at once. So the notebooks install in turn, and then run in pairs."""
    notebooks = [installing_from(source, path) for path in paths]
    starts: dict[str, NotebookNode] = {}
    for notebook in notebooks:
        set_up, imports = [cell for _, cell in code_cells(notebook)[:2]]
        starts.setdefault(set_up.source, NotebookNode(notebook, cells=[set_up, imports]))
    colab.check_notebooks(starts.values())
    colab.check_notebooks(notebooks, "-n", "2", "--dist", "loadscope")


def main() -> None:
    parser = argparse.ArgumentParser(description="Run notebooks with Colab's versions.")
    parser.add_argument("python", nargs="?", default=sys.executable)
    parser.add_argument("--all", action="store_true", help="every lesson, even if the page runs it")
    parser.add_argument("--list", action="store_true", help="only print which notebooks it runs")
    arguments = parser.parse_args()
    lessons = without_pytorch() if arguments.all else for_colab()
    if arguments.list:
        for path in [*masters(), *lessons]:
            print(path.relative_to(ROOT).as_posix())
        return
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    source = Repository(ROOT.as_uri(), commit)
    with environment(arguments.python) as colab:
        print("With Colab's versions, on", colab.run("python", "--version"), end="", flush=True)
        colab.install("-r", ROOT / "tools" / "checks" / "colab-versions.txt")
        before = set(colab.run("pip", "freeze").splitlines())
        # The sets go first, so that they are tried before any lesson has installed an extra.
        for paths in (masters(), lessons):
            check(colab, paths, source)
        if changed := before - set(colab.run("pip", "freeze").splitlines()):
            sys.exit(f"error: installing the library replaced {sorted(changed)}")


if __name__ == "__main__":
    main()
