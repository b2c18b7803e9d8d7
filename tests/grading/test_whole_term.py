"""A class goes through a term on the commands and sheets of the instructors' page, as they stand.

The notebooks are really run. All that is added to the page is what Canvas and the students do.
"""

import json
import re
import shlex
import textwrap
from datetime import timedelta
from glob import glob
from pathlib import Path

from tests.grading.mock_class import Canvas, Pupil, rows, run
from tools import ROOT

PAGE = (ROOT / "book/instructors.md").read_text("utf-8")
BLOCKS = [textwrap.dedent(block) for block in re.findall(r"(?s)```\w+\n(.*?) *```", PAGE)]
ANA, BO, CY, DI = Pupil(1, "Ana"), Pupil(2, "Bo"), Pupil(3, "Cy"), Pupil(7, "Di")
LATE = timedelta(hours=5)
N_MINUS_1 = ("/ x.shape[-1]", "/ (x.shape[-1] - 1)")  # which costs 3 of 18 points


def block(start):
    (found,) = [one for one in BLOCKS if one.startswith(start)]
    return found


def follow(start, replace=()):
    """Run the page's commands that start with these words, as a shell would."""
    text = block(start).replace("\\\n", "")
    for old, new in replace:
        text = text.replace(old, new)
    said = ""
    for line in text.splitlines():
        words = [it for word in shlex.split(line)[1:] for it in sorted(glob(word)) or [word]]
        said += run(shlex.join(words))
    return said


def answered(code):
    """The copy that was handed out, as a student hands it in."""
    text = Path("handout/exam.ipynb").read_text("utf-8")
    return text.replace("raise NotImplementedError()", code).replace("YOUR ANSWER HERE", "Signs.")


def download(canvas, column, files, export="export.csv"):
    canvas.download(column, files)
    canvas.save_export(column, export)


def test_a_term_with_one_private_exercise(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    canvas = Canvas([ANA, BO, CY, DI], {"Week 3": 10, "Week 4": 100, "Exam": 20})

    canvas.hand_in("Week 3", ANA, json.dumps(notebook("multi-head-attention")))
    download(canvas, "Week 3", "submissions.zip")
    week_3 = [("04-encoder-layer", "multi-head-attention"), ("k-4", "k-3"), ("k 4", "k 3")]
    follow("worked grade submissions.zip", week_3)

    canvas.hand_in("Week 4", BO, json.dumps(notebook(layer_norm=N_MINUS_1)), LATE)
    download(canvas, "Week 4", "submissions.zip")
    follow("worked grade submissions.zip")
    assert "Bo (4102): late: 1.8 points off" in follow("worked grade --out week-4 --late-penalty")
    Path("week-4/overrides.csv").write_text(block("student,exercise"))
    Path("week-4/extensions.csv").write_text(block("student,days"))
    canvas.hand_in("Week 4", CY, json.dumps(notebook()), LATE)
    download(canvas, "Week 4", "late.zip", "new-export.csv")
    follow("worked grade late.zip")
    assert [row["Week 4 (71)"] for row in rows("week-4/gradebook.csv")] == ["94.44", "90", "83.33"]
    assert "Nobody is falling behind" in follow("worked term week-*")

    follow("worked exercises new")
    assert "exam is ready" in follow("worked exercises prove")
    follow("worked exercises handout")
    canvas.hand_in("Exam", ANA, answered("return np.linalg.norm(x, axis=-1) / x.shape[-1] ** 0.5"))
    canvas.hand_in("Exam", BO, answered("return np.mean(x * x, -1)"))
    download(canvas, "Exam", "exam.zip")
    follow("worked grade exam.zip")
    assert rows("exam/grades.csv")[1]["mistakes"] == "rms: You leave out the square root"

    Path("term.toml").write_text(block("[groups."))
    Path("term/changes.csv").write_text(block("student,folder"))
    canvas.cells["Exam", CY] = "15"  # who sat it on paper
    canvas.save_export("", "final-export.csv")
    follow("worked term term.toml")
    assert [row["status"] for row in rows("term/term.csv")] == ["not final"] * 2 + ["", "left"]
    Path("exam/overrides.csv").write_text("student,exercise,points\n4101,why,1\n4102,why,0")
    run("grade --out exam")
    said = follow("worked term term.toml")
    assert {row["name"]: float(row["total"]) for row in rows("term/term.csv")} == {
        "Ana": 60 * 1 + 40 * 3 / 4,
        "Bo": round(60 * 17 / 18, 2),
        "Cy": 60 * 0.9 + 40 * 15 / 20,
        "Di": 60 * 15 / 18,
    }
    assert "Falling behind:\n  Bo (4102): the total is 56.67%\nMarks that were entered" in said
