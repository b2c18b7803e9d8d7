import numpy as np

from quizzes import Question, Right, Wrong, listed, row
from worked.decoding import beam_step, length_penalty


def the_next_beam() -> Question:
    paths, path_probs = ["Ann", "Bob"], np.array([0.75, 0.25])
    tokens, next_probs = ["sings", "reads", "runs"], np.array([[0.5, 0.4, 0.1], [0.04, 0.06, 0.9]])
    names = np.array([[f"*{path} {token}*" for token in tokens] for path in paths])
    width, products = 2, path_probs[:, None] * next_probs
    parents, chosen, _ = beam_step(np.log(path_probs), np.log(next_probs), width)
    assert list(names[parents, chosen]) == list(
        names.ravel()[np.argsort(-products, axis=None)[:width]]
    )
    surest = next_probs.max(axis=1).argmax()
    return Question(
        f"A beam of width {width} holds the paths *Ann* and *Bob*, with the probabilities "
        f"{listed(path_probs)}. The next token is *sings*, *reads* or *runs*. Their probabilities "
        f"are {row(next_probs[0])} after *Ann*, and {row(next_probs[1])} after *Bob*. Which paths "
        "form the next beam?",
        Right(
            listed(names[parents, chosen]),
            f"They have {listed(products[parents, chosen], '.3f')}, the best two of the whole "
            "table. Both may come from one parent.",
        ),
        Wrong(
            listed(names[np.arange(width), next_probs.argmax(axis=1)]),
            "That takes the best token of each path. The candidates compete in one table, where "
            f"{names[1, 2]} has only {products[1, 2]:.3f}.",
        ),
        Wrong(
            listed(names[surest, np.argsort(-next_probs[surest])[:width]]),
            "That follows the path with the best single token. A candidate is ranked by the "
            "probability of its whole path.",
        ),
        Wrong(
            listed(names[:, products.sum(axis=0).argmax()]),
            "That picks one best token, and adds it to both paths. Each candidate is a pair of a "
            "path and a token.",
        ),
        section="one-step",
    )


def worse_than_greedy() -> Question:
    return Question(
        "A beam search with no length penalty returns a text that is less probable than the "
        "greedy one. How can that happen?",
        Right(
            "Other paths were ahead, so the greedy path was dropped",
            "Other candidates were ahead for a while, and they all ended worse. A dropped path "
            "never comes back.",
        ),
        Wrong(
            "Only by a bug, since a beam holds the greedy path",
            "Only a beam of width 1 must hold it. In a wider one, the extensions of other paths "
            "can push it out.",
        ),
        Wrong(
            "The beam may have drawn some unlucky candidates",
            "Nothing in beam search is random. It sorts the candidates, and keeps the best.",
        ),
        Wrong(
            "The beam ranks its paths by their last token alone",
            "It ranks them by their totals so far. What it cannot see is the tokens that are "
            "still to come.",
        ),
        section="the-whole-search",
    )


def ranking_with_a_penalty() -> Question:
    alpha = 1
    lengths, totals = np.array([2, 5, 10, 20]), np.array([-2.4, -2.0, -3.0, -10.0])
    scores = totals / [length_penalty(int(length), alpha, "power") for length in lengths]
    assert np.allclose(scores, totals / lengths)

    def winner(by: np.ndarray) -> str:
        return f"The one of {lengths[by.argmax()]} tokens"

    return Question(
        f"Four finished paths have {listed(lengths)} tokens. Their total log-probabilities are "
        f"{listed(totals, 'g')}, in that order. Which wins under the power penalty, with α = "
        f"{alpha}?",
        Right(
            winner(scores),
            f"Each total is divided by its length, which gives {listed(scores, '.1f')}. The "
            "highest wins.",
        ),
        Wrong(
            winner(totals),
            "That path has the highest total, and wins at α = 0. Here the mean for each token "
            "decides.",
        ),
        Wrong(
            winner(totals * lengths),
            "That treats the penalty as a cost of length. Dividing a negative total by the "
            "length helps the longer paths.",
        ),
        Wrong(
            winner(lengths),
            "The penalty helps longer paths, but does not make the longest win. This one's score "
            f"is {scores[-1]:.1f}.",
        ),
        section="the-length-penalty",
    )


def the_bound_for_stopping() -> Question:
    total, length, limit = -6.0, 3, 12
    bound = total / length_penalty(limit, 1, "power")
    assert bound == max(total / end for end in range(length, limit + 1))
    return Question(
        f"A live path has {length} tokens and a total log-probability of {total:g}. The length "
        f"limit is {limit} tokens, and a path's score is its total divided by its length. What is "
        "the highest score that this path could still reach?",
        Right(
            f"{bound:.2f}",
            "At best every further token is certain, so the total stays as it is, while the "
            "divisor grows to the limit.",
        ),
        Wrong(
            f"{total / length:.2f}",
            "That is its score now. A total can only fall, but a score can rise, because the "
            "divisor grows.",
        ),
        Wrong(
            f"{total / (length + 1):.2f}",
            "That looks only one token ahead. The score can go on rising until the length limit.",
        ),
        Wrong(
            f"{np.log(1) / limit:.2f}",
            "A certain token adds 0 to the total. It does not take back what the earlier tokens "
            "have cost.",
        ),
        section="when-to-stop",
    )


def reordering_the_cache() -> Question:
    cache, parents = np.array(["X", "Y", "Z"]), np.array([2, 0, 0])
    scattered = cache.copy()
    for new, parent in enumerate(parents):
        scattered[parent] = cache[new]
    assert list(cache[parents]) == [cache[parent] for parent in parents]
    return Question(
        f"The rows of a KV cache hold the paths {listed(cache)}. After one step, the three new "
        f"paths have the parents {row(parents)}, counting from 0. What must the rows hold, before "
        "the new tokens are added?",
        Right(
            ", ".join(cache[parents]),
            "Each new row is a copy of its parent's old row. Two paths with one parent each get "
            "a copy.",
        ),
        Wrong(
            ", ".join(cache),
            "That never reorders. The shapes are right, but a new token is joined to the keys "
            "and values of another path.",
        ),
        Wrong(
            ", ".join(scattered),
            "That sends each old row to the place that the list names. The list says where each "
            "new row comes from.",
        ),
        Wrong(
            ", ".join(cache[np.sort(parents)]),
            "That keeps the right parents, but in their old order. The cache's rows must be in "
            "the order of the new paths.",
        ),
        section="the-cache-must-follow-the-beam",
    )
