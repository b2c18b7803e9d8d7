import numpy as np

from quizzes import Question, Right, Wrong, row
from worked import core


def shape_of_cross_attention() -> Question:
    d = 16
    memory, target = np.ones((9, d)), np.ones((4, d))
    steps = core.Recorder()
    output = core.attention(target, memory, memory, hook=steps)
    assert steps["weights"].shape == (len(target), len(memory))
    return Question(
        f"A source has {len(memory)} tokens, the target so far has {len(target)}, and the hidden "
        f"size is {d}. What is the shape of one head's table of cross-attention weights, with a "
        "row for each query?",
        Right(
            row(steps["weights"].shape),
            "The queries come from the target, and the keys from the source. So each target "
            "position has a weight for each source token.",
        ),
        Wrong(
            row((memory @ target.T).shape),
            "That takes the queries from the source. It is the decoder that asks, since it needs "
            "a result at each of its own positions.",
        ),
        Wrong(
            row((target @ target.T).shape),
            "That is the table of the decoder's self-attention. In cross-attention the keys come "
            "from the memory.",
        ),
        Wrong(
            row(output.shape),
            "That is the shape of the sublayer's output, after the weights have averaged the "
            "values.",
        ),
        section="cross-attention",
    )


def where_the_causal_mask_goes() -> Question:
    return Question(
        "An encoder-decoder is trained on pairs of sentences. Which of its three attentions need "
        "a causal mask?",
        Right(
            "The decoder's self-attention alone",
            "The mask hides what has not been written yet. That is the rest of the target: the "
            "whole source is known from the start.",
        ),
        Wrong(
            "Both of the decoder's attentions",
            "A mask on cross-attention would hide the end of the source from the first target "
            "words, which may need just that part.",
        ),
        Wrong(
            "The self-attention of both stacks",
            "The encoder predicts nothing, so it has no answer to hide. Each source token may "
            "read the whole source.",
        ),
        Wrong(
            "None of the three attentions",
            "That is why one is needed. Without it, each position could read the next token, "
            "which is the one that it must predict.",
        ),
        section="cross-attention",
    )


def input_for_teacher_forcing() -> Question:
    start, target, guesses = "START", ["ich", "sehe", "dich", "EOS"], ["ich", "höre", "dich", "EOS"]
    shifted = [start, *target[:-1]]
    assert all(shifted[t + 1] == target[t] for t in range(len(target) - 1))
    return Question(
        f"The right translation is `{' '.join(target)}`. The model by itself would write "
        f"`{' '.join(guesses)}`. What does its decoder read under teacher forcing?",
        Right(
            f"`{' '.join(shifted)}`",
            "It reads the right tokens, shifted right by one. So each position has seen just "
            "what comes before its answer.",
        ),
        Wrong(
            f"`{' '.join([start, *guesses[:-1]])}`",
            "Those are the model's own choices, which it reads when it translates. Teacher "
            "forcing gives it the right tokens, so one pass is enough.",
        ),
        Wrong(
            f"`{' '.join(target)}`",
            "That is not shifted, so each position reads the very token that it should predict. "
            "The model could learn just to copy.",
        ),
        Wrong(
            f"`{' '.join([*target[1:], start])}`",
            "That is shifted left, so each position reads the token after its answer. It must "
            "read the token before.",
        ),
        section="score-a-translation",
    )


def computed_only_once() -> Question:
    return Question(
        "A model translates one sentence, a token at a time. Which of these can it compute once, "
        "before the first token, and use at every step?",
        Right(
            "The keys and values of cross-attention",
            "They are made from the memory, which depends only on the source. The source does "
            "not change while the target grows.",
        ),
        Wrong(
            "The attention weights of cross-attention",
            "They also depend on the query, and each new target position has a new one. That is "
            "how it looks at another source word.",
        ),
        Wrong(
            "The queries of the decoder's cross-attention",
            "They are made from the decoder's hidden states. Those of later positions do not "
            "exist yet.",
        ),
        Wrong(
            "The keys of the decoder's self-attention",
            "They can be cached, but each is made from a target token. So each step must compute "
            "one more.",
        ),
        section="translate-with-beams",
    )


def a_relative_position_bias() -> Question:
    query, key, later = 6, 4, 10
    positions = np.arange(2 * later)
    ahead = positions - positions[:, None]

    def pair(query: int, key: int) -> str:
        return f"The query at {query} and the key at {key}"

    assert ahead[query + later, key + later] == ahead[query, key]
    assert ahead[query, key] not in (
        ahead[key, query],
        ahead[query + later, key],
        ahead[2 * query, 2 * key],
    )
    return Question(
        "In T5's encoder, a head adds a learned bias to the score of the query at position "
        f"{query} and the key at position {key}. Which other pair is sure to get the same bias?",
        Right(
            pair(query + later, key + later),
            f"The key is again {query - key} places behind the query. The bias depends on that, "
            "and not on where the pair stands.",
        ),
        Wrong(
            pair(key, query),
            "The distance is the same, but this key is ahead of its query. The encoder has "
            "separate buckets for the two directions.",
        ),
        Wrong(
            pair(query + later, key),
            "That keeps the key's absolute position. A relative bias belongs to the distance, "
            "which is now larger.",
        ),
        Wrong(
            pair(2 * query, 2 * key),
            "That keeps the ratio of the positions. The bias depends on their difference, and "
            "each short distance has its own bucket.",
        ),
        section="where-is-each-word",
    )
