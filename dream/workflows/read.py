"""What a backfill or an index would read, by the same readers and with no Ray or model."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from dream.config import Settings
from dream.formats import fever
from dream.formats.claim import Claim, GivenPassage, Reject
from dream.formats.claims import claim_files, claim_reading, claim_roles, with_own_evidence
from dream.formats.columns import Role
from dream.formats.corpus import corpus_parts
from dream.formats.document import Document, Skipped
from dream.formats.documents import REPEATED_ID, document_reading, document_roles
from dream.formats.drafts import is_draft
from dream.formats.files import InputFile, UnreadableFile, find_files
from dream.formats.records import TABLE_SUFFIXES, Reading, read_records
from dream.pipeline.intake import ClaimRows
from dream.retrieval.given import GivenDocument

Row = dict[str, Any]
# For each file, the column of each purpose.
Columns = dict[str, dict[str, str]]

_FILES_DESCRIBED = 3
_DRAFT_COLUMNS = ("heading", "line", "page_number")


def claim_rows(source: str, settings: Settings) -> Iterator[Row]:
    return map(_claim_row, ClaimRows.of_file(source, with_own_evidence(source, settings)).rows)


def document_rows(source: str, settings: Settings) -> Iterator[Row]:
    seen: set[int] = set()
    for part in corpus_parts(source, settings.documents):
        for found in part.read():
            if isinstance(found, Document):
                if hash(found.id) not in seen:
                    seen.add(hash(found.id))
                    yield _document_row(found)
                    continue
                reason = f"document {found.id[:200]!r} {REPEATED_ID}"
                found = Skipped(found.source or str(part), None, reason)
            yield {"skipped": found.reason, "file": found.file, "row": found.row}


def claim_columns(source: str, settings: Settings) -> Columns:
    files = (file for file in claim_files(source) if not is_draft(file, settings.claims))
    return _columns(files, claim_roles(settings.claims), claim_reading(settings.claims))


def document_columns(source: str, settings: Settings) -> Columns:
    files = (file for file in find_files(source) if file.suffix in TABLE_SUFFIXES)
    documents = settings.documents
    return _columns(files, document_roles(documents), document_reading(documents))


def _columns(files: Iterable[InputFile], roles: list[Role], reading: Reading) -> Columns:
    described = {}
    for file in itertools.islice(files, _FILES_DESCRIBED):
        with suppress(UnreadableFile):  # Its rows report it.
            first = itertools.islice(read_records(file, reading), 20)
            names = list({n: None for _, _, row in first if isinstance(row, dict) for n in row})
            chosen = defaultdict(list)
            for role in roles:
                if role.purpose and (name := role.find([*names, *role.names * role.required])):
                    chosen[role.purpose].append(name)
            chosen["others"] = [n for n in names if not any(n in own for own in chosen.values())]
            described[str(file)] = {use: ", ".join(own) for use, own in chosen.items() if own}
    return described


def _claim_row(row: Claim | Reject) -> Row:
    place = {"file": row.file, "row": row.row}
    if isinstance(row, Reject):
        return {"reject": row.reason, "id": row.id, **place}
    return {
        "id": row.id,
        "claim": row.text,
        "label": row.label,
        "evidence": [text for passage in row.passages for text in _sentences(passage)],
        "context": row.context,
        "question": row.question,
        "within": list(row.within),
        **{name: row.extra[name] for name in _DRAFT_COLUMNS if row.extra.get(name)},
        **place,
    }


@functools.lru_cache(maxsize=16)
def _sentences(passage: GivenPassage) -> list[str]:
    whole = {"name": passage.name, "title": passage.title, "start": 0, "end": len(passage.text)}
    return [sentence["text"] for sentence in GivenDocument(passage.text, [whole]).sentences]


def _document_row(document: Document) -> Row:
    if document.redirect:
        return {"redirect": document.id, "to": document.redirect}
    found = fever.sentences(document)
    row: Row = {"id": document.id, "title": document.title, "source": document.source}
    row["sentences"] = [sentence.text for sentence in found]
    for key, name in (("headings", "heading"), ("page_numbers", "page_number"), ("links", "links")):
        if any(values := [getattr(sentence, name) for sentence in found]):
            row[key] = values
    return row
