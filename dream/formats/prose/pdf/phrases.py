"""The words of a page as phrases, and those as bands of rows that stand in columns."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from dream.formats.prose.marks import BOXES
from dream.formats.prose.pdf.typeset import Word
from dream.formats.prose.tables import is_figure
from dream.text.words import STOP_WORDS

# What opens an item of a list, and what does so only before a sentence.
_OPENER = re.compile(r"[-*•‣◦▪●–]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z]|[ivx]+)[.)]")
_MARKER = re.compile(r"\d{1,2}(?:\.\d+)*|[☐☒]")
# The dots that lead the eye to a figure.
_LEADER = re.compile(r"(?: ?\.){5,}+")

Row = list[Word]


def overlap(one: Word, other: Word) -> bool:
    return one.left <= other.right and other.left <= one.right


def is_long(phrase: Word) -> bool:
    return phrase.text.count(" ") >= 3


def runs_on(above: Word, line: Word) -> bool:
    """Whether a sentence is cut between two lines."""
    return line.text[0].islower() or above.text.split()[-1] in STOP_WORDS


def merged(words: Sequence[Word]) -> Word:
    return max(words, key=lambda word: len(word.text))._replace(
        text=" ".join([word.text for word in words]),
        left=min(word.left for word in words),
        right=max(word.right for word in words),
        order=min(word.order for word in words),
        is_bold=all(word.is_bold for word in words),
        is_field=any(word.is_field for word in words),
    )


def with_fields(words: list[Word], fields: Iterable[Word]) -> list[Word]:
    """Each is read after the word that is nearest, and covers the blank that was printed for it."""
    for field in fields:
        under = [w for w in words if overlap(w, field) and abs(w.y - field.y) < w.size]
        words = [w for w in words if w.text.strip("_.") not in ("", *BOXES) or w not in under]
        distances = (abs(w.right - field.left) + 9 * abs(w.y - field.y) for w in words)
        _, near = min(zip(distances, words, strict=True), default=(0, field))
        words.append(field._replace(order=near.order + 0.5, size=near.size))
    return sorted(words, key=lambda word: word.order)


def phrases(words: list[Word]) -> list[Word]:
    """Words that follow each other on a line with no wide gap, as one word of HTML."""
    groups: list[Row] = []
    for word in words:
        if groups and _follows(groups[-1], word):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [phrase for phrase in map(_phrase, groups) if phrase.text]


def _follows(group: Row, word: Word) -> bool:
    last = group[-1]
    size = max(last.size, word.size)
    figures = is_figure(last.text) + is_figure(word.text)
    # Justified lines stretch the spaces that were typed. Figures, and a line's number, stand close.
    is_close = figures == 2 or (len(group) == 1 and last.text.isdecimal())
    widest = 0.45 if is_close else 1.6 if word.space == "typed" and not figures else 0.8
    is_near = abs(last.y - word.y) < 0.7 * size and -size < word.left - last.right < widest * size
    return is_near and not (last.is_field or word.is_field)


def _phrase(words: Row) -> Word:
    sizes = [word.size for word in words if word.text[0].isalpha()]
    size = max(statistics.multimode(sizes or [word.size for word in words]))
    y, html = next(word.y for word in words if word.size == size), ""
    for last, word in zip([words[0], *words], words, strict=False):
        is_apart = word.left - last.right > (0.4 if word.size == last.size else 0.15) * size
        opens_a_note = html.count("<") == 2 and last is words[0] and word.text.istitle()
        html += " " * bool(html and (word.space or is_apart or opens_a_note))
        is_script = word.size < 0.9 * size and abs(word.y - y) > 0.1 * size
        tag = "sup" if word.y > y else "sub"
        html += f"<{tag}>{escape(word.text)}</{tag}>" if is_script else escape(word.text, False)
    html = _LEADER.sub(" ", html.replace("</sup><sup>", "").replace("</sub><sub>", "")).strip()
    return merged(words)._replace(text=html, y=y, size=size)


def rows(phrases: list[Word]) -> list[Row]:
    """From the top down, each from left to right."""
    found: list[Row] = []
    for phrase in sorted(phrases, key=lambda phrase: -phrase.y):
        if not found or found[-1][0].y - phrase.y > 0.45 * max(phrase.size, found[-1][0].size):
            found.append([])
        found[-1].append(phrase)
    return [sorted(row, key=lambda phrase: phrase.left) for row in found]


def without_line_numbers(phrases: list[Word]) -> list[Word]:
    """They count evenly at a margin, and unlike numbers of rows or clauses they cut sentences."""
    lines, numbers = rows(phrases), set[Word]()
    texts = [max(row, key=lambda phrase: len(phrase.text)) for row in lines]
    for side in (0, -1):
        places = [n for n, row in enumerate(lines) if re.fullmatch(r"\d{1,5}", row[side].text)]
        places = [n for n in places if len(lines[n]) < 3 or all(map(is_long, lines[n][1:-1]))]
        counted = [lines[n][side] for n in places]
        steps = [int(b.text) - int(a.text) for a, b in itertools.pairwise(counted)]
        cut = [runs_on(texts[n - 1], texts[n]) for n in places if n and is_long(texts[n])]
        is_even = 2 * max(map(steps.count, (1, 5, 10))) > len(steps)
        if is_even and 6 * sum(cut) > len(cut):
            margin = statistics.median(number.right for number in counted)
            numbers |= {each for each in counted if abs(each.right - margin) < 2 * each.size}
    return [phrase for phrase in phrases if phrase not in numbers]


def flows(phrases: list[Word]) -> Iterator[list[Word]]:
    """Cut where drawing goes back up a long way, before or after prose: to the next column."""
    start = 0
    for at, (last, phrase) in enumerate(itertools.pairwise(phrases), 1):
        if phrase.y - last.y > 10 * phrase.size:
            sides = phrases[max(start, at - 10) : at], phrases[at : at + 10]
            if any(2 * sum(map(is_long, side)) > len(side) for side in sides):
                yield phrases[start:at]
                start = at
    yield phrases[start:]


def bands(lines: list[Row]) -> Iterator[list[Row]]:
    """Runs of rows that keep a gap open between their phrases. Any other row is alone."""
    band: list[Row] = []
    widest: Row = []
    for row in map(_with_openers, lines):
        if band:
            covered = [sum(overlap(phrase, other) for other in widest) for phrase in row]
            closes = min(covered) > 1 or max(covered) > max(2, len(widest) / 2)
            is_far = band[-1][0].y - row[0].y > 4 * row[0].size
            is_heading = row[0].size > 1.25 * widest[0].size
            if closes or is_far or is_heading or (len(row) > 1 and _ends_in_a_caption(band)):
                yield from _trimmed(band)
                band, widest = [], []
        if band or len(row) > 1:
            band.append(row)
            widest = max(row, widest, key=len)
        else:
            yield [row]
    yield from _trimmed(band)


def _ends_in_a_caption(band: list[Row]) -> bool:
    """In a lone phrase that stands further off than the rows before it."""
    if len(band) < 3 or len(band[-1]) > 1:
        return False
    *steps, last = (above[0].y - row[0].y for above, row in itertools.pairwise(band[-20:]))
    return last > 1.15 * max(steps)


def _trimmed(band: list[Row]) -> Iterator[list[Row]]:
    end = max((at for at, row in enumerate(band, 1) if len(row) > 1), default=0)
    while end < len(band) and not _ends_in_a_caption(band[: end + 1]):
        end += 1
    return filter(None, [band[:end], *([row] for row in band[end:])])


def _with_openers(row: Row) -> Row:
    """An item's mark and a currency's sign belong to what follows them, however far that is."""
    joined = row[:1]
    for last, phrase in itertools.pairwise(row):
        is_sentence = len(row) == 2 and (is_long(phrase) or phrase.is_bold)
        is_mark = _OPENER.fullmatch(last.text) or (is_sentence and _MARKER.fullmatch(last.text))
        if (is_mark and last is row[0]) or (last.text in "$€£" and phrase.text[0].isdigit()):
            joined[-1] = merged([joined[-1], phrase])
        else:
            joined.append(phrase)
    return joined
