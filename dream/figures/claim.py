"""A sentence of a claim, and which facts of the source its words mean."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from dream.figures import units
from dream.figures.dates import Date
from dream.figures.facts import Fact, prose_facts
from dream.figures.quantities import Quantity
from dream.figures.source import Source
from dream.labels import REFUTES
from dream.text.cover import Terms, terms

NEGATION = re.compile(r"(?i)\b(?:not|never|no|neither|nor|cannot)\b(?! \w+ than)|n['’]t\b")
PRICE = terms("price cost fee")
# Accounts put these in brackets, and prose gives them no minus.
OUTGOING = terms(
    "loss losses lost deficit used outflow expense expenditure cost spent spending paid payment"
    " purchase repurchase dividend depreciation"
)
# A share may be of these without saying so.
WHOLES = terms("total net revenue sales")
# Words that a claim may use for a row or column that is called by another of them.
_KIN = [
    *(PRICE, terms("revenue sales turnover"), terms("profit income earnings margin")),
    *(terms("headcount employees staff jobs workers"), terms("EPS share")),
    *map(terms, ("expense spending spent", "won win", "lost lose loss", "drew drawn draw")),
]
_SCALES = terms("thousand million billion percent")
_BREAK = re.compile(r"(?<!\d)[,;] |[,;] (?!\d)| (?:and|but|while|although|despite|because) ")
_THAN = re.compile(r"(?i)\b(?:\w+ than|above|below|over|exceed\w*) ")
_CAPITALISED = re.compile(r"\b[A-Z][\w&]+")
# What stands before a figure that is the user's own, or that of an example.
_SUPPOSED = re.compile(
    r"(?i)(?:^(?:(?:at|with|for|over|on) (?:an? |age )?|an? )?|\byour "
    r"|(?:^an?|\byour|\bfor an?) (?:\w+ ){1,2}(?:of|weighing|aged|worth) "
    r"|\b(?:if|since|because|as|when) your?\b[^,]*)$"
)
# Prose is about the same thing if it has this share of the words around the claim's figure.
_SAME_THING = 0.6


class Finding(NamedTuple):
    # The characters of the claim that it is about.
    span: tuple[int, int]
    # What follows from the source, as a sentence for the judge, and the sentences that it rests on.
    working: str = ""
    lines: Sequence[int] = ()
    # For a veto: the failing verdict, and what the source has instead.
    verdict: str | None = None
    against: Fact | None = None
    # Where the claim gives a figure of its own that goes into the working.
    premise: tuple[int, int] | None = None


class Claim:
    def __init__(self, text: str, source: Source, chosen: Collection[int], question: str) -> None:
        """`chosen` are the sentences of `source` that were selected as evidence."""
        self.text, self.source, self.chosen, self.question = text, source, chosen, question
        self.terms = self.translated(terms(text), text)
        self.figures = [f._replace(near=self.translated(f.near, f.name)) for f in prose_facts(text)]
        self.dates = [said.figure for said in self.figures if isinstance(said.figure, Date)]
        idle = terms(" ".join(date.text for date in self.dates)) | _SCALES
        self.words = frozenset(term for term in self.terms - idle if not term[0].isdigit())
        self.is_negated = bool(NEGATION.search(text))
        starts = {said.figure.start for said in self.figures if not said.is_date}
        self._unbounded = _THAN.sub(lambda m: " " * len(m[0]) if m.end() in starts else m[0], text)

    def translated(self, words: Terms, text: str) -> Terms:
        """The `words` of `text`, with the source's own for those that it lacks."""
        known = self.source.terms
        for kin in _KIN:
            if kin & words and kin & known and not kin & words & known:
                words = words - kin | kin & known
        for short in _CAPITALISED.findall(text):
            is_known = short.isupper() and frozenset() < terms(short) <= known
            if not is_known and (spelt := self.source.short_names.get(short.replace("&", ""))):
                words = words - terms(f"a {short}") | spelt
        return words

    def says(self, pattern: str) -> re.Match[str] | None:
        return _word_in(pattern, self.text)

    def asks(self, cue: str, said: Fact | None = None) -> bool:
        """Whether it, or the clause of `said`, has such a word, other than in a bound."""
        start, end = (said.at, said.at + len(said.name)) if said else (0, len(self.text))
        return _has(cue, self._unbounded[start:end])

    def denies(self, span: tuple[int, int]) -> bool:
        """Whether a "not" or an "except" stands in the same part of the sentence as `span`."""
        before, after = self.text[: span[0]], self.text[span[1] :]
        part = f"{_BREAK.split(before)[-1]} {_BREAK.split(after)[0]}"
        return bool(NEGATION.search(part)) or _has("except", part)

    def supposes(self, said: Fact) -> bool:
        """Whether the figure is the user's own, or that of an example."""
        return self.was_told(said) or bool(_SUPPOSED.search(self.text[: said.figure.start]))

    def was_told(self, said: Fact) -> bool:
        """Whether the user gave the figure, in a question about themselves."""
        is_given = frozenset() < terms(said.figure.text) <= terms(self.question)
        return is_given and _has("I|my|we|our", self.question)

    def is_dated_as(self, fact: Fact) -> bool:
        return not (fact.when and self.dates) or any(map(fact.when.meets, self.dates))

    def named(self, facts: Iterable[Fact], said: Terms) -> list[Fact]:
        """Those that the words `said` may mean, the likeliest first.

        "Revenue" does not mean "Services revenue" where a row is called just that.
        """
        facts = [fact for fact in facts if fact.line in self.chosen or fact.about & said]
        whole = {fact.near for fact in facts if fact.is_cell and fact.near <= said}

        def is_outdone(fact: Fact) -> bool:
            if not (held := fact.near & said):
                return bool(fact.near) and not terms(fact.name) & said
            return held != fact.near and any(held <= other < fact.near for other in whole)

        def distance(fact: Fact) -> float:
            held = len(fact.near & said) + len(fact.about & said) + (fact.line in self.chosen)
            unsaid = len(fact.near - said) / (2 if fact.is_cell else 100)
            return unsaid - held - self.is_dated_as(fact)

        kept = (f for f in facts if not f.is_cell or f.is_date or not is_outdone(f))
        return sorted(kept, key=distance)

    def counts(self, said: Fact, fact: Fact) -> bool:
        """Whether `fact` is a cell that holds the count `said`: "won 5" or "5 silver medals"."""
        figure = said.figure
        if not (isinstance(figure, Quantity) and figure.is_bare and fact.column):
            return False
        beside = " ".join([*self.text[: figure.start].split()[-1:], figure.noun])
        is_beside = frozenset() < terms(fact.column) <= self.translated(terms(beside), "")
        return fact.is_tally or is_beside

    def unsaid(self, said: Fact, cell: Fact, words: Terms) -> Terms:
        """What `words` lack of its name. A currency or a noun may say which column is meant."""
        is_money = isinstance(said.figure, Quantity) and said.figure.unit.kind == units.MONEY
        is_implied = cell.is_tally or (is_money and PRICE & terms(cell.column or ""))
        if cell.near <= WHOLES and _has("margin", self.text):
            return frozenset()
        return cell.near - words - terms((cell.column or "") * bool(is_implied))

    def is_same_thing(self, said: Fact, fact: Fact) -> bool:
        """Whether `fact` is a figure of what the claim's figure `said` is of."""
        own, figure = fact.figure, said.figure
        if said.when and fact.when and not said.when.meets(fact.when):
            return False
        if fact.is_cell:
            unsaid = self.unsaid(said, fact, self.terms)
            is_count = not fact.is_tally or self.counts(said, fact)
            is_named = not unsaid or said.near <= fact.about
            return bool(fact.near & self.terms) and is_count and is_named
        if isinstance(figure, Quantity) and isinstance(own, Quantity):
            is_other_noun = figure.is_bare and terms(figure.noun) != terms(own.noun)
            is_year = own.is_like_a_year and not figure.is_like_a_year
            if figure.unit.kind != own.unit.kind or is_other_noun or is_year:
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
                is_better |= is_part and bool(row_words(rival)) and rival.near <= self.terms
                is_sure = is_better and (not is_count or self.counts(said, rival))
                is_sure = is_sure and all(_is_in_line(fact, rival, self.terms) for fact in giving)
            else:
                # In "gave $3 to A and $4 to B", the first clause has words that belong to both.
                own_words = said.near.difference(*fits)
                is_better |= lines == {rival.line} and frozenset() < rival.near <= own_words
                is_elsewhere = all(
                    f.near - self.terms
                    and f.name != rival.name
                    and (f.line == rival.line or not said.near <= f.about)
                    for f in giving
                )
                is_sure = is_better and is_elsewhere and said.near <= rival.about and not is_count
            if is_sure:
                return rival
        return None


@lru_cache(1 << 10)
def _word_in(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?i)\b(?:{pattern})\b", text)


def _has(pattern: str, text: str) -> bool:
    return bool(_word_in(pattern, text))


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


def row_words(cell: Fact) -> Terms:
    return cell.near - terms(cell.column or "")


def amount(fact: Fact) -> Quantity:
    assert isinstance(fact.figure, Quantity)
    return fact.figure


def are_alike(a: Fact, b: Fact) -> bool:
    """Whether they can be added. Accounts give their currency only in some rows."""
    x, y = amount(a), amount(b)
    is_in_line = a.is_cell and b.is_cell and (a.column == b.column or bool(a.when and b.when))
    if (x.noun == "per") != (y.noun == "per"):
        return False
    return x.suits(y.unit) or (is_in_line and {x.unit.kind, y.unit.kind} == {"", units.MONEY})


def refuted(said: Fact, rival: Fact) -> Finding:
    return Finding(said.figure.span, restated(rival) * rival.is_cell, [rival.line], REFUTES, rival)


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
