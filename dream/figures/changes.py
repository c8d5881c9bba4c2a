"""How one thing moved between two times: by how much, and whether it rose or fell."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from dream.figures import units
from dream.figures.claim import OUTGOING, Claim, Finding, amount, are_alike, shown
from dream.figures.facts import Fact
from dream.figures.results import Result, escaped
from dream.figures.units import Unit
from dream.labels import REFUTES
from dream.text.cover import terms

RISE = (
    r"r[io]sen?|rises|gr[eo]wn?|growth|increas\w+|jumped|climbed|gained|widened|doubled|tripled"
    r"|(?<!ma[dk]e )(?<!makes )up(?= by| from| \W?\d| nearly| almost| about| over| more)"
)
FALL = (
    r"f[ae]ll(?:en|s)?|drop\w*|decreas\w+|declin\w+|down|reduc\w+|shr[au]nk|slipped|narrowed"
    "|halved|cut"
)
CHANGE = f"{RISE}|{FALL}|changed?|returns?"
_FROM = r"(?i)\b(?:from|compared (?:to|with)|against|versus|vs\.?) "
_MOST_CELLS = 10


def changes(claim: Claim, facts: Sequence[Fact]) -> Iterator[Result]:
    for pair in _pairs(claim, facts):
        (moved, ends), (before, after) = _moved(*pair), _sizes(*pair)
        sentence, unit = f"{moved} by {{}}, {ends}", amount(pair[1]).unit
        is_plain = min(amount(fact).value for fact in pair) > 0
        cues = CHANGE, ((RISE, FALL) if after > before else (FALL, RISE)) * is_plain
        yield Result(abs(after - before), units.of_a_gap(unit), sentence, pair, *cues)
        if before:
            yield Result(100 * abs(after / before - 1), Unit(units.PERCENT), sentence, pair, *cues)
            yield Result(after / before, Unit(units.TIMES), f"{moved} {ends}: {{}}", pair, *cues)


def direction(claim: Claim) -> Iterator[Finding]:
    """Whether the thing that it names in a table rose or fell."""
    rise, fall = claim.says(RISE), claim.says(FALL)
    if not (cue := rise or fall or claim.says("higher|lower|peaked")):
        return
    cells = claim.named((fact for fact in claim.source.quantities if fact.is_cell), claim.terms)
    for old, new in _pairs(claim, cells[:_MOST_CELLS])[:1]:
        before, after = amount(old).value, amount(new).value
        is_plain = bool(rise) != bool(fall) and not claim.is_negated and min(before, after) > 0
        is_sure = is_plain and new.near <= claim.terms and len(claim.words - new.about) < 3
        verdict = REFUTES if is_sure and (after <= before if rise else after >= before) else None
        if len(new.near - claim.terms) < len(new.near) / 2:
            working = " ".join(_moved(old, new)).format()
            yield Finding(cue.span(), working, (old.line, new.line), verdict)


def _pairs(claim: Claim, facts: Sequence[Fact]) -> list[tuple[Fact, Fact]]:
    """With one date, it means the time just before that; or after "since", the latest."""
    pairs = [pair for a, b in combinations(facts, 2) if (pair := _in_order(claim, a, b))]
    if len(claim.dates) != 1 or claim.says("from|over|years"):
        return pairs
    known = 0 if claim.says("since") else 1
    last = {p[known]: p[1 - known].when for p in sorted(pairs, key=lambda p: _time(p[1 - known]))}
    return [pair for pair in pairs if pair[1 - known].when == last[pair[known]]]


def _time(fact: Fact) -> tuple[int, ...]:
    return fact.when.first if fact.when else ()


def _in_order(claim: Claim, a: Fact, b: Fact) -> tuple[Fact, Fact] | None:
    """The earlier and the later, if they are one thing at two times that the claim may mean."""
    if not are_alike(a, b) or a.is_cell != b.is_cell:
        return None
    shared = a.near & b.near & claim.words - terms(a.when.text if a.when else "")
    is_one = a.name == b.name if a.is_cell else a.line == b.line or shared
    if is_one and a.when and b.when and not a.when.meets(b.when):
        old, new = sorted((a, b), key=_time)
        dated = [claim.is_dated_as(old), claim.is_dated_as(new)]
        is_meant = all(dated) if len(claim.dates) > 1 else dated[1] or claim.says("from|since")
        return (old, new) if is_meant and any(dated) else None
    if a.is_cell or a.line != b.line:
        return None
    first, last = sorted((a, b), key=lambda fact: fact.place)
    text = claim.source.sentences[a.line]["text"]
    if re.search(_FROM, text[first.figure.end : last.figure.start]):
        return last, first
    return (first, last) if re.search(_FROM + r"(?:\w+ )?$", text[: first.figure.start]) else None


def _sizes(old: Fact, new: Fact) -> tuple[float, float]:
    """A loss rises as it falls further below zero."""
    before, after = amount(old).value, amount(new).value
    is_loss = max(before, after) < 0 and new.near & OUTGOING
    return (-before, -after) if is_loss else (before, after)


def _moved(old: Fact, new: Fact) -> tuple[str, str]:
    """Such as "Revenue rose" and "from 4 in 2023 to 6 in 2024"."""
    before, after = _sizes(old, new)
    verb = "rose" if after > before else "fell" if after < before else "did not change"
    # In prose, the words before the first figure, less a date at their start and a verb.
    first = min(old, new, key=lambda fact: fact.place)
    opening = re.sub(r".*\d,? ", "", first.name[: first.figure.start - first.at])
    named = re.split(rf"(?i)\b(?:{CHANGE}|improved|from|was|were|to)\b|of $", opening)[0].split()
    name = new.name if new.is_cell else " ".join(named[-8:]) or "it"
    ends = (f"{shown(f)} in {f.when.text}" if f.when else shown(f) for f in (old, new))
    return escaped(f"{name} {verb}"), escaped("from {} to {}".format(*ends))
