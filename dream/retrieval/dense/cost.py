"""What a dense index will cost, before it is built."""

from dream.retrieval.dense.card import Card
from dream.runtime.progress import duration

_CHARACTERS_PER_TOKEN = 4.4
# From `dream index --dense` on SciFact, on one core of an Intel Xeon at 2.0 GHz with no VNNI.
_WEIGHTS_A_SECOND = 2.4e10
# Besides its vector: its links to its neighbours, and its place.
_BYTES_A_CHUNK = 55


def estimate(card: Card, chunks: int, characters: int) -> str:
    """`characters` are those that are still to be embedded."""
    tokens = characters / _CHARACTERS_PER_TOKEN
    megabytes = chunks * (card.dimensions + _BYTES_A_CHUNK) / 1e6
    return (
        f"The dense index has {chunks:,} chunks and will add about {megabytes:,.1f} MB. "
        f"{card.checkpoint.name} has about {tokens:,.0f} tokens to embed: roughly "
        f"{duration(tokens * card.weights / _WEIGHTS_A_SECOND)} on one core, which the workers "
        "share, and far less on a GPU"
    )
