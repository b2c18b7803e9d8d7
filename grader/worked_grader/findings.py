"""One thing that the grader has verified about a wrong answer."""

from typing import NamedTuple, TypeAlias

MAX_LINES = 3  # in a finding. More are no help
BY_VALUES = ("step", "graft", "rest", "parting")  # the kinds that rest on intermediate values alone
BY_REPAIR = ("several", "part", "value")  # those that rest on a repair, other than one small change
NOT_ALL_TRIED = " (those in float16 were not tried)"  # after the words "every case"

Line: TypeAlias = tuple[int, str]  # its number in its cell, and its text


class Finding(NamedTuple):
    """It comes back from JSON as a list, so read it by unpacking."""

    kind: str
    text: str  # in which code stands between backticks
    lines: list[Line] = []


def in_words(finding: Finding) -> str:
    _, text, lines = finding
    return "\n".join([text, *(f"  line {number}: {code}" for number, code in lines)])
