"""How a set without solutions marks, beside the full grader: python -m benchmarks.withheld

It takes the model-written answers of `slips/development-4.toml`, right and wrong, which no
recording has seen. Each is marked with its set's earlier exercises right, and then left empty.
"""

import time
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.diagnosis import SLIPS, answers_in, namespace_with
from tools.course import read_course
from tools.edition.recording import SEED
from tools.edition.withholding import write_withheld
from worked_grader.catalogue import load_set, set_from_files, set_id
from worked_grader.exercise import Exercise, ExerciseSet
from worked_grader.grader import mark_in_process


def withheld_sets(folder: Path) -> dict[str, ExerciseSet]:
    sets = {}
    for lesson in read_course().lessons:
        write_withheld(lesson, folder)
        master = folder / lesson.master.relative_to(lesson.root)
        sets[lesson.name] = set_from_files(master, folder / f"exercises/checks/{lesson.stem}.py")
    return sets


def notebook_with(exercise: Exercise, source: str, answered: bool) -> dict[str, Any]:
    master = exercise.master
    earlier = [master.code[name] if answered else master.stub(name) for name in exercise.earlier]
    return namespace_with(exercise, "\n".join([*earlier, source]))


def compare(sets: dict[str, ExerciseSet], answered: bool) -> Counter[str]:
    counts = Counter[str]()
    for answer in answers_in(SLIPS / "development-4.toml"):
        full = load_set(answer["set"]).exercises[answer["exercise"]]
        recorded = sets[set_id(answer["set"])].exercises[answer["exercise"]]
        for source in (answer["right"], answer["wrong"]):
            wanted = mark_in_process(full, notebook_with(full, source, answered), SEED)
            got = mark_in_process(recorded, notebook_with(full, source, answered), SEED)
            counts["answers"] += 1
            counts["same marks"] += got.points == wanted.points
            counts["more marks"] += got.points > wanted.points
            counts["fewer, and told why"] += got.points < wanted.points and "had to call" in str(
                got
            )
            counts["known mistakes named by the full grader"] += bool(wanted.mistakes)
            counts["the same named"] += bool(wanted.mistakes) and got.mistakes == wanted.mistakes
            counts["others named"] += bool(got.mistakes) and got.mistakes != wanted.mistakes
    return counts


def main() -> None:
    with TemporaryDirectory() as scratch:
        start = time.process_time()
        sets = withheld_sets(Path(scratch))
        sizes = [path.stat().st_size / 1e6 for path in Path(scratch).rglob("*.json")]
        print(f"Recorded {len(sizes)} exercises in {time.process_time() - start:.0f} CPU s")
        print(f"MB: {sum(sizes):.1f} in all, median {median(sizes):.2f}, most {max(sizes):.2f}")
        for answered in (True, False):
            print("Earlier exercises", "right:" if answered else "empty:")
            for what, count in compare(sets, answered).items():
                print(f"  {count:4} {what}")


if __name__ == "__main__":
    main()
