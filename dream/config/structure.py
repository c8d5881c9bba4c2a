"""Settings for semantic roles and graphs."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from dream.config.base import Section

NodeType = Literal[
    "verb",
    "argument",
    "location",
    "temporal",
    "negation",
    "modal",
    "manner",
    "cause",
    "purpose",
    "direction",
    "extent",
    "other",
]


class SrlSettings(Section):
    engine: Literal["dependency", "bert", "allennlp"] = "dependency"
    """Rules over spaCy's parse, our BERT tagger, or allennlp-models in its own environment."""
    model: str | None = None
    """For the last two: a folder from `dream train srl`, or an AllenNLP archive's path or URL."""
    batch_tokens: PositiveInt | None = None
    """Word pieces in a batch of `bert`. Default: what suits the device."""
    cache_size: NonNegativeInt = 50_000
    """How many sentences' roles each worker remembers."""
    encoder: str = "sentence-transformers/all-MiniLM-L12-v2"
    """The BERT that `dream train srl` starts from."""
    encoder_layers: PositiveInt | None = 6
    """How many of its lower layers are kept; null keeps all. On a CPU, half a deep encoder learns
    faster than a whole shallow one."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """Its dropout, which slows a CPU and pays only in long runs."""


class GraphSettings(Section):
    enabled: bool = True
    """Whether sentences are parsed into graphs. The word head needs none; without them `graph` and
    `attention` are null, and lone sentences are read best first."""
    node_types: tuple[NodeType, ...] = Field(
        ("verb", "argument", "location", "temporal"), min_length=1
    )
    """The elements of a tuple that become nodes."""
    max_nodes_per_sentence: PositiveInt = 64
    """A sentence's later nodes are left out: edges grow with the square of the nodes."""
