"""Prepares the examples of the selector and of NSMN, on actors, resumably."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from dream.config import Settings
from dream.config.evidence import RetrievalSettings
from dream.engine.pool import map_on_actors
from dream.engine.resources import require_visible
from dream.engine.session import ray_session
from dream.errors import InputError
from dream.formats.claim import Claim
from dream.formats.claims import read_claims
from dream.formats.fever import same_page_key
from dream.retrieval.generation import Generation
from dream.retrieval.mining import GoldClaim
from dream.retrieval.search import Index, open_index
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.progress import Progress
from dream.screening.stages import screen
from dream.training.split import validation_rows

Example = dict[str, Any]
Miner = Callable[[Index, GoldClaim, RetrievalSettings], Iterator[Example]]

# Raise it with any change to the code that changes the examples.
_VERSION = 1
# So few are mined without Ray.
_FEW_CLAIMS = 2000
_CLAIMS_A_FILE = 1000


@dataclass(frozen=True)
class _Chunk:
    file: Location
    claims: list[GoldClaim]

    def __str__(self) -> str:
        return f"the {len(self.claims)} training claims from {self.claims[0].statement[:60]!r} on"


@dataclass(frozen=True)
class _Worker:
    miner: Miner
    generation: Generation
    settings: RetrievalSettings

    def __call__(self, chunk: _Chunk) -> int:
        index = open_index(self.generation)
        examples = [
            {"statement": claim.statement, **example}
            for claim in chunk.claims
            for example in self.miner(index, claim, self.settings)
        ]
        chunk.file.write_json(examples)
        return len(chunk.claims)


def gold_claims(source: str, settings: Settings) -> list[GoldClaim]:
    """The claims that have gold evidence, in a seeded order."""
    claims = [
        GoldClaim(screen(row.text, row.context)[0], tuple(sorted(sentences)))
        for row in read_claims(source, settings.claims)
        if isinstance(row, Claim)
        and (
            sentences := {
                (same_page_key(page), line)
                for group in row.gold_evidence or []
                for page, line in group
            }
        )
    ]
    if not claims:
        raise InputError(
            f"{source}: no claim has gold evidence in FEVER's layout, which this training needs; "
            "a full run skips it with --set train.selector.enabled=false"
        )
    random.Random(settings.train.seed).shuffle(claims)
    return claims


def mine(
    miner: Miner, claims: list[GoldClaim], index: Location, work: Location, settings: Settings
) -> tuple[Iterator[Example], Iterator[Example]]:
    """Training and validation examples. No gold page is on both sides."""
    claims = claims[: settings.train.max_claims]
    worker = _Worker(miner, Generation.open(index), settings.retrieval)
    retrieval = settings.retrieval.model_dump(include={"method", "pages"})
    method = fingerprint(_VERSION, miner.__name__, worker.generation.identity, retrieval)

    def chunks(side: list[GoldClaim]) -> list[_Chunk]:
        cuts = [side[at : at + _CLAIMS_A_FILE] for at in range(0, len(side), _CLAIMS_A_FILE)]
        return [_Chunk(work / "mined" / f"{fingerprint(method, cut)}.json", cut) for cut in cuts]

    held_out = validation_rows([claim.pages for claim in claims], settings.train)
    train = chunks([claim for row, claim in enumerate(claims) if row not in held_out])
    validation = chunks([claims[row] for row in sorted(held_out)])
    if pending := [chunk for chunk in train + validation if not chunk.file.exists()]:
        done = len(claims) - sum(len(chunk.claims) for chunk in pending)
        (work / "mined" / "claims.json").write_json(len(claims))
        is_small = len(claims) - done <= _FEW_CLAIMS
        with ray_session(settings.engine):
            require_visible([work / "mined", worker.generation.content.folder], settings.engine)
            with Progress("Finding examples", len(claims), "claims", done) as progress:
                for count in map_on_actors(worker, pending, settings.engine, is_small):
                    progress.advance(count)
    return _read(train), _read(validation)


def _read(chunks: list[_Chunk]) -> Iterator[Example]:
    for chunk in chunks:
        yield from chunk.file.read_json()
