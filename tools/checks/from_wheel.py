"""Build the wheel, and use it away from the checkout: python -m tools.checks.from_wheel [PYTHON]

First with no extra, which must be enough for the exercises and the shipped models. Then with the
extras that docs/own-model.md names, for its steps. Then with every extra, for the other commands.
like_colab.py runs the notebooks on an installed copy.
"""

import csv
import shutil
import sys

from tools import ROOT
from tools.checks import own_model
from tools.checks.outside import Environment, environment, installing_from
from tools.course import lesson_named
from tools.repository import configured

MASTER = lesson_named("softmax").master
TRAIN = "train", "dagformer", "--corpus", "text.txt", "--steps", "20", "--out", "run"
GRADE = "grade", MASTER.name, "--out", "marks"
GPT2 = "generate", "distilbert/distilgpt2", "The quick brown fox", "--max-new-tokens", "2"


EXAM = "private/exam"
HANDOUT = "exercises", "handout", EXAM, "--out", "handout"


def expect(words: str, output: str) -> None:
    if words not in output or "Traceback" in output:
        sys.exit(f"error: expected {words!r}, and no traceback, in:\n{output}")


def with_no_extra(env: Environment) -> None:
    (env.folder / "case.txt").write_text("2 0 0 0 0 2 0 0")
    expect("1.73 -0.55 -0.59 -0.59 -0.55 1.73", env.run("worked", "encoder", "case.txt"))
    expect("ROMEO:\n", env.run("worked", "generate", "shakespeare-dagformer", "ROMEO:"))
    (env.folder / "puzzle.txt").write_text("..3. .1.. ...2 4...")
    solve = "worked", "sudoku", "solve", "puzzle.txt", "--with", "trained"
    expect("2431312413424213", env.run(*solve))
    needs = {"train": TRAIN, "grade": GRADE, "pretrained": GPT2, "author": HANDOUT}
    for extra, command in needs.items():
        expect(f'pip install ".[{extra}]"', env.run("worked", *command, fails=True))
    env.install("nbval")
    env.check_notebooks([installing_from(configured(), MASTER)])


def with_your_own_files(env: Environment) -> None:
    env.run("python", "-c", own_model.practice_program())
    for arguments in own_model.commands_from_scratch():
        output = env.run("worked", *arguments, typed=own_model.MESSAGE)
        expect(own_model.EXPECTED[arguments[0]], output)


def with_every_extra(env: Environment) -> None:
    expect("Loss on the test text", env.run("worked", *TRAIN))
    expect("MILLER:", env.run("worked", "generate", "run", "MILLER:"))
    expect("The quick brown foxes", env.run("worked", *GPT2))
    env.run("worked", *GRADE)
    with (env.folder / "marks" / "grades.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    if not float(row["score"]) == float(row["max_score"]) > 0:
        sys.exit(f"error: the solutions did not get full marks: {row}")


def with_your_own_exercises(env: Environment) -> None:
    """One student hands in the master's solution, and one the copy as they were given it."""
    env.run("worked", "exercises", "new", EXAM)
    expect("exam is ready", env.run("worked", "exercises", "prove", EXAM))
    env.run("worked", *HANDOUT)
    if "mean_square =" in (env.folder / "handout" / "exam.ipynb").read_text("utf-8"):
        sys.exit("error: the students' copy holds the solution")
    (env.folder / "class").mkdir()
    for student, folder in {"solved": "private", "blank": "handout"}.items():
        shutil.copy(env.folder / folder / "exam.ipynb", env.folder / "class" / f"{student}.ipynb")
    env.run("worked", "grade", "class", "--private", "private", "--out", "exam")
    env.run("worked", "term", "exam", "--out", "term")
    sheet = (env.folder / "term" / "term.csv").read_text("utf-8")
    expect('"solved","solved",100,', sheet)
    expect('"blank","blank",0,', sheet)


def main() -> None:
    with environment(sys.argv[1] if sys.argv[1:] else sys.executable) as env:
        print("From the wheel, on", env.run("python", "--version"), end="", flush=True)
        env.run("pip", "wheel", "--no-deps", ROOT)
        (wheel,) = env.folder.glob("*.whl")
        shutil.copy(MASTER, env.folder)
        shutil.copy(ROOT / "lib" / "worked" / "data" / "passage.txt", env.folder / "text.txt")
        env.install(wheel)
        with_no_extra(env)
        env.install(f"{wheel}{own_model.extras()}")
        with_your_own_files(env)
        env.install(f"{wheel}[pretrained,train,grade,interpret,author]")
        with_every_extra(env)
        with_your_own_exercises(env)


if __name__ == "__main__":
    main()
