"""Today's Wikipedia and other wikis: MediaWiki's XML dumps, and WikiExtractor's output."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import IO
from urllib.parse import quote
from xml.etree import ElementTree

from dream.config.inputs import DocumentSettings
from dream.formats.bzip2 import blocks_from
from dream.formats.columns import as_text
from dream.formats.document import Document, Skipped
from dream.formats.documents import NO_TEXT, document_of
from dream.formats.files import InputFile, UnreadableFile
from dream.formats.prose.blocks import Prose, Unusable
from dream.formats.prose.markup import row_blocks
from dream.formats.records.record import bounded_lines

_DUMP = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<mediawiki\b")
_EXTRACTED = re.compile(r'<doc id="([^"]*)"(?: \w+="[^"]*")*? url="([^"]*)" title="(.*)">')
_SITE = re.compile(r"<base>([^<]*/wiki/|[^<]*[/=])[^<]*</base>")
_REDIRECT = re.compile(r"\s*#REDIRECT\s*:?\s*\[\[([^\]|]+)", re.IGNORECASE)
_START, _END, _DUMP_END = b"<page>", b"</page>", b"</mediawiki>"
_READ = 1 << 20


def is_dump(head: str) -> bool:
    return bool(_DUMP.match(head))


def is_extracted(head: str) -> bool:
    return bool(_EXTRACTED.match(head.lstrip()))


def read_dump(
    file: InputFile, head: str, span: range | None, settings: DocumentSettings
) -> Iterator[Document | Skipped]:
    """The articles and redirects that start within `span` of the stored bytes, or all of them."""
    site = (found := _SITE.search(head)) and html.unescape(found[1])
    limit = settings.max_document_size
    with file.open(unpack=span is None) as stream:
        if span is None:
            chunks = ((True, chunk) for chunk in iter(lambda: stream.read(_READ), b""))
        else:
            read = blocks_from(stream, span.start) if file.compression else _chunks(stream, span)
            chunks = ((at < span.stop, chunk) for at, chunk in read)
        for xml in _pages(chunks, limit, file):
            try:
                if len(xml) > limit:
                    raise Unusable(f"it has over {limit:,} bytes (documents.max_document_size)")
                yield from _page(ElementTree.fromstring(xml), site, file)
            except (Unusable, ElementTree.ParseError) as error:
                title = xml.partition(b"<title>")[2].partition(b"<")[0][:200]
                yield Skipped(str(file), None, f"page {as_text(title)!r}: {error}")


def _chunks(stream: IO[bytes], span: range) -> Iterator[tuple[int, bytes]]:
    at = stream.seek(span.start)
    while chunk := stream.read(min(_READ, span.stop - at) if at < span.stop else _READ):
        yield at, chunk
        at += len(chunk)


def _pages(chunks: Iterable[tuple[bool, bytes]], limit: int, file: InputFile) -> Iterator[bytes]:
    """Each page that starts in a chunk that is ours. One that is over `limit` comes cut short."""
    data, tail, ours, any_ours = b"", b"", 0, False
    for is_ours, chunk in chunks:
        data, tail = data + chunk, (tail + chunk[-100:])[-100:]
        ours, any_ours = len(data) if is_ours else ours, any_ours or is_ours
        at = 0
        while 0 <= (start := data.find(_START, at)) < ours:
            if (end := data.find(_END, start)) < 0 and len(data) - start <= limit:
                at = start
                break
            at = len(data) - len(_START) if end < 0 else end + len(_END)
            yield data[start : len(data) if end < 0 else at]
        else:
            if len(data) >= ours + len(_START):
                return
            at = max(at, len(data) - len(_START))
        data, ours = data[at:], ours - at
    # A span may start within the last tag, and then the span before it has seen that.
    if any_ours and _DUMP_END not in tail and not _DUMP_END.endswith(tail.strip()):
        raise UnreadableFile(file, "the dump is cut short; download it again")


def _page(page: ElementTree.Element, site: str | None, file: InputFile) -> Iterator[Document]:
    from dream.formats.prose.wikitext import page_title, read_wikitext

    title, revisions = page.findtext("title", ""), page.findall("revision")
    if page.findtext("ns", "0").strip() != "0" or not revisions:
        return
    text = max(reversed(revisions), key=lambda r: r.findtext("timestamp", "")).findtext("text", "")
    stated = page.find("redirect[@title]")
    target = stated.get("title") if stated is not None else (r := _REDIRECT.match(text)) and r[1]
    if target:
        yield Document(title, title, "", redirect=page_title(target))
        return
    source = site + quote(title.replace(" ", "_"), safe="/:(),") if site else file.name
    if not (document := document_of(title, Prose(title, read_wikitext(text)), source)):
        raise Unusable(NO_TEXT)
    yield document


def read_extracted(file: InputFile, settings: DocumentSettings) -> Iterator[Document | Skipped]:
    """Each article lies between `<doc ...>` and `</doc>`, and repeats its title as a first line."""
    limit = settings.max_document_size
    opening, first_row, size = None, 0, 0
    lines: list[str] = []

    def article(opening: re.Match[str]) -> Document | Skipped:
        page, url, title = map(html.unescape, opening.groups())
        if size > limit:
            reason = f"it has over {limit:,} characters (documents.max_document_size)"
            return Skipped(str(file), first_row, reason)
        text = "\n".join(lines[bool(lines) and html.unescape(lines[0]).strip() == title :])
        prose = Prose(title, row_blocks(text.replace("Section::::", "")))
        document = document_of(page, prose, url if "/" in url else file.name)
        return document or Skipped(str(file), first_row, NO_TEXT)

    with file.open_text(settings.encoding) as text:
        for row, line in enumerate(bounded_lines(text, limit), 1):
            if line and (found := _EXTRACTED.match(line)):
                yield from [article(opening)] if opening else []
                opening, first_row, size, lines = found, row, 0, []
            elif (size := size + (limit + 1 if line is None else len(line))) <= limit:
                lines += [line] if line and line.strip() not in ("", "</doc>") else []
    yield from [article(opening)] if opening else []
