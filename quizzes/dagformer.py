import numpy as np

from quizzes import Question, Right, Wrong
from worked import routing


def edges_of_one_layer() -> Question:
    heads, layer = 5, 3
    sources, rows = layer + 1, 3 * heads + 1

    def edges(layers: int) -> int:
        config = routing.olmo2(
            vocab=8, context=8, layers=layers, width=8 * heads, heads=heads, hidden=8
        )
        return routing.count_edges(config, routing.Routing("dagformer"))

    assert edges(layer + 1) - edges(layer) == rows * sources
    return Question(
        f"A DAGFormer has {heads} heads in each layer. One of its layers has {sources} sources. "
        "How many routing weights does that layer use for one token?",
        Right(
            f"{rows * sources}",
            "Each head has a row for its query, its key and its value, and the residual has one. "
            f"That is {rows} rows of {sources}.",
        ),
        Wrong(
            f"{4 * sources}",
            "That is MUDDFormer's count, with one row for each of the four uses. Here every head "
            "has rows of its own.",
        ),
        Wrong(
            f"{3 * heads * sources}",
            "That counts only the heads' rows. The residual is a mixture of the sources too, "
            "with one row of its own.",
        ),
        Wrong(
            f"{(heads + 1) * sources}",
            "That gives each head one mixture. A head's query, key and value can each read a "
            "different one.",
        ),
        section="mixing-for-each-head",
    )


def plan_and_refinement() -> Question:
    return Question(
        "A late layer should change its routing weights because of something that the backbone "
        "worked out in the layer before. Which part of DAGFormer can do that?",
        Right(
            "The refinement, which reads the latest source",
            "It runs just before its layer, on the backbone's own hidden state. So it can use "
            "what the small predictor could not work out.",
        ),
        Wrong(
            "The predictor, which reads the whole text so far",
            "It reads only token ids, and has finished before the first layer runs. It never "
            "sees a hidden state of the backbone.",
        ),
        Wrong(
            "The learned table, which is trained with the backbone",
            "The table is the static part. After training it is the same for every token of "
            "every text.",
        ),
        Wrong(
            "No part of it: the graph is fixed before the first layer",
            "Only the plan is fixed by then. Each layer adds its own correction to it.",
        ),
        section="the-refinement",
    )


def a_predictor_that_reads_ahead() -> Question:
    return Question(
        "You remove the predictor's causal mask, so that it can plan from the whole text. The "
        "backbone keeps its own mask. The training loss falls far lower than before. Why?",
        Right(
            "The routing weights now carry the next token",
            "The plan for a position helps to predict the token after it. A predictor that sees "
            "that token can leak it, and when the model writes it is not there.",
        ),
        Wrong(
            "The plans are better, and the model can now write better",
            "When the model writes, the later tokens do not exist yet. A gain that comes from "
            "reading them is lost.",
        ),
        Wrong(
            "The backbone's attention now reaches later tokens",
            "The backbone's mask is still right. The leak goes around its attention, through the "
            "routing weights.",
        ),
        Wrong(
            "The predictor has more parameters, and so overfits",
            "A mask has no parameters. The loss would fall in the same way on held-out text, "
            "since the answer is in the input.",
        ),
        section="what-goes-wrong",
    )


def a_negative_weight() -> Question:
    rng = np.random.default_rng(0)
    alpha, sources, w = rng.normal(size=3), rng.normal(size=(3, 4)), rng.normal(size=(4, 2))
    assert np.allclose((-alpha @ sources) @ -w, (alpha @ sources) @ w)
    return Question(
        "In their value rows, one head gives the embedding a large positive weight, and another "
        "gives it an equally large negative one. What follows?",
        Right(
            "Each of the two heads reads a lot of the embedding",
            "The sign of a whole row has no meaning. Negate the row and that head's projection, "
            "and the model is the same.",
        ),
        Wrong(
            "The two cancel, so the layer ignores the embedding",
            "Each head has its own projection, so their mixtures are never simply added. A mean "
            "over the heads describes neither.",
        ),
        Wrong(
            "The second head undoes the work of the first one",
            "What a head writes also depends on its projections, which can turn the sign again.",
        ),
        Wrong(
            "The second head has learned to avoid the embedding",
            "To leave a source out, a head needs a weight near 0. A large negative weight passes "
            "on as much as a positive one.",
        ),
        section="what-goes-wrong",
    )


def mixing_first_or_projecting_first() -> Question:
    sources, d, d_k, rng = 10, 100, 20, np.random.default_rng(0)
    alpha, x, w = rng.normal(size=sources), rng.normal(size=(sources, d)), rng.normal(size=(d, d_k))
    assert np.allclose((alpha @ x) @ w, alpha @ (x @ w))
    mixing, projecting = x.size, w.size
    return Question(
        f"One head makes its query from {sources} sources of {d} features, and the query has "
        f"{d_k} features. The head mixes the sources first, and then projects. How many "
        "multiply-adds is that for one token?",
        Right(
            f"{mixing + projecting:,}",
            f"Mixing takes {d} for each source, or {mixing:,}. The one mixture is then projected, "
            f"which takes {projecting:,}.",
        ),
        Wrong(
            f"{sources * projecting + (x @ w).size:,}",
            "That projects every source, and then mixes. The query is the same, but the "
            "expensive step is repeated for each source.",
        ),
        Wrong(
            f"{2 * (mixing + projecting):,}",
            "That is the number of FLOPs. A multiplication and its addition count together as "
            "one multiply-add.",
        ),
        Wrong(
            f"{mixing + d * d:,}",
            "That projects with the whole matrix of all the heads. This head uses only its own "
            f"{d_k} columns.",
        ),
        section="arithmetic",
    )
