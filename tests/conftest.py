import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from worked_commands import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module", autouse=True)
def _quick_compilation():
    """Tiny models spend their time compiling. These flags cut that to a tenth, and slow the steps.

    XLA reads them once, when it is first used. Lessons train for longer, so they go without.
    """
    flags = "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XLA_FLAGS", flags)
        yield


@pytest.fixture(scope="module", autouse=True)
def _quick_garbage_collection():
    """What earlier tests have loaded stays, so the garbage collector need not search it again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_input(monkeypatch):
    """The page's Python replaces `input` for good. Here that lasts for one test."""
    monkeypatch.setattr("builtins.input", input)


@pytest.fixture(scope="session")
def reference():
    """The cases in a file of tests/reference, by its name."""
    folder = Path(__file__).with_name("reference")
    return lambda name: json.loads((folder / f"{name}.json").read_bytes())["cases"]


@pytest.fixture(scope="session")
def unavailable():
    """Skip a test for want of something that a machine may lack. CI may lack nothing."""
    return lambda reason: (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def published(unavailable):
    """The name of a model on the hub, once its files are here."""
    from worked.errors import InputError
    from worked.models import download

    def fetch(name):
        try:
            download(name)
        except InputError as error:
            unavailable(str(error))
        return name

    return fetch


@pytest.fixture
def worked(monkeypatch, capsys):
    """Run the command in this process: (its error or exit status, what it printed)."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["worked", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def worked_command():
    """Run `worked` in a process of its own, and see that it shows no traceback."""

    def run(*arguments, stdin=b"", env=None):
        result = subprocess.run(
            [sys.executable, "-m", "worked", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            env=os.environ | {"PYTHONUTF8": "1"} | (env or {}),
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert "Traceback" not in result.stderr
        return result

    return run
