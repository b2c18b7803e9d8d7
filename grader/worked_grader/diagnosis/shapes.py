"""NumPy's and PyTorch's shape and index errors, told in the exercise's own names for the axes."""

import ast
import inspect
import re
from collections.abc import Iterator

import numpy as np

from worked_grader.axes import Axes, Shape
from worked_grader.calls import Outcome
from worked_grader.diagnosis.recording import Recorded, Run
from worked_grader.diagnosis.trees import altered
from worked_grader.diagnosis.trials import Trials
from worked_grader.findings import Finding
from worked_grader.libraries import is_of_the_course

# Words of an error's message, and the rule that it speaks of.
_RULES = {
    "matmul|not aligned|cannot be multiplied|size mismatch|batch2 tensor|inconsistent tensor": (
        "In a matrix product, the left needs as many columns as the right has rows."
    ),
    "broadcast|must match the size of tensor|expanded size": (
        "Shapes are lined up from the right, and each pair of lengths must be equal or hold a 1."
    ),
    "cannot reshape|invalid for input of size": "A reshape must keep the number of values.",
    "concatenation|same number of dimensions|Sizes of tensors must|have the same shape|stack exp": (
        "Arrays that are joined must agree on every other axis."
    ),
    "too many indices|axis -?\\d+ is out of bounds|Dimension out of range|axes don't match": (
        "It needs an axis that is not there."
    ),
}
_SHAPE = re.compile(r"[(\[](\d+(?:, ?\d+)*),?[)\]]")
_SIZES = re.compile(r"size (\d+) is different from (\d+)|a \((\d+)\) must match .* b \((\d+)\)")
_INDEX = re.compile(
    r"index (-?\d+) is out of bounds for (?:(?:axis|dimension) (\d+) with )?size (\d+)"
)


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        holder = ast.Tuple | ast.List | ast.keyword | ast.Starred
        stored = isinstance(getattr(child, "ctx", None), ast.Store)
        if isinstance(child, holder) or stored or child is getattr(node, "func", None):
            yield from _operands(child)
        elif not isinstance(child, ast.stmt):
            yield child


def _shapes(run: Run) -> dict[str, Shape]:
    """What went into the operation that failed."""
    node = run.begun[-1]
    last = {ast.unparse(one): value for one, value in run.notes}
    parts = [ast.unparse(one) for one in _operands(node) if one in run.values]
    if isinstance(node, ast.AugAssign):
        parts.insert(0, ast.unparse(altered(node.target, ctx=ast.Load())))
    shapes = {}
    for text in parts:
        value = last.get(text)
        if isinstance(value, np.ndarray):
            shapes[text] = value.shape
        elif isinstance(value, list | tuple):
            arrays = enumerate(value[:3])
            shapes |= {f"{text}[{i}]": x.shape for i, x in arrays if isinstance(x, np.ndarray)}
    return shapes


def _short(code: str) -> str:
    return f"`{code}`" if len(code) <= 40 else f"`{code[:18]} ... {code[-18:]}`"


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _from_message(outcomes: dict[int, Outcome], axes: Axes) -> str:
    """With no source to be had, the message alone tells of the shapes."""

    def shapes(message: str) -> list[Shape]:
        if found := _SIZES.search(message):
            return [(int(size),) for size in found.groups() if size]
        return [tuple(map(int, one.split(","))) for one in _SHAPE.findall(message)][-2:]

    found = {i: shapes(outcome.message) for i, outcome in outcomes.items()}
    first = next(iter(found))
    alike = {i: one for i, one in found.items() if len(one) == len(found[first])}
    named = [axes.describe({i: x[k] for i, x in alike.items()}) for k in range(len(found[first]))]
    if _SIZES.search(outcomes[first].message):
        return "Two axes do not fit, of lengths " + re.sub(r"\(|,\)", "", _listed(named)) + "."
    return f"The shapes that do not fit are {_listed(named)}." if len(named) == 2 else ""


def _told(value: object) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        return f", of shape {value.shape}"
    return f", which is {value:.6g}" if isinstance(value, int | float | np.number) else ""


def explain_call(trials: Trials, run: Run) -> Finding | None:
    """An error inside one of the course's functions lies in what that function was given."""
    node = run.begun[-1]
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        return None
    name, function = node.func.id, trials.program.namespace.get(node.func.id)
    home = getattr(inspect.unwrap(function), "__globals__", {}) if callable(function) else {}
    if not function or not (is_of_the_course(home) or trials.exercise.helper_for(function)):
        return None
    given = dict(zip(inspect.signature(function).parameters, node.args, strict=False))
    if any(isinstance(one, ast.Starred) for one in node.args):
        given = {}
    given |= {one.arg: one.value for one in node.keywords if one.arg}
    parts = [
        f"`{parameter}` gets {_short(ast.unparse(one))}{_told(run.values.get(one, [None])[-1])}"
        for parameter, one in given.items()
    ]
    text = (
        f"The error is raised inside the course's `{name}`, so check the arguments that you give it"
        f", and their order{': ' * bool(parts)}{'; '.join(parts)}. The call is here:"
    )
    return Finding("call", text, [trials.program.source_with(node).line_of(node)])


def _explain_index(trials: Trials, run: Run, error: re.Match[str]) -> Finding:
    """The shapes may all be right. It is the index that is at fault, or the length of one axis."""
    index, axis, length = error.groups()
    node = run.begun[-1] if run.begun else None
    place = f"axis {axis}" if axis else "the array"
    match node:
        case (
            ast.Subscript(array)
            | ast.Assign([ast.Subscript(array)])
            | ast.AugAssign(ast.Subscript(array))
        ) if axis:
            place += f" of {_short(ast.unparse(array))}"
    text = f"An index is out of range. On a failing case it is {index}, but {place} has length "
    text += f"{length}, so the last index is {int(length) - 1}." if int(length) else "0."
    if node is None:
        return Finding("index", text)
    line = trials.program.source_with(node).line_of(node)
    return Finding("index", f"{text} The error is raised here:", [line])


def explain_shapes(trials: Trials, recorded: Recorded, axes: Axes) -> Finding | None:
    errors = {i: trials.outcomes[i] for i in trials.wrong if trials.outcomes[i].is_shape_error}
    if not errors:
        return None
    first = next(iter(errors))
    rules = (rule for words, rule in _RULES.items() if re.search(words, errors[first].message))
    rule = next(rules, "")
    if recorded.on(first).begun and (finding := explain_call(trials, recorded.on(first))):
        return finding
    if error := _INDEX.search(errors[first].message):
        return _explain_index(trials, recorded.on(first), error)
    if not recorded.on(first).begun:
        text = _from_message(errors, axes)
        return Finding("shapes", f"{text} {rule}".strip()) if text else None
    node = recorded.on(first).begun[-1]
    found = {i: _shapes(run) for i in errors if (run := recorded.on(i)).begun[-1:] == [node]}
    across = {code: {i: x[code] for i, x in found.items() if code in x} for code in found[first]}
    parts = [f"{_short(code)} has shape {axes.describe(x)}" for code, x in across.items()][:4]
    if not parts:
        return None
    source = trials.program.source_with(node)
    text = f"The shapes do not fit: {_listed(parts)}. {rule}".strip()
    return Finding("shapes", f"{text} The error is raised here:", [source.line_of(node)])
