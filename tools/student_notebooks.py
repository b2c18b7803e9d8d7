"""Write the students' notebooks from the masters, as `worked exercises handout` does.

python -m tools.student_notebooks [--check]
python -m tools.student_notebooks MASTER ... --out FOLDER
"""

import argparse
import sys
from pathlib import Path

import nbformat

from tools import ROOT, masters
from worked.errors import InputError
from worked_grader.authoring.students_copy import student_version, write_students_copy


def drift(root: Path = ROOT) -> list[str]:
    """A message for each student notebook that is not what its master gives."""
    expected = {master.name: student_version(master) for master in masters(root)}
    found = {path.name: nbformat.read(path, 4) for path in (root / "exercises").glob("*.ipynb")}
    return [
        f"exercises/{name} "
        + ("is out of date: run make exercises" if name in expected else "has no master")
        for name in sorted(expected | found)
        if expected.get(name) != found.get(name)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Write student notebooks from their masters.")
    parser.add_argument("masters", nargs="*", type=Path, help="the course's own, by default")
    parser.add_argument("--out", type=Path, help="the folder to write to")
    parser.add_argument("--check", action="store_true", help="write nothing; fail on any drift")
    arguments = parser.parse_args()
    if arguments.check:
        sys.exit("\n".join(drift()) or None)
    if arguments.masters and not arguments.out:
        parser.error("with masters of your own, say where their copies go: --out FOLDER")
    out = arguments.out or ROOT / "exercises"
    for master in arguments.masters or masters():
        try:
            print(f"Wrote {write_students_copy(master, out)}")
        except (OSError, InputError) as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
