"""Finding the sets. Each is a master notebook and its checks, in two files of one name.

A set of the course is known by its name without its number, which is only its place in the book:
`tokens`, `09-tokens` and `16-tokens` are one set. An instructor's own set goes by its whole name.
"""

import re
import runpy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from worked.errors import InputError
from worked_grader.checks import Checks
from worked_grader.exercise import Exercise, ExerciseSet
from worked_grader.master import Master, read_master
from worked_grader.recorded.recording import Recording, recording_path

PACKAGE = Path(__file__).resolve().parent
# A wheel has the course's sets inside the package, and a checkout has them in exercises/.
PACKED = "course"
COURSE = PACKAGE / PACKED if (PACKAGE / PACKED).is_dir() else PACKAGE.parents[1] / "exercises"
MASTERS = COURSE / "solutions"
CHECKS = COURSE / "checks"


@dataclass
class _Files:
    master: Path | None
    checks: list[Path]
    of_the_course: bool


def set_id(name: str) -> str:
    """The name without its number."""
    return re.sub(r"^\d+-", "", name)


def resolve(name: str, of_the_course: Mapping[str, bool]) -> str | None:
    """The set that `name` stands for, among those that say whether they are the course's."""
    if name in of_the_course:
        return name
    alike = (one for one in of_the_course if of_the_course[one] and set_id(one) == set_id(name))
    return next(alike, None)


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """An instructor's own files can be wrong in any way, and the error should say which one is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:
        raise InputError(f"{path}: {type(error).__name__}: {error}") from error


def _checks_in(path: Path) -> dict[str, Checks]:
    with blaming(path):
        found = runpy.run_path(str(path)).get("CHECKS")
        if not isinstance(found, dict):
            raise InputError("it must define CHECKS, a dict from exercise name to Checks")
    return found


def _adds_to(course_master: Path, own: _Files) -> bool:
    """Whether an instructor's files are meant for the course's set that has their name.

    They may be older than that set, so the name alone proves nothing. They are meant for it if they
    need its master or its checks, or if their master is a copy, which still links to its lesson.
    """
    if own.master is None or f"book/{own.master.stem}.".encode() in own.master.read_bytes():
        return True
    with blaming(own.master):
        unchecked = set(read_master(own.master).points)
    for path in own.checks:
        unchecked -= _checks_in(path).keys()
    return bool(unchecked & read_master(course_master).points.keys())


def _private_files(private: Path) -> dict[str, _Files]:
    masters = {path.stem: path for path in private.glob("[!._]*.ipynb")}
    checks = {path.stem: [path] for path in private.glob("[!._]*.py")}
    if not masters and not checks:
        raise InputError(f"{private} is not a folder with a master notebook or checks in it")
    names = sorted(masters.keys() | checks.keys())
    return {name: _Files(masters.get(name), checks.get(name, []), False) for name in names}


def _files(private: Path | None) -> dict[str, _Files]:
    """A private master takes the place of the course's. Private checks add to the course's."""
    sets = {
        path.stem: _Files(MASTERS / f"{path.stem}.ipynb", [path], True)
        for path in CHECKS.glob("*.py")
    }
    own_sets = {}
    for name, own in _private_files(private).items() if private else ():
        namesake = resolve(name, dict.fromkeys(sets, True))
        if namesake is None or not _adds_to(MASTERS / f"{namesake}.ipynb", own):
            own_sets[name] = own
            continue
        files = sets[namesake]
        if own.master and files.master and files.master.parent == private:
            raise InputError(f"{files.master} and {own.master} are both masters of {namesake}")
        files.master = own.master or files.master
        files.checks += own.checks
    return sets | own_sets


def set_names(private: Path | None = None) -> list[str]:
    """The course's sets, and those in an instructor's folder."""
    return sorted(_files(private))


def find_set(name: str, private: Path | None = None) -> str | None:
    """Today's name for the set that `name` stands for, if there is one."""
    return resolve(name, {one: files.of_the_course for one, files in _files(private).items()})


def _read_checks(paths: list[Path], master: Master) -> dict[str, Checks]:
    merged: dict[str, Checks] = {}
    for path in paths:
        found = _checks_in(path)
        if path.parent != CHECKS and (unknown := found.keys() - master.points.keys()):
            raise InputError(f"{path}: the master notebook has no exercise called {min(unknown)}")
        with blaming(path):
            for name, new in found.items():
                old = merged.get(name, Checks([]))
                merged[name] = Checks(
                    [*old.groups, *new.groups],
                    [*old.mistakes, *new.mistakes],
                    [*old.library, *new.library],
                    old.tolerance if new.tolerance is None else new.tolerance,
                )
    return merged


def _exercise(key: str, name: str, master: Master, checks: Checks, script: Path) -> Exercise:
    recording = Recording(script, key) if recording_path(script, key).is_file() else None
    return Exercise(key, name, master, checks, recording)


def _read_set(name: str, files: _Files) -> ExerciseSet:
    if files.master is None:
        raise InputError(f"{files.checks[-1]} needs a master notebook called {name}.ipynb")
    with blaming(files.master):
        master = read_master(files.master)
    checks = _read_checks(files.checks, master)
    for exercise in master.points:
        if exercise not in checks or not checks[exercise].groups:
            script = f"{files.master.stem}.py"
            raise InputError(f"{files.master}: {script} has no group of inputs for {exercise}")
    exercises = {
        key: _exercise(key, name, master, checks[key], files.checks[0]) for key in master.points
    }
    return ExerciseSet(name, master, exercises, [files.master, *files.checks], files.of_the_course)


def set_from_files(master: Path, checks: Path) -> ExerciseSet:
    """A set of the course from a copy of its files, such as an edition's."""
    return _read_set(master.stem, _Files(master, [checks], of_the_course=True))


@cache
def _load(name: str, private: Path | None) -> ExerciseSet:
    return _read_set(name, _files(private)[name])


@cache
def load_set(name: str, private: Path | None = None) -> ExerciseSet:
    found = find_set(name, private)
    if found is None:
        names = ", ".join(set_names(private))
        raise InputError(f"there is no set called {name!r}. The sets are {names}")
    return _load(found, private)
