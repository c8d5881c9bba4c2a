"""Text as a person reads it, from any rich format.

Each format becomes HTML, and one walk takes HTML to blocks of text:

    markup.py, word.py, pdf/, wikitext.py, others.py  ->  visible.py, tree.py  ->  blocks.py
"""

import io
import re
import zipfile
from collections.abc import Callable

from dream.formats.files import InputFile, UnreadableFile, decoded, without_surrogates
from dream.formats.prose.blocks import Prose, Unusable
from dream.formats.prose.markup import declared_encoding, read_html, read_markdown, read_plain
from dream.formats.prose.others import read_mail, read_rst, read_slides, read_subtitles
from dream.formats.prose.word import read_word


def _read_pdf(data: bytes) -> Prose:
    from dream.formats.prose.pdf import read_pdf

    return read_pdf(data)


_TEXT_READERS: dict[str, Callable[[str], Prose]] = {
    **dict.fromkeys((".txt", ".text"), read_plain),
    **dict.fromkeys((".md", ".markdown", ".mdx"), read_markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".srt", ".vtt"), read_subtitles),
    ".rst": read_rst,
}
_READERS = {".pdf": _read_pdf, ".docx": read_word, ".pptx": read_slides, ".eml": read_mail}
PROSE_SUFFIXES = (*_TEXT_READERS, *_READERS)
# What the libraries raise on a malformed file. XML parsers' errors are SyntaxErrors.
_MALFORMED = (LookupError, ValueError, SyntaxError, AttributeError, TypeError, RuntimeError)
# These are read only where the `documents` extra is installed.
EXTRA_MODULES = {".pdf": "pdfplumber", ".pptx": "pptx"}
_EXTRA_LIBRARIES = "pypdfium2 pdfplumber python-pptx"
# How far an office file may unpack, as a multiple of the size limit.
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
            if file.suffix in (".docx", ".pptx"):
                _check_package(data, _MOST_EXPANSION * limit, setting)
            if file.suffix in _READERS:
                return _READERS[file.suffix](data)
            reader = _TEXT_READERS.get(file.suffix, read_plain)
            encoding = encoding or (declared_encoding(data) if reader is read_html else None)
            return reader(without_surrogates(decoded(io.BytesIO(data), encoding).read()))
        except UnicodeError:
            raise
        except _MALFORMED as error:
            kind = file.suffix[1:].upper()
            raise UnreadableFile(file, f"it is not a readable {kind} ({error})") from error
        except ModuleNotFoundError as error:
            reason = f"reading it needs a library: pip install {_EXTRA_LIBRARIES}"
            raise UnreadableFile(file, reason) from error
        except Unusable as error:
            raise UnreadableFile(file, str(error)) from error


def _check_package(data: bytes, limit: int, setting: str) -> None:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unusable("it is protected by a password, or is in the old format; save it again")
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if (unpacked := sum(part.file_size for part in parts)) > limit:
        raise Unusable(f"it unpacks to {unpacked:,} bytes ({setting})")


def title_from_name(file: InputFile) -> str:
    return re.sub(r"[_-]+", " ", file.stem)
