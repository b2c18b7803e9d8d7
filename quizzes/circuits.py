import numpy as np

from quizzes import Question, Right, Wrong, row
from worked import core, interpret


def patching_along_a_direction() -> Question:
    x, y, w = np.array([2.0, 5.0, 1.0]), np.array([6.0, 3.0, 4.0]), np.array([0.0, 1.0, 0.0])
    patched = x + (w @ y - w @ x) * w
    assert np.allclose(interpret.moved_along(x, y, w[None]), patched)
    return Question(
        f"A hidden state is {row(x)}, and in a second run it is {row(y)}. You patch the first "
        f"from the second, along the direction {row(w)} alone. What is the result?",
        Right(
            row(patched),
            "Along the direction it now agrees with the second run. The rest is unchanged.",
        ),
        Wrong(
            row(x + (w @ y) * w),
            "That adds the second run's part, but does not remove the first run's own.",
        ),
        Wrong(
            row(y + (w @ x - w @ y) * w),
            "That patches the other way: it starts from the second run, and copies from the first.",
        ),
        Wrong(
            row(y),
            "That copies the whole hidden state. It changes many facts, so it does not test the "
            "direction.",
        ),
        section="patching",
    )


def a_search_that_finds_nothing() -> Question:
    return Question(
        "Your search for a certain kind of neuron finds none in a trained model. Which test best "
        "tells you whether the search itself works?",
        Right(
            "Run it on a model built to have such a neuron",
            "That is a positive control. If the search misses a neuron that is known to be "
            "there, finding nothing means little.",
        ),
        Wrong(
            "Repeat it after scrambling the model's weights",
            "That shows what the search finds by chance. A broken search finds nothing there too.",
        ),
        Wrong(
            "Lower its threshold until a neuron passes",
            "Some neuron passes a low enough threshold, whether or not it detects anything.",
        ),
        Wrong(
            "Run it again on a second set of puzzles",
            "A broken search gives the same empty result again. You need a case whose answer "
            "you know.",
        ),
        section="a-model-whose-answer-we-know",
    )


def rescaling_a_neuron() -> Question:
    factor = 10
    z, fact = np.array([-1.0, 0.5, 1.0, 2.0]), np.array([False, True, False, True])
    before, after = np.maximum(z, 0), np.maximum(factor * z, 0)
    gaps = [a[fact].mean() - a[~fact].mean() for a in (before, after)]
    assert np.isclose(gaps[1], factor * gaps[0])
    assert np.allclose(after / factor, before)
    return Question(
        f"You multiply a ReLU neuron's input weights and bias by {factor}, and divide its output "
        f"weights by {factor}. The neuron detects a fact fairly well. Which of these changes?",
        Right(
            "Its selectivity gap",
            f"Every activation is {factor} times larger, and so is a difference of their means. "
            "A threshold on the gap therefore depends on an arbitrary scale.",
        ),
        Wrong(
            "Its AUC for the fact",
            "The AUC depends only on the order of the activations, which stays the same.",
        ),
        Wrong(
            "The effect of ablating it",
            "What the neuron writes is its activation times its output weights, and the two "
            "factors cancel.",
        ),
        Wrong(
            "How often it fires",
            "It fires when its input is above zero, and a positive factor changes no sign.",
        ),
        section="what-goes-wrong",
    )


def ablating_a_candidate() -> Question:
    def last_place(candidates: np.ndarray) -> float:
        count = candidates.sum()
        return float(np.maximum(count - np.arange(3), 0) @ [1, -2, 1])

    places = 3
    fires = [last_place(np.arange(places) >= ablated) > 0 for ablated in range(places + 1)]
    needed = places - 1
    assert np.flatnonzero(fires).tolist() == [needed]
    return Question(
        f"A digit has {places} places left in a row, each with its own candidate neuron. The "
        "row's last-place neuron counts places from these neurons alone. How many of them must "
        "you ablate to make it fire?",
        Right(
            f"{needed}",
            "Then it counts one place. The model finds a hidden single that is not there.",
        ),
        Wrong(
            f"{places}",
            "Then it counts no place, as when the digit is already in the row, and stays silent.",
        ),
        Wrong(
            "1",
            f"Then it still counts {places - 1} places. It fires only when one is left.",
        ),
        Wrong(
            "No number will do",
            "An ablation can raise a later activation. Each candidate inhibits its rivals, so "
            "removing it can make a neuron fire.",
        ),
        section="the-whole-path",
    )


def no_direct_effect() -> Question:
    early, late = np.array([1.0, -1.0, 0.0, 0.0]), np.array([0.0, 0.0, 1.0, -1.0])

    def logit(written: np.ndarray) -> float:
        return float(core.layer_norm(written + max(written @ early, 0) * late) @ late)

    assert early @ late == 0
    assert logit(early) > logit(0 * early) + 1
    return Question(
        "Direct logit attribution gives an early layer almost no share of a logit. But when you "
        "ablate that layer, the logit falls a long way. What is the likely reason?",
        Right(
            "A later layer reads its output, and writes the logit",
            "That is an indirect effect. Attribution credits the part that wrote to the logit, "
            "and ablation also changes everything that comes after.",
        ),
        Wrong(
            "The shares leave out part of the logit",
            "With the final norm's standard deviation fixed, the shares and the biases add up "
            "to the logit exactly.",
        ),
        Wrong(
            "Later layers overwrite the stream, so its output is lost",
            "Layers add to the residual stream. The early output is still a part of the final "
            "sum, and has its own share.",
        ),
        Wrong(
            "Its output was not normalised by its own standard deviation",
            "It should not be. Every part is divided by the standard deviation of the sum, or "
            "the shares would not add up.",
        ),
        section="sharing-out-a-logit",
    )
