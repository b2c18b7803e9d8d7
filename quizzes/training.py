import numpy as np

from quizzes import Question, Right, Wrong, listed, row
from worked import autograd
from worked.core import cross_entropy


def a_loss_that_is_too_good() -> Question:
    vocab = 2000
    start = cross_entropy(np.zeros(vocab), 0)
    assert np.isclose(start, np.log(vocab))
    return Question(
        f"You train a decoder on real text, with a vocabulary of {vocab:,} tokens. Within a few "
        f"hundred steps its loss falls from {start:.1f} to almost 0, on held-out text too. What "
        "is the likely cause?",
        Right(
            "Each position is shown the token that it must predict",
            "Real text is not fully predictable, so such a loss is too good to be true. Check "
            "the shift of the targets, and the causal mask.",
        ),
        Wrong(
            "The model may have memorised its training text",
            "That lowers only the training loss. The held-out loss of an overfitted model rises.",
        ),
        Wrong(
            "The learning rate is so high that it skips ahead",
            "A rate that is too high makes the loss worse. No rate can take it below what the "
            "text allows.",
        ),
        Wrong(
            "The starting weights were wrong, given that first loss",
            "An untrained model should start near the logarithm of the vocabulary's size, which "
            f"is {start:.1f}. That part is healthy.",
        ),
        section="what-goes-wrong",
    )


def a_weight_used_twice() -> Question:
    w, inputs, targets = 1.0, np.array([2.0, 3.0]), np.array([3.0, 5.0])
    errors = w * inputs - targets
    paths = 2 * errors * inputs
    gradient = autograd.grad(lambda w: ((w * inputs - targets) ** 2).sum())(np.array(w))
    assert np.isclose(gradient, paths.sum())
    return Question(
        f"A model multiplies its input by one weight, *w* = {w:g}. Two examples have the inputs "
        f"{listed(inputs, 'g')}, and the targets {listed(targets, 'g')}. The loss is the sum of "
        "the two squared errors. What is its derivative with respect to *w*?",
        Right(
            f"{paths.sum():g}",
            "Along each path, multiply twice the error by the input. That gives "
            f"{listed(paths, 'g')}, and separate paths add.",
        ),
        Wrong(
            f"{paths.prod():g}",
            "That multiplies the two paths. Derivatives multiply along one path, but those of "
            "separate paths add.",
        ),
        Wrong(
            f"{(2 * errors).sum():g}",
            "That stops at the model's output. A change in *w* changes each output by its input "
            "times as much, which is one more factor.",
        ),
        Wrong(
            f"{(inputs + 1 + 2 * errors).sum():g}",
            "That adds the derivatives of the steps along each path. Each step scales the change "
            "that reaches it, so they multiply.",
        ),
        section="the-chain-rule",
    )


def adams_first_step() -> Question:
    grads, rate, beta1, beta2 = np.array([40.0, 0.5]), 0.01, 0.9, 0.95
    m, v = (1 - beta1) * grads, (1 - beta2) * grads**2
    step = rate * (m / (1 - beta1)) / np.sqrt(v / (1 - beta2))
    assert np.allclose(step, rate * np.sign(grads))
    return Question(
        f"Two weights are 0, and their gradients are {listed(grads, 'g')}. Adam takes its first "
        f"step, with bias correction, no clipping, and a learning rate of {rate}. How far does "
        "each weight move?",
        Right(
            listed(step, ".2g"),
            "Adam divides each gradient by its own usual size. In the first step that is the "
            "gradient's own size, so only its sign is left.",
        ),
        Wrong(
            listed(rate * grads, ".2g"),
            "That is plain gradient descent, whose step is in proportion to the gradient. Adam "
            "divides that scale out.",
        ),
        Wrong(
            listed(rate * m, ".2g"),
            "That is momentum alone, starting from zero. Adam also corrects for that start, and "
            "divides by the gradient's usual size.",
        ),
        Wrong(
            listed(rate * grads / grads**2, ".2g"),
            "That divides by the average of the squared gradient. Adam divides by its square root.",
        ),
        section="adamw",
    )


def clipping_a_gradient() -> Question:
    gradient = np.array([1.2, -0.5])
    norm = np.linalg.norm(gradient)
    clipped = gradient / max(norm, 1)
    assert np.isclose(np.hypot(*clipped), 1)
    return Question(
        f"A model with two weights has the gradient {row(gradient)}. What does gradient clipping "
        "make of it, with a limit of 1 on the norm?",
        Right(
            row(clipped, ".2f"),
            f"Its length is {norm:g}, so both entries are divided by that. It keeps its direction.",
        ),
        Wrong(
            row(gradient.clip(-1, 1), ".2f"),
            "That limits each entry by itself, which turns the gradient. Clipping the norm "
            "scales all the entries by one factor.",
        ),
        Wrong(
            row(gradient / abs(gradient).max(), ".2f"),
            "That divides by the largest entry, and leaves a length above 1. The norm is the "
            "length of the whole vector.",
        ),
        Wrong(
            row(gradient / max(np.sqrt((gradient**2).mean()), 1), ".2f"),
            "That measures the root mean square, which is below the limit. The norm is the root "
            "of the sum of the squares.",
        ),
        section="warm-up-schedule-and-clipping",
    )


def the_best_of_many_runs() -> Question:
    tries, noise, rng = 20, 0.01, np.random.default_rng(0)
    luck = rng.normal(scale=noise, size=(1000, tries))
    gain = -luck.min(axis=1).mean()
    assert gain > noise
    return Question(
        f"You try {tries} settings of a new design, and keep the one with the lowest loss on a "
        "held-out text. That loss is a little below the one run of the baseline on the same "
        "text. What should you do before you claim a gain?",
        Right(
            "Tune the baseline too, and compare several seeds on other text",
            f"The best of many runs is partly luck. If all {tries} were only as good as the "
            f"baseline, the best would still be ahead by about {gain / noise:.1f} standard "
            "deviations.",
        ),
        Wrong(
            "Report it: neither of the models was trained on that text",
            "The text chose your setting, so it has become a validation set. Only text that "
            "played no part in the choice can measure it.",
        ),
        Wrong(
            "Run the winner again with the same seed, to confirm its loss",
            "The same seed repeats the same luck. Only new seeds show how much of the result is "
            "chance.",
        ),
        Wrong(
            "Check that the winner's training loss is also the lower one",
            "A lower training loss may only mean more memorising. It does not remove the luck "
            "from the choice.",
        ),
        section="a-fair-comparison",
    )
