"""worked exercises"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worked.errors import InputError, require

if TYPE_CHECKING:  # the grader is imported only when one of these commands runs
    from worked_grader.authoring.proof import Proof
    from worked_grader.exercise import Exercise, ExerciseSet

FIRST_FUNCTION = "root_mean_square"

app = typer.Typer(help="Write, prove and hand out exercises of your own.", no_args_is_help=True)
Set = Annotated[Path, typer.Argument(metavar="FOLDER/NAME", help="The set, such as private/exam.")]


def _master(path: Path) -> Path:
    """A set may be given with the ending of either of its files, or with none."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a set in it, as in {path / 'exam'}")
    name = path.stem if path.suffix in (".ipynb", ".py") else path.name
    return path.with_name(f"{name}.ipynb")


@app.command()
def new(
    path: Set,
    functions: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FUNCTION]...", help="A function's name for each exercise."),
    ] = None,
) -> None:
    """Write a set that works, to change into your own: a master notebook and its checks."""
    require("nbformat", "author")
    from worked_grader.authoring.starter import write_set

    master = _master(path)
    write_set(master, functions or [FIRST_FUNCTION])
    print(f"Wrote {master}: the text, the solutions and the points.")
    print(f"Wrote {master.with_suffix('.py')}: the inputs and the known mistakes.")
    print(f"Change both, and then run: worked exercises prove {master.with_suffix('')}")


@app.command()
def add(
    path: Set,
    name: Annotated[str, typer.Argument(help="The function's name, or the question's id.")],
    written: Annotated[
        bool, typer.Option("--written", help="A question in words, which you mark yourself.")
    ] = False,
) -> None:
    """Add an exercise to a set. Close the master in Jupyter first."""
    require("nbformat", "author")
    from worked_grader.authoring.starter import add_to_set

    master = _master(path)
    add_to_set(master, name, written)
    changed = [master] if written else [master, master.with_suffix(".py")]
    print(f"Added {name} to {' and '.join(map(str, changed))}.")


def _load(path: Path) -> "ExerciseSet":
    """A set of the instructor's own, or by its name alone one of the course's."""
    from worked_grader.catalogue import find_set, load_set

    master = _master(path)
    if master.exists() or master.with_suffix(".py").exists():
        return load_set(master.stem, master.parent.resolve())
    if len(path.parts) == 1 and find_set(path.name):
        return load_set(path.name)
    raise InputError(f"there is no {master}. To start one, run: worked exercises new {path}")


def _tell(exercise: "Exercise", proof: "Proof") -> None:
    if proof.faults:
        print(f"{exercise.name}: FAILED")
    else:
        count = len(exercise.checks.mistakes)
        print(f"{exercise.name}: proved")
        print(f"  The solution gets {exercise.points:g} of {exercise.points:g}, and the stub 0.")
        print(f"  Known mistakes that lose marks and are recognised: {count} of {count}.")
        print(f"  Wrong answers whose marks depend on the seed: 0 of {proof.wrong_answers}.")
    for fault in proof.faults:
        print(f"  {fault.rstrip('.')}.")
    if proof.uncaught:
        print("  These changes to the solution keep full marks. If one is wrong, add an input:")
        print("".join(f"    {slip}\n" for slip in proof.uncaught), end="")


@app.command()
def prove(
    path: Set,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Also try answers that mix up two variables.")
    ] = False,
) -> None:
    """Show that the solutions pass, the stubs fail, and each known mistake is recognised.

    It also puts slips into each solution, to show that their marks do not depend on the seed.
    """
    from worked_grader.authoring.proof import check_name, prove_exercise

    chosen = _load(path)
    check_name(chosen)
    failed = []
    for exercise in chosen.exercises.values():
        proof = prove_exercise(exercise, thorough)
        _tell(exercise, proof)
        if proof.faults:
            failed.append(exercise.name)
    if failed:
        raise InputError(f"{chosen.name} is not ready: see {', '.join(failed)} above")
    print(f"{chosen.name} is ready.")


@app.command()
def handout(
    path: Set,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the students' copy.")],
) -> None:
    """Write the students' copy of a master, with no solution, model answer or output in it."""
    require("nbgrader", "author")
    from worked_grader.authoring.students_copy import write_students_copy

    print(f"Wrote {write_students_copy(_master(path), out)}")
