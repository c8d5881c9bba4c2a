"""Streams the claims of a file, folder, zip, glob or S3 URI."""

import itertools
import json
import logging
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from dream.config import Settings, with_overrides
from dream.config.filters import Filter
from dream.config.inputs import ClaimSettings
from dream.errors import InputError
from dream.formats.cells import joined_passages, named_ids
from dream.formats.claim import Claim, Reject
from dream.formats.claim_ids import IdRegister
from dream.formats.columns import ColumnFinder, Role, as_id, as_text
from dream.formats.conversations import (
    CONVERSATION_NAMES,
    answer_in,
    conversation,
    is_text,
    question_in,
    text_of,
)
from dream.formats.drafts import CONTEXT, DRAFT_SUFFIXES, draft_records, is_draft
from dream.formats.files import InputFile, UnreadableFile, find_files
from dream.formats.gold import Labels, gold_evidence, gold_marks
from dream.formats.nested import json_string, parsed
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
    *CONVERSATION_NAMES,
)
# Where ClaimReview and Google's Fact Check Tools have a rating.
RATING_NAMES = ("reviewRating", "claimReview")
ID_NAMES = ("id", "claim_id", "uid", "uuid")
LABEL_NAMES = ("label", "gold_label", "gold", "ground_truth", "verdict", *RATING_NAMES)
# The column of marked words, as the report saves it.
WRONG = Role(("wrong",), "")
QUESTION_NAMES = ("question", "user_input", "query")

_NOT_CLAIMS = (".doc", ".odt", ".rtf", ".xml", ".zip", ".tar", ".tgz")
_VISIBLE = re.compile(r"[^\s\x00-\x1f\u200b-\u200f\u2060\ufeff]")
_LONGEST_ID = 2000
_ROWS_SAMPLED = 5

_log = logging.getLogger(__name__)


class _Columns(NamedTuple):
    """The first of `claim_roles`. Those of the evidence and of the filters follow."""

    claim: Any
    id: Any
    label: Any
    context: Any
    gold: Any
    question: Any
    within: Any
    wrong: Any


_FIXED = len(_Columns._fields)


def read_claims(source: str, settings: ClaimSettings) -> Generator[Claim | Reject, None, None]:
    """One item for each row that is not blank, in order.

    A file that cannot be used at all raises `InputError`.
    """
    files, labels, item = claim_files(source), Labels(settings), None
    with closing(IdRegister()) as ids:
        rows = (row for file in files for row in _claims_of(file, settings, ids, labels))
        for item in itertools.islice(rows, settings.limit):
            yield item
    if item is None:
        raise InputError(f"{source}: it holds no claims")
    labels.finish(source, may_stop=True)


def with_own_evidence(source: str, settings: Settings) -> Settings:
    """Where no evidence is named and the claims are conversations, these are their own."""
    if settings.claims.evidence_column is not None:
        return settings
    with closing(read_claims(source, settings.claims)) as rows:
        first = (row.extra.items() for row in itertools.islice(rows, _ROWS_SAMPLED))
        talks = [name for cells in first for name, cell in cells if conversation(cell)]
    column = Role((*claim_roles(settings.claims)[0].names, *CONVERSATION_NAMES), "").find(talks)
    return with_overrides(settings, {"claims.evidence_column": column})


def _claims_of(
    file: InputFile, settings: ClaimSettings, ids: IdRegister, labels: Labels
) -> Iterator[Claim | Reject]:
    if not is_draft(file, settings):
        records = read_records(file, claim_reading(settings))
        yield from claims_from_records(records, settings, ids, labels)
        return
    for role in claim_roles(settings):
        if role.required:
            reason = f"it is read as a draft, which has no columns; leave out {role.option}"
            raise UnreadableFile(file, reason)
    for claim in claims_from_records(draft_records(file, settings), settings, ids, labels):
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
        Role(("evidence",), ""),
        Role.of(settings.question_column, QUESTION_NAMES, "--question-column"),
        Role.of(settings.within_column, (), "--within-column"),
        WRONG,
        *(Role.of(name, (), "--evidence-column") for name in settings.evidence_columns),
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
    records: Iterable[Record], settings: ClaimSettings, ids: IdRegister, labels: Labels
) -> Iterator[Claim | Reject]:
    """One item for each record of one file."""
    finder = ColumnFinder(claim_roles(settings))
    records = finder.checked(records)
    named = _Columns(*finder.find(tuple({n: 0 for row in finder.sample for n in row}))[:_FIXED])
    labels.start(named.label, [row.get(named.label) for row in finder.sample], bool(named.question))
    is_encoded = _is_encoded(finder.sample, named.claim)
    for place, row, values in records:
        if isinstance(values, BadRow):
            yield Reject(place, row, values.reason)
            continue
        columns = finder.find(tuple(values))
        cell = values.get(columns[0], "")
        if (text := json_string(cell)) and (is_encoded or "\\" in cell):
            values[columns[0]] = text
        yield _read_row(place, row, values, columns, settings, ids, labels)


def _is_encoded(sample: Sequence[dict[str, Any]], claim: str) -> bool:
    """Whether an export wrote each text as a string of JSON. A mere quotation keeps its marks."""
    quoted = [(name, cell) for row in sample for name, cell in row.items() if json_string(cell)]
    is_always = sum(name == claim for name, _ in quoted) == sum(bool(r.get(claim)) for r in sample)
    return is_always and any(name != claim or "\\" in cell for name, cell in quoted)


def _read_row(
    file: str,
    row: int,
    values: dict[str, Any],
    columns: tuple[Any, ...],
    settings: ClaimSettings,
    ids: IdRegister,
    labels: Labels,
) -> Claim | Reject:
    named = _Columns(*columns[:_FIXED])
    turns = conversation(cell := values.get(named.claim))
    if not turns:  # a conversation holds more than its answer
        values.pop(named.claim, None)
    typed = _Columns(cell, *map(values.get, named[1:]))
    first_filter = _FIXED + len(settings.evidence_columns)
    cells = [named_ids(values.get(column)) for column in columns[first_filter:]]
    given = {column: values.get(column) for column in columns[_FIXED:first_filter] if column}
    text = answer_in(turns) if turns else _claim_text(typed.claim, settings)
    claim_id, label, gold = as_id(typed.id), labels.read(typed.label), gold_evidence(typed.gold)
    values.pop(named.id, None)
    context, question = _optional_text(typed.context), _optional_text(typed.question)
    if (turns or given) and not question and settings.question_column != "":
        question = question_in([typed.claim, *given.values()], (text or "").strip())
    passages = joined_passages(given, (text or "").strip()) if given else ()
    within = () if typed.within is None else named_ids(typed.within)

    if named.claim is None:
        reason = "the row has no claim"
    elif text is None:
        reason = f"the claim is not text; name a field, as in --claim-column {named.claim}.NAME"
    elif len(text) > settings.max_claim_length:
        limit = settings.max_claim_length
        reason = f"the claim is longer than {limit:,} characters (claims.max_claim_length)"
    elif not _VISIBLE.search(text):
        reason = "the conversation ends with no answer" if turns else "the claim is empty"
    elif passages is None:
        reason = "the evidence is neither text nor a list of texts"
    elif within is None:
        reason = "the documents to check within are neither an id nor a list of ids"
    elif None in cells:
        column = columns[first_filter + cells.index(None)]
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
        own = evidence.strip() or None
        claim = Claim(claim_id, text.strip(), file, row, context, own, label, gold, values)
        claim.question, claim.within, claim.passages = question, within, passages if own else ()
        claim.filter_cells = tuple(cell or () for cell in cells)
        claim.wrong = gold_marks(typed.wrong, text) if named.wrong else None
        return claim
    return Reject(file, row, reason, claim_id, label, gold, text, values)


def _claim_text(cell: Any, settings: ClaimSettings) -> str | None:
    match parsed(cell):
        case str():
            return cell
        case [str(text)]:
            return text
        case [_, *_] as parts if all(is_text(part) and "type" in part for part in parts):
            return text_of(parts)
    if isinstance(cell, dict) and settings.split == "sentences":
        return json.dumps(cell, ensure_ascii=False, default=str)
    return None if isinstance(cell, list | bool) else as_text(cell)


def _optional_text(cell: Any) -> str | None:
    return None if cell is None else (json_string(cell) or as_text(cell) or "").strip() or None
