"""How much of an exercise a submission's kernel is shown, at each stage of grading."""

from dataclasses import replace

from worked_grader.checks import Checks, Group, no_draw
from worked_grader.evidence import Evidence
from worked_grader.exercise import Exercise
from worked_grader.master import Master


def _with_stubs(master: Master, withheld: list[str]) -> Master:
    stubs = {name: master.stub(name) for name in withheld}
    return replace(master, code=master.code | stubs)


def as_handed_out(exercise: Exercise) -> Exercise:
    """What the student's own notebook says of it."""
    master = _with_stubs(exercise.master, list(exercise.master.points))
    return Exercise(exercise.name, exercise.lesson, master, Checks([]))


def to_answer(evidence: Evidence, lend: bool) -> Exercise:
    """Its inputs, and with `lend` the solutions of the exercises before it."""
    exercise = evidence.exercise
    lent = exercise.earlier if lend else []
    withheld = [name for name in exercise.master.points if name not in lent]
    inputs = Group("", no_draw, [case.arguments for case in evidence.cases], draws=0)
    checks = Checks([inputs], library=exercise.checks.library)
    return Exercise(exercise.name, exercise.lesson, _with_stubs(exercise.master, withheld), checks)


def to_diagnose(evidence: Evidence) -> Exercise:
    """Its inputs and its solution, for a kernel that starts after the marks are final."""
    exercise = evidence.exercise
    groups = []
    for group in exercise.checks.groups:
        drawn = [case.arguments for case in evidence.cases if case.group is group]
        groups.append(Group(group.title, no_draw, drawn, draws=0, error=group.error))
    return replace(exercise, checks=replace(exercise.checks, groups=groups, mistakes=()))
