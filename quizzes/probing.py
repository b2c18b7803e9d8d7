import numpy as np

from quizzes import Question, Right, Wrong, listed
from worked import interpret


def what_a_linear_probe_cannot_read() -> Question:
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    steps = np.arange(-2, 2.5, 0.5)
    answers = {tuple(corners @ [u, v] + b > 0) for u in steps for v in steps for b in steps}
    a, b = corners.T == 1
    assert tuple(a == b) not in answers
    assert {tuple(a & b), tuple(a & ~b), tuple(~a & ~b)} <= answers
    return Question(
        "A hidden state has two features, *a* and *b*. Each is 0 or 1, and all four pairs occur. "
        "Which question can no linear probe answer correctly for all four?",
        Right(
            "Are the two equal?",
            "The two yeses are at opposite corners of a square, and no straight line separates "
            "them from the other corners.",
        ),
        Wrong(
            "Are both of them 1?",
            "A probe cannot multiply features, but it need not. It can ask whether their sum is "
            "more than 1.",
        ),
        Wrong(
            "Is *a* larger than *b*?",
            "A weight can be negative, so a probe can put a threshold on *a* − *b*.",
        ),
        Wrong(
            "Are both zero?",
            "The bias can say yes when no feature is on, and negative weights say no otherwise.",
        ),
        section="a-probe-is-a-straight-cut",
    )


def auc_of_a_probe() -> Question:
    yes, no = np.array([0.9, 0.4, 0.3]), np.array([0.35, 0.1])
    auc = (yes[:, None] > no).mean()
    ranks = np.concatenate([yes, no]).argsort().argsort()[: yes.size]
    pairs = yes.size * no.size
    assert np.isclose((ranks.sum() - np.arange(yes.size).sum()) / pairs, auc)
    return Question(
        f"A probe gives the probabilities {listed(yes)} to the examples whose label is yes, and "
        f"{listed(no)} to those whose label is no. What is its AUC?",
        Right(
            f"{auc:.2f}",
            f"There are {pairs} pairs of a yes and a no. In {auc * pairs:.0f} of them, the yes "
            "has the higher probability.",
        ),
        Wrong(
            f"{np.concatenate([yes > 0.5, no < 0.5]).mean():.2f}",
            "That is the accuracy, with a threshold of one half. The AUC uses only the order.",
        ),
        Wrong(
            f"{(yes > no.max()).mean():.2f}",
            "That counts the yeses that are above every no. The AUC compares one pair at a time.",
        ),
        Wrong(
            f"{(no < 0.5).mean():.2f}",
            "That checks only that each no is below one half. One of them is still above a yes.",
        ),
        section="scoring-a-probe",
    )


def a_score_without_a_baseline() -> Question:
    accuracy, rare = 0.9, 0.1
    labels = np.arange(100) < 100 * rare
    assert np.isclose((~labels).mean(), accuracy)
    return Question(
        f"A fact is true in {rare:.0%} of the examples. A probe for it has an accuracy of "
        f"{accuracy:.0%}, on a test set. What does that show about the hidden state?",
        Right(
            "Nothing yet: a constant answer scores the same",
            f"A probe with no features says no every time, and is right in {accuracy:.0%} of the "
            "examples. A score needs a baseline.",
        ),
        Wrong(
            "It holds the fact, far above the level of chance",
            "Chance is one half only if yes and no are equally common. Here most labels are no.",
        ),
        Wrong(
            "It holds the fact, but not along one direction",
            "This score is no evidence that it holds the fact in any form. A probe reaches it "
            "with no input.",
        ),
        Wrong(
            "The probe has memorised it from the training examples",
            "Memorising raises the score on the training set. This score is from a test set.",
        ),
        section="what-goes-wrong",
    )


def high_auc_and_low_accuracy() -> Question:
    logits, labels = np.array([-5.0, -4.0, -2.0, -1.0]), np.array([False, False, True, True])
    assert ((logits > 0) != labels).any()
    assert ((logits + 3 > 0) == labels).all()
    return Question(
        "You freeze a probe, and try it on longer prompts. Its accuracy falls a long way, but its "
        "AUC stays at 1. What is the smallest change that makes it right on those prompts?",
        Right(
            "Fit its bias again",
            "Every yes still scores above every no, so the direction is right. Only the decision "
            "boundary has to move.",
        ),
        Wrong(
            "Fit a new direction",
            "The AUC depends on the direction, and it is perfect. The old direction still "
            "separates the labels.",
        ),
        Wrong(
            "Double all its logits",
            "That makes the probe more confident, but changes no logit's sign. Its answers stay "
            "the same.",
        ),
        Wrong(
            "Add a hidden layer",
            "An AUC of 1 means that the fact is still linearly separable. A linear probe is "
            "enough.",
        ),
        section="through-the-solve",
    )


def cosine_of_two_probes() -> Question:
    each, shared = 4, 3
    directions = np.eye(2 * each - shared)
    probes = np.array([directions[:each].sum(axis=0), directions[-each:].sum(axis=0)])
    cosine = shared / each
    assert np.isclose(interpret.cosines(probes)[0, 1], cosine)
    return Question(
        "A model has a direction for each fact. They are perpendicular, and of length 1. Two "
        f"probes are each the sum of {each} of these directions, and have {shared} in common. "
        "What is their cosine similarity?",
        Right(
            f"{cosine:.2f}",
            f"Their dot product is {shared}, and each has the length √{each}.",
        ),
        Wrong(
            f"{shared / each**2:.2f}",
            f"That takes each length to be {each}. Perpendicular directions add up to a length "
            f"of √{each}.",
        ),
        Wrong(
            f"{shared / len(directions):.2f}",
            "That divides by the number of directions in either probe. A cosine divides by the "
            "two lengths.",
        ),
        Wrong(
            f"{shared:.2f}",
            "That is the dot product, before each probe is scaled to length 1.",
        ),
        section="the-probes-geometry",
    )
