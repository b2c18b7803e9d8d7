import numpy as np

from quizzes import Question, Right, Wrong, row


def _largest_code(bits: int) -> int:
    return 2 ** (bits - 1) - 1


def _rounded(w: np.ndarray, bits: int) -> np.ndarray:
    scale = abs(w).max() / _largest_code(bits)
    return scale * np.round(w / scale)


def a_code_by_absmax() -> Question:
    w, bits = np.array([1.16, -1.4, 0.3]), 4
    largest = _largest_code(bits)
    scale = abs(w).max() / largest
    code = round(w[0] / scale)
    assert code == min(range(-largest, largest + 1), key=lambda c: abs(c * scale - w[0]))
    return Question(
        f"The weights {row(w)} share one scale, and are quantised to {bits} bits by absmax. What "
        "is the code of the first?",
        Right(
            f"{code}",
            f"The largest code is {largest}, so the scale is {scale:.1f}. The weight is "
            f"{w[0] / scale:.1f} steps from zero, and is rounded to the nearest level.",
        ),
        Wrong(
            f"{int(w[0] / scale)}",
            "That removes the fraction, as `astype` does. Without rounding, every weight moves "
            "towards zero.",
        ),
        Wrong(
            f"{round(w[0] / (w.max() / largest))}",
            "That takes the scale from the largest positive weight. The weight furthest from "
            "zero sets it, and here that one is negative.",
        ),
        Wrong(
            f"{round(w[0] / (abs(w).max() / (2**bits - 1)))}",
            f"That uses {2**bits - 1} as the largest code. The codes must cover both signs, so "
            f"each side gets only {largest}.",
        ),
        section="a-ruler-with-few-marks",
    )


def who_an_outlier_harms() -> Question:
    w, bits = np.array([0.2, -0.3, 0.1, 9.0]), 4
    assert np.allclose(_rounded(w, bits), [0, 0, 0, w[-1]])
    assert abs(_rounded(w[:-1], bits) - w[:-1]).max() < 0.03
    return Question(
        f"The weights {row(w)} share one scale, and are quantised to {bits} bits by absmax. What "
        "happens to them?",
        Right(
            "The large one is exact, and the others become zero",
            f"The outlier sets the scale, {w[-1] / _largest_code(bits):.2f}, and gets the largest "
            "code. The others are less than half a step from zero.",
        ),
        Wrong(
            "The large one is cut down, and the others stay close",
            "That would be clipping. Absmax stretches the levels until they reach the largest "
            "weight.",
        ),
        Wrong(
            "Each of them changes by about the same percentage",
            "That is how floats round. These levels are evenly spaced, so a small weight can "
            "have as large an error as a big one.",
        ),
        Wrong(
            "The large one overflows, and its code changes sign",
            "The scale is chosen so that the largest weight just fits. No code is outside the "
            "range.",
        ),
        section="one-outlier-spoils-the-ruler",
    )


def bits_per_weight() -> Question:
    bits, group, n = 4, 8, 800
    packed, scales = np.zeros(n * bits // 8, np.uint8), np.zeros(n // group, np.float16)
    scale_bits = 8 * scales.itemsize

    def per_weight(*arrays: np.ndarray) -> float:
        return 8 * sum(array.nbytes for array in arrays) / n

    assert per_weight(packed, scales) == bits + scale_bits / group
    return Question(
        f"A matrix is stored as packed {bits}-bit codes. Each group of {group} weights has one "
        f"scale of {scale_bits} bits. How many bits per weight is that in all?",
        Right(
            f"{per_weight(packed, scales):g}",
            f"Each weight has its own {bits} bits, and its share of the scale, which is "
            f"{scale_bits // group} more.",
        ),
        Wrong(
            f"{per_weight(packed):g}",
            "That leaves out the scales. They must be stored too, which is why groups cannot be "
            "made very small.",
        ),
        Wrong(
            f"{per_weight(np.zeros(n, np.int8), scales):g}",
            "That gives each code a whole byte. Packing puts two codes in each byte.",
        ),
        Wrong(
            f"{(bits + scale_bits) / group:g}",
            "That shares the code among the group too. Only the scale is shared: each weight "
            "needs a code of its own.",
        ),
        section="groups-many-short-rulers",
    )


def which_weights_to_protect() -> Question:
    inputs, error = np.array([20.0, 0.1]), 0.05
    in_the_output = inputs * error
    assert in_the_output.argmax() == inputs.argmax()
    return Question(
        "All the weights of a group have rounding errors of about the same size. You can make a "
        "few of those errors smaller. Which weights should you choose?",
        Right(
            "Those with large inputs, as an input multiplies the error",
            "A weight's error is multiplied by its input on the way to the output. That is the "
            "idea of AWQ.",
        ),
        Wrong(
            "Those that are furthest from zero, as they matter most",
            "A large weight adds much to the output, but its error need not. What that error "
            "does depends on the input.",
        ),
        Wrong(
            "Those nearest to zero, whose relative error is largest",
            "The output does not see a relative error. It sees the error times the input, "
            "whatever the weight's own size.",
        ),
        Wrong(
            "Any of them, since their errors are of the same size",
            f"The same error of {error} changes the output by {in_the_output[0]:g} if its input "
            f"is {inputs[0]:g}, and by {in_the_output[1]:g} if it is {inputs[1]:g}.",
        ),
        section="spend-the-bits-where-they-matter",
    )


def what_simulation_gives() -> Question:
    w = np.random.default_rng(0).normal(size=32).astype(np.float32)
    assert _rounded(w, 4).nbytes == w.nbytes
    return Question(
        "You round every weight of a float32 model to one of the levels of four bits, keep the "
        "results as float32, and run it in NumPy. What does that give you?",
        Right(
            "The quality of a four-bit model, at the old size and speed",
            "That is simulated quantisation. The errors are the real ones, but every weight "
            "still takes four bytes.",
        ),
        Wrong(
            "The size of a four-bit model, though it runs no faster",
            "A float32 takes four bytes, whatever value it holds. To save memory, the codes must "
            "be stored and packed.",
        ),
        Wrong(
            "Faster products, from multiplying few different values",
            "The processor reads as many bytes, and does as many multiplications. Only a routine "
            "that reads the codes can save time.",
        ),
        Wrong(
            "The quality of the original model, and also its speed",
            "The digits that were rounded away are gone. A wider type does not bring them back.",
        ),
        section="a-real-matrix",
    )
