import numpy as np

from quizzes import Question, Right, Wrong, listed
from worked.autograd import grad


def why_steps_help() -> Question:
    return Question(
        "The steps that a model writes all follow from the question, so they add no information. "
        "Why can writing them still make its answer better?",
        Right(
            "Each written result is an input to further forward passes",
            "One pass has a fixed number of layers. A result that is written down starts again "
            "at the first layer, so the computation can be longer.",
        ),
        Wrong(
            "The model runs more layers for a token in a longer reply",
            "Every token goes through the same layers. A longer reply has more passes, and not "
            "deeper ones.",
        ),
        Wrong(
            "The model learns from each step, by adjusting its weights",
            "The weights are fixed while it writes. What it has worked out is kept only in the "
            "text.",
        ),
        Wrong(
            "The verifier checks each step, and sends back the wrong ones",
            "No verifier runs while the model writes. In training, it reads only the final answer.",
        ),
        section="chain-of-thought",
    )


def a_very_large_vote() -> Question:
    probs, votes, rng = np.array([0.4, 0.25, 0.2, 0.15]), 1001, np.random.default_rng(0)
    counts = rng.multinomial(votes, probs, size=2000)
    wins = np.mean(counts.argmax(axis=-1) == 0)
    assert wins == (probs.argmax() == 0)
    return Question(
        f"On one problem, a sampled reply is right with a probability of {probs[0]}. Otherwise it "
        f"gives one of three wrong answers, with the probabilities {listed(probs[1:])}. About how "
        f"often is a majority vote of {votes:,} samples right?",
        Right(
            f"{wins:.0%}",
            "A large vote finds the most probable answer, and here that is the right one. The "
            "wrong votes are divided.",
        ),
        Wrong(
            f"{np.mean(counts[:, 0] > votes / 2):.0%}",
            "That asks for more than half of the votes. The winner needs only more than each "
            "other answer.",
        ),
        Wrong(
            f"{probs[0]:.0%}",
            "That is one sample's chance. In a large vote, each answer's share is close to its "
            "probability, so the luck is gone.",
        ),
        Wrong(
            f"{1 / len(probs):.0%}",
            "That treats a vote in which no answer has half as a tie among the four. The most "
            "common answer wins, however small its lead.",
        ),
        section="majority-vote",
    )


def advantages_in_a_group() -> Question:
    rewards = np.array([1.0, 1, 1, 1, 0])
    advantages = (rewards - rewards.mean()) / rewards.std()
    assert np.allclose([advantages.sum(), (advantages**2).mean()], [0, 1])
    return Question(
        f"A group of five replies has the rewards {listed(rewards, 'g')}, whose standard "
        f"deviation is {rewards.std():g}. What is GRPO's advantage for the one wrong reply?",
        Right(
            f"{advantages[-1]:.1f}",
            f"It is {rewards.mean():g} below the group's mean, and that is divided by the "
            "standard deviation. The rarer outcome gets the larger push.",
        ),
        Wrong(
            f"{rewards[-1] / rewards.std():.1f}",
            "That uses the reward with no baseline. A reply below the group's mean is pushed "
            "down, even if its reward is not negative.",
        ),
        Wrong(
            f"{rewards[-1] - rewards.mean():.1f}",
            "That subtracts the mean, but stops there. GRPO also divides by the standard "
            "deviation.",
        ),
        Wrong(
            f"{-advantages[0]:.1f}",
            "That mirrors the advantage of a right reply. A group's advantages add up to 0, so "
            "this one must balance all four.",
        ),
        section="grpo-compare-within-a-group",
    )


def problems_that_teach() -> Question:
    group = 8

    def mixed(p: float) -> float:
        return 1 - p**group - (1 - p) ** group

    assert mixed(0.5) > 0.99
    assert max(mixed(0.001), mixed(0.999)) < 0.01
    return Question(
        "You choose training problems for GRPO, with a reward of 1 or 0 for the final answer. "
        "From which problems will the model learn most?",
        Right(
            "Those that it solves half the time, as its rewards vary",
            f"Nearly every group of {group} then has both right and wrong replies. Only such a "
            "group has advantages that are not 0.",
        ),
        Wrong(
            "Those that it never solves, as it has most to learn",
            "Every reply in the group gets 0, so none is better than another. The reward never "
            "shows it a right solution.",
        ),
        Wrong(
            "Those that it always solves, as they earn most reward",
            "The update follows the advantage, and not the reward. In a group that is all right, "
            "every advantage is 0.",
        ),
        Wrong(
            "Those for which it writes the longest replies",
            "All the tokens of a reply share one advantage. If the rewards of a group are equal, "
            "its length adds nothing.",
        ),
        section="grpo-compare-within-a-group",
    )


def what_clipping_stops() -> Question:
    low, high, up, down = 0.8, 1.2, 1.5, 0.6

    def slope(ratio: float, advantage: float) -> float:
        def objective(ratio: np.ndarray) -> np.ndarray:
            return np.minimum(
                ratio * advantage, np.minimum(np.maximum(ratio, low), high) * advantage
            )

        return float(grad(objective)(np.array(ratio)))

    assert slope(up, advantage=1) == 0
    assert all([slope(down, advantage=1), slope(up, advantage=-1), slope(1.0, advantage=-1)])
    return Question(
        f"GRPO clips the probability ratio at {low} and {high}. Which of these tokens gets no "
        "gradient from the clipped objective?",
        Right(
            f"One in a good reply, with a ratio of {up}",
            "It has already moved past the limit in the direction that its advantage asks for. "
            "Its line is flat there.",
        ),
        Wrong(
            f"One in a good reply, with a ratio of {down}",
            "It is outside the limits, but it has moved the wrong way. The minimum takes the "
            "unclipped term, so it is pushed back up.",
        ),
        Wrong(
            f"One in a bad reply, with a ratio of {up}",
            "A bad token has become more likely, which is the wrong way. Such a move is never "
            "clipped, so it is pushed back down.",
        ),
        Wrong(
            "One in a bad reply, with a ratio of 1",
            "The ratio is 1 on every first update, but its gradient is not 0. There the method "
            "is just the policy gradient.",
        ),
        section="using-a-group-more-than-once",
    )
