import numpy as np

from quizzes import Question, Right, Wrong, row
from worked import core


def rms_norm_by_hand() -> Question:
    x = np.array([1.0, 1.0, 3.0, 5.0])
    rms = np.sqrt((x**2).mean())
    assert np.allclose(core.rms_norm(x), x / rms, atol=1e-4)
    return Question(
        f"What is the last feature of the RMSNorm of {row(x)}? Take γ = 1, and ignore ε.",
        Right(
            f"{x[-1] / rms:.2f}",
            f"The mean of the squares is {rms**2:g}. So every feature is divided by {rms:g}.",
        ),
        Wrong(
            f"{core.layer_norm(x)[-1]:.2f}",
            "That subtracts the mean first, which is LayerNorm. RMSNorm only divides.",
        ),
        Wrong(
            f"{x[-1] / np.linalg.norm(x):.2f}",
            "That divides by the vector's length, which is the root of the sum of squares. "
            "RMSNorm takes their mean.",
        ),
        Wrong(
            f"{x[-1] / rms**2:.2f}",
            "That divides by the mean of the squares, and forgets the root. The result would "
            "shrink as the input grows.",
        ),
        section="rmsnorm-do-not-subtract-the-mean",
    )


def a_score_under_rope() -> Question:
    degrees, key_at, query_at = 20, 2, 5

    def turned(position: int) -> np.ndarray:
        angle = np.radians(degrees * position)
        return np.array([np.cos(angle), np.sin(angle)])

    def score(query_at: int, key_at: int) -> str:
        return f"{turned(query_at) @ turned(key_at):.2f}"

    apart = degrees * (query_at - key_at)
    assert score(query_at, key_at) == f"{np.cos(np.radians(apart)):.2f}"
    return Question(
        f"A head has two features, and RoPE rotates them by {degrees}° for each position. Before "
        f"that, a query and a key are both (1, 0). The key is at position {key_at}, and the query "
        f"at {query_at}. What is their dot product?",
        Right(
            score(query_at, key_at),
            f"Both are rotated, so they end {apart}° apart. The dot product is the cosine of that "
            "angle.",
        ),
        Wrong(
            score(query_at, 0),
            "That rotates only the query. The score would then depend on the query's absolute "
            "position.",
        ),
        Wrong(
            score(query_at, -key_at),
            "That adds the two angles. Both vectors turn the same way, so the angle between them "
            "is the difference.",
        ),
        Wrong(
            score(query_at, query_at),
            "That rotates both by the same angle, which keeps their dot product. Each is rotated "
            "by its own position.",
        ),
        section="rope-a-position-is-a-turn",
    )


def what_grouped_queries_save() -> Question:
    heads, groups, d_k = 12, 3, 10
    keys = np.zeros((groups, d_k))
    shared = np.repeat(keys, heads // groups, axis=0)
    cached = 2 * keys.size
    assert cached * heads // groups == 2 * heads * d_k
    return Question(
        f"A layer has {heads} query heads and {groups} heads of keys and values. Every head has "
        f"{d_k} features. How many numbers does each token add to this layer's KV cache?",
        Right(
            f"{cached}",
            f"It adds {groups} keys and {groups} values, of {d_k} numbers each. They are repeated "
            "for the query heads only when they are read.",
        ),
        Wrong(
            f"{2 * shared.size}",
            "That stores a key and a value for every query head. The copies are the same, so "
            "storing them would lose the saving.",
        ),
        Wrong(
            f"{2 * (heads // groups) * d_k}",
            f"That counts the {heads // groups} query heads of a group. The cache has one key and "
            "one value for each group.",
        ),
        Wrong(
            f"{keys.size + shared.size}",
            "That shares only the keys. A group of query heads shares its values too.",
        ),
        section="grouped-query-attention-share-the-keys",
    )


def a_bug_that_the_prompt_hides() -> Question:
    x = np.random.default_rng(0).normal(size=(4, 8))
    assert np.allclose(core.rope(x[:3], start=0), core.rope(x)[:3])
    assert not np.allclose(core.rope(x[3:], start=0), core.rope(x)[3:])
    return Question(
        "Your decoder's logits match the reference on a whole prompt. But the text that it then "
        "writes with its KV cache is nonsense. Which bug fits both facts?",
        Right(
            "RoPE counts the positions of each pass from 0",
            "A prompt does start at 0, so it is right. Each later token is then rotated as if it "
            "were the first.",
        ),
        Wrong(
            "The key heads are shared with `tile`, not `repeat`",
            "Then query heads would read the wrong keys in every pass. The prompt's logits would "
            "be wrong too.",
        ),
        Wrong(
            "RoPE has the base of a different model",
            "That changes the angles within the prompt too. It can leave the words right, but "
            "not the logits.",
        ),
        Wrong(
            "The values are rotated, as well as the keys",
            "That changes what every token reads, from the second position on. The comparison on "
            "the prompt would show it.",
        ),
        section="what-goes-wrong",
    )


def what_a_chat_remembers() -> Question:
    return Question(
        "You tell a chat model your name. Three turns later it uses the name. How does it know?",
        Right(
            "The earlier messages are part of the text that it continues",
            "Each turn's prompt holds the whole conversation. The KV cache only saves computing "
            "that text again.",
        ),
        Wrong(
            "Each message makes a small change to the model's weights",
            "Chatting is inference, so the weights stay fixed. A new conversation starts with "
            "nothing from this one.",
        ),
        Wrong(
            "Its last hidden state carries a summary into the next turn",
            "No state is carried from one token to the next. A token reaches earlier ones only "
            "by attending to them.",
        ),
        Wrong(
            "The chat template copies such facts into the system message",
            "The template only marks who said what. It is a fixed rule, which does not "
            "understand the messages.",
        ),
        section="chat-is-a-text-to-continue",
    )
