"""A Jupyter kernel that is killed when it passes a limit of time, memory or output."""

import asyncio
import logging
import math
import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete
from nbformat.v4 import new_code_cell, new_notebook

from worked_grader.batch import records
from worked_grader.calls import MAX_OUTPUT, TOO_MUCH_OUTPUT
from worked_grader.diagnosis import limits

TICK = 0.1  # seconds between looks at a running kernel
GRACE = 5.0  # seconds past the limit for a check to stop its answer itself, which saves the kernel
CRASHED = "crashed the kernel"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# The debugger and the completer are slow to import, and nobody is there to use them.
_LAUNCH = (
    "import sys; sys.modules.update(debugpy=None, jedi=None); "
    "from ipykernel.kernelapp import launch_new_instance; launch_new_instance()"
)
_OPTIONS = (
    "-f",
    "{connection_file}",
    "--HistoryManager.enabled=False",
    "--IPKernelApp.outstream_class=worked_grader.batch.streams.Stream",
)
_QUIET = logging.Logger("worked_grader.kernel", logging.CRITICAL)  # a dead kernel is no news here


class Killed(Exception):
    """The kernel is gone. The message completes "it ...", such as "crashed the kernel"."""


class GraderFailed(Exception):
    """Something went wrong that is no fault of the submission's, and so must give no mark."""


class _Client(NotebookClient):
    """Counts a cell's output, and keeps none of it but the error."""

    output_size = 0
    error = ""

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> None:
        content = msg["content"]
        self.output_size += len(str(content))
        if msg["msg_type"] == "error":
            self.error = f"{content['ename']}: {content['evalue']}"[:300]
        if content.get("execution_state") == "idle":
            raise CellExecutionComplete


class Kernel:
    """This Python's own kernel, whatever the notebook names, working in an empty folder."""

    def __init__(self, folder: Path, memory_mb: int) -> None:
        self.seconds = 0.0  # spent running code, outside the checks
        self.folder, self._memory_mb = folder, memory_mb
        self._free_mb = 0.0  # that the limit does not count
        self._manager = AsyncKernelManager(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(folder / "kernel.json"),
            log=_QUIET,
        )
        assert self._manager.kernel_spec is not None
        self._manager.kernel_spec.argv = [sys.executable, "-c", _LAUNCH, *_OPTIONS]
        # Kernels that start together cannot race for a socket file as they can for a port.
        if os.name == "posix" and len(os.fsencode(folder)) < 90:
            self._manager.transport, self._manager.ip = "ipc", str(folder / "socket")
        self._client = _Client(
            new_notebook(cells=[new_code_cell()]),
            self._manager,
            allow_errors=True,
            record_timing=False,
            log=_QUIET,
        )

    async def start(self) -> None:
        (work := self.folder / "work").mkdir()
        settings = {"IPYTHONDIR": str(self.folder / "ipython"), "PYTHONHASHSEED": "0"}
        await self._client.async_start_new_kernel(
            cwd=work,
            env={**os.environ, **_ONE_THREAD, **settings},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        await self._client.async_start_new_kernel_client()

    async def close(self) -> None:
        if self._client.kc is not None:
            self._client.kc.stop_channels()
        if self._manager.has_kernel:
            await self._manager.shutdown_kernel(now=True)

    def _megabytes(self) -> float:
        with suppress(psutil.Error):
            kernel = psutil.Process(getattr(self._manager.provisioner, "pid", None))
            family = [kernel, *kernel.children(recursive=True)]
            return sum(process.memory_info().rss for process in family) / 1e6
        return 0

    def _cause_of_death(self) -> Exception:
        process = getattr(self._manager.provisioner, "process", None)
        if process is not None and process.poll() == records.CANNOT_WRITE:
            where = self.folder.parent
            return GraderFailed(f"{where} is full, or the limit on a file's size is too low")
        return Killed(CRASHED)

    async def run_for_free(self, source: str, timeout: float) -> str:
        """Run some code whose memory, from now on, is not the student's."""
        before, self._free_mb = self._megabytes(), math.inf
        error = await self.run(source, timeout)
        self._free_mb = self._megabytes() - before
        return error

    async def run(self, source: str, timeout: float) -> str:
        """Run some code, and return the error that it raised, if any. After `Killed`, close.

        Each check that it makes has `timeout` to itself, and so has the rest of the code.
        """
        client, spent = self._client, Counter[tuple[Any, ...]]()
        client.output_size, client.error = 0, ""
        cell = client.nb.cells[0]
        cell.source = source
        running = asyncio.create_task(client.async_execute_cell(cell, 0))
        try:
            # Ticks are counted, and no clock is read, so a pause here costs the student nothing.
            while not (await asyncio.wait([running], timeout=TICK))[0]:
                spent[check := records.busy(self.folder)] += 1
                self.seconds += 0 if check else TICK
                if self._megabytes() - self._free_mb > self._memory_mb:
                    raise Killed(f"used more than {self._memory_mb} MB of memory")
                if client.output_size > MAX_OUTPUT:
                    raise Killed(TOO_MUCH_OUTPUT)
                allowed = limits.SECONDS if check[-1:] == (records.DIAGNOSING,) else timeout
                if spent[check] * TICK > allowed + GRACE * bool(check):
                    raise Killed(f"was still running after {timeout:g} s")
            if running.exception():
                raise self._cause_of_death()
            return client.error
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
