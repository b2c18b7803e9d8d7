import numpy as np

from quizzes import Question, Right, Wrong, listed, row
from worked.core import attention, causal_mask, softmax


def output_of_one_query() -> Question:
    query = np.array([1.0, 1, 0, 0])
    keys = np.array([[0.0, 0, 1, 1], [1, 1, 0, 0]])
    values = np.array([0.0, 10.0])
    dots, d_k = keys @ query, len(query)
    weights = softmax(dots / np.sqrt(d_k))
    assert np.isclose(attention(query[None], keys, values[:, None]).item(), weights @ values)
    return Question(
        f"A query is {row(query)}. There are two keys, {row(keys[0])} and {row(keys[1])}, and "
        f"their values are the single numbers {listed(values, 'g')}. What is the output of scaled "
        "dot-product attention?",
        Right(
            f"{weights @ values:.1f}",
            f"The dot products are {listed(dots, 'g')}. Dividing by the square root of {d_k} and "
            f"applying softmax gives the weights {listed(weights, '.2f')}.",
        ),
        Wrong(
            f"{softmax(dots) @ values:.1f}",
            "That leaves out the division by the square root of the key's size, so its weights "
            "are too sharp.",
        ),
        Wrong(
            f"{softmax(dots / d_k) @ values:.1f}",
            "That divides by the key's size. A dot product of random vectors grows only as the "
            "square root of that size.",
        ),
        Wrong(
            f"{values[dots.argmax()]:.1f}",
            "That takes only the value of the best key, as a dictionary would. Softmax gives "
            "some weight to a score of 0 too.",
        ),
        section="one-query",
    )


def shape_of_the_output() -> Question:
    q, k, v = np.ones((3, 8)), np.ones((5, 8)), np.ones((5, 2))
    weights = softmax(q @ k.T)
    shape = (weights @ v).shape
    assert attention(q, k, v).shape == shape
    return Question(
        f"*Q* has the shape {row(q.shape)}, *K* has {row(k.shape)} and *V* has {row(v.shape)}. "
        "What is the shape of the output of attention?",
        Right(
            row(shape),
            "Each query gets one weighted average of the values. So there is a row for each "
            "query, as wide as a value.",
        ),
        Wrong(
            row(weights.shape),
            "That is the shape of the attention weights. They must still be multiplied by *V*.",
        ),
        Wrong(
            row((weights @ k).shape),
            "That would be an average of the keys. The keys only decide the weights, and the "
            "values are what is averaged.",
        ),
        Wrong(
            row((weights.T @ q).shape),
            "That has a row for each key. It is each query that gets an output, by summing over "
            "the keys.",
        ),
        section="every-query-at-once",
    )


def what_a_new_text_changes() -> Question:
    return Question(
        "A trained model reads one sentence, and then another. What is computed anew for the "
        "second sentence?",
        Right(
            "The queries, keys and values, and the attention weights",
            "The three matrices are parameters, and stay fixed. Everything that is computed from "
            "the tokens changes with the text.",
        ),
        Wrong(
            "The three projection matrices, and all that is made with them",
            "Only training changes the matrices. They say what to look for, and the text decides "
            "where that is.",
        ),
        Wrong(
            "The values, which are averaged with learned attention weights",
            "Attention weights are not parameters. They are the softmax of scores, which come "
            "from this text's queries and keys.",
        ),
        Wrong(
            "The queries, which are compared with a learned list of keys",
            "Keys are not stored in the model. Each token of the text makes its own key, as it "
            "makes its own query.",
        ),
        section="another-sentence-the-same-matrices",
    )


def without_the_square_root() -> Question:
    d_k, rng = 256, np.random.default_rng(0)
    dots = rng.normal(size=(200, 8, d_k)) @ rng.normal(size=d_k)
    raw, scaled = (softmax(dots / divisor).max(axis=-1).mean() for divisor in (1, np.sqrt(d_k)))
    assert raw > 0.9 > 0.5 > scaled
    return Question(
        f"An untrained model has keys of {d_k} features, and its code forgets to divide the dot "
        f"products by the square root of {d_k}. What goes wrong?",
        Right(
            "One key takes all the weight or close to it, so gradients vanish",
            f"The scores are {np.sqrt(d_k):g} times too large, so the softmax saturates. Among "
            f"{dots.shape[1]} random keys, the largest weight averages {raw:.2f}, in place of "
            f"{scaled:.2f}.",
        ),
        Wrong(
            "The weights are nearly uniform, so each query gets a plain average",
            "That is what scores that are too small do. Without the division they are larger, as "
            "at a low temperature.",
        ),
        Wrong(
            "The weights add up to more than 1, so the outputs are too large",
            "Softmax makes any scores add up to 1. Their size decides only how sharp the weights "
            "are.",
        ),
        Wrong(
            "Nothing, since softmax ignores a factor that all the scores share",
            "Softmax ignores a number that is added to every score. A factor scales the "
            "differences, and they decide the weights.",
        ),
        section="why-divide-by-the-square-root",
    )


def a_causal_average() -> Question:
    values = np.array([6.0, 12.0, 24.0, 48.0])
    zeros, allowed = np.zeros((4, 1)), causal_mask(4)
    uniform, second = softmax(zeros @ zeros.T), 1

    def output(mask: np.ndarray | None) -> float:
        return float(attention(zeros, zeros, values[:, None], mask)[second, 0])

    assert np.isclose(output(allowed), values[:2].mean())
    return Question(
        f"Four tokens have the values {listed(values, 'g')}. All queries and keys are zero, and "
        "the mask is causal. What is the output for the second token?",
        Right(
            f"{output(allowed):.1f}",
            "It sees itself and the first token. Their scores are equal, so it gets the plain "
            "average of those two values.",
        ),
        Wrong(
            f"{((uniform * allowed) @ values)[second]:.1f}",
            "That zeroes the weights after the softmax, so they no longer add up to 1. The mask "
            "must come before it.",
        ),
        Wrong(
            f"{output(~allowed):.1f}",
            "That is the inverted mask, which shows a token only the ones after it. True means "
            "that a query may attend.",
        ),
        Wrong(
            f"{output(np.tri(4, k=-1, dtype=bool)):.1f}",
            "That hides the token from itself. A causal mask hides only the tokens that come "
            "later.",
        ),
        section="masks",
    )
