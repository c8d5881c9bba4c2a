"""Semantic roles from a BERT tagger, in batches of similar length."""

from collections.abc import Sequence
from itertools import islice

from spacy.tokens import Doc

from dream.runtime.batching import map_in_batches, token_budget
from dream.runtime.devices import best_device
from dream.runtime.linear import pack_linear_layers
from dream.srl.frames import Frame
from dream.srl.model_files import TaggerFiles


class BertEngine:
    needs_dependencies = False

    def __init__(self, files: TaggerFiles, batch_tokens: int | None = None) -> None:
        device = best_device()
        self._network = files.network().to(device)
        pack_linear_layers(self._network.bert_model)
        self._word_pieces = files.word_pieces()
        self._batch_tokens = token_budget(device.type, batch_tokens)

    def label(self, docs: Sequence[Doc], predicates: Sequence[Sequence[int]]) -> list[list[Frame]]:
        instances = [
            instance
            for doc, positions in zip(docs, predicates, strict=True)
            for instance in self._word_pieces.instances([word.text for word in doc], positions)
        ]
        lengths = [len(instance.piece_ids) for instance in instances]
        frames = iter(map_in_batches(self._network.frames, instances, lengths, self._batch_tokens))
        return [list(islice(frames, len(positions))) for positions in predicates]
