import math
from itertools import combinations

import numpy as np

from quizzes import Question, Right, Wrong, listed
from worked.core import cross_entropy
from worked.evaluation import accuracy, difference


def perplexity_of_two_tokens() -> Question:
    probs = np.array([0.5, 0.02])
    loss = cross_entropy(np.log(np.stack([probs, 1 - probs], axis=-1)), np.array([0, 0])).mean()
    assert np.isclose(np.exp(loss), probs.prod() ** -0.5)
    return Question(
        f"A text has two tokens, and a model gave them the probabilities {listed(probs)}. What is "
        "its perplexity on that text?",
        Right(
            f"{np.exp(loss):.1f}",
            f"The tokens are like choices among {listed(1 / probs, 'g')} options. Perplexity is "
            "the geometric mean of those: the root of their product.",
        ),
        Wrong(
            f"{(1 / probs).mean():.1f}",
            "That is the plain mean of each token's own perplexity. The mean is taken over the "
            "losses, before the exponential.",
        ),
        Wrong(
            f"{1 / probs.mean():.1f}",
            "That averages the probabilities, which hides a badly predicted token. It is their "
            "logarithms that are averaged.",
        ),
        Wrong(f"{loss:.1f}", "That is the mean loss, in nats. Perplexity is its exponential."),
        section="perplexity",
    )


def a_narrower_interval() -> Question:
    n, narrower = 400, 3
    needed = n * narrower**2

    def margin(n: int) -> float:
        _, low, high = accuracy(np.arange(n) % 2 == 0)
        return (high - low) / 2

    assert math.isclose(margin(n) / margin(needed), narrower, rel_tol=0.01)
    return Question(
        f"A model's accuracy on {n} independent questions has an interval of about "
        f"±{margin(n):.0%}. How many questions in all would make the interval {narrower} times as "
        "narrow?",
        Right(
            f"{needed:,}",
            "The standard error falls as the square root of the number of questions. So it takes "
            f"{narrower**2} times as many.",
        ),
        Wrong(
            f"{n * narrower:,}",
            "That assumes that the error falls in proportion. That many questions would still "
            f"leave ±{margin(n * narrower):.1%}.",
        ),
        Wrong(
            f"{n * narrower**0.5:,.0f}",
            "That takes the square root on the wrong side. The width goes with the root, so the "
            "count goes with the square.",
        ),
        Wrong(
            f"{n}, each asked {narrower**2} times",
            "Repeats of a question are not independent evidence. With greedy decoding, each "
            "would give the same reply again.",
        ),
        section="confidence-intervals",
    )


def an_interval_that_holds_zero() -> Question:
    first = np.repeat([True, True, False, False], [50, 16, 10, 24])
    second = np.repeat([True, False, True, False], [50, 16, 10, 24])
    mean, low, high = (100 * value for value in difference(first, second))
    assert low < 0 < mean < high
    return Question(
        f"Two models answer the same {len(first)} questions. The new one is {mean:.0f} points "
        f"ahead, with a paired interval from {low:+.0f} to {high:+.0f}. What has the test shown?",
        Right(
            "Neither is shown to be better, as zero fits the result too",
            "Every difference in the interval fits the result. To know more, ask more questions.",
        ),
        Wrong(
            "The two are equally good, as the interval holds zero",
            f"Zero fits the result, but so does a lead of {high:.0f} points. Not finding a "
            "difference does not show that there is none.",
        ),
        Wrong(
            "The new one is better: the interval is mostly positive",
            "Two equal models would often give a lead this large by luck. The interval still "
            "holds zero, and some negative values.",
        ),
        Wrong(
            "Nothing, until each model has an interval of its own",
            "Separate intervals ignore that the questions were the same. The paired one uses "
            "that, and is the right one for a comparison.",
        ),
        section="comparing-two-models",
    )


def estimating_pass_at_k() -> Question:
    n, c, k = 5, 2, 2
    estimate = 1 - math.comb(n - c, k) / math.comb(n, k)
    picks = list(combinations([True] * c + [False] * (n - c), k))
    assert math.isclose(estimate, np.mean([any(pick) for pick in picks]))
    return Question(
        f"You sample {n} replies to a problem, and {c} are right. What is the usual estimate of "
        f"pass@{k} for this problem?",
        Right(
            f"{estimate:.2f}",
            f"There are {len(picks)} ways to pick {k} of the replies, and {math.comb(n - c, k)} "
            "of them pick only wrong ones.",
        ),
        Wrong(
            f"{k * c / n:.2f}",
            "That adds the chances of the two samples, and so counts twice the case in which "
            "both are right.",
        ),
        Wrong(
            f"{1 - (1 - c / n) ** k:.2f}",
            "That picks with replacement, so it may pick one reply twice. It comes out too low "
            "on average.",
        ),
        Wrong(
            f"{np.mean([all(pick) for pick in picks]):.2f}",
            "That asks for both replies to be right. One right reply is enough to pass.",
        ),
        section="pass-at-k",
    )


def testing_a_judge() -> Question:
    margins = np.random.default_rng(0).uniform(1, 3, size=(200, 2))  # it says A, whatever it reads
    as_a, as_b = margins.T
    assert (as_a > 0).all()
    assert 0.4 < np.mean(as_a - as_b > 0) < 0.6
    return Question(
        "You test a model as a judge on many pairs, always with the right reply as A. It picks A "
        "every time. What should you do next?",
        Right(
            "Swap the replies, since it might pick A for anything",
            "A judge that always says A would get this same perfect score. Only the other order "
            "can tell it from a good one.",
        ),
        Wrong(
            "Add more such pairs, until the interval is narrow",
            "An interval covers only luck. More pairs in the same order would measure a position "
            "bias more precisely, and never reveal it.",
        ),
        Wrong(
            "Use it: it has agreed with every known answer",
            "It may not have read the replies at all. The test cannot tell a perfect judge from "
            "one that prefers the first place.",
        ),
        Wrong(
            "Ask it each pair again, at a higher temperature",
            "That adds noise to the verdicts. The right reply is still in the place that the "
            "judge may favour.",
        ),
        section="model-as-judge",
    )
