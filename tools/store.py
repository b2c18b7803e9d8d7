"""Run notebooks and store their outputs: python -m tools.store [NOTEBOOK ...]

With no arguments it runs every notebook in book/. A notebook that fails is left as it was.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbval.plugin import coalesce_streams

from tools import book_notebooks
from tools.checks.notebook_rules import is_compared

CELL_SECONDS = 600  # room for a first download of GPT-2


def run(notebook: NotebookNode) -> None:
    """Run it in an empty folder, and put the outputs into its cells."""
    client = NotebookClient(
        notebook, record_timing=False, timeout=CELL_SECONDS, shutdown_kernel="immediate"
    )
    # nbclient would answer widgets as a browser does, and on a busy machine that can hang it.
    client.comm_open_handlers.clear()
    with TemporaryDirectory() as empty:
        client.execute(cwd=empty)


def store(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    run(notebook)
    notebook.metadata.pop("widgets", None)  # with this, the site would fetch scripts to show them
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # What nbval does not compare is not kept: it holds times, paths and random ids.
            cell.outputs = coalesce_streams(cell.outputs) if is_compared(cell) else []
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    nbformat.write(notebook, path)


def main() -> None:
    for path in [Path(argument) for argument in sys.argv[1:]] or book_notebooks():
        print(f"Running {path.name}", flush=True)
        try:
            store(path)
        except (CellExecutionError, CellTimeoutError, DeadKernelError, OSError) as error:
            sys.exit(f"error: {path} was left as it was.\n{error}")


if __name__ == "__main__":
    main()
