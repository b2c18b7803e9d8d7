import numpy as np

from quizzes import Question, Right, Wrong, listed
from worked.autograd import grad
from worked.core import softmax


def output_of_a_mixture() -> Question:
    p, outputs, k = np.array([0.2, 0.6, 0.15, 0.05]), np.array([20.0, 4.0, 40.0, 60.0]), 2
    chosen = np.argsort(-p)[:k]
    gates = p[chosen] / p[chosen].sum()
    assert np.allclose(softmax(np.log(p)[chosen]), gates)
    return Question(
        f"A router gives four experts the probabilities {listed(p)}. For this token, they would "
        f"output {listed(outputs, 'g')}. What does the layer output, with top-k routing, *k* = "
        f"{k}, and normalised gates?",
        Right(
            f"{gates @ outputs[chosen]:.1f}",
            "The two most probable experts are chosen. Divided by their sum, their probabilities "
            f"give the gates {listed(gates, 'g')}.",
        ),
        Wrong(
            f"{p[chosen] @ outputs[chosen]:.1f}",
            "That uses the probabilities as they are. The chosen two add up to only "
            f"{p[chosen].sum():g}, so they must be divided by that.",
        ),
        Wrong(
            f"{p @ outputs:.1f}",
            "That runs every expert. Those that were not chosen do no work, which is where the "
            "saving comes from.",
        ),
        Wrong(
            f"{outputs[chosen].mean():.1f}",
            "That is the plain mean of the two. Without the gates in the output, the router "
            "would have no gradient.",
        ),
        section="the-router",
    )


def active_parameters() -> Question:
    shared, expert, experts, k = 2, 3, 8, 2
    total = shared + experts * expert
    active = shared + k * expert
    assert active == total - (experts - k) * expert
    return Question(
        f"A model has {total} billion parameters. Of those, {shared} billion are outside the "
        f"experts. Each layer has {experts} experts of equal size, and a token uses {k}. How many "
        "parameters are active for one token?",
        Right(
            f"{active} billion",
            f"One expert from every layer makes {expert} billion. A token uses {k} such sets, and "
            "everything outside the experts.",
        ),
        Wrong(
            f"{total * k / experts:g} billion",
            "That takes the same share of everything. Attention and the embeddings have one "
            "copy, which every token uses in full.",
        ),
        Wrong(
            f"{k * expert} billion",
            "That counts only the chosen experts. The token also goes through attention and the "
            "other shared parts.",
        ),
        Wrong(
            f"{k * (shared + expert)} billion",
            "That treats each expert as a whole model. Only the FFNs have several copies, so the "
            "shared parts count once.",
        ),
        section="total-and-active-weights",
    )


def an_expert_that_is_not_chosen() -> Question:
    logits, target = np.array([1.0, 0.0]), 5.0

    def router_gradient(unchosen: float) -> np.ndarray:
        outputs, picked = np.array([2.0, unchosen]), np.array([1.0, 0.0])
        return grad(lambda z: ((picked * softmax(z) * outputs).sum() - target) ** 2)(logits)

    assert np.allclose(router_gradient(unchosen=target), router_gradient(unchosen=-100))
    assert router_gradient(unchosen=target)[1] != 0
    return Question(
        "A router sends a token to its first expert only, whose gate is its probability. The "
        "second expert would have given a much better output. How does that fact affect the "
        "router's gradient?",
        Right(
            "Not at all, since the second expert was never run",
            "The router learns only whether a larger gate for the chosen expert would have "
            "helped. It never compares the experts.",
        ),
        Wrong(
            "It raises the second logit, by how much better it was",
            "Nothing computed the second output, so the loss cannot depend on it. That is why a "
            "good expert can stay unused.",
        ),
        Wrong(
            "A little, in proportion to the second one's probability",
            "That would be so if every expert were run and weighted. An expert that is not "
            "chosen adds nothing, whatever its probability.",
        ),
        Wrong(
            "It shows through the load-balancing loss, if there is one",
            "That loss sees only loads and probabilities. It helps an unused expert, whether "
            "that expert is good or bad.",
        ),
        section="how-can-a-choice-be-learned",
    )


def a_single_normalised_gate() -> Question:
    def loss(weights: dict[str, np.ndarray]) -> np.ndarray:
        p = softmax(weights["router"])[0]
        return (p / p * weights["expert"] - 5) ** 2

    gradients = grad(loss)({"router": np.array([1.0, 0.0]), "expert": np.array(2.0)})
    assert np.allclose(gradients["router"], 0)
    assert gradients["expert"] != 0
    return Question(
        "You send each token to one expert, and normalise the gates so that they add up to 1. "
        "There is no auxiliary loss. What learns?",
        Right(
            "The experts alone, since the gate never changes",
            "The one gate is always 1, whatever the router's weights are. So the loss has no "
            "gradient for them.",
        ),
        Wrong(
            "The router too, through the choice that it makes",
            "A small change in the router leaves the choice the same. A choice has no useful "
            "derivative.",
        ),
        Wrong(
            "The router too, through the softmax of its logits",
            "The probability is divided by itself, so the softmax cancels out of the output.",
        ),
        Wrong(
            "Nothing, since a gate of 1 blocks the gradient",
            "A gate of 1 passes the whole gradient on to its expert. It is only the gate's own "
            "derivative that is zero.",
        ),
        section="what-goes-wrong",
    )


def the_load_balancing_loss() -> Question:
    p = np.array([[0.9, 0.1], [0.7, 0.3], [0.8, 0.2], [0.4, 0.6]])
    experts = p.shape[1]
    f, mean = np.bincount(p.argmax(axis=1)) / len(p), p.mean(axis=0)
    loss = experts * f @ mean
    assert np.isclose(loss, experts * mean[p.argmax(axis=1)].mean())
    return Question(
        "There are two experts and four tokens. The router gives the first expert the "
        f"probabilities {listed(p[:, 0])}, and the second expert the rest. What is the "
        "load-balancing loss?",
        Right(
            f"{loss:.2f}",
            f"The fractions of first choices are {listed(f, 'g')}, and the mean probabilities are "
            f"{listed(mean, '.1f')}. Multiply them in pairs, add, and multiply by {experts}.",
        ),
        Wrong(
            f"{experts * mean @ mean:.2f}",
            "That uses the probabilities alone. They can be nearly equal while one expert gets "
            "every token.",
        ),
        Wrong(
            f"{experts * f @ f:.2f}",
            "That uses the fractions alone. They come from counting choices, so such a loss "
            "would have no gradient.",
        ),
        Wrong(
            f"{f @ mean:.2f}",
            "That leaves out the number of experts. That factor gives a balanced router a loss "
            "of 1, however many there are.",
        ),
        section="a-loss-for-balance",
    )
