"""Grading many submissions, several at a time."""

import asyncio
import hashlib
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from worked.errors import InputError
from worked_grader.catalogue import CHECKS, blaming, load_set, set_names
from worked_grader.classroom.gradebook.assignment import Assignment
from worked_grader.classroom.gradebook.decisions import apply_overrides
from worked_grader.classroom.gradebook.folder_sets import FolderSets
from worked_grader.classroom.gradebook.history import History
from worked_grader.classroom.gradebook.marks import Marks, mark_class
from worked_grader.classroom.gradebook.overrides import Override
from worked_grader.classroom.gradebook.penalties import Extension, apply_penalty
from worked_grader.classroom.gradebook.results import WAITING, Entry, Graded, Joined, with_report
from worked_grader.classroom.gradebook.same_set import check_named_set, check_new_files
from worked_grader.classroom.output import version_2
from worked_grader.classroom.output.folder import Folder, Outcome
from worked_grader.classroom.output.stored import Stored
from worked_grader.classroom.reports import Report
from worked_grader.classroom.running.kernel import GraderFailed
from worked_grader.classroom.running.probe import prove_confinement
from worked_grader.classroom.running.tries import grade_notebook
from worked_grader.classroom.settings import Settings
from worked_grader.classroom.submissions.finding import Submission
from worked_grader.classroom.submissions.notebooks import identify, sets_named
from worked_grader.classroom.submissions.written import worth
from worked_grader.evidence import evidence_for
from worked_grader.exercise import ExerciseSet
from worked_grader.links import published_site


def prove(chosen: ExerciseSet, seed: int) -> None:
    """Find a fault in the checks now, and not in every student's marks."""
    for exercise in chosen.exercises.values():
        with blaming(f"the checks of {chosen.name}/{exercise.name}"):
            evidence = evidence_for(exercise, seed)
        for mistake in exercise.checks.mistakes:
            if not evidence.possible((mistake,)):
                print(
                    f"warning: {chosen.name}/{exercise.name}: the edits of {mistake.headline!r} "
                    "do not fit the master's answer, so that mistake cannot be named",
                    file=sys.stderr,
                )


def site_of(chosen: ExerciseSet, settings: Settings) -> str | None:
    return settings.site or published_site(chosen.master)


def sort_into_sets(
    submissions: Sequence[Submission], private: Path | None, wanted: str | None = None
) -> Iterator[ExerciseSet | Report]:
    """For each submission its set, or a report that says why it has none."""
    sets = [load_set(name, private) for name in set_names(private)]
    required = load_set(wanted, private) if wanted else None
    for submission in submissions:
        try:
            if submission.problem:
                yield Report(problem=submission.problem)
            elif required and required.name in sets_named(submission.cells, sets):
                yield required  # whatever else it holds
            else:
                yield identify(submission.cells, sets)
        except InputError as error:
            yield Report(problem=str(error))


def _key(submission: Submission, chosen: ExerciseSet, settings: Settings) -> str:
    """Changes if anything does that could change the grade."""
    parts = repr((submission, settings)).encode(), *(file.read_bytes() for file in chosen.files)
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _edition(chosen: ExerciseSet) -> str:
    """Changes when the course changes its checks of this set, and not when an instructor does."""
    ours = [file.read_bytes() for file in chosen.files if file.parent == CHECKS]
    return hashlib.sha256(ours[0]).hexdigest() if ours else ""


def _ungraded(chosen: ExerciseSet, failure: str) -> Report:
    return Report(chosen.name, failure=failure, worth=worth(chosen))


async def _work(
    queue: Sequence[tuple[int, Submission, ExerciseSet]],
    settings: Settings,
    jobs: int,
    done: Callable[[int, Report], None],
) -> None:
    waiting = iter(queue)

    async def worker() -> None:
        for i, submission, chosen in waiting:
            try:
                report = await grade_notebook(submission.cells, chosen, settings)
            except Exception as error:  # whatever happens to one submission, the rest are graded
                cause = error if isinstance(error, GraderFailed | OSError) else repr(error)
                report = _ungraded(chosen, f"the grader failed: {cause}")
            done(i, report)

    workers = asyncio.gather(*(worker() for _ in range(jobs)))
    with suppress(NotImplementedError, RuntimeError):  # on Windows, or off the main thread
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, workers.cancel)
    await workers


@dataclass
class ClassRun:
    """One run of `worked grade`. Whatever is wrong with its inputs is found when it is made."""

    out: Path
    stored: Stored  # what the earlier runs left
    joined: Joined
    settings: Settings
    assignment: Assignment
    overrides: Sequence[Override]
    extensions: Sequence[Extension]
    replace_marks: bool = False  # those in the export that this folder did not write

    def __post_init__(self) -> None:
        private = self.settings.private
        kept = [entry for entry in self.stored.entries if not entry.removed]
        self._known = FolderSets(kept, private)
        self.assignment = self._known.renamed(self.assignment)
        earlier = self._known.renamed(self.stored.assignment)
        self.stored = replace(self.stored, assignment=earlier)
        name = self.assignment.set_name
        self.submissions = self.joined.submissions
        self.reports: dict[int, Report] = {}  # of the submissions that this run has dealt with
        self._required = self._set_to_hand_in(self.assignment)
        self._sets: dict[int, ExerciseSet] = {}
        check_named_set(kept, self.stored.assignment.set_name, name, self.out)

        problems = {}
        for i, found in enumerate(sort_into_sets(self.submissions, private, name)):
            if isinstance(found, Report):
                problems[i] = found
            else:
                self._sets[i] = self._known.as_begun(found)
        notebooks = [(self.entry_of(i), chosen.name) for i, chosen in self._sets.items()]
        check_new_files(kept, name, notebooks, self.out)
        for chosen in set(self._sets.values()):
            prove(chosen, self.settings.seed)

        self._before = mark_class(kept, self.assignment, self._required)
        self._history = self._history_so_far()
        for i in range(len(self.submissions)):
            self._put(i, problems.get(i) or _ungraded(self._sets[i], WAITING))
        marks = self.marks()
        self._history = replace(self._history, decisions=marks.decisions)
        if self.replace_marks:
            self._history = self._history.giving_up(list(marks.by_student))
        if marks.book and marks.rows and not any(row.student for row in marks.rows):
            raise InputError(
                f"no file matches a student in {self.assignment.export_name}, an export of "
                f"{marks.book.platform.name}. The first is {marks.rows[0].entry.name!r}. Is this "
                "the right class, and do the files have the names that the platform gave them?"
            )

    def _set_to_hand_in(self, assignment: Assignment) -> Report | None:
        if assignment.set_name is None:
            return None
        chosen = load_set(assignment.set_name, self.settings.private)
        return _ungraded(self._known.as_begun(chosen), "")

    def _history_so_far(self) -> History:
        """The folder's history, with what a fresh export adds to it."""
        earlier, history = self.stored.assignment, self.stored.history
        if history is None:
            required = self._set_to_hand_in(earlier)
            entries = self.stored.entries
            history = version_2.read_history(entries, earlier, required, self.overrides, self.out)
        book = self.assignment.gradebook
        if book and (self.assignment.export != earlier.export or book.column != history.column):
            history = history.seeing(book)
        return history

    def entry_of(self, i: int) -> Entry:
        """The entry of this run's i-th submission."""
        return self.joined.entries[self.joined.places[i]]

    @property
    def failures(self) -> dict[int, str]:
        return {i: report.failure for i, report in self.reports.items() if report.failure}

    def _put(self, i: int, report: Report) -> None:
        """A mark is never given up for the lack of a new one."""
        if report.failure != WAITING:
            self.reports[i] = report
        entry = self.entry_of(i)
        if report.failure and entry.report.results:
            return
        graded = Graded(report, self.settings.seed, site=None, edition="")
        if chosen := self._sets.get(i):
            graded = replace(graded, site=site_of(chosen, self.settings), edition=_edition(chosen))
        entry = with_report(entry, self.submissions[i], graded, self.joined.run)
        self.joined.entries[self.joined.places[i]] = entry

    def marks(self) -> Marks:
        marks = mark_class(self.joined.entries, self.assignment, self._required)
        apply_overrides(marks, self.overrides, self._history.decisions, self._before)
        apply_penalty(marks, self.assignment, self.extensions)
        return marks

    def grade(self, jobs: int) -> Outcome:
        """After an interruption there are fewer reports than submissions."""
        folder, queue = Folder(self.out, self.settings, self.assignment), []
        keys = {i: _key(self.submissions[i], it, self.settings) for i, it in self._sets.items()}
        for i, chosen in self._sets.items():
            if kept := folder.unfinished.get(keys[i]):
                self._put(i, kept)
            else:
                queue.append((i, self.submissions[i], chosen))

        def done(i: int, report: Report) -> None:
            self._put(i, report)
            if not report.failure:
                folder.keep(keys[i], report)
            if folder.is_behind(len(self.reports)):
                folder.show(self.marks())
            bar.update()

        if queue:
            prove_confinement(self.settings)
        folder.begin(self.joined.entries, self._history)
        total = len(self.submissions)
        bar = tqdm(
            total=total, initial=len(self.reports), desc="Grading", unit="file", disable=not total
        )
        with bar, suppress(KeyboardInterrupt, asyncio.CancelledError):
            asyncio.run(_work(queue, self.settings, jobs, done))
        whole = len(self.reports) == total
        return folder.finish(self.joined.entries, self.marks(), self._history, whole)
