"""Examples for the verifier and its rival heads: labelled claims, with the pipeline's evidence."""

import json
import logging
import math
import random
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from dream.baselines.pairs import Pair, head_cases, titled_sentences
from dream.config import Settings, with_overrides
from dream.config.training import TrainSettings
from dream.config.verifier import VerifierSettings
from dream.engine.runner import run_stages
from dream.errors import InputError
from dream.formats.claim import Claim
from dream.formats.claims import WRONG
from dream.formats.columns import as_text
from dream.formats.fever import same_page_key
from dream.judge import Case
from dream.judges.windows import first_window
from dream.labels import NOT_ENOUGH_INFO, REFUTES, SUPPORTS, UNSUPPORTED, as_verdict
from dream.pipeline.intake import ClaimRows, as_tables
from dream.pipeline.steps import build_stages, with_kind
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.run import RunFolder
from dream.tables import GOLD_EVIDENCE, REJECT, is_given
from dream.text.spans import moved
from dream.training.examples import Example, Examples, write_examples
from dream.training.split import validation_rows
from dream.verdicts.calibration import best_score
from dream.verification.tasks import (
    ENCODED,
    ENCODER_EXAMPLES,
    GRAPH_EXAMPLES,
    MARKED_EXAMPLES,
    Encode,
)
from dream.verification.word_task import WORD_EXAMPLES, EncodeWords
from dream.workflows.train.gold_mixing import WANTED, with_gold_mixing

logger = logging.getLogger(__name__)

# `row` is the claim's place in its input. `passages` are Cases as JSON.
_FOR_HEADS = [("row", pa.int32()), ("label", pa.string()), ("length", pa.int32())]
SEVERAL_PASSAGES = pa.schema([*_FOR_HEADS, ("passages", pa.list_(pa.string()))])
_SEVERAL_STATES = pa.schema([*_FOR_HEADS, ("encoded", pa.list_(ENCODED))])
# A passage's states take some 50 kB, or 400 kB for the word head. A rival reads up to five.
_STATES_A_SHARD = {GRAPH_EXAMPLES: 512, _SEVERAL_STATES: 256, WORD_EXAMPLES: 128}
# With fewer documents than this among all the claims, one cannot be spared for validation.
_FEWEST_DOCUMENTS = 20


class ExampleKind(NamedTuple):
    schema: pa.Schema
    # The baseline that they are for, if not for DREAM.
    head: str | None = None

    def cases(self, row: Example, settings: VerifierSettings) -> list[Case]:
        """What the encoder reads of a pipeline's row. Only DREAM reads in the graph's order."""
        row = row | {"graph": None} if self.head else row
        if not (window := first_window(row, settings, settings.max_tokens)):
            return []
        case = window.case
        return (
            head_cases(self.head, Pair(case.claim, titled_sentences(case))) if self.head else [case]
        )


DREAM_EXAMPLES, MARKED = ExampleKind(ENCODER_EXAMPLES), ExampleKind(MARKED_EXAMPLES)


def head_examples(head: str) -> ExampleKind:
    return ExampleKind(SEVERAL_PASSAGES, head)


def unsplit(settings: Settings) -> Settings:
    """For learning from labels: a paragraph's says nothing about any one of its sentences."""
    if settings.claims.split != "none":
        logger.info("A label belongs to its whole row, so these rows are not split")
    return with_overrides(settings, {"claims.split": "none"})


def labelled_claims(source: str, settings: Settings) -> list[Claim]:
    """A seeded sample, in a seeded order."""
    rows = list(ClaimRows.of_file(source, unsplit(settings)).rows)
    claims = [row for row in rows if isinstance(row, Claim) and row.label]
    if not claims:
        raise InputError(
            f"{source}: no claim has a label such as SUPPORTS or REFUTES; "
            "name the labels' column with --set claims.label_column=NAME"
        )
    if unusable := len(rows) - len(claims):
        logger.warning("%s: left out %d rows that are unreadable or unlabelled", source, unusable)
    if unread := [claim for claim in claims if claim.wrong is None and _has_marks_cell(claim)]:
        logger.warning(
            "%s: the column wrong marks nothing that the claim has in %d rows, such as row %d; "
            "give the wrong words, or a list of [start, end]",
            *(source, len(unread), unread[0].row),
        )
    random.Random(settings.train.seed).shuffle(claims)
    return claims[: settings.train.max_claims]


def _has_marks_cell(claim: Claim) -> bool:
    column = WRONG.find(list(claim.extra))
    return column is not None and as_text(claim.extra[column]) != ""


def training_sides(
    claims: Sequence[Claim],
    index: Location | None,
    work: Location,
    settings: Settings,
    kind: ExampleKind,
    reuse: Sequence[RunFolder] = (),
) -> tuple[Examples, Examples]:
    """Training examples, with missing gold mixed in, and validation examples, without."""
    settings = with_kind(settings, index)
    pages = [_gold_pages(claim) for claim in claims]
    with_gold = [row for row, named in enumerate(pages) if named]
    held_out = _held_out(with_gold, pages, len(claims), settings.train)
    stages = build_stages(settings, index, "graph")
    if index and with_gold:
        stages = with_gold_mixing(stages, index, settings)
    tables = _with_wanted_evidence(as_tables(claims, stages), held_out)
    earlier = [w for run in reuse for w in (run.work, run.work / "train-verifier" / "evidence")]
    with run_stages(
        stages, tables, work / "evidence", settings.engine, earlier, "training claims"
    ) as outcome:
        documents = [fingerprint(claim.given_evidence or claim.text) for claim in claims]
        if len(set(documents)) < _FEWEST_DOCUMENTS:
            documents = [claim.text for claim in claims]
        # A claim with no gold evidence is about the page of its best sentence, or its own document.
        for row, record in enumerate(_records(outcome.tables(), ["evidence"])):
            searched = (s["page"] for s in (record["evidence"] or [])[:1] if not is_given(s))
            own = [claims[row].text, documents[row]]
            pages[row] = pages[row] or [*map(same_page_key, searched)] or own
        held_out |= _held_out_without_gold(set(with_gold), held_out, pages, settings.train)
        training = set(range(len(claims))) - held_out
        marks = [claim.wrong for claim in claims]
        return (
            examples_of(outcome.tables(), training, kind, work, settings, marks),
            examples_of(outcome.tables(), held_out, kind, work, settings, marks),
        )


def examples_of(
    tables: Iterable[pa.Table],
    rows: Collection[int],
    kind: ExampleKind,
    work: Location,
    settings: Settings,
    marks: Sequence[list[list[int]] | None] = (),
) -> Examples:
    """Of `rows`, those that have evidence: no other claim reaches a model."""
    reading = settings.reader

    def examples() -> Iterator[Example]:
        columns = ["id", "claim", "statement", "evidence", "graph", "working", "label", REJECT]
        for row, record in enumerate(_records(tables, columns)):
            if row not in rows or record[REJECT]:
                continue
            if cases := kind.cases(record, reading):
                texts, score = list(map(json.dumps, cases)), best_score(record["evidence"])
                marked = (marks and marks[row]) or []
                wrong = moved(marked, record["claim"], record["statement"])
                yield {
                    "row": row,
                    "id": record["id"],
                    "gold": record["label"],
                    "wrong": [] if record["label"] == SUPPORTS else wrong or None,
                    "label": as_verdict(record["label"]),
                    "length": len(record["statement"]) + sum(len(case.passage) for case in cases),
                    "score": None if math.isnan(score) else score,
                    "passage": texts[0],
                    "passages": texts,
                }

    return write_examples(examples(), work / "examples", kind.schema)


def with_states(
    sides: Sequence[Examples], encoder: Checkpoint, work: Location, settings: Settings
) -> list[Examples]:
    """The same examples as `encoder` sees them. No passage is encoded twice in `work`."""
    schema = GRAPH_EXAMPLES if "passage" in next(iter(sides[0])) else _SEVERAL_STATES
    return _encoded(sides, Encode(encoder, settings.verifier), schema, work, settings)


def with_word_states(
    sides: Sequence[Examples], stage: EncodeWords, work: Location, settings: Settings
) -> list[Examples]:
    """Likewise, of `MARKED` ones. If any is two-way, the classes to balance are those two."""
    is_two_way = any(example["gold"] == UNSUPPORTED for side in sides for example in side)
    classes = dict.fromkeys((REFUTES, NOT_ENOUGH_INFO), UNSUPPORTED) if is_two_way else {}
    return _encoded(sides, stage, WORD_EXAMPLES, work, settings, classes)


def _encoded(
    sides: Sequence[Examples],
    stage: Encode,
    schema: pa.Schema,
    work: Location,
    settings: Settings,
    classes: Mapping[str, str] | None = None,
) -> list[Examples]:
    def passages(example: Example) -> list[str]:
        return example.get("passages") or [example["passage"]]

    tables = (
        pa.table({"passage": [text for row in side.table(n).to_pylist() for text in passages(row)]})
        for side in sides
        for n in range(len(side.shards))
    )
    with run_stages([stage], tables, work / "states", settings.engine, title="passages") as outcome:
        states = (state for table in outcome.tables() for state in table["encoded"].to_pylist())

        def examples(side: Examples) -> Iterator[Example]:
            for example in side:
                if all(encoded := list(islice(states, len(passages(example))))):
                    yield example | {
                        "encoded": encoded if schema is _SEVERAL_STATES else encoded[0],
                        "label": (classes or {}).get(example["label"], example["label"]),
                    }

        return [
            write_examples(examples(side), work / "examples", schema, _STATES_A_SHARD[schema])
            for side in sides
        ]


def _gold_pages(claim: Claim) -> list[str]:
    return [same_page_key(page) for gold in claim.gold_evidence or [] for page, _ in gold]


def _held_out(
    rows: Sequence[int], pages: Sequence[list[str]], total: int, settings: TrainSettings
) -> set[int]:
    """Of `rows`, which get their share of the validation claims that all `total` rows may have."""
    most = math.ceil(settings.max_validation_claims * len(rows) / total)
    share = settings.model_copy(update={"max_validation_claims": most})
    return {rows[place] for place in validation_rows([pages[row] for row in rows], share)}


def _held_out_without_gold(
    with_gold: set[int], held_out: set[int], pages: Sequence[list[str]], settings: TrainSettings
) -> set[int]:
    """A claim follows the claims with gold evidence on its page, if there are any."""
    is_held_out = {page: row in held_out for row in with_gold for page in pages[row]}
    others = [row for row in range(len(pages)) if row not in with_gold]
    undecided = [row for row in others if pages[row][0] not in is_held_out]
    following = {row for row in others if is_held_out.get(pages[row][0])}
    return following | _held_out(undecided, pages, len(pages), settings)


def _with_wanted_evidence(tables: Iterable[pa.Table], held_out: set[int]) -> Iterator[pa.Table]:
    first = 0
    for table in tables:
        numbered = enumerate(table["gold_evidence"].to_pylist(), first)
        wanted = [None if row in held_out else gold for row, gold in numbered]
        yield table.append_column(WANTED, pa.array(wanted, GOLD_EVIDENCE))
        first += len(table)


def _records(tables: Iterable[pa.Table], columns: list[str]) -> Iterator[Example]:
    for table in tables:
        yield from table.select(
            [name for name in columns if name in table.schema.names]
        ).to_pylist()
