import numpy as np

from quizzes import Question, Right, Wrong, listed
from worked.core import cross_entropy


def loss_of_a_perfect_model() -> Question:
    forced, legal = 4, 20
    loss = np.log(forced)
    logits = np.where(np.arange(legal) < forced, 0.0, -100.0)
    assert np.isclose(cross_entropy(logits, 0), loss)
    return Question(
        f"A board has {legal} legal moves, and {forced} of them are forced. The solver writes one "
        "of the forced moves, chosen at random. What is the lowest next-token loss that a model "
        "can expect here, in nats?",
        Right(
            f"{loss:.2f}",
            f"The best model gives each forced move 1/{forced}, for a loss of log {forced}.",
        ),
        Wrong(
            f"{0:.2f}",
            "That needs all the probability on the solver's move. No model can know which one "
            "the solver will draw.",
        ),
        Wrong(
            f"{np.log(legal):.2f}",
            "That spreads the probability over all the legal moves. The solver writes only "
            "forced ones.",
        ),
        Wrong(
            f"{1 / forced:.2f}",
            "That is the probability of the solver's move. The loss is its negative logarithm.",
        ),
        section="next-token-prediction",
    )


def moves_that_get_a_yes() -> Question:
    logits = np.array([3.0, 0.2, -1.0, 2.5, -4.0])
    yes = int((logits > 0).sum())
    assert yes == (1 / (1 + np.exp(-logits)) > 0.5).sum()
    return Question(
        "A model was trained with a binary cross-entropy, and says yes to a move if its "
        f"probability is above one half. Five moves have the logits {listed(logits, 'g')}. To "
        "how many does it say yes?",
        Right(
            f"{yes}",
            "Each logit has its own sigmoid, which is above one half when the logit is above zero.",
        ),
        Wrong(
            f"{(np.exp(logits) / np.exp(logits).sum() > 0.5).sum()}",
            "That takes a softmax over the moves. With a sigmoid for each, they do not compete.",
        ),
        Wrong(
            f"{(logits > 0.5).sum()}",
            "That compares the logits with one half. A probability of one half is a logit of zero.",
        ),
        Wrong(
            f"{logits.size}",
            "Every sigmoid is above zero, but a negative logit gives a probability below one half.",
        ),
        section="binary-cross-entropy",
    )


def renaming_the_digits() -> Question:
    first, second = 4, 7
    rng = np.random.default_rng(0)
    shared, groups = rng.normal(size=(3, 3)), rng.normal(size=(9, 3))
    swap = np.arange(9)
    swap[[first - 1, second - 1]] = second - 1, first - 1
    layer = np.kron(np.eye(9), shared)
    before, after = ((x.ravel() @ layer).reshape(9, 3) for x in (groups, groups[swap]))
    assert np.allclose(after, before[swap])
    return Question(
        "A Sudoku model shares its weights among the nine digits. On one puzzle, its top move "
        f"puts a {first} in the centre cell. You swap {first} and {second} in all the clues. "
        "What is its top move now?",
        Right(
            f"A {second} in the centre cell",
            "The two digits' groups of features change places, and are treated alike. So their "
            "logits change places in every cell.",
        ),
        Wrong(
            f"Still the {first} in the centre",
            "That would make the model invariant. It is equivariant: the answer is renamed as "
            "the clues are.",
        ),
        Wrong(
            f"A {second}, but in some other cell",
            "Renaming the digits moves nothing on the board. Each cell keeps its nine logits, "
            "with two of them exchanged.",
        ),
        Wrong(
            "It depends on the training puzzles",
            "That is true of an ordinary model. Here the symmetry is built in, and holds even "
            "before training.",
        ),
        section="weight-sharing",
    )


def from_moves_to_puzzles() -> Question:
    right, moves = 0.98, 40
    solved = right**moves
    games = np.random.default_rng(0).random((10_000, moves)) < right
    assert abs(games.all(axis=1).mean() - solved) < 0.02
    return Question(
        f"A model gets {right:.0%} of its moves right, and its mistakes are independent. A puzzle "
        f"takes {moves} moves, and one mistake ruins it. How many of the puzzles does it finish?",
        Right(
            f"{solved:.0%}",
            f"Every move must be right, so the probability is {right} to the power {moves}.",
        ),
        Wrong(
            f"{right:.0%}",
            "That is the score for one move. A puzzle gives many chances to go wrong.",
        ),
        Wrong(
            f"{1 - moves * (1 - right):.0%}",
            "That adds up the chances of a mistake, so a game with two mistakes is counted twice.",
        ),
        Wrong(
            f"{1 - solved:.0%}",
            "That is the probability of at least one mistake: the puzzles that it does not finish.",
        ),
        section="moves-and-puzzles",
    )


def a_mask_that_does_the_work() -> Question:
    return Question(
        "Before each move, a program masks every token that is not a forced move. With this "
        "mask, a model solves all the easy test puzzles. What have you learned about the model?",
        Right(
            "Nothing, as random logits would do as well",
            "Every move that the mask allows is right, so the choice among them does not matter. "
            "Let the model play alone, and check the rules afterwards.",
        ),
        Wrong(
            "It can find both kinds of single",
            "The program that makes the mask found them. The model only chose among its answers.",
        ),
        Wrong(
            "It has learned a good order for the forced moves",
            "Forced moves can be made in any order. Each of them is part of the one solution.",
        ),
        Wrong(
            "It generalises, if the test grids were unseen",
            "Unseen grids rule out memorising. They do not rule out that the mask does the work.",
        ),
        section="what-goes-wrong",
    )
