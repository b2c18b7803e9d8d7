"""Which folders make up a term, and how much each counts."""

import glob
import math
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from worked.errors import InputError
from worked_grader.catalogue import blaming
from worked_grader.classroom.output.stored import RECORD

BEHIND = 60  # percent
BY_POINTS = "points"
MAX_FOLDERS = 200


@dataclass(frozen=True)
class Group:
    """Folders that are averaged together, such as the weekly sets."""

    name: str
    folders: dict[str, Path]  # by the name that the instructor gave each, in the term's order
    weight: float = 1  # beside the other groups
    drop: int = 0
    weights: dict[str, float] = field(default_factory=dict)  # of the folders. Any other's is 1
    by_points: bool = False  # each folder weighs as much as its set has points


@dataclass(frozen=True)
class Plan:
    groups: list[Group]
    behind: float = BEHIND


def _in_order(names: Sequence[str]) -> list[str]:
    """With week-2 before week-10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda found: found[0].zfill(20), name))


def _check_folders(folders: Sequence[Path]) -> None:
    if len(folders) > MAX_FOLDERS:
        raise InputError(f"there are more than the limit of {MAX_FOLDERS} folders")
    seen = set()
    for folder in folders:
        if not (folder / RECORD).is_file():
            fault = f"has no {RECORD}" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {fault}. Name a folder that worked grade --out wrote")
        if folder.resolve() in seen:
            raise InputError(f"{folder} is named twice")
        seen.add(folder.resolve())


def plan_of_folders(folders: Sequence[Path], drop: int, behind: float) -> Plan:
    """One group. A shell's * puts week-10 before week-2, so such names are put in order."""
    _check_folders(folders)
    names = [folder.as_posix() for folder in folders]
    if len({re.sub(r"\d+", "", name) for name in names}) == 1:
        names = _in_order(names)
    return Plan([Group("all", {name: Path(name) for name in names}, drop=drop)], behind)


def _check_keys(table: Any, known: Sequence[str]) -> None:
    if not isinstance(table, dict):
        raise InputError(f"it must be a table, with the settings {', '.join(known)}")
    if unknown := table.keys() - set(known):
        raise InputError(f"there is no setting {min(unknown)!r}. Choose from: {', '.join(known)}")


def _weight(name: str, value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value < math.inf:
        raise InputError(f"{name} must be a number above 0, with no quotes, and not {value!r}")
    return value


def _folders(patterns: Any, base: Path) -> list[str]:
    """A pattern takes only graded folders, so that the downloads may lie beside them."""
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not (isinstance(patterns, list) and patterns and all(type(it) is str for it in patterns)):
        raise InputError('it needs its folders, as in: folders = ["week-*", "project"]')
    names = []
    for pattern in patterns:
        if (base / pattern).exists() or not glob.has_magic(pattern):
            names.append(Path(pattern).as_posix())
            continue
        found = [Path(name) for name in glob.glob(pattern, root_dir=base)]
        graded = [path.as_posix() for path in found if (base / path / RECORD).is_file()]
        if not graded:
            raise InputError(f"no graded folder matches {pattern!r}")
        names += _in_order(graded)
    _check_folders([base / name for name in names])
    return names


def _folder_weights(weights: Any, names: Sequence[str]) -> dict[str, float]:
    if weights == BY_POINTS:
        return {}
    if not isinstance(weights, dict):
        raise InputError(f'weights must be "{BY_POINTS}", or a table such as {{ "week-9" = 2 }}')
    if unknown := weights.keys() - set(names):
        raise InputError(f"weights names {min(unknown)!r}, which is not one of its folders")
    return {name: _weight(f"the weight of {name}", value) for name, value in weights.items()}


def _group(name: str, table: Any, base: Path, alone: bool) -> Group:
    _check_keys(table, ("folders", "weight", "drop", "weights"))
    names = _folders(table.get("folders"), base)
    drop, weights = table.get("drop", 0), table.get("weights", {})
    if type(drop) is not int or drop < 0:
        raise InputError(f"drop must be a whole number from 0 up, and not {drop!r}")
    if "weight" not in table and not alone:
        raise InputError("it needs its share of the term, as in: weight = 40")
    return Group(
        name=name,
        folders={folder: base / folder for folder in names},
        weight=_weight("weight", table.get("weight", 1)),
        drop=drop,
        weights=_folder_weights(weights, names),
        by_points=weights == BY_POINTS,
    )


def read_plan(path: Path, text: str) -> Plan:
    """Its folders are named from the file's own."""
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}") from None
    with blaming(path):
        _check_keys(settings, ("behind", "groups"))
        behind, tables = settings.get("behind", BEHIND), settings.get("groups")
        if type(behind) not in (int, float) or not 0 <= behind <= 100:
            raise InputError(f"behind must be a number from 0 to 100, and not {behind!r}")
        if not isinstance(tables, dict) or not tables:
            raise InputError("it needs a group, under a heading such as [groups.homework]")
        groups = []
        for name, table in tables.items():
            with blaming(f"[groups.{name}]"):
                groups.append(_group(name, table, path.parent, alone=len(tables) == 1))
        _check_folders([folder for group in groups for folder in group.folders.values()])
    return Plan(groups, behind)
