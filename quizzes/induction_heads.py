import numpy as np

from quizzes import Question, Right, Wrong
from worked.core import attention, causal_mask


def where_an_induction_head_looks() -> Question:
    words = np.array(["tea", "cup", "red", "fox", "sky", "red"])
    tokens = (words[:, None] == np.unique(words)).astype(float)
    previous = np.eye(len(words), k=-1) @ tokens

    def looks_at(queries: np.ndarray, keys: np.ndarray) -> int:
        earlier = causal_mask(len(words)) & ~np.eye(len(words), dtype=bool)
        return int(attention(20 * queries, keys, np.eye(len(words)), earlier)[-1].argmax())

    found, same = looks_at(tokens, previous), looks_at(tokens, tokens)
    assert found == list(words).index(words[-1]) + 1
    return Question(
        f"A model reads `{' '.join(words)}`, with one token for each word. From the last token, "
        "where does an induction head attend?",
        Right(
            f"To `{words[found]}`",
            f"Its key says that it follows `{words[-1]}`, so it matches the query. Its value is "
            "the token to predict.",
        ),
        Wrong(
            f"To the first `{words[same]}`",
            "That is what a duplicate-token head does. The value there is the current token "
            "again, and not the one that followed it.",
        ),
        Wrong(
            f"To `{words[-2]}`",
            "That is what a previous-token head does. It prepares the keys for the induction "
            "head, in an earlier layer.",
        ),
        Wrong(
            f"To `{words[same - 1]}`",
            "That token came before the earlier copy. The head looks for the one that came after "
            "it.",
        ),
        section="layer-1-match-and-copy",
    )


def why_two_layers() -> Question:
    return Question(
        "A model has a single attention layer, with many heads. Why can it not hold the "
        "induction circuit?",
        Right(
            "A key there does not know which token came before it",
            "It is made from its own token and position alone. An earlier layer must first write "
            "the previous token at that position.",
        ),
        Wrong(
            "One head must find the token, and a second must copy it",
            "The induction head both finds and copies. It needs help with its keys, and a head "
            "beside it runs too late to give that.",
        ),
        Wrong(
            "It has too few weights to store which token follows which",
            "The circuit stores no pair of tokens at all. It finds the pair in the text.",
        ),
        Wrong(
            "The causal mask hides the token that follows the match",
            "That token is earlier than the current one, so the query may see it. The difficulty "
            "is to know which one it is.",
        ),
        section="the-rule",
    )


def a_head_whose_ablation_does_little() -> Question:
    return Question(
        "A head has a high induction score. You ablate it alone, and the loss on repeated tokens "
        "hardly changes. What does that show?",
        Right(
            "The model can do without it while the other heads remain",
            "It is not necessary. Other heads may do the same job, so ablate them together "
            "before you call it useless.",
        ),
        Wrong(
            "The head attends to the right place, but writes nothing useful",
            "That is possible, but not shown. A useful head gives the same result if the circuit "
            "is redundant.",
        ),
        Wrong(
            "Its induction score was high by chance, on those few texts",
            "The score and the ablation measure different things. A head can attend that way on "
            "every text, and still not be necessary.",
        ),
        Wrong(
            "The model can only be copying without induction heads",
            "Only one head was removed. The other induction heads may be doing all of the copying.",
        ),
        section="what-goes-wrong",
    )


def fraction_that_a_patch_recovers() -> Question:
    clean, corrupted, patched = 2.0, 10.0, 4.0
    recovered = (corrupted - patched) / (corrupted - clean)
    assert np.isclose(np.interp(patched, [clean, corrupted], [1, 0]), recovered)
    return Question(
        f"A clean run has a loss of {clean:g}, and a corrupted run has {corrupted:g}. You patch "
        "some heads' outputs from the clean run into the corrupted one, and its loss becomes "
        f"{patched:g}. What fraction of the difference has the patch recovered?",
        Right(
            f"{recovered:.0%}",
            f"The two runs are {corrupted - clean:g} apart, and the patch has closed "
            f"{corrupted - patched:g} of that.",
        ),
        Wrong(
            f"{(corrupted - patched) / corrupted:.0%}",
            "That measures against a loss of 0. Even a perfect patch only reaches the clean "
            "run's loss.",
        ),
        Wrong(
            f"{(patched - clean) / (corrupted - clean):.0%}",
            "That is the part that is still missing. The fraction is 0 for a patch that does "
            "nothing, and 1 for a perfect one.",
        ),
        Wrong(
            f"{clean / patched:.0%}",
            "That compares the patched run with the clean one alone. It ignores how bad the run "
            "was before the patch.",
        ),
        section="patching-are-the-heads-enough",
    )


def patching_the_keys_alone() -> Question:
    clean, corrupted = (
        np.array(["pen", "owl", "jam", "owl"]),
        np.array(["bus", "ink", "sea", "owl"]),
    )
    words = np.union1d(clean, corrupted)

    def one_hot(text: np.ndarray) -> np.ndarray:
        return (text[:, None] == words).astype(float)

    def guess(keys_from: np.ndarray, values_from: np.ndarray) -> str:
        keys = np.eye(len(clean), k=-1) @ one_hot(keys_from)
        return str(
            words[attention(20 * one_hot(corrupted)[-1:], keys, one_hot(values_from)).argmax()]
        )

    answer = guess(keys_from=clean, values_from=corrupted)
    assert answer == corrupted[list(clean).index(clean[-1]) + 1]
    return Question(
        f"The clean text is `{' '.join(clean)}`, and the corrupted text is "
        f"`{' '.join(corrupted)}`. You run the corrupted one, but give a perfect induction head "
        "its keys from the clean run. Which token does the head copy, at the last position?",
        Right(
            f"`{answer}`",
            "The keys lead it to the position that followed the match in the clean text. It "
            "copies the value that is there now.",
        ),
        Wrong(
            f"`{guess(keys_from=clean, values_from=clean)}`",
            "That needs the clean values too. Keys decide where a head attends, and not what it "
            "finds there.",
        ),
        Wrong(
            f"`{corrupted[list(clean).index(clean[-1])]}`",
            "That stands where the matching token was. The head attends to the position after it.",
        ),
        Wrong(
            "None, as nothing repeats",
            "The corrupted text has no repeat, but the head knows that only through its keys. "
            "The patched keys say that there is one.",
        ),
        section="keys-say-where-and-values-say-what",
    )
