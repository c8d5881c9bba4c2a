"""How the tagger is trained: its examples, starting weights, loss and metric."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from transformers import BertConfig, BertModel

from dream.config import Settings
from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint, load_model
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.srl.frames import OUTSIDE, Frame
from dream.srl.model_files import Vocabulary, write_tagger
from dream.srl.network import TaggerNetwork
from dream.srl.propbank import GoldSentence, SpanCounts, span_f1
from dream.srl.wordpieces import Instance, WordPieces
from dream.training.examples import Example, write_examples
from dream.training.task import Task

_MAX_VALIDATION_SENTENCES = 200
# An auxiliary has no arguments, which is soon learnt; the time is better spent on other verbs.
_KEEP_ONE_BARE_VERB_IN = 3
# How far the predicate's segment embedding starts from the other, against a word embedding's norm.
_PREDICATE_MARK = 0.7
_PADDING = -100


class TaggerTask(Task):
    name = "tagger"
    metric_name = "span F1"

    def __init__(
        self, sentences: Sequence[GoldSentence], settings: Settings, work: Location
    ) -> None:
        self.encoder = Checkpoint.resolve(settings.srl.encoder)
        self.dropout = settings.srl.dropout
        config = _bert_config(self.encoder)
        self.layers = min(config.num_hidden_layers, settings.srl.encoder_layers or sys.maxsize)
        roles = {span.role for row in sentences for frame in row.frames for span in frame.spans}
        self.labels = [OUTSIDE, *(f"{edge}-{role}" for role in sorted(roles) for edge in "BI")]
        word_pieces = WordPieces(
            *Vocabulary.of(self.encoder.path()), config.max_position_embeddings
        )
        train, validation = _split(sentences, settings)
        self.train = write_examples(self._examples(_thinned(train), word_pieces), work / "examples")
        self.validation = write_examples(self._examples(validation, word_pieces), work / "examples")

    def _examples(self, sentences: list[GoldSentence], pieces: WordPieces) -> Iterator[Example]:
        numbers = {label: number for number, label in enumerate(self.labels)}
        for words, frames in sentences:
            instances = pieces.instances(words, [frame.predicate for frame in frames])
            for frame, instance in zip(frames, instances, strict=True):
                tags = _piece_tags(frame.tags(len(words))[instance.first_word :], instance)
                yield instance._asdict() | {
                    "targets": [numbers[tag] for tag in tags],
                    "length": len(tags),
                }

    def identity(self) -> Mapping[str, Any]:
        return {
            "encoder": self.encoder.revision,
            "layers": self.layers,
            "dropout": self.dropout,
            "labels": self.labels,
        }

    def locations(self) -> list[Location]:
        return self.encoder.locations()

    def build(self) -> TaggerNetwork:
        encoder, _ = load_model(
            BertModel,
            self.encoder.path(),
            add_pooling_layer=False,
            num_hidden_layers=self.layers,
            dtype=torch.float32,
            hidden_dropout_prob=self.dropout,
            attention_probs_dropout_prob=self.dropout,
        )
        with torch.no_grad():
            # Pretraining leaves the two segments nearly alike, which hides the predicate.
            segments = encoder.embeddings.token_type_embeddings.weight
            word_norm = encoder.embeddings.word_embeddings.weight.norm(dim=1).mean()
            direction = torch.nn.functional.normalize(torch.randn_like(segments[0]), dim=0)
            segments[1] = segments[0] + _PREDICATE_MARK * word_norm * direction
        # A sentence encoder's small outputs would slow the new layer that reads them.
        encoder.encoder.layer[-1].output.LayerNorm.reset_parameters()
        return TaggerNetwork(encoder, self.labels)

    def losses(
        self, model: TaggerNetwork, batch: list[Example], device: torch.device
    ) -> torch.Tensor:
        # Shape: (batch, pieces)
        targets = torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(example["targets"]) for example in batch], True, _PADDING
        ).to(device)
        losses = torch.nn.functional.cross_entropy(
            model(_instances(batch)).transpose(1, 2), targets, reduction="none"
        )
        return losses.sum(dim=1) / (targets != _PADDING).sum(dim=1)

    def outcomes(
        self, model: TaggerNetwork, batch: list[Example], device: torch.device
    ) -> list[SpanCounts]:
        instances = _instances(batch)
        gold = [
            model.frame(instance, example["targets"])
            for instance, example in zip(instances, batch, strict=True)
        ]
        return [
            SpanCounts.of([found], [wanted])
            for found, wanted in zip(model.frames(instances), gold, strict=True)
        ]

    def metric(self, outcomes: Sequence[SpanCounts]) -> float:
        return span_f1(outcomes)

    def save(self, model: TaggerNetwork, folder: Path) -> None:
        write_tagger(model, Vocabulary.of(self.encoder.path()), folder)


def _bert_config(encoder: Checkpoint) -> BertConfig:
    file = encoder.path() / "config.json"
    config = json.loads(file.read_bytes()) if file.exists() else {}
    if config.get("model_type") != "bert" or not (encoder.path() / "vocab.txt").exists():
        raise InputError(
            f"srl.encoder: {encoder.name} is not a BERT with a vocab.txt; "
            "name one such as google-bert/bert-base-uncased"
        )
    return BertConfig.from_dict(config)


def _split(
    sentences: Sequence[GoldSentence], settings: Settings
) -> tuple[list[GoldSentence], list[GoldSentence]]:
    """Training and validation sentences, shuffled. Copies of a sentence stay on one side."""
    copies: dict[str, list[GoldSentence]] = {}
    for sentence in sentences:
        if sentence.frames:
            copies.setdefault(fingerprint(settings.train.seed, sentence.words), []).append(sentence)
    groups = [copies[key] for key in sorted(copies)]
    share = round(len(groups) * settings.train.validation_share)
    held_out = min(max(share, 1), _MAX_VALIDATION_SENTENCES)
    train = [sentence for group in groups[held_out:] for sentence in group]
    return train, [group[0] for group in groups[:held_out]]


def _thinned(sentences: list[GoldSentence]) -> list[GoldSentence]:
    def is_kept(frame: Frame, row: int) -> bool:
        return bool(frame.arguments) or row % _KEEP_ONE_BARE_VERB_IN == 0

    return [
        GoldSentence(words, [frame for frame in frames if is_kept(frame, row)])
        for row, (words, frames) in enumerate(sentences)
    ]


def _piece_tags(word_tags: Sequence[str], instance: Instance) -> list[str]:
    tags = [OUTSIDE]
    for tag, (start, end) in zip(word_tags, pairwise(instance.boundaries), strict=False):
        tags += [tag, *[tag if tag == OUTSIDE else f"I{tag[1:]}"] * (end - start - 1)]
    return [*tags, OUTSIDE]


def _instances(batch: list[Example]) -> list[Instance]:
    return [Instance(*(example[field] for field in Instance._fields)) for example in batch]
