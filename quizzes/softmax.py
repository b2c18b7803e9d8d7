import numpy as np

from quizzes import Question, Right, Wrong, listed, row
from worked.core import cross_entropy, entropy, softmax


def ratio_from_a_difference() -> Question:
    tea, milk = 6.0, 3.0
    ratio = np.exp(tea - milk)
    for others in ([0.0], [9.0, -2.0, 4.0]):
        probs = softmax(np.array([tea, milk, *others]))
        assert np.isclose(probs[0] / probs[1], ratio)
    return Question(
        f"A model gives *tea* the logit {tea:g} and *milk* the logit {milk:g}. It knows many "
        "other words too. How many times as probable as *milk* is *tea*?",
        Right(
            f"{ratio:.1f} times",
            "In the ratio of two probabilities the sum cancels, and *e* to the power of the "
            f"difference, {tea - milk:g}, is left.",
        ),
        Wrong(
            f"{tea / milk:.1f} times",
            "That is the ratio of the logits. Softmax takes their exponentials first, and only "
            "their difference matters.",
        ),
        Wrong(
            f"{np.exp(tea / milk):.1f} times",
            "That is the exponential of the logits' ratio. Dividing two exponentials subtracts "
            "their exponents.",
        ),
        Wrong(
            "It depends on the other logits",
            "They change the sum, and so each probability. But both are divided by that same "
            "sum, so it cancels in their ratio.",
        ),
        section="from-scores-to-probabilities",
    )


def stopping_an_overflow() -> Question:
    logits = np.array([2000.0, 1999.0, 0.0])
    cap, truth = 700, softmax(logits)

    def plain(z: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.exp(z) / np.exp(z).sum()

    assert np.allclose(plain(logits - logits.max()), truth)
    assert np.isnan(plain(logits - logits.min())).any()
    return Question(
        f"`np.exp` overflows on the logits {row(logits)}. Which change stops that, and keeps the "
        "probabilities the same?",
        Right(
            "Subtract the largest logit from each one",
            "A shift keeps every difference, and no exponent is then above 0. The result is "
            f"{row(truth, '.2f')}.",
        ),
        Wrong(
            "Divide each one by the largest logit",
            "That shrinks the differences, as a high temperature does. It gives "
            f"{row(plain(logits / logits.max()), '.2f')}.",
        ),
        Wrong(
            "Subtract the smallest logit from each one",
            "A shift keeps the probabilities, but this one leaves the large logits large. Their "
            "exponentials still overflow.",
        ),
        Wrong(
            f"Lower each logit that is above {cap} to {cap}",
            "That stops the overflow, but loses the difference between the first two. It gives "
            f"{row(plain(np.minimum(logits, cap)), '.2f')}.",
        ),
        section="overflow",
    )


def a_lower_temperature() -> Question:
    probs, temperature = np.array([0.75, 0.25]), 0.5
    cooled = softmax(np.log(probs), temperature)
    squares = probs**2
    assert np.allclose(cooled, squares / squares.sum())
    return Question(
        f"At a temperature of 1, two words have the probabilities {listed(probs)}. What is the "
        f"probability of the first at a temperature of {temperature}?",
        Right(
            f"{cooled[0]:.2f}",
            f"Dividing by {temperature} doubles the difference between the logits, which squares "
            f"the ratio. It goes from {probs[0] / probs[1]:g} to {cooled[0] / cooled[1]:.0f}.",
        ),
        Wrong(
            f"{softmax(np.log(probs) * temperature)[0]:.2f}",
            "That multiplies the logits by the temperature. They are divided by it, so a low "
            "temperature makes the distribution sharper.",
        ),
        Wrong(
            f"{(probs / temperature)[0] / (probs / temperature).sum():.2f}",
            "That divides the probabilities by the temperature, which normalising then undoes. "
            "It is the logits that are divided.",
        ),
        Wrong(
            f"{softmax(probs, temperature)[0]:.2f}",
            "That uses the probabilities as if they were logits, and so applies softmax twice. "
            "The logits are their logarithms.",
        ),
        section="temperature",
    )


def loss_of_one_prediction() -> Question:
    probs, target = np.array([0.6, 0.3, 0.1]), 1
    loss = -np.log(probs[target])
    assert np.isclose(cross_entropy(np.log(probs), target), loss)
    return Question(
        f"A model gives *red*, *green* and *blue* the probabilities {listed(probs)}. The real "
        "next word is *green*. What is the cross-entropy loss, in nats?",
        Right(
            f"{loss:.2f}",
            f"The loss is the surprisal of the target: minus the logarithm of {probs[target]}.",
        ),
        Wrong(
            f"{-np.log(probs.max()):.2f}",
            "That is the surprisal of *red*, the model's first choice. The loss uses the word "
            "that really came next.",
        ),
        Wrong(
            f"{entropy(probs):.2f}",
            "That is the entropy, which averages over the model's own probabilities. It does not "
            "depend on the target, and a loss must.",
        ),
        Wrong(
            f"{1 - probs[target]:.2f}",
            "That is the probability that the model gave to wrong words. The loss is a "
            "logarithm, so it has no upper limit.",
        ),
        section="cross-entropy-and-its-gradient",
    )


def gradient_of_the_loss() -> Question:
    probs, target = np.array([0.5, 0.2, 0.3]), 2
    logits, one_hot, delta = np.log(probs), np.eye(3)[target], 1e-6
    gradient = probs - one_hot
    moved = cross_entropy(logits + delta * np.eye(3), np.full(3, target))
    assert np.allclose((moved - cross_entropy(logits, target)) / delta, gradient, atol=1e-5)
    return Question(
        f"Three words have the probabilities {row(probs)}, and the last is the target. What is "
        "the gradient of the loss with respect to the three logits?",
        Right(
            row(gradient, ".1f"),
            "It is the prediction minus the one-hot target. A step against it raises the "
            "target's logit, and lowers the others.",
        ),
        Wrong(
            row(one_hot - probs, ".1f"),
            "That is the direction of a step, which lowers the loss. The gradient points the "
            "other way, to where the loss rises.",
        ),
        Wrong(
            row(gradient * one_hot, ".1f"),
            "That changes only the target's logit. The other logits are in the sum of the "
            "softmax, so raising one raises the loss.",
        ),
        Wrong(
            row(-one_hot / probs, ".1f"),
            "That is the gradient with respect to the probabilities. A change in a logit must go "
            "through the softmax first.",
        ),
        section="the-gradient-of-the-loss",
    )
