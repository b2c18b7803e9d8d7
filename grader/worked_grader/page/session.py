"""One page's Python: a namespace, and the requests of web/src/protocol.ts."""

import gc
import json
import signal
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worked.errors import InputError
from worked_grader import feedback, marking
from worked_grader.calls import lending_answers, still_running
from worked_grader.catalogue import load_set
from worked_grader.exercise import Exercise
from worked_grader.grader import SECONDS, Grader, diagnosed, mark_in_process
from worked_grader.page import cells
from worked_grader.page.lessons.lesson import Lesson
from worked_grader.page.opening import answers_in, as_python
from worked_grader.page.surroundings import earlier_called, import_as_set_up
from worked_grader.sources import source_of

if TYPE_CHECKING:
    from worked_grader.page.playground import Playground

SITE = "./.."  # from a page in exercises/
NO_MAGICS = "The page leaves out lines that begin with % or !."
CRASHED = "crashed Python, as it can by running out of memory or by recursing too deeply"


class Session:
    """`set_alarm(seconds, interval)` has SIGALRM raised, which Pyodide cannot do by itself.

    `leave(json)` gives the page the replies to use should Python never return, or go down.
    """

    def __init__(
        self, set_alarm: Callable[[float, float], None], leave: Callable[[str], None]
    ) -> None:
        def setitimer(which: int, seconds: float, interval: float = 0.0) -> None:
            set_alarm(seconds, interval)

        vars(signal)["setitimer"] = setitimer
        self._namespace: dict[str, Any] = {}
        self._exercise: Exercise | None = None
        self._seed, self._leave = 0, leave

    def answer(self, request: str) -> str:
        arguments = json.loads(request)
        whose, _, name = arguments.pop("do").rpartition(".")
        owner = getattr(self, f"_{whose}") if whose else self
        return json.dumps(getattr(owner, name)(**arguments))

    @cached_property
    def _lesson(self) -> Lesson:
        return Lesson(self._last_words)

    @cached_property
    def _playground(self) -> "Playground":
        from worked_grader.page.playground import Playground  # only one page needs the models

        return Playground(self._last_words)

    def _last_words(
        self, reply_for: Callable[[str], dict[str, Any]], seconds: float = SECONDS
    ) -> None:
        causes = {"overdue": still_running(seconds), "crashed": CRASHED}
        self._leave(json.dumps({why: reply_for(cause) for why, cause in causes.items()}))

    def begin(self, answer: dict[str, Any]) -> dict[str, Any]:
        """Forget every name. `answer` says which exercise comes next."""
        self._namespace.clear()
        gc.collect()
        self._namespace, self._seed = {"__name__": "__main__"}, answer["seed"]
        self._exercise = load_set(answer["set"]).exercises[answer["name"]]
        import_as_set_up(self._exercise, self._namespace)
        grader = Grader(answer["set"], self._namespace, seed=self._seed)
        if (case := answer.get("failingCase")) is not None:
            grader.failing_input = self._exercise.cases(self._seed)[case].arguments
        self._namespace |= {"Grader": Grader, "grader": grader}
        return {"status": "ok", "outputs": []}

    def run(self, label: str, source: str) -> dict[str, Any]:
        self._last_words(cells.stopped)
        python = as_python(source)  # the grader's IPython accepts more than Python does
        reply = cells.run(python, label, self._namespace, SECONDS)
        if python.count("#") > source.count("#"):
            reply["outputs"].insert(0, {"kind": "text", "value": NO_MAGICS})
        return reply

    def call(self, source: str, lend: bool) -> dict[str, Any]:
        """Run a student's own call. With `lend`, the earlier answers are the course's."""
        assert (exercise := self._exercise)
        whose = {"earlier": earlier_called(exercise, self._namespace), "lent": lend}
        with lending_answers(exercise, self._namespace, lend):
            return self.run("your call", source) | whose

    def retry(self, how: str, code: list[dict[str, str]], skip: list[str]) -> dict[str, Any]:
        """Run the whole notebook, less `skip`. The reply names any code that has to be stopped."""
        from worked_grader.page.retries import Culprit, Retry  # few answers need it

        assert self._exercise
        retry = Retry(self._namespace, skip, self._last_words)
        try:
            if how == "whole":
                retry.whole(code)
            else:
                retry.by_statement(code, load_set(self._exercise.lesson))
        except Culprit as culprit:
            return culprit.reply
        return {"status": "ok", "outputs": []}

    def check(
        self, ran: bool, explain: bool = True, beat: float = -1, stopped: str | None = None
    ) -> dict[str, Any]:
        """Mark the answer, whose cell `ran` to its end or did not.

        After a retry, only a result with more points than `beat` is reported, and the code that
        an earlier check `stopped` is not called again.
        """
        assert (exercise := self._exercise)
        if not ran and exercise.name not in self._namespace:
            note = f"The code above stopped before it had defined {exercise.name}."
            return self._report(marking.no_marks(exercise, "did not run", note))
        if self._code() == stopped:
            return {"status": "ok", "outputs": []}
        self._last_words(lambda cause: self._report(marking.stopped(exercise, cause)))
        result = mark_in_process(exercise, self._namespace, self._seed)
        if result.points <= beat:
            return {"status": "ok", "outputs": []}
        if explain:
            self._last_words(lambda _: self._report(result))  # the marks stand, with no diagnosis
            return self._report(diagnosed(result, exercise, self._namespace, self._seed))
        return self._report(result)

    def _code(self) -> str:
        assert (exercise := self._exercise)
        return source_of(exercise.name, self._namespace, without=exercise.earlier)

    def _report(self, result: marking.Result) -> dict[str, Any]:
        points = f"<p><b>{feedback.out_of(result.points, result.max_points)}</b></p>"
        reply: dict[str, Any] = {
            "status": "ok",
            "outputs": [{"kind": "html", "value": feedback.as_html(result, SITE) + points}],
            "points": result.points,
        }
        if result.status == "stopped":
            reply["stopped"] = self._code()
        # A set whose solutions are withheld has none to lend, and its report says what it used.
        if self._exercise and self._exercise.has_solution and result.groups:
            reply["earlier"] = earlier_called(self._exercise, self._namespace)
            reply["lent"] = result.lent
        if result.case is not None:
            names = ", ".join(result.shapes)
            unpack = f"{names} = grader.failing_input" + "[0]" * (len(result.shapes) == 1)
            reply["failing"] = {
                "case": result.case,
                "call": f"{unpack}\n{result.exercise}({names})",
            }
        return reply

    def open(self, set: str, path: str) -> dict[str, Any]:
        try:
            answers, left_out = answers_in(Path(path).read_bytes(), load_set(set))
        except InputError as error:
            return {"status": "error", "outputs": [{"kind": "error", "value": str(error)}]}
        return {"status": "ok", "outputs": [], "answers": answers, "leftOut": left_out}
