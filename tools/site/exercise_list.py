"""What the masters say about each exercise, and the table of them all."""

import hashlib
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

import nbformat

from tools.course import Course
from worked_grader.authoring.facts import LEVELS, facts_of, is_answer
from worked_grader.catalogue import blaming
from worked_grader.master import read_master


@dataclass(frozen=True)
class Entry:
    name: str
    title: str  # its heading, such as "1. One row"
    points: float
    level: str
    minutes: int
    interview: bool
    solution: str  # without its docstring, which the stub has
    why: str  # Markdown
    checks: str  # a digest of what marks its set. A saved mark counts only while that is the same

    @property
    def topic(self) -> str:
        """The title without its number."""
        return re.sub(r"^\d+\. ", "", self.title)


def _without_docstring(answer: str) -> str:
    return re.sub(r'(?s)\n *""".*?"""|\n *### \w+ SOLUTION', "", answer)


def _digest(path: Path) -> str:
    master = read_master(path)
    hashed = hashlib.sha256(repr((master.code, master.points)).encode())
    for checks in (path.parents[1] / "checks").glob(f"{path.stem}.py"):
        hashed.update(checks.read_text(encoding="utf-8").encode())
    return hashed.hexdigest()[:12]


def entries(path: Path) -> list[Entry]:
    """The exercises of one master."""
    titles, checks = read_master(path).titles, _digest(path)
    notebook = nbformat.read(path, as_version=4)
    found = []
    for cell in filter(is_answer, notebook.cells):
        name = cell.metadata.nbgrader.grade_id
        notes = cell.metadata.get("worked", {})
        with blaming(path.name):
            facts = facts_of(cell, notebook)
        entry = Entry(
            name=name,
            title=titles[name],
            points=facts.points,
            level=facts.level,
            minutes=facts.minutes,
            interview=bool(notes.get("interview")),
            solution=_without_docstring(cell.source),
            why=notes.get("why", ""),
            checks=checks,
        )
        found.append(entry)
    return found


def _choice(label: str, name: str, options: dict[str, str]) -> str:
    choices = "".join(f'<option value="{k}">{escape(v)}</option>' for k, v in options.items())
    menu = f'<select name="{name}"><option value="">Any</option>{choices}</select>'
    return f"<label><span>{label}</span>{menu}</label>"


def _row(page: str, entry: Entry) -> str:
    facts = {"set": page, "exercise": entry.name, "level": entry.level, "minutes": entry.minutes}
    facts |= {"points": entry.points, "interview": str(entry.interview).lower()}
    facts["checks"] = entry.checks
    data = " ".join(f'data-{key}="{value}"' for key, value in facts.items())
    title = escape(entry.topic.replace("`", ""))
    link = f'<a href="../exercises/{page}.html#{entry.name}">{title}</a>'
    tag = ' <span class="wp-tag">interview</span>' * entry.interview
    return (
        f"<tr {data}><td>{link}{tag} <code>{entry.name}</code></td>"
        f"<td>{LEVELS[entry.level]}</td>"
        f'<td>{entry.minutes} min</td><td><span class="wp-badge"></span></td></tr>'
    )


def as_html(course: Course) -> str:
    """The table, and the filters that web/src/progress.ts shows."""
    sets = {lesson.stem: entries(lesson.master) for lesson in course.lessons}
    titles = {lesson.stem: f"{lesson.number}. {lesson.title}" for lesson in course.lessons}
    filters = [
        _choice("Topic", "set", titles),
        _choice("Level", "level", LEVELS),
        _choice("Time", "minutes", {str(n): f"Up to {n} minutes" for n in (5, 10, 20)}),
        '<label class="wp-tick"><input type="checkbox" name="interview">Interview practice</label>',
        '<label class="wp-tick"><input type="checkbox" name="unsolved">Not solved yet</label>',
        '<progress aria-label="Your points"></progress><p class="wp-summary" role="status"></p>',
    ]
    heads = "".join(f'<th scope="col">{h}</th>' for h in ("Exercise", "Level", "Time", "Progress"))
    topics = (
        f'<tbody><tr><th colspan="4" scope="rowgroup"><a href="../exercises/{name}.html">'
        f"{escape(titles[name])}</a></th></tr>{''.join(_row(name, e) for e in listed)}</tbody>"
        for name, listed in sets.items()
    )
    return (
        f'<form class="wp wp-panel wp-filters" hidden>{"".join(filters)}</form>\n'
        f'<table class="wp-list"><thead><tr>{heads}</tr></thead>{"".join(topics)}</table>'
    )
