"""The contract between the `verify` stage and whatever judges a claim."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from dream.runtime.hashing import fingerprint

if TYPE_CHECKING:
    from dream.config.verifier import Calibration
    from dream.runtime.location import Location

# A first character, and the one after the last.
Span = tuple[int, int]


class Graph(TypedDict):
    """The part of a role graph that lies in a text."""

    # Each node's position in the published graph, and its characters in the text.
    nodes: list[int]
    spans: list[Span]
    # Pairs of positions in `nodes`, each listed once.
    edges: list[list[int]]


NO_GRAPH = Graph(nodes=[], spans=[], edges=[])


class Case(NamedTuple):
    """Plain values, so that a case can be stored as a training example."""

    claim: str
    # As it is to be read, with titles and headings.
    passage: str
    # Where each evidence sentence stands in the passage.
    sentences: Sequence[Span] = ()
    # For a judge that `needs` "graph".
    claim_graph: Graph = NO_GRAPH
    passage_graph: Graph = NO_GRAPH
    # For one that needs "roles": the claim's, each with its `frame`, `role`, `start` and `end`.
    roles: Sequence[Mapping[str, Any]] = ()


class Mark(NamedTuple):
    """Wrong characters of the claim, and those of the passage that stand in their place."""

    start: int
    end: int
    probability: float | None = None
    instead: Span | None = None


class Judgement(NamedTuple):
    """Probabilities. What they leave of 1 is the chance of NOT ENOUGH INFO."""

    supports: float
    # None from a two-way judge, whose failures are NOT ENOUGH INFO.
    refutes: float | None = None
    wrong: Sequence[Mark | Span] = ()
    # If the judge had to cut the case: how many characters of the passage it read.
    cut_at: int | None = None
    # Nodes of the claim, nodes of the passage, and a row of weights for each of the former.
    attention: tuple[Sequence[int], Sequence[int], Any] | None = None
    # What the probabilities were made of, to be published in the place of their logarithms.
    logits: Sequence[float] | None = None

    @classmethod
    def of_logits(cls, logits: Sequence[float], **others: Any) -> Judgement:
        """From those of SUPPORTS, REFUTES and NOT ENOUGH INFO."""
        odds = [math.exp(logit - max(logits)) for logit in logits]
        return cls(odds[0] / sum(odds), odds[1] / sum(odds), logits=logits, **others)


class Judge(ABC):
    """Scores claims against their passages. A subclass needs only `identity` and `__call__`.

    Like a stage, a judge is built on the driver and pickled to the workers, so models load in
    `setup`. A judgement may depend only on `identity` and on its own case.
    """

    # What `judged_by` calls it. Default: its class's name.
    name = ""
    # Raise it with any change to the code that changes the output.
    version = 1
    # The room for a claim and its passage together.
    max_tokens = 512
    # What it reads of a case besides the texts: "graph", "roles", or neither.
    needs: tuple[str, ...] = ()
    # Only a judge whose calls cost nothing is asked about further windows and single sources.
    is_free = False
    # Whether it fills `wrong`. If not, the column `unsupported` is null.
    marks_words = True
    # Whether it knows English alone. Its confidence on other languages is then lowered.
    english_only = False
    wants_gpu = False

    @abstractmethod
    def identity(self) -> Mapping[str, Any]:
        """The settings and model revisions that decide the output, as JSON values."""

    def setup(self) -> None:  # noqa: B027 - not every judge has something to load
        """Load models and open connections. Called once in each process, before the first case."""

    @abstractmethod
    def __call__(self, cases: Sequence[Case]) -> Sequence[Judgement | Exception | None]:
        """An answer for each case. None abstains, and an exception says why that case failed."""

    def calibration(self, reading: str) -> Calibration | None:
        """The one that it brings for this `Settings.reading`."""
        return None

    def locations(self) -> list[Location]:
        """The folders that a worker must be able to open."""
        return []

    def revisions(self) -> Mapping[str, str]:
        """The revision of each model that it runs, by the model's name."""
        return {}

    def notes(self) -> Mapping[str, Any]:
        """What else the summary should say about it."""
        return {}

    def counters(self) -> Mapping[str, int]:
        """Running totals since `setup`, such as calls. The summary adds them up."""
        return {}

    @property
    def fingerprint(self) -> str:
        return fingerprint(type(self).__qualname__, self.version, dict(self.identity()))

    @property
    def calibration_key(self) -> str:
        """How a calibration names the judge that it was fitted for."""
        return self.fingerprint
