import os
from pathlib import Path

import pytest

from worked.checkpoints import new_model
from worked.routing import Routing, olmo2
from worked.training import Corpus, random_windows

TEXT = "ROMEO: the quick brown fox jumps over the lazy dog.\n" * 40


@pytest.fixture
def text():
    return TEXT


@pytest.fixture
def corpus():
    return Corpus.of(TEXT, 8)


@pytest.fixture
def batches(corpus):
    return random_windows(corpus.train, 8, rows=4)


@pytest.fixture
def model(corpus):
    config = olmo2(len(corpus.characters.alphabet), 8, layers=2, width=16, heads=4, hidden=10)
    return new_model(config, Routing("static"), corpus.characters)


@pytest.fixture
def shakespeare():
    path = Path(os.environ.get("WORKED_DATA", "")) / "tinyshakespeare.txt"
    if not path.is_file():
        pytest.skip("set WORKED_DATA to a folder that holds tinyshakespeare.txt")
    return path
