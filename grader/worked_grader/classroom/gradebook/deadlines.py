"""How late a file is, as far as its platform says."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from worked.errors import InputError
from worked_grader.classroom.gradebook.assignment import Assignment
from worked_grader.classroom.gradebook.export import Student
from worked_grader.classroom.platforms import Claim

TIME = "%Y-%m-%d-%H-%M-%S"  # as Blackboard writes one


def check_deadline(assignment: Assignment) -> None:
    """Refuse a late penalty or a time zone that could not be applied."""
    book = assignment.gradebook
    zones = {"--due-zone": assignment.due_zone, "--files-zone": assignment.files_zone}
    if assignment.late_penalty and book is None:
        raise InputError("--late-penalty needs --gradebook: the platform says what was late")
    if assignment.late_penalty and book and book.platform.needs_due and not assignment.due:
        raise InputError("--late-penalty needs --due, since Blackboard does not say what was late")
    if any(zones.values()) and not (all(zones.values()) and assignment.due):
        raise InputError("--due, --due-zone and --files-zone go together. Give all three")
    for option, zone in zones.items():
        if zone and zone not in available_timezones():
            raise InputError(f"{option}: there is no zone {zone!r}. Try UTC or America/New_York")


def overdue(claim: Claim, student: Student, assignment: Assignment) -> timedelta | None:
    """How long after the deadline a file came, if that is known. An early one's is negative.

    It is read off the deadline's own clock, so a day late ends at the deadline's hour even when
    the clocks have changed in between.
    """
    if assignment.due is None:
        return student.overdue
    try:
        came = datetime.strptime(claim.when, TIME)
    except ValueError:  # it was named by hand
        return None
    if assignment.files_zone and assignment.due_zone:
        came = came.replace(tzinfo=ZoneInfo(assignment.files_zone))
        came = came.astimezone(ZoneInfo(assignment.due_zone)).replace(tzinfo=None)
    return came - datetime.strptime(assignment.due, TIME)
