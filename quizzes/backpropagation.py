import numpy as np

from quizzes import Question, Right, Wrong, row
from worked.autograd import grad
from worked.core import relu, softmax


def through_a_residual_connection() -> Question:
    x, w, g = -2.0, 3.0, 5.0

    def gradient_at(x: float) -> float:
        return float(grad(lambda x: g * (x + relu(w * x)))(np.array(x)))

    through_the_layer = g * (w * x > 0) * w
    assert gradient_at(x) == g + through_the_layer
    return Question(
        f"A block computes *s* = *x* + ReLU(*wx*), with *x* = {x:g} and *w* = {w:g}. The gradient "
        f"of *s* is {g:g}. What is the gradient of *x*?",
        Right(
            f"{gradient_at(x):g}",
            "ReLU's input was negative, so nothing comes back through the layer. The direct path "
            "passes the gradient back unchanged.",
        ),
        Wrong(
            f"{through_the_layer:g}",
            "That follows only the path through the layer, which ReLU blocks. The direct path "
            "sends a contribution too.",
        ),
        Wrong(
            f"{g + g * (g > 0) * w:g}",
            "That lets the gradient through ReLU because the gradient is positive. What counts "
            "is the sign of ReLU's input in the forward pass.",
        ),
        Wrong(
            f"{(g + through_the_layer) / 2:g}",
            "That divides the gradient between the two paths. Each input of a sum has a "
            "derivative of 1, and so gets all of it.",
        ),
        section="a-value-that-is-used-twice",
    )


def gradient_of_a_matrix() -> Question:
    x, w, g = np.array([[2.0, 3.0], [1.0, 5.0]]), np.array([4.0, 6.0]), np.array([10.0, -1.0])
    g_w = x.T @ g
    assert np.allclose(grad(lambda w: ((x @ w) * g).sum())(w), g_w)
    return Question(
        f"A linear map has two inputs, one output, and the weights {row(w)}. It reads two tokens, "
        f"{row(x[0])} and {row(x[1])}. The gradients of their outputs are {g[0]:g} and {g[1]:g}. "
        "What is the gradient of the two weights?",
        Right(
            row(g_w),
            "Multiply each token by the gradient of its output. Both tokens used the weights, so "
            "their contributions add up.",
        ),
        Wrong(
            row(x @ g),
            "That leaves out the transpose, which a square matrix allows. It sums over the "
            "features, and the sum must run over the tokens.",
        ),
        Wrong(
            row(g.sum() * w),
            "That multiplies by the weights, which gives a gradient for the inputs. A weight's "
            "gradient uses the input that it multiplied.",
        ),
        Wrong(
            row(g_w / len(x)),
            "That averages the tokens' contributions. They add: any mean in the loss is already "
            "in the gradients that come back.",
        ),
        section="the-linear-map",
    )


def through_a_softmax() -> Question:
    p, g = np.array([0.8, 0.2]), np.array([10.0, 0.0])
    g_z = p * (g - g @ p)
    assert np.allclose(grad(lambda z: (softmax(z) * g).sum())(np.log(p)), g_z)
    return Question(
        f"A softmax gave the probabilities {row(p)}. Their gradient is {row(g)}. What is the "
        "gradient of the two logits?",
        Right(
            row(g_z, ".1f"),
            f"Subtract the weighted average of the gradient, {g @ p:g}, and multiply by the "
            "probabilities. The result adds up to 0, as it must.",
        ),
        Wrong(
            row(g * p * (1 - p), ".1f"),
            "That follows each logit only to its own probability. Raising the second logit also "
            "lowers the first probability.",
        ),
        Wrong(
            row(p * (g - g.mean()), ".1f"),
            "That subtracts the plain mean of the gradient. The average must be weighted by the "
            "probabilities.",
        ),
        Wrong(
            row(g - g @ p, ".1f"),
            "That compares each option with the average, but stops there. The exponential's "
            "derivative multiplies each by its probability.",
        ),
        section="softmax",
    )


def a_token_that_comes_twice() -> Question:
    ids, g = np.array([2, 0, 2]), np.array([4.0, 3.0, 6.0])
    table = np.zeros(3)
    added = np.bincount(ids, weights=g)
    assert np.allclose(grad(lambda table: (table[ids] * g).sum())(table), added)
    last_only = np.zeros_like(table)
    last_only[ids] += g
    return Question(
        "An embedding table has three rows of one number each. A text looks up the rows "
        f"{row(ids)}, and the gradients of the three results are {row(g)}. What is the gradient "
        "of the table?",
        Right(
            row(added),
            "Each gradient goes back to the row that it came from. A row that was used twice "
            "gets the sum, and an unused row gets 0.",
        ),
        Wrong(
            row(last_only),
            "That keeps only the last use of a repeated row, as `g_x[index] += g` does. "
            "`np.add.at` adds every use.",
        ),
        Wrong(
            row(added / np.bincount(ids).clip(1)),
            "That averages the two uses. A change in the row changes the loss along both paths, "
            "so their contributions add.",
        ),
        Wrong(
            row(g[ids]),
            "That indexes the gradient as the forward pass indexed the table. The backward pass "
            "must move the numbers the other way.",
        ),
        section="teach-it-the-rest",
    )


def why_the_tape_runs_backwards() -> Question:
    return Question(
        "An autograd engine reads its tape from the newest node to the oldest. What does that "
        "order make sure of?",
        Right(
            "A node has all its contributions before it passes them on",
            "They come from the nodes that used it, and those were all made later. So each "
            "node's rule runs just once.",
        ),
        Wrong(
            "The values of the forward pass do not have to be kept",
            "The backward rules need those values. The oldest are needed last, so they are kept "
            "the longest.",
        ),
        Wrong(
            "The products come out right, which they would not forwards",
            "The chain rule gives the same product from either end. Starting at the loss only "
            "saves computing the shared parts again.",
        ),
        Wrong(
            "Later layers are updated before the earlier ones use them",
            "The backward pass changes no weight. The optimiser takes its step afterwards, with "
            "all the gradients.",
        ),
        section="let-the-program-do-it",
    )
