import numpy as np

from quizzes import Question, Right, Wrong, listed, row
from worked.autograd import grad


def loss_under_a_mask() -> Question:
    targets = np.array(["`Why`", "`assistant`", "`Just`", "`because`", "`end`"])
    losses, mask = np.array([9.0, 5.0, 4.0, 1.0, 1.0]), np.array([0, 0, 1, 1, 1])
    loss = losses @ mask / mask.sum()
    assert loss == losses[2:].mean()
    return Question(
        "A chat has the tokens `user Why assistant Just because end`. The model's losses on the "
        f"targets {listed(targets)} are {listed(losses, 'g')}. What is the loss of supervised "
        "fine-tuning, with the usual mask?",
        Right(
            f"{loss:.1f}",
            "It is the mean over the reply's two tokens and its end token. The prompt is read, "
            "but not scored.",
        ),
        Wrong(
            f"{losses.mean():.1f}",
            "That scores every target, as pre-training does. It would also teach the model to "
            "write the user's questions.",
        ),
        Wrong(
            f"{losses[2:-1].mean():.1f}",
            "That leaves out the end token. A model that is never scored on it never learns to "
            "stop.",
        ),
        Wrong(
            f"{(losses * mask).mean():.1f}",
            "That zeroes the prompt's losses, but still divides by all five targets. The mean is "
            "over those that count.",
        ),
        section="the-loss-mask",
    )


def size_of_an_adapter() -> Question:
    d_in, d_out, rank = 100, 300, 5
    a, b = np.ones((d_in, rank)), np.ones((rank, d_out))
    assert a.size + b.size == rank * (d_in + d_out)
    return Question(
        f"A frozen matrix has the shape {row((d_in, d_out))}. You give it a LoRA adapter of rank "
        f"{rank}. How many numbers are trained?",
        Right(
            f"{a.size + b.size:,}",
            f"*A* has the shape {row(a.shape)}, and *B* has {row(b.shape)}. Only their entries "
            "are trained.",
        ),
        Wrong(
            f"{(a @ b).size:,}",
            "That is the size of the change *AB*, which is as large as the matrix. It is "
            "computed from far fewer numbers.",
        ),
        Wrong(
            f"{a[:, 0].size + b[0].size:,}",
            "That is one column and one row, which make a change of rank 1. This adapter has "
            f"{rank} of each.",
        ),
        Wrong(
            f"{b.size:,}",
            "That trains only *B*. *A* starts with random numbers, but it learns too, as soon as "
            "*B* is not zero.",
        ),
        section="rank-r",
    )


def how_an_adapter_starts() -> Question:
    rng = np.random.default_rng(0)
    x, b = rng.normal(size=(3, 4)), np.zeros((2, 5))

    def gradients(a: np.ndarray) -> dict[str, np.ndarray]:
        return grad(lambda pair: (x @ pair["A"] @ pair["B"]).sum())({"A": a, "B": b})

    assert not any(gradient.any() for gradient in gradients(np.zeros((4, 2))).values())
    assert gradients(rng.normal(size=(4, 2)))["B"].any()
    return Question(
        "You want a LoRA adapter to change nothing at first, so you start both *A* and *B* at "
        "zero. What happens in training?",
        Right(
            "Both stay at zero, however long you train",
            "The gradient of each matrix has the other as a factor. So both gradients are zero "
            "at every step.",
        ),
        Wrong(
            "*B* moves in the first step, and *A* follows",
            "That is what happens when *A* starts with random numbers. With a zero *A*, the "
            "input of *B* is zero, and so is its gradient.",
        ),
        Wrong(
            "Both learn, but the first steps are slow",
            "The gradients are exactly zero, and not just small. Even Adam makes no step from "
            "that.",
        ),
        Wrong(
            "The frozen matrix takes over the learning",
            "A frozen matrix is never updated, whatever the adapter does. The model would not "
            "change at all.",
        ),
        section="what-goes-wrong",
    )


def what_an_adapter_can_damage() -> Question:
    return Question(
        "You train a small LoRA adapter to answer every note with JSON. You merge it, and then "
        "ask the model a question of general knowledge. What should you expect?",
        Right(
            "A risk of nonsense, as the adapter acts on every input",
            "The loss asked for JSON, and nothing asked the model to stay the same elsewhere. So "
            "measure the old skills too.",
        ),
        Wrong(
            "The same answer, as the original weights were frozen",
            "They were frozen, but the model now uses their sum with the adapter. Only with the "
            "adapter off is it the old model.",
        ),
        Wrong(
            "Nearly the same answer, as so few numbers were trained",
            "A few numbers can change every entry of a matrix. A small adapter need not be a "
            "small change in behaviour.",
        ),
        Wrong(
            "A good answer, if its loss on plain prose has hardly risen",
            "That loss averages over tokens that mostly do not matter. It can hide a large fall "
            "in the share of right answers.",
        ),
        section="what-it-forgot",
    )


def where_the_knowledge_came_from() -> Question:
    return Question(
        "In a chat, a base model gets no questions right. After a short fine-tune it gets most "
        "of them right. Which test shows whether the fine-tune taught it the answers?",
        Right(
            "Ask the base model in a form that its pre-training text had",
            "If it already answers well there, the knowledge came from pre-training, and the "
            "fine-tune taught the form of a chat.",
        ),
        Wrong(
            "Check that the loss of the fine-tune fell at a steady rate",
            "Learning the template and the end token lowers the loss too. The loss does not say "
            "what was learned.",
        ),
        Wrong(
            "Repeat the fine-tune with more seeds, and compare the scores",
            "That shows whether the gain is reliable. It does not show what the base model knew "
            "before.",
        ),
        Wrong(
            "Give both models more questions in the same chat template",
            "The base model would fail those too, since it does not know how to reply. That says "
            "nothing about its knowledge.",
        ),
        section="what-did-fine-tuning-teach",
    )
