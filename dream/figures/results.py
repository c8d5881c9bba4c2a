"""A result that was worked out from facts, and how well it answers a figure of the claim."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from dream.figures.claim import Claim, amount, shown, subject
from dream.figures.facts import Fact
from dream.figures.units import Unit
from dream.text.cover import Terms, terms

# Results are tried until a random figure would have about this chance of meeting one.
_CHANCE = 0.03
# So many that the claim asks for are tried, however short its figure.
_ASKED = 2
# Among more figures than this, which sentences a claim combines is only a guess.
_FEW_FIGURES = 30


class Result(NamedTuple):
    value: float
    unit: Unit
    # With {} where the value goes.
    sentence: str
    operands: tuple[Fact, ...]
    # The words by which a claim asks for it.
    cue: str
    # Of a change, the words for its direction and those for the other.
    ways: tuple[str, ...] = ()
    # Where the claim gives a figure of its own that goes into it.
    premise: tuple[int, int] | None = None


def tries(said: Fact) -> int:
    """The more digits a figure has, the more may be tried without meeting it by chance."""
    figure = amount(said)
    return int(_CHANCE * abs(figure.number) / figure.slack) if figure.slack else 0


def ranked(claim: Claim, said: Fact, found: Sequence[Result]) -> list[Result]:
    """Those that the claim asks for first, and among them those that it names most fully."""

    def distance(result: Result) -> tuple[float, ...]:
        held, unsaid = _fit(claim, said, result, claim.terms)
        unnamed = sum(not fact.near & claim.terms for fact in result.operands)
        off = len(unsaid) / 2 + unnamed - len(held) - len(held & said.near)
        off -= len({fact.line for fact in result.operands if not fact.is_cell}) == 1
        dated = sum(map(claim.is_dated_as, result.operands)) / len(result.operands)
        is_open = not is_meant(claim, said, result)
        return not claim.asks(result.cue, said), not claim.asks(result.cue), is_open, off, -dated

    return sorted(found, key=distance)


def is_meant(claim: Claim, said: Fact, result: Result) -> bool:
    """Whether the claim names both the working and each thing that goes into it, and no more."""
    first, *others = facts = result.operands
    if not claim.asks(result.cue, said):
        return False
    if first.is_date:
        named = [claim.words & (terms(fact.column or "") or fact.near) for fact in facts]
        is_age = claim.says("aged?|old|lived") and terms("born") <= first.near
        is_apart = others and len(facts) == len(set(named))
        return bool(is_apart and named[1] and (named[0] or is_age))
    if all(fact.is_cell for fact in facts):
        return not _fit(claim, said, result, claim.terms)[1]
    words = (said.near & claim.words or claim.words) & claim.source.terms
    held = words & frozenset().union(*(fact.about for fact in facts))
    is_together = result.ways or len({fact.line for fact in facts}) == 1
    is_plain = is_together or len(claim.source.quantities) <= _FEW_FIGURES
    return bool(is_plain) and 2 * len(held) >= len(words) and all(f.about & words for f in facts)


def candidates(claim: Claim, said: Fact, found: Sequence[Result]) -> list[Result]:
    """Of `ranked` results, those that the figure may be. "Online sales" rules out "Sales"."""
    asked = [result for result in found if claim.asks(result.cue)]
    tried = [*asked[:_ASKED], *found[: tries(said)]]
    if not (asked and is_meant(claim, said, best := asked[0])):
        return tried
    held, unsaid = _fit(claim, said, best, said.near)

    def is_outdone(result: Result) -> bool:
        has, lacks = _fit(claim, said, result, said.near)
        is_worse = lacks > unsaid or (has < held and lacks == unsaid)
        return is_worse and result.cue == best.cue and best.operands[0].is_cell

    return [result for result in tried if claim.asks(result.cue) and not is_outdone(result)]


def _fit(claim: Claim, said: Fact, result: Result, words: Terms) -> tuple[Terms, Terms]:
    """Those of the `words` that name its operands, and what they lack of its cells' names."""
    cells = (claim.unsaid(said, fact, words) for fact in result.operands if fact.is_cell)
    return words & frozenset().union(*(f.near for f in result.operands)), frozenset().union(*cells)


def escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


@lru_cache(1 << 10)
def told(fact: Fact) -> str:
    """A figure with a few words that say whose it is."""
    if fact.is_cell:
        return escaped(f"{subject(fact)} ({shown(fact)})")
    start, end = (at - fact.at for at in fact.figure[:2])
    after = re.split(r"[,;.](?!\d)| and ", fact.name[end:])[0].split()[:3]
    before = [] if after else fact.name[:start].split()[-5:]
    return escaped(" ".join([fact.figure.text, *after]) + f" ({' '.join(before)})" * bool(before))
