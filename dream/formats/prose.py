"""The title and text of a file that is one document."""

import importlib
import io
import logging
import re
import unicodedata
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

from dream.config.inputs import DocumentSettings
from dream.formats.files import InputFile, UnreadableFile, decoded, without_surrogates
from dream.formats.records.formats import looks_binary

_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n(?:---|\.\.\.)\n", re.DOTALL)
_FRONT_TITLE = re.compile(r"^title:(.+)$", re.MULTILINE | re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_HTML_NOISE = "script style template noscript svg nav footer aside button select title"
_HTML_BLOCKS = """
    address article blockquote br caption dd div dt figcaption h1 h2 h3 h4 h5 h6 header hr li p pre
    section td tr
"""
# Typesetting joins letters such as "fi" into one character, which the models do not know.
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# How far a DOCX may unpack, as a multiple of the size limit.
_MOST_EXPANSION = 8


class Prose(NamedTuple):
    title: str | None
    text: str
    url: str | None = None


class _Unusable(Exception):
    pass


def read_prose(file: InputFile, settings: DocumentSettings) -> Prose:
    """A document that states no title takes its file's name."""
    limit = settings.max_document_size
    too_large = UnreadableFile(file, f"it has over {limit:,} bytes (documents.max_document_size)")
    if file.size > limit:
        raise too_large
    with file.open() as stream:
        data = stream.read(limit + 1) if file.compression else stream.read()
        if len(data) > limit:
            raise too_large
        try:
            title, text, url = _READERS[file.suffix](data, settings)
        except _Unusable as error:
            raise UnreadableFile(file, str(error)) from error
    title = (title or "").strip() or re.sub(r"[_-]+", " ", file.stem)
    return Prose(without_surrogates(title), without_surrogates(text), url)


def _extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise _Unusable("reading it needs an extra: pip install 'dream[documents]'") from None


def _plain(data: bytes, settings: DocumentSettings) -> Prose:
    text = decoded(io.BufferedReader(io.BytesIO(data)), settings.encoding).read()
    if looks_binary(text):
        raise _Unusable("it is not text")
    return Prose(None, text)


def _markdown(data: bytes, settings: DocumentSettings) -> Prose:
    from markdown_it import MarkdownIt

    text, title = _plain(data, settings).text, None
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        if stated := _FRONT_TITLE.search(front[1]):
            title = stated[1].strip(" \"'")
    blocks: list[str] = []
    cells: list[str] = []
    header: list[str] = []
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    for position, token in enumerate(tokens):
        if token.type == "inline":
            content = "".join(map(_inline_text, token.children or []))
            container = tokens[position - 1].tag
            if container == "h1" and not (title or blocks):
                title = content
            else:
                (cells if container in ("td", "th") else blocks).append(content)
        elif token.type == "thead_close":
            header, cells = cells, []
        elif token.type == "tr_close" and tokens[position - 1].tag == "td":
            blocks.append(_table_row(cells, header))
            cells = []
        elif token.type in ("fence", "code_block"):
            blocks.append(token.content)
        elif token.type == "html_block" and not token.content.startswith("<!--"):
            blocks.append(_TAG.sub(" ", token.content))
    return Prose(title, "\n\n".join(blocks))


def _inline_text(token: Any) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return token.content if token.type in ("text", "code_inline") else ""


def _table_row(cells: list[str], header: list[str]) -> str:
    """A row as a sentence that stands alone: `Country: France; Holidays: 11`."""
    names = header if len(header) == len(cells) else [""] * len(cells)
    pairs = [(name.strip(), cell) for name, cell in zip(names, cells, strict=True) if cell.strip()]
    return " ".join("; ".join(": ".join(filter(None, pair)) for pair in pairs).split())


def _flatten_html_table(table: Any) -> None:
    header: list[str] = []
    for row in table.find_all("tr"):
        cells = row.find_all(["td", "th"], recursive=False)
        texts = [cell.get_text(" ") for cell in cells]
        if len(cells) > 1 and all(cell.name == "th" for cell in cells):
            header = texts
            row.clear()
        elif cells:
            row.string = _table_row(texts, header)


def _html(data: bytes, settings: DocumentSettings) -> Prose:
    logging.getLogger("bs4").setLevel(logging.ERROR)
    page = _extra("bs4").BeautifulSoup(data, "html.parser", from_encoding=settings.encoding)
    # A <title> often ends in the site's name, so a page's only <h1> is the better title.
    headings = page.find_all("h1")
    heading = headings[0] if len(headings) == 1 and headings[0].get_text().strip() else page.title
    title = heading.extract().get_text() if heading else None
    canonical = page.find("link", rel="canonical", href=True)
    for noise in page.find_all(_HTML_NOISE.split()):
        noise.extract()
    for table in page.find_all("table"):
        # A table that holds others only lays out the page.
        if not table.find("table"):
            _flatten_html_table(table)
    # Line breaks in the markup mean nothing, so paragraphs are marked with another character.
    for block in page.find_all(_HTML_BLOCKS.split()):
        block.insert(0, "\u2029")
        block.append("\u2029")
    blocks = (page.find("main") or page).get_text().split("\u2029")
    text = "\n\n".join(" ".join(block.split()) for block in blocks)
    return Prose(title, text, canonical["href"] if canonical else None)


def _pdf(data: bytes, settings: DocumentSettings) -> Prose:
    pypdf = _extra("pypdf")
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        text = "\n".join(page.extract_text() for page in reader.pages).translate(_LIGATURES)
        title = reader.metadata.title if reader.metadata else None
    except MemoryError:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise _Unusable("it is protected by a password") from None
    except Exception as error:  # A malformed PDF can raise nearly anything.
        raise _Unusable(f"it is not a readable PDF ({error})") from error
    if not text.strip():
        raise _Unusable("it holds no text; if it is a scan, run OCR on it first")
    stated = isinstance(title, str) and not re.match(r"(?i)untitled|microsoft \w+ - ", title)
    return Prose(str(title) if stated else None, re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text))


def _docx(data: bytes, settings: DocumentSettings) -> Prose:
    docx = _extra("docx")
    from dream.formats import word

    unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    if unpacked > _MOST_EXPANSION * settings.max_document_size:
        raise _Unusable(f"it unpacks to {unpacked:,} bytes (documents.max_document_size)")
    try:
        document = docx.Document(io.BytesIO(data))
        word.expose_text(document)
        title, blocks = None, []
        for item in document.iter_inner_content():
            if isinstance(item, docx.table.Table):
                rows = [list(map(word.cell_text, row.cells)) for row in item.rows]
                # Two columns are as often names and values, with no header.
                header = rows.pop(0) if len(rows) > 1 and len(rows[0]) > 2 else []
                blocks += [_table_row(cells, header) for cells in rows]
            elif not (title or blocks) and item.style and item.style.name in ("Title", "Heading 1"):
                title = item.text
            elif item.text:
                blocks.append(item.text)
    except (LookupError, ValueError, SyntaxError) as error:
        raise _Unusable(f"it is not a readable DOCX ({error})") from error
    return Prose(title, "\n\n".join(blocks))


_READERS: dict[str, Callable[[bytes, DocumentSettings], Prose]] = {
    ".txt": _plain,
    ".text": _plain,
    ".rst": _plain,
    ".md": _markdown,
    ".markdown": _markdown,
    ".html": _html,
    ".htm": _html,
    ".pdf": _pdf,
    ".docx": _docx,
}
PROSE_SUFFIXES = tuple(_READERS)
# These are read only where the `documents` extra is installed.
EXTRA_MODULES = {".html": "bs4", ".htm": "bs4", ".pdf": "pypdf", ".docx": "docx"}
