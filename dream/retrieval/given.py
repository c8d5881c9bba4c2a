"""The texts that come with a claim: their sentences, and the ones worth a model's time."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import pyarrow as pa
from cachetools import LRUCache, cached

from dream.formats.sentences import sentence_spans
from dream.formats.spelling import visible_text
from dream.retrieval.first_pass import Candidate
from dream.retrieval.json_records import Line, json_records
from dream.retrieval.pipe_tables import is_pipe_row, row_texts
from dream.runtime.hashing import checksum, fingerprint
from dream.text.cover import Terms, covering, sentence_terms, shares, terms, weight_of, word_count
from dream.text.ticks import with_ticks_as_words

_BLOCK = re.compile(r"(?:\S[^\n]*+\n?[^\S\n]*+)++")
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
# As a prompt numbers the passages that it holds.
_PASSAGE_LABEL = re.compile(
    r"(?i)\[?((?:passage|document|source|context|chunk|excerpt) #?\d{1,3})(?:\]:?|:) ?(?=.)"
)
_MARKED_HEADING = re.compile(r"#{1,6} (.+)|\*\*([^*]+?):?\*\*:?")
_ITEM = re.compile(r"\s*(?:[-*+•‣◦▪–]\s|\(?(?:\d{1,2}|[a-z]|[ivx]{1,5})[.)]\s|[a-z])")
# By judgement.
_HEADING_WORDS = 8
_STEM_WORDS = 30
_TERMS_A_SENTENCE = 4
_WEAKEST_LEAD = 0.3
_SHORTLIST = 200
_PREPARED_CHARACTERS = 16_000_000


class GivenDocument:
    """Prepared once for all the claims that share it, in time that grows with its length."""

    def __init__(self, text: str, passages: Sequence[Mapping[str, Any]]) -> None:
        self.characters = len(text)
        self.sentences: list[Candidate] = []
        for passage in passages:
            own = text[passage["start"] : passage["end"]]
            title, lines = json_records(own) or ("", _lines(own))
            shared = {"page": passage["name"], "title": passage["title"] or title}
            self.sentences += [
                shared | line._asdict() | {"line": number, "text": clean}
                for number, line in enumerate(lines)
                if (clean := with_ticks_as_words(visible_text(line.text).strip(), end="."))
            ]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for position, sentence in enumerate(self.sentences):
            for term in sentence_terms(sentence):
                self._holders[term].append(position)
        self._words = sum(word_count(sentence["text"]) for sentence in self.sentences)

    def candidates(self, statement: str, count: int | None, words: int | None) -> list[Candidate]:
        """About `count` sentences; for a passage of so many `words`, with their neighbours."""
        everything = range(len(self.sentences))
        leads = list(everything) if count is None else self._leads(terms(statement), count)
        wanted = set(leads)
        if words and self._words <= 2 * words:
            wanted.update(everything)
        elif words:
            wanted.update(n for lead in leads for n in range(lead - 2, lead + 3) if n in everything)
        chosen = set(leads)
        return [self.sentences[n] | {"neighbour": n not in chosen} for n in sorted(wanted)]

    def _leads(self, claim: Terms, count: int) -> list[int]:
        """Those that together cover the claim, then those that each cover most of it."""
        held: dict[int, set[str]] = defaultdict(set)
        known = {term: self._holders[term] for term in claim if term in self._holders}
        for term, positions in known.items():
            for position in positions:
                held[position].add(term)
        if not held:
            return list(range(min(count, len(self.sentences))))
        weights = shares({term: len(found) for term, found in known.items()}, len(self.sentences))
        overlap = {position: weight_of(held[position], weights) for position in sorted(held)}
        ranked = heapq.nlargest(_SHORTLIST, overlap, key=overlap.__getitem__)
        pool = list(dict.fromkeys([*ranked, *sorted(found[0] for found in known.values())]))
        count = max(count, len(claim) // _TERMS_A_SENTENCE)
        leads = [pool[n] for n in covering(claim, [frozenset(held[p]) for p in pool], count)]
        seen = {self._wording(lead) for lead in leads}
        for position in ranked:
            if len(leads) >= count or overlap[position] < _WEAKEST_LEAD * overlap[ranked[0]]:
                break
            leads += [position] * (self._wording(position) not in seen)
            seen.add(self._wording(position))
        return leads

    def _wording(self, position: int) -> tuple[str | None, str]:
        return self.sentences[position]["heading"], self.sentences[position]["text"]


@cached(
    LRUCache(_PREPARED_CHARACTERS, lambda document: min(document.characters, _PREPARED_CHARACTERS)),
    key=lambda text, passages: fingerprint(checksum(text.as_buffer()), passages.as_py()),
    info=True,
)
def prepared(text: pa.StringScalar, passages: pa.ListScalar) -> GivenDocument:
    """Of a row's `given_evidence` and `given_passages`."""
    return GivenDocument(text.as_py(), passages.as_py())


def _lines(text: str) -> Iterator[Line]:
    """Sentences under their headings. An item of a list stands under the words that open it."""
    heading = stem = None
    for start, end, sentence, group in _spans(text):
        if group is not None:
            if sentence:
                yield Line(start, end, sentence, ", ".join(filter(None, (heading, group))) or None)
            continue
        before = text[max(0, start - 20) : start].rpartition("\n")
        opens_line = (bool(before[1]) or start < 20) and not any(map(str.isalpha, before[2]))
        if stem and opens_line and not _ITEM.match(before[2] + sentence):
            stem = None
        if label := _PASSAGE_LABEL.match(sentence):
            heading, stem, sentence = label[1], None, sentence[label.end() :]
            start = text.index(sentence[0], start + len(label[0].rstrip()))
        ends_line = not text[end : end + 20].partition("\n")[0].strip()
        if opens_line and ends_line and (title := _as_heading(sentence, before[2])):
            yield Line(start, end, sentence)
            heading, stem = title, None
            continue
        yield Line(start, end, sentence, stem or heading)
        if ends_line and sentence.endswith(":"):
            stem = " ".join(sentence[:-1].split()[-_STEM_WORDS:])


def _spans(text: str) -> Iterator[tuple[int, int, str, str | None]]:
    """Each sentence with its characters, and for a table's row the name of its group, or ""."""
    for block in _BLOCK.finditer(text):
        lines = _LINE.finditer(text, *block.span())
        for is_table, run in groupby(lines, lambda line: is_pipe_row(line[0])):
            own = list(run)
            if is_table:
                rows = row_texts([" ".join(line[0].split()) for line in own])
                for line, (row, group) in zip(own, rows, strict=True):
                    yield *line.span(), row, group or ""
            else:
                at = own[0].start()
                for start, end, sentence in sentence_spans(text[at : own[-1].end()]):
                    yield at + start, at + end, sentence, None


def _as_heading(line: str, marker: str) -> str | None:
    if marked := _MARKED_HEADING.fullmatch(line):
        return marked[1] or marked[2]
    is_bullet = bool(marker.strip()) and not any(map(str.isdigit, marker))
    is_title = line[-1].isalnum() and not line[0].islower() and ": " not in line
    return line if is_title and not is_bullet and word_count(line) <= _HEADING_WORDS else None
