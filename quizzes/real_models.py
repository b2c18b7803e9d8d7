import numpy as np

from quizzes import Question, Right, Wrong
from worked import core


def without_positions() -> Question:
    rng = np.random.default_rng(0)
    params, x = core.random_params(4, 16, rng), rng.normal(size=(3, 4))
    forwards, backwards = (
        core.encoder_layer(text, params, core.EncoderConfig(heads=2)) for text in (x, x[::-1])
    )
    assert np.allclose(forwards, backwards[::-1])
    assert not np.allclose(forwards[0], forwards[1])
    return Question(
        "You remove an encoder's positional encoding, and run it on “Ann called Bob” and on “Bob "
        "called Ann”. Each word is one token. How do the two sets of last hidden states compare?",
        Right(
            "They just change places, as each vector follows its word",
            "No part of a layer uses the order. *Ann* gets the same hidden state in both texts, "
            "wherever it stands.",
        ),
        Wrong(
            "They differ, as attention favours the nearest tokens",
            "A score depends only on a query and a key. Without a positional encoding, neither "
            "knows where its token is.",
        ),
        Wrong(
            "They are identical row by row, as the words are the same",
            "Each row still belongs to its own token. The first row is *Ann* in one text, and "
            "*Bob* in the other.",
        ),
        Wrong(
            "They differ, as the model reads from left to right",
            "An encoder computes all the positions at once, and each sees all the others. "
            "Nothing goes from left to right.",
        ),
        section="embeddings-and-positions",
    )


def the_row_for_the_next_token() -> Question:
    return Question(
        "GPT-2 reads “I like green”, as three tokens, and returns three rows of logits. What "
        "does the second row give?",
        Right(
            "A prediction of the third token, made from *I like*",
            "Each row predicts the token after its own. Under the causal mask, it sees its own "
            "token and the earlier ones.",
        ),
        Wrong(
            "A prediction of the second token, made from *I*",
            "That is the first row. A row has already read its own token, and predicts the next "
            "one.",
        ),
        Wrong(
            "A prediction of the second token, from *I* and *green*",
            "The causal mask hides *green* from this position. A decoder never fills a gap from "
            "both sides.",
        ),
        Wrong(
            "The second-best continuation of the whole prompt",
            "Rows are positions, and not ranks. Every continuation of the whole prompt has its "
            "logit in the last row.",
        ),
        section="the-causal-stack",
    )


def size_of_the_cache() -> Question:
    layers, d, heads, n = 3, 20, 4, 10
    steps = core.Recorder()
    core.multi_head_attention(np.zeros((n, d)), core.identity_params(d)["attn"], heads, hook=steps)

    def size(*names: str) -> int:
        return sum(steps[name].size for name in names)

    assert size("k", "v") == 2 * n * d
    return Question(
        f"A decoder has {layers} layers, {heads} heads and a hidden size of {d}. How many numbers "
        f"does its KV cache hold after {n} tokens?",
        Right(
            f"{layers * size('k', 'v'):,}",
            f"Each layer keeps a key and a value for each token, and each has {d} numbers over "
            "all the heads.",
        ),
        Wrong(
            f"{layers * size('q', 'k', 'v'):,}",
            "That keeps the queries too. An old query is never used again: only the new token "
            "asks.",
        ),
        Wrong(
            f"{layers * size('k', 'v', 'weights'):,}",
            "That keeps the attention weights too. Each new query makes its own row of weights, "
            "and the old rows are never read.",
        ),
        Wrong(
            f"{layers * heads * size('k', 'v'):,}",
            f"That gives every head the whole width. The heads share the {d} features, so each "
            f"has only {d // heads}.",
        ),
        section="the-kv-cache",
    )


def why_the_cache_is_exact() -> Question:
    rng = np.random.default_rng(0)
    params, x = core.random_params(4, 16, rng), rng.normal(size=(4, 4))
    config = core.EncoderConfig(heads=2)

    def is_unchanged(causal: bool) -> bool:
        short, long = (
            core.encoder_layer(x[:n], params, config, core.causal_mask(n) if causal else None)
            for n in (3, 4)
        )
        return bool(np.allclose(short, long[:3]))

    assert is_unchanged(causal=True)
    assert not is_unchanged(causal=False)
    return Question(
        "A KV cache gives GPT-2 exactly the logits that it would compute without one. An encoder "
        "such as MiniLM cannot use a cache in that way when its text grows. Why not?",
        Right(
            "A new token changes the hidden states of the earlier ones",
            "With no causal mask, earlier tokens attend to the new one. So their keys and values "
            "change in every layer after the first.",
        ),
        Wrong(
            "Its norms come after the sums, and rescale the stored keys",
            "LayerNorm works on each token alone, in either place. A Post-LN decoder can use a "
            "cache.",
        ),
        Wrong(
            "It has no LM head, which is what reads the stored values",
            "The LM head reads only the last hidden state. It is attention that reads the keys "
            "and values.",
        ),
        Wrong(
            "Its positions are learned, and shift when a token is added",
            "A token at the end moves no earlier token. GPT-2's positions come from a learned "
            "table too.",
        ),
        section="the-kv-cache",
    )


def latency_of_a_batch() -> Question:
    reading, arithmetic, batch = 20, 2, 4
    latency = max(reading, arithmetic * batch)
    assert batch < reading / arithmetic
    return Question(
        f"Reading all of a model's weights from memory takes {reading} ms. The arithmetic for one "
        f"row takes {arithmetic} ms, and the two jobs run at the same time. How long does one "
        f"decode step take for a batch of {batch} short texts?",
        Right(
            f"{latency} ms",
            "The weights are read once for the whole batch. The arithmetic takes only "
            f"{arithmetic * batch} ms, so the step is still memory-bound.",
        ),
        Wrong(
            f"{batch * max(reading, arithmetic)} ms",
            "That reads the weights again for each text. A batch uses each weight for all its "
            "rows, which is why it raises the throughput.",
        ),
        Wrong(
            f"{arithmetic * batch} ms",
            "That counts only the arithmetic. The processor cannot finish before the last weight "
            "has arrived from memory.",
        ),
        Wrong(
            f"{latency / batch:g} ms",
            "That is the time for each token, which gives the throughput. Each user still waits "
            "for the whole step.",
        ),
        section="why-decoding-waits-for-memory",
    )
