"""The rows of a table as sentences that stand alone: `Country: France; Holidays: 11`."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dream.formats.prose.marks import ANSWERS, BOXES, UNTICKED

_FIGURE = re.compile(r"[^\w\s]{0,2} ?\d[\d.,:/ –-]*(?:[^\W\d]{0,10}|\W)")
_YEAR = re.compile(r"(?:1[89]|20)\d\d(?:[/–-]\d+)?")
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?\b|sum\b|average\b|mean\b|overall\b", re.IGNORECASE)


class Cell(NamedTuple):
    text: str
    is_header: bool = False
    is_bold: bool = False
    rows: int = 1
    columns: int = 1


class Row(NamedTuple):
    cells: list[Cell]
    # thead, tbody or tfoot.
    section: str | None = None


_EMPTY = Cell("")
# Past this column spans are ignored, since a few bytes could ask for any number.
_MOST_SPANNED = 100


def row_sentences(rows: Sequence[Row], hint: str | None) -> Iterator[tuple[int, str, bool]]:
    """A row's number, its text, and whether its values have names.

    `hint` is the format's word on a first row that is not marked: `likely`, `none` or nothing.
    """
    grid = list(_filled(rows))
    width = max(map(len, grid), default=0)
    used = [number for number, cells in enumerate(grid) if any(cell.text for cell in cells)]
    header: list[list[Cell]] = []
    names: list[str] = []
    group, after_header, is_first = "", False, True
    for position, number in enumerate(used):
        cells, is_last = grid[number], number == used[-1]
        if width > 1 and _is_banner(cells) and not (after_header and cells[0] is header[-1][0]):
            is_label = cells[0].is_header or cells[0].is_bold or len(cells[0].text) <= 40
            group = cells[0].text.rstrip(":") if is_label else group
            yield number, cells[0].text, False
            continue
        is_header = not is_last and _is_header(cells, rows[number].section, is_first)
        if is_first and not (is_header or is_last or hint == "none"):
            below = [grid[later] for later in used[position + 1 : position + 9]]
            is_header = _looks_like_a_header(cells, below, is_likely=hint == "likely")
        elif after_header and not (is_header or is_last):
            # Under a cell that spans columns come their own names.
            is_header = any(cell.rows > 1 for cell in header[-1]) and cells[0] is header[-1][0]
        if is_header:
            header = [*header, cells] if after_header else [cells]
            names = [_name(column) for column in itertools.zip_longest(*header, fillvalue=_EMPTY)]
        else:
            is_total = rows[number].section == "tfoot" or _TOTAL.match(cells[0].text)
            text = _sentence(cells, names)
            # In a list of things to tick, a row that is not ticked states nothing.
            if [cell.text for cell in cells if cell.text in BOXES] != [UNTICKED]:
                yield number, f"{group}; {text}" if group and not is_total else text, bool(names)
        after_header, is_first = is_header, False


def _filled(rows: Sequence[Row]) -> Iterator[list[Cell]]:
    """Each row, with a cell in every column that the cell spans or reaches down to."""
    above: dict[int, tuple[Cell, int]] = {}
    section = None
    for number, row in enumerate(rows):
        still = {c: held for c, held in above.items() if held[1] > number}
        above, section = still if row.section == section else {}, row.section
        column = 0
        for cell in row.cells:
            while column in above:
                column += 1
            across, down = (cell.columns, cell.rows) if column < _MOST_SPANNED else (1, 1)
            columns = range(column, column + min(across, _MOST_SPANNED))
            above |= dict.fromkeys(columns, (cell, number + down))
        yield [above.get(column, (_EMPTY,))[0] for column in range(max(above, default=-1) + 1)]


def _is_banner(cells: list[Cell]) -> bool:
    """One cell across the table: a title, the name of a group of rows, or a note."""
    return all(cell is cells[0] for cell in cells) and (len(cells) > 1 or cells[0].is_header)


def _is_header(cells: list[Cell], section: str | None, is_first: bool) -> bool:
    if section in ("thead", "tfoot"):
        return section == "thead"
    if not all(cell.is_header or (is_first and cell.is_bold) for cell in cells if cell.text):
        return False
    has_names = len(cells) == 1 or any(cell.text for cell in cells[1:])
    is_total = _TOTAL.match(cells[0].text) or any(is_figure(cell.text) for cell in cells)
    return has_names and (is_first or not is_total)


def _looks_like_a_header(cells: list[Cell], below: list[list[Cell]], *, is_likely: bool) -> bool:
    """Words over a column of figures are a header. A figure over figures is a row like them."""
    if any(cell.is_header or cell.text.endswith(":") or len(cell.text) > 60 for cell in cells):
        return False
    if any(cell.text in ANSWERS for cell in cells):
        return False
    over_figures = []
    for cell, *column in itertools.zip_longest(cells, *below, fillvalue=_EMPTY):
        values = [value.text for value in column if value.text]
        if cell.text and values and all(_FIGURE.fullmatch(v) or v in ANSWERS for v in values):
            is_year_over_years = _YEAR.fullmatch(cell.text) and all(map(_YEAR.fullmatch, values))
            over_figures.append(not (is_figure(cell.text) or is_year_over_years))
    if not all(over_figures):
        return False
    # Two columns are as often names and values.
    if len(cells) < 3:
        return bool(over_figures) and len(below) > 1
    return is_likely or bool(over_figures)


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text)) and not _YEAR.fullmatch(text)


def _name(column: Sequence[Cell]) -> str:
    return " ".join(dict.fromkeys(cell.text.rstrip(":") for cell in column if cell.text))


def _sentence(cells: list[Cell], names: list[str]) -> str:
    pairs = []
    named = itertools.zip_longest(cells, names[: len(cells)], fillvalue="")
    for _, spanned in itertools.groupby(named, key=lambda pair: id(pair[0])):
        same, own_names = zip(*spanned, strict=True)
        if same[0].text:
            name = " / ".join(dict.fromkeys(filter(None, own_names)))
            text = same[0].text
            text = text if text in BOXES and not name else ANSWERS.get(text.rstrip("\ufe0f"), text)
            pairs.append(f"{name}: {text}" if name else text)
    if not names and len(pairs) > 1 and cells[0].is_header and cells[0].text:
        return f"{pairs[0].rstrip(':')}: {'; '.join(pairs[1:])}"
    return "; ".join(pairs)
