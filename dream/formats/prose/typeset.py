"""The lines of a PDF, with where and how they are set. Needs the `documents` extra."""

import ctypes
import itertools
import math
import re
import unicodedata
from contextlib import closing
from html import escape
from typing import Any, NamedTuple

from dream.formats.prose.blocks import Unusable

# What PDFium puts for a hyphen and the line break after it.
HYPHEN = "\ufffe"
_LINE = re.compile(rf"\S(?:[^\r\n{HYPHEN}]*[^\s{HYPHEN}])?{HYPHEN}?")
# Where raised or lowered type would change a number.
_MAY_BE_A_SCRIPT = re.compile(r"(?<=\S)[\d*†‡−–-]|(?<=\d)[a-z,]")
# Typesetting joins letters such as "fi" into one character, which the models do not know.
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_BOLD = re.compile(rb"bold|black|heavy|medi(?!um)|cmbx", re.IGNORECASE)
_MARGIN = 0.2


class Line(NamedTuple):
    # As HTML. There are several where wide gaps part them.
    cells: tuple[str, ...]
    html: str
    page: int
    left: float
    right: float
    # The baseline's height above the foot of the page.
    y: float
    size: float
    is_bold: bool
    in_a_margin: bool


class _Type(NamedTuple):
    x: float
    y: float
    size: float


def read_lines(data: bytes) -> tuple[str, list[list[Line]]]:
    """The stated title, and the lines of each page."""
    try:
        import pypdfium2
    except ModuleNotFoundError:
        raise Unusable("reading it needs a library: pip install pypdfium2") from None
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            pages = []
            for number, page in enumerate(document, 1):
                with closing(page):
                    pages.append(_Page(pypdfium2.raw, page, number).lines())
            return document.get_metadata_value("Title"), pages
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        if "password" in str(error).lower():
            raise Unusable("it is protected by a password") from None
        raise Unusable(f"it is not a readable PDF ({error})") from error


class _Page:
    def __init__(self, pdfium: Any, page: Any, number: int) -> None:
        self._pdfium, self._number, self._height = pdfium, number, page.get_height()
        self._characters = page.get_textpage()
        self._raw, self._matrix = self._characters.raw, pdfium.FS_MATRIX()
        self._text = self._characters.get_text_range(errors="replace")
        if len(self._text) != (count := self._characters.count_chars()):
            # It left characters out, and positions must match.
            codes = (pdfium.FPDFText_GetUnicode(self._raw, index) for index in range(count))
            self._text = "".join(map(_character, codes))

    def lines(self) -> list[Line]:
        spans: list[list[int]] = []
        for found in _LINE.finditer(self._text):
            start, end = found.span()
            if spans and self._goes_on(spans[-1][1] - 1, start):
                spans[-1][1] = end
            else:
                spans.append([start, end])
        return [self._line(start, end) for start, end in spans]

    def _goes_on(self, last: int, first: int) -> bool:
        """PDFium may break a line at a superscript."""
        before, after = self._type(last), self._type(first)
        size = max(before.size, after.size)
        return abs(before.y - after.y) < 0.6 * size and 0 <= after.x - before.x < 2 * size

    def _type(self, index: int) -> _Type:
        x, y, matrix = ctypes.c_double(), ctypes.c_double(), self._matrix
        self._pdfium.FPDFText_GetCharOrigin(self._raw, index, x, y)
        self._pdfium.FPDFText_GetMatrix(self._raw, index, matrix)
        size = self._pdfium.FPDFText_GetFontSize(self._raw, index) * math.hypot(matrix.c, matrix.d)
        is_finite = math.isfinite(x.value + y.value + size)
        return _Type(x.value, y.value, round(abs(size), 1) or 1) if is_finite else _Type(0, 0, 1)

    def _line(self, start: int, end: int) -> Line:
        text = self._text
        words = [word.start() for word in re.finditer(r"\S+", text[start:end])]
        samples = [start + words[share * (len(words) - 1) // 2] for share in range(3)]
        first, *_ = types = list(map(self._type, samples))
        usual = max(
            types, key=lambda each: sum(t.size == each.size for t in types) + each.size / 99
        )
        right = self._type(end - 1).x + usual.size / 2
        cuts = [start, end]
        if right - first.x > 0.55 * usual.size * (end - start):
            cuts[1:1] = [start + at for at in words[1:] if self._gap(start + at) > 1.5 * usual.size]
            if len(cuts) == 3 and cuts[1] - start < 7 and not text[start].isalpha():
                del cuts[1]  # the bullet or number of an item
        cells = tuple(self._html(*span, usual) for span in itertools.pairwise(cuts))
        is_bold = all(map(self._is_bold, samples))
        in_a_margin = not _MARGIN < usual.y / (self._height or 1) < 1 - _MARGIN
        place = (self._number, first.x, right, usual.y, usual.size)
        return Line(cells, " ".join(cells), *place, is_bold, in_a_margin)

    def _gap(self, word: int) -> float:
        before = word - 1
        while self._text[before].isspace():
            before -= 1
        return self._type(word).x - self._characters.get_charbox(before)[2]

    def _is_bold(self, index: int) -> bool:
        name = ctypes.create_string_buffer(128)
        self._pdfium.FPDFText_GetFontInfo(self._raw, index, name, len(name), None)
        return bool(_BOLD.search(name.value))

    def _html(self, start: int, end: int, usual: _Type) -> str:
        pieces, text = [], self._text
        for found in _MAY_BE_A_SCRIPT.finditer(text.replace("\r\n", "\0\0"), start + 1, end):
            own = self._type(found.start())
            if own.size < 0.9 * usual.size and abs(own.y - usual.y) > 0.1 * usual.size:
                tag, at = "sup" if own.y > usual.y else "sub", found.start()
                stop = at + 1
                while stop < end and text[stop].strip() and self._type(stop)[1:] == own[1:]:
                    stop += 1
                if at >= start:
                    before = escape(text[start:at].rstrip("\r\n"))
                    pieces.append(f"{before}<{tag}>{escape(text[at:stop])}</{tag}>")
                    start = stop
        html = "".join(pieces) + escape(text[start:end])
        return " ".join(html.translate(_LIGATURES).split())


def _character(code: int) -> str:
    if code == 2:
        return HYPHEN
    return chr(code) if code < 0xD800 or 0xE000 <= code <= 0x10FFFF else "\ufffd"
