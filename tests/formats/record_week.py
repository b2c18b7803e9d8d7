"""Record a grading run that has an export: python -m tests.formats.record_week NEW_FOLDER

As with the other samples, add a folder for a new version, and never write an old one again.
"""

import json
import sys
import zipfile
from pathlib import Path

from tests.formats.record import MISTAKE, SET, worked
from tests.grading.platforms import LiveCanvas
from tools import ROOT

GRADE = f"grade download.zip --out out --set {SET} --gradebook export.csv --column 'Week 4'"
EXTENSIONS = "student,days,note\n4105,2,Ill\n"
OVERRIDES = "student,exercise,points,note\n4102,layer_norm,2,Nearly\n4104,total,9,On paper\n"


def notebook(mistake):
    """The master's code, which is all that the grader needs."""
    cells = json.loads((ROOT / f"exercises/solutions/{SET}.ipynb").read_bytes())["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    if mistake:
        sources = [source.replace(*MISTAKE) for source in sources]
    return json.dumps({"cells": [{"cell_type": "code", "source": one} for one in sources]})


def main(folder):
    """The column is worth 36. A is right, B and C make one mistake, and C has a mark already."""
    (folder / "out").mkdir(parents=True)
    canvas = LiveCanvas(points=36)
    canvas.enter("C", 11)
    (folder / "export.csv").write_bytes(canvas.export().encode())
    with zipfile.ZipFile(folder / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for who in "ABC":
            archive.writestr(canvas.file_name(who, 1), notebook(mistake=who != "A"))
    (folder / "out/overrides.csv").write_bytes(OVERRIDES.encode())
    (folder / "out/extensions.csv").write_bytes(EXTENSIONS.encode())
    worked(f"{GRADE} --late-penalty 10", folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
