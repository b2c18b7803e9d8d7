import numpy as np

from quizzes import Question, Right, Wrong, row
from worked import core


def layer_norm_by_hand() -> Question:
    x = np.array([1.0, 1.0, 5.0, 5.0])
    centred = x - x.mean()
    normed = centred / x.std()
    assert np.allclose(core.layer_norm(x), normed, atol=1e-4)
    return Question(
        f"What is the LayerNorm of the token {row(x)}? Take γ = 1 and β = 0, and ignore ε.",
        Right(
            row(normed, ".2f"),
            f"Subtract the mean, {x.mean():g}. The variance is {x.var():g}, so divide by its "
            f"square root, {x.std():g}.",
        ),
        Wrong(
            row(centred / x.var(), ".2f"),
            "That divides by the variance. To get a variance of 1, divide by its square root.",
        ),
        Wrong(
            row(centred / x.std(ddof=1), ".2f"),
            "That divides the sum of squares by *d* − 1, as a statistics class does. LayerNorm "
            "divides it by *d*.",
        ),
        Wrong(
            row(x / x.std(), ".2f"),
            "That scales the features, but does not subtract their mean. The result must have "
            "mean 0.",
        ),
        section="layernorm",
    )


def where_tokens_meet() -> Question:
    rng = np.random.default_rng(0)
    params, x = core.random_params(4, 16, rng), rng.normal(size=(2, 4))
    other = np.stack([x[0], rng.normal(size=4)])
    assert np.allclose(core.layer_norm(x)[0], core.layer_norm(other)[0])
    assert np.allclose(*(core.feed_forward(text, params["ffn"])[0] for text in (x, other)))
    return Question(
        "You change the last token of a text, and the first token's output from an encoder layer "
        "changes too. In which steps can one token affect another?",
        Right(
            "In attention, and in no other step",
            "Attention averages over the tokens. The FFN, LayerNorm and the residual sums all "
            "work on each token alone.",
        ),
        Wrong(
            "In attention, and in the FFN",
            "The FFN mixes the features of one token. Every token goes through it separately.",
        ),
        Wrong(
            "In attention, and in LayerNorm",
            "LayerNorm takes the mean and variance over one token's own features, and not over "
            "the tokens.",
        ),
        Wrong(
            "In the FFN, and in the residual sums",
            "Both work on each token alone. An encoder has no causal mask, so attention lets the "
            "first token read the last.",
        ),
        section="the-problem",
    )


def without_an_activation() -> Question:
    d, hidden, rng = 8, 32, np.random.default_rng(0)
    up, down, x = rng.normal(size=(d, hidden)), rng.normal(size=(hidden, d)), rng.normal(size=d)
    single = up @ down
    assert np.allclose((x @ up) @ down, x @ single)
    return Question(
        f"An FFN goes from {d} features to {hidden} hidden units and back, with no biases. You "
        "remove its ReLU. What can it compute now?",
        Right(
            f"Just what one matrix of shape {row(single.shape)} can",
            "With nothing between them, the two matrices multiply into one. The hidden units "
            "then add nothing.",
        ),
        Wrong(
            f"As much as one matrix of shape {row((up.T @ up).shape)} can",
            f"The input and the output still have only {d} features. The product of the two "
            f"matrices has the shape {row(single.shape)}.",
        ),
        Wrong(
            "All that it could before, and negative outputs too",
            "Its outputs could be negative before, since the second matrix comes after the ReLU. "
            "What it loses is every nonlinear function.",
        ),
        Wrong(
            "Just the identity, as the second matrix undoes the first",
            "The two matrices are learned separately, and neither is the inverse of the other. "
            "Their product can be any matrix.",
        ),
        section="the-feed-forward-network",
    )


def silent_sublayers() -> Question:
    x = np.array([[2.0, 2.0, 8.0, 8.0]])
    params = core.identity_params(4)
    params["attn"]["o"]["w"] *= 0
    params["ffn"]["down"]["w"] *= 0

    def layer(pre_norm: bool) -> np.ndarray:
        return core.encoder_layer(x, params, core.EncoderConfig(heads=2, pre_norm=pre_norm))

    assert np.allclose(layer(pre_norm=True), x)
    return Question(
        "Both sublayers of a Pre-LN layer output zero. Its norms have γ = 1 and β = 0. What does "
        f"the layer return for the token {row(x)}?",
        Right(
            row(layer(pre_norm=True), ".0f"),
            "Only the sublayers' inputs are normalised. The residual stream passes through no "
            "norm, and nothing is added to it.",
        ),
        Wrong(
            row(layer(pre_norm=False), ".0f"),
            "That is what Post-LN returns, since it normalises each sum. In Pre-LN the norm is "
            "inside the branch that outputs zero.",
        ),
        Wrong(
            row(core.feed_forward(x, params["ffn"]), ".0f"),
            "That is the output of the sublayer alone. The residual connection adds it to the "
            "input, and does not replace the input.",
        ),
        Wrong(
            row(x + core.layer_norm(x), ".0f"),
            "That adds the normalised input to the stream. It goes into the sublayer, and only "
            "the sublayer's output is added.",
        ),
        section="post-ln-against-pre-ln",
    )


def an_input_that_exposes_a_bug() -> Question:
    eps, base = 1e-5, np.array([1.0, 2.0, 4.0, 9.0])
    tiny, huge, negative, equal = base / 1000, base * 1000, -base, np.full(4, 7.0)

    def error(x: np.ndarray) -> float:
        return float(abs((x - x.mean()) / (x.std() + eps) - core.layer_norm(x, eps=eps)).max())

    assert error(tiny) > 0.1
    assert max(map(error, (huge, negative, equal))) < 0.001
    return Question(
        f"A program's LayerNorm adds ε = {eps:.5f} after the square root, and not inside it. You "
        "compare two decimals of its output with the right answer. Which token exposes the bug?",
        Right(
            row(tiny),
            "Its variance is about as small as ε, so the place of ε matters. One feature is "
            f"wrong by {error(tiny):.2f}.",
        ),
        Wrong(
            row(huge),
            "Large inputs expose an overflow. Beside a variance this large, ε is too small to "
            "matter in either place.",
        ),
        Wrong(
            row(negative),
            "Negative inputs expose a misplaced ReLU. The variance is the same for either sign, "
            "and here it is far above ε.",
        ),
        Wrong(
            row(equal),
            "The variance is 0, so the two divisors differ. But the numerator is 0 too, and both "
            "programs return zeros.",
        ),
        section="the-eight-mistakes",
    )
