"""A new environment, away from the checkout, in which to try the course as its users get it."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import nbformat
from nbformat import NotebookNode

from tools.repository import Repository, setup_cells, setup_source


class Environment:
    def __init__(self, interpreter: str, folder: Path) -> None:
        self.folder, self._bin = folder, folder / "venv" / "bin"
        subprocess.run([interpreter, "-m", "venv", folder / "venv"], check=True)

    def run(
        self, program: str, *arguments: str | Path, fails: bool = False, typed: str = ""
    ) -> str:
        """All that one of the environment's programs prints. It must end as `fails` says."""
        result = subprocess.run(
            [self._bin / program, *arguments],
            cwd=self.folder,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if bool(result.returncode) != fails:
            sys.exit(f"{result.stdout}\nerror: {result.args} ended with {result.returncode}")
        return result.stdout

    def install(self, *requirements: str | Path) -> None:
        self.run("pip", "install", "--quiet", *requirements)

    def check_notebooks(self, notebooks: Iterable[NotebookNode], *options: str) -> None:
        """Strict nbval, with each notebook alone in a folder. The options are pytest's."""
        parent = Path(mkdtemp(dir=self.folder))
        for number, notebook in enumerate(notebooks):
            (parent / f"{number:02}").mkdir()
            nbformat.write(notebook, parent / f"{number:02}" / notebook.metadata.name)
        nbval = "-q", "--nbval", "--nbval-current-env", "--disable-warnings"
        print(self.run("pytest", *nbval, *options, parent).splitlines()[-1], flush=True)


def installing_from(source: Repository, path: Path) -> NotebookNode:
    """The notebook, with a set-up cell that installs the library from `source`."""
    notebook = nbformat.read(path, as_version=4)
    setup_cells(notebook)[0].source = setup_source(notebook, source)
    notebook.metadata.name = path.name
    return notebook


@contextmanager
def environment(interpreter: str) -> Iterator[Environment]:
    with TemporaryDirectory() as scratch:
        yield Environment(interpreter, Path(scratch))
