"""Holds each figure and date of a claim against the source: stated, derived, or neither."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from dream.figures import units
from dream.figures.arithmetic import CUES, FALL, PRODUCT, SUM, Result, results
from dream.figures.claim import Claim, Finding, amount, restated, shown
from dream.figures.dates import Date
from dream.figures.quantities import NEARLY, OVER, UNDER, Quantity
from dream.figures.source import Fact
from dream.labels import NOT_ENOUGH_INFO, REFUTES
from dream.text.cover import terms

_LOSS = rf"loss(?:es)?|lost|negative|minus|deficit|used|outflows?|expenses?|below|{FALL}"
_TOGETHER = "together|combined|in total|altogether"
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_RELATIVE = re.compile(r"(?i)\b(before|prior to|after|since|by|until|than)(?: [a-z]+){0,4} $")
# Results are tried until a random figure would have about this chance of meeting one.
_CHANCE = 0.03


def check_figures(claim: Claim) -> Iterator[Finding]:
    """Of a figure that can be read in two ways, the kinder reading holds."""
    for _, readings in groupby(claim.figures, lambda said: said.figure.start):
        found = [_date(claim, s) if s.is_date else _quantity(claim, s) for s in readings]
        best = min(found, key=lambda finding: (bool(finding.verdict), not finding.against))
        # "It does not cost $31" may well be true of a source that has no such figure.
        yield best._replace(verdict=None) if claim.is_negated or claim.says("except") else best
    if weekday := claim.says("|".join(_WEEKDAYS)):
        yield from _weekday(claim, weekday)


def _quantity(claim: Claim, said: Fact) -> Finding:
    figure = amount(said)
    facts = [fact for fact in claim.source.quantities if _is_alike(figure, fact)]
    named = claim.named(facts, said.near)
    rivals = [fact for fact in named if claim.is_same_thing(said, fact)]
    stating = [fact for fact in facts if _states(figure, amount(fact))]
    giving = stating or [fact for fact in named if _rounds(said, fact)]
    derived = results(claim, figure) if not giving or claim.says(CUES) else []
    asked = next((result for result in derived[:1] if _is_asked(claim, result)), None)
    if giving and not (asked and figure.rounds(asked.value)):
        return _given(claim, said, giving, rivals, asked)
    rival = min(rivals, key=lambda fact: amount(fact).number != figure.number, default=None)
    if figure.is_limit:
        return _bounded(claim, said, rival, asked, named)
    if result := _derivation(claim, figure, derived):
        return _worked(figure, result)
    if claim.says("your?") and (limit := next((f for f in named if amount(f).is_limit), None)):
        side = OVER if figure.value > amount(limit).value else UNDER
        working = f"your {figure.noun or 'amount'} is {side} {shown(limit)}"
        return Finding(figure.span, working * (figure.value != amount(limit).value), limit.line)
    if _may_be_meant(claim, figure, derived):
        return Finding(figure.span)
    if asked and not (
        figure.is_loose and figure.unit.kind in ("", units.TIMES) and not claim.source.is_puzzle
    ):
        return _worked(figure, asked)._replace(verdict=REFUTES)
    most_rows = max(map(len, claim.source.tables), default=0)
    may_count_rows = figure.is_bare and figure.noun and figure.number <= most_rows
    if rival and (rival.counts(figure) or not (may_count_rows or (figure.is_loose and most_rows))):
        return _refuted(said, rival)
    is_open = figure.is_loose or may_count_rows
    return Finding(figure.span, verdict=None if is_open else NOT_ENOUGH_INFO)


def _is_alike(said: Quantity, fact: Fact) -> bool:
    """A bare number may be in any unit, if it is in a cell or is the very number."""
    own = amount(fact)
    if said.unit.kind == own.unit.kind or (said.unit.kind and own.unit.kind):
        return said.unit.kind == own.unit.kind
    return said.number == own.number or (fact.is_cell and said.unit.kind in ("", units.MONEY))


def _states(said: Quantity, own: Quantity) -> bool:
    if said.is_bare or (own.is_bare and said.scale == 1):
        return abs(said.number) == abs(own.number) or said.value == own.value
    return math.isclose(abs(said.value), abs(own.value)) and not said.differs(own)


def _rounds(said: Fact, fact: Fact) -> bool:
    figure, own = amount(said), amount(fact)
    is_exact = (figure.is_loose and figure.is_bare) or figure.is_limit
    is_of_it = bool(said.near & fact.about) and not figure.differs(own)
    return is_of_it and not is_exact and figure.rounds(own.value)


def _given(
    claim: Claim, said: Fact, giving: list[Fact], rivals: list[Fact], asked: Result | None
) -> Finding:
    """The source has the figure. It must have it of the same thing, and with the same bound."""
    figure, best = amount(said), claim.fittest(said, giving)
    own = amount(best)
    if not figure.is_limit and (owner := claim.better_owner(said, giving, rivals)):
        return _refuted(said, owner)
    if all(_overstates(claim, said, fact) for fact in giving):
        return _refuted(said, best)
    if all(amount(fact).number < 0 < figure.number for fact in giving) and not claim.says(_LOSS):
        return _refuted(said, best)
    is_by = claim.text[: figure.start].endswith(" by ") and f"by {own.text}" not in best.name
    if asked and is_by and best in asked.operands and not figure.is_limit:
        return _worked(figure, asked)._replace(verdict=REFUTES)
    is_part = asked and asked.cue == SUM and best in asked.operands
    if asked and is_part and claim.says(_TOGETHER) and not best.about & terms(_TOGETHER):
        return _worked(figure, asked)._replace(verdict=REFUTES)
    if abs(own.number) != abs(figure.number):
        if (
            not (figure.bound or best.is_cell)
            and own.unit == figure.unit
            and own.scale == figure.scale
        ):
            rounded = restated(best).replace(own.text, figure.text)
            return Finding(figure.span, f"{own.text} rounds to {figure.text}. {rounded}", best.line)
        return Finding(figure.span, restated(best, _as_claimed(figure, own.value)), best.line)
    is_telling = (
        best.is_cell and not figure.is_loose and (best.when or own.scale != 1 or own.number < 0)
    )
    working = restated(best, "a loss" * (own.number < 0 and bool(claim.says("loss|lost"))))
    return Finding(figure.span, working if is_telling else "", best.line)


def _overstates(claim: Claim, said: Fact, fact: Fact) -> bool:
    """Whether it turns the source's bound around, or drops or changes its "per"."""
    figure, own = amount(said), amount(fact)
    if own.per and figure.per != own.per and (figure.per or own.per.kind != units.TIME):
        return said.near <= fact.about | terms("day week month year")
    is_turned = (figure.bound, own.bound) in ((OVER, UNDER), (OVER, NEARLY), (UNDER, OVER))
    is_dropped = own.bound == UNDER and not (figure.bound or claim.says("can|may|could|to|and"))
    return (is_turned or is_dropped) and said.near <= fact.about and not claim.says("between")


def _refuted(said: Fact, rival: Fact) -> Finding:
    return Finding(said.figure.span, restated(rival) * rival.is_cell, rival.line, REFUTES, rival)


def _bounded(
    claim: Claim, said: Fact, rival: Fact | None, asked: Result | None, named: list[Fact]
) -> Finding:
    """Some value always meets a bound, so only that of the very thing counts."""
    figure = amount(said)
    if asked and (not rival or len(asked.operands[0].near & claim.terms) > 1):
        if figure.allows(asked.value):
            return _worked(figure, asked)
        if not asked.operands[0].is_date:
            return _worked(figure, asked)._replace(verdict=REFUTES)
    if rival and figure.allows((own := amount(rival)).value) and not figure.differs(own):
        is_known = {own.bound, figure.bound} != {OVER, UNDER}
        working = restated(rival, _as_claimed(figure, own.value))
        return Finding(figure.span, working * is_known, rival.line)
    beside = [fact for fact in named if not rival or fact.about >= said.near & rival.about]
    may_hold = figure.is_loose or any(figure.allows(amount(fact).value) for fact in beside)
    if may_hold or (not rival and (named or claim.source.tables or figure.unit.kind == units.TIME)):
        return Finding(figure.span)
    return _refuted(said, rival) if rival else Finding(figure.span, verdict=NOT_ENOUGH_INFO)


def _is_asked(claim: Claim, result: Result) -> bool:
    """Whether the claim names both the working and each thing that goes into it."""
    first, *others = facts = result.operands
    if not claim.asks(result.cue) or result.cue == PRODUCT:
        return False
    if first.is_date:
        named = [claim.words & (terms(fact.column or "") or fact.near) for fact in facts]
        is_age = claim.says("aged?|old|lived") and terms("born") <= first.near
        return bool(others and named[1] and (named[0] or is_age))
    return all(f.near <= claim.terms if f.is_cell else f.about & claim.words for f in facts)


def _derivation(claim: Claim, said: Quantity, derived: Sequence[Result]) -> Result | None:
    """The more digits a figure has, the more results may be tried without meeting it by chance."""
    tries = int(_CHANCE * abs(said.number) / (said.slack or math.inf))
    asked = [result for result in derived if claim.asks(result.cue)]
    tried = derived if claim.source.is_puzzle else [*asked[:2], *derived[:tries]]
    return next((result for result in tried if said.rounds(result.value)), None)


def _may_be_meant(claim: Claim, said: Quantity, derived: Sequence[Result]) -> bool:
    """Whether the source may have it in a form that was not read, or in a table with no scale."""
    facts = claim.source.quantities
    is_read = any(abs(amount(fact).number) == abs(said.number) for fact in facts)
    if not is_read and terms(f"{abs(said.number):f}") <= claim.source.terms:
        return said.unit.kind != units.CLOCK
    unscaled = claim.named(f for f in facts if f.is_cell and f.when and amount(f).scale == 1)
    values = [amount(fact).value for fact in unscaled]
    values += [result.value for result in derived if result.operands[0] in unscaled]
    is_long = said.unit.kind in ("", units.MONEY) and abs(said.number) >= 20 * said.slack
    return is_long and any(said.rounds(value * scale) for value in values for scale in (1e3, 1e6))


def _as_claimed(said: Quantity, value: float) -> str:
    """`value` in the claim's words if it comes to that, and else only in the claim's unit."""
    if not said.allows(value):
        return said.like(value)
    if said.is_limit:
        limit = "half" if said.text.lower() in ("most", "majority") else said.text
        return f"{'more' if said.bound == OVER else 'less'} than {limit}"
    is_near = abs(abs(said.counted(value)) - abs(said.number)) <= abs(said.number) / 500
    return f"{said.bound} {said.text}".strip() if said.bound or is_near else f"about {said.text}"


def _worked(said: Quantity, result: Result) -> Finding:
    noun = said.noun if any(said.noun in fact.name for fact in result.operands) else ""
    working = result.sentence.format(f"{_as_claimed(said, result.value)} {noun}".strip())
    return Finding(said.span, working, result.operands[0].line)


def _date(claim: Claim, said: Fact) -> Finding:
    date, facts = said.figure, claim.source.dates
    assert isinstance(date, Date)
    giving = [fact for fact, own in facts if date.holds(own) or (own.is_long and own.holds(date))]
    named = claim.named((fact for fact, _ in facts), said.near)
    rivals = [fact for fact in named if claim.is_same_thing(said, fact)]
    if relation := _RELATIVE.search(claim.text[: date.start]):
        own = rivals[0].figure if rivals and not giving else None
        if not (isinstance(own, Date) and own.first[0] and date.first[0]):
            return Finding(date.span)
        side = "before" if own.first < date.first else "after"
        working = restated(rivals[0], f"{side} {date.text}") * (side == relation[1].lower())
        return Finding(date.span, working, rivals[0].line)
    if not giving:
        if terms(date.text) <= claim.source.terms and not (date.is_day and rivals):
            return Finding(date.span)
        return _refuted(said, rivals[0]) if rivals else Finding(date.span, verdict=NOT_ENOUGH_INFO)
    if owner := claim.better_owner(said, giving, [fact for fact in rivals if not fact.is_cell]):
        return _refuted(said, owner)
    best = claim.fittest(said, giving)
    own = best.figure
    assert isinstance(own, Date)
    is_news = date.holds(own) and not (own.is_long or terms(date.text) <= terms(own.text))
    is_news = is_news and (date.is_day or len(giving) < 3)
    period = f"in {'the ' * bool(re.search('quarter|century|0s', date.text))}{date.text}"
    working = restated(best, own.spelt() * (not best.is_cell) if date.is_day else period)
    return Finding(
        date.span, working * (is_news and own.first[0] >= bool(date.first[0])), best.line
    )


def _weekday(claim: Claim, said: re.Match[str]) -> Iterator[Finding]:
    """Of the day that the claim gives, or else of the one that it speaks of."""
    days = {fact: own for fact, own in claim.source.dates if own.is_day and own.first[0]}
    given = [fact for fact in days if any(d.is_day and d.holds(days[fact]) for d in claim.dates)]
    spoken = [fact for fact in claim.named(days)[:1] if fact.near & claim.words]
    for fact in given[:1] if claim.dates else spoken:
        weekday = _WEEKDAYS[days[fact].day.weekday()]
        is_wrong = len(claim.dates) == 1 and weekday != said[0].title() and not claim.is_negated
        working = restated(fact, f"a {weekday}")
        yield Finding(said.span(), working, fact.line, REFUTES if is_wrong else None)
