"""A PDF as HTML: its lines joined into paragraphs, across pages and past their running heads.

The thresholds were chosen by judgement.
"""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from html import escape

from dream.formats.prose.blocks import Prose, Unusable
from dream.formats.prose.tree import AT, blocks_of
from dream.formats.prose.typeset import HYPHEN, Line, read_lines
from dream.text.words import STOP_WORDS

_NO_TITLE = re.compile(r"(?i)untitled|microsoft \w+ - |\(anonymous\)|.*\.(?:docx?|dvi|indd|pdf)$")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page |p\. ?)?(?:#|[ivx]{1,5})(?: ?(?:of|/) ?#)?\W*")
_BULLET = re.compile(r"[-*•‣◦▪●–\uf0b7\uf0a7] ")
_NUMBERED = re.compile(r"\(?(?:\d{1,2}(?:\.\d+)*|[a-z])[.)] ")
_FINISHED = re.compile(r"[.!?:][\"'”’)\]]*(?:<sup>[^<]*</sup>)?$")
_COMPOUND = re.compile(r"[^\W\d_]+-[^\W\d_]+")
_LINES_AT_AN_EDGE = 3


def read_pdf(data: bytes) -> Prose:
    title, pages = read_lines(data)
    if not any(pages):
        raise Unusable("it holds no text; if it is a scan, run OCR on it first")
    layout = _Layout(pages)
    lines = layout.without_running_heads()
    compounds = {word.lower() for line in lines for word in _COMPOUND.findall(line.html)}
    html = "".join(layout.html(block, compounds) for block in layout.blocks(lines))
    return Prose(None if _NO_TITLE.match(title) else title, blocks_of(html), has_pages=True)


class _Layout:
    def __init__(self, pages: list[list[Line]]) -> None:
        self._pages = pages
        sizes: Counter[float] = Counter()
        steps = defaultdict(list)
        for page in pages:
            for line, below in itertools.pairwise([*page, None]):
                sizes[line.size] += len(line.html)  # type: ignore[union-attr]
                if line and below and below.size == line.size and line.y - below.y > line.size / 2:
                    steps[line.size].append(round(line.y - below.y))
        self._body = sizes.most_common(1)[0][0]
        # The usual distance between the lines of a paragraph, by the size of their type.
        self._leading = {s: min(statistics.mode(all_), 2.4 * s) for s, all_ in steps.items()}
        self._larger = sorted((size for size in sizes if size > 1.1 * self._body), reverse=True)

    def without_running_heads(self) -> list[Line]:
        """A page number, or a line that stands apart at the same height on several pages."""
        edges = [line for page in self._pages for line in self._at_the_edges(page)]
        seen = Counter(key for key, _ in {(_running_key(line), line.page) for line in edges})
        running = {
            line
            for line in edges
            if seen[key := _running_key(line)] > 1 or _PAGE_NUMBER.fullmatch(key[0])
        }
        # A numbered heading may open each page, and a short document may repeat all its text.
        running -= {line for line in running if line.size > 1.25 * self._body}
        lines = [line for page in self._pages for line in page]
        return [line for line in lines if line not in running] or lines

    def _at_the_edges(self, page: list[Line]) -> Iterator[Line]:
        downward = sorted(page, key=lambda line: -line.y)
        for lines in (downward, downward[::-1]):
            pairs = itertools.pairwise(lines[: _LINES_AT_AN_EDGE + 1])
            for count, (line, inner) in enumerate(pairs, 1):
                step = abs(line.y - inner.y)
                if step > 1.3 * self._step(self._body) or (step > 2 and line.size != inner.size):
                    yield from (line for line in lines[:count] if line.in_a_margin)
                    break
            if lines and lines[0].in_a_margin and not _FINISHED.search(lines[0].html):
                yield from (line for line in lines[:1] if len(line.cells) < 2)

    def _step(self, size: float) -> float:
        return self._leading.get(size, 1.2 * size)

    def blocks(self, lines: list[Line]) -> list[list[Line]]:
        blocks: list[list[Line]] = []
        # The body's last paragraph, which may go on after footnotes, a caption or a running head.
        body: list[Line] = []
        block = body
        for line in lines:
            if not (block and self._continues(block, line)):
                if body and _turns(body[-1], line) and self._continues(body, line):
                    block = body
                else:
                    blocks.append(block := [])
                    body = block if line.size >= self._body else body
            block.append(line)
        return blocks

    def _continues(self, block: list[Line], line: Line) -> bool:
        last = block[-1]
        if len(last.cells) > 1 or len(line.cells) > 1:
            return len(last.cells) == len(line.cells)
        is_open, is_lower = not _FINISHED.search(last.html), line.html[0].islower()
        if abs(last.size - line.size) > 0.6 or _BULLET.match(line.html):
            return False
        if _NUMBERED.match(line.html) and (not is_open or _NUMBERED.match(block[0].html)):
            return False
        if not _turns(last, line) and last.y - line.y > 1.3 * self._step(line.size):
            return is_open and is_lower
        is_mid_phrase = last.html.endswith((HYPHEN, ",")) or last.html.split()[-1] in STOP_WORDS
        if is_open and (is_lower or is_mid_phrase):
            return True
        return last.is_bold == line.is_bold and (last.size in self._larger or self._is_full(last))

    def _is_full(self, line: Line) -> bool:
        """Whether it nearly reaches the edge of its column."""
        column = [
            other.right
            for other in self._pages[line.page - 1]
            if abs(other.left - line.left) < 4 * line.size
            and abs(other.y - line.y) < 12 * line.size
            and other.size == line.size
        ]
        reach = line.right - line.left
        return reach > 8 * line.size and reach > 0.7 * (max(column) - line.left)

    def html(self, block: list[Line], compounds: set[str]) -> str:
        first = block[0]
        if len(first.cells) > 1:
            rows = (f"<tr {AT}={row.page}>{_cells(row)}" for row in block)
            return f"<table data-dream-header=likely>{''.join(rows)}</table>"
        text = _joined(block, compounds)
        tag = "p"
        if len(block) <= 3 and len(text) <= 200 and not text.endswith((".", ",")):
            if first.size in self._larger:
                tag = f"h{min(self._larger.index(first.size) + 1, 5)}"
            elif all(line.is_bold for line in block):
                tag = "h6"
        if bullet := _BULLET.match(text):
            tag, text = "li", text[bullet.end() :]
        return f"<{tag} {AT}={first.page}>{text}</{tag}>"


def _running_key(line: Line) -> tuple[str, int]:
    return re.sub(r"\d+", "#", line.html), round(line.y / 6)


def _turns(last: Line, line: Line) -> bool:
    """Whether `line` is on a later page, or in the next column."""
    return line.page > last.page or line.y > last.y + line.size


def _cells(row: Line) -> str:
    return "".join(f"<td><b>{cell}</b>" if row.is_bold else f"<td>{cell}" for cell in row.cells)


def _joined(block: list[Line], compounds: set[str]) -> str:
    """A hyphen at a line's end goes, unless the document has it in that word elsewhere."""
    text = [block[0].html]
    for last, line in itertools.pairwise(block):
        space, rest = "\n" * (line.page - last.page) or " ", line.html
        if broken := re.search(rf"(\w+)[-{HYPHEN}]$", text[-1][-40:]):
            end, _, rest = rest.partition(" ")
            word = _COMPOUND.match(f"{broken[1]}-{end}")
            stays = not (word and end[0].islower()) or word[0].lower() in compounds
            text[-1] = text[-1][:-1] + "-" * stays + end
        text += [space, rest] if rest else [space[: line.page > last.page] + text.pop()]
    return "".join(text).replace(HYPHEN, escape("-"))
