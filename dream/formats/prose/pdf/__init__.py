"""A PDF as HTML. Needs the `documents` extra.

    typeset.py (words)  ->  phrases.py  ->  grids.py (lines and rows)  ->  paragraphs.py

The order of drawing is trusted, except in tables and in columns that are drawn across. The
thresholds were chosen by judgement, and most distances are in sizes of type.
"""

import re
from collections.abc import Iterator
from contextlib import closing

import pypdfium2

from dream.formats.prose.blocks import Prose, Unusable
from dream.formats.prose.pdf import grids, phrases, typeset
from dream.formats.prose.pdf.paragraphs import Layout
from dream.formats.prose.tree import blocks_of

_NO_TITLE = re.compile(r"(?i)untitled|microsoft \w+ - |\(anonymous\)|.*\.(?:docx?|dvi|indd|pdf)$")
_OCR = "if it is a scan, run OCR on it first"


def read_pdf(data: bytes) -> Prose:
    pages, heights, unread = [], [], []
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            document.init_forms()
            for number, page in enumerate(document, 1):
                with closing(page):
                    lines = [line._replace(page=number) for line in _lines(page, document.formenv)]
                    if typeset.is_scan(page, sum(len(line.text.split()) for line in lines)):
                        unread.append(f"page {number} is a picture; {_OCR}")
                    pages.append(lines)
                    heights.append(page.get_size()[1] or 1)
            title = document.get_metadata_value("Title")
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        if "password" in str(error).lower():
            raise Unusable("it is protected by a password") from None
        raise Unusable(f"it is not a readable PDF ({error})") from error
    if not any(pages):
        raise Unusable(f"it holds no text; {_OCR}")
    blocks = blocks_of(Layout(pages, heights).html())
    return Prose(None if _NO_TITLE.match(title) else title, blocks, has_pages=True, unread=unread)


def _lines(page: pypdfium2.PdfPage, form: object) -> Iterator[typeset.Word]:
    """Text on its side comes after the rest, unless it is a few words: a stamp, or an axis."""
    upright, strokes = 1j ** (page.get_rotation() // 90), typeset.strokes(page)
    turns = {upright: list[typeset.Word]()} | typeset.words_by_turn(page)
    for turn, words in turns.items():
        if turn != upright and len(words) < min(60, len(turns[upright])):
            continue
        if form and turn == upright:
            words = phrases.with_fields(words, typeset.field_words(page, form, turn))
        edges = grids.edges([(start * turn, end * turn) for start, end in strokes])
        lines, words = grids.boxed_tables(words, edges)
        for flow in phrases.flows(phrases.without_line_numbers(phrases.phrases(words))):
            for band in phrases.bands(phrases.rows(flow)):
                lines += grids.read_band(band, edges) if len(band[0]) > 1 else band[0]
        yield from sorted(lines, key=lambda line: line.order)
