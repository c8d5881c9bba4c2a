"""A corpus, cut into parts that actors read independently."""

import functools
import importlib.util
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from dream.config.inputs import DocumentSettings
from dream.errors import InputError
from dream.formats import wiki
from dream.formats.document import Document, Skipped
from dream.formats.documents import (
    document_reading,
    document_roles,
    documents_from_records,
    read_document,
)
from dream.formats.files import InputFile, UnreadableFile, decoded, find_files
from dream.formats.own_outputs import is_own_file, outside_own_folders
from dream.formats.prose import EXTRA_MODULES, PROSE_SUFFIXES
from dream.formats.records import TABLE_SUFFIXES, Record, read_records
from dream.formats.records.formats import (
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    looks_like_json,
    read_head,
)
from dream.formats.records.json_rows import is_json_lines, read_json_lines
from dream.formats.records.parquet import read_parquet, row_group_sizes
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location

# Raise it when the documents that files give change, and `--update` reads them again.
READER_VERSION = 4
# FEVER's dump is passed on untouched, as by the first version.
_FEVER_FILE = re.compile(r"(?:.*/)?wiki-\d{3}\.jsonl")
_FEVER_ROW = re.compile(
    r'\{"id": "(?:[^"\\]++|\\.)*+"(?:, "(?:text|lines)": "(?:[^"\\]++|\\.)*+")+\}'
)
# What comes with a dump, and is no part of it.
_BESIDE_FEVER = re.compile(r"(?:.*/)?license\.html")
_BESIDE_A_WIKI = re.compile(r".*-multistream-index\d*\.txt.*")
# Opening a file costs about as much as reading this many bytes.
_FILE_COST = 8_000
_SLOW_SUFFIXES = (".html", ".htm", ".pdf", ".docx", ".pptx", ".rst")
_BLOCK = 1 << 20
# Further into a file, a skipped row is placed by its byte: counting lines would outweigh the work.
_COUNT_LINES_WITHIN = 500_000_000
_READABLE = (
    ".txt, .md, .rst, .html, .pdf, .docx, .pptx, .eml, .srt, .vtt, .jsonl, .json, .parquet, .csv, "
    ".tsv, .xlsx and wikis' .xml"
)


@dataclass(frozen=True)
class _Piece:
    file: InputFile
    size: int
    # Row groups of Parquet, or the bytes in which lines or pages start. None is the whole file.
    span: range | None = None
    is_fever: bool = False

    @property
    def cost(self) -> int:
        """As many bytes of plain rows take about as long."""
        is_slow = self.file.suffix in _SLOW_SUFFIXES or self.file.compression
        return _FILE_COST + self.size * (4 if is_slow else 1) * (2 if _is_xml(self.file) else 1)


@dataclass(frozen=True)
class CorpusPart:
    """Some tens of megabytes of a corpus: a span of a large file, or several small files."""

    pieces: tuple[_Piece, ...]
    settings: DocumentSettings

    def __str__(self) -> str:
        file, span = self.pieces[0].file, self.pieces[0].span
        if span is None:
            others = len(self.pieces) - 1
            return f"{file} and {others:,} more" if others else str(file)
        unit = "row groups" if file.suffix in PARQUET_SUFFIXES else "bytes"
        return f"{file} ({unit} {span.start:,} to {span.stop:,})"

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    @property
    def cost(self) -> int:
        return sum(piece.cost for piece in self.pieces)

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes when the files do, or the settings or libraries that decide how they are read."""
        modules = {EXTRA_MODULES.get(piece.file.suffix) for piece in self.pieces}
        return fingerprint(
            1 if all(piece.is_fever for piece in self.pieces) else READER_VERSION,
            self.settings.model_dump(
                exclude={"part_size", *["fields"] * (not self.settings.fields)}
            ),
            {name: bool(importlib.util.find_spec(name)) for name in modules if name},
            [(p.file.name, p.file.size, p.file.stamp, str(p.span)) for p in self.pieces],
        )

    def locations(self) -> list[Location]:
        """The files that a worker must be able to open."""
        return list(dict.fromkeys(piece.file.location for piece in self.pieces))

    def read(self) -> Iterator[Document | Skipped]:
        for piece in self.pieces:
            try:
                yield from _read_piece(piece, self.settings)
            except UnreadableFile as error:
                yield Skipped(str(piece.file), None, error.reason)


def corpus_parts(source: str, settings: DocumentSettings) -> list[CorpusPart]:
    """The parts of a file, folder, zip, glob or S3 URI. Only large files are looked into."""
    files = outside_own_folders(find_files(source))
    if any(_FEVER_FILE.fullmatch(file.name) for file in files):
        files = [file for file in files if not _BESIDE_FEVER.fullmatch(file.name)]
    files = [file for file in files if not _BESIDE_A_WIKI.fullmatch(file.name)]
    if not any(map(_may_hold_documents, files)):
        raise InputError(f"{source}: no documents were found; they can be in {_READABLE} files")
    pieces = (piece for file in files for piece in _pieces(file, settings))
    return [CorpusPart(group, settings) for group in _grouped(pieces, settings.part_size)]


def _may_hold_documents(file: InputFile) -> bool:
    return file.suffix in (*TABLE_SUFFIXES, *PROSE_SUFFIXES, "") or _is_xml(file)


def _is_xml(file: InputFile) -> bool:
    """A dump in several files has names such as `pages-articles1.xml-p1p41242.bz2`."""
    return file.suffix.startswith(".xml")


def _pieces(file: InputFile, settings: DocumentSettings) -> list[_Piece]:
    if not _may_hold_documents(file):
        return [_Piece(file, 0)]
    pieces, size = [_Piece(file, file.size)], settings.part_size
    with suppress(UnreadableFile):  # Reading the file reports it as skipped.
        if _is_xml(file) and not file.member and file.compression in ("", ".bz2"):
            size = max(1, size * file.size // pieces[0].cost)
            if file.size > size and wiki.is_dump(read_head(file, None)):
                pieces = _byte_pieces(file, size)
        elif file.size > size and not file.is_packed:
            if file.suffix in PARQUET_SUFFIXES:
                pieces = _row_group_pieces(file, size)
            elif file.suffix in JSON_SUFFIXES and _has_plain_lines(file, settings):
                pieces = _byte_pieces(file, size)
        if _FEVER_FILE.fullmatch(file.name):
            rows = read_head(file, settings.encoding).split("\n")[:-1]
            if rows and all('"lines"' in row and _FEVER_ROW.fullmatch(row) for row in rows):
                pieces = [replace(piece, is_fever=True) for piece in pieces]
    return pieces


def _byte_pieces(file: InputFile, size: int) -> list[_Piece]:
    step = -(-file.size // -(-file.size // size))
    spans = [range(at, min(at + step, file.size)) for at in range(0, file.size, step)]
    return [_Piece(file, len(span), span) for span in spans]


def _has_plain_lines(file: InputFile, settings: DocumentSettings) -> bool:
    """Whether the file has a JSON value a line, and each line feed byte ends a line."""
    with file.open() as stream:
        start = stream.read(_BLOCK)
    plain = b"\n" in start and b"\0" not in start[:1000]
    return plain and is_json_lines(read_head(file, settings.encoding), file.suffix)


def _row_group_pieces(file: InputFile, part_size: int) -> list[_Piece]:
    sizes = row_group_sizes(file)
    pieces, first, size = [], 0, 0
    for group, group_size in enumerate(sizes):
        size += group_size
        if size >= part_size or group == len(sizes) - 1:
            pieces.append(_Piece(file, file.size * size // sum(sizes), range(first, group + 1)))
            first, size = group + 1, 0
    return pieces


def _grouped(pieces: Iterable[_Piece], part_size: int) -> Iterator[tuple[_Piece, ...]]:
    """A file's name decides whether a group ends with it, so a new file changes few groups."""
    group: list[_Piece] = []
    total = 0
    for piece in pieces:
        cost = piece.cost
        alone = piece.span is not None or cost >= part_size
        if group and (alone or total + cost > 2 * part_size):
            yield tuple(group)
            group, total = [], 0
        group.append(piece)
        total += cost
        if alone or zlib.crc32(piece.file.name.encode()) / 2**32 < cost / part_size:
            yield tuple(group)
            group, total = [], 0
    if group:
        yield tuple(group)


def _read_piece(piece: _Piece, settings: DocumentSettings) -> Iterator[Document | Skipped]:
    file, reading = piece.file, document_reading(settings)
    if is_own_file(file):
        raise UnreadableFile(file, "dream wrote it, so it is no evidence")
    records: Iterator[Record]
    is_unnamed = not file.suffix or _is_xml(file)
    head = read_head(file, settings.encoding) if is_unnamed else ""
    if wiki.is_dump(head):
        yield from wiki.read_dump(file, head, piece.span, settings)
        return
    if wiki.is_extracted(head) or (file.suffix == ".txt" and _starts_as_extracted(file)):
        yield from wiki.read_extracted(file, settings)
        return
    if file.suffix in PROSE_SUFFIXES:
        yield from read_document(file, settings)
        return
    if file.suffix in PARQUET_SUFFIXES:
        roles = document_roles(settings)
        records = read_parquet(
            file, reading, piece.span, lambda name: any(r.find([name]) for r in roles)
        )
    elif piece.span is not None:
        yield from _read_span(file, piece.span, settings)
        return
    elif file.suffix in TABLE_SUFFIXES or looks_like_json(head):
        records = read_records(file, reading)
    else:
        damaged_zip = file.suffix == ".zip" and not file.member
        raise UnreadableFile(
            file, "it is a damaged zip" if damaged_zip else f"only {_READABLE} files are read"
        )
    found = None
    for found in documents_from_records(records, file, settings):
        yield found
    if found is None:
        yield Skipped(str(file), None, "it has no rows")


def _starts_as_extracted(file: InputFile) -> bool:
    with file.open() as stream:
        return stream.read(9) == b'<doc id="'


def _read_span(
    file: InputFile, span: range, settings: DocumentSettings
) -> Iterator[Document | Skipped]:
    with file.open() as stream:
        if span.start:
            stream.seek(span.start - 1)
            while (passed := stream.readline(_BLOCK)) and not passed.endswith(b"\n"):
                pass
        start = stream.tell()
        data = stream.read(max(0, span.stop - start))
        if data and not data.endswith(b"\n"):
            # A character has at most four bytes, so a line that is cut here is over the limit.
            data += stream.readline(4 * settings.max_document_size + 4)
        text = decoded(io.BytesIO(data), settings.encoding)
        records = read_json_lines(str(file), text, document_reading(settings))
        lines_before = functools.cache(lambda: _count_lines(file, start))
        for found in documents_from_records(records, file, settings):
            if isinstance(found, Skipped) and found.row:
                if start <= _COUNT_LINES_WITHIN:
                    found = found._replace(row=found.row + lines_before())
                else:
                    reason = f"line {found.row} from byte {start}: {found.reason}"
                    found = Skipped(found.file, None, reason)
            yield found


def _count_lines(file: InputFile, end: int) -> int:
    with file.open() as stream:
        return sum(stream.read(min(_BLOCK, end - at)).count(b"\n") for at in range(0, end, _BLOCK))
