import numpy as np

from quizzes import Question, Right, Wrong, listed
from worked.autograd import grad
from worked.core import log_softmax, softmax


def a_constant_added_to_the_rewards() -> Question:
    policy, reward, extra = np.array([0.3, 0.7]), np.array([1.0, 0.0]), 100

    def estimates(reward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        each = reward[:, None] * (np.eye(2) - policy)
        mean = policy @ each
        return mean, policy @ (each - mean) ** 2

    (mean, variance), (new_mean, new_variance) = estimates(reward), estimates(reward + extra)
    assert np.allclose(mean, new_mean)
    assert (new_variance > 100 * variance).all()
    return Question(
        f"You train with the policy gradient, and use no baseline. Then you add {extra} to every "
        "reward. What happens to the gradient that is estimated from a few samples?",
        Right(
            "It is far noisier, since every sample gets a big push",
            "The true gradient depends only on differences between rewards. But each sampled "
            "reply now gets a large push, and those cancel only on average.",
        ),
        Wrong(
            "It is larger, so the policy learns much faster",
            "Each estimate is larger, but the extra part points towards whichever reply was "
            "sampled. On average it is zero.",
        ),
        Wrong(
            "It can make every reply more likely, good or bad",
            "The probabilities add up to 1, so they cannot all rise. Each push on one reply "
            "takes from the others.",
        ),
        Wrong(
            "Nothing changes, since only differences matter",
            "That is true of the exact gradient. An estimate from samples has this property only "
            "once a baseline is subtracted.",
        ),
        section="baselines-and-advantages",
    )


def the_optimal_policy() -> Question:
    reference, factor, beta = np.array([0.1, 0.9]), 6, 1.0
    reward = np.array([beta * np.log(factor), 0])
    best = softmax(np.log(reference) + reward / beta)

    def objective(z: np.ndarray) -> np.ndarray:
        return (softmax(z) * (reward - beta * (log_softmax(z) - np.log(reference)))).sum()

    assert np.allclose(grad(objective)(np.log(best)), 0)
    return Question(
        f"A reference policy gives a good reply the probability {reference[0]}, and the only "
        f"other reply {reference[1]}. The other has a reward of 0. The good one's reward *r* is "
        f"such that *e*<sup>*r*/β</sup> = {factor}. What probability does the optimal policy give "
        "the good reply, under the KL penalty?",
        Right(
            f"{best[0]:.2f}",
            f"Multiply its {reference[0]} by {factor}, and leave the other's {reference[1]}. Then "
            f"divide both by their sum, {factor * reference[0] + reference[1]:g}.",
        ),
        Wrong(
            f"{softmax(reward / beta)[0]:.2f}",
            "That is the softmax of the rewards alone. The penalty ties the policy to the "
            "reference, which found this reply unlikely.",
        ),
        Wrong(
            f"{softmax(reward, temperature=0)[0]:.2f}",
            "That is best when there is no penalty. With one, the last bit of reward costs more "
            "divergence than it is worth.",
        ),
        Wrong(
            f"{factor * reference[0]:.2f}",
            f"That multiplies by {factor}, but does not normalise. The two probabilities would "
            "add up to more than 1.",
        ),
        section="the-best-policy-exactly",
    )


def the_margin_of_a_pair() -> Question:
    log_p, log_ref, beta = np.array([-22.0, -18.0]), np.array([-20.0, -10.0]), 0.5
    implicit = beta * (log_p - log_ref)
    margin = implicit[0] - implicit[1]
    ratios = np.exp(log_p) / np.exp(log_ref)
    assert np.isclose(margin, beta * np.log(ratios[0] / ratios[1]))
    return Question(
        "The reference gives a chosen and a rejected reply the log-probabilities "
        f"{listed(log_ref, 'g')}. The policy gives them {listed(log_p, 'g')}. With β = {beta}, "
        "what is DPO's margin for this pair?",
        Right(
            f"{margin:+g}",
            f"The log-ratios are {listed(log_p - log_ref, 'g')}. Both replies have become less "
            "likely, but the rejected one has fallen further, so the margin is positive.",
        ),
        Wrong(
            f"{beta * (log_p[0] - log_p[1]):+g}",
            "That leaves out the reference. DPO looks at how each reply's probability has "
            "changed, and not at which is the more likely.",
        ),
        Wrong(
            f"{implicit[0]:+g}",
            "That is the chosen reply's implicit reward alone. The margin subtracts that of the "
            "rejected reply.",
        ),
        Wrong(
            f"{implicit.sum():+g}",
            "That adds the two implicit rewards. The rejected reply's is subtracted, so a fall "
            "in its probability raises the margin.",
        ),
        section="dpo-learning-from-pairs",
    )


def a_reward_that_keeps_rising() -> Question:
    return Question(
        "In RLHF, the reward model's mean score rises through the whole run. People who read the "
        "replies find that they got better at first, and then worse. What is the likely cause?",
        Right(
            "The policy has found replies that the reward model overrates",
            "That is reward hacking. The policy learns what is rewarded, and a reward model is "
            "only a guess at what people want.",
        ),
        Wrong(
            "The KL penalty is too strong, and holds the policy back",
            "A strong penalty keeps the replies close to the reference's. It is a weak one that "
            "lets the policy reach the reward model's errors.",
        ),
        Wrong(
            "The reward model's scores have drifted up by a constant",
            "The reward model is fixed during this stage. A constant would not change which "
            "replies the policy prefers, either.",
        ),
        Wrong(
            "The run is too short for the policy to reach its optimum",
            "More training would make it worse. The optimum of a flawed reward is not the policy "
            "that people want.",
        ),
        section="gaming-the-reward",
    )


def what_a_low_loss_shows() -> Question:
    reference, policy = np.array([0.4, 0.4, 0.2]), np.array([0.01, 1e-6, 0.989999])
    log_ratios = np.log(policy / reference)
    assert np.logaddexp(0, log_ratios[1] - log_ratios[0]) < 0.001
    return Question(
        "After DPO, the loss is almost 0, on held-out pairs too. What does that show?",
        Right(
            "The chosen replies have gained on the rejected ones",
            "That is all that the margin measures. A chosen reply can fall from "
            f"{reference[0]:.0%} to {policy[0]:.0%}, if the rejected one falls much further.",
        ),
        Wrong(
            "The chosen replies are more likely than they were",
            "Both replies of a pair may have become less likely. That is likelihood "
            "displacement, and the loss cannot see it.",
        ),
        Wrong(
            "The model now writes replies like the chosen ones",
            "Its probability may have gone to text that is in no pair. Only sampling from the "
            "model shows what it writes.",
        ),
        Wrong(
            "The policy is still close to the reference model",
            "A policy that equals the reference has margins of 0, and a high loss. A loss near 0 "
            "needs large log-ratios.",
        ),
        section="likelihood-displacement",
    )
