"""What a claim says of a table's rows: how many, which is the largest, and what one holds."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile

from dream.figures.claim import PRICE, Claim, Finding, amount, shown, subject
from dream.figures.dates import dates
from dream.figures.quantities import OVER, Quantity
from dream.figures.source import Fact, Record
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
_PRICE = r"cheap\w*|expensive|costs?|costly"
_MOST_LISTED = 3


def check_rows(claim: Claim) -> Iterator[Finding]:
    tables = [_Table(claim, rows) for rows in claim.source.tables]
    if tables and (table := max(tables, key=lambda table: table.mentions)).mentions:
        checks = (table.extreme, table.comparison, table.total, table.range, table.count)
        yield from islice(chain.from_iterable(check() for check in (*checks, table.look_up)), 1)


class _Table:
    """A table as one claim speaks of it."""

    def __init__(self, claim: Claim, rows: Sequence[Record]) -> None:
        self.claim, self.rows = claim, [row for row in rows if not _TOTAL.match(row.label)]
        self._said = f" {' '.join(words(claim.text))} "
        self.columns = list(dict.fromkeys(column for row in self.rows for column in row.cells))
        values = {(column, text) for row in self.rows for column, text in row.cells.items()}
        spelt = {pair: f" {' '.join(words(pair[1]))} " for pair in sorted(values)}
        quoted = {pair: text for pair, text in spelt.items() if self._is_quoted(pair[0], text)}
        # The cells that the claim quotes, by column, less those that are part of a longer one.
        self.wanted: dict[str, list[str]] = {}
        for (column, text), own in quoted.items():
            if not any(own != other and own in other for other in quoted.values()):
                self.wanted.setdefault(column, []).append(text)
        self.named = [column for column in self.columns if terms(column) & claim.terms]
        self.mentions = len(self.wanted) + len(self.named)

    def _found(self, span: tuple[int, int], working: str, is_wrong: object = False) -> Finding:
        return Finding(span, working, self.rows[0].line, REFUTES if is_wrong else None)

    def _is_quoted(self, column: str, text: str) -> bool:
        """A lone number quotes a cell only beside its column's name."""
        if text.strip() in STOP_WORDS or not text.strip() or text not in self._said:
            return False
        at = self._said.index(text)
        beside = [*self._said[:at].split()[-3:], *self._said[at + len(text) :].split()[:2]]
        is_short_number = text.strip().isdigit() and len(text.strip()) < 3
        return not is_short_number or bool(terms(column) & terms(" ".join(beside)))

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
        places = {term: m.start() for m in re.finditer(r"\w+", text) for term in terms(m[0])}
        if price := self.claim.says(_PRICE):
            places = dict.fromkeys(PRICE, price.start()) | places

        def distance(column: str) -> float:
            offsets = [places[term] - at for term in terms(column) & places.keys()]
            return min(n if n >= 0 else -2 * n for n in offsets) + 15 * len(
                terms(column) - {*places}
            )

        named = [column for column in counted if terms(column) & places.keys()]
        return min(named, key=distance, default=None)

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
        naming = [c for c, texts in self.wanted.items() if self._holders(c, texts) <= len(texts)]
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
        is_sure = is_plain and terms(column) <= self.claim.terms | PRICE
        is_ranked = self.claim.says(
            r"second|third|fourth|\d+(?:nd|rd|th)|one of|among|next|rank\w*"
        )
        is_alone = len({*self.named} - {*self.wanted, column}) == 0 and not self.claim.figures
        is_wrong = (
            is_sure
            and is_alone
            and not is_ranked
            and all(meant[0] is not row for row, _ in winners)
        )
        yield self._found(cue.span(), working, is_wrong)

    def _holders(self, column: str, texts: Sequence[str]) -> int:
        return sum(row.cells.get(column) in texts for row in self.rows)

    def comparison(self) -> Iterator[Finding]:
        more, less, than = self.claim.says(_MORE), self.claim.says(_LESS), self.claim.says("than")
        if not ((cue := more or less) and than):
            return
        if (column := self._column(cue.end())) is None:
            return
        sides = (self.claim.text[: than.start()], self.claim.text[than.end() :])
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
        yield self._found(cue.span(), f"{a} is {relation} {b}", is_wrong)

    def _meant(self, text: str, column: str | None) -> tuple[Record, Fact] | None:
        """The one row that `text` names best, with its figure."""
        said = terms(text)
        fits = [
            (
                sum(
                    len(own & said) ** 2 / len(own) for own in map(terms, row.cells.values()) if own
                ),
                n,
            )
            for n, row in enumerate(self.rows)
        ]
        *_, (second, _), (best, number) = sorted([(0, 0), (0, 0), *fits])
        return (
            next(iter(self._values([self.rows[number]], column)), None) if best > second else None
        )

    def total(self) -> Iterator[Finding]:
        mean, total = (
            self.claim.says("average|mean"),
            self.claim.says("total|combined|sum|together"),
        )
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
                yield self._found(
                    said.span, f"{working} {said.text if not said.bound else said.like(value)}"
                )
                return
        is_named = terms(cue[0]) & self.claim.source.terms
        # A figure that the source gives outside these rows need not be worked out from them.
        cells = {fact.line for _, fact in self._values(rows, column)}
        others = {amount(f).value for f in self.claim.source.quantities if f.line not in cells}
        is_stated = any(not s.is_date and amount(s).value in others for s in self.claim.figures)
        if not (is_named or is_stated or self._counts() or dates(column)):
            yield self._found(cue.span(), f"{working} {values[0].like(value)}")

    def _quantities(self) -> list[Quantity]:
        """Those of the claim that quote no cell."""
        quoted = {word for texts in self.wanted.values() for text in texts for word in words(text)}
        found = (said.figure for said in self.claim.figures if isinstance(said.figure, Quantity))
        return [said for said in found if said.bound or not quoted.issuperset(words(said.text))]

    def _counts(self) -> list[Quantity]:
        return [
            said
            for said in self._quantities()
            if said.unit.kind in ("", "times") and said.number % 1 == 0 and said.scale == 1
            if said.number <= len(self.rows) + 5 and said.noun not in self.columns
            if said.noun or said.unit.kind or self.claim.text.startswith(" of ", said.end)
        ]

    def count(self) -> Iterator[Finding]:
        counts, only = self._counts(), self.claim.says("only")
        said = min(counts, key=lambda each: bool(each.bound), default=None)
        limits = {self._column(q.start): q for q in self._quantities() if q.is_limit and q != said}
        rows, where = self._where(*filter(None, limits))
        for column, limit in limits.items():
            is_strict = not re.search(r"(?i)(?:least|most|to) $", self.claim.text[: limit.start])
            values = ((row, amount(fact).value) for row, fact in self._values(rows, column))
            rows = [
                r for r, n in values if limit.allows(n) and not (is_strict and n == limit.value)
            ]
            where += (
                f" with {'more' if limit.bound == OVER else 'fewer'} than {limit.text} {column}"
            )
        if said and said.allows(len(rows)) and not said.bound:
            yield self._found(said.span, f"there are exactly {self._counted(said)}{where}")
        elif where and rows and (said or (only and len(rows) > 1)) and " or " not in where:
            span = said.span if said else (0, len(self.claim.text))
            noun = said.noun if said and said.is_bare else "times" * bool(said)
            yield self._found(span, f"there are exactly {len(rows)} {noun or 'entries'}{where}")

    def _counted(self, said: Quantity) -> str:
        """The count with the words after it that the table has too."""
        after = words(self.claim.text[said.end :])[:3]
        known = takewhile(lambda word: terms(word) & self.claim.source.terms, after[1:])
        return " ".join([said.text, said.noun, *known]) if said.noun else said.text

    def range(self) -> Iterator[Finding]:
        cue = self.claim.says("all|every|each|no|none|never|always")
        limits = [said for said in self._quantities() if said.is_limit]
        if not (cue and limits) or (column := self._column(limits[0].start)) is None:
            return
        rows, where = self._where(column)
        if values := sorted(
            (amount(f) for _, f in self._values(rows, column)), key=lambda q: q.value
        ):
            working = f"the {column}{where} ranges from {values[0].text} to {values[-1].text}"
            holds = all(limit.allows(value.value) for limit in limits for value in values)
            if holds:
                sides = (f"{limit.bound} {limit.text}" for limit in limits)
                working += f", so all are {' and '.join(sides)}"
            is_wrong = not holds and not self.claim.is_negated and cue[0].lower() != "none"
            yield self._found(limits[0].span, working, is_wrong)

    def look_up(self) -> Iterator[Finding]:
        """Where no row has all the cells that the claim quotes, what the likeliest row has."""
        if len(self.wanted) < 2 or any(len(texts) > 1 for texts in self.wanted.values()):
            return
        if not self._where()[0]:
            key = min(self.wanted, key=lambda column: self._holders(column, self.wanted[column]))
            rows = [row for row in self.rows if row.cells.get(key) in self.wanted[key]]
            cells = (
                f"the {column} is {own}" + f", not {text}" * (own != text)
                for column, (text,) in self.wanted.items()
                if column != key and (own := rows[0].cells.get(column))
            )
            working = f"where the {key} is {self.wanted[key][0]}, {' and '.join(cells)}"
            yield self._found((0, len(self.claim.text)), working * (len(rows) == 1))
