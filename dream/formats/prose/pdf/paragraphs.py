"""Lines joined into paragraphs and tables, across pages and past their running heads."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator

from dream.formats.prose.marks import BOXES
from dream.formats.prose.pdf.typeset import LINE_END, Word
from dream.formats.prose.tables import is_figure
from dream.formats.prose.tree import AT
from dream.text.words import STOP_WORDS

_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page |p\. ?)?(?:#|[ivx]{1,5})(?: ?(?:of|/) ?#)?\W*")
_BULLET = re.compile(r"[-*•‣◦▪●–] ")
_NUMBERED = re.compile(r"\(?(?:\d{1,2}(?:\.\d+)*|[a-z])[.)] |\d{1,2}(?:\.\d+)* (?=[A-Z])")
_FINISHED = re.compile(r"[.!?:][\"'”’)\]]*(?:<sup>[^<]*</sup>)?$")
_COMPOUND = re.compile(r"[^\W\d_]+-[^\W\d_]+")
_BROKEN_WORD = re.compile(rf"\b(\w++)-([{LINE_END}\n])([^\s<]+)")
_LINES_AT_AN_EDGE = 3
_MARGIN = 0.2


class Layout:
    def __init__(self, pages: list[list[Word]], heights: list[float]) -> None:
        self._pages, self._heights = pages, heights
        sizes: Counter[float] = Counter()
        steps = defaultdict(list)
        for page in pages:
            for line in page:
                sizes[line.size] += line.columns or len(line.text)
            for line, below in itertools.pairwise(line for line in page if not line.columns):
                if below.size == line.size and line.y - below.y > line.size / 2:
                    steps[line.size].append(round(line.y - below.y))
        self._body = sizes.most_common(1)[0][0]
        # The usual distance between the lines of a paragraph, by the size of their type.
        self._leading = {s: min(statistics.mode(all_), 2.4 * s) for s, all_ in steps.items()}
        self._larger = sorted((size for size in sizes if size > 1.1 * self._body), reverse=True)

    def html(self) -> str:
        """A hyphen at a line's end goes, unless the document has it in that word elsewhere."""

        def mended(broken: re.Match[str]) -> str:
            word = _COMPOUND.match(f"{broken[1]}-{broken[3]}")
            stays = not (word and broken[3][0].islower()) or word[0].lower() in compounds
            # A line feed leads to the next page.
            return broken[1] + "-" * stays + broken[3] + broken[2].strip(LINE_END)

        html = "".join(map(self._html, self._blocks(self._without_running_heads())))
        compounds = set(_COMPOUND.findall(html.lower()))
        return _BROKEN_WORD.sub(mended, html).replace(LINE_END, " ")

    def _without_running_heads(self) -> list[Word]:
        """A page number, or a line that stands apart at the same height on several pages."""
        edges = []
        for page, height in zip(self._pages, self._heights, strict=True):
            tables = {line.order for line in page if line.row > 1}
            own = (line for line in self._at_the_edges(page) if line.order not in tables)
            edges += [line for line in own if not _MARGIN < line.y % height / height < 1 - _MARGIN]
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

    def _at_the_edges(self, page: list[Word]) -> Iterator[Word]:
        downward = sorted(page, key=lambda line: -line.y)
        for lines in (downward, downward[::-1]):
            pairs = itertools.pairwise(lines[: _LINES_AT_AN_EDGE + 1])
            for count, (line, inner) in enumerate(pairs, 1):
                step = abs(line.y - inner.y)
                if step > 1.3 * self._step(self._body) or (step > 2 and line.size != inner.size):
                    yield from lines[:count]
                    break
            yield from (line for line in lines[:1] if not _FINISHED.search(line.text))

    def _step(self, size: float) -> float:
        return self._leading.get(size, 1.2 * size)

    def _blocks(self, lines: list[Word]) -> list[list[Word]]:
        blocks: list[list[Word]] = []
        # The body's last paragraph, which may go on after footnotes, a caption or a running head.
        body: list[Word] = []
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

    def _continues(self, block: list[Word], line: Word) -> bool:
        last = block[-1]
        if last.columns or line.columns:
            # A table goes on in the next page, unless that opens with a header of its own.
            is_alike = line.text == block[0].text or _has_figures(line) == _has_figures(last)
            goes_on = line.row > 0 or (_turns(last, line) and is_alike)
            return last.columns == line.columns and goes_on
        is_open, is_lower = not _FINISHED.search(last.text), line.text[0].islower()
        is_item = _BULLET.match(line.text) or any(box in line.text for box in BOXES)
        if is_item or last.text.endswith(BOXES) or line.page > last.page + 1:
            return False
        if line.is_field or last.is_field:
            is_label = not last.is_field and (is_open or last.text.endswith((":", "?")))
            return is_lower or (is_label and line.left < last.right and line.page == last.page)
        if abs(last.size - line.size) > 0.6:
            return False
        if _NUMBERED.match(line.text) and (not is_open or _NUMBERED.match(block[0].text)):
            return False
        if not _turns(last, line) and last.y - line.y > 1.3 * self._step(line.size):
            return is_open and is_lower
        is_mid_phrase = last.text.endswith(("-", ",")) or last.text.split()[-1] in STOP_WORDS
        if is_open and (is_lower or is_mid_phrase):
            return True
        return last.is_bold == line.is_bold and (last.size in self._larger or self._is_full(last))

    def _is_full(self, line: Word) -> bool:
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

    def _html(self, block: list[Word]) -> str:
        first, *others = block
        if first.columns:
            kept = [first, *(row for row in others if row.row or row.text != first.text)]
            rows = "".join(f"<tr {AT}={row.page}>{row.text}" for row in kept)
            return f"<table data-dream-header=likely>{rows}</table>"
        tag, text = "p", first.text
        for last, line in itertools.pairwise(block):
            text += ("\n" if line.page > last.page else LINE_END) + line.text
        if len(block) <= 3 and len(text) <= 200 and not (first.is_field or text[-1] in ".,"):
            if first.size in self._larger:
                tag = f"h{min(self._larger.index(first.size) + 1, 5)}"
            elif all(line.is_bold for line in block):
                tag = "h6"
        if bullet := _BULLET.match(text):
            tag, text = "li", text[bullet.end() :]
        return f"<{tag} {AT}={first.page}>{text}</{tag}>"


def _running_key(line: Word) -> tuple[str, int]:
    return re.sub(r"\d+", "#", line.text), round(line.y / 6)


def _turns(last: Word, line: Word) -> bool:
    """Whether `line` is on a later page, or in the next column."""
    return line.page > last.page or line.y > last.y + line.size


def _has_figures(row: Word) -> bool:
    return any(map(is_figure, re.split("<[^>]*>", row.text)))
