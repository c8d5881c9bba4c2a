"""The verifier's examples: labelled claims with the evidence that the pipeline finds for them."""

import json
import logging
import math
import random
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from dream.config import Settings
from dream.config.training import TrainSettings
from dream.config.verifier import VerifierSettings
from dream.engine.runner import run_stages
from dream.errors import InputError
from dream.formats.claim import Claim
from dream.formats.claims import read_claims
from dream.formats.fever import same_page_key
from dream.isolation import healthy
from dream.location import Location
from dream.runtime.checkpoints import Checkpoint
from dream.tables import GOLD_EVIDENCE, REJECT
from dream.training.examples import Example, Examples, write_examples
from dream.training.split import validation_rows
from dream.verification.calibration import GIVEN_PAGE, best_score
from dream.verification.passage import build_passage, sentences_to_read
from dream.verification.tasks import ENCODER_EXAMPLES, GRAPH_EXAMPLES, Encode
from dream.pipeline.intake import as_tables
from dream.workflows.train.gold_mixing import WANTED, with_gold_mixing
from dream.pipeline.steps import build_stages

logger = logging.getLogger(__name__)

# A claim's states take some 50 kB.
_STATES_A_SHARD = 512


def labelled_claims(source: str, settings: Settings) -> list[Claim]:
    """A seeded sample, in a seeded order."""
    rows = list(read_claims(source, settings.claims))
    claims = [row for row in rows if isinstance(row, Claim) and row.label]
    if not claims:
        raise InputError(
            f"{source}: no claim has a label such as SUPPORTS or REFUTES; "
            "name the labels' column with --set claims.label_column=NAME"
        )
    if unusable := len(rows) - len(claims):
        logger.warning("%s: left out %d rows that are unreadable or unlabelled", source, unusable)
    random.Random(settings.train.seed).shuffle(claims)
    return claims[: settings.train.max_claims]


def encoder_examples(
    claims: Sequence[Claim], index: Location | None, work: Location, settings: Settings
) -> tuple[Examples, Examples]:
    """Training examples, with missing gold mixed in, and validation examples, without."""
    pages = [_gold_pages(claim) for claim in claims]
    with_gold = [row for row, named in enumerate(pages) if named]
    held_out = _held_out(with_gold, pages, len(claims), settings.train)
    stages = build_stages(settings, index, "graph")
    if index and with_gold:
        stages = with_gold_mixing(stages, index, settings)
    tables = with_wanted_evidence(as_tables(claims), held_out)
    with run_stages(
        stages, tables, work / "evidence", settings.engine, title="training claims"
    ) as outcome:
        # A claim with no gold evidence is about the page of its best sentence.
        for row, record in enumerate(_records(outcome.tables(), ["evidence"])):
            best = (record["evidence"] or [{"page": GIVEN_PAGE}])[0]["page"]
            pages[row] = pages[row] or [
                claims[row].text if best == GIVEN_PAGE else same_page_key(best)
            ]
        held_out |= _held_out_without_gold(set(with_gold), held_out, pages, settings.train)

        def side(is_validation: bool) -> Examples:
            columns = ["statement", "evidence", "graph", "label", REJECT]
            examples = (
                example
                for row, record in enumerate(_records(outcome.tables(), columns))
                if (row in held_out) == is_validation
                and (example := _example(record, settings.verifier))
            )
            return write_examples(examples, work / "examples", ENCODER_EXAMPLES)

        return side(False), side(True)


def graph_examples(
    sides: tuple[Examples, Examples], encoder: Checkpoint, work: Location, settings: Settings
) -> tuple[Examples, Examples]:
    """The same examples as the frozen `encoder` sees them."""
    tables = (
        table.append_column("side", pa.repeat(side, len(table)))
        for side, examples in enumerate(sides)
        for table in map(examples.table, range(len(examples.shards)))
    )
    stages = [Encode(encoder, settings.verifier)]
    with run_stages(
        stages, tables, work / "states", settings.engine, title="claims for the graph step"
    ) as outcome:

        def side(number: int) -> Examples:
            records = _records(map(healthy, outcome.tables()), [*GRAPH_EXAMPLES.names, "side"])
            examples = (record for record in records if record["side"] == number)
            return write_examples(examples, work / "examples", GRAPH_EXAMPLES, _STATES_A_SHARD)

        return side(0), side(1)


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


def with_wanted_evidence(tables: Iterable[pa.Table], held_out: set[int]) -> Iterator[pa.Table]:
    first = 0
    for table in tables:
        numbered = enumerate(table["gold_evidence"].to_pylist(), first)
        wanted = [None if row in held_out else gold for row, gold in numbered]
        yield table.append_column(WANTED, pa.array(wanted, GOLD_EVIDENCE))
        first += len(table)


def _records(tables: Iterable[pa.Table], columns: list[str]) -> Iterator[Example]:
    for table in tables:
        yield from table.select(columns).to_pylist()


def _example(record: Example, settings: VerifierSettings) -> Example | None:
    """None for a claim with no evidence, which never reaches the verifier."""
    if record[REJECT] or not (positions := sentences_to_read(record["evidence"], settings)):
        return None
    passage = build_passage(
        record["statement"], record["evidence"], record["graph"], positions, settings
    )
    score = best_score(record["evidence"])
    return {
        "label": record["label"],
        "length": len(passage["claim"]) + len(passage["evidence"]),
        "score": None if math.isnan(score) else score,
        "passage": json.dumps(passage),
    }
