"""Text as a person reads it, from any rich format.

Each format becomes HTML, and one walk takes HTML to blocks of text:

    markup.py, word.py, pdf.py, wikitext.py  ->  visible.py, tree.py, tables.py  ->  blocks.py
"""

import io
import re
from collections.abc import Callable

from dream.formats.files import InputFile, UnreadableFile, decoded, without_surrogates
from dream.formats.prose.blocks import Prose, Unusable
from dream.formats.prose.markup import declared_encoding, read_html, read_markdown, read_plain
from dream.formats.prose.pdf import read_pdf
from dream.formats.prose.word import read_word

_TEXT_READERS: dict[str, Callable[[str], Prose]] = {
    **dict.fromkeys((".txt", ".text", ".rst"), read_plain),
    **dict.fromkeys((".md", ".markdown", ".mdx"), read_markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
}
PROSE_SUFFIXES = (*_TEXT_READERS, ".pdf", ".docx")
# These are read only where the `documents` extra is installed.
EXTRA_MODULES = {".pdf": "pypdfium2"}
# How far a DOCX may unpack, as a multiple of the size limit.
_MOST_EXPANSION = 8


def read_prose(file: InputFile, encoding: str | None, limit: int, setting: str) -> Prose:
    """A file of at most `limit` bytes, which is the value of `setting`."""
    too_large = UnreadableFile(file, f"it has over {limit:,} bytes ({setting})")
    if file.size > limit:
        raise too_large
    with file.open() as stream:
        data = stream.read(limit + 1) if file.compression else stream.read()
        if len(data) > limit:
            raise too_large
        try:
            if file.suffix == ".pdf":
                return read_pdf(data)
            if file.suffix == ".docx":
                return read_word(data, _MOST_EXPANSION * limit, setting)
            reader = _TEXT_READERS.get(file.suffix, read_plain)
            encoding = encoding or (declared_encoding(data) if reader is read_html else None)
            text = decoded(io.BytesIO(data), encoding).read()
            return reader(without_surrogates(text))
        except Unusable as error:
            raise UnreadableFile(file, str(error)) from error


def title_from_name(file: InputFile) -> str:
    return re.sub(r"[_-]+", " ", file.stem)
