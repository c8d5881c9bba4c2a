"""Turns the rows and files of a corpus into documents."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from dream.config.inputs import DocumentSettings
from dream.formats.cells import named_ids
from dream.formats.columns import ColumnFinder, Role, as_id, as_text
from dream.formats.document import Document, Place, Skipped
from dream.formats.fever import clean_title, numbered_lines
from dream.formats.files import InputFile, without_surrogates
from dream.formats.prose import read_prose, title_from_name
from dream.formats.prose.blocks import Prose
from dream.formats.prose.markup import front_fields, row_blocks
from dream.formats.records import BadRow, Reading, Record
from dream.formats.records.record import ID_NAMES, SOURCE_NAMES, TEXT_NAMES, TITLE_NAMES
from dream.formats.spelling import visible_text
from dream.formats.trust import as_weight, not_a_weight
from dream.runtime.hashing import checksum

NO_TEXT = "it has no text"
REPEATED_ID = (
    "repeats an earlier id, so only the first is kept; if they are passages of one document, "
    'use --set documents.id_column=""'
)
_SIZE_SETTING = "documents.max_document_size"
_LONGEST_TITLE = 300
# Lucene holds an id as one term, of at most 32 kB.
_LONGEST_ID = 2000
# Positions in `document_roles`.
_METADATA, _TRUST = 4, 6


def document_roles(settings: DocumentSettings) -> list[Role]:
    return [
        Role.of(settings.text_column or None, TEXT_NAMES, "--set documents.text_column=NAME"),
        Role.of(settings.title_column, TITLE_NAMES, "--set documents.title_column=NAME"),
        Role.of(settings.id_column, ID_NAMES, "--set documents.id_column=NAME"),
        Role.of(settings.source_column, SOURCE_NAMES, "--set documents.source_column=NAME"),
        Role(("metadata", "meta"), ""),
        Role(("lines",), ""),
        Role.of(settings.trust_column, (), "--set documents.trust_column=NAME"),
        *(Role((name,), "") for name in settings.fields or ()),
    ]


def document_reading(settings: DocumentSettings) -> Reading:
    text = document_roles(settings)[0]
    limit = settings.max_document_size
    return Reading(text.names, text.option, settings.encoding, limit, _SIZE_SETTING, is_corpus=True)


def read_document(file: InputFile, settings: DocumentSettings) -> Iterator[Document | Skipped]:
    prose = read_prose(file, settings.encoding, settings.max_document_size, _SIZE_SETTING)
    prose = prose._replace(title=_title(prose.title) or title_from_name(file))
    document = document_of(file.name, prose, prose.url or file.name)
    if document and settings.fields:
        values = front_fields(prose.front_matter)
        document = _with_fields(document, values, None, settings.fields, file)
    yield document or Skipped(str(file), None, NO_TEXT)
    yield from (Skipped(str(file), None, reason) for reason in prose.unread)


def document_of(page: str, prose: Prose, source: str) -> Document | None:
    """Its sentences, each with its links, under its heading and on its page."""
    lines: list[str] = []
    places: list[Place] = [(0, None, None)]
    heading = None
    for block in prose.blocks:
        heading = _title(block.text) if block.kind == "heading" else heading
        for sentence, at in (
            block if prose.has_pages else block._replace(at=None)
        ).placed_sentences():
            if (heading, at) != places[-1][1:]:
                places.append((len(lines), heading, at))
            links = block.links and [
                link for link in block.links if link[0] and link[0] in sentence
            ]
            lines.append("\t".join([block.lead + sentence, *chain(*links)]))
    if not lines:
        return None
    title = without_surrogates(_title(prose.title))
    document = Document(page, title, numbered_lines(lines), source, places=tuple(places[1:]))
    return document._replace(has_unread=True) if prose.unread else document


def documents_from_records(
    records: Iterable[Record], file: InputFile, settings: DocumentSettings
) -> Iterator[Document | Skipped]:
    roles = document_roles(settings)
    if settings.text_column is None:
        # Copies of FEVER's dump often drop `text`, which only repeats `lines`.
        roles[0] = roles[0]._replace(names=(*TEXT_NAMES, "lines"))
    finder = ColumnFinder(roles)
    made_ids: Counter[str] = Counter()
    for place, row, values in finder.checked(records):
        if isinstance(values, BadRow):
            table = values.table and _table_document(values.table, file, settings)
            yield table or Skipped(place, row, values.reason)
            continue
        found: Document | str
        page, lines = values.get("id"), values.get("lines")
        if type(page) is str and type(lines) is str and _is_fever(lines, values):
            # Most dumps have no column but these, and are read too fast to look for others.
            is_bare = len(values) == 2 + ("text" in values)
            source = None if is_bare else as_text(values.get(finder.find(tuple(values))[3]))
            found = _fever_page(page, lines, (source or "").strip() or None)
        else:
            found = _document(values, finder.find(tuple(values)), file, made_ids)
        if settings.trust_column and isinstance(found, Document):
            found = _with_trust(found, values.get(finder.find(tuple(values))[_TRUST]))
        if settings.fields and isinstance(found, Document):
            metadata = values.get(finder.find(tuple(values))[_METADATA])
            found = _with_fields(found, values, metadata, settings.fields, file)
        if isinstance(found, str):
            yield Skipped(place, row, found)
        elif len(found.id) > _LONGEST_ID:
            yield Skipped(place, row, f"its id is longer than {_LONGEST_ID:,} characters")
        else:
            yield found


def _table_document(table: Prose, file: InputFile, settings: DocumentSettings) -> Document | None:
    name = f"{file.name}[{table.title}]" if table.title else file.name
    title = ", ".join(filter(None, (title_from_name(file), table.title)))
    document = document_of(name, table._replace(title=title), file.name)
    return document and _with_fields(document, {}, None, settings.fields or (), file)


def _is_fever(lines: str, values: dict[str, Any]) -> bool:
    return (
        lines.partition("\t")[0].isdecimal() and "\t" in lines if lines else not values.get("text")
    )


def _fever_page(page: str, lines: str, source: str | None) -> Document | str:
    if not page:
        return "it has no id"
    return Document(page, clean_title(page), lines, source, True) if lines else NO_TEXT


def _document(
    values: dict[str, Any], columns: tuple[Any, ...], file: InputFile, made_ids: Counter[str]
) -> Document | str:
    """The row's document, or the reason why it has none."""
    text, title, stated_id, source, metadata, *_ = map(values.get, columns)
    if (text := as_text(text)) is None:
        return f"{columns[0]!r} is not text"
    if isinstance(metadata, dict):
        title = title or metadata.get("title")
        source = source or metadata.get("url") or metadata.get("source")
    title, source = as_text(title) or "", (as_text(source) or "").strip()
    if "&" in title or "<" in title:
        title = " ".join(block.text for block in row_blocks(title))
    if not (document := document_of("", Prose(title, row_blocks(text)), source or file.name)):
        return NO_TEXT
    if (page := as_id(stated_id)) is None:
        lines = document.lines
        page = document.title or source or checksum(lines.encode())[:16]
        # Passages of one document share its title.
        made_ids[page] += 1
        if made_ids[page] > 1:
            page = f"{page}#{checksum(lines.encode())[:8]}"
    return document._replace(id=str(page))


def _with_trust(document: Document, stated: object) -> Document | str:
    if (text := as_text(stated)) is not None and not text.strip():
        return document
    weight = as_weight(stated)
    return not_a_weight(stated) if weight is None else document._replace(trust=weight)


def _with_fields(
    document: Document, values: dict[str, Any], metadata: Any, names: Sequence[str], file: InputFile
) -> Document:
    """A field is a column, else a key of the row's `metadata`, else what any document has."""
    folders = PurePosixPath(file.name).parents[:-1]
    usual = {"title": document.title, "source": document.source, "folder": list(map(str, folders))}
    places = values, metadata if isinstance(metadata, dict) else {}, usual
    fields = {}
    for name in names:
        cells = (place[key] for place in places if (key := Role((name,), "").find(list(place))))
        if found := named_ids(next(cells, None)):
            fields[name] = found
    return document._replace(fields=fields or None)


def _title(title: str | None) -> str:
    return " ".join(visible_text(title or "").split())[:_LONGEST_TITLE]
