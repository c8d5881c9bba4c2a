"""What follows from the figures that a claim names: sums, differences, shares and products."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, groupby, permutations, product

from dream.figures import units
from dream.figures.changes import CHANGE, changes
from dream.figures.claim import PRICE, WHOLES, Claim, amount, are_alike, row_words
from dream.figures.facts import Fact
from dream.figures.records import TOTAL
from dream.figures.results import Result, ranked, told
from dream.figures.times import spans
from dream.figures.units import Unit
from dream.text.cover import Terms, terms

# The words by which a claim asks for a kind of working.
TOGETHER = "together|combined|in total|altogether"
SUM = f"{TOGETHER}|total(?:l?ed|l?ing|s)?|in all|sum|overall|both|adds? up"
MORE = r"more|higher|larger|greater|above|ahead|exceed\w*"
LESS = "less|fewer|lower|below|behind|cheaper"
_LEFT = r"left|remain\w*|minus|less|net of|excluding"
_DIFFERENCE = f"{_LEFT}|{MORE}|{LESS}|than|difference|gap|margin of|over|saves?"
_OF = "|".join(f"(?<={part} )of" for part in ("%", "cent", "half", "most", "third", "quarter"))
_SHARE = f"{_OF}|share|ratio|proportion|percentage|rate|made up|accounted|(?:one|1) in"
_TIMES = "(?:times|twice|double) (?:as|the|more|that)|ratio"
_EACH = "each|per|every|apiece"
_ALWAYS, _NEVER = r"\w+", "(?!)"
CUES = f"{CHANGE}|{SUM}|{_DIFFERENCE}|{_EACH}|{_TIMES}|{_SHARE}"
_RANK = re.compile(r"(?i)rank|place|pos\w*|no\.?|#|id")
_MOST_OPERANDS = 10
_PERCENT = Unit(units.PERCENT)


def results(claim: Claim, said: Fact) -> list[Result]:
    """Those in the unit of `said`, the likeliest first."""
    figure, facts = amount(said), _operands(claim, said)
    dated = list(filter(claim.is_dated_as, facts))
    found = [*changes(claim, facts), *spans(claim, said), *_of_several(claim, said, facts)]
    for pair in combinations(dated, 2):
        found += _of_pair(claim, *pair) if are_alike(*pair) else ()
    for pair in permutations(dated[:_MOST_OPERANDS], 2):
        found += [*_percentages(claim, *pair), *_products(claim, figure.unit, *pair)]
    found += _of_rates(claim, said, dated)
    has_cells = claim.source.is_puzzle or any(fact.is_cell for fact in facts)
    is_money = has_cells and figure.unit.kind == units.MONEY
    suited = [r for r in found if figure.suits(r.unit) or (is_money and not r.unit.kind)]
    return ranked(claim, said, suited)


def _operands(claim: Claim, said: Fact) -> list[Fact]:
    """Of each kind of unit, the facts that the claim names most fully."""
    is_share = amount(said).unit == _PERCENT and claim.says("margin|share|proportion")
    words = claim.terms | WHOLES if is_share else claim.terms
    counted = (f for f in claim.source.quantities if f.is_cell or not amount(f).is_like_a_year)
    counted = (f for f in counted if amount(f).unit.kind != units.CLOCK)
    named = (next(same) for _, same in groupby(claim.named(counted, words), lambda f: f.place))
    kept: dict[Fact, str] = {}
    for fact in named:
        has_room = [*kept.values()].count(kind := amount(fact).unit.kind) < _MOST_OPERANDS
        if has_room and (claim.source.is_puzzle or _is_named(claim, said, fact, words)):
            kept[fact] = kind
    return list(kept)


def _is_named(claim: Claim, said: Fact, fact: Fact, words: Terms) -> bool:
    """A cell needs a third of its row's name, and its column's name or unit."""
    if not fact.is_cell:
        return bool(fact.about & claim.words)
    row, kind = row_words(fact), amount(fact).unit.kind
    column = fact.near - row
    is_implied = (kind and kind == amount(said).unit.kind) or (not kind and claim.says("in all"))
    has_column = not column or not column <= claim.unsaid(said, fact, words) or is_implied
    return bool(has_column and 3 * len(row & words) >= len(row) and fact.about & words)


@lru_cache(1 << 10)
def _is_total(fact: Fact) -> bool:
    return terms(fact.name) >= TOTAL


def _sum(claim: Claim, facts: Sequence[Fact]) -> Iterator[Result]:
    """A total is not added to its parts, and "total sales" asks for no sum of totals."""
    totals = 0 if claim.source.is_puzzle else sum(map(_is_total, facts))
    values = [amount(fact).value for fact in facts]
    cue = TOGETHER if totals else SUM
    if totals in (0, len(facts)) or min(values) < 0:
        sentence = f"{' plus '.join(map(told, facts))} is {{}} in total"
        cue += f"|{_LEFT}" * (min(values) < 0)
        yield Result(sum(values), amount(facts[0]).unit, sentence, tuple(facts), cue)


def _of_pair(claim: Claim, a: Fact, b: Fact) -> Iterator[Result]:
    pair = high, low = (a, b) if abs(amount(a).value) >= abs(amount(b).value) else (b, a)
    big, small, unit = amount(high).value, amount(low).value, amount(a).unit
    yield from _sum(claim, (a, b))
    more, less = f"{told(high)} is {{}} more than {told(low)}", f"{told(low)} is {{}} less than"
    left = f"{told(high)} minus {told(low)} leaves {{}}"
    is_left = claim.asks(r"left|remain\w*|minus|net of") or not claim.asks(_DIFFERENCE)
    yield Result(big - small, units.of_a_gap(unit), left if is_left else more, pair, _DIFFERENCE)
    if unit == _PERCENT:
        yield Result(big - small, unit, left, pair, _LEFT)
    if small:
        part, margin = f"{told(low)} is {{}} of {told(high)}", "|margin" * bool(high.near & WHOLES)
        yield Result(100 * small / big, _PERCENT, part, pair, _SHARE + margin)
        yield Result(100 * (big / small - 1), _PERCENT, more, pair, MORE)
        yield Result(100 * (1 - small / big), _PERCENT, f"{less} {told(high)}", pair, LESS)
        times = f"{told(high)} is {{}} as much as {told(low)}"
        yield Result(big / small, Unit(units.TIMES), times, pair, _TIMES)


def _of_several(claim: Claim, said: Fact, facts: Sequence[Fact]) -> Iterator[Result]:
    for group in _groups(claim, facts):
        values, unit = [amount(fact).value for fact in group], amount(group[0]).unit
        names = [*map(told, sorted(group, key=lambda fact: -amount(fact).value))]
        if claim.says(mean := "average[ds]?|mean|midpoint"):
            sentence = f"the average of {' and '.join(names)} is {{}}"
            yield Result(sum(values) / len(group), unit, sentence, group, mean)
        if len(group) > 2:
            yield from _sum(claim, group)
            for n, less in enumerate(group if len(group) == 3 else ()):
                kept = " plus ".join(told(fact) for fact in group if fact is not less)
                sentence = f"{kept} minus {told(less)} leaves {{}}"
                yield Result(sum(values) - 2 * values[n], unit, sentence, group, _LEFT)
            rest = 2 * max(values) - sum(values)
            yield Result(rest, unit, f"{' minus '.join(names)} leaves {{}}", group, _LEFT)


def _groups(claim: Claim, facts: Sequence[Fact]) -> list[tuple[Fact, ...]]:
    """Figures in one sentence, row or column; those named one by one; one thing over the years."""
    dated, groups = list(filter(claim.is_dated_as, facts)), []
    years = [date.first[0] for date in claim.dates] or [0]
    during = [f for f in facts if f.when and min(years) <= f.when.first[0] <= max(years)]
    for first in dated:
        alike = [f for f in dated if are_alike(f, first)]
        column = [f for f in alike if f.column == first.column]
        column = [f for f in column if not _is_total(f)] or column
        own = {f.near & claim.words: f for f in reversed(column) if f.near & claim.words}
        groups += [
            [f for f in alike if f.line == first.line and not _RANK.fullmatch(f.column or "")],
            [f for words, f in own.items() if not any(words < other for other in own)],
            column,
            [f for f in during if f.name == first.name and are_alike(f, first)],
        ]
    ordered = (tuple(sorted(group, key=lambda fact: fact.place)) for group in groups)
    return list(dict.fromkeys(group for group in ordered if len(group) > 1))


def _percentages(claim: Claim, whole: Fact, share: Fact) -> Iterator[Result]:
    """A discount needs no word of its own, if the claim names those who get it."""
    x, y, pair = amount(whole), amount(share), (whole, share)
    if y.unit == _PERCENT != x.unit:
        part = x.value * y.number / 100
        yield Result(part, x.unit, f"{told(share)} of {told(whole)} is {{}}", pair, _SHARE)
        less, more = (f"{told(whole)} {how} {told(share)} is {{}}" for how in ("less", "plus"))
        is_off = y.noun == "discount" or share.name.startswith(" off", y.end - share.at)
        is_off = is_off and 2 * len(share.near & claim.words) >= len(share.near)
        yield Result(x.value - part, x.unit, less, pair, _ALWAYS if is_off else r"off|discount\w*")
        yield Result(x.value + part, x.unit, more, pair, "tax|vat|tip|including")


def _products(claim: Claim, unit: Unit, a: Fact, b: Fact) -> Iterator[Result]:
    """Miles over miles an hour are taken to be in the claim's `unit`."""
    x, y, is_puzzle = amount(a), amount(b), claim.source.is_puzzle
    if not y.number or _PERCENT in (x.unit, y.unit, unit):
        return
    whole = x.number * x.scale * (x.unit if x.unit.kind == unit.kind else unit).size
    factor, is_in_unit = y.number * y.scale, x.unit.kind in ("", unit.kind)
    is_count = y.is_bare and not _is_rate(b) and (is_puzzle or not a.is_cell or a.line == b.line)
    is_times = is_in_unit and ((_is_rate(a) and is_count) or (y.per and y.unit.kind == units.TIMES))
    if is_times or is_puzzle:
        times = f"{told(a)} times {told(b)} is {{}} in total"
        cue = f"{SUM}|costs?|a day|daily" if is_times else _NEVER
        yield Result(whole * factor, unit, times, (a, b), cue)
    per = claim.says(rf"(?:{_EACH}) ((?:\w+ )?\w+)")
    is_per = per and terms(per[1]) & (b.near if b.is_cell else terms(f"{y.text} {y.noun}"))
    if is_per or b.is_tally or is_puzzle or (are_alike(a, b) and not unit.kind):
        cue = _ALWAYS if is_per and is_in_unit else "ratio|each|apiece"
        yield Result(whole / factor, unit, f"{told(a)} divided by {told(b)} is {{}}", (a, b), cue)


def _is_rate(fact: Fact) -> bool:
    is_each = re.search(rf"(?i)\b(?:{_EACH}|unit)\b", fact.name)
    return bool(amount(fact).per or is_each or (fact.is_cell and PRICE & fact.near))


def _of_rates(claim: Claim, said: Fact, facts: Sequence[Fact]) -> Iterator[Result]:
    """A rate over another period, or for so much as the claim itself supposes."""
    figure, rates = amount(said), list(filter(_is_rate, facts))
    period = figure.per or units.period_named(said.name)
    for rate in rates:
        own = amount(rate)
        if period and own.per and period.kind == own.per.kind == units.TIME and period != own.per:
            times = period.size / own.per.size
            times = round(times) if times > 1 else 1 / round(1 / times)
            named = units.PERIOD.search(claim.text, figure.end) or units.PERIOD.search(claim.text)
            sentence = f"{told(rate)} comes to {{}} {named[0].lower() if named else ''}"
            yield Result(own.value * times, own.unit, sentence, (rate,), _ALWAYS)
    given = [s for s in claim.figures if not s.is_date and s.place != said.place]
    for premise, percent in product(filter(claim.supposes, given), facts):
        for result in _percentages(claim, premise, percent):
            yield result._replace(operands=(percent,), premise=premise.figure.span)
    for premise, rate in product(given, rates):
        own, many = amount(rate), amount(premise)
        size = own.per.size if own.per and own.per.kind == many.unit.kind else int(many.is_bare)
        is_counted = own.per or terms(many.noun) & rate.about or said.near & rate.near
        if size and is_counted and not many.bound and (many.is_loose or claim.supposes(premise)):
            sentence = f"{told(rate)} for {many.text} {many.noun * many.is_bare} is {{}}"
            value = own.value * many.value / size
            yield Result(value, own.unit, sentence, (rate,), _ALWAYS, premise=many.span)
