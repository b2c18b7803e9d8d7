"""Print some lessons' quizzes and their faults: python -m tools.quiz [NAME ...]

With no name, measure how well tricks guess the answers of all the quizzes.
"""

import argparse
import sys

from tools.course import Course, Lesson, read_course
from tools.quiz import guessing, rules
from tools.quiz.reading import quiz_of, quizzes_of
from worked.errors import InputError


def _show(course: Course, lesson: Lesson) -> list[str]:
    quiz = quiz_of(lesson)
    for item in quiz.items if quiz else []:
        print(f"\n{item.name}: {item.html.striptags()}")
        for choice in item.choices:
            print(f" {'*' if choice.is_right else ' '}{choice.letter}. {choice.html.striptags()}")
            print(f"       {choice.why.striptags()}")
    return [f"{lesson.name}: {fault}" for fault in rules.faults(course, lesson)]


def _measure(course: Course) -> None:
    quizzes = quizzes_of(course)
    count = sum(len(quiz.items) for quiz in quizzes)
    print(f"{count} questions in {len(quizzes)} quizzes. Chance is {1 / rules.OPTIONS:.0%}.\n")
    print(f"{'The trick':32} applies to  right  deviations")
    for name, result in guessing.measured(quizzes).items():
        print(f"{name:32} {result.questions:10} {result.share:6.0%} {result.deviations:+11.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Print quizzes, or try to guess their answers.")
    parser.add_argument("lessons", nargs="*", help="names in course.toml, such as softmax")
    try:
        course = read_course()
        lessons = [course.lesson(name) for name in parser.parse_args().lessons]
    except InputError as error:
        sys.exit(f"error: {error}")
    if not lessons:
        _measure(course)
    elif faults := [fault for lesson in lessons for fault in _show(course, lesson)]:
        sys.exit("\n".join(["", *faults]))


if __name__ == "__main__":
    main()
