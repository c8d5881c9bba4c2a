"""Tables, with or without ruled lines, and columns of prose that stand side by side."""

import itertools
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pdfplumber import table as plumber

from dream.formats.prose.pdf.phrases import Row, is_long, merged, overlap, phrases, rows, runs_on
from dream.formats.prose.pdf.typeset import LINE_END, Word
from dream.formats.prose.tables import is_figure

# A ruled line as pdfplumber has it, whose heights grow downward.
Edge = dict[str, Any]
# Its lines, and the numbers of rows and of columns that it spans.
Cell = tuple[Row, int, int]

_SNAP = 3


def edges(strokes: list[tuple[complex, complex]]) -> list[Edge]:
    found = []
    for start, end in strokes:
        (x0, x1), (top, bottom) = sorted([start.real, end.real]), sorted([-start.imag, -end.imag])
        if min(x1 - x0, bottom - top) < 1:
            edge = {"x0": x0, "x1": x1, "top": top, "bottom": bottom, "width": x1 - x0}
            found.append(edge | {"height": bottom - top, "orientation": "vh"[bottom - top < 1]})
    return plumber.merge_edges(found, _SNAP, _SNAP, _SNAP, _SNAP)


def boxed_tables(words: list[Word], edges: list[Edge]) -> tuple[list[Word], list[Word]]:
    """The rows of tables whose cells are all boxed, and the words outside them."""
    found, corners = [], plumber.edges_to_intersections(edges, _SNAP, _SNAP)
    for boxes in plumber.cells_to_tables(plumber.intersections_to_cells(corners)):
        xs, ys = (sorted({at for box in boxes for at in box[n::2]}) for n in (0, 1))
        box_at = {
            (column, row): box
            for box in boxes
            for column in range(bisect(xs, box[0]), bisect(xs, box[2]))
            for row in range(bisect(ys, box[1]), bisect(ys, box[3]))
        }
        held = defaultdict(list)
        for word in words:
            middle = bisect(xs, (word.left + word.right) / 2), bisect(ys, -word.y - word.size / 3)
            held[box_at.get(middle)].append(word)
        grid: dict[float, list[Cell]] = {top: [] for top in ys[:-1]}
        for box in sorted(boxes):
            across, down = xs.index(box[2]) - xs.index(box[0]), ys.index(box[3]) - ys.index(box[1])
            grid[box[1]].append((list(map(merged, rows(phrases(held[box])))), down, across))
        filled = [lines for cells in grid.values() for lines, _, _ in cells if lines]
        # Else the lines only frame a page or a chart, or leave rows or outer columns unboxed.
        is_grid = min(len(xs), len(ys)) > 2 and 4 * len(filled) > len(boxes)
        is_stacked = any(len(own) > 2 and all(is_figure(w.text) for w in own) for own in filled)
        level = [edge for edge in edges if ys[0] <= edge["top"] <= ys[-1]]
        is_open = any(e["x0"] < x < e["x1"] for e in level for x in (xs[0] - 9, xs[-1] + 9))
        if is_grid and not (is_stacked or is_open):
            found += _table(list(grid.values()), len(xs) - 1)
            words = held[None]
    return found, words


def read_band(band: list[Row], edges: list[Edge]) -> list[Word]:
    columns = _columns(band)
    placed = [list(zip(row, _places(row, columns), strict=True)) for row in band]
    stacks = [[p for row in placed for p, at in row if at[0] == n] for n in range(len(columns))]
    ruled = [_is_ruled(above[0], row[0], edges) for above, row in itertools.pairwise(band)]
    full = sum(len(row) > 1 for row in band)
    # One line with wide gaps may only be justified loosely.
    are_columns = full > 1 or band[0][1].left - band[0][0].right > 2 * band[0][0].size
    if are_columns and sum(ruled) < 2 and all(map(_is_prose, stacks)):
        orders = iter(sorted(phrase.order for row in band for phrase in row))
        return [merged(row)._replace(order=next(orders)) for each in stacks for row in rows(each)]
    astride = sum(len(at) > 1 for row in placed[1:] for _, at in row)
    if full < 2 or 8 * astride > sum(map(len, band)) or any(p.is_field for p in band[0]):
        return list(map(merged, band))
    grid: list[dict[int, Row]] = []
    for row, joins in zip(placed, _joins(band, ruled), strict=True):
        if not (joins and _wraps(row, grid[-1], joins)):
            grid.append(defaultdict(list))
        for phrase, at in row:
            grid[-1][at[0]].append(phrase)
    return _table([list(_cells(cells, columns)) for cells in grid], len(columns))


def _is_prose(column: Row) -> bool:
    is_cut = 5 * sum(map(runs_on, column, column[1:])) >= len(column) - 1
    has_field = any(line.is_field for line in column)
    return is_cut and 2 * sum(map(is_long, column)) >= len(column) and not has_field


def _columns(band: list[Row]) -> Row:
    """The extent of each. The fullest rows decide, and a phrase over several changes none."""
    columns: Row = []
    for row in sorted(band, key=len, reverse=True):
        for phrase, at in zip(row, _places(row, columns), strict=True):
            if len(at) == 1:
                columns[at[0]] = merged([columns[at[0]], phrase])._replace(text="")
            columns += [] if at else [phrase]
        columns.sort(key=lambda column: column.left)
    return columns


def _places(row: Row, columns: Row) -> list[list[int]]:
    """The columns that each phrase stands in. A heading may be set off from its column."""
    found = [[n for n, column in enumerate(columns) if overlap(p, column)] for p in row]
    is_whole = len(row) == len(columns) and all(at in ([], [n]) for n, at in enumerate(found))
    return [[n] for n in range(len(row))] if is_whole else found


def _is_ruled(above: Word, below: Word, edges: list[Edge]) -> bool:
    """Whether a line runs between them, lower than an underlining would."""
    between = (e for e in edges if below.y < -e["top"] < above.y - 0.2 * above.size and e["width"])
    return any(edge["x0"] < below.right and below.left < edge["x1"] for edge in between)


def _joins(band: list[Row], ruled: list[bool]) -> Iterator[str | None]:
    """For each line, what may put it in one row with the line above: rules, padding or words."""
    steps = [above[0].y - row[0].y for above, row in itertools.pairwise(band)]
    padded = max((s for s, rule in zip(steps[1:], ruled[1:], strict=True) if not rule), default=0)
    rules_part_rows = sum(ruled) > 1 and 5 * sum(ruled) > len(ruled)
    yield None
    for row, step, rule in zip(band[1:], steps, ruled, strict=True):
        is_close = step < min(1.45 * row[0].size, 0.85 * padded)
        yield None if rule else "rules" if rules_part_rows else "padding" if is_close else "words"


def _wraps(line: list[tuple[Word, list[int]]], above: dict[int, Row], joins: str) -> bool:
    pairs = {at[0]: (above[at[0]][-1].text, p.text) for p, at in line if at[0] in above}
    if any(is_figure(upper) and is_figure(lower) for upper, lower in pairs.values()):
        return False
    if joins == "words":
        return len(above) > len(line) == sum(lower[0].islower() for _, lower in pairs.values())
    opens_a_row = 0 in pairs and pairs[0][1][0].isupper() and len(line) >= len(above) - 1
    return joins == "rules" or not opens_a_row


def _cells(cells: dict[int, Row], columns: Row) -> Iterator[Cell]:
    starts = [
        n
        for n, column in enumerate(columns)
        if n in cells or not any(overlap(p, column) for at in cells if at < n for p in cells[at])
    ]
    for start, end in itertools.pairwise([*starts, len(columns)]):
        yield cells.get(start, []), 1, end - start


def _table(grid: list[list[Cell]], width: int) -> list[Word]:
    found = []
    whole = merged([line for cells in grid for lines, _, _ in cells for line in lines])
    for number, cells in enumerate(grid):
        html = ""
        for lines, down, across in cells:
            text = LINE_END.join(line.text for line in lines)
            is_bold = lines and all(line.is_bold for line in lines)
            html += f"<td rowspan={down} colspan={across}>{f'<b>{text}</b>' if is_bold else text}"
        y = max((line.y for lines, _, _ in cells for line in lines), default=whole.y)
        found.append(whole._replace(text=html, y=y, columns=width, row=number))
    return found
