"""The tagger of Shi and Lin (2019) as AllenNLP built it, with AllenNLP's parameter names."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import BertModel

from dream.srl.frames import OUTSIDE, Frame
from dream.srl.wordpieces import Instance

# AllenNLP's path scores start at 100,000 in float32, which rounds each probability to 1/128. We
# round alike, and as it does give a tie to the first label, so that close calls go the same way.
_SCORE_STEPS = 128


class TaggerNetwork(torch.nn.Module):
    def __init__(self, encoder: BertModel, labels: Sequence[str]) -> None:
        super().__init__()
        self.bert_model = encoder
        self.tag_projection_layer = torch.nn.Linear(encoder.config.hidden_size, len(labels))
        self.labels = list(labels)
        self._decoder = BioDecoder(labels)

    def forward(self, instances: Sequence[Instance]) -> torch.Tensor:
        """Logits of shape (batch, pieces, labels)."""
        shape = (len(instances), max(len(instance.piece_ids) for instance in instances))
        # Shape: (3, batch, pieces)
        inputs = np.zeros((3, *shape), dtype=np.int64)
        for row, instance in enumerate(instances):
            inputs[0, row, : len(instance.piece_ids)] = instance.piece_ids
            inputs[1, row, : len(instance.piece_ids)] = 1
            inputs[2, row, instance.predicate_pieces] = 1
        device = self.tag_projection_layer.weight.device
        piece_ids, mask, is_predicate = torch.from_numpy(inputs).to(device)
        encoded = self.bert_model(
            input_ids=piece_ids, attention_mask=mask, token_type_ids=is_predicate
        )
        return self.tag_projection_layer(encoded.last_hidden_state)

    @torch.inference_mode()
    def frames(self, instances: Sequence[Instance]) -> list[Frame]:
        probabilities = self(instances).float().softmax(dim=-1).cpu().numpy()
        return [
            self.frame(instance, self._decoder.best_path(rows[: len(instance.piece_ids)]))
            for instance, rows in zip(instances, probabilities, strict=True)
        ]

    def frame(self, instance: Instance, piece_labels: Sequence[int]) -> Frame:
        """A word takes its first piece's tag."""
        tags = [self.labels[piece_labels[piece]] for piece in instance.boundaries[:-1]]
        return Frame.from_tags(instance.predicate, [OUTSIDE] * instance.first_word + tags)


class BioDecoder:
    """Viterbi search for the best tags in which I-X follows only B-X or I-X."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._may_start = np.array([not label.startswith("I") for label in labels])
        # Shape: (previous label, label)
        self._may_follow = self._may_start | np.array(
            [[before in (label, f"B{label[1:]}") for label in labels] for before in labels]
        )
        self._transitions = np.where(self._may_follow, 0, -np.inf).astype(np.float32)

    def best_path(self, probabilities: np.ndarray) -> list[int]:
        """`probabilities` has shape (pieces, labels). AllenNLP adds them up, not their logs."""
        probabilities = np.round(probabilities * _SCORE_STEPS)
        greedy = probabilities.argmax(axis=1)
        if self._may_start[greedy[0]] and self._may_follow[greedy[:-1], greedy[1:]].all():
            return greedy.tolist()
        scores = np.where(self._may_start, probabilities[0], -np.inf)
        backpointers = []
        for row in probabilities[1:]:
            candidates = scores[:, None] + self._transitions
            backpointers.append(candidates.argmax(axis=0))
            scores = candidates.max(axis=0) + row
        path = [int(scores.argmax())]
        for previous in reversed(backpointers):
            path.append(int(previous[path[-1]]))
        return path[::-1]
