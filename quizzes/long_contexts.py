import numpy as np

from quizzes import Question, Right, Wrong, listed
from worked import core


def what_stops_the_cache_growing() -> Question:
    return Question(
        "A server runs out of memory when a conversation becomes very long. Which change keeps "
        "each user's KV cache at a fixed size, however long the text grows?",
        Right(
            "A sliding window, with old slots written over",
            "A key that has left the window is never read again, so its slot can be used for a "
            "new one. The price is that the output changes.",
        ),
        Wrong(
            "Multi-query attention, with a single KV head",
            "That divides the cache's size by a fixed number. Every token still adds a key and a "
            "value.",
        ),
        Wrong(
            "FlashAttention, with tiles of a fixed size",
            "Tiles save the memory of the scores. Every query still needs every earlier key and "
            "value.",
        ),
        Wrong(
            "Chunked prefill, with short pieces of the prompt",
            "That limits the rows of scores in one pass. The cache ends up just as large as "
            "before.",
        ),
        section="a-rolling-cache",
    )


def the_receptive_field() -> Question:
    layers, window, n = 4, 5, 40

    def reach(layers: int, window: int) -> int:
        one_layer = core.sliding_window_mask(n, window=window).astype(float)
        return int(np.count_nonzero(np.linalg.matrix_power(one_layer, layers)[-1])) - 1

    assert reach(layers, window) == layers * (window - 1)
    return Question(
        f"A model has {layers} layers. In each, a query sees a window of {window} positions, "
        "including its own. How many positions back is the furthest token that can affect an "
        "output?",
        Right(
            f"{reach(layers, window)}",
            f"Each layer can move information {window - 1} positions, and the next layer carries "
            "it on from there.",
        ),
        Wrong(
            f"{reach(1, window)}",
            "That is how far one layer looks. The positions that it reads have themselves read "
            "earlier ones, in the layer below.",
        ),
        Wrong(
            f"{reach(layers, window + 1)}",
            f"That moves {window} positions in each layer. One place of the window is the query's "
            "own.",
        ),
        Wrong(
            f"{(window - 1) ** layers}",
            "That multiplies the layers' distances. The number of paths multiplies, but the "
            "distances only add.",
        ),
        section="a-sliding-window",
    )


def slots_of_a_rolling_cache() -> Question:
    window, last = 3, 7
    slots = np.zeros(window, int)
    for t in range(last + 1):
        slots[t % window] = t
    seen = core.sliding_window_mask(last + 1, window=window)[-1]
    assert sorted(slots) == list(np.flatnonzero(seen))
    rng = np.random.default_rng(0)
    q, k, v = core.rope(rng.normal(size=(3, last + 1, 4)))
    assert np.allclose(
        core.attention(q[-1:], k[slots], v[slots]), core.attention(q[-1:], k[seen], v[seen])
    )
    return Question(
        f"A rolling cache has just written position {last}, and its slots hold the positions "
        f"{listed(slots)}. The model uses RoPE. What must be done about their order, before "
        "attention reads them?",
        Right(
            "Nothing: each key was rotated before it was stored",
            "Attention is a weighted sum, which is the same in any order. Each key already "
            "carries its true position.",
        ),
        Wrong(
            "Sort them, so that the oldest key is in the first slot",
            "Attention does not use the order of the keys. Sorting would give the same output, "
            "and cost a copy.",
        ),
        Wrong(
            "Rotate each key by the number of the slot that it is in",
            "A slot's number is not a position. That would make the newest key look older than "
            "one that came before it.",
        ),
        Wrong(
            "Mask the slots that come after the one just written",
            f"The last slot holds position {slots[-1]}, which is in the past and inside the "
            "window. The query must see it.",
        ),
        section="a-rolling-cache",
    )


def joining_two_blocks() -> Question:
    sums, outputs = np.array([1.0, 4.0]), np.array([20.0, 10.0])
    joined = sums @ outputs / sums.sum()
    assert np.isclose(core.softmax(np.log(sums)) @ outputs, joined)
    return Question(
        "One query attends to two blocks of keys. The exponentials of its scores add up to "
        f"{sums[0]:g} in the first block, and to {sums[1]:g} in the second. Attention over each "
        f"block alone gives the outputs {listed(outputs, 'g')}. What does attention over all the "
        "keys give?",
        Right(
            f"{joined:.1f}",
            f"The two numerators are {listed(sums * outputs, 'g')}. Add them, and divide by the "
            f"whole denominator, {sums.sum():g}.",
        ),
        Wrong(
            f"{outputs.mean():.1f}",
            "That gives the blocks equal weights. Each block's own softmax adds up to 1, which "
            "hides that one has much higher scores.",
        ),
        Wrong(
            f"{np.average(outputs, weights=1 / sums):.1f}",
            "That divides each output by its block's sum. It has been divided already, so "
            "multiply by the sum to get the numerator back.",
        ),
        Wrong(
            f"{outputs.sum():.1f}",
            "That adds the outputs as if they were parts of one sum. Each has been normalised "
            "alone, so together their weights add up to two.",
        ),
        section="softmax-one-score-at-a-time",
    )


def what_tiles_save() -> Question:
    return Question(
        "You replace ordinary causal attention by attention in tiles, as in FlashAttention. What "
        "is true of the new version?",
        Right(
            "The arithmetic grows with the square of the length",
            "Every query still has a score for every earlier key. What is saved is the memory "
            "for storing them all at once.",
        ),
        Wrong(
            "The memory for scores grows with the square of the length",
            "Only one tile of scores exists at a time. Each query keeps just a running maximum "
            "and two sums.",
        ),
        Wrong(
            "The output is an approximation, better with larger tiles",
            "Tiling adds up the same terms in another order. Apart from rounding, it is exact "
            "for any size.",
        ),
        Wrong(
            "A query reads the keys of its own tile, and no others",
            "That would be a kind of window, and would change the output. Each block of queries "
            "goes through all its earlier blocks of keys.",
        ),
        section="attention-in-tiles",
    )
