import numpy as np

from quizzes import Question, Right, Wrong, listed, row
from worked import min_p, softmax, top_k, top_p


def _kept(logits: np.ndarray) -> int:
    return int(np.isfinite(logits).sum())


def the_token_that_is_drawn() -> Question:
    words = np.array(["*sun*", "*rain*", "*snow*", "*fog*"])
    probs, u = np.array([0.4, 0.15, 0.1, 0.35]), 0.6
    ends = np.cumsum(probs)
    drawn = np.searchsorted(ends, u)
    assert ends[drawn] - probs[drawn] < u < ends[drawn]
    return Question(
        f"The tokens {listed(words)} have the probabilities {listed(probs)}, in that order. "
        f"Inverse transform sampling gets the uniform random number {u}. Which token does it draw?",
        Right(
            f"{words[drawn]}",
            f"The cumulative sums are {listed(ends, '.2f')}. The first that is above {u} ends the "
            f"interval of {words[drawn]}.",
        ),
        Wrong(
            f"{words[abs(probs - u).argmin()]}",
            f"That token's own probability is the nearest to {u}. The number is compared with the "
            "cumulative sums, and not with the probabilities.",
        ),
        Wrong(
            f"{words[np.flatnonzero(ends < u)[-1]]}",
            f"That token's interval ends at {ends[drawn - 1]:.2f}, before {u}. A cumulative sum "
            "is the end of an interval, and not its start.",
        ),
        Wrong(
            f"{words[(probs[:-1] < u).sum()]}",
            f"That passes each token whose own probability is below {u}. The intervals lie end to "
            "end, so their lengths must be added up.",
        ),
        section="drawing-a-token",
    )


def after_top_p() -> Question:
    probs, p = np.array([0.4, 0.3, 0.2, 0.1]), 0.75
    kept = softmax(top_p(np.log(probs), p))
    assert np.allclose(kept[:3], probs[:3] / probs[:3].sum())
    too_few = np.where(np.cumsum(probs) <= p, probs, 0)
    return Question(
        f"Four tokens have the probabilities {listed(probs)}. After top-p with *p* = {p}, with "
        "what probability is the first one drawn?",
        Right(
            f"{kept[0]:.2f}",
            f"Two tokens hold only {probs[:2].sum():.1f}, so the third stays too. The three are "
            f"then divided by their sum, {probs[:3].sum():.1f}.",
        ),
        Wrong(
            f"{too_few[0] / too_few.sum():.2f}",
            "That drops the token that takes the sum past *p*. The tokens that stay must "
            "together reach *p*.",
        ),
        Wrong(
            f"{probs[0] / p:.2f}",
            f"That divides by *p*. The tokens that stay hold {probs[:3].sum():.1f}, and "
            "renormalising divides by that sum.",
        ),
        Wrong(
            f"{probs[0] + probs[3] / _kept(top_p(np.log(probs), p)):.2f}",
            "That shares the dropped probability out equally. Renormalising multiplies all by "
            "one factor, which keeps their ratios.",
        ),
        section="top-p",
    )


def tokens_that_min_p_keeps() -> Question:
    probs, p = np.array([0.4, 0.22, 0.12, 0.1, 0.09, 0.07]), 0.2
    logits = np.log(probs)
    count = _kept(min_p(logits, p))
    assert count == (probs >= p * probs.max()).sum()
    return Question(
        f"Six tokens have the probabilities {listed(probs)}. How many does min-p keep, with *p* = "
        f"{p}?",
        Right(
            f"{count}",
            f"The threshold is {p} times the top probability, which is {p * probs.max():g}.",
        ),
        Wrong(
            f"{(probs >= p).sum()}",
            f"That compares each probability with {p} itself. Min-p scales its threshold by the "
            "top probability, so that it adapts.",
        ),
        Wrong(
            f"{_kept(top_p(logits, p))}",
            f"That stops when the cumulative sum reaches {p}, which is top-p. Min-p looks at each "
            "token alone.",
        ),
        Wrong(
            f"{_kept(top_p(logits, 1 - p))}",
            f"That cuts off a tail that holds at most {p} in all. Min-p adds nothing up: it "
            "compares each token with the top one.",
        ),
        section="min-p",
    )


def temperature_before_a_filter() -> Question:
    logits, k, p, hot = np.linspace(4, -4, 20), 5, 0.9, 2
    before, after = _kept(top_p(logits, p)), _kept(top_p(logits / hot, p))
    assert after > before
    assert (np.isfinite(top_k(logits, k)) == np.isfinite(top_k(logits / hot, k))).all()
    return Question(
        f"You raise the temperature from 1 to {hot}, and it is applied before the filter. The "
        "model's logits stay the same. What happens to the tokens that top-k or top-p keeps?",
        Right(
            "Top-p keeps more, as the best tokens now hold less",
            "The order does not change, and top-k uses only the order. The distribution is "
            f"flatter, so top-p needs more tokens: in one example, {after} in place of {before}.",
        ),
        Wrong(
            "Top-k keeps other ones, as the ranks are now different",
            "Dividing by a positive number never changes the order of the logits, so the best "
            "*k* stay the best *k*.",
        ),
        Wrong(
            "Both keep the same ones, since the ranks do not change",
            "Top-p also looks at the probabilities. The top tokens now hold less, so it takes "
            "more of them to reach *p*.",
        ),
        Wrong(
            "Top-p keeps fewer, as each token now holds more",
            "The probabilities still add up to 1. The tail gains what the top tokens lose, and "
            "top-p collects from the top.",
        ),
        section="what-goes-wrong",
    )


def a_dropped_logit_of_zero() -> Question:
    logits, k = np.array([-1.0, -2.0, -3.0]), 2
    filtered = top_k(logits, k)
    zeroed = softmax(np.where(np.isinf(filtered), 0, filtered))
    assert np.isclose(zeroed[2], 1 / (1 + np.exp(logits[:2]).sum()))
    return Question(
        f"A faulty top-k, with *k* = {k}, sets the logit of each dropped token to 0. It is given "
        f"the logits {row(logits)}. How often is the third token drawn?",
        Right(
            f"{zeroed[2]:.0%} of the time",
            "The other two logits are negative, so 0 is now the largest. The dropped token has "
            "become the most probable one.",
        ),
        Wrong(
            f"{softmax(filtered)[2]:.0%} of the time",
            "That needs a logit of minus infinity. The exponential of 0 is 1, so a logit of 0 is "
            "not a probability of 0.",
        ),
        Wrong(
            f"{softmax(logits)[2]:.0%} of the time",
            "That is its probability with no filter. The faulty filter does not leave the logit "
            "alone: it raises it.",
        ),
        Wrong(
            f"{softmax(np.zeros(len(logits)))[2]:.0%} of the time",
            "That is so only if all three logits are 0. A logit has no meaning alone: its "
            "differences from the others decide.",
        ),
        section="what-goes-wrong",
    )
