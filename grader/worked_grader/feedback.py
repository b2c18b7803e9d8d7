"""A result as a student reads it: as plain text, and as HTML in which their text stays text."""

import re
from html import escape
from importlib.resources import files
from itertools import starmap
from textwrap import indent

from worked_grader.excerpts import MAX_ROWS, MAX_WIDTH, packed
from worked_grader.findings import Finding, in_words
from worked_grader.links import section_link
from worked_grader.marking import Result

CSS = files("worked_grader").joinpath("feedback.css").read_text().replace("\n", "")

SCREEN = 32, 100  # lines and columns. Past that, the inputs are packed closer, and then cut


def out_of(points: float, most: float) -> str:
    return f"{round(points, 2):g} of {most:g} point{'s' * (most != 1)}"


def verdict(result: Result) -> str:
    if result.status == "wrong":
        return "partly right" if result.points else "not right yet"
    return result.status


def _advice(result: Result) -> list[str]:
    by_hand = result.by_hand and not result.diagnosis
    advice = "This input is small enough to work by hand. Compare each step with your code's."
    return [text for text in (result.difference, advice * by_hand) if text]


def _inputs(result: Result) -> dict[str, str]:
    """A result that was stored by an earlier release may have only the shapes."""
    if not result.inputs:
        return result.shapes
    return {
        f"{name}, {shape}" if shape.startswith("shape") else name: result.inputs[name]
        for name, shape in result.shapes.items()
    }


def _text(result: Result, site: str | None, inputs: dict[str, str]) -> str:
    lines = [f"{result.exercise}: {verdict(result)}, {out_of(result.points, result.max_points)}"]
    lines += [f"  {'✓' if passed else '✗'} {title}" for title, passed in result.groups]
    lines += [""] * bool(result.mistakes or result.notes or result.findings)
    for mistake in result.mistakes:
        lines.append(f"{mistake['headline']}. {mistake['why']}")
        if mistake["section"]:
            link = section_link(mistake["lesson"], mistake["section"], site)
            where = link.address or link.file
            lines.append(f"See {link.label}: {where}" if where else f"See {link.label}.")
    lines += [*result.notes, *map(in_words, result.findings)]
    if result.case is not None:
        lines += ["", "The smallest input that fails:"]
        for name, text in (*inputs.items(), *result.outputs.items()):
            lines.append(
                f"  {name}:\n{indent(text, '    ')}" if "\n" in text else f"  {name}: {text}"
            )
    return "\n".join(lines + _advice(result))


def _height(text: str) -> int:
    return sum(1 + len(line) // SCREEN[1] for line in text.split("\n"))


def as_text(result: Result, site: str | None) -> str:
    """It fits a screen if it can. The input that takes the most room gives up a row at a time."""
    whole = _inputs(result)
    inputs = dict(whole)
    while _height(text := _text(result, site, inputs)) > SCREEN[0]:
        heights = {name: _height(f"  {name}: {value}") for name, value in inputs.items()}
        name = max(heights, key=heights.__getitem__, default="")
        if (rows := heights.get(name, 1) - 1) == 0:
            break
        width = MAX_WIDTH if rows > 1 else max(SCREEN[1] - len(name) - 5, 20)
        shorter = packed(whole[name], rows, width)
        if shorter == inputs[name]:
            break
        inputs[name] = shorter
    return text


def _finding_html(finding: Finding) -> str:
    _, text, lines = finding
    text = re.sub("`([^`]*)`", r"<code>\1</code>", escape(text))
    code = "\n".join(f"<span>line {number}</span>  {escape(line)}" for number, line in lines)
    return f"<p>{text}</p>" + (f"<pre>{code}</pre>" if lines else "")


def _box(name: str, value: str) -> str:
    """A tall value is folded, so that the results stay in sight."""
    if _height(value) > 2 * MAX_ROWS:
        return f"<details><summary>{escape(name)}</summary><pre>{escape(value)}</pre></details>"
    return f"<div><b>{escape(name)}</b><pre>{escape(value)}</pre></div>"


def _boxes(values: dict[str, str]) -> str:
    return f'<div class="wg-values">{"".join(starmap(_box, values.items()))}</div>'


def _mistake_html(mistake: dict[str, str], site: str | None) -> str:
    see = ""
    if mistake["section"]:
        label, _, address = section_link(mistake["lesson"], mistake["section"], site)
        link = f'<a href="{escape(address or "")}" target="_blank">{escape(label)}</a>'
        see = f" See {link if address else escape(label)}."
    headline, why = escape(mistake["headline"]), escape(mistake["why"])
    return f'<p class="wg-mistake"><b>{headline}.</b> {why}{see}</p>'


def as_html(result: Result, site: str | None) -> str:
    """Markup for `CSS` to style."""
    parts = [f"<p><b><code>{escape(result.exercise)}</code>: {verdict(result)}</b></p>"]
    parts += [_mistake_html(mistake, site) for mistake in result.mistakes]
    parts += [f"<p>{escape(note)}</p>" for note in result.notes]
    if result.findings:
        parts.append(f'<div class="wg-found">{"".join(map(_finding_html, result.findings))}</div>')
    if result.groups:
        marks = {True: '<i class="wg-yes">✓</i>', False: '<i class="wg-no">✗</i>'}
        items = (f"<li>{marks[passed]} {escape(title)}</li>" for title, passed in result.groups)
        parts.append(f"<ul>{''.join(items)}</ul>")
    if result.case is not None:
        parts += ["<p>The smallest input that fails:</p>", _boxes(_inputs(result))]
        parts += [_boxes(result.outputs), *(f"<p>{escape(x)}</p>" for x in _advice(result))]
    kind = {"right": "wg-right", "not attempted": "wg-blank"}.get(result.status, "wg-wrong")
    return f'<div class="wg {kind} tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
