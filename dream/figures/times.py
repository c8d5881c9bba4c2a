"""Holds a claim's dates and weekdays against the source's, and finds the time between two."""

import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import combinations, combinations_with_replacement

from dream.figures import units
from dream.figures.claim import Claim, Finding, amount, refuted, restated, shown
from dream.figures.dates import Date
from dream.figures.facts import Fact
from dream.figures.results import Result, escaped, told
from dream.figures.units import Unit
from dream.labels import NOT_ENOUGH_INFO, REFUTES
from dream.text.cover import terms

_SPAN = (
    "after|before|later|earlier|between|for|lasts?|lasted|takes?|took|long|old|aged?|lived|turned"
    "|within|years|hours|minutes|runs?"
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_RELATIVE = re.compile(r"(?i)\b(before|prior to|after|since|by|until|than)(?: [a-z]+){0,4} $")
_MOST_DATES = 10
_TIME = Unit(units.TIME)


def check_date(claim: Claim, said: Fact) -> Finding:
    date, facts = said.figure, claim.source.dates
    assert isinstance(date, Date)
    giving = [fact for fact, own in facts if date.holds(own) or (own.is_long and own.holds(date))]
    named = claim.named((fact for fact, own in facts if not own.meets(date)), said.near)
    rivals = [fact for fact in named if claim.is_same_thing(said, fact)]
    if relation := _RELATIVE.search(claim.text[: date.start]):
        own = rivals[0].figure if rivals and not giving else None
        if not (isinstance(own, Date) and own.first[0] and date.first[0]):
            return Finding(date.span)
        side = "before" if own.first < date.first else "after"
        working = restated(rivals[0], f"{side} {date.text}") * (side == relation[1].lower())
        return Finding(date.span, working, [rivals[0].line])
    if not giving:
        is_denied = _is_in_a_month(said) and any(map(_is_in_a_month, rivals))
        if terms(date.text) <= claim.source.terms and not is_denied:
            return Finding(date.span)
        return refuted(said, rivals[0]) if rivals else Finding(date.span, verdict=NOT_ENOUGH_INFO)
    if owner := claim.better_owner(said, giving, [fact for fact in rivals if not fact.is_cell]):
        return refuted(said, owner)
    best = claim.fittest(said, giving)
    own = best.figure
    assert isinstance(own, Date)
    is_news = date.holds(own) and not (own.is_long or terms(date.text) <= terms(own.text))
    is_news = is_news and (date.is_day or len(giving) < 3) and own.first[0] >= bool(date.first[0])
    period = f"in {'the ' * bool(re.search('quarter|century|0.?s', date.text))}{date.text}"
    working = restated(best, own.spelt() * (not best.is_cell) if date.is_day else period)
    return Finding(date.span, working * (is_news and bool(best.near)), [best.line])


def _is_in_a_month(fact: Fact) -> bool:
    return isinstance(date := fact.figure, Date) and date.first[:2] == date.last[:2]


def check_weekday(claim: Claim) -> Iterator[Finding]:
    """Of the day that the claim gives, or else of the one that it speaks of."""
    if not (said := claim.says("|".join(_WEEKDAYS))):
        return
    days = {fact: own for fact, own in claim.source.dates if own.is_day and own.first[0]}
    given = [fact for fact in days if any(d.is_day and d.holds(days[fact]) for d in claim.dates)]
    spoken = [fact for fact in claim.named(days, claim.terms) if fact.near & claim.words]
    for fact in (given if claim.dates else spoken)[:1]:
        weekday = _WEEKDAYS[days[fact].day.weekday()]
        is_only = not claim.dates and len(spoken) == 1 and len(claim.words - fact.about) < 3
        is_sure = len(claim.dates) == 1 or (is_only and not terms(said[0]) <= claim.source.terms)
        is_wrong = is_sure and weekday != said[0].title() and not claim.is_negated
        working = restated(fact, f"a {weekday}")
        yield Finding(said.span(), working, [fact.line], REFUTES if is_wrong else None)


def spans(claim: Claim, said: Fact) -> Iterator[Result]:
    if amount(said).unit.kind == units.TIME:
        yield from _between_dates(claim, said)
        yield from _between_hours(claim)


def _between_dates(claim: Claim, said: Fact) -> Iterator[Result]:
    """Whole years are counted as ages are; by the calendar, unless both days are known."""
    figure, dated = amount(said), {f: date for f, date in claim.source.dates if date.first[0]}
    found = [f for f in claim.named(dated, claim.terms) if f.about & claim.words or f.is_cell]
    named = {dated[fact].first: fact for fact in reversed((found or [*dated])[:_MOST_DATES])}
    for old, new in combinations_with_replacement([named[day] for day in sorted(named)], 2):
        a, b = dated[old], dated[new]
        if old is new and a.is_long:
            seconds = (a.last[0] - a.first[0]) * units.YEAR
            yield Result(seconds, _TIME, f"{_dated(old)} is {{}}", (old,), _SPAN)
        elif not a.meets(b):
            seconds = (b.day - a.day).days * units.DAY
            if figure.unit.size == units.YEAR and not figure.is_limit:
                end = b.day + timedelta(days=not claim.says("aged?|old|turned"))
                is_short = a.is_day and b.is_day and (end.month, end.day) < a.first[1:]
                seconds = (end.year - a.first[0] - is_short) * units.YEAR
            sentence = f"{_dated(new)} is {{}} after {_dated(old)}"
            if claim.says("before|earlier"):
                sentence = f"{_dated(old)} is {{}} before {_dated(new)}"
            yield Result(seconds, _TIME, sentence, (old, new), _SPAN)
            if old.place == new.place:
                sentence = f"{_dated(old)} is {{}}, with both days"
                yield Result(seconds + units.DAY, _TIME, sentence, (old,), _SPAN)


def _between_hours(claim: Claim) -> Iterator[Result]:
    """Of an hour that can be read in two ways, the first."""
    clocks = [f for f in claim.source.quantities if amount(f).unit.kind == units.CLOCK]
    named = claim.named({fact.place: fact for fact in reversed(clocks)}.values(), claim.terms)
    for old, new in combinations(sorted(named[:_MOST_DATES], key=lambda fact: fact.place), 2):
        minutes = amount(new).number - amount(old).number
        minutes %= 720 if minutes > -720 and amount(new).text[-1].isdigit() else 1440
        if old.line == new.line or not claim.says("lasts?|lasted|takes?|took|runs?|long"):
            sentence = f"from {told(old)} to {told(new)} is {{}}"
            yield Result(60 * minutes, _TIME, sentence, (old, new), _SPAN)


def _dated(fact: Fact) -> str:
    return escaped(f"{fact.column} {shown(fact)}") if fact.column else told(fact)
