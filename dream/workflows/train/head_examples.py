"""A head's examples: labelled claims, their passages, and the frozen encoder's states for those."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import pyarrow as pa

from dream.baselines.pairs import Pair, titled_sentences
from dream.baselines.passages import head_passages
from dream.config import Settings
from dream.config.verifier import VerifierSettings
from dream.engine.runner import run_stages
from dream.formats.claim import Claim
from dream.formats.fever import same_page_key
from dream.location import Location
from dream.runtime.checkpoints import Checkpoint
from dream.tables import REJECT
from dream.training.examples import Example, Examples, write_examples
from dream.training.split import validation_rows
from dream.verification.passage import Passage, Row, sentences_to_read
from dream.verification.tasks import ENCODED, Encode
from dream.pipeline.intake import as_tables
from dream.workflows.train.gold_mixing import with_gold_mixing
from dream.pipeline.steps import build_stages
from dream.workflows.train.examples import with_wanted_evidence

# From a row of the pipeline and the positions of the sentences to read.
PassagesOf = Callable[[Row, Sequence[int]], list[Passage]]

# `row` is the claim's place in its input. `passages` are Passages as JSON.
_LABELLED = [("row", pa.int32()), ("label", pa.string()), ("length", pa.int32())]
_WITH_PASSAGES = pa.schema([*_LABELLED, ("passages", pa.list_(pa.string()))])
_WITH_STATES = pa.schema([*_LABELLED, ("encoded", pa.list_(ENCODED))])
# A claim's states take up to some 200 kB.
_STATES_A_SHARD = 256


def passages_for(head: str, settings: VerifierSettings) -> PassagesOf:
    def passages(row: Row, positions: Sequence[int]) -> list[Passage]:
        sentences = titled_sentences(row["evidence"], positions, settings)
        return head_passages(head, Pair(row["statement"], sentences))

    return passages


def training_sides(
    claims: Sequence[Claim],
    index: Location | None,
    passages_of: PassagesOf,
    work: Location,
    settings: Settings,
) -> list[Examples]:
    """Training examples, with missing gold mixed in, and validation examples, without."""
    pages = [
        [same_page_key(page) for gold in claim.gold_evidence or [] for page, _ in gold]
        for claim in claims
    ]
    held_out = validation_rows(
        [named or [claim.text] for claim, named in zip(claims, pages, strict=True)], settings.train
    )
    stages = build_stages(settings, index, "graph")
    if index and any(pages):
        stages = with_gold_mixing(stages, index, settings)
    tables = with_wanted_evidence(as_tables(claims), held_out)
    with run_stages(
        stages, tables, work / "evidence", settings.engine, title="training claims"
    ) as outcome:
        return [
            passage_examples(outcome.tables(), rows, passages_of, work, settings.verifier)
            for rows in (set(range(len(claims))) - held_out, held_out)
        ]


def passage_examples(
    tables: Iterable[pa.Table],
    rows: set[int],
    passages_of: PassagesOf,
    work: Location,
    settings: VerifierSettings,
) -> Examples:
    """Of `rows`, those that have evidence: no other claim reaches a model."""

    def examples() -> Iterator[Example]:
        columns = ["statement", "evidence", "graph", "label", REJECT]
        records = (record for table in tables for record in table.select(columns).to_pylist())
        for row, record in enumerate(records):
            if row not in rows or record[REJECT]:
                continue
            if positions := sentences_to_read(record["evidence"], settings):
                passages = passages_of(record, positions)
                yield {
                    "row": row,
                    "label": record["label"],
                    "length": sum(len(passage["evidence"]) for passage in passages),
                    "passages": list(map(json.dumps, passages)),
                }

    return write_examples(examples(), work / "examples", _WITH_PASSAGES)


def with_states(
    sides: Sequence[Examples], encoder: Checkpoint, work: Location, settings: Settings
) -> list[Examples]:
    """The same examples as `encoder` sees them. A passage that `work` has seen is not redone."""
    tables = (
        pa.table({"passage": side.table(shard)["passages"].combine_chunks().flatten()})
        for side in sides
        for shard in range(len(side.shards))
    )
    stages = [Encode(encoder, settings.verifier)]
    with run_stages(stages, tables, work / "states", settings.engine, title="passages") as outcome:
        states = (state for table in outcome.tables() for state in table["encoded"].to_pylist())

        def examples(side: Examples) -> Iterator[Example]:
            for example in side:
                if all(encoded := list(islice(states, len(example["passages"])))):
                    yield example | {"encoded": encoded}

        return [
            write_examples(examples(side), work / "examples", _WITH_STATES, _STATES_A_SHARD)
            for side in sides
        ]
