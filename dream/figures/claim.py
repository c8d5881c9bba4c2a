"""A sentence of a claim, and which facts of the source its words mean."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from dream.figures.dates import Date
from dream.figures.quantities import Quantity
from dream.figures.source import Fact, Source, prose_facts
from dream.text.cover import Terms, terms

NEGATION = re.compile(r"(?i)\b(?:not|never|no|neither|nor|cannot)\b(?! \w+ than)|n['’]t\b")
PRICE = terms("price cost fee")
# Prose is about the same thing if it has this share of the words around the claim's figure.
_SAME_THING = 0.6


class Finding(NamedTuple):
    # The characters of the claim that it is about.
    span: tuple[int, int]
    # What follows from the source, as a sentence for the judge, and a sentence that it rests on.
    working: str = ""
    line: int = 0
    # For a veto: the failing verdict, and what the source has instead.
    verdict: str | None = None
    against: Fact | None = None


class Claim:
    def __init__(self, text: str, source: Source, chosen: Collection[int]) -> None:
        """`chosen` are the sentences of `source` that were selected as evidence."""
        self.text, self.source, self.chosen = text, source, chosen
        self.terms, self.figures = terms(text), list(prose_facts(text))
        self.words = frozenset(term for term in self.terms if not term[0].isdigit())
        self.dates = [said.figure for said in self.figures if isinstance(said.figure, Date)]
        self.is_negated = bool(NEGATION.search(text))

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(rf"(?i)\b(?:{pattern})\b", self.text)

    def asks(self, cue: str) -> bool:
        """Whether it has such a word, other than the "than" of a bound."""
        bounds = {said.figure.start - len("than ") for said in self.figures}
        found = re.finditer(rf"(?i)\b(?:{cue})\b", self.text)
        return any(word[0] != "than" or word.start() not in bounds for word in found)

    def is_dated_as(self, fact: Fact) -> bool:
        return not (fact.when and self.dates) or any(map(fact.when.meets, self.dates))

    def named(self, facts: Iterable[Fact], words: Terms | None = None) -> list[Fact]:
        """Those that its `words` may mean, the likeliest first.

        "Revenue" does not mean "Services revenue" where a row is called just that.
        """
        said = self.terms if words is None else words
        facts = [fact for fact in facts if fact.line in self.chosen or fact.about & said]
        whole = {fact.near for fact in facts if fact.is_cell and fact.near <= said}

        def is_outdone(fact: Fact) -> bool:
            held = fact.near & said
            return held != fact.near and (not held or any(held <= other for other in whole))

        def distance(fact: Fact) -> float:
            held = len(fact.near & said) + len(fact.about & said) + (fact.line in self.chosen)
            unsaid = len(fact.near - said) / (2 if fact.is_cell else 100)
            return unsaid - held - self.is_dated_as(fact)

        kept = (f for f in facts if not f.is_cell or f.is_date or not is_outdone(f))
        return sorted(kept, key=distance)

    def is_same_thing(self, said: Fact, fact: Fact) -> bool:
        """Whether `fact` is a figure of what the claim's figure `said` is of."""
        own, figure = fact.figure, said.figure
        if said.when and fact.when and not said.when.meets(fact.when):
            return False
        if fact.is_cell:
            # A price or a count need not be named: its currency or noun says which cell is meant.
            is_implied = isinstance(figure, Quantity) and (
                fact.counts(figure) or bool(figure.unit.currency and PRICE & fact.near)
            )
            unsaid = fact.near - self.terms - terms((fact.column or "") * is_implied)
            return bool(fact.near & self.terms) and (not unsaid or said.near <= fact.about)
        if isinstance(figure, Quantity) and isinstance(own, Quantity):
            is_other_noun = figure.is_bare and terms(figure.noun) != terms(own.noun)
            if figure.unit.kind != own.unit.kind or is_other_noun:
                return False
        return len(said.near & fact.about) >= max(1, _SAME_THING * len(said.near))

    def fittest(self, said: Fact, facts: Sequence[Fact]) -> Fact:
        return max(facts, key=lambda fact: len(_fit(said, fact)))

    def better_owner(
        self, said: Fact, giving: Sequence[Fact], rivals: Sequence[Fact]
    ) -> Fact | None:
        """A rival that fits the claim wherever the facts `giving` its figure do, and further."""
        fits, given = {_fit(said, fact) for fact in giving}, set(giving)
        lines = {fact.line for fact in giving}
        is_count = isinstance(said.figure, Quantity) and said.figure.is_loose
        for rival in (fact for fact in rivals if fact not in given):
            is_better = all(fit < _fit(said, rival) for fit in fits)
            if rival.is_cell:
                # "Revenue" is the row of just that name, and not "Hardware revenue".
                is_part = all(fact.near - self.terms and fact.near > rival.near for fact in giving)
                is_better |= is_part and rival.near <= self.terms
                is_sure = is_better and (not is_count or rival.counts(amount(said)))
                is_sure = is_sure and all(_is_in_line(fact, rival, self.terms) for fact in giving)
            else:
                # In "gave $3 to A and $4 to B", the first clause has words that belong to both.
                own_words = said.near.difference(*fits)
                is_better |= lines == {rival.line} and frozenset() < rival.near <= own_words
                is_elsewhere = all(f.near - self.terms and f.name != rival.name for f in giving)
                is_sure = is_better and is_elsewhere and said.near <= rival.about and not is_count
            if is_sure:
                return rival
        return None


def _fit(said: Fact, fact: Fact) -> Terms:
    """The words around the claim's figure that also stand with `fact`."""
    shared = said.near & (fact.about if fact.is_cell else fact.near)
    if not (said.when and fact.when):
        return shared
    return shared - terms(said.when.text) | ({"when"} if said.when.meets(fact.when) else set())


def _is_in_line(fact: Fact, cell: Fact, said: Terms) -> bool:
    """Whether one could be taken for the other: it has its column, or one that is not named."""
    is_unnamed = not terms(fact.column or "") & said or bool(fact.when)
    return fact.is_cell and (fact.column == cell.column or is_unnamed)


def amount(fact: Fact) -> Quantity:
    assert isinstance(fact.figure, Quantity)
    return fact.figure


def shown(fact: Fact) -> str:
    """Its figure, and what that counts."""
    if isinstance(figure := fact.figure, Date):
        return figure.spelt()
    text = figure.like(figure.value) if figure.number < 0 else figure.text
    return text if figure.unit.kind else f"{text} {figure.noun}".strip()


def subject(fact: Fact) -> str:
    return f"{fact.name} in {fact.when.text}" if fact.when else fact.name


def restated(fact: Fact, also: str = "") -> str:
    """A cell as a sentence, or a clause of prose; with what else its figure comes to."""
    also = f" ({also})" if also else ""
    if fact.is_cell:
        return f"{subject(fact)} {'was' if fact.when else 'is'} {shown(fact)}{also}"
    before, after = fact.name[: fact.figure.end - fact.at], fact.name[fact.figure.end - fact.at :]
    ending = re.split(r"[,;] | and ", after)[0].split(" ")[:12]
    return f"{' '.join(before.split(' ')[-16:])}{also}{' '.join(ending)}"
