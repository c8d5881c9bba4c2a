"""A stage for training alone: it puts the gold sentences that retrieval missed into the evidence.

Otherwise a verifier would be taught to answer SUPPORTS or REFUTES from sentences that do neither.
"""

import random
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from dream import tables
from dream.config import Settings
from dream.config.verifier import VerifierSettings
from dream.formats.fever import same_page_key, sentences
from dream.judges.passage import sentences_to_read
from dream.retrieval.generation import Generation
from dream.retrieval.search import open_index
from dream.runtime.location import Location
from dream.stage import Stage

# A copy of `gold_evidence`, for those claims whose evidence is to be completed.
WANTED = "wanted_evidence"

Sentence = dict[str, Any]


def with_gold_mixing(stages: Sequence[Stage], index: Location, settings: Settings) -> list[Stage]:
    """`stages`, with the mixing right after the one that settles the evidence."""
    at = next(number for number, stage in enumerate(stages) if "evidence" in stage.writes.names)
    mixing = MixGold(Generation.open(index), settings.reader)
    return [*stages[: at + 1], mixing, *stages[at + 1 :]]


def mixed_evidence(
    statement: str,
    retrieved: list[Sentence],
    gold_sets: Sequence[Sequence[Mapping[str, Any]]],
    look_up: Callable[[str, int], Sentence | None],
    settings: VerifierSettings,
) -> list[Sentence]:
    """Evidence of which the verifier reads one whole gold set, if the corpus has one."""

    def key(sentence: Mapping[str, Any]) -> tuple[str, int]:
        return same_page_key(sentence["page"]), sentence["line"]

    def read_of(evidence: list[Sentence]) -> list[Sentence]:
        return [evidence[p] for p in sentences_to_read(statement, evidence, settings)]

    read = read_of(retrieved)
    seen = set(map(key, read))
    for wanted in sorted(({*map(key, gold)} for gold in gold_sets), key=lambda s: len(s - seen)):
        if wanted <= seen:
            break
        missing = [found for place in sorted(wanted - seen) if (found := look_up(*place))]
        if len(missing) < len(wanted - seen):
            continue
        others = [sentence for sentence in read if key(sentence) not in wanted]
        dropped = others[max(settings.sentences - len(wanted), 0) :]
        mixed = [sentence for sentence in read if sentence not in dropped]
        # At any rank, and with the best score, so that nothing gives the added sentences away.
        places, score = random.Random(statement), retrieved[0]["score"] if retrieved else 0.0
        for sentence in missing:
            mixed.insert(places.randint(0, len(mixed)), {**sentence, "score": score, "hop": False})
        if not wanted <= set(map(key, read_of(mixed))):  # another sentence has all its words
            mixed = [s | {"score": score} for s in mixed if key(s) in wanted]
        taken = set(map(key, mixed))
        rest = [sentence for sentence in retrieved if key(sentence) not in taken]
        return (mixed + rest)[: max(len(retrieved), len(mixed))]
    return retrieved


class MixGold(Stage):
    name = "mix_gold"
    reads = ("statement", "evidence", WANTED)
    writes = pa.schema([("evidence", tables.EVIDENCE)])

    def __init__(self, generation: Generation, settings: VerifierSettings) -> None:
        self.generation, self.settings = generation, settings

    def identity(self) -> Mapping[str, Any]:
        reading = self.settings.model_dump(include={"sentences", "score_margin", "brief"})
        return {"index": self.generation.identity, **reading}

    def locations(self) -> list[Location]:
        return [self.generation.content.folder]

    def setup(self) -> None:
        self.index = open_index(self.generation)

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = zip(*(table[name].to_pylist() for name in self.reads), strict=True)
        evidence = [
            mixed_evidence(statement, retrieved, gold or [], self._look_up, self.settings)
            for statement, retrieved, gold in rows
        ]
        return pa.table([evidence], schema=self.writes)

    def _look_up(self, page: str, line: int) -> Sentence | None:
        for form in ("NFC", "NFD"):
            spelling = unicodedata.normalize(form, page)
            for passage in self.index.passages(spelling, self.index.query(""), whole=True).values():
                document = passage.document
                for sentence in sentences(document):
                    if sentence.line == line:
                        return {
                            "page": document.id,
                            "line": line,
                            "title": document.title,
                            "text": sentence.text,
                            "source": document.source,
                        }
        return None
