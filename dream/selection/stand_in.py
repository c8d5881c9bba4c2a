"""A small model, trained on FEVER, that scores its claims in the default selector's place.

Its scores are on that one's scale. dream/models/stand-in.md is its card.
"""

from pathlib import Path

from dream.config.evidence import SelectorSettings

STANDS_FOR = "cross-encoder/ms-marco-MiniLM-L6-v2"
# The checkpoint that gives its embeddings, and the layers that replace that one's own.
BACKBONE = "cross-encoder/ms-marco-TinyBERT-L2-v2@81d1926f67cb8eee2c2be17ca9f793c7c3bd20cc"
LAYERS = Path(__file__).parents[1] / "models" / "stand-in.safetensors"


def stands_in(settings: SelectorSettings) -> bool:
    return settings.stand_in and settings.model == STANDS_FOR
