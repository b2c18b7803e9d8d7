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
from worked_grader.calls import still_running
from worked_grader.catalogue import load_set
from worked_grader.exercise import Exercise
from worked_grader.grader import SECONDS, Grader, diagnosed, mark_in_process
from worked_grader.page import cells
from worked_grader.page.lessons.lesson import Lesson

if TYPE_CHECKING:
    from worked_grader.page.playground import Playground

LESSON_SECONDS = 120.0  # for one cell. There is no BLAS here, and a lesson may run a whole model
SITE = "./.."  # from a page in exercises/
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
        self._exercise: Exercise | None = None  # none in a lesson
        self._seed, self._leave = 0, leave

    @property
    def _seconds(self) -> float:
        return SECONDS if self._exercise else LESSON_SECONDS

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
        self, reply_for: Callable[[str], dict[str, Any]], seconds: float | None = None
    ) -> None:
        causes = {"overdue": still_running(seconds or self._seconds), "crashed": CRASHED}
        self._leave(json.dumps({why: reply_for(cause) for why, cause in causes.items()}))

    def begin(self, answer: dict[str, Any] | None = None) -> dict[str, Any]:
        """Forget every name. `answer` says which exercise comes next, if this is not a lesson."""
        self._namespace.clear()
        gc.collect()
        self._namespace, self._exercise = {"__name__": "__main__"}, None
        if answer:
            self._exercise = load_set(answer["set"]).exercises[answer["name"]]
            self._seed = answer["seed"]
            grader = Grader(answer["set"], self._namespace, seed=self._seed)
            if (case := answer.get("failingCase")) is not None:
                grader.failing_input = self._exercise.cases(self._seed)[case].arguments
            self._namespace |= {"Grader": Grader, "grader": grader}
        return {"status": "ok", "outputs": []}

    def run(self, label: str, source: str) -> dict[str, Any]:
        self._last_words(cells.stopped)
        return cells.run(source, label, self._namespace, self._seconds, not self._exercise)

    def check(self, ran: bool) -> dict[str, Any]:
        """Mark the answer, whose cell `ran` to its end or did not."""
        assert (exercise := self._exercise)
        if not ran and exercise.name not in self._namespace:
            note = f"The code above stopped before it had defined {exercise.name}."
            return self._report(marking.no_marks(exercise, "did not run", note))
        self._last_words(lambda cause: self._report(marking.stopped(exercise, cause)))
        result = mark_in_process(exercise, self._namespace, self._seed)
        self._last_words(lambda _: self._report(result))  # the marks stand, with no diagnosis
        return self._report(diagnosed(result, exercise, self._namespace, self._seed))

    def _report(self, result: marking.Result) -> dict[str, Any]:
        points = f"<p><b>{feedback.out_of(result.points, result.max_points)}</b></p>"
        reply: dict[str, Any] = {
            "status": "ok",
            "outputs": [{"kind": "html", "value": feedback.as_html(result, SITE) + points}],
            "points": result.points,
        }
        if result.case is not None:
            names = ", ".join(result.shapes)
            unpack = f"{names} = grader.failing_input" + "[0]" * (len(result.shapes) == 1)
            reply["failing"] = {
                "case": result.case,
                "call": f"{unpack}\n{result.exercise}({names})",
            }
        return reply

    def open(self, set: str, path: str) -> dict[str, Any]:
        from worked_grader.page.opening import answers_in  # few visits need it

        try:
            answers, left_out = answers_in(Path(path).read_bytes(), load_set(set))
        except InputError as error:
            return {"status": "error", "outputs": [{"kind": "error", "value": str(error)}]}
        return {"status": "ok", "outputs": [], "answers": answers, "leftOut": left_out}
