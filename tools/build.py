"""Build the site, with warnings as errors: python -m tools.build [--require-python] [FOLDER]

The pages go to FOLDER/_build/html; FOLDER is the checkout by default. With --edition FILE, the site
is that edition of the course, and is built from FOLDER/_build/edition.
"""

import argparse
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from tools import ROOT
from tools.course import read_course
from tools.edition.file import Edition, read_edition
from tools.edition.notes import notes
from tools.edition.staging import STAGED, stage
from tools.repository import Repository, configured
from tools.site import runtime
from worked.errors import InputError


def build(
    out: Path = ROOT,
    source: Path = ROOT,
    require_python: bool = False,
    edition: Edition | None = None,
) -> subprocess.CompletedProcess[str]:
    """Build from nothing, so that no page outlives its source and no warning is remembered away."""
    shutil.rmtree(out / "_build", ignore_errors=True)
    if edition:
        source = stage(edition, out / STAGED).root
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
        "NOTE: repository.url in _config.yml is still a placeholder, so the site has no Colab "
        "buttons.\n      Set it with: make url URL=https://github.com/OWNER/NAME\n"
    )
    return note if repository.is_placeholder else ""


def what_was_built(edition: Edition | None) -> str:
    """So that nobody publishes the full course in the place of an edition."""
    if edition is None:
        return "It is the full course, with every solution."
    lines = [f"It is your edition, with {len(edition.lessons)} of the course's lessons."]
    for note in notes(edition):
        lines.append(textwrap.fill(f"NOTE: {note}", 100, subsequent_indent=" " * 6))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the site.")
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT)
    parser.add_argument(
        "--require-python", action="store_true", help="fail if the pages could not run exercises"
    )
    parser.add_argument("--edition", type=Path, metavar="FILE", help="an edition's TOML file")
    arguments = parser.parse_args()
    out = arguments.folder.resolve()
    try:
        edition = read_edition(arguments.edition, read_course()) if arguments.edition else None
        print("Building the site...", flush=True)
        result = build(out, require_python=arguments.require_python, edition=edition)
    except InputError as error:
        sys.exit(f"error: {error}")
    except runtime.Missing as error:
        sys.exit(f"error: the exercises' Python could not be built: {error}")
    if result.returncode:
        sys.exit(result.stdout)
    print("The site is in", out / "_build" / "html")
    print(what_was_built(edition))
    print(address_note(configured()), end="")


if __name__ == "__main__":
    main()
