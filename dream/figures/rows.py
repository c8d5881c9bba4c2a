"""What a claim says of a table's rows: how many, which is the largest, and what one holds."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile

from dream.figures.claim import PRICE, Claim, Finding, amount, shown, subject
from dream.figures.dates import dates
from dream.figures.facts import Fact
from dream.figures.quantities import OVER, Quantity
from dream.figures.records import Record, date_of
from dream.figures.units import PERCENT
from dream.labels import REFUTES
from dream.text.cover import terms
from dream.text.words import STOP_WORDS, words

_MOST = (
    "highest|largest|biggest|greatest|longest|tallest|heaviest|maximum|(?<!at )most(?! of| recent)"
)
_LEAST = "lowest|smallest|shortest|fewest|cheapest|lightest|minimum|(?<!at )least"
_MORE = "more|higher|larger|bigger|greater|longer|taller|heavier"
_LESS = "less|fewer|lower|smaller|shorter|cheaper|lighter"
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?\b|all\b|overall\b")
_OF_SEVERAL_ROWS = (
    "than|before|after|prior|while|but|both|same|later|earlier|between|then|other|next|followed"
    "|or|from|under|over|ahead|behind"
)
_RANKED = r"second|third|fourth|\d+(?:nd|rd|th)|one of|among|next|rank\w*"
_OF_ALL = re.compile(r" of (?!its|their|his|her)")
_PRICE = r"cheap\w*|expensive|costs?|costly"
# So many rows are named in a working, and so many cited for it.
_MOST_LISTED, _MOST_CITED = 3, 8


def check_rows(claim: Claim) -> Iterator[Finding]:
    tables = [_Table(claim, rows) for rows in claim.source.tables]
    if tables and (table := max(tables, key=lambda table: table.mentions)).mentions:
        checks = (
            table.extreme,
            table.comparison,
            table.share,
            table.total,
            table.range,
            table.count,
        )
        yield from islice(chain.from_iterable(check() for check in (*checks, table.look_up)), 1)


def _spelt(text: str) -> str:
    return f" {' '.join(words(text))} "


def _noun(count: Quantity) -> str:
    return "times" if count.text.endswith(("times", "wice")) else count.noun


class _Table:
    """A table as one claim speaks of it."""

    def __init__(self, claim: Claim, rows: Sequence[Record]) -> None:
        self.claim, self.rows = claim, [row for row in rows if not _TOTAL.match(row.label)]
        self._said = _spelt(claim.text)
        self.columns = list(dict.fromkeys(column for row in self.rows for column in row.cells))
        values = {(column, text) for row in self.rows for column, text in row.cells.items()}
        quoted = {pair: _spelt(pair[1]) for pair in sorted(values) if self._is_quoted(*pair)}
        # The cells that the claim quotes, by column, less those that are part of a longer one.
        self.wanted: dict[str, list[str]] = {}
        self.named = [column for column in self.columns if terms(column) & claim.terms]
        for (column, text), own in quoted.items():
            # Of the columns that have the same words, it means the one that it names most fully.
            holders = [name for (name, _), other in quoted.items() if other == own]
            meant = max(holders, key=self._naming)
            is_part = any(own != other and own in other for other in quoted.values())
            if not is_part and self._naming(column) == self._naming(meant):
                self.wanted.setdefault(column, []).append(text)
        self.mentions = len(self.wanted) + len(self.named)

    def _naming(self, column: str) -> float:
        return len(terms(column) & self.claim.terms) / (len(terms(column)) or 1)

    def _found(
        self, span: tuple[int, int], working: str, rows: Sequence[Record], is_wrong: object = False
    ) -> Finding:
        lines = [line for row in (rows or self.rows)[:_MOST_CITED] for line in row.lines]
        return Finding(span, working, lines, REFUTES if is_wrong else None)

    def _is_quoted(self, column: str, cell: str) -> bool:
        """A day may be spelt otherwise. A lone number needs its column's name beside it."""
        days = [date for date in self.claim.dates if date.is_day]
        if days and (own := date_of(cell)) and own.is_day:
            return any(day.holds(own) for day in days)
        text = _spelt(cell)
        if cell.istitle() and len(terms(cell)) > 1 and terms(cell) <= self.claim.terms:
            return True
        if text.strip() in STOP_WORDS or not text.strip() or text not in self._said:
            return False
        if not (text.strip().isdigit() and len(text.strip()) < 3):
            return True
        at = self._said.index(text)
        beside = " ".join(
            [*self._said[:at].split()[-3:], *self._said[at + len(text) :].split()[:2]]
        )
        figures = [amount(f) for f in self.claim.figures if not f.is_date]
        is_other = any(q.number == int(text) and (q.is_limit or q.unit.currency) for q in figures)
        return not is_other and bool(terms(column) & self.claim.translated(terms(beside), ""))

    def _where(self, *ignored: str) -> tuple[list[Record], str]:
        """The rows that have the quoted cells, and those cells in words."""
        wanted = {name: texts for name, texts in self.wanted.items() if name not in ignored}
        rows = [r for r in self.rows if all(r.cells.get(c) in texts for c, texts in wanted.items())]
        said = " and ".join(f"{column} {' or '.join(texts)}" for column, texts in wanted.items())
        return rows, f" with {said}" * bool(said)

    def _column(self, at: int) -> str | None:
        """The column of figures whose name is the most fully said, and the soonest after `at`."""
        text, cells = self.claim.text, self.rows[0].facts + self.rows[-1].facts
        counted = dict.fromkeys(f.column or "" for f in cells if isinstance(f.figure, Quantity))
        said = ((self.claim.translated(terms(m[0]), m[0]), m) for m in re.finditer(r"[\w&]+", text))
        places = {term: m.start() for own, m in said for term in own}
        if price := self.claim.says(_PRICE):
            places = dict.fromkeys(PRICE, price.start()) | places

        def distance(column: str) -> float:
            offsets = [places[term] - at for term in terms(column) & places.keys()]
            unsaid = len(terms(column) - {*places})
            return min(n if n >= 0 else -2 * n for n in offsets) + 15 * unsaid

        named = [column for column in counted if terms(column) & places.keys()]
        only = next(iter(counted)) if len(counted) == 1 else None
        return min(named, key=distance, default=only)

    def _values(self, rows: Sequence[Record], column: str | None) -> list[tuple[Record, Fact]]:
        cells = ((row, [f for f in row.facts if f.column == column]) for row in rows)
        counted = ((row, [f for f in own if isinstance(f.figure, Quantity)]) for row, own in cells)
        return [(row, facts[0]) for row, facts in counted if facts]

    def _name(self, row: Record, *ignored: str) -> str:
        """By the columns that the claim quotes."""
        worded = [c for c, texts in self.wanted.items() if not texts[0].isdigit()] or self.wanted
        quoted = (row.cells.get(column) for column in worded if column not in ignored)
        return ", ".join(filter(None, quoted)) or row.label or next(iter(row.cells.values()))

    def extreme(self) -> Iterator[Finding]:
        most, least = self.claim.says(_MOST), self.claim.says(_LEAST)
        if not (cue := most or least) or (column := self._column(cue.end())) is None:
            return
        # A cell that one row alone has says which row is meant. Others narrow the field.
        naming = [c for c, texts in self.wanted.items() if self._holders(c) <= len(texts)]
        naming = naming or list(self.wanted)[: not self.claim.figures]
        rows, where = self._where(column, *naming)
        values, meant = self._values(rows, column), self._where()[0] if naming else []
        if values and values[0][1].when:
            # In accounts, "Services revenue" stands against other revenues, and not their total.
            kin = [(row, f) for row, f in values if f.near & self.claim.terms and len(f.near) > 1]
            values = kin if len(kin) > 1 else values
        if len(values) < 2:
            return
        best = (max if most else min)(amount(fact).value for _, fact in values)
        winners = [(row, fact) for row, fact in values if amount(fact).value == best]
        names = " and ".join(self._name(row, column) for row, _ in winners[:_MOST_LISTED])
        side = "highest" if most else "lowest"
        what = f"figure for {column}" if dates(column) else column
        working = f"{names} has the {side} {what}{where}: {shown(winners[0][1])}"
        is_plain = not (most and least) and not self.claim.is_negated and len(meant) == 1
        is_priced = self.claim.says(_PRICE) and sum(bool(PRICE & terms(c)) for c in self.columns)
        is_sure = is_plain and (terms(column) <= self.claim.terms or is_priced == 1)
        others = [said for said in self.claim.figures if said.figure.text not in column]
        is_alone = not ({*self.named} - {*self.wanted, column} or others)
        is_sure = is_sure and is_alone and not self.claim.says(_RANKED)
        is_wrong = is_sure and all(meant[0] is not row for row, _ in winners)
        yield self._found(cue.span(), working, [row for row, _ in winners], is_wrong)

    def _holders(self, column: str) -> int:
        return sum(row.cells.get(column) in self.wanted[column] for row in self.rows)

    def comparison(self) -> Iterator[Finding]:
        more, less, than = self.claim.says(_MORE), self.claim.says(_LESS), self.claim.says("than")
        if not ((cue := more or less) and than):
            return
        if (column := self._column(cue.end())) is None:
            return
        gaps = (f.figure.start for f in self.claim.figures if f.figure.end == cue.start() - 1)
        sides = (self.claim.text[: next(gaps, than.start())], self.claim.text[than.end() :])
        left, right = (self._meant(side, column) for side in sides)
        if not (left and right) or left[0] is right[0]:
            return
        gap = amount(left[1]).value - amount(right[1]).value
        relation = "higher than" if gap > 0 else "lower than" if gap < 0 else "the same as"
        a, b = (
            f"{subject(f) if f.when else f'the {column} of {self._name(row)}'} ({shown(f)})"
            for row, f in (left, right)
        )
        is_plain = not (more and less) and not self.claim.is_negated
        is_wrong = is_plain and not self.claim.says(r"rank\w*|place\w*|position|finish\w*|seed\w*")
        is_wrong = is_wrong and (gap <= 0 if more else gap >= 0)
        yield self._found(cue.span(), f"{a} is {relation} {b}", [left[0], right[0]], is_wrong)

    def _meant(self, text: str, column: str | None) -> tuple[Record, Fact] | None:
        """The one row that `text` names best, with its figure."""
        said = self.claim.translated(terms(text), text)
        cells = ([own for own in map(terms, row.cells.values()) if own] for row in self.rows)
        fits = [sum(len(own & said) ** 2 / len(own) for own in row) for row in cells]
        second, best = sorted([0, 0, *fits])[-2:]
        rows = [self.rows[fits.index(best)]] if best > second else []
        return next(iter(self._values(rows, column)), None)

    def share(self) -> Iterator[Finding]:
        """That of some rows in a column's total, or else in the number of rows."""
        rows, where = self._where()
        shares = [q for q in self._quantities() if q.unit.kind == PERCENT]
        said = next((q for q in shares if _OF_ALL.match(self.claim.text, q.end)), None)
        if not (said and where and rows) or any(map(dates, self.columns)):
            return
        column = self._column(said.end) if len(rows) == 1 or self.claim.says("all|total") else None
        part, whole = (
            sum(amount(f).value for _, f in self._values(some, column)) if column else len(some)
            for some in (rows, self.rows)
        )
        if whole and (column or len(rows) > 1):
            holds = said.allows(100 * part / whole)
            share = said.text if holds else said.like(100 * part / whole)
            working = f"{part:,g} of all {whole:,g} {column or 'entries'} ({share}) are those"
            span = said.span if holds else (0, len(self.claim.text))
            yield self._found(span, working + where, rows)

    def total(self) -> Iterator[Finding]:
        mean, total = map(self.claim.says, ("average[ds]?|mean", "total|combined|sum|together"))
        if not (cue := mean or total) or (column := self._column(cue.end())) is None:
            return
        rows, where = self._where(column)
        values = [amount(fact) for _, fact in self._values(rows, column)]
        if len(values) < 2 or (where and dates(column)):
            return
        value = sum(each.value for each in values) / (len(values) if mean else 1)
        working = f"the {'average' if mean else 'total'} {column}{where} is"
        for said in self._quantities():
            if said.allows(value):
                result = said.like(value) if said.bound else said.text
                yield self._found(said.span, f"{working} {result}", rows)
                return
        is_named = terms(cue[0]) & self.claim.source.terms
        # A figure that the source gives outside these rows need not be worked out from them.
        cells = {fact.line for _, fact in self._values(rows, column)}
        others = {amount(f).value for f in self.claim.source.quantities if f.line not in cells}
        is_stated = any(not s.is_date and amount(s).value in others for s in self.claim.figures)
        if not (is_named or is_stated or self._counts() or dates(column)):
            yield self._found(cue.span(), f"{working} {values[0].like(value)}", rows)

    def _quantities(self) -> list[Quantity]:
        """Those of the claim that quote no cell."""
        quoted = {word for texts in self.wanted.values() for text in texts for word in words(text)}
        found = (said.figure for said in self.claim.figures if isinstance(said.figure, Quantity))
        return [said for said in found if said.bound or not quoted.issuperset(words(said.text))]

    def _counts(self) -> list[Quantity]:
        """Those that may be a number of rows."""
        return [
            said
            for said in self._quantities()
            if said.is_bare or (said.text.lower() == "twice" and not self.claim.says("twice as"))
            if said.number in range(len(self.rows) + 6) and not self._is_of_a_cell(said)
            if _noun(said) or self.claim.text.startswith(" of ", said.end)
        ]

    def _is_of_a_cell(self, count: Quantity) -> bool:
        said, rows = next(s for s in self.claim.figures if s.figure == count), self._where()[0]
        cells = [fact for fact in (rows or self.rows)[0].facts if not fact.is_date]
        if len(rows) == 1 and any(terms(count.noun) & terms(f.column or "") for f in cells):
            return True
        return any(self.claim.counts(said, fact) and not fact.is_tally for fact in cells)

    def count(self) -> Iterator[Finding]:
        counts, only = self._counts(), self.claim.says("only")
        said = min(counts, key=lambda each: bool(each.bound), default=None)
        limits = {self._column(q.start): q for q in self._quantities() if q.is_limit and q != said}
        rows, where = self._where(*filter(None, limits))
        for column, limit in limits.items():
            is_strict = not re.search(r"(?i)(?:least|most|to) $", self.claim.text[: limit.start])
            values = [(row, amount(fact).value) for row, fact in self._values(rows, column)]
            rows = [r for r, n in values if limit.allows(n) and (n != limit.value or not is_strict)]
            sides = ("more than", "fewer than") if is_strict else ("at least", "at most")
            where += f" with {sides[limit.bound != OVER]} {limit.text} {column}"
        if said and said.allows(len(rows)) and not said.bound:
            yield self._found(said.span, f"there are exactly {self._counted(said)}{where}", rows)
        elif where and rows and (said or (only and len(rows) > 1)) and " or " not in where:
            span = said.span if said else (0, len(self.claim.text))
            noun = (said and _noun(said)) or "entries"
            yield self._found(span, f"there are exactly {len(rows)} {noun}{where}", rows)

    def _counted(self, said: Quantity) -> str:
        """The count with the words after it that the table has too."""
        after = words(self.claim.text[said.end :])[:3]
        known = takewhile(lambda word: terms(word) & self.claim.source.terms, after[1:])
        return " ".join([said.text.lower(), said.noun, *known]) if said.noun else said.text

    def range(self) -> Iterator[Finding]:
        cue = self.claim.says("all|every|each|no|none|never|always")
        limits = [said for said in self._quantities() if said.is_limit]
        if not (cue and limits) or (column := self._column(limits[0].start)) is None:
            return
        rows, where = self._where(column)
        found = (amount(fact) for _, fact in self._values(rows, column))
        if values := sorted(found, key=lambda each: each.value):
            working = f"the {column}{where} ranges from {values[0].text} to {values[-1].text}"
            holds = all(limit.allows(value.value) for limit in limits for value in values)
            if holds and not self.claim.is_negated:
                sides = (f"{limit.bound} {limit.text}" for limit in limits)
                working += f", so all are {' and '.join(sides)}"
            is_wrong = not (holds or self.claim.is_negated or self.claim.says("none|only|once|but"))
            yield self._found(limits[0].span, working, rows, is_wrong)

    def look_up(self) -> Iterator[Finding]:
        """What the row has that the claim quotes. It is wrong if it mixes the cells of several."""
        texts = [text for own in self.wanted.values() for text in own]
        if not 1 < len(self.wanted) == len(texts) or any(map(dates, self.wanted)):
            return
        key = min(self.wanted, key=lambda c: (self._holders(c), self.wanted[c][0].isdigit()))
        matching, (name,) = self._where()[0], self.wanted[key]
        rows = matching[:1] or [row for row in self.rows if row.cells.get(key) == name]
        others = {c: own for c in self.wanted if c != key and (own := rows[0].cells.get(c))}
        cells = " and ".join(f"the {column} is {own}" for column, own in others.items())
        working = f"where the {key or 'row'} is {name}, {cells}" * (len(rows) == 1)
        is_plain = not (self.claim.is_negated or self.claim.says(_OF_SEVERAL_ROWS))
        is_plain = is_plain and len(set(texts)) == len(texts) and len(name) > 2
        known = terms(" ".join([*texts, *self.columns, self.claim.source.sentences[0]["text"]]))
        is_wrong = is_plain and not matching and len(self.claim.words - known) < 2
        wrong = (self.wanted[c][0] for c, own in others.items() if own not in self.wanted[c])
        at_fault = next(filter(None, (self.claim.says(re.escape(text)) for text in wrong)), None)
        span = at_fault.span() if at_fault and is_wrong else (0, len(self.claim.text))
        yield self._found(span, working, rows, is_wrong)
