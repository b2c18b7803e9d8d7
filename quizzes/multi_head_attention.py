import numpy as np

from quizzes import Question, Right, Wrong, listed, row
from worked import core


def what_one_head_can_give() -> Question:
    a, b = np.array([4.0, 0.0]), np.array([0.0, 8.0])
    weight = 0.25
    mixed = weight * a + (1 - weight) * b
    scores = np.log([[weight], [1 - weight]])
    assert np.allclose(core.attention(np.ones((1, 1)), scores, np.stack([a, b])), mixed)
    return Question(
        f"Two tokens have the values {row(a)} and {row(b)}. One head attends to just these two. "
        "Which output can it give, before the output projection?",
        Right(
            row(mixed),
            f"It is {weight} of the first value and {1 - weight} of the second. One weight "
            "applies to all the features of a value.",
        ),
        Wrong(
            row([a[0], b[1]]),
            "That takes one feature wholly from each token. It needs a weight for each feature, "
            "and so two heads.",
        ),
        Wrong(
            row(weight * a + weight * b),
            f"That gives each token a weight of {weight}. A head's weights must add up to 1.",
        ),
        Wrong(
            row((1 + weight) * a - weight * b),
            "These weights add up to 1, but one is negative. Softmax never gives a negative "
            "weight.",
        ),
        section="what-one-head-cannot-do",
    )


def contents_of_a_head() -> Question:
    x, h = np.arange(1, 9).reshape(2, 4), 2
    n, d = x.shape
    first = core.split_heads(x, h)[0]
    assert (first == x[:, : d // h]).all()

    def rows(head: np.ndarray) -> str:
        return listed([row(token) for token in head])

    return Question(
        f"Two tokens have the queries {rows(x)}. They are split into two heads. What are the two "
        "rows of the first head?",
        Right(
            rows(first),
            "A head has every token, and its own slice of each token's features. The first head "
            "takes the first half.",
        ),
        Wrong(
            rows(x.reshape(h, n, d // h)[0]),
            "That is what `reshape` alone gives. It cuts the first token into two, and this head "
            "never sees the second token.",
        ),
        Wrong(
            rows(x[:, ::h]),
            "That deals the features to the heads in turn. Each head takes a run of neighbouring "
            "features.",
        ),
        Wrong(
            rows(x.T.reshape(h, n, d // h)[0]),
            "That swaps the axes before the reshape, so each row holds one feature of both "
            "tokens. A row must be one token.",
        ),
        section="splitting-and-joining",
    )


def what_a_head_can_read() -> Question:
    d, h, rng = 12, 3, np.random.default_rng(0)
    effect_of_each_feature = core.split_heads(np.eye(d) @ rng.normal(size=(d, d)), h)[0]
    count = effect_of_each_feature.any(axis=-1).sum()
    assert count == d
    return Question(
        f"A layer has a hidden size of {d}, and {h} heads. Which features of a token's hidden "
        "state can affect its query in the first head?",
        Right(
            f"All {count} of them",
            "The projection comes before the split. So each feature of a head's query is a "
            "mixture of the whole hidden state.",
        ),
        Wrong(
            f"The first {d // h}",
            "That would be so if the hidden state were split first. It is the projected query "
            "that is split.",
        ),
        Wrong(
            f"Any {d // h}, chosen by training",
            f"The query has only {d // h} features, but they are not picked from the input. Each "
            "is a weighted sum of all of it.",
        ),
        Wrong(
            f"The {d // h} with the most attention",
            "Attention weights belong to tokens, and not to features. They are also computed "
            "after the query is made.",
        ),
        section="the-whole-computation",
    )


def twice_the_heads() -> Question:
    n, d, few, many = 10, 64, 4, 8
    params = core.identity_params(d)["attn"]

    def scores(heads: int) -> int:
        steps = core.Recorder()
        core.multi_head_attention(np.zeros((n, d)), params, heads, hook=steps)
        return int(steps["scores"].size)

    assert scores(many) == 2 * scores(few)
    return Question(
        f"You keep the hidden size at {d}, and go from {few} heads to {many}. What doubles?",
        Right(
            "The number of attention scores",
            f"Each head scores every pair of tokens. For {n} tokens, the count goes from "
            f"{scores(few)} to {scores(many)}.",
        ),
        Wrong(
            "The number of learned parameters",
            f"The four matrices still have the shape {row((d, d))}. The heads only divide their "
            "columns differently.",
        ),
        Wrong(
            "The multiply-adds for the scores",
            "There are twice as many scores, but each is a dot product of half the length. The "
            "total stays the same.",
        ),
        Wrong(
            "The width of the joined output",
            f"Each head is now {d // many} features wide, in place of {d // few}. Together they "
            "are as wide as before.",
        ),
        section="what-it-costs",
    )


def the_shuffle_test() -> Question:
    rng, h, order = np.random.default_rng(0), 2, [2, 0, 1]
    x = rng.normal(size=(3, 4))

    def passes(scale: float, swap: bool) -> bool:
        def run(x: np.ndarray) -> np.ndarray:
            heads = core.split_heads(x, h) if swap else x.reshape(h, 3, 2)
            out = core.attention(scale * heads, heads, heads)
            return core.join_heads(out) if swap else out.reshape(3, 4)

        return bool(np.allclose(run(x[order]), run(x)[order]))

    assert not passes(1, swap=False)
    assert all(passes(scale, swap=True) for scale in (1 / np.sqrt(h), np.sqrt(2), 0))
    return Question(
        "You shuffle the tokens, and check that the rows of the output are shuffled in the same "
        "way. There is no mask. Which bug does this test find?",
        Right(
            "The heads are split and joined by `reshape`, with no swap",
            "That cuts tokens into pieces, and which head gets a piece depends on the token's "
            "place. So the order changes the result.",
        ),
        Wrong(
            "The scores are divided by the square root of the hidden size",
            "The weights are too flat, but every token is still treated alike. Only a known "
            "right answer shows this bug.",
        ),
        Wrong(
            "The scores are not divided by any square root",
            "The weights are too sharp, but in the same way for any order of the tokens. So the "
            "test passes.",
        ),
        Wrong(
            "The queries are zero, so each head takes a plain average",
            "A plain average does not depend on the order. Every output row is the same, before "
            "and after the shuffle.",
        ),
        section="what-goes-wrong",
    )
