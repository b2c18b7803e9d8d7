import numpy as np

from quizzes import Question, Right, Wrong, listed


def when_to_deduplicate() -> Question:
    return Question(
        "A crawl has many copies of the same pages. You split it at random into training text "
        "and held-out text, and then deduplicate each part by itself. What is wrong with the "
        "held-out loss?",
        Right(
            "It is too low, as some held-out pages were trained on",
            "The split put copies of one page on both sides, and nothing compared the two sides. "
            "Deduplicate first, and then split.",
        ),
        Wrong(
            "Nothing, as neither part has any copies left in it",
            "Each part is clean by itself. But a page can still be in both, and the model is "
            "then tested on what it has read.",
        ),
        Wrong(
            "It is too high, as the easiest pages have been removed",
            "One copy of each page stays. The error goes the other way, since some of those "
            "pages are in the training text too.",
        ),
        Wrong(
            "It is just noisier, as there are fewer pages to average",
            "Noise goes both ways. Pages that the model has already read push the loss in one "
            "direction.",
        ),
        section="minhash",
    )


def matching_by_bands() -> Question:
    similarity, bands, rows = 0.5, 2, 3
    one_band = similarity**rows
    match = 1 - (1 - one_band) ** bands
    agree = np.random.default_rng(0).random((50_000, bands, rows)) < similarity
    assert np.isclose(agree.all(axis=-1).any(axis=-1).mean(), match, atol=0.01)
    return Question(
        f"Two documents have a Jaccard similarity of {similarity}. Their MinHash signatures are "
        f"cut into {bands} bands of {rows} numbers. What is the probability that they match?",
        Right(
            f"{match:.2f}",
            f"One band agrees in all its numbers with a probability of {one_band}. The documents "
            "match unless both bands differ.",
        ),
        Wrong(
            f"{one_band**bands:.2f}",
            "That asks for every band to be equal, which is the whole signature. One equal band "
            "is enough.",
        ),
        Wrong(
            f"{1 - (1 - similarity) ** (bands * rows):.2f}",
            "That asks for any one number to agree. A band counts only if all its numbers do.",
        ),
        Wrong(
            f"{1 - (1 - similarity**bands) ** rows:.2f}",
            f"That is for {rows} bands of {bands}. More and shorter bands match more easily.",
        ),
        section="bands",
    )


def tokens_for_a_budget() -> Question:
    parameters, compute, forward, backward = 10**8, 12 * 10**17, 2, 4
    tokens = compute / ((forward + backward) * parameters)
    assert 6 * parameters * tokens == compute

    def billions(flops: int) -> str:
        return f"{compute / (flops * parameters) / 1e9:g} billion"

    return Question(
        f"Your budget is {compute:.1e} FLOPs. On how many tokens can you "
        f"train a model of {parameters / 1e6:g} million parameters?",
        Right(
            billions(forward + backward),
            f"For each token, a parameter costs {forward} FLOPs in the forward pass and "
            f"{backward} in the backward pass.",
        ),
        Wrong(
            billions(forward),
            "That counts only the forward pass, as for inference. Training needs the backward "
            "pass too.",
        ),
        Wrong(
            billions(2 * forward),
            "That assumes that the two passes cost the same. The backward pass has two products "
            "for each one, and costs twice as much.",
        ),
        Wrong(
            billions((forward + backward) // 2),
            "That counts multiply-adds. Each of them is two FLOPs.",
        ),
        section="flops",
    )


def what_muon_does_to_a_gradient() -> Question:
    values, rng = np.array([12.0, 5.0]), np.random.default_rng(0)
    left, right = np.linalg.qr(rng.normal(size=(2, 2, 2)))[0]
    gradient = left @ np.diag(values) @ right
    u, _, vt = np.linalg.svd(gradient)

    def singular(matrix: np.ndarray) -> str:
        return listed(np.linalg.svd(matrix, compute_uv=False), ".2f")

    assert np.allclose(u @ vt, left @ right)
    return Question(
        f"A gradient matrix has the singular values {listed(values, 'g')}. Muon orthogonalises "
        "it. If that is done exactly, what are the singular values of the result?",
        Right(
            singular(u @ vt),
            "It keeps the directions, and gives them all the same size. So the step learns as "
            "quickly in the weak direction as in the strong one.",
        ),
        Wrong(
            singular(gradient / np.linalg.norm(gradient)),
            "That only divides by the Frobenius norm, which is where Newton–Schulz starts. The "
            "two are as uneven as before.",
        ),
        Wrong(
            singular(np.outer(u[:, 0], vt[0])),
            "That keeps only the strongest direction. Muon does the opposite: it raises the weak "
            "directions.",
        ),
        Wrong(
            singular(np.linalg.inv(gradient)),
            "That inverts the matrix, so the weak direction would become the strong one. Muon "
            "makes them equal.",
        ),
        section="singular-values",
    )


def spending_more_compute() -> Question:
    factor, alpha = 16, 0.5
    size = factor**alpha
    tokens = factor / size
    assert np.isclose(np.exp(alpha * np.log(factor)), size)

    def plan(size: float, tokens: float) -> str:
        return f"Parameters × {size:g}, tokens × {tokens:g}"

    return Question(
        "A scaling law says that the best number of parameters grows as the compute to the power "
        f"{alpha}. Your last run was compute-optimal, and the next has {factor} times its "
        "compute. How should it grow?",
        Right(
            plan(size, tokens),
            f"The law gives {size:g} times the parameters. Compute is in proportion to parameters "
            "times tokens, so the rest goes to tokens.",
        ),
        Wrong(
            plan(factor * alpha, factor / (factor * alpha)),
            f"That multiplies {factor} by the exponent. A power of {alpha} is a square root.",
        ),
        Wrong(
            plan(size, factor),
            f"That lets the tokens grow with the compute. But each token now costs {size:g} times "
            "as much, so this run is over the budget.",
        ),
        Wrong(
            plan(factor, 1),
            "That spends it all on size. Such a model stops before it has learned much, and lies "
            "far up its IsoFLOP curve.",
        ),
        section="fit-the-laws",
    )
