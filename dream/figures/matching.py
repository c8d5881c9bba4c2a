"""Holds each figure of a claim against the source: stated, derived, or neither."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from dream.figures import units
from dream.figures.arithmetic import CUES, LESS, MORE, SUM, TOGETHER, results
from dream.figures.changes import CHANGE, FALL
from dream.figures.claim import OUTGOING, Claim, Finding, amount, are_alike, refuted, restated
from dream.figures.facts import Fact
from dream.figures.quantities import NEARLY, OVER, UNDER, Quantity
from dream.figures.records import NEVER_SCALED, TOTAL
from dream.figures.results import Result, candidates, is_meant, tries
from dream.figures.times import check_date, check_weekday
from dream.labels import NOT_ENOUGH_INFO, REFUTES
from dream.text.cover import terms

# Around a figure that is the gap between two others.
_GAP_BEFORE = re.compile(
    rf"(?i)\b(?:by|(?<!ma[dk]e )(?<!makes )up|{CHANGE}|(?:{CHANGE}|margin|difference|gap) of) $"
)
_GAP_AFTER = re.compile(rf"(?i)(?: [a-z]+){{0,2}} (?:{MORE}|{LESS})\b| (?:{CHANGE})\b(?! from)")
_THRESHOLD = re.compile(r"(?:^|\b(?:on|for|[Aa]ll) )\w+s (?:over|above|under|below) $")
_GAP_NAME = re.compile(rf"(?i)\b(?:{CHANGE}|differen\w+|variance|margin|gap|vs)\b")


def check_figures(claim: Claim) -> Iterator[Finding]:
    """Of a figure that can be read in two ways, the kinder reading holds."""
    found = [
        min((_checked(claim, said) for said in readings), key=lambda pair: pair[0])[1]
        for _, readings in groupby(claim.figures, lambda said: said.figure.start)
    ]
    premises = {finding.premise for finding in found}
    for finding in found:
        # "It does not cost $31" may well be true of a source that has no such figure.
        is_date = any(date.span == finding.span for date in claim.dates)
        is_open = claim.denies(finding.span) or (is_date and claim.is_negated and finding.against)
        is_open = is_open or (finding.span in premises and finding.verdict == NOT_ENOUGH_INFO)
        yield finding._replace(verdict=None) if is_open else finding
    yield from check_weekday(claim)


def _checked(claim: Claim, said: Fact) -> tuple[int, Finding]:
    """With how harsh it is. A loose figure of which nothing is known gives way to a refutation."""
    finding = check_date(claim, said) if said.is_date else _quantity(claim, said)
    if finding.verdict:
        return 1 if finding.verdict == REFUTES else 3, finding
    return 2 * (not (finding.lines or said.is_date) and amount(said).is_loose), finding


def _quantity(claim: Claim, said: Fact) -> Finding:
    figure = amount(said)
    facts = [fact for fact in claim.source.quantities if _is_alike(said, fact)]
    named = claim.named(facts, said.near)
    rivals = [fact for fact in named if claim.is_same_thing(said, fact)]
    giving = [fact for fact in facts if _states(said, fact)] or _rounded(claim, said, named, facts)
    if figure.is_limit and giving and claim.better_owner(said, giving, rivals):
        giving, rivals = [], [fact for fact in rivals if fact not in giving]
    derived = results(claim, said) if not giving or claim.says(CUES) else []
    meant = next((result for result in derived[:1] if is_meant(claim, said, result)), None)
    if giving and not (meant and figure.rounds(meant.value)):
        return _given(claim, said, giving, rivals, meant)
    rival = min(rivals, key=lambda fact: amount(fact).number != figure.number, default=None)
    if figure.is_limit:
        return _bounded(claim, said, rival, meant, named)
    is_puzzle = claim.source.is_puzzle and figure.unit.kind != units.PERCENT
    is_puzzle = is_puzzle and (figure.is_bare or not rival or bool(claim.says("now|left")))
    for result in derived if is_puzzle else candidates(claim, said, derived):
        if figure.rounds(result.value):
            is_turned = [claim.asks(way, said) for way in result.ways] == [False, True]
            return _worked(claim, figure, result, REFUTES if is_turned else None)
    if own := _users_own(claim, said, rivals):
        return own
    if _may_be_meant(claim, figure, derived):
        return Finding(figure.span)
    if meant and not (rival and claim.text[: figure.start].endswith((" from ", " to "))):
        is_of_cells = meant.operands[0].is_cell
        is_sure = _is_gap(said) if is_of_cells else is_puzzle and figure.text.isdigit()
        if is_sure or not (figure.is_loose and figure.is_bare):
            return _worked(claim, figure, meant, REFUTES)
    most_rows = max(map(len, claim.source.tables), default=0)
    is_few = figure.is_loose or (figure.noun and figure.number in range(most_rows + 1))
    may_count_rows = most_rows and figure.is_bare and is_few
    if rival and (claim.counts(said, rival) or not may_count_rows):
        return refuted(said, rival)
    is_measured = facts and not figure.per and figure.unit.kind not in ("", *units.RELATIVE)
    is_open = (figure.is_loose and not is_measured) or may_count_rows
    return Finding(figure.span, verdict=None if is_open else NOT_ENOUGH_INFO)


def _is_alike(said: Fact, fact: Fact) -> bool:
    """A bare number may be in any unit, if it is in a cell or is the very number."""
    figure, own = amount(said), amount(fact)
    if figure.unit.kind == own.unit.kind or (figure.unit.kind and own.unit.kind):
        return figure.unit.kind == own.unit.kind
    is_same = figure.number == own.number and figure.unit.kind != units.POINTS
    is_same = is_same and bool(figure.is_bare or fact.is_cell or said.near & fact.about)
    return is_same or (fact.is_cell and figure.unit.kind in ("", units.MONEY))


def _states(said: Fact, fact: Fact) -> bool:
    """The bare number will do, unless it is of something else or its scale is dropped."""
    figure, own = amount(said), amount(fact)
    if figure.is_bare and not (figure.noun and fact.is_cell and fact.when and own.scale != 1):
        return abs(figure.number) == abs(own.number) or figure.value == own.value
    if own.is_bare and figure.scale == 1:
        return abs(figure.number) == abs(own.number)
    return math.isclose(abs(figure.value), abs(own.value)) and not figure.differs(own)


def _rounded(claim: Claim, said: Fact, named: list[Fact], facts: list[Fact]) -> list[Fact]:
    """The facts that round to it. The more digits it has, the fewer words they need share."""
    figure = amount(said)
    if (figure.is_loose and figure.is_bare) or figure.is_limit:
        return []
    near = [fact for fact in named if said.near & fact.about]
    others = [*named, *sorted(facts, key=lambda f: (f.near != TOTAL, f.line not in claim.chosen))]
    most = 2 if figure.unit.kind and len(facts) <= 2 else tries(said)
    tried = dict.fromkeys([*near, *list(dict.fromkeys(others))[:most]])
    return [f for f in tried if figure.rounds(amount(f).value) and not figure.differs(amount(f))]


def _is_gap(fact: Fact) -> bool:
    """Whether its words say that it is a change or a difference."""
    if fact.is_cell:
        return bool(_GAP_NAME.search(fact.name))
    start, end = (at - fact.at for at in fact.figure.span)
    return bool(_GAP_BEFORE.search(fact.name[:start]) or _GAP_AFTER.match(fact.name, end))


def _users_own(claim: Claim, said: Fact, rivals: Sequence[Fact]) -> Finding | None:
    """A figure that is only held against a limit. If it is past that, the rule does not apply."""
    figure = amount(said)
    is_theirs = claim.was_told(said) or (claim.says("your?") and claim.supposes(said))
    if not (is_theirs or claim.says("can|may")) or any(not amount(f).is_limit for f in rivals):
        return None
    limits = [f for f in claim.source.quantities if amount(f).is_limit]
    limits = [f for f in limits if amount(f).suits(figure.unit) and f.about & claim.words]
    if not (limits := claim.named(limits, claim.terms)):
        return None
    limit, noun = limits[0], figure.noun * (figure.noun not in ("old", "ago"))
    is_range = " between " in claim.source.sentences[limit.line]["text"]
    beside = [f for f in limits if f is limit or (is_range and f.line == limit.line)]
    ends = {amount(fact).bound: amount(fact) for fact in beside}
    holds = all(end.allows(figure.value) for end in ends.values())
    if not (is_theirs or (holds and UNDER in ends and len(claim.words - limit.about) < 2)):
        return None
    told = " and ".join(f"{side.replace(UNDER, 'within')} {end.text}" for side, end in ends.items())
    own = f"{'your ' * bool(is_theirs)}{figure.text} {noun}".strip()
    is_retold = 2 * len(limit.near & claim.words) >= len(limit.near) > 0
    is_wrong = is_retold and not holds and len(claim.words - limit.about) < 2
    working = f"{own} is {'not ' * (not holds)}{told}"
    return Finding(figure.span, working, [limit.line], REFUTES if is_wrong else None)


def _given(
    claim: Claim, said: Fact, giving: list[Fact], rivals: list[Fact], meant: Result | None
) -> Finding:
    """The source has the figure. It must have it of the same thing, and with the same bound."""
    figure, best = amount(said), claim.fittest(said, giving)
    if meant and not figure.is_limit:
        lines = {fact.line for fact in meant.operands}
        is_plain = all(fact.is_cell or fact.line in lines for fact in giving)
        is_level = _is_gap(said) and is_plain and not any(map(_is_gap, giving))
        is_level = is_level and not meant.operands[0].is_date and are_alike(best, meant.operands[0])
        is_part = meant.cue == SUM and best in meant.operands and claim.says(TOGETHER)
        is_rise = all(map(_is_gap, giving)) and not (claim.says(CHANGE) or _is_gap(said))
        is_rise = is_rise and meant.unit.kind == units.PERCENT and not best.is_cell
        if is_level or is_rise or (is_part and not best.about & terms(TOGETHER)):
            return _worked(claim, figure, meant, REFUTES)
    if not figure.is_limit and (owner := claim.better_owner(said, giving, rivals)):
        return refuted(said, owner)
    if all(_overstates(claim, said, fact) for fact in giving):
        return refuted(said, best)
    is_minus = claim.terms & OUTGOING or claim.says(f"negative|minus|below|{FALL}")
    if all(amount(fact).number < 0 < figure.number for fact in giving) and not is_minus:
        return refuted(said, best)
    return Finding(figure.span, _as_given(claim, figure, best), [best.line])


def _as_given(claim: Claim, figure: Quantity, fact: Fact) -> str:
    """The working for a fact that states the figure, if the judge might not see that it does."""
    own = amount(fact)
    loss = "a loss of " * (own.number < 0 and bool(claim.says("loss|lost")))
    is_in_parts = figure.unit.kind == units.CLOCK or len(re.findall(r"\d+ ", figure.text)) > 1
    if is_in_parts and figure.text[:2] != own.text[:2]:
        return restated(fact, figure.text)
    if abs(own.number) == abs(figure.number):
        is_telling = fact.when or own.scale != 1 or own.number < 0
        working = restated(fact, f"{loss}{figure.text}" * (own.number < 0 < figure.number))
        return working if is_telling and fact.is_cell and not figure.is_loose else ""
    if figure.bound or fact.is_cell or (own.unit, own.scale) != (figure.unit, figure.scale):
        return restated(fact, loss + _as_claimed(figure, own.value))
    return f"{own.text} rounds to {figure.text}. {restated(fact).replace(own.text, figure.text)}"


def _overstates(claim: Claim, said: Fact, fact: Fact) -> bool:
    """Whether it turns the source's bound around, or drops or changes its "per"."""
    figure, own = amount(said), amount(fact)
    if own.per and figure.per != own.per and (figure.per or own.per.kind != units.TIME):
        return said.near <= fact.about | terms("day week month year")
    is_turned = (figure.bound, own.bound) in ((OVER, UNDER), (OVER, NEARLY), (UNDER, OVER))
    is_dropped = own.bound == UNDER and not (figure.bound or claim.says("can|may|could|to|and"))
    return (is_turned or is_dropped) and said.near <= fact.about and not claim.says("between")


def _is_rule(said: Fact, fact: Fact) -> bool:
    """Whether the source's bound says what is allowed or included, and is no rough figure."""
    claimed, own = (each.name[: each.figure.start - each.at] for each in (said, fact))
    is_allowance = all(before.endswith(("within ", "up to ")) for before in (claimed, own))
    return is_allowance or bool(_THRESHOLD.search(own))


def _bounded(
    claim: Claim, said: Fact, rival: Fact | None, meant: Result | None, named: list[Fact]
) -> Finding:
    """Some value always meets a bound, so only that of the very thing counts."""
    figure = amount(said)
    is_met = rival and figure.allows(amount(rival).value) and not figure.differs(amount(rival))
    beside = [fact for fact in named if not rival or fact.about >= said.near & rival.about]
    may_hold = figure.is_loose or any(figure.allows(amount(fact).value) for fact in beside)
    if meant and (not rival or claim.says(f"{TOGETHER}|{CHANGE}") or _is_gap(said)):
        if figure.allows(meant.value):
            return _worked(claim, figure, meant)
        first = meant.operands[0]
        if not first.is_date and (first.is_cell or meant.ways or not may_hold):
            return _worked(claim, figure, meant, REFUTES)
    if rival and _is_rule(said, rival):
        # What holds of orders over $50 holds of those over $80, and not of those over $20.
        return Finding(figure.span) if amount(rival).allows(figure.value) else refuted(said, rival)
    if rival and is_met:
        is_known = {amount(rival).bound, figure.bound} != {OVER, UNDER}
        working = restated(rival, _as_claimed(figure, amount(rival).value))
        return Finding(figure.span, working * is_known, [rival.line])
    if may_hold or (not rival and (named or claim.source.tables or figure.unit.kind == units.TIME)):
        return Finding(figure.span)
    return refuted(said, rival) if rival else Finding(figure.span, verdict=NOT_ENOUGH_INFO)


def _may_be_meant(claim: Claim, said: Quantity, derived: Sequence[Result]) -> bool:
    """Whether the source may have it in a form that was not read, or in a table with no scale."""
    facts = claim.source.quantities
    is_read = any(abs(amount(fact).number) == abs(said.number) for fact in facts)
    digits, dated = terms(f"{abs(said.number):f}"), () if said.is_bare else claim.source.dates
    is_read = is_read or any(digits <= terms(date.text) for _, date in dated)
    if not is_read and digits <= claim.source.terms:
        return said.unit.kind != units.CLOCK
    cells = (f for f in facts if f.is_cell and f.when and not NEVER_SCALED.search(f.name))
    unscaled = claim.named((f for f in cells if amount(f).scale == 1), claim.terms)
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


def _worked(claim: Claim, said: Quantity, result: Result, verdict: str | None = None) -> Finding:
    """The result is followed by those of the claim's next words that its operands have too."""
    known = frozenset().union(*(terms(fact.name) for fact in result.operands))
    after = re.findall(r"[^\W\d]+|\S", claim.text[said.end :])[:3] if said.is_bare else []
    nouns = " ".join(takewhile(lambda word: word == "and" or terms(word) & known, after))
    value = f"{_as_claimed(said, result.value)} {nouns.removesuffix('and')}"
    working = result.sentence.format(value.strip())
    lines = [fact.line for fact in result.operands]
    return Finding(said.span, " ".join(working.split()), lines, verdict, premise=result.premise)
