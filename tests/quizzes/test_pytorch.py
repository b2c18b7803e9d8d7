"""What the quiz on PyTorch says that PyTorch does, it does."""

import ast
import re

import pytest

from quizzes import pytorch as quiz


@pytest.fixture(scope="module")
def torch(unavailable):
    try:
        import torch
    except ImportError:
        unavailable("PyTorch is not installed")
    return torch


def rows(text):
    return [ast.literal_eval(found) for found in re.findall(r"\([-\d, ]+\)", text)]


def test_the_program_prints_the_right_option(torch, capsys):
    question = quiz.without_zero_grad()
    exec(question.text.split("```")[1], {"torch": torch})
    assert capsys.readouterr().out.strip() == question.right.text


def test_linear_gives_the_right_option(torch):
    question = quiz.a_matrix_that_was_not_transposed()
    *matrix, x = rows(question.text)
    linear = torch.nn.Linear(2, 2, bias=False)
    linear.load_state_dict({"weight": torch.tensor(matrix)})
    assert [tuple(linear(torch.tensor(x).float()).tolist())] == rows(question.right.text)


def test_no_grad_leaves_dropout_on(torch):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(1, 100), torch.nn.Dropout())
    with torch.no_grad():
        first, second = model(torch.ones(1)), model(torch.ones(1))
    outputs = "are equal" if first.equal(second) else "differ"
    graph = "a" if first.requires_grad else "no"
    seen = f"The outputs {outputs}, and {graph} graph is recorded"
    assert seen == quiz.eval_and_no_grad().right.text


def test_only_the_right_labels_give_the_loss_of_the_real_tokens(torch):
    from transformers.loss.loss_utils import ForCausalLMLoss

    question = quiz.labels_for_transformers()
    real = torch.tensor(rows(question.text)[0][:-1])
    logits = torch.randn(1, 4, 10, generator=torch.Generator().manual_seed(0))
    wanted = torch.nn.functional.cross_entropy(logits[0, :2], real[1:])
    for option in (question.right, *question.wrong):
        loss = ForCausalLMLoss(logits, torch.tensor(rows(option.text)), vocab_size=10)
        assert torch.isclose(loss, wanted) == (option is question.right)
