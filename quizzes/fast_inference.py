import heapq

import numpy as np

from quizzes import Question, Right, Wrong, listed, row


def what_speeds_up_a_decode_step() -> Question:
    weights, bits, bandwidth, peak = 10**9, 16, 50 * 10**9, 500 * 10**9

    def milliseconds(bits: int = bits, rows: int = 1, peak: int = peak) -> float:
        return 1000 * max(weights * bits / 8 / bandwidth, 2 * weights * rows / peak)

    assert milliseconds(bits=bits // 2) == milliseconds() / 2
    assert milliseconds(peak=2 * peak) == milliseconds(rows=2) == milliseconds()
    return Question(
        f"A machine reads {bandwidth / 1e9:g} GB a second, and does {peak / 1e9:g} billion FLOPs "
        f"a second. It serves one user, with a model of {weights / 1e9:g} billion weights of "
        f"{bits} bits. By the roofline, what halves the time between that user's tokens?",
        Right(
            f"Storing each weight in {bits // 2} bits",
            f"Reading the weights takes {milliseconds():g} ms, and the arithmetic only "
            f"{2000 * weights / peak:g}. The step is memory-bound, so half the bytes take half "
            "the time.",
        ),
        Wrong(
            "Doubling the processor's FLOPs",
            "The processor is already waiting for memory most of the time. A faster one would "
            "only wait longer.",
        ),
        Wrong(
            "Batching with a second user",
            f"That doubles the throughput. Each step still takes {milliseconds(rows=2):g} ms, and "
            "gives each user one token.",
        ),
        Wrong(
            "Doubling the size of the memory",
            "More room lets more caches fit. The time is set by how fast the memory is read.",
        ),
        section="the-roofline-model",
    )


def steps_of_continuous_batching() -> Question:
    lengths, slots = [2, 7, 3, 6], 2
    ends = [0] * slots
    for length in lengths:
        heapq.heapreplace(ends, ends[0] + length)
    static = sum(max(lengths[i : i + slots]) for i in range(0, len(lengths), slots))
    assert max(ends) == lengths[0] + lengths[2] + lengths[3] > lengths[1]
    return Question(
        f"A server has {slots} slots, and four requests wait in line. In order, their replies "
        f"will have {listed(lengths)} tokens. How many decode steps does continuous batching "
        "need, until all have ended?",
        Right(
            f"{max(ends)}",
            f"The third request starts after step {lengths[0]}, and the fourth takes the same "
            f"slot after step {lengths[0] + lengths[2]}. The second is still running then.",
        ),
        Wrong(
            f"{static}",
            "That is static batching, which waits for the longest reply of each batch. Here a "
            "free slot is filled at once.",
        ),
        Wrong(
            f"{sum(lengths) // slots}",
            "That keeps both slots full to the end. But one reply cannot use two slots, since "
            "each of its tokens depends on the one before.",
        ),
        Wrong(
            f"{max(lengths)}",
            f"That runs all four at once. Only {slots} fit, so the others must wait for a slot.",
        ),
        section="continuous-batching",
    )


def what_a_prefix_cache_reuses() -> Question:
    instructions, name, document, question = [0] * 30, 1, [1] * 200, 10
    first, second = (
        np.array([*instructions, user, *document, *[user] * question]) for user in (2, 3)
    )
    same = first == second
    reused = int(same.argmin())
    assert reused == len(instructions)
    return Question(
        f"Two prompts have the same {len(instructions)} tokens of instructions. Next comes a name "
        f"of {name} token, which differs. Then both have the same document of {len(document)} "
        "tokens, and each has its own question. How many positions of the first prompt's cache "
        "can the second use?",
        Right(
            f"{reused}",
            "Only the shared prefix has the same keys and values. Every later position has "
            "attended to the name.",
        ),
        Wrong(
            f"{same.sum()}",
            "That reuses every position whose token is the same. After the first layer, the "
            "document's keys and values depend on the name before it.",
        ),
        Wrong(
            f"{len(document)}",
            "That reuses the longest shared run. Only a run at the very start has read the same "
            "text in both prompts.",
        ),
        Wrong(
            f"{len(first) * same.all()}",
            "That asks for the whole prompts to be equal. Under the causal mask, a later "
            "difference changes nothing before it.",
        ),
        section="prefix-caching",
    )


def the_replacement_token() -> Question:
    p, q = np.array([0.5, 0.4, 0.1]), np.array([0.2, 0.3, 0.5])
    drafted = 2

    def normalised(x: np.ndarray) -> np.ndarray:
        return x / x.sum()

    accepted, residual = np.minimum(p, q), normalised(np.maximum(p - q, 0))
    assert np.allclose(accepted + (1 - accepted.sum()) * residual, p)
    return Question(
        f"The target model gives three tokens the probabilities {row(p)}, and the draft model "
        f"gives them {row(q)}. The draft proposes the last token, and it is rejected. With what "
        "probabilities is its replacement sampled?",
        Right(
            row(residual, ".2f"),
            "They are in proportion to what the draft proposes too rarely, which is "
            f"{row(np.maximum(p - q, 0), '.1f')}. The output then follows the target exactly.",
        ),
        Wrong(
            row(p, ".2f"),
            "That is the target's own distribution. But accepted drafts already give the last "
            "token all its probability, and now it would get more.",
        ),
        Wrong(
            row(normalised(p * (np.arange(len(p)) != drafted)), ".2f"),
            "That only removes the rejected token. It ignores how much of each other token the "
            "accepted drafts already supply.",
        ),
        Wrong(
            row(normalised(abs(p - q)), ".2f"),
            "That also counts the token that the draft proposes too often. A negative difference "
            "becomes 0.",
        ),
        section="the-rule-and-its-proof",
    )


def a_worse_draft_model() -> Question:
    p, good, poor = np.array([[0.6, 0.3, 0.1], [0.5, 0.35, 0.15], [0.1, 0.2, 0.7]])
    for q in (good, poor):
        assert np.allclose(np.minimum(p, q) + np.maximum(p - q, 0), p)
    assert np.minimum(p, poor).sum() < np.minimum(p, good).sum()
    return Question(
        "In speculative decoding, you replace the draft model by a much worse one of the same "
        "size. What changes?",
        Right(
            "The text is slower, as each round gives fewer tokens",
            "Fewer guesses are accepted in each round. The rule gives every token the target's "
            "probability, for any draft.",
        ),
        Wrong(
            "The text is worse, as some bad guesses get through",
            "A bad guess is accepted only as often as the target would have sampled it itself.",
        ),
        Wrong(
            "The text may be less varied, with so much rejected",
            "A rejected token is replaced by sampling, in a way that makes up exactly what is "
            "missing from the target's distribution.",
        ),
        Wrong(
            "Nothing, as the target checks each guess anyway",
            "It checks them all in one pass, but each round ends at the first rejection. With "
            "fewer tokens in a round, there are more rounds.",
        ),
        section="when-is-it-faster",
    )
