"""The word head and the adapter as one model, which starts from stored states of lower layers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from dream.runtime.attention import Tokens
from dream.runtime.batching import to_device
from dream.verification import adapter
from dream.verification.encoder import Encoder
from dream.verification.pieces import Pieces
from dream.verification.states import Read, half
from dream.verification.word_batch import WordBatch, tap_depths
from dream.verification.word_head import WordHead, WordOutput

# A value of `dream.verification.word_task.LOWER`.
Lower = Mapping[str, Any]


def lower_states(
    encoder: Encoder, head: WordHead | None, batch: list[Pieces], adapts: bool = True
) -> list[dict]:
    depths, taps = _stored_depths(encoder, adapts), tap_depths(encoder.layers)
    logits, states = encoder.read(batch, depths + taps)
    found = [
        {"logits": own.tolist(), "states": half(tokens[: len(pieces), : len(depths)])}
        for pieces, own, tokens in zip(batch, logits, states, strict=True)
    ]
    if head:
        output = head(WordBatch.of(batch, Read(logits, states[:, :, len(depths) :])))
        for name in ("risks", "blame"):
            for row, pieces, own in zip(found, batch, getattr(output, name), strict=True):
                row[name] = own[: len(pieces.claim_words)].sigmoid().tolist()
    return found


class WordLearner(nn.Module):
    def __init__(self, encoder: Encoder, start: Path | None, adapts: bool = True) -> None:
        """Unless it `adapts`, only the head learns, and the adapter of `start` stays as it is."""
        super().__init__()
        self.encoder = encoder.requires_grad_(False)
        self._start, self._adapts = start, adapts and encoder.lower_layers < encoder.layers
        size = encoder.classifier.config.hidden_size
        self.head = WordHead.load(start) if start else WordHead(size)
        if self._adapts:
            adapter.attach(encoder.classifier, start)

    def forward(self, batch: Sequence[Pieces], stored: Sequence[Lower]) -> WordOutput:
        return self.head(self._words(batch, stored))

    @torch.no_grad()
    def standardise(self, batch: Sequence[Pieces], stored: Sequence[Lower]) -> None:
        alone = (self._words([pieces], [own]) for pieces, own in zip(batch, stored, strict=True))
        self.head.standardise(torch.cat([words.claim[words.is_claim] for words in alone]))

    def save(self, folder: Path) -> None:
        self.head.save(folder)
        if self._adapts:
            adapter.save(self.encoder.classifier, folder)
        elif self._start:
            adapter.copy(self._start, folder)

    def _words(self, batch: Sequence[Pieces], stored: Sequence[Lower]) -> WordBatch:
        encoder, device = self.encoder, self.encoder.classifier.device
        depths, taps = _stored_depths(encoder, self._adapts), tap_depths(encoder.layers)
        flat = np.concatenate([np.frombuffer(own["states"], np.float16) for own in stored])
        states = to_device(flat, device).float().view(sum(map(len, batch)), len(depths), -1)
        lower = dict(zip(depths, states.unbind(1), strict=True))
        if self._adapts:
            return WordBatch.of(batch, encoder.read(batch, taps, lower))
        logits = to_device(np.array([own["logits"] for own in stored], np.float32), device)
        tokens = Tokens.whole(list(map(len, batch)), device)
        tapped = torch.stack([lower[depth] for depth in taps], dim=1)
        return WordBatch.of(batch, Read(logits, tokens.padded(tapped)))


def _stored_depths(encoder: Encoder, adapts: bool) -> list[int]:
    top = encoder.lower_layers if adapts else encoder.layers
    return sorted({min(depth, top) for depth in tap_depths(encoder.layers)})
