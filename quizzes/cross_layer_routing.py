import numpy as np

from quizzes import Question, Right, Wrong, listed, row
from worked.core import softmax
from worked.routing import sinkhorn


def weights_that_drop_a_write() -> Question:
    writes = np.random.default_rng(0).normal(size=4)  # the embedding, and three layers
    sources, wanted = writes.cumsum(), np.array([1, 0, 1, 1])
    alpha = np.linalg.solve(np.tri(4).T, wanted)
    assert np.isclose(alpha @ sources, wanted @ writes)
    last, first = np.eye(4)[-1], np.eye(4)[1]
    return Question(
        "A layer's sources are the embedding, and the hidden states after each of three layers. "
        "It should read the whole stream, except for what the first of those layers wrote. Which "
        "routing weights do that?",
        Right(
            row(alpha),
            "That layer's write is the second source minus the first. Subtract it from the "
            "latest source.",
        ),
        Wrong(
            row(wanted),
            "That would be right if the sources were writes. They are running sums, and the last "
            "two both still hold the unwanted write.",
        ),
        Wrong(
            row(last - first),
            "That subtracts the whole hidden state after that layer, and so removes the "
            "embedding too.",
        ),
        Wrong(
            row(last - np.eye(4)[0]),
            "That subtracts the first source, which is the embedding. A layer's write is the "
            "difference between two neighbouring sources.",
        ),
        section="the-residual-stream-is-a-graph",
    )


def a_softmax_on_the_weights() -> Question:
    assert (softmax(np.random.default_rng(0).normal(size=(100, 4))) > 0).all()
    return Question(
        "You put each row of a router's weights through a softmax, as attention does. What can "
        "the router no longer do?",
        Right(
            "Take one layer's write out of a running sum",
            "That needs the difference of two sources, and so a negative weight. A softmax gives "
            "only positive ones.",
        ),
        Wrong(
            "Give a layer a large share of the embedding",
            "A large logit for the first source does that. It is subtracting that has become "
            "impossible.",
        ),
        Wrong(
            "Give different tokens different weights",
            "That depends on how the logits are made. A dynamic router can compute them for each "
            "token.",
        ),
        Wrong(
            "Learn its weights by gradient descent",
            "Softmax is differentiable, so the weights still get gradients. It only limits which "
            "weights they can be.",
        ),
        section="what-goes-wrong",
    )


def static_and_dynamic_weights() -> Question:
    return Question(
        "What can a layer of MUDDFormer do, that a layer of DenseFormer cannot?",
        Right(
            "Read the embedding for a full stop, but not for a letter",
            "Its weights are computed again for each token. DenseFormer learns one row for each "
            "layer, and every token gets that row.",
        ),
        Wrong(
            "Read the hidden state of a layer that is far below it",
            "Both can. Each connects every layer to every earlier one, which is what dense means "
            "here.",
        ),
        Wrong(
            "Mix in the hidden states of the tokens before this one",
            "Neither can. Routing mixes one token's own sources, and only attention moves "
            "information between tokens.",
        ),
        Wrong(
            "Skip the arithmetic of a layer that a token does not need",
            "Neither saves any work. A weight of 0 ignores a layer's output, but the layer has "
            "still run.",
        ),
        section="muddformer-weights-for-each-token-and-each-use",
    )


def one_step_of_hyper_connections() -> Question:
    streams, read, write, factor = (
        np.array([3.0, 5.0]),
        np.array([0.0, 1.0]),
        np.array([1.0, 0.0]),
        2,
    )

    def step(read: np.ndarray, write: np.ndarray, carry: float = 1) -> np.ndarray:
        return carry * streams + write * factor * (read @ streams)

    assert list(step(read, write)) == [streams[0] + factor * streams[1], streams[1]]
    return Question(
        f"Two residual streams hold {listed(streams, 'g')}. A sublayer multiplies its input by "
        f"{factor}. It reads with *a* = {row(read)} and writes with β = {row(write)}, and *A* is "
        "the identity. What do the streams hold after it?",
        Right(
            row(step(read, write)),
            f"It reads the second stream, and outputs {factor * read @ streams:g}. That is added "
            "to the first stream, and both old values are carried over.",
        ),
        Wrong(
            row(step(write, read)),
            "That swaps the two sets of weights. It is *a* that reads, and β that writes.",
        ),
        Wrong(
            row(streams + write * factor * streams),
            "That runs the sublayer on each stream separately. It reads one mixture of the "
            "streams, and has one output.",
        ),
        Wrong(
            row(step(read, write, carry=0)),
            "That keeps only the write. The identity carries each old stream into the new one, "
            "as a residual connection does.",
        ),
        section="hyper-connections-several-streams",
    )


def why_doubly_stochastic() -> Question:
    matrices = sinkhorn(np.random.default_rng(0).normal(size=(30, 4, 4)))
    product = np.linalg.multi_dot(list(matrices))
    assert np.allclose(abs(product).sum(axis=-1), 1, atol=1e-3)
    assert np.allclose(product, product.mean(), atol=1e-3)
    return Question(
        "mHC makes each matrix that carries the streams doubly stochastic. What does that make "
        "sure of, in a very deep model?",
        Right(
            "Carrying alone makes no stream larger than the largest was",
            "Each new stream is a weighted average of the old ones. A product of such matrices "
            "is doubly stochastic too.",
        ),
        Wrong(
            "Each stream keeps its own contents from layer to layer",
            "Only the identity does that. Other such matrices average the streams, which can "
            "make them all alike.",
        ),
        Wrong(
            "The streams stay at one size, whatever the sublayers write",
            "The constraint is only on carrying. The writes are still added, so the streams can "
            "grow as an ordinary one does.",
        ),
        Wrong(
            "Training starts from the logits of the vanilla model",
            "That depends on how all three sets of weights are initialised. The constraint is "
            "there to keep the long product bounded.",
        ),
        section="mhc-keep-the-product-in-bounds",
    )
