"""What a claim is held against: the facts and the tables of some sentences."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, groupby

from dream.figures.dates import Date
from dream.figures.facts import Fact, prose_facts
from dream.figures.records import Record, runs_of_records
from dream.tables import Row
from dream.text.cover import Terms, terms, word_count
from dream.text.evidence import MOST_ROWS, document_key

_NAME_WORDS = 4


class Source:
    """Sentences in their documents' order. They are read only once a claim needs them."""

    def __init__(self, sentences: Sequence[Row], *, is_whole: bool) -> None:
        self.sentences, self._is_whole = sentences, is_whole

    @cached_property
    def terms(self) -> Terms:
        parts = (s.get(part) for s in self.sentences for part in ("title", "heading", "text"))
        return terms(" ".join(dict.fromkeys(filter(None, parts))))

    @cached_property
    def facts(self) -> list[Fact]:
        found = [fact for run in self._runs for record in run for fact in record.facts]
        in_rows = {fact.line for fact in found}
        said: set[str | None] = {None}
        for line, sentence in enumerate(self.sentences):
            above = [sentence.get("title"), sentence.get("heading")]
            for text in filter(lambda text: text not in said, above):
                found += prose_facts(text or "", line=line)
            said.update(above)
            if line not in in_rows:
                found += prose_facts(sentence["text"], terms(" ".join(filter(None, above))), line)
        return found

    @cached_property
    def quantities(self) -> list[Fact]:
        return [fact for fact in self.facts if not fact.is_date]

    @cached_property
    def dates(self) -> list[tuple[Fact, Date]]:
        return [(fact, fact.figure) for fact in self.facts if isinstance(fact.figure, Date)]

    @cached_property
    def is_puzzle(self) -> bool:
        """With so few figures, any way of combining them may be meant."""
        return len({fact.place for fact in self.facts}) < 4

    @cached_property
    def short_names(self) -> dict[str, Terms]:
        """The words of the row or column that "R&D" may stand for, or a surname."""
        records = [record for run in self._runs for record in run]
        found: dict[str, Terms] = {}
        for name in sorted({text for r in records for text in (r.label, *r.cells)}):
            own = [word for word in re.findall(r"[A-Za-z]+", name) if word != "and"][:_NAME_WORDS]
            for start, end in combinations(range(len(own) + 1), 2):
                initials = "".join(word[0] for word in own[start:end]).upper()
                found.setdefault(initials, terms(" ".join(own[start:end])))
        labels = {r.label for r in records if r.label.istitle() and "" not in r.cells}
        holders = Counter(word for label in labels for word in label.split())
        for label in (label for label in labels if word_count(label) < _NAME_WORDS):
            found |= {word: terms(label) for word in label.split() if holders[word] == 1}
        return {short: words for short, words in found.items() if len(short) > 1}

    @cached_property
    def tables(self) -> list[list[Record]]:
        """Those of which every row is here."""
        runs = (run for run in self._runs if len(run) > 1)
        return [run for run in runs if self._is_whole or self._has_all(run)]

    def _place(self, line: int) -> tuple[tuple[str, str], int]:
        return document_key(self.sentences[line]), self.sentences[line]["line"]

    def _has_all(self, run: list[Record]) -> bool:
        """An index gives a table whole, with the line above it, unless it is too long."""
        top, bottom = run[0].lines[0], run[-1].lines[0]
        (page, first), (_, last) = self._place(top), self._place(bottom)
        has_top = first == 0 or self._place(top - 1) == (page, first - 1)
        return has_top and last - first == bottom - top < MOST_ROWS

    @cached_property
    def _runs(self) -> list[list[Record]]:
        pages = groupby(enumerate(self.sentences), lambda pair: document_key(pair[1]))
        return [run for _, page in pages for run in runs_of_records(dict(page))]
