"""The texts that come with a claim: their sentences, and the ones worth a model's time."""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
from cachetools import LRUCache, cached

from dream.formats.spelling import visible_text
from dream.retrieval.first_pass import Candidate
from dream.retrieval.json_records import json_records
from dream.retrieval.outline import outline
from dream.runtime.hashing import checksum, fingerprint
from dream.text.cover import Terms, covering, sentence_terms, shares, terms, weight_of, word_count
from dream.text.links import defined_term
from dream.text.ticks import with_ticks_as_words

# By judgement.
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
            title, lines = json_records(own) or ("", outline(own))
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
        defined = (defined_term(sentence["text"]) for sentence in self.sentences)
        # Where each term is first defined.
        self._definitions = {term: n for n, term in reversed(list(enumerate(defined))) if term}
        self._words = sum(word_count(sentence["text"]) for sentence in self.sentences)

    def candidates(self, statement: str, count: int | None, words: int | None) -> list[Candidate]:
        """About `count` sentences. For a passage of so many `words` they get their neighbours, and
        the definitions of their terms."""
        claim, everything = terms(statement), range(len(self.sentences))
        leads = list(everything) if count is None else self._leads(claim, count)
        wanted = set(leads)
        if words and self._words <= 2 * words:
            wanted.update(everything)
        elif words:
            wanted.update(n for lead in leads for n in range(lead - 2, lead + 3) if n in everything)
            said = " ".join(self.sentences[lead]["text"] for lead in leads)
            wanted.update(
                n
                for term, n in self._definitions.items()
                if term in said and claim & sentence_terms(self.sentences[n])
            )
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
