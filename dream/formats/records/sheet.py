"""A sheet with no column of prose, such as a price list, is one document: a table."""

import itertools
from collections.abc import Iterable, Sequence

from dream.formats.prose.blocks import Block, Prose
from dream.formats.prose.tables import Cell, Row, is_figure, row_sentences
from dream.formats.records.record import BadRow, Reading
from dream.formats.spelling import visible_text

# Cells of this many words are documents, whose column only has an unusual name.
_PROSE_WORDS = 30
# A file of claims is no evidence: each would support itself.
_CLAIMS, _CLAIM_WORDS = ("claim", "statement", "assertion", "hypothesis"), 2


def as_table(title: str, sheet: Iterable[Sequence[str]], reading: Reading) -> BadRow:
    grid, length = [], 0
    for cells in sheet:
        grid.append([" ".join(visible_text(cell).split()) for cell in cells])
        if (length := length + sum(map(len, cells)) + len(cells) + 1) > reading.max_row_length:
            limit = f"{reading.max_row_length:,} characters ({reading.length_setting})"
            return BadRow(f"as a table it has over {limit}")
    names = max(grid[:50], key=lambda cells: sum(map(bool, cells)), default=[])
    reason = reading.no_main_column(title, names).reason
    for column in itertools.zip_longest(*grid[:50], fillvalue=""):
        words = [len(cell.split()) for cell in column if cell][1:]
        is_of_claims = column[0].lower().startswith(_CLAIMS)
        if sum(words) > (_CLAIM_WORDS if is_of_claims else _PROSE_WORDS) * len(words):
            return BadRow(reason)
    rows = row_sentences(_rows(grid), "likely")
    blocks = [Block("row" if is_named else "paragraph", text) for _, text, is_named in rows]
    return BadRow(reason, Prose(title, blocks))


def _rows(grid: list[list[str]]) -> list[Row]:
    """A title or a header may open the sheet, and may follow a blank row."""
    rows, width = [], max(map(len, grid), default=0)
    may_open, is_under_merged, has_rows = True, False, False
    for cells, below in itertools.pairwise([*grid, []]):
        texts = set(filter(None, cells))
        if cells[:1] and cells[0].startswith("sep="):
            continue
        if not texts or (may_open and len(texts) == 1):
            rows += [Row([Cell(text, columns=width)]) for text in texts]
            may_open = True
            continue
        is_over_figures = any(map(is_figure, below))
        # A name over several columns is repeated, or in CSV followed by empty cells.
        is_merged = any(one and one == other for one, other in itertools.pairwise(cells)) or (
            sum(map(bool, below)) > len(texts) and not is_over_figures
        )
        is_names = not any(map(is_figure, texts))
        opens = may_open and (is_over_figures if has_rows else is_merged)
        is_header = is_names and (opens or (is_under_merged and is_over_figures))
        rows.append(Row([Cell(text, is_header) for text in cells]))
        may_open, is_under_merged, has_rows = False, is_names and opens and is_merged, True
    return rows
