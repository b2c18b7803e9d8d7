"""Finding and reading what was handed in, and refusing what cannot be graded. No kernel runs."""

import csv
import gzip
import io
import json
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from worked.errors import InputError
from worked_commands import app, main
from worked_grader.catalogue import load_set, set_names
from worked_grader.classroom.gradebook.assignment import Assignment
from worked_grader.classroom.gradebook.history import History
from worked_grader.classroom.gradebook.marks import Marks, Row
from worked_grader.classroom.gradebook.results import join
from worked_grader.classroom.output.folder import Folder
from worked_grader.classroom.output.pages import feedback_page
from worked_grader.classroom.output.spreadsheet import grades_csv
from worked_grader.classroom.reports import Report
from worked_grader.classroom.running.statements import plan
from worked_grader.classroom.settings import Settings
from worked_grader.classroom.submissions import finding
from worked_grader.classroom.submissions.finding import Submission, find_submissions
from worked_grader.classroom.submissions.notebooks import MAX_CODE, Cell, code_cells, identify

quick = settings(derandomize=True, max_examples=60, deadline=None)
SOURCE = "def softmax_row(z):\n    return 'é'"


def holding(source):
    return json.dumps({"cells": [{"cell_type": "code", "source": source}]}, ensure_ascii=False)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def found_in(tmp_path, data, **options):
    (tmp_path / "class.zip").write_bytes(data)
    return find_submissions([tmp_path / "class.zip"], **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_notebook_reads_the_same_in_any_encoding(encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""  # Notepad writes one, and Python does not
    data = (mark + holding(SOURCE.replace("\n", "\r\n"))).encode(encoding)
    assert code_cells(data) == [Cell(1, SOURCE)]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (SOURCE.encode(), "hand in the .ipynb"),
        (holding(SOURCE).encode()[:-9], "cut short"),
        (f"\ufeff```json\n{holding(SOURCE)}\n```".encode(), "damaged or cut short at line 1"),
        (gzip.compress(b"notebooks"), "an archive that is not a zip"),
        (b'{"nbformat": 3, "worksheets": []}', "has nbformat 3, and only 4"),
        (b"[" * 100_000, "not a notebook"),
        (b'{"cells": 3}', "no list of cells"),
        (holding("#" * (MAX_CODE + 1)).encode(), "200,000 characters"),
    ],
    ids=range(9),
)
def test_what_is_not_a_notebook_is_said_to_be_so(data, words):
    with pytest.raises(InputError, match=words):
        code_cells(data)


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=9),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["nbgrader", "grade", "grade_id"]), inner)
    ),
    max_leaves=4,
)


@quick
@given(JSON, JSON, st.text("def (:)\n\\\0%!'=x\ud800\t", max_size=30))
def test_one_odd_cell_never_hides_the_others(source, metadata, text):
    odd = [{"cell_type": "code", "source": s, "metadata": metadata} for s in (source, text)]
    data = json.dumps({"cells": [source, *odd, {"cell_type": "code", "source": SOURCE}]})
    assert SOURCE in [s.source for s in plan(code_cells(data.encode()), load_set("01-softmax"))]


def test_a_syntax_error_in_a_cell_of_many_answers_costs_only_its_own():
    cell = Cell(1, f"def softmax(z):\nreturn z\n{SOURCE}\ndef entropy(p):\n    'no'\nreturn p")
    _, *statements = plan([cell], load_set("01-softmax"))
    assert [bool(statement.fault) for statement in statements] == [True, False, True]


def test_the_second_try_leaves_out_installs_checks_and_trials():
    install = "try:\n    import helper\nexcept ImportError:\n    {}\n"
    trials = "grader.check('softmax')\nprint(2)\nsoftmax(3)\nassert 0\nTABLE.append(1)"
    trials += "\nwhile True: grader.check('softmax')"
    cell = Cell(1, install.format("%pip install helper") + trials)
    _, *statements = plan([cell], load_set("01-softmax"))
    assert [s.source for s in statements] == [install.format("pass").strip(), "TABLE.append(1)"]


@pytest.mark.parametrize("name", set_names())
def test_the_set_is_told_from_the_functions_alone(notebook, name):
    cells = code_cells(json.dumps(notebook(name)).encode())
    bare = [Cell(cell.number, cell.source) for cell in cells if "Grader" not in cell.source]
    assert identify(bare, map(load_set, set_names())).name == name


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("print(1)", "no exercise from any set"),
        (f"Grader('exam 1', globals())\n{SOURCE}", "exam 1, is not installed"),
        (f"def bpe_encode(): pass\n{SOURCE}", "any of 01-softmax, 05-real-models"),
    ],
)
def test_a_set_is_not_guessed(source, words):
    with pytest.raises(InputError, match=words):
        identify([Cell(1, source)], map(load_set, set_names()))


def test_a_zip_is_read_in_place_without_its_clutter(tmp_path):
    clutter = ["__MACOSX/a/._work.ipynb", "a/.ipynb_checkpoints/work.ipynb", ".DS_Store", "a/"]
    names = ["a/work.ipynb", "b\\work.ipynb", "../escape.ipynb", *clutter]
    files = dict.fromkeys(names, holding(SOURCE))
    files |= {"c.zip": zipped({"inner.ipynb": holding(SOURCE)}), "d.zip": b"PK cut short"}
    found = found_in(tmp_path, zipped(files))
    assert [(one.name, bool(one.cells), bool(one.problem)) for one in found] == [
        *(
            (name, True, False)
            for name in ("escape.ipynb", "work.ipynb", "work.ipynb", "inner.ipynb")
        ),
        ("d.zip", False, True),
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["class.zip"]


@pytest.mark.parametrize(
    ("written", "encoding", "option", "read"),
    [
        ("e\u0301 王", "utf-8", "cp437", "é 王"),
        ("ü-ß", "cp437", "cp437", "ü-ß"),
        ("課題", "cp932", "cp932", "課題"),
    ],
)
def test_names_in_a_zip_that_does_not_declare_them(tmp_path, written, encoding, option, read):
    raw = written.encode(encoding)
    data = zipped({"x" * len(raw): holding(SOURCE)}).replace(b"x" * len(raw), raw)
    assert [one.name for one in found_in(tmp_path, data, zip_encoding=option)] == [read]


def test_files_and_zips_past_the_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "MAX_FILE_MB", 1)
    data = zipped({"big.ipynb": b" " * 3_000_000, "fine.ipynb": holding(SOURCE)})
    assert ["limit of 1 MB" in one.problem for one in found_in(tmp_path, data)] == [True, False]
    monkeypatch.setattr(finding, "MAX_ZIP_MB", 2)
    with pytest.raises(InputError, match="class.zip: .* or 2 MB"):
        found_in(tmp_path, data)
    # Among other files it is one student's zip, and must not cost the others their grades.
    assert ["or 2 MB" in one.problem for one in find_submissions([tmp_path])] == [True]


def test_the_limit_on_files_counts_those_in_every_zip(tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "MAX_FILES", 3)
    for name in "ab":
        (tmp_path / f"{name}.zip").write_bytes(zipped({"1": "", "2": ""}))
    with pytest.raises(InputError, match="limit of 3 files"):
        find_submissions([tmp_path])


def test_a_folder_is_searched_once_and_without_the_results(tmp_path, grade):
    (tmp_path / "a/.ipynb_checkpoints").mkdir(parents=True)
    for name in ("a/notes.txt", "a/.ipynb_checkpoints/old.ipynb", "notes.txt"):
        (tmp_path / name).write_text("notes")
    for _ in range(2):
        rows = grade(tmp_path, tmp_path / "notes.txt", out=tmp_path / "out")
        assert [row["submission"] for row in rows] == ["notes.txt", "notes.txt"]
        assert len({row["path"] for row in rows}) == len({row["feedback"] for row in rows}) == 2


def joined(*paths):
    return join([], [Submission(path, place=path) for path in paths], [], Path()).entries


@quick
@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="/"), min_size=1))
def test_any_name_comes_back_from_the_spreadsheet_as_text(name):
    for written in (name, f"={name}", f" @{name}"):
        data = grades_csv([Row(*joined(written), Report(problem="no"))])
        _, row = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))
        assert row[0] in (written, f"'{written}")
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


def test_every_submission_gets_a_page_of_its_own(tmp_path):
    names = ["A.ipynb", "a.ipynb", "a.txt", "x/../..", "長" * 200, "what?:*.ipynb", "長" * 201]
    Folder(tmp_path, Settings(0, 1, 200), Assignment()).show(
        Marks([Row(entry, Report(problem="no")) for entry in joined(*names)], "", {}, None)
    )
    assert len({path.name.lower() for path in (tmp_path / "feedback").iterdir()}) == len(names)


def test_pages_say_whose_they_are_when_only_a_folder_does():
    _, entry = joined(
        "/home/class.zip/first/mine.ipynb", "/home/class.zip/second/week 1/work.ipynb"
    )
    assert entry.page == "feedback/second week 1 work.html"
    page = feedback_page(Row(entry, Report(problem="no")))
    assert b"<h1>Feedback on second/week 1/work.ipynb</h1>" in page


def test_grades_are_written_as_they_come_but_not_anew_for_every_row(tmp_path):
    folder = Folder(tmp_path, Settings(0, 1, 200), Assignment())
    counts = [*filter(folder.is_behind, range(1, 1001))]
    assert counts[:3] == [1, 2, 3]
    assert counts[-1] >= 950
    assert sum(counts) < 60 * 1000


def test_the_command_names_what_it_could_not_grade_and_keeps_the_seed(tmp_path):
    (essay := tmp_path / "essay.pdf").write_text("%PDF")
    (out := tmp_path / "out").mkdir()
    record = {"format": "grading", "version": 1, "seed": 5}
    (out / "run.json").write_text(json.dumps(record))
    result = CliRunner().invoke(app, ["grade", str(essay), "--out", str(out)])
    assert "with the seed 5.\n  'essay.pdf': not a notebook" in result.stdout


def test_a_file_that_cannot_be_replaced_is_named(tmp_path):
    (tmp_path / "summary.html").mkdir()
    folder = Folder(tmp_path, Settings(0, 1, 200), Assignment())
    with pytest.raises(OSError, match="summary.html'$"):
        folder.finish([], Marks([], "", {}, None), History(), whole=True)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("grade missing.ipynb --out out", "missing.ipynb does not exist"),
        ("grade --out out", "out holds no marks yet"),
        ("grade class --out out --remove a.ipynb", "no file in this folder is called 'a.ipynb'"),
        ("grade class --out out --replace-marks", "--replace-marks needs --gradebook"),
        ("grade empty --out out", "there are no files in empty"),
        ("grade class --out class", "holds submissions"),
        ("grade . --out class", "holds submissions"),
        ("grade class --out class/a.ipynb", "must be a folder"),
        ("grade class --out out --timeout nan", "--timeout must be a positive number"),
        ("grade class --out out --site javascript:x", "--site must start with"),
        ("grade class --out out --zip-encoding klingon", "is not an encoding"),
        ("grade class --out out --private empty", "is not a folder with a master"),
        ("grade class --out out --set 4", "no set called '4'. The sets are 01-softmax"),
        ("grade class --out out --set softmax --set attention", "--set takes one set"),
        ("grade class --out out --column Grade", "--column needs --gradebook"),
        ("grade class --out out --gradebook none.csv", "none.csv: No such file"),
        ("grade class/a.ipynb --out out --gradebook class/a.ipynb", "is not an export"),
        ("grade class --out out --gradebook out/gradebook.csv", "would be written over"),
        ("gradescope 1 --out out.zip", "The sets are 01-softmax, 02-attention"),
        ("gradescope 01-softmax --out class/a.ipynb", "ends in .zip"),
    ],
)
def test_a_bad_command_is_one_line_and_writes_nothing(tmp_path, monkeypatch, command, words):
    for name in ("class", "empty"):
        (tmp_path / name).mkdir()
    (tmp_path / "class/a.ipynb").write_text(holding("pass"))
    before = sorted(tmp_path.rglob("*"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["worked", *command.split()])
    with pytest.raises(SystemExit, match=f"^error: .*{words}"):
        main()
    assert sorted(tmp_path.rglob("*")) == before
