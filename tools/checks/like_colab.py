"""Run notebooks as Colab would: python -m tools.checks.like_colab [--all] [--list] [PYTHON]

A new environment gets Colab's versions and none of the book's tools. Each notebook's own set-up
cell installs the library, through a git URL, from this checkout's last commit.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from tools import ROOT, book_notebooks, masters
from tools.checks.outside import environment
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
        colab.check_notebooks(masters(), source)
        colab.check_notebooks(lessons, source)
        if changed := before - set(colab.run("pip", "freeze").splitlines()):
            sys.exit(f"error: installing the library replaced {sorted(changed)}")


if __name__ == "__main__":
    main()
