"""Settings for finding evidence."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from dream.config.base import Section

DENSE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def _dense_model(value: object) -> object:
    return {"true": DENSE_MODEL, "false": ""}.get(str(value).lower(), value)


class IndexSettings(Section):
    passage_characters: int = Field(4000, ge=200)
    """A longer document is searched in passages of about this size, cut between sentences."""
    dense: Annotated[str | None, BeforeValidator(_dense_model)] = None
    """Whether to search by meaning as well: true for all-MiniLM-L6-v2, or a sentence-transformers
    model's hub name, folder or s3:// URI. Null keeps what the index already has."""
    keep_hours: NonNegativeFloat = 48
    """How long a replaced generation stays for the jobs that read it. The last one always stays."""


class RetrievalSettings(Section):
    method: Literal["hybrid", "keyword"] = "hybrid"
    """`hybrid` joins tolerant title matching with BM25. `keyword` is the paper's: titles alone."""
    pages: int = Field(10, ge=1, le=1000)
    """Pages retrieved for a claim."""
    candidates: PositiveInt | None = 8
    """Sentences that word overlap passes on to the selector: this many for FEVER's claims, twice
    as many for others. Null passes all of them."""
    candidate_margin: NonNegativeFloat | None = 0.6
    """Past the first `selector.sentences`, a candidate's word overlap must lie within this of the
    best one's, or twice this for claims that are not FEVER's. Null turns that off."""
    hop_candidates: NonNegativeInt = 4
    """The most sentences taken from pages that the best evidence links to. 0 turns the hop off."""
    conflict_sources: NonNegativeInt = 3
    """The most sources that the verifier is asked about one by one, to flag a `conflict`. Below 2,
    none is. FEVER's claims against one index are never asked."""
    nsmn: str | None = None
    """A folder from `dream train nsmn`, to rank pages that share a name. Default: their text."""


class TrustSettings(Section):
    table: str | None = None
    """A file with the columns `source` (a domain, address or path) and `trust` (from 0 to 1)."""
    default: float | None = Field(None, ge=0, le=1)
    """The trust in a source that has no weight. Null is full trust; 0 admits only listed ones."""


class SelectorSettings(Section):
    model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """A cross-encoder, or an encoder to train into one: a hub name, a folder or an s3:// URI."""
    stand_in: bool = True
    """Whether FEVER's claims are scored by the small model that ships for the default `model`, at
    an eighth of the cost. Other claims and models have none."""
    sentences: PositiveInt = 5
    """Evidence sentences kept for a claim. A passage has its neighbours besides, and more for a
    long claim."""
    max_tokens: int = Field(128, ge=16)
    """The most tokens in a claim and a sentence together."""
    lexical: bool = True
    """Whether word overlap, title match and position add to the model's score."""
    int8: bool = True
    """Whether the model's layers are rounded at inference: to 8-bit integers on an x86 CPU, and to
    16-bit floats on a GPU."""
