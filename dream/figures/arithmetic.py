"""What follows from the figures that a claim names: changes, sums, shares and spans of time."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, groupby, permutations
from typing import NamedTuple

from dream.figures import units
from dream.figures.claim import Claim, Finding, amount, shown, subject
from dream.figures.quantities import Quantity
from dream.figures.source import Fact
from dream.figures.units import Unit
from dream.labels import REFUTES
from dream.text.cover import terms

RISE = r"r[io]sen?|rises|gr[eo]wn?|growth|increas\w+|up(?= by| from| \W?\d)|jumped|doubled"
FALL = r"f[ae]ll(?:en|s)?|drop\w*|decreas\w+|declin\w+|down|reduc\w+|shr[au]nk|halved|cut"
# The words by which a claim asks for a kind of working.
_CHANGE = f"{RISE}|{FALL}|changed?"
SUM = "total(?:l?ed|l?ing|s)?|together|combined|in all|altogether|sum|overall|both"
_DIFFERENCE = r"than|difference|gap|left|remain\w*|exceed\w*"
_OF = "|".join(f"(?<={part} )of" for part in ("%", "cent", "half", "most", "third", "quarter"))
_SHARE = f"{_OF}|share|margin|ratio|proportion|percentage|rate|made up|accounted"
_MEAN = "average[ds]?|mean"
PRODUCT = "each|per|every|apiece|ratio"
_SPAN = r"after|before|later|earlier|between|for|lasted|took|old|aged?|lived|turned|within|years"
CUES = f"{_CHANGE}|{SUM}|{_DIFFERENCE}"
_FROM = re.compile(r"(?i)\b(?:from|compared (?:to|with)|against|versus)(?: \w+)? $")
_MOST_OPERANDS = 10
_PERCENT = Unit(units.PERCENT)


class Result(NamedTuple):
    value: float
    unit: Unit
    # With {} where the value goes.
    sentence: str
    operands: tuple[Fact, ...]
    cue: str


def results(claim: Claim, said: Quantity) -> list[Result]:
    """Those in the unit of `said`, from the facts that the claim names most fully first."""
    counted = (f for f in claim.source.quantities if f.is_cell or not amount(f).is_like_a_year)
    named = claim.named(counted)[: 2 * _MOST_OPERANDS]
    facts = [next(readings) for _, readings in groupby(named, _place)][:_MOST_OPERANDS]
    found = [result for pair in combinations(facts, 2) for result in _of_pair(claim, *pair)]
    found += _of_several(claim, facts)
    for pair in permutations(filter(claim.is_dated_as, facts), 2):
        found += _products(said, *pair)
    if said.unit.kind == units.TIME:
        found += _spans(claim, said)
    suited = [r for r in found if said.suits(r.unit) or (not r.unit.kind and said.unit.currency)]
    if not claim.source.is_puzzle:
        suited = [r for r in suited if all(f.about & claim.words for f in r.operands)]
    return sorted(suited, key=lambda result: _distance(claim, result))


def _place(fact: Fact) -> tuple[int, int]:
    return fact.line, fact.figure.start


def _distance(claim: Claim, result: Result) -> tuple[float, ...]:
    near = frozenset().union(*(fact.near for fact in result.operands))
    unsaid = sum(len(f.near - claim.terms) for f in result.operands if f.is_cell)
    unnamed = sum(not fact.near & claim.terms for fact in result.operands)
    dated = sum(map(claim.is_dated_as, result.operands))
    return not claim.asks(result.cue), unsaid / 2 + unnamed - len(near & claim.terms), -dated


def _quoted(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _told(fact: Fact) -> str:
    """A figure with a few words that say whose it is."""
    if fact.is_cell:
        return _quoted(f"{subject(fact)} ({shown(fact)})")
    start, end = (at - fact.at for at in fact.figure[:2])
    after = re.split(r"[,;.]| and ", fact.name[end:])[0].split()[:3]
    before = [] if after else fact.name[:start].split()[-5:]
    return _quoted(" ".join([fact.figure.text, *after]) + f" ({' '.join(before)})" * bool(before))


def _of_pair(claim: Claim, a: Fact, b: Fact) -> Iterator[Result]:
    x, y = amount(a), amount(b)
    if change := in_order(claim, a, b):
        yield from _changes(*change)
    if not (claim.is_dated_as(a) and claim.is_dated_as(b)) or units.CLOCK in (x.unit[0], y.unit[0]):
        return
    if x.suits(y.unit):
        high, low = (a, b) if abs(x.value) >= abs(y.value) else (b, a)
        big, small, pair = amount(high).value, amount(low).value, (high, low)
        yield Result(big + small, x.unit, f"{_told(a)} plus {_told(b)} is {{}} in total", pair, SUM)
        gap = Unit(units.POINTS) if x.unit == _PERCENT else x.unit._replace(zero=0)
        more = f"{_told(high)} is {{}} more than {_told(low)}"
        left = f"{_told(high)} minus {_told(low)} leaves {{}}"
        yield Result(big - small, gap, more if claim.says("than") else left, pair, _DIFFERENCE)
        if x.unit == _PERCENT:
            yield Result(big - small, x.unit, left, pair, r"left|remain\w*")
        if small:
            part, less = f"{_told(low)} is {{}} of {_told(high)}", f"{_told(low)} is {{}} less than"
            yield Result(100 * small / big, _PERCENT, part, pair, _SHARE)
            yield Result(100 * (big / small - 1), _PERCENT, more, pair, "than")
            yield Result(100 * (1 - small / big), _PERCENT, f"{less} {_told(high)}", pair, "than")
            times = f"{_told(high)} is {{}} as much as {_told(low)}"
            yield Result(
                big / small,
                Unit(units.TIMES),
                times,
                pair,
                "(?:times|twice|double) (?:as|the|more|that)",
            )


def _products(said: Quantity, a: Fact, b: Fact) -> Iterator[Result]:
    """Miles over miles an hour are taken to be in the claim's unit."""
    x, y = amount(a), amount(b)
    if y.unit == _PERCENT != x.unit:
        of = f"{_told(b)} of {_told(a)} is {{}}"
        yield Result(x.value * y.number / 100, x.unit, of, (a, b), _SHARE)
    elif y.number and _PERCENT not in (x.unit, y.unit) and said.unit != _PERCENT:
        size = x.unit.size if x.unit.kind == said.unit.kind else said.unit.size
        whole, factor = x.number * x.scale * size, y.number * y.scale
        times = f"{_told(a)} times {_told(b)} is {{}} in total"
        yield Result(whole * factor, said.unit, times, (a, b), PRODUCT)
        each = f"{_told(a)} divided by {_told(b)} is {{}}"
        yield Result(whole / factor, said.unit, each, (a, b), PRODUCT)


def in_order(claim: Claim, a: Fact, b: Fact) -> tuple[Fact, Fact] | None:
    """The earlier and the later, if they are one thing at two times that the claim may mean."""
    if not amount(a).suits(amount(b).unit) or a.is_cell != b.is_cell:
        return None
    shared = a.near & b.near & claim.words - terms(a.when.text if a.when else "")
    is_one = a.name == b.name if a.is_cell else a.line == b.line or shared
    if is_one and a.when and b.when and not a.when.meets(b.when):
        old, new = (a, b) if a.when.first < b.when.first else (b, a)
        dated = [claim.is_dated_as(old), claim.is_dated_as(new)]
        is_meant = all(dated) if len(claim.dates) > 1 else dated[1] or claim.says("from|since")
        return (old, new) if is_meant and any(dated) else None
    if not a.is_cell and a.line == b.line:
        for old, new in ((a, b), (b, a)):
            if _FROM.search(old.name[: old.figure.start - old.at]):
                return old, new
    return None


def _moved(old: Fact, new: Fact) -> tuple[str, str]:
    """Such as "Revenue rose" and "from 4 in 2023 to 6 in 2024"."""
    before, after = amount(old).value, amount(new).value
    verb = "rose" if after > before else "fell" if after < before else "did not change"
    # In prose, the words before the first figure, less a date at their start and a verb.
    first = min(old, new, key=_place)
    opening = re.sub(r".*\d,? ", "", first.name[: first.figure.start - first.at])
    named = re.split(rf"(?i)\b(?:{_CHANGE}|from|was|were|to)\b|of $", opening)[0].split()
    name = new.name if new.is_cell else " ".join(named[-8:]) or "it"
    ends = (f"{shown(f)} in {f.when.text}" if f.when else shown(f) for f in (old, new))
    return _quoted(f"{name} {verb}"), _quoted("from {} to {}".format(*ends))


def _changes(old: Fact, new: Fact) -> Iterator[Result]:
    (moved, ends), before, after = _moved(old, new), amount(old), amount(new)
    change, sentence, pair = abs(after.value - before.value), f"{moved} by {{}}, {ends}", (old, new)
    gap = Unit(units.POINTS) if after.unit == _PERCENT else after.unit._replace(zero=0)
    yield Result(change, gap, sentence, pair, _CHANGE)
    if before.value:
        yield Result(100 * change / abs(before.value), _PERCENT, sentence, pair, _CHANGE)
        times = after.value / before.value
        yield Result(times, Unit(units.TIMES), f"{moved} {ends}: {{}}", pair, _CHANGE)


def _of_several(claim: Claim, facts: Sequence[Fact]) -> Iterator[Result]:
    """Of the figures of a kind in one sentence, row or column, or in all that is named."""
    dated = list(filter(claim.is_dated_as, facts))
    groups = {
        tuple(f for f in dated if amount(f).suits(amount(first).unit) and is_with(f, first))
        for first in dated
        for is_with in (
            lambda f, g: f.line == g.line,
            lambda f, g: f.column == g.column,
            lambda f, g: f.column == g.column and f.near & claim.terms,
        )
    }
    for group in sorted((g for g in groups if len(g) > 1), key=lambda g: [*map(facts.index, g)]):
        values, unit = [amount(fact).value for fact in group], amount(group[0]).unit
        told = [*map(_told, sorted(group, key=lambda fact: -amount(fact).value))]
        mean = f"the average of {' and '.join(told)} is {{}}"
        yield Result(sum(values) / len(group), unit, mean, group, _MEAN)
        if len(group) > 2:
            yield Result(sum(values), unit, f"{' plus '.join(told)} is {{}} in total", group, SUM)
            for n, less in enumerate(group if len(group) == 3 else ()):
                kept = " plus ".join(_told(fact) for fact in group if fact is not less)
                sentence = f"{kept} minus {_told(less)} leaves {{}}"
                yield Result(sum(values) - 2 * values[n], unit, sentence, group, _DIFFERENCE)
            rest = 2 * max(values) - sum(values)
            yield Result(rest, unit, f"{' minus '.join(told)} leaves {{}}", group, _DIFFERENCE)


def _spans(claim: Claim, said: Quantity) -> Iterator[Result]:
    """Whole years are counted as ages are; by the calendar, unless both days are known."""
    dated = {fact: date for fact, date in claim.source.dates if date.first[0]}
    named = {dated[fact].first: fact for fact in reversed(claim.named(dated)[:_MOST_OPERANDS])}
    for old, new in combinations_with_replacement([named[day] for day in sorted(named)], 2):
        a, b = dated[old], dated[new]
        if old is new and a.is_long:
            seconds = (a.last[0] - a.first[0]) * units.YEAR
            yield Result(seconds, Unit(units.TIME), f"{_dated(old)} is {{}}", (old,), _SPAN)
        elif not a.meets(b):
            seconds = (b.day - a.day).days * units.DAY
            if said.unit.size == units.YEAR and not said.bound:
                is_short = a.is_day and b.is_day and b.first[1:] < a.first[1:]
                seconds = (b.first[0] - a.first[0] - is_short) * units.YEAR
            sentence = f"{_dated(new)} is {{}} after {_dated(old)}"
            yield Result(seconds, Unit(units.TIME), sentence, (old, new), _SPAN)


def _dated(fact: Fact) -> str:
    return _quoted(f"{fact.column} {shown(fact)}") if fact.column else _told(fact)


def direction(claim: Claim) -> Iterator[Finding]:
    """Whether the thing that it names in a table rose or fell."""
    rise, fall = claim.says(RISE), claim.says(FALL)
    if not (cue := rise or fall):
        return
    cells = claim.named(fact for fact in claim.source.quantities if fact.is_cell)[:_MOST_OPERANDS]
    changes = [pair for a, b in combinations(cells, 2) if (pair := in_order(claim, a, b))]
    if changes and len(changes[0][1].near - claim.terms) < len(changes[0][1].near) / 2:
        old, new = changes[0]
        before, after = amount(old).value, amount(new).value
        is_plain = not (rise and fall) and not claim.is_negated and min(before, after) > 0
        is_sure = is_plain and new.near <= claim.terms and len(claim.words - new.about) < 3
        verdict = REFUTES if is_sure and (after <= before if rise else after >= before) else None
        yield Finding(cue.span(), " ".join(_moved(old, new)).format(), new.line, verdict)
