"""The site is built without PyTorch, so tests/quizzes/test_pytorch.py runs these cases in it."""

import numpy as np

from quizzes import Question, Right, Wrong, row
from worked.autograd import grad


def without_zero_grad() -> Question:
    start, rate = 4.0, 0.25
    gradient = grad(lambda w: w * w)
    first = float(gradient(np.array(start)))
    moved = start - rate * first
    second = float(gradient(np.array(moved)))
    assert (first, second) == (2 * start, 2 * moved)
    return Question(
        "What does this print?\n\n```\n"
        f"w = torch.tensor({start}, requires_grad=True)\n"
        f"optimizer = torch.optim.SGD([w], lr={rate})\n"
        "(w * w).backward()\n"
        "optimizer.step()\n"
        "(w * w).backward()\n"
        "print(w.grad.item())\n```",
        Right(
            f"{first + second}",
            f"The first gradient is {first:g}, and the step moves `w` to {moved:g}. Nothing "
            f"clears `.grad`, so the second gradient, {second:g}, is added.",
        ),
        Wrong(
            f"{second}",
            "That is the second gradient alone. `step()` does not clear `.grad`: only "
            "`zero_grad()` does.",
        ),
        Wrong(
            f"{2 * first}",
            "That adds the same gradient twice. `step()` changed `w` in place, so the second "
            "loss has another gradient.",
        ),
        Wrong(
            f"{(first + second) / 2}",
            "That is the mean of the two gradients. `backward()` keeps no count, and simply adds.",
        ),
        section="tensors-and-autograd",
    )


def a_matrix_that_was_not_transposed() -> Question:
    matrix, x = np.array([[1, 5], [2, 0]]), np.array([3, 1])
    result = x @ matrix.T
    assert list(result) == [x @ each for each in matrix]
    return Question(
        "In NumPy, your model computes `x @ matrix`, and the matrix has the rows "
        f"{row(matrix[0])} and {row(matrix[1])}. You copy it unchanged into the `weight` of an "
        f"`nn.Linear` with no bias. What does that module give for `x` = {row(x)}?",
        Right(
            row(result),
            "`nn.Linear` stores one row for each output, so it takes the dot product of `x` with "
            "each row.",
        ),
        Wrong(
            row(x @ matrix),
            "That is NumPy's result, which uses the columns. To get it from `nn.Linear`, copy in "
            "the transpose.",
        ),
        Wrong(
            "An error, when the weight is loaded",
            "Loading checks only the names and the shapes. A square matrix has the same shape as "
            "its transpose.",
        ),
        Wrong(
            "An error, when the module is called",
            "The shapes fit, so the product can be computed. That is why this mistake is easy to "
            "miss.",
        ),
        section="modules-and-parameters",
    )


def eval_and_no_grad() -> Question:
    return Question(
        "A new model has dropout. You run it twice on the same input inside `torch.no_grad()`, "
        "and never call `eval()`. What happens?",
        Right(
            "The outputs differ, and no graph is recorded",
            "`no_grad` only stops the recording. A new module is in training mode, so dropout "
            "still draws a new mask each time.",
        ),
        Wrong(
            "The outputs are equal, and no graph is recorded",
            "That assumes that `no_grad` turns dropout off. Only `eval()` does that, so "
            "inference needs both.",
        ),
        Wrong(
            "The outputs are equal, and a graph is recorded",
            "That is what `eval()` alone gives. It changes what dropout computes, and `no_grad` "
            "changes what is recorded.",
        ),
        Wrong(
            "The outputs differ, and a graph is recorded",
            "That assumes that training mode always records. The two switches are independent, "
            "and `no_grad` works in either mode.",
        ),
        section="common-mistakes",
    )


def weights_of_micro_batches() -> Question:
    targets, means = np.array([30, 10]), np.array([4.0, 8.0])
    whole = (targets / targets.sum()) @ means
    assert np.isclose(np.repeat(means, targets).mean(), whole)
    return Question(
        f"A batch is cut into two micro-batches, with {targets[0]} and {targets[1]} targets. For "
        f"one weight, their mean losses have the gradients {means[0]:g} and {means[1]:g}. What "
        "must `.grad` hold before the step, to match the mean loss of the whole batch?",
        Right(
            f"{whole:g}",
            "Each micro-batch counts by its share of all the targets, so that every target has "
            "the same weight.",
        ),
        Wrong(
            f"{means.mean():g}",
            "That gives the two micro-batches equal weights. Each target of the smaller one then "
            "counts for more.",
        ),
        Wrong(
            f"{means.sum():g}",
            "That is what two calls of `backward()` leave if the losses are not scaled. It is a "
            "sum of two means, and not a mean.",
        ),
        Wrong(
            f"{means[-1]:g}",
            "That is what is left if `zero_grad()` comes between the micro-batches. Call it only "
            "once for each step.",
        ),
        section="gradient-accumulation",
    )


def labels_for_transformers() -> Question:
    ids, mask, ignored = np.array([7, 4, 9, 0]), np.array([1, 1, 1, 0]), -100
    labels = np.where(mask, ids, ignored)
    assert [label for label in labels[1:] if label != ignored] == list(ids[mask == 1][1:])
    return Question(
        f"One row of `input_ids` is {row(ids)}, and its last token is padding. Which `labels` "
        "give the next-token loss of its real tokens, in a causal LM from Transformers?",
        Right(
            row(labels),
            f"The labels are a copy of the ids, with {ignored} at the padding. The model shifts "
            "them itself.",
        ),
        Wrong(
            row([*labels[1:], ignored]),
            "That shifts the labels, and the model shifts them again. Each position is then "
            "scored against the token two places ahead.",
        ),
        Wrong(
            row(ids),
            "That makes the padding a target. `attention_mask` does not affect which labels "
            f"count: only {ignored} does.",
        ),
        Wrong(
            row([*ids[1:], 0]),
            "That shifts the labels, as our own loss did, and also scores the padding. "
            "Transformers needs neither.",
        ),
        section="attention-mask-and-labels",
    )
