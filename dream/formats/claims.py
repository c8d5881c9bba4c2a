"""Streams the claims of a file, folder, zip, glob or S3 URI."""

import itertools
import logging
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

from dream.config.filters import Filter
from dream.config.inputs import ClaimSettings
from dream.errors import InputError
from dream.formats.cells import given_passages, named_ids
from dream.formats.claim import Claim, Reject
from dream.formats.claim_ids import IdRegister
from dream.formats.columns import ColumnFinder, Role, as_id, as_text
from dream.formats.drafts import CONTEXT, DRAFT_SUFFIXES, draft_records, is_draft
from dream.formats.files import InputFile, UnreadableFile, find_files
from dream.formats.gold import gold_evidence, gold_label, gold_marks
from dream.formats.records import TABLE_SUFFIXES, BadRow, Reading, Record, read_records

CLAIM_NAMES = (
    "claim",
    "claim_text",
    "claimReviewed",
    "claims",
    "statement",
    "assertion",
    "hypothesis",
    "sentence",
    "text",
    "paragraph",
)
# Where ClaimReview and Google's Fact Check Tools have a rating.
RATING_NAMES = ("reviewRating", "claimReview")
ID_NAMES = ("id", "claim_id", "uid", "uuid")
LABEL_NAMES = ("label", "gold_label", "gold", "ground_truth", "verdict", *RATING_NAMES)
# The column of marked words, as the report saves it.
WRONG = Role(("wrong",), "")

_NOT_CLAIMS = (".doc", ".odt", ".rtf", ".xml", ".zip", ".tar", ".tgz")
_VISIBLE = re.compile(r"[^\s\x00-\x1f\u200b-\u200f\u2060\ufeff]")
_LONGEST_ID = 2000
# The columns of filters follow.
_FIXED_ROLES = 9

_log = logging.getLogger(__name__)


def read_claims(source: str, settings: ClaimSettings) -> Generator[Claim | Reject, None, None]:
    """One item for each row that is not blank, in order.

    A file that cannot be used at all raises `InputError`.
    """
    files = claim_files(source)
    item = None
    with closing(IdRegister()) as ids:
        rows = itertools.chain.from_iterable(_claims_of(file, settings, ids) for file in files)
        for item in itertools.islice(rows, settings.limit):
            yield item
    if item is None:
        raise InputError(f"{source}: it holds no claims")


def _claims_of(
    file: InputFile, settings: ClaimSettings, ids: IdRegister
) -> Iterator[Claim | Reject]:
    if not is_draft(file, settings):
        yield from claims_from_records(read_records(file, claim_reading(settings)), settings, ids)
        return
    for role in claim_roles(settings):
        if role.required:
            reason = f"it is read as a draft, which has no columns; leave out {role.option}"
            raise UnreadableFile(file, reason)
    for claim in claims_from_records(draft_records(file, settings), settings, ids):
        claim.extra.pop(CONTEXT, None)
        yield claim


def claim_files(source: str) -> list[InputFile]:
    """Of a folder, its tables and lists of claims, or else its drafts."""
    files = find_files(source)
    if len(files) == 1 and files[0].suffix not in _NOT_CLAIMS:
        return files
    own = [file for file in files if file.stem.lower() not in ("readme", "license")]
    chosen = [file for file in own if file.suffix in (*TABLE_SUFFIXES, ".txt")]
    chosen = chosen or [file for file in own if file.suffix in DRAFT_SUFFIXES]
    if not chosen:
        raise InputError(
            f"{source}: claims can be in .jsonl, .json, .csv, .tsv, .parquet, .xlsx and .txt "
            "files, and a draft in .md, .docx, .html and .pdf"
        )
    for file in sorted(set(files) - set(chosen), key=str):
        _log.warning("%s is not a file of claims, so it was left out", file)
    return chosen


def claim_roles(settings: ClaimSettings) -> list[Role]:
    return [
        Role.of(settings.claim_column or None, CLAIM_NAMES, "--claim-column"),
        Role.of(settings.id_column, ID_NAMES, "--id-column"),
        Role.of(settings.label_column, LABEL_NAMES, "--label-column"),
        Role.of(settings.context_column, ("context",), "--context-column"),
        Role.of(settings.evidence_column, (), "--evidence-column"),
        Role(("evidence",), ""),
        Role.of(settings.question_column, ("question",), "--question-column"),
        Role.of(settings.within_column, (), "--within-column"),
        WRONG,
        *(Role.of(f.column, (), "--filter") for f in map(Filter.of, settings.filters) if f.column),
    ]


def claim_reading(settings: ClaimSettings) -> Reading:
    claim = claim_roles(settings)[0]
    return Reading(
        claim.names,
        claim.option,
        settings.encoding,
        settings.max_row_length,
        "claims.max_row_length",
        settings.sheet,
    )


def claims_from_records(
    records: Iterable[Record], settings: ClaimSettings, ids: IdRegister
) -> Iterator[Claim | Reject]:
    """One item for each record of one file."""
    finder = ColumnFinder(claim_roles(settings))
    for place, row, values in finder.checked(records):
        if isinstance(values, BadRow):
            yield Reject(place, row, values.reason)
        else:
            yield _read_row(place, row, values, finder.find(tuple(values)), settings, ids)


def _read_row(
    file: str,
    row: int,
    values: dict[str, Any],
    columns: tuple[Any, ...],
    settings: ClaimSettings,
    ids: IdRegister,
) -> Claim | Reject:
    claim_column, id_column, *others, wrong_column = columns[:_FIXED_ROLES]
    cells = [named_ids(values.get(column)) for column in columns[_FIXED_ROLES:]]
    typed_id = values.get(id_column)
    typed_claim = values.pop(claim_column, None)
    typed_label, typed_context, typed_evidence, typed_gold, typed_question, typed_within = map(
        values.get, others
    )
    text = None if isinstance(typed_claim, list | bool) else as_text(typed_claim)
    claim_id = as_id(typed_id)
    label = gold_label(_rating(typed_label) if type(typed_label) in (dict, list) else typed_label)
    gold = gold_evidence(typed_gold)
    values.pop(id_column, None)
    context, question = _optional_text(typed_context), _optional_text(typed_question)
    passages = () if typed_evidence is None else given_passages(typed_evidence)
    within = () if typed_within is None else named_ids(typed_within)

    if claim_column is None:
        reason = "the row has no claim"
    elif text is None:
        reason = "the claim is not text"
    elif len(text) > settings.max_claim_length:
        limit = settings.max_claim_length
        reason = f"the claim is longer than {limit:,} characters (claims.max_claim_length)"
    elif not _VISIBLE.search(text):
        reason = "the claim is empty"
    elif passages is None:
        reason = "the evidence is neither text nor a list of texts"
    elif within is None:
        reason = "the documents to check within are neither an id nor a list of ids"
    elif None in cells:
        column = columns[_FIXED_ROLES + cells.index(None)]
        reason = f"the column {column!r} holds neither a value nor a list of values to filter by"
    elif isinstance(claim_id, str) and len(claim_id) > _LONGEST_ID:
        reason, claim_id = f"the id is longer than {_LONGEST_ID:,} characters", None
    elif claim_id is not None and (first := ids.add(claim_id, file, row)):
        where = f"row {first[1]}" if first[0] == file else f"{first[0]}, row {first[1]}"
        reason = f"the id {claim_id!r} is repeated: {where} has it too"
    else:
        evidence = "\n".join([passage.text for passage in passages])
        if claim_id is None:
            later = (question, *within) if question or within else ()
            compared = (value for cell in cells for value in cell or ())
            claim_id = ids.make((text, context, evidence, *later, *compared), file, row)
        given = evidence.strip() or None
        claim = Claim(claim_id, text.strip(), file, row, context, given, label, gold, values)
        claim.question, claim.within, claim.passages = question, within, passages if given else ()
        claim.filter_cells = tuple(cell or () for cell in cells)
        if wrong_column:
            claim.wrong = gold_marks(values.get(wrong_column), text)
        return claim
    return Reject(file, row, reason, claim_id, label, gold, text, values)


def _rating(review: Any) -> Any:
    """A fact check's rating: its words, or else a figure at either end of its scale."""
    review = review[0] if isinstance(review, list) and review else review
    if not isinstance(review, dict):
        return None
    if words := review.get("alternateName") or review.get("textualRating") or review.get("name"):
        return str(words).rstrip(".!")
    ends = {str(review.get("bestRating", 5)): True, str(review.get("worstRating", 1)): False}
    return ends.get(str(review.get("ratingValue")))


def _optional_text(cell: Any) -> str | None:
    return None if cell is None else (as_text(cell) or "").strip() or None
