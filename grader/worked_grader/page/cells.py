"""Running one cell as a notebook would, and collecting what it shows."""

import ast
import builtins
import io
import linecache
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from worked_grader.calls import MAX_OUTPUT, TOO_MUCH_OUTPUT, Stopped
from worked_grader.timers import time_limit

MOST_TEXT = 10_000  # characters of one cell that are shown
MOST_PICTURES = 20
CUT = "\n[The rest of the output is left out.]"
_OUR_FOLDER = str(Path(__file__).parent)


class StdinNotImplementedError(RuntimeError):
    """Named as Jupyter's is, which the checks know."""

    __module__ = "builtins"


def _no_input(prompt: str = "") -> str:
    raise StdinNotImplementedError("the page has no keyboard input: pass the value as an argument")


class _Outputs(io.TextIOBase):
    """What a cell prints and displays, in order, up to the limits."""

    def __init__(self, pictures: bool) -> None:
        self.items: list[dict[str, str]] = []
        self._written, self._pictures = 0, MOST_PICTURES if pictures else 0

    def write(self, text: str) -> int:
        room = MOST_TEXT - self._written
        self._written += len(text)
        if text and room >= 0:
            if not self.items or self.items[-1]["kind"] != "text":
                self.items.append({"kind": "text", "value": ""})
            self.items[-1]["value"] += text[:room] + CUT * (len(text) > room)
        if self._written > MAX_OUTPUT:
            raise Stopped(TOO_MUCH_OUTPUT)
        return len(text)

    def display(self, *values: Any) -> None:
        for value in values:
            if self._pictures and hasattr(type(value), "_repr_html_"):
                self._pictures -= 1
                self.items.append({"kind": "html", "value": str(value._repr_html_())})
            else:
                self.write(f"{value!r}\n")


def parse(source: str, filename: str) -> ast.Module:
    # Tracebacks and the diagnosis both read a function's lines from here.
    linecache.cache[filename] = (len(source), None, f"{source}\n".splitlines(True), filename)
    tree: Any = compile(source, filename, "exec", ast.PyCF_ONLY_AST)
    compile(tree, filename, "exec")  # some errors of syntax show only now, such as a stray return
    return ast.Module(tree.body, [])


def evaluate(statement: ast.stmt, filename: str, namespace: dict[str, Any]) -> Any:
    """Run a statement, and give its value if it is an expression."""
    if isinstance(statement, ast.Expr):
        return eval(compile(ast.Expression(statement.value), filename, "eval"), namespace)
    exec(compile(ast.Module([statement], []), filename, "exec"), namespace)
    return None


def _execute(source: str, filename: str, namespace: dict[str, Any]) -> Any:
    """The value of the last line, if that is an expression."""
    tree = parse(source, filename)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, filename, "exec"), namespace)
    value = evaluate(last, filename, namespace) if last else None
    return None if source.rstrip().endswith(";") else value


def _traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [one for one in report.stack if not one.filename.startswith(_OUR_FOLDER)]
    text = "".join(report.format()).rstrip()
    half = MOST_TEXT // 2
    return text if len(text) <= MOST_TEXT else f"{text[:half]}\n[...]\n{text[-half:]}"


def stopped(cause: object) -> dict[str, Any]:
    message = {"kind": "error", "value": f"Your code was stopped: it {cause}."}
    return {"status": "stopped", "outputs": [message]}


def run(source: str, label: str, namespace: dict[str, Any], seconds: float) -> dict[str, Any]:
    """A `Reply`, as web/src/protocol.ts defines it. All that an answer shows is text."""
    return shown_by(lambda: _execute(source, f"<{label}>", namespace), seconds, pictures=False)


def shown_by(execute: Callable[[], Any], seconds: float, pictures: bool) -> dict[str, Any]:
    """A `Reply` with what `execute` prints and displays, and then its value or its error."""
    shown = _Outputs(pictures)
    reply: dict[str, Any] = {"status": "ok", "outputs": []}
    vars(builtins).update(display=shown.display, input=_no_input)  # as a Jupyter kernel does
    try:
        with redirect_stdout(shown), redirect_stderr(shown), time_limit(seconds):
            if (value := execute()) is not None:
                shown.display(value)
    except Stopped as cause:
        reply = stopped(cause)
    except MemoryError:
        reply = stopped("ran out of memory")
    except BaseException as error:
        reply = {"status": "error", "outputs": [{"kind": "error", "value": _traceback(error)}]}
    return reply | {"outputs": shown.items + reply["outputs"]}
