"""The verifier's two training steps, and the stage that caches the frozen encoder between them."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from dream.config.verifier import VerifierSettings
from dream.judge import Case
from dream.labels import LABELS
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.stage import Stage
from dream.training.examples import Example, Examples
from dream.training.task import Task
from dream.verification.judge import Dream

if TYPE_CHECKING:
    import torch

    from dream.verification.encoder import Encoder
    from dream.verification.graph_network import GraphNetwork

# `score` is the best evidence score, if there is one. It is not learnt from; calibration uses it.
_LABELLED = [("label", pa.string()), ("length", pa.int32()), ("score", pa.float32())]
_NODE_STATES = pa.struct(
    [
        ("states", pa.binary()),
        ("edges", pa.list_(pa.list_(pa.int32()))),
        ("nodes", pa.list_(pa.int32())),
    ]
)
ENCODED = pa.struct(
    [
        ("logits", pa.list_(pa.float32())),
        ("summary", pa.binary()),
        ("claim", _NODE_STATES),
        ("evidence", _NODE_STATES),
    ]
)
# `passage` is a Case as JSON.
ENCODER_EXAMPLES = pa.schema([*_LABELLED, ("passage", pa.string())])
GRAPH_EXAMPLES = pa.schema([*_LABELLED, ("encoded", ENCODED)])
# `gold` may be UNSUPPORTED. `wrong` holds spans of the passage's claim, or is null if not known.
MARKED_EXAMPLES = pa.schema(
    [
        *ENCODER_EXAMPLES,
        ("id", pa.string()),
        ("gold", pa.string()),
        ("wrong", pa.list_(pa.list_(pa.int32()))),
    ]
)


def stored_case(text: str) -> Case:
    return Case(*json.loads(text))


def outcome_of(example: Example, logits: list[float]) -> dict[str, Any]:
    known = {name: example[name] for name in ("id", "label", "gold", "score") if name in example}
    return known | {"logits": logits}


class VerdictTask(Task):
    """Classification. Training that evens out the classes is scored in the same way."""

    keeps_outcomes = True
    labels: Sequence[str] = LABELS

    def __init__(self, train: Examples, validation: Examples, balance: bool) -> None:
        self.train, self.validation, self.balance = train, validation, balance
        self.metric_name = "balanced_accuracy" if balance else "label_accuracy"

    @abstractmethod
    def logits(self, model: Any, batch: list[Example]) -> torch.Tensor:
        """(batch, labels)"""

    def losses(self, model: Any, batch: list[Example], device: torch.device) -> torch.Tensor:
        import torch

        gold = torch.tensor([self.labels.index(row["label"]) for row in batch], device=device)
        return torch.nn.functional.cross_entropy(self.logits(model, batch), gold, reduction="none")

    def outcomes(self, model: Any, batch: list[Example], device: torch.device) -> Sequence[Any]:
        return [
            outcome_of(example, logits)
            for example, logits in zip(batch, self.logits(model, batch).tolist(), strict=True)
        ]

    def metric(self, outcomes: Sequence[Any]) -> float:
        right: dict[str | None, list[bool]] = {}
        for outcome in outcomes:
            verdict = self.labels[outcome["logits"].index(max(outcome["logits"]))]
            group = outcome["label"] if self.balance else None
            right.setdefault(group, []).append(verdict == outcome["label"])
        return fmean(map(fmean, right.values()))


class EncoderTask(VerdictTask):
    name = "encoder"

    def __init__(self, start: Checkpoint, settings: VerifierSettings, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.start, self.settings = start, settings

    def identity(self) -> Mapping[str, Any]:
        return {"start": self.start.identity, "max_tokens": self.settings.max_tokens}

    def locations(self) -> list[Location]:
        return self.start.locations()

    def build(self) -> Encoder:
        from dream.verification.encoder import Encoder

        return Encoder.load(self.start, self.settings.max_tokens, for_training=True)

    def logits(self, model: Encoder, batch: list[Example]) -> torch.Tensor:
        return model(model.pieces([stored_case(example["passage"]) for example in batch]))


class GraphTask(VerdictTask):
    """Starts from a new network, unless there is one that was trained on this very encoder."""

    name = "graph"

    def __init__(self, start: Checkpoint | None, settings: VerifierSettings, *rest: Any) -> None:
        super().__init__(*rest)
        self.start, self.settings = start, settings

    def identity(self) -> Mapping[str, Any]:
        if self.start:
            return {"start": self.start.revision}
        return self.settings.model_dump(include={"node_size", "graph_layers", "residual"})

    def locations(self) -> list[Location]:
        return self.start.locations() if self.start else []

    def build(self) -> GraphNetwork:
        from dream.verification.graph_network import GraphNetwork
        from dream.verification.states import from_stored

        if self.start:
            return GraphNetwork.load(self.start.path())
        settings, example = self.settings, next(iter(self.validation))
        hidden_size = len(from_stored(example["encoded"]).summary)
        return GraphNetwork(
            hidden_size, settings.node_size, settings.graph_layers, settings.residual
        )

    def logits(self, model: GraphNetwork, batch: list[Example]) -> torch.Tensor:
        from dream.verification.states import from_stored

        return model([from_stored(example["encoded"]) for example in batch]).logits


class Encode(Stage):
    """Runs the frozen encoder once, for all the epochs and seeds of the graph step."""

    name = "encode"
    version = 2
    reads = ("passage",)
    writes = pa.schema([("encoded", ENCODED)])
    wants_gpu = True

    def __init__(self, encoder: Checkpoint, settings: VerifierSettings) -> None:
        self.encoder, self.settings = encoder, settings

    def identity(self) -> Mapping[str, Any]:
        return {"encoder": self.encoder.identity, **self.settings.encoding}

    def locations(self) -> list[Location]:
        return self.encoder.locations()

    def setup(self) -> None:
        from dream.verification.encoder import shared_encoder

        self._loaded = shared_encoder(self.encoder, self.settings)

    def __call__(self, table: pa.Table) -> pa.Table:
        cases = list(map(stored_case, table["passage"].to_pylist()))
        return pa.table([self._stored(cases)], schema=self.writes)

    def _stored(self, cases: Sequence[Case]) -> list[dict[str, Any]]:
        return self._loaded.stored_states(cases)


class Reread(Stage):
    """A whole verifier's logits for stored passages, to compare a new model with."""

    name = "read"
    reads = ("passage",)
    writes = pa.schema([("logits", pa.list_(pa.float32()))])
    wants_gpu = True

    def __init__(self, judge: Dream) -> None:
        self.judge = judge

    def identity(self) -> Mapping[str, Any]:
        return self.judge.identity()

    def locations(self) -> list[Location]:
        return self.judge.locations()

    def setup(self) -> None:
        self.judge.setup()

    def __call__(self, table: pa.Table) -> pa.Table:
        judgements = self.judge(list(map(stored_case, table["passage"].to_pylist())))
        return pa.table([[judgement.logits for judgement in judgements]], schema=self.writes)
