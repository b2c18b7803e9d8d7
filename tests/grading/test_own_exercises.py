"""worked exercises: a set to start from, its proof, and the students' copy."""

import json
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from typer.testing import CliRunner

from worked.errors import InputError
from worked_commands import app
from worked_grader import catalogue

MASTER, CHECKS, COPY = Path("private/exam.ipynb"), Path("private/exam.py"), Path("out/exam.ipynb")
SOLUTION = "squares = x**2\nmean_square = squares.mean(axis=-1)\nreturn np.sqrt(mean_square)"


def exercises(command):
    """What the command prints, and then its error if it has one."""
    catalogue.load_set.cache_clear()
    catalogue._load.cache_clear()
    result = CliRunner().invoke(app, ["exercises", *command.split()])
    assert isinstance(result.exception, InputError | None), repr(result.exception)
    return result.output + (f"error: {result.exception}" if result.exception else "")


def change(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


@pytest.fixture(autouse=True)
def _a_new_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "error" not in exercises("new private/exam rms")


def test_a_new_set_is_proved_as_it_is_and_after_additions():
    exercises("add private/exam.ipynb second")
    exercises("add private/exam why --written")
    said = exercises("prove private/exam --thorough")
    assert said.count(": proved") == said.count("recognised: 2 of 2") == 2
    assert said.endswith("exam is ready.\n")
    assert "keep full marks" not in said
    master = nbformat.read(MASTER, 4)
    nbformat.validate(master)
    assert master.cells[-2].source.startswith("## 3. ")


def test_a_set_of_the_course_is_proved_by_its_name():
    assert exercises("prove cross-layer-routing").endswith("routing is ready.\n")


def test_an_exercise_is_added_to_checks_that_are_written_another_way():
    CHECKS.write_text(
        "from worked_grader import Checks, Group\n"
        "CHECKS = {'rms': Checks([Group('Any', lambda rng, size: (rng.random((2, 3)),))])}"
    )
    exercises("add private/exam second")
    said = exercises("prove private/exam")
    assert said.endswith("exam is ready.\n")
    assert "keep full marks. If one is wrong, add an input:\n    -1 -> 1\nsecond" in said


RARE = '("Rows of numbers", lambda rng, size: (numbers(rng, 3, *[2] * (rng.random() < 0.2), 4),)'


@pytest.mark.parametrize(
    ("path", "old", "new", "words"),
    [
        (MASTER, "squares = x**2", "x **= 2; squares = x", "changes its input x"),
        (MASTER, "x**2", "x**2 + np.random.rand()", "another result on each call"),
        (MASTER, "x**2", "y**2", "raises NameError"),
        (MASTER, "def rms", "def norm", "has the id rms, and defines no such function"),
        (MASTER, "BEGIN SOLUTION", "Begin", "has no ### BEGIN SOLUTION"),
        (
            MASTER,
            "    ### BEGIN",
            "    if x.ndim == 2: return np.sqrt((x * x).mean(1))\\n    ### BEGIN",
            "The stub counts as an answer, and gets 1 of 2",
        ),
        (MASTER, '"def rms', '"### BEGIN SOLUTION\\ndef rms', "is outside the function"),
        (MASTER, "[5., 2.]", "[5., 3.]", "shows array([5., 3.]), and the solution gives array([5."),
        (MASTER, 'Grader(\\"exam', 'Grader(\\"quiz', "calls Grader('quiz'). Give it the set's"),
        (CHECKS, '"squares.mean"', '"x.mean"', "does not fit the solution: edits 'x.mean'"),
        (CHECKS, '"squares.sum"', '"squares.mean"', "their mean' keeps full marks"),
        (CHECKS, '"squares.sum"', '"squares.total"', "their mean' is not recognised"),
        (CHECKS, "(rng, n, d)", "(type(rng)(type(rng.bit_generator)()), n, d)", "other inputs"),
        (CHECKS, "(numbers(rng, n, d),)", "(numbers(rng, n, d), 1)", "raises TypeError"),
        (CHECKS, "numbers(rng, n, d)", "numbers(rng, n, e)", "raise NameError"),
        (CHECKS, "CHECKS = {}", "CHECKS = {", "exam.py: SyntaxError"),
    ],
)
def test_a_fault_is_named(path, old, new, words):
    change(path, old, new)
    said = exercises("prove private/exam")
    assert words in said
    assert "\nerror: " in f"\n{said}"


def test_marks_that_depend_on_the_seed_are_found_and_the_advice_steadies_them():
    change(CHECKS, '("Rows of numbers", rms_rows', RARE)
    said = exercises("prove private/exam")
    advice = said.partition("the group 'Rows of numbers' catches")[2].partition("Give it ")[2]
    change(CHECKS, RARE, f"{RARE}, {advice.partition('.')[0]}")
    assert exercises("prove private/exam").endswith("exam is ready.\n")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("new private/exam", "exists already"),
        ("new private/05-softmax", "the course has a set called 01-softmax"),
        ("new private/quiz a a", "the name a is taken"),
        ("new private/quiz 2nd", "cannot be a function's name"),
        ('new private/qu"iz', "cannot be a set's name"),
        ("add private/exam rms", "the name rms is taken"),
        ("add private/exam total", "the name total is taken"),
        ("prove private", "private is a folder"),
        ("prove private/quiz", "there is no private/quiz.ipynb"),
        ("handout private/exam --out private", "would replace"),
    ],
)
def test_a_refusal_changes_nothing(command, words):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert words in exercises(command)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_nothing_of_a_solution_is_in_the_students_copy_wherever_an_editor_kept_it():
    exercises("add private/exam why --written")
    master = nbformat.read(MASTER, 4)
    answer, check, _, written = master.cells[-4:]
    answer.metadata.worked = {"why": "SECRET"}
    answer.metadata.colab = {"outputs": "SECRET"}
    answer.outputs = [new_output("stream", text="SECRET")]
    check.source += "\n### BEGIN HIDDEN TESTS\nSECRET\n### END HIDDEN TESTS"
    written.source = "SECRET ![](attachment:a.png)"
    written.attachments = {"a.png": {"image/png": "SECRET"}}
    master.metadata.widgets = {"state": "SECRET"}
    nbformat.write(master, MASTER)

    for _ in range(2):  # a copy may be made again
        assert exercises("handout private/exam --out out") == f"Wrote {COPY}\n"
    assert list(COPY.parent.iterdir()) == [COPY]
    text = COPY.read_text("utf-8")
    assert [word for word in ("SECRET", "SOLUTION", "mean_square", "x**2") if word in text] == []
    assert all(words in text for words in ("def rms(x)", "array([5., 2.])", "YOUR ANSWER HERE"))
    nbformat.validate(json.loads(text))


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        (new_code_cell(f"def draft(x):\n{SOLUTION}"), "cell 8 holds the whole solution to rms"),
        (new_markdown_cell(f"```\n{SOLUTION.replace('**', ' ** ')}\n```"), "the whole solution"),
        (new_code_cell("def rms(x):\n    return np.linalg.norm(x)"), "cell 8 defines rms too"),
        (new_code_cell("### BEGIN SOLUTION\n1\n### END SOLUTION"), "cell 8: .*non-solution cell"),
        (new_code_cell("# begin solution\n1\n# end solution"), "cell 8: .*is not a marker"),
        (new_markdown_cell("=== BEGIN MARK SCHEME ===\n1 point"), "cell 8: .*No end mark scheme"),
    ],
)
def test_a_master_that_would_leak_gets_no_copy(cell, words):
    master = nbformat.read(MASTER, 4)
    master.cells.append(cell)
    nbformat.write(master, MASTER)
    result = CliRunner().invoke(app, ["exercises", "handout", "private/exam", "--out", "out"])
    with pytest.raises(InputError, match=words):
        raise result.exception
    assert not COPY.parent.exists()


@pytest.mark.parametrize(
    ("lost", "words"),
    [(slice(None), "no cell is marked"), (slice(5, 6), "rms has a check, and no")],
)
def test_an_answer_that_has_lost_its_metadata_and_markers_is_not_handed_out(lost, words):
    exercises("add private/exam second")
    master = nbformat.read(MASTER, 4)
    for cell in master.cells[lost]:
        cell.metadata, cell.source = {}, cell.source.replace("SOLUTION", "")
    nbformat.write(master, MASTER)
    assert words in exercises("handout private/exam --out out")


def test_another_master_is_not_written_over():
    exercises("new out/exam")
    before = COPY.read_bytes()
    assert "is not a students' copy" in exercises("handout private/exam --out out")
    assert COPY.read_bytes() == before
