"""Every quiz keeps the rules and resists guessing, and those checks fail when they should."""

from dataclasses import replace

import pytest
from markupsafe import Markup

from quizzes import Question, Right, Wrong
from tools import ROOT
from tools.course import lesson_named, read_course
from tools.quiz import guessing, rules
from tools.quiz.reading import Quiz, as_item, module_name, quizzes_of

COURSE = read_course()
WHY = "This is a sentence that says why."


@pytest.mark.parametrize("lesson", COURSE.lessons, ids=lambda lesson: lesson.name)
def test_a_lesson_has_a_quiz_that_keeps_the_rules(lesson):
    assert list(rules.faults(COURSE, lesson)) == []


def test_every_quiz_belongs_to_a_lesson():
    modules = {f"quizzes.{path.stem}" for path in ROOT.glob("quizzes/[!_]*.py")}
    assert modules <= set(map(module_name, COURSE.lessons))


def guessed(quizzes):
    results = guessing.measured(quizzes)
    return {name for name, result in results.items() if abs(result.deviations) > guessing.LIMIT}


@pytest.mark.every_lesson
def test_no_trick_guesses_the_answers():
    assert guessed(quizzes_of(COURSE)) == set()


def with_a_clue(quiz, clue):
    def changed(choice):
        return replace(choice, html=Markup(clue(choice.html))) if choice.is_right else choice

    items = [replace(item, choices=list(map(changed, item.choices))) for item in quiz.items]
    return Quiz(quiz.lesson, items)


@pytest.mark.parametrize(
    ("trick", "clue"),
    [
        ("the longest", lambda text: f"{text}{'.' * 50}"),
        ("a word like 'usually'", lambda text: f"{text} usually"),
        ("learned from the other quizzes", lambda text: f"{text} qq zz"),
    ],
)
def test_a_planted_clue_is_found(trick, clue):
    assert trick in guessed([with_a_clue(quiz, clue) for quiz in quizzes_of(COURSE)[:8]])


def ask(text="Which?", right="a", why=WHY, section="temperature"):
    wrong = [Wrong(option, WHY) for option in "bcd"]
    return as_item("name", Question(text, Right(right, why), *wrong, section=section))


def test_the_right_option_is_in_each_place_as_often():
    letters = [ask(f"Question {number}").right.letter for number in range(400)]
    assert all(75 < letters.count(letter) < 125 for letter in "ABCD")


def test_a_stored_answer_outlives_a_new_reason_but_not_a_new_question():
    assert ask().right.key == ask(why="Other words.").right.key != ask("Which now?").right.key


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"right": "b"}, "two options are the same"),
        ({"why": "No."}, "no sentence"),
        ({"text": "What is $x$?"}, "TeX"),
        ({"text": "See [this](a.html)"}, "<a>"),
        ({"right": "None of the above"}, "by its place"),
        ({"right": str(0.1 + 0.2)}, "needs a format"),
        ({"section": "nowhere"}, "no section"),
        ({"text": "What does beam search do?"}, "'beam search'"),
    ],
)
def test_a_fault_in_the_text_is_named(changes, fault):
    def faults(item):
        return [*rules.in_text(item), *rules.untaught(item, COURSE, lesson_named("softmax"))]

    assert faults(ask()) == []
    assert any(fault in found for found in faults(ask(**changes)))


def test_a_part_that_stands_alone_cannot_lean_on_the_parts_before_it():
    item = ask("What does DPO do?", section="summary")
    assert not list(rules.untaught(item, COURSE, lesson_named("reasoning")))
    assert list(rules.untaught(item, COURSE, lesson_named("cross-layer-routing")))


def test_a_typed_number_and_an_unchecked_answer_are_found():
    def careless():
        x = 3
        wrong = Wrong(f"{0.5}", "GPT-2 uses float32, and its weights add up to 1.")
        return Question(
            f"What is {x:.2f} times 12?", Right(f"{x}", "It is 1.5"), wrong, section="2"
        )

    *typed, unchecked = rules.in_source(careless)
    assert sorted(fault.split()[0] for fault in typed) == ["0.5", "1.5", "12"]
    assert "no assert" in unchecked
