"""Build the site, with warnings as errors: python -m tools.build [--require-python] [FOLDER]

The pages go to FOLDER/_build/html; FOLDER is the checkout by default.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from tools import ROOT
from tools.repository import Repository, configured
from tools.site import runtime


def build(
    out: Path = ROOT, source: Path = ROOT, require_python: bool = False
) -> subprocess.CompletedProcess[str]:
    """Build from nothing, so that no page outlives its source and no warning is remembered away."""
    shutil.rmtree(out / "_build", ignore_errors=True)
    note = ""
    try:
        runtime.add_to(out / "_build" / "html", source)
    except runtime.Missing as error:
        if require_python:
            raise
        note = f"NOTE: the pages can be read, but cannot run exercises or lessons: {error}\n"
    # With -c, Python looks in its working folder first, and so finds tools.site.sphinx_extension.
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [str(source), "--path-output", str(out), "-W", "-n", "--keep-going"]
    result = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    print(note, end="")
    return result


def address_note(repository: Repository) -> str:
    """Not one of Sphinx's warnings, since those stop the build and a fresh clone must build."""
    note = (
        "NOTE: repository.url in _config.yml is still a placeholder, so the Colab buttons lead "
        "nowhere.\n      Set it with: make url URL=https://github.com/OWNER/NAME\n"
    )
    return note if repository.is_placeholder else ""


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the site.")
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT)
    parser.add_argument(
        "--require-python", action="store_true", help="fail if the pages could not run exercises"
    )
    arguments = parser.parse_args()
    out = arguments.folder.resolve()
    print("Building the site...", flush=True)
    try:
        result = build(out, require_python=arguments.require_python)
    except runtime.Missing as error:
        sys.exit(f"error: the exercises' Python could not be built: {error}")
    if result.returncode:
        sys.exit(result.stdout)
    print("The site is in", out / "_build" / "html")
    print(address_note(configured()), end="")


if __name__ == "__main__":
    main()
