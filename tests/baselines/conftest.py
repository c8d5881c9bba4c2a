"""A world so small that its wording gives each label away, and word vectors for it."""

import numpy as np
import pytest
import torch

from dream.engine import trainer
from dream.training.loop import train
from tests.baselines.pairs import ROWS, WORDS
from tests.runs import write_jsonl
from tests.tiny_models import tiny_checkpoint


@pytest.fixture(scope="session")
def vector_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    matrix = np.random.default_rng(0).normal(size=(len(WORDS), 12))
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(WORDS, matrix, strict=True))
    file.write_text("\n".join([f"{len(WORDS)} 12", *lines, ""]))
    return str(file)


@pytest.fixture(scope="session")
def pair_file(tmp_path_factory):
    return str(write_jsonl(tmp_path_factory.mktemp("pairs") / "pairs.jsonl", ROWS))


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return tiny_checkpoint(tmp_path_factory.mktemp("encoder"), "deberta", words=WORDS)


@pytest.fixture
def here(monkeypatch, without_ray):
    """Training runs in this process too."""
    monkeypatch.setattr(trainer, "_train_on_ray", lambda job, _: train(job, torch.device("cpu")))
