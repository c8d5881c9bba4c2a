"""Trains a model of claim and evidence text, and scores it on the pairs that were held out."""

import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dream.baselines.model_folder import (
    VECTORS,
    WEIGHTS,
    BaselineModel,
    begin_folder,
    finish_folder,
)
from dream.baselines.names import FEATURE_MODELS, WORD_NETWORKS, require_extra
from dream.baselines.networks.task import NetworkTask
from dream.baselines.pair_files import labels_of
from dream.baselines.pairs import Pair
from dream.baselines.splits import Split, claim_key, label_scores, split_pairs
from dream.baselines.triples import with_triples
from dream.baselines.vectors import VectorSource
from dream.config import Settings
from dream.config.baselines import BaselineSettings
from dream.config.training import LoopSettings
from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.training.examples import write_examples
from dream.training.job import TrainingResult, stored_result
from dream.training.task import Task

Fit = Callable[[Task, LoopSettings, Settings, Location, Location], TrainingResult]


class Trained(NamedTuple):
    result: Mapping[str, Any]
    labels: tuple[str, ...]
    split: Split
    # For `split.test`.
    verdicts: list[str]
    metrics: dict[str, float]


def checked_split(name: str, pairs: Sequence[Pair], settings: Settings) -> Split:
    """Raises for whatever is wrong with the data or the installation, before any work."""
    require_extra(name)
    seed, folds = settings.train.seed, settings.baselines.folds
    split = split_pairs(pairs, settings.baselines.split, seed)
    claims = Counter(label for label, _ in {(p.label, claim_key(p)) for p in split.train})
    rarest = min(labels_of(list(pairs)), key=lambda label: claims[label])
    if not all(split) or claims[rarest] < folds:
        raise InputError(
            f"{len(pairs):,} pairs are too few to split: training would get {claims[rarest]} "
            f"claim(s) labelled {rarest}; give it at least ten of each label"
        )
    return split


def train_on_pairs(
    name: str, split: Split, out: Location, work: Location, settings: Settings, fit: Fit
) -> Trained:
    """Leave in `out` a folder that `verifier.model` can name. The scores are that folder's."""
    labels = labels_of(split.train)
    if name in FEATURE_MODELS:
        split = Split(*(with_triples(side, settings.srl) for side in split))
    encoder = Checkpoint.resolve(settings.baselines.nli_model) if name == "nli" else None
    begin_folder(out)
    vectors = None if encoder else VectorSource.prepare(settings.baselines, out / VECTORS)
    if name not in WORD_NETWORKS or not stored_result(out / WEIGHTS):
        (out / WEIGHTS).remove()
    result: Mapping[str, Any] = {"name": name}
    if vectors and name in FEATURE_MODELS:
        result = _fit_features(name, split.train, labels, vectors, out / WEIGHTS, settings)
    elif vectors:
        loop = getattr(settings.baselines, name)
        sides = [write_examples(map(Pair.example, side), work / "examples") for side in split[:2]]
        shape = network_shape(name, len(labels), settings.baselines)
        task = NetworkTask(name, shape, labels, sides, loop.balance, vectors)
        result = fit(task, loop, settings, out / WEIGHTS, work)
    finish_folder(out, name, labels, vectors=vectors, encoder=encoder)
    verdicts = _verdicts(BaselineModel.resolve(str(out)), split.test, settings)
    metrics = label_scores([pair.label for pair in split.test], verdicts, labels)
    return Trained(result, labels, split, verdicts, metrics)


def network_shape(name: str, labels: int, settings: BaselineSettings) -> dict[str, Any]:
    shape = {"labels": labels, "max_words": settings.max_words}
    if name == "te":
        return shape | {"size": settings.attention_size}
    return shape | {
        "size": settings.lstm_size or (150 if labels == 2 else 100),
        "layers": settings.lstm_layers,
        "dropout": settings.lstm_dropout,
        "merge": settings.merge,
    }


def _fit_features(
    name: str,
    pairs: Sequence[Pair],
    labels: Sequence[str],
    vectors: VectorSource,
    out: Location,
    settings: Settings,
) -> dict[str, Any]:
    from dream.baselines.features.estimators import FeatureModel

    model, result = FeatureModel.fit(
        name, pairs, labels, vectors.load(), settings.baselines, settings.train.seed
    )
    with tempfile.TemporaryDirectory(prefix="dream-model-") as folder:
        model.save(Path(folder))
        Location.of(folder).copy_to(out)
    return result


def _verdicts(model: BaselineModel, pairs: Sequence[Pair], settings: Settings) -> list[str]:
    from dream.baselines.classifiers import load_classifier

    logits = load_classifier(model, settings.verifier).logits(pairs)
    return np.array(model.labels)[logits.argmax(axis=1)].tolist()
