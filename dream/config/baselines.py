"""Settings for the models that the papers compare theirs with."""

from typing import Literal

from pydantic import Field, PositiveInt

from dream.config.base import Section
from dream.config.training import LoopSettings

_ADAM = LoopSettings(
    epochs=10, batch_size=64, learning_rate=1e-3, warmup_share=0, weight_decay=0, evaluations=10
)


class BaselineSettings(Section):
    split: Literal["random", "disjoint"] = "random"
    """How pairs are split 80/10/10: row by row, or so that no claim is on two sides."""
    labels: str | None = None
    """What the labels 0, 1 and 2 stand for, as in `NEI,SUPPORTS`."""
    vectors: str = "en_core_web_lg"
    """Word vectors: a spaCy model's name, or a word2vec file (binary if it ends in `.bin`)."""
    max_vectors: PositiveInt = 500_000
    """How many of that file's first words are kept."""
    max_words: PositiveInt = 200
    """The most words of each text that `simplelstm` and `te` read."""
    merge: Literal["product", "concatenation", "cosine"] = "product"
    """How SimpleLSTM joins the claim's vector and the evidence's."""
    lstm_layers: PositiveInt = 2
    """The stacked layers in each of SimpleLSTM's towers."""
    lstm_size: PositiveInt | None = None
    """Their size. Default: 150 with two labels, 100 with three."""
    lstm_dropout: float = Field(0.5, ge=0, lt=1)
    """The dropout after each."""
    attention_size: PositiveInt = 200
    """The size of `te`'s layers."""
    simplelstm: LoopSettings = _ADAM
    """SimpleLSTM's training, with the keys of a model under `train`."""
    te: LoopSettings = _ADAM
    """Decomposable attention's training."""
    grid_search: bool = True
    """Whether feature models search a grid, or take the paper's best values."""
    folds: int = Field(3, ge=2)
    """The folds of that search's cross-validation."""
    nli_model: str = "cross-encoder/nli-deberta-v3-xsmall"
    """The checkpoint that `nli` applies. This one has not seen FEVER."""
