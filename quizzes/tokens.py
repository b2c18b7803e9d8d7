import math
from collections import Counter
from itertools import pairwise

from quizzes import Question, Right, Wrong, listed
from worked.models import BytePairs

BYTES = 256


def _pieces(pieces: list[str]) -> str:
    return ", ".join(f"`{piece}`" for piece in pieces)


def the_first_merge() -> Question:
    words = {"up": 5, "red": 4, "bed": 3, "sun": 1, "sum": 1, "sub": 1}
    pairs = Counter(a + b for word, count in words.items() for a, b in list(pairwise(word)) * count)
    by_word = Counter(a + b for word in words for a, b in pairwise(word))
    letters = Counter("".join(word * count for word, count in words.items()))
    best, count = pairs.most_common(1)[0]
    documents = [word for word, times in words.items() for _ in range(times)]
    assert bytes(BytePairs.train(documents, vocab=BYTES + 4).merges[0]).decode() == best
    return Question(
        f"A training text has the words {listed([f'*{word}*' for word in words])}. They occur "
        f"{listed(list(words.values()))} times, in that order. Which new token does BPE's first "
        "merge make?",
        Right(
            f"`{best}`",
            f"That pair is in two words, and occurs {count} times in all. No other pair of "
            "neighbours occurs as often.",
        ),
        Wrong(
            f"`{by_word.most_common(1)[0][0]}`",
            "That pair is in the most different words. But each word counts as often as it "
            "occurs in the text.",
        ),
        Wrong(
            f"`{max(words, key=words.__getitem__)}`",
            "That is the most frequent word. BPE counts pairs, and a pair collects its count "
            "from every word that has it.",
        ),
        Wrong(
            f"`{''.join(letter for letter, _ in letters.most_common(2))}`",
            "Those are two of the most frequent letters. BPE counts how often two tokens stand "
            "side by side, and these never do.",
        ),
        section="three-merges-by-hand",
    )


def encoding_by_rank() -> Question:
    word, merges = "stone", [("o", "n"), ("t", "o"), ("s", "to"), ("n", "e"), ("on", "e")]
    vocabulary = {a + b for a, b in merges} | set(word)

    def merged(order: list[tuple[str, str]]) -> list[str]:
        text = f" {'  '.join(word)} "
        for a, b in order:
            text = text.replace(f" {a}  {b} ", f" {a}{b} ")
        return text.split()

    def longest_first(rest: str) -> list[str]:
        first = max((token for token in vocabulary if rest.startswith(token)), key=len, default="")
        return [first, *longest_first(rest[len(first) :])] if rest else []

    ids = {letter: ord(letter) for letter in word} | {
        a + b: BYTES + rank for rank, (a, b) in enumerate(merges)
    }
    tokenizer = BytePairs(tuple((ids[a], ids[b]) for a, b in merges))
    assert tokenizer.encode(word) == [ids[piece] for piece in merged(merges)]
    return Question(
        "A tokenizer has learned these merges, in this order: "
        f"{listed([f'`{a} {b}`' for a, b in merges])}. How does it split *{word}*?",
        Right(
            _pieces(merged(merges)),
            "The first merge takes the *o* and the *n*, so the next three find nothing. The last "
            "then adds the *e*.",
        ),
        Wrong(
            _pieces(longest_first(word)),
            "That takes the longest known token from the left. It is shorter, but BPE follows "
            "the order of the merges.",
        ),
        Wrong(
            _pieces(merged(merges[::-1])),
            "That applies the merges from the last to the first. The one that was learned first "
            "has the lowest rank, and goes first.",
        ),
        Wrong(
            _pieces(merged([(a, b) for a, b in merges if len(a + b) == 2])),
            "That merges only single letters. A new token can be part of a later merge, so the "
            "search goes on.",
        ),
        section="encoding-replays-the-merges",
    )


def a_character_never_seen() -> Question:
    tokenizer, character = BytePairs.train(["the cat sat on the mat"], vocab=BYTES + 8), "猫"
    ids = tokenizer.encode(character)
    assert ids == list(character.encode())
    return Question(
        "A byte-level BPE tokenizer was trained on plain English. It is given the character "
        f"{character}, which takes {len(ids)} bytes in UTF-8. What does it do?",
        Right(
            "It gives one token for each of the bytes",
            "Every byte is in the vocabulary from the start. So any text can be spelled, though "
            "an unfamiliar one takes many tokens.",
        ),
        Wrong(
            "It gives a special token for unknown text",
            "A tokenizer of whole words needs such a token. One that starts from bytes can spell "
            "everything, so it has none.",
        ),
        Wrong(
            "It adds one new token to its vocabulary",
            "The vocabulary is fixed after training. The model would have no embedding for a new "
            "id.",
        ),
        Wrong(
            "It gives the known token that is most alike",
            "A tokenizer has no idea of likeness, and loses nothing. Decoding gives back exactly "
            "the text that was encoded.",
        ),
        section="words-are-too-many-and-letters-too-few",
    )


def another_tokenizer_of_the_same_size() -> Question:
    first, second = (
        BytePairs.train([text], vocab=BYTES + 6)
        for text in ("the hat, the cat", "on and on and on")
    )
    assert second.decode(first.encode("the cat")) != "the cat"
    return Question(
        "You lose a model's tokenizer, and train a new one of the same size on similar text. It "
        "learns nearly the same tokens, in another order. What happens when the model uses it?",
        Right(
            "It misreads its input, as the ids have new meanings",
            "The model has learned what each id means. Most ids now stand for other tokens, so "
            "it looks up the wrong embeddings.",
        ),
        Wrong(
            "It works nearly as well, as the tokens are alike",
            "The model never sees a token's letters, only its id. The same token under another "
            "id is another token to it.",
        ),
        Wrong(
            "It stops with an error at the first changed token",
            "Both vocabularies have the same size, so every id has a row in the embedding table. "
            "Nothing can notice the change.",
        ),
        Wrong(
            "It gives the same replies, but may need more tokens",
            "The compression is about the same. What changes is the meaning of the ids, and so "
            "the replies.",
        ),
        section="what-goes-wrong",
    )


def bits_per_byte() -> Question:
    tokens, size, loss = 10, 40, 2.0
    bits = loss * tokens / size / math.log(2)
    assert math.isclose(2 ** (-bits * size), math.exp(-loss) ** tokens)
    return Question(
        f"A text of {size} bytes has {tokens} tokens, and a model's mean loss on it is {loss:g} "
        f"nats for each token. How many bits per byte is that? One bit is {math.log(2):.2f} nats.",
        Right(
            f"{bits:.2f}",
            f"The total loss is {loss * tokens:g} nats. Divide it by the {size} bytes, and then "
            f"by {math.log(2):.2f}.",
        ),
        Wrong(
            f"{loss * tokens / size:.2f}",
            "That is in nats per byte. A bit is a smaller unit than a nat, so there are more of "
            "them.",
        ),
        Wrong(
            f"{loss / math.log(2):.2f}",
            "That is in bits per token. It still depends on the tokenizer, so it cannot compare "
            "two models.",
        ),
        Wrong(
            f"{loss * size / tokens / math.log(2):.2f}",
            f"That multiplies by the {size // tokens} bytes of a token. The token's loss is "
            "shared among its bytes, so divide.",
        ),
        section="comparing-models-with-different-tokens",
    )
