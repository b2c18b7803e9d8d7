"""The paper's probes: what can be read from the stream, and what patching along them does."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from worked import interpret, sudoku
from worked.checkpoints import Model
from worked.core.arrays import Array
from worked.interpret import Probes
from worked.interpret.edits import unit_length
from worked.sudoku.boards import checked

CURVATURE = 1 / 50  # about that of the loss for one example, p (1 - p), once the fit is good


def moments(puzzles: Array, moves: int) -> tuple[list[list[int]], Array]:
    """Prompts that end `moves` moves into the solver's trace, and the board at that moment."""
    _, layout = checked(puzzles)
    rng = np.random.default_rng(0)
    prompts = []
    for puzzle in puzzles:
        tokens = sudoku.trace(puzzle, rng)
        prompts.append(tokens[: tokens.index(layout.clues_end) + 1 + moves])
    boards = [sudoku.replay(tokens, layout.side)[-1] for tokens in prompts]
    return prompts, np.array(boards)


def labels(family: str, boards: Array) -> tuple[Array, Array]:
    """The labels of a family of probes, and which of them are used."""
    if family == "presence":
        present = sudoku.presence(boards)
        return present, np.ones(present.shape[:2], bool)
    if family == "candidates":
        return sudoku.candidates(boards), boards == 0
    if family == "naked single":  # asked of empty cells
        return sudoku.candidates(boards).sum(axis=-1, keepdims=True) == 1, boards == 0
    if family == "last place":  # asked of the digits that a unit lacks
        _, layout = checked(boards)
        places = (layout.inside.astype(int) @ sudoku.candidates(boards)).reshape(len(boards), -1)
        return places[..., None] == 1, places > 0
    return boards - 1, boards > 0  # "state"


def probe(family: str, x: Array, boards: Array) -> tuple[Probes, dict[str, float]]:
    """Probes fitted on the first four fifths of the examples, and their scores on the rest."""
    train = slice(len(x) * 4 // 5)
    size = x.std(axis=0).mean()  # the penalty then means the same for features of any size
    fitted = fit_together(x[train] / size, *labels(family, boards[train]))
    probes = Probes(fitted.weights / size, fitted.bias, fitted.choice)
    return probes, held_out(probes, family, x, boards)


def held_out(probes: Probes, family: str, x: Array, boards: Array) -> dict[str, float]:
    """The scores on the last fifth of the examples."""
    test = slice(len(x) * 4 // 5, None)
    return probes.score(x[test], *labels(family, boards[test]))._asdict()


def geometry(probes: Probes) -> list[float]:
    """The mean cosine of one digit's candidate probes in two cells that share 0, 1 and 2 units."""
    inside = sudoku.Layout(probes.weights.shape[1]).inside.astype(int)
    shared = inside.T @ inside
    cosines = interpret.cosines(probes.weights.swapaxes(0, 1))
    return [float(cosines[:, shared == count].mean()) for count in range(3)]


def patching(model: Model, puzzles: Array, site: str, directions: Array) -> dict[str, float]:
    """Tell the model that its first move's digit is already in that cell's three units."""
    _, layout = checked(puzzles)
    each = np.arange(len(puzzles))
    prompts = [sudoku.prompt(puzzle) for puzzle in puzzles]
    clean = interpret.read(model, prompts, site)
    moves = clean["logits"][:, : layout.placements].argmax(axis=1)
    legal = sudoku.candidates(puzzles).reshape(len(puzzles), -1)
    kept = legal[each, moves]  # only puzzles whose first move is legal count

    one_move_later = [[*tokens, move] for tokens, move in zip(prompts, moves, strict=True)]
    x = clean[site]
    y = interpret.read(model, one_move_later, site)[site]
    cells, digits = np.divmod(moves, layout.side)
    own = unit_length(directions[layout.units_of[cells], digits[:, None]])
    patched = interpret.moved_along(x, y, own)

    # Both controls push as hard as the patch does.
    amounts = own @ (y - x)[..., None]
    other_digit = unit_length(directions[layout.units_of[cells], digits[:, None] - 1])
    changes = {
        "patched": patched,
        "random": x + interpret.random_like(patched - x),
        "other digit": x + (amounts * other_digit).sum(axis=1),
    }

    found = {"puzzles": kept.sum(), "logit": clean["logits"][each, moves][kept].mean()}
    for name, values in changes.items():
        logits = interpret.read(model, prompts, patch={site: values})["logits"]
        best = logits[:, : layout.placements].argmax(axis=1)
        found[f"{name} length"] = np.linalg.norm(values - x, axis=1)[kept].mean()
        found[f"{name} drop"] = (clean["logits"] - logits)[each, moves][kept].mean()
        found[f"{name} changed"] = (best != moves)[kept].mean()
        found[f"{name} legal"] = legal[each, best][kept].mean()
    return {name: float(value) for name, value in found.items()}


def fit_together(x: Array, labels: Array, used: Array) -> Probes:
    """The probes of `interpret.fit_probes`, found all at once. One at a time is slow at 9x9.

    L-BFGS lowers the sum of their losses, with c = 1.
    """
    is_choice = labels.ndim == 2  # one digit of several, and not a yes or a no for each
    truth = labels[..., None] == np.arange(labels[used].max() + 1) if is_choice else labels

    # On the principal axes, each scaled by its curvature, the loss is nearly a round bowl.
    mean = x.mean(axis=0, dtype=float)
    _, sizes, axes = np.linalg.svd(x - mean, full_matrices=False)
    scales = (1 + CURVATURE * sizes**2) ** -0.5
    constant = np.full(len(x), (CURVATURE * len(x)) ** -0.5)  # the input that gives the bias
    inputs = np.column_stack([(x - mean) @ axes.T * scales, constant]).astype(np.float32)
    penalty = np.append(scales**2, 0)[:, None]

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        w = flat.reshape(len(penalty), -1)
        logits = (inputs @ w.astype(np.float32)).reshape(truth.shape).clip(-40, 40)
        if is_choice:
            log_probabilities = log_softmax(logits, axis=-1)
            losses = -log_probabilities * truth
            probabilities = np.exp(log_probabilities)
        else:
            losses = np.log1p(np.exp(logits)) - logits * truth
            probabilities = expit(logits)
        errors = ((probabilities - truth) * used[..., None]).reshape(len(x), -1)
        loss = losses[used].sum(dtype=float) + (penalty * w * w).sum() / 2
        return loss, (inputs.T @ errors + penalty * w).ravel()

    start = np.zeros(len(penalty) * truth[0].size)
    options = {"maxiter": 150, "ftol": 1e-5, "maxcor": 5}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    best = best.reshape(len(penalty), -1)

    # Back from the principal axes to the features.
    weights = ((best[:-1].T * scales) @ axes).reshape(*truth.shape[1:], -1)
    bias = (inputs[0, -1] * best[-1]).reshape(truth.shape[1:]) - weights @ mean
    return Probes(weights, bias, is_choice)
