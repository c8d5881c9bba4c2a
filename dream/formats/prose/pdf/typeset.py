"""What is set on a PDF's page, and where: words, the values of form fields, and ruled lines.

PDFium gives the characters. It knows the symbol fonts, and is several times as fast as pdfminer.
"""

import cmath
import ctypes
import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from dream.formats.prose.marks import BOXES, shown

# Typesetting joins letters such as "fi" into one character, which the models do not know.
_SPELLING = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# What PDFium puts for a hyphen at the end of a line.
_SPELLING |= {2: "-", 0xFFFE: "-"}
_BOLD = re.compile(r"bold|black|heavy|medi(?!um)|cmbx|sfbx", re.IGNORECASE)
_UNDECODED = re.compile("[a-zA-Z\uf000-\uf0ff]+")
_HIDDEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_TO_TICK = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_FIELD_SIZE = 10
# More lines than this are a drawing.
_MOST_RULES = 3000
# A page with fewer words, and this much of it in pictures, is a scan with a stamp or a number.
_FEW_WORDS, _MUCH_PICTURE = 20, 0.4

# Stands between lines that are joined, until the hyphens at their ends are settled.
LINE_END = "\x1f"


class Word(NamedTuple):
    """Characters that touch, or a line of such as HTML, on a page turned so that it is upright."""

    text: str
    left: float
    right: float
    # The baseline's height.
    y: float
    size: float
    # Its position in the order of drawing.
    order: float
    is_bold: bool = False
    # What the file has before it: nothing, a space that was typed, or one that PDFium inferred.
    space: str = ""
    is_field: bool = False
    page: int = 0
    # Of a table's row, whose text is its cells: the number of columns, and its own number.
    columns: int = 0
    row: int = 0


def words_by_turn(page: Any) -> dict[complex, list[Word]]:
    """By the factor that turns them upright. Slanted text is a watermark, and is left out."""
    found = defaultdict(list)
    text, matrix = page.get_textpage(), pdfium.FS_MATRIX()
    x, y, font = ctypes.c_double(), ctypes.c_double(), ctypes.create_string_buffer(128)
    for index, space, codes, corners in _runs(raw := text.raw):
        pdfium.FPDFText_GetCharOrigin(raw, index, x, y)
        pdfium.FPDFText_GetMatrix(raw, index, matrix)
        pdfium.FPDFText_GetFontInfo(raw, index, font, len(font), None)
        size = pdfium.FPDFText_GetFontSize(raw, index)
        quarters = cmath.phase(complex(matrix.a, matrix.b) * size) / (math.pi / 2)
        size = round(abs(size) * math.hypot(matrix.c, matrix.d), 1) or 1
        if not math.isfinite(quarters + size + x.value + y.value) or 0.1 < quarters % 1 < 0.9:
            continue
        turn, name = (-1j) ** round(quarters), font.value.decode(errors="replace")
        letters = "".join(map(chr, codes)).encode("utf-16", "surrogatepass")
        word = letters.decode("utf-16", "replace").translate(_SPELLING)
        word = shown(word, name) if _UNDECODED.fullmatch(word) else word
        left, right = sorted((corner * turn).real for corner in corners)
        place = left, right, (complex(x.value, y.value) * turn).imag, size
        if word.strip():
            found[turn].append(Word(word, *place, index, bool(_BOLD.search(name)), space))
    return found


def _runs(text: Any) -> Iterator[tuple[int, str, list[int], list[complex]]]:
    """Characters up to a space, a gap or a change of type: where they start, and their corners."""
    box, start, space, codes = pdfium.FS_RECTF(), 0, "", list[int]()
    left = right = top = bottom = 0.0
    for index in range(pdfium.FPDFText_CountChars(text) + 1):
        code = min(pdfium.FPDFText_GetUnicode(text, index), 0x10FFFF)
        is_space = chr(code).isspace() or not pdfium.FPDFText_GetLooseCharBox(text, index, box)
        goes_on = box.top == top and -1 < (box.left - right) / (top - bottom or 1) < 0.2
        if codes and (is_space or not goes_on):
            yield start, space, codes, [complex(left, bottom), complex(right, top)]
            space, codes = "", []
        if not is_space:
            if not codes:
                start, left, top, bottom = index, box.left, box.top, box.bottom
            codes.append(code or 0xFFFD)
            right = box.right
        elif chr(code) not in "\r\n" and space != "typed":
            space = "inferred" if pdfium.FPDFText_IsGenerated(text, index) else "typed"


def field_words(page: Any, form: Any, turn: complex) -> Iterator[Word]:
    """A word for each box and each filled field."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        field, box = pdfium.FPDFPage_GetAnnot(page, index), pdfium.FS_RECTF()
        kind, value = pdfium.FPDFAnnot_GetFormFieldType(form, field), ""
        if kind in _TO_TICK:
            value = BOXES[bool(pdfium.FPDFAnnot_IsChecked(form, field))]
        elif kind > pdfium.FPDF_FORMFIELD_PUSHBUTTON:
            options = range(pdfium.FPDFAnnot_GetOptionCount(form, field))
            chosen = (n for n in options if pdfium.FPDFAnnot_IsOptionSelected(form, field, n))
            value = ", ".join(
                _text(pdfium.FPDFAnnot_GetOptionLabel, form, field, n) for n in chosen
            )
            value = value or _text(pdfium.FPDFAnnot_GetFormFieldValue, form, field)
        is_shown = (
            pdfium.FPDFAnnot_GetRect(field, box) and not pdfium.FPDFAnnot_GetFlags(field) & _HIDDEN
        )
        pdfium.FPDFPage_CloseAnnot(field)
        if value and is_shown:
            one, other = complex(box.left, box.bottom) * turn, complex(box.right, box.top) * turn
            (left, right), (low, high) = (
                sorted([one.real, other.real]),
                sorted([one.imag, other.imag]),
            )
            y = max((low + high) / 2 - 0.35 * _FIELD_SIZE, high - 1.4 * _FIELD_SIZE)
            yield Word(value, left, right, y, _FIELD_SIZE, 0, False, "inferred", True)


def _text(getter: Any, *arguments: Any) -> str:
    buffer = (ctypes.c_ushort * (getter(*arguments, None, 0) // 2))()
    getter(*arguments, buffer, ctypes.sizeof(buffer))
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").split())


def strokes(page: Any) -> list[tuple[complex, complex]]:
    """The ends of each straight stroke, and of the sides of bars that are filled in their place."""
    found = []
    x, y, fill, stroke = ctypes.c_float(), ctypes.c_float(), ctypes.c_int(), ctypes.c_int()
    for path in page.get_objects([pdfium.FPDF_PAGEOBJ_PATH]):
        pdfium.FPDFPath_GetDrawMode(path, fill, stroke)
        matrix, shapes = _on_the_page(path, path.get_matrix()), list[list[complex]]()
        for index in range(pdfium.FPDFPath_CountSegments(path)):
            segment = pdfium.FPDFPath_GetPathSegment(path, index)
            pdfium.FPDFPathSegment_GetPoint(segment, x, y)
            if not shapes or pdfium.FPDFPathSegment_GetType(segment) != pdfium.FPDF_SEGMENT_LINETO:
                shapes.append([])
            shapes[-1].append(complex(*matrix.on_point(x.value, y.value)))
        for sides in (list(itertools.pairwise(shape)) for shape in shapes):
            if stroke.value or any(0 < abs(start - end) < 3 for start, end in sides):
                found += [(start, end) for start, end in sides if 3 <= abs(start - end) < 1e5]
        if len(found) > _MOST_RULES:
            return []
    return found


def is_scan(page: Any, words: int) -> bool:
    if words >= _FEW_WORDS:
        return False
    area = 0.0
    for picture in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]):
        matrix = _on_the_page(picture, picture.get_matrix())
        area += abs(matrix.a * matrix.d - matrix.b * matrix.c)
    # Letters may also be drawn as outlines.
    is_drawn = not words and (area or pdfium.FPDFPage_CountObjects(page) > _FEW_WORDS)
    return bool(is_drawn) or area > _MUCH_PICTURE * math.prod(page.get_size())


def _on_the_page(drawn: Any, matrix: Any) -> Any:
    while drawn := drawn.container:
        matrix = matrix.multiply(drawn.get_matrix())
    return matrix
