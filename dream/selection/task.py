"""Trains the selector to tell gold sentences from the others on the retrieved pages."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from dream.config.evidence import SelectorSettings
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.selection.scoring import lexical_bonus, model_text
from dream.training.examples import Example, write_examples
from dream.training.task import Task

if TYPE_CHECKING:
    import torch

# A claim, and the reciprocal rank of its best gold sentence.
Outcome = tuple[str, float]

_MOST_GOLD = 2
_HARD_NEGATIVES = 3


class SelectorTask(Task):
    """An example is a claim with a few sentences, of which at least one is gold."""

    name = "selector"
    metric_name = "mean reciprocal rank"

    def __init__(
        self,
        train: Iterable[Example],
        validation: Iterable[Example],
        settings: SelectorSettings,
        folder: Location,
        is_working: bool,
    ) -> None:
        self.settings, self.is_working = settings, is_working
        self.checkpoint = Checkpoint.resolve(settings.model)
        self.train = write_examples(
            (
                self._example(
                    e, e["gold"][:_MOST_GOLD], e["hard"][:_HARD_NEGATIVES] + e["easy"][:1]
                )
                for e in train
            ),
            folder,
        )
        self.validation = write_examples(
            (self._example(e, e["gold"], e["hard"] + e["easy"]) for e in validation), folder
        )

    def _example(self, mined: Example, gold: list[Any], others: list[Any]) -> Example:
        statement, sentences = mined["statement"], gold + others
        texts = list(map(model_text, sentences))
        return {
            "statement": statement,
            "texts": texts,
            "gold": len(gold),
            "bonus": [lexical_bonus(statement, s) * self.settings.lexical for s in sentences],
            "length": len(statement) + max(map(len, texts)),
        }

    def identity(self) -> Mapping[str, Any]:
        relevant = self.settings.model_dump(include={"max_tokens", "lexical"})
        return {"model": self.checkpoint.identity, **relevant}

    def locations(self) -> list[Location]:
        return self.checkpoint.locations()

    def build(self) -> torch.nn.Module:
        from dream.selection.cross_encoder import load_model, load_tokenizer

        self.tokenizer = load_tokenizer(self.checkpoint.path())
        return load_model(self.checkpoint.path())[0]

    def losses(self, model: Any, batch: list[Example], device: torch.device) -> torch.Tensor:
        """The paper's cross-entropy. With `lexical`, also that of `select`'s ranking."""
        import torch

        losses = []
        for example, logits in zip(batch, self._logits(model, batch, device), strict=True):
            is_gold = torch.arange(len(logits), device=device) < example["gold"]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, is_gold.float())
            if self.settings.lexical:
                scores = logits + logits.new_tensor(example["bonus"])
                loss = loss + scores.logsumexp(0) - scores[is_gold].logsumexp(0)
            losses.append(loss)
        return torch.stack(losses)

    def outcomes(self, model: Any, batch: list[Example], device: torch.device) -> list[Outcome]:
        outcomes = []
        for example, logits in zip(batch, self._logits(model, batch, device), strict=True):
            scores = logits + logits.new_tensor(example["bonus"])
            gold, others = scores[: example["gold"]], scores[example["gold"] :]
            rank = 1 + int((others >= gold.max()).sum())
            outcomes.append((example["statement"], 1 / rank))
        return outcomes

    def metric(self, outcomes: Sequence[Outcome]) -> float:
        return fmean(score for _, score in outcomes)

    def paired_scores(self, outcomes: Sequence[Outcome]) -> list[float]:
        return [score for _, score in sorted(outcomes)] if self.is_working else []

    def save(self, model: Any, folder: Path) -> None:
        model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def _logits(
        self, model: Any, batch: list[Example], device: torch.device
    ) -> tuple[torch.Tensor, ...]:
        """For each example, a tensor of shape (sentences,)."""
        import torch

        from dream.runtime.batching import token_batches, token_budget
        from dream.selection.cross_encoder import pad, relevance, tokenize

        pairs = [(example["statement"], text) for example in batch for text in example["texts"]]
        rows = tokenize(self.tokenizer, pairs, self.settings.max_tokens)
        groups = token_batches([len(row["input_ids"]) for row in rows], token_budget(device.type))
        padded = (pad(self.tokenizer, [rows[row] for row in group], device) for group in groups)
        by_length = torch.cat([relevance(model, inputs) for inputs in padded])
        order = torch.tensor([row for group in groups for row in group], device=device)
        return by_length[order.argsort()].split([len(example["texts"]) for example in batch])
