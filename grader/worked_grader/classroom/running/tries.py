"""Grading one notebook: as it was written, a second time for whatever fell short, and then why.

The first try runs every cell whole and in order, so each check sees what it showed the student.
The second runs a statement at a time, and can only add to the marks. When those are final, a try
is run once more to diagnose any answer that no known mistake explains. Each run has a new kernel.
"""

from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import get_args

from worked_grader import marking
from worked_grader.classroom.reports import Report
from worked_grader.classroom.running import clues
from worked_grader.classroom.running.examiners import Diagnoser, Examiner, Marker, Try
from worked_grader.classroom.running.kernel import GraderFailed, in_the_kernel
from worked_grader.classroom.running.session import Session, StartAgain
from worked_grader.classroom.running.statements import PASSES, Statement, plan, syntax_fault
from worked_grader.classroom.settings import Settings
from worked_grader.classroom.submissions.notebooks import Cell
from worked_grader.classroom.submissions.written import worth, written_answers
from worked_grader.exercise import ExerciseSet

MAX_FAULTS, MAX_LEFT_OUT = 5, 20  # that are told
OUT_OF_TIME = "was not run, as the notebook had used up its time"
UNREADABLE = ("raised SyntaxError", "raised IndentationError", "raised TabError")


@dataclass
class Log:
    """What went wrong outside the checks."""

    faults: dict[Cell | Statement, str] = field(default_factory=dict)  # each completes "it ..."
    left_out: dict[str, None] = field(default_factory=dict)

    def told(self) -> list[tuple[Cell, str]]:
        """Each fault with its cell. A statement's says more than that of the cell that it is in."""
        stub = "raised NotImplementedError"
        faults = {one: it for one, it in self.faults.items() if it and not it.startswith(stub)}
        exact = {one.cell.number for one in faults if isinstance(one, Statement)}
        found = []
        for piece, fault in faults.items():
            if isinstance(piece, Statement):
                line = piece.source.partition("\n")[0][:80]
                found.append((piece.cell, f"Cell {piece.cell.number}, at “{line}”: it {fault}."))
            elif piece.number not in exact:
                found.append((piece, f"Cell {piece.number}: it {fault}."))
        return sorted(found, key=lambda pair: pair[0].number)


class Runner:
    """Runs one notebook, either way, as often as it is asked to."""

    def __init__(self, cells: list[Cell], chosen: ExerciseSet, settings: Settings) -> None:
        self._session = Session(chosen, settings, any("torch" in cell.source for cell in cells))
        self._cells, self._timeout = cells, settings.timeout
        self._statements = plan(cells, chosen)
        # In each run, code outside the checks gets as long in all as the exercises do.
        self._seconds = settings.timeout * (len(chosen.exercises) + 1)

    async def run(self, one_try: Try, examiner: Examiner, log: Log) -> None:
        self._session.seconds = 0
        from_the_top = self._as_written if one_try == "as written" else self._by_statement
        async with aclosing(self._session):
            while True:
                with suppress(StartAgain):
                    return await from_the_top(examiner, log)

    async def _run_piece(self, piece: Cell | Statement, examiner: Examiner, log: Log) -> str:
        fault = self._session.killers.get(piece)
        if not fault:
            fault = await self._session.run(piece, piece.source, examiner)
        kind, _, message = fault.partition(": ")
        log.faults[piece] = syntax_fault(message) if kind in UNREADABLE else fault
        return fault

    async def _as_written(self, examiner: Examiner, log: Log) -> None:
        session = self._session
        for cell in self._cells:
            if session.seconds >= self._seconds:
                log.faults[cell] = f"{OUT_OF_TIME}, and nor were the cells below it"
                return
            session.left_out = []
            await self._run_piece(cell, examiner, log)
            for command in session.left_out:
                log.left_out[f"Cell {cell.number}: “{command}” was left out."] = None
        await session.check_what_is_wanted(examiner)

    async def _by_statement(self, examiner: Examiner, log: Log) -> None:
        """A statement that lacks a name is tried again later, as its cell may have been moved."""
        session = self._session
        if session.seconds > self._seconds + 3 * self._timeout:  # spent on starting again
            return
        await session.run(None, in_the_kernel("begin_second_try", arrays=session.arrays), examiner)
        waiting = []
        for statement in self._statements:
            if statement.fault:
                log.faults[statement] = statement.fault
            else:
                waiting.append(statement)
        for _ in range(PASSES):
            again = []
            for statement in waiting:
                if session.seconds >= self._seconds and not statement.only_defines:
                    log.faults[statement] = session.killers.get(statement, OUT_OF_TIME)
                    continue
                fault = await self._run_piece(statement, examiner, log)
                if fault.startswith("raised NameError"):
                    again.append(statement)
            if len(again) == len(waiting):
                break
            waiting = again
        await session.check_what_is_wanted(examiner)


async def _first_try(runner: Runner, marker: Marker, log: Log) -> None:
    """A check that came after its own solution was lent gets a run, and a kernel, to itself."""
    await runner.run("as written", marker, log)
    for name in [name for name in marker.wanted if name in marker.postponed]:
        marker.only = name
        await runner.run("as written", marker, Log())
    marker.only = None


async def _diagnose(runner: Runner, marker: Marker, chosen: ExerciseSet, seed: int) -> None:
    for one_try in get_args(Try):
        diagnoser = Diagnoser(marker, one_try, chosen, seed)
        if diagnoser.wanted:
            with suppress(GraderFailed, OSError):  # the marks stand without it
                await runner.run(one_try, diagnoser, Log())


def _at_most(notes: list[str], most: int) -> list[str]:
    if len(notes) <= most:
        return notes
    return [*notes[:most], f"And {len(notes) - most} more like that."]


async def grade_notebook(cells: list[Cell], chosen: ExerciseSet, settings: Settings) -> Report:
    written, cells = written_answers(chosen, cells), [cell for cell in cells if cell.is_code]
    runner, marker, log = Runner(cells, chosen, settings), Marker(chosen, settings), Log()
    await _first_try(runner, marker, log)
    first = dict(marker.best)
    if marker.wanted:
        marker.current_try = "by statement"
        await runner.run("by statement", marker, log)
    await _diagnose(runner, marker, chosen, settings.seed)

    faults, results = log.told(), []
    code = {name: check.code for name, (_, check) in marker.origins.items()}
    for name, result in marker.best.items():
        # An answer whose cell failed was attempted, and the student needs to see why it failed.
        own = [pair for pair in faults if name in pair[0].names]
        if own and result.status == "not attempted":
            result = marking.no_marks(chosen.exercises[name], "did not run", own[0][1])
            code[name] = own[0][0].source
        if not code.get(name):  # Python keeps no source for a cell such as %%time
            defining = [cell.source for cell in cells if name in cell.names]
            code[name] = defining[-1] if defining else ""
        results.append(result)
    said = {note for result in results for note in result.notes}
    notes = _at_most([text for _, text in faults if text not in said], MAX_FAULTS)
    notes += _at_most(list(log.left_out), MAX_LEFT_OUT)
    if saved := [r.exercise for r in results if r.points > first[r.exercise].points]:
        notes.append(f"A second try, a statement at a time, gave more marks to {', '.join(saved)}.")
    errors = [*log.faults.values(), *(r.outputs.get("Yours", "") for r in results)]
    flags = [*clues.missing_packages(errors), *clues.refusals(errors)]
    flags += clues.renamed(cells, chosen, results)
    return Report(
        chosen.name,
        results,
        notes,
        flags=flags,
        code=code,
        worth=worth(chosen),
        written=written,
    )
