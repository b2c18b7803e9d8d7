"""How many wrong answers get a true diagnosis: python -m benchmarks.diagnosis [FILE] [--all]

The answers in `slips/` are model-written. Each comes with the right answer that it was made from.
The count judges only the lines that a report shows, and takes a known mistake on trust. `--all`
prints every report, to be read beside its slips.
"""

import argparse
import difflib
import linecache
import time
import tomllib
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from textwrap import indent
from typing import Any

from benchmarks import machine
from worked_grader.calls import lending_answers, observe
from worked_grader.catalogue import load_set
from worked_grader.diagnosis import general, limits
from worked_grader.evidence import evidence_for
from worked_grader.exercise import Exercise
from worked_grader.feedback import as_text
from worked_grader.findings import BY_VALUES
from worked_grader.grader import check_in_process, mark_in_process
from worked_grader.marking import Result

SLIPS = Path(__file__).parent / "slips"
# Findings that claim to show where a slip is.
POINTING = ("line", "value", "loop", "several", "part", "error", *BY_VALUES)
A_FACT = "a fact about the result"


def answers_in(path: Path) -> list[dict[str, str]]:
    return list(tomllib.loads(path.read_text("utf-8"))["answer"])


def namespace_with(exercise: Exercise, source: str) -> dict[str, Any]:
    """As in a notebook: the given cells, and then the answer's."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    for number, cell in enumerate([*exercise.master.given, source]):
        name = f"<cell {number}>"
        linecache.cache[name] = len(cell), None, cell.splitlines(keepends=True), name
        exec(compile(cell, name, "exec"), namespace)
    return namespace


def is_right_but_for_float16(exercise: Exercise, source: str, seed: int) -> bool:
    """The answers were written for texts that did not ask for float16."""
    evidence, namespace = evidence_for(exercise, seed), namespace_with(exercise, source)
    with lending_answers(exercise, namespace, lend=True):
        outcomes = observe(exercise, namespace[exercise.name], evidence.cases)
    for i, outcome in enumerate(outcomes):
        if outcome.library or outcome.changed is not None:
            return False
        if not evidence.cases[i].is_float16 and not evidence.is_right(i, outcome):
            return False
    return True


def slip_lines(right: str, wrong: str) -> set[int]:
    """The lines of `wrong` that differ. Where lines were left out, the two on either side."""
    lines: set[int] = set()
    matcher = difflib.SequenceMatcher(None, right.splitlines(), wrong.splitlines())
    for change, _, _, start, end in matcher.get_opcodes():
        if change != "equal":
            lines.update(range(start + 1, end + 1) or (start, start + 1))
    return lines


def judge(result: Result, slip: set[int]) -> str:
    """The most that the diagnosis does for the student."""
    kinds = [kind for kind, _, _ in result.findings]
    shown = {n for kind, _, lines in result.findings if kind in POINTING for n, _ in lines}
    if shown and not shown & slip:
        return "MISLEADING: only other lines"
    verdicts = {
        "a listed mistake": bool(result.mistakes),
        "the line of the slip": bool(shown) and shown <= slip,
        "the line of the slip, among others": bool(shown),
        "an error explained": bool({"shapes", "index", "call"}.intersection(kinds)),
        A_FACT: bool(result.diagnosis),
    }
    return next((verdict for verdict, holds in verdicts.items() if holds), "nothing")


def check_showing_faults(exercise: Exercise, namespace: dict[str, Any], seed: int) -> Result:
    """What a student would be told. A fault that the diagnosis would hide from them is printed."""
    hidden, general.SURPRISES = general.SURPRISES, ()
    try:
        return check_in_process(exercise, namespace, seed)
    except Exception:
        traceback.print_exc()
    finally:
        general.SURPRISES = hidden
    return check_in_process(exercise, namespace, seed)


def measure(path: Path, seed: int, lists: bool, tell: Callable[[str, str], None]) -> None:
    counts: Counter[str] = Counter()
    times, searches, heights, left_out = [], [], [], Counter[str]()
    for number, answer in enumerate(answers_in(path), 1):
        exercise = load_set(answer["set"]).exercises[answer["exercise"]]
        if not lists:
            exercise = replace(exercise, checks=replace(exercise.checks, mistakes=()))
        right = mark_in_process(exercise, namespace_with(exercise, answer["right"]), seed)
        namespace, start = namespace_with(exercise, answer["wrong"]), time.process_time()
        result = check_showing_faults(exercise, namespace, seed)
        taken, slip = time.process_time() - start, slip_lines(answer["right"], answer["wrong"])
        was_right = is_right_but_for_float16(exercise, answer["right"], seed)
        if not was_right or result.status in ("right", "calls the library"):
            verdict = (
                f"the answer is {result.status!r}" if was_right else "its `right` is not right"
            )
            left_out[verdict] += 1
        else:
            # A mistake that the right answer makes too says nothing about the slip.
            of_the_slip = [one for one in result.mistakes if one not in right.mistakes]
            verdict = judge(replace(result, mistakes=of_the_slip), slip)
            counts[verdict] += 1
            times.append(taken)
            searches += [taken] * result.is_unexplained
            heights.append(as_text(result, None).count("\n") + 2)  # with the closing tip
        rows = enumerate(answer["wrong"].splitlines(), 1)
        code = "\n".join(f"{'>' if n in slip else ' '}{n:3} {line}" for n, line in rows)
        said = indent(as_text(result, None), "  | ")
        heading = f"{number}. {exercise.name}: {verdict}, {taken:.2f} s"
        tell(verdict, "\n".join([heading, answer["slip"], code, said, ""]))
    total = counts.total()
    true = total - sum(n for verdict, n in counts.items() if verdict.startswith(("MIS", "nothing")))
    print(f"{path.name}, seed {seed}, on {machine()}")
    for verdict, count in counts.most_common():
        print(f"{count:5} {verdict}")
    for verdict, count in left_out.items():
        print(f"{count:5} left out: {verdict}")
    print(f"A true diagnosis: {true} of {total}, {true / total:.0%}")
    print(f"Of those, more than a fact about the result: {true - counts[A_FACT]}")
    print(f"CPU time of a check: median {median(times):.2f} s, most {max(times):.2f} s")
    print(f"Where the search runs: median {median(searches or [0]):.2f} s")
    print(f"A report: median {median(heights):g} lines, most {max(heights)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=SLIPS / "final.toml")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-lists", action="store_true", help="as if no mistake were listed")
    options = parser.parse_args()

    limits.SECONDS = 600  # the count of steps ends a search, so a busy machine finds the same

    def tell(verdict: str, text: str) -> None:
        if options.all or verdict.startswith("MISLEADING"):
            print(text, flush=True)

    measure(options.file, options.seed, not options.no_lists, tell)


if __name__ == "__main__":
    main()
