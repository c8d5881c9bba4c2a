"""The neural semantic matching network of Nie et al. (2019), for pages that share a name.

Words are embedded by their hash and learnt from scratch, in place of GloVe and ELMo. A flag says
whether a word also occurs in the other text.
"""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from xxhash import xxh3_64_intdigest

from dream.retrieval.search import Page, opening
from dream.runtime.checkpoints import loading
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, read_manifest
from dream.text.words import words

KIND = "nsmn"
FORMAT = 1
_WEIGHTS = "model.safetensors"
_BUCKETS = 1 << 15
_EMBEDDING = 48
_HIDDEN = 48
_MOST_WORDS = 48
_DROPOUT = 0.2


class Nsmn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(_BUCKETS, _EMBEDDING)
        self.shared = nn.Embedding(2, _EMBEDDING)
        nn.init.normal_(self.words.weight, std=0.1)
        self.dropout = nn.Dropout(_DROPOUT)
        self.encoding = nn.LSTM(_EMBEDDING, _HIDDEN, batch_first=True, bidirectional=True)
        self.combination = nn.Sequential(nn.Linear(8 * _HIDDEN, _HIDDEN), nn.ReLU())
        self.matching = nn.LSTM(_HIDDEN + _EMBEDDING, _HIDDEN, batch_first=True, bidirectional=True)
        self.output = nn.Sequential(
            nn.Linear(8 * _HIDDEN, _HIDDEN), nn.ReLU(), nn.Dropout(_DROPOUT), nn.Linear(_HIDDEN, 2)
        )

    def forward(self, pairs: Sequence[tuple[str, str]]) -> torch.Tensor:
        """The log-odds that each page is the one its claim means, shape (pairs,)."""
        claims, pages = ([words(p[side])[:_MOST_WORDS] or [""] for p in pairs] for side in (0, 1))
        claim_inputs, claim_mask = self._embed(claims, pages)  # (pairs, m, embedding), (pairs, m)
        page_inputs, page_mask = self._embed(pages, claims)  # (pairs, n, embedding), (pairs, n)
        claim = _run(self.encoding, claim_inputs, claim_mask)  # (pairs, m, 2 * hidden)
        page = _run(self.encoding, page_inputs, page_mask)  # (pairs, n, 2 * hidden)

        alignment = claim @ page.transpose(1, 2)  # (pairs, m, n)
        for_claim = _attend(alignment, page, page_mask)
        for_page = _attend(alignment.transpose(1, 2), claim, claim_mask)
        p = self._match(claim, for_claim, claim_inputs, claim_mask)  # (pairs, 2 * hidden)
        q = self._match(page, for_page, page_inputs, page_mask)

        scores = self.output(torch.cat([p, q, (p - q).abs(), p * q], dim=-1)).float()  # (pairs, 2)
        return scores[:, 1] - scores[:, 0]

    def _embed(
        self, texts: list[list[str]], others: list[list[str]]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        rows = [
            torch.tensor([(xxh3_64_intdigest(w.encode()) % _BUCKETS, w in other, 1) for w in text])
            for text, other in zip(texts, others, strict=True)
        ]
        padded = pad_sequence(rows, batch_first=True).to(self.words.weight.device)
        ids, shared, present = padded.unbind(-1)
        return self.dropout(self.words(ids) + self.shared(shared)), present.bool()

    def _match(
        self, own: torch.Tensor, aligned: torch.Tensor, inputs: torch.Tensor, mask: torch.Tensor
    ) -> torch.Tensor:
        combined = self.combination(torch.cat([own, aligned, own - aligned, own * aligned], dim=-1))
        matched = _run(self.matching, torch.cat([combined, inputs], dim=-1), mask)
        return matched.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)

    def save(self, folder: Path) -> None:
        save_file({n: w.cpu().clone() for n, w in self.state_dict().items()}, folder / _WEIGHTS)
        Location.of(folder / MANIFEST).write_json({"kind": KIND, "format": FORMAT})


def _run(lstm: nn.LSTM, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    packed = pack_padded_sequence(inputs, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(lstm(packed)[0], batch_first=True)[0]


def _attend(alignment: torch.Tensor, other: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return alignment.masked_fill(~mask[:, None], -torch.inf).softmax(dim=-1) @ other


class NsmnRanker:
    def __init__(self, folder: Path) -> None:
        read_manifest(Location.of(folder), KIND, FORMAT)
        self.model = Nsmn().eval()
        with loading(folder):
            self.model.load_state_dict(load_file(folder / _WEIGHTS))

    @torch.inference_mode()
    def __call__(self, claim: str, pages: Sequence[Page]) -> list[float]:
        pairs = [(claim, opening(page)) for page in pages]
        return self.model(pairs).sigmoid().tolist() if pairs else []
