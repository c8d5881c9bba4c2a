"""Any baseline, loaded for inference."""

from collections.abc import Sequence
from itertools import islice
from typing import Protocol

import numpy as np
import torch

from dream.baselines.model_folder import WEIGHTS, BaselineModel
from dream.baselines.names import FEATURE_MODELS
from dream.baselines.networks import network_class
from dream.baselines.networks.base import Network
from dream.baselines.pairs import Pair, head_cases
from dream.baselines.vectors import tokens
from dream.config.verifier import VerifierSettings
from dream.judge import Case
from dream.labels import LABELS, NOT_ENOUGH_INFO
from dream.runtime.batching import map_in_batches
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.devices import best_device
from dream.training.examples import Example

_CHARACTERS_A_BATCH = 16_384


class Classifier(Protocol):
    def logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        """(pairs, the model's labels), for at least one pair."""

    def truncates(self, pair: Pair) -> bool:
        """Whether the model reads only a part of the pair."""


def load_classifier(model: BaselineModel, settings: VerifierSettings) -> Classifier:
    weights = model.files.path() / WEIGHTS
    vectors = model.vectors.load() if model.vectors else None
    if vectors and model.name in FEATURE_MODELS:
        from dream.baselines.features.estimators import FeatureModel

        return FeatureModel.load(model.name, weights, vectors)
    if model.encoder and model.name == "nli":
        return _Nli(model.encoder, model.labels, settings)
    network = network_class(model.name).load(weights, vectors).to(best_device())
    return _Head(model.name, network, model.encoder, settings) if model.encoder else _Words(network)


@torch.inference_mode()
def network_logits(network: Network, examples: Sequence[Example]) -> np.ndarray:
    lengths = [max(example["length"], 1) for example in examples]
    return np.array(
        map_in_batches(lambda rows: network(rows).tolist(), examples, lengths, _CHARACTERS_A_BATCH)
    )


class _Words:
    def __init__(self, network: Network) -> None:
        self._network = network

    def logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        return network_logits(self._network, [pair.example() for pair in pairs])

    def truncates(self, pair: Pair) -> bool:
        longest = max(len(tokens(text)) for text in (pair.claim, pair.evidence))
        return longest > self._network.shape["max_words"]


class _Nli:
    def __init__(self, encoder: Checkpoint, labels: Sequence[str], settings: VerifierSettings):
        from dream.verification.encoder import shared_encoder

        self._encoder, self._labels = shared_encoder(encoder, settings), labels

    def logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        """With two labels, NOT ENOUGH INFO also takes the verdict that the data lack."""
        cases = [Case(pair.claim, pair.evidence) for pair in pairs]
        found = self._encoder.map(lambda batch: self._encoder(batch).tolist(), cases)
        logits = np.array([own for _, own in found])
        rest = [label == NOT_ENOUGH_INFO or label not in self._labels for label in LABELS]
        logits[:, LABELS.index(NOT_ENOUGH_INFO)] = np.logaddexp.reduce(logits[:, rest], axis=1)
        return logits[:, [LABELS.index(label) for label in self._labels]]

    def truncates(self, pair: Pair) -> bool:
        return self._encoder.pieces([Case(pair.claim, pair.evidence)])[0].truncated


class _Head:
    def __init__(
        self, name: str, network: Network, encoder: Checkpoint, settings: VerifierSettings
    ) -> None:
        from dream.verification.encoder import shared_encoder

        self._name, self._network = name, network
        self._encoder = shared_encoder(encoder, settings)

    def logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        groups = [head_cases(self._name, pair) for pair in pairs]
        states = iter(self._encoder.stored_states([one for group in groups for one in group]))
        examples = [
            {"encoded": list(islice(states, len(group))), "length": len(pair.evidence)}
            for pair, group in zip(pairs, groups, strict=True)
        ]
        return network_logits(self._network, examples)

    def truncates(self, pair: Pair) -> bool:
        passages = head_cases(self._name, pair)
        is_cut = any(pieces.truncated for pieces in self._encoder.pieces(passages))
        return is_cut or (
            self._name == "aggregate" and len(passages) > self._network.shape["sentences"]
        )
