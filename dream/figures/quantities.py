"""The quantities in a text, each with its unit, scale, precision and bound."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from text_to_num import text2num

from dream.figures import units
from dream.figures.dates import Date, dates
from dream.figures.units import Unit, scale_named, unit_named
from dream.text.words import STOP_WORDS

ABOUT, NEARLY, EXACTLY, OVER, UNDER = "about", "nearly", "exactly", "over", "under"
_BOUNDS = {
    "(?:no|not) (?:more|greater|higher|longer) than|at most|within|a maximum of": UNDER,
    "(?<!add )(?<!adds )(?<!added )up to": UNDER,
    "(?:no|not) (?:less|fewer|lower) than|at least|a minimum of|between": OVER,
    r"(?:more|greater|higher|larger|bigger|longer|older|taller) than|over|above|exceed\w*|>": OVER,
    "(?:less|fewer|lower|smaller|shorter|younger) than|under|below|<": UNDER,
    "nearly|almost": NEARLY,
    "exactly|precisely": EXACTLY,
    r"about|around|roughly|approx\w*\.?|some|close to|estimated|~": ABOUT,
}
_BOUND = re.compile(rf"(?i)(?<!\w)(?:{'|'.join(f'({words})' for words in _BOUNDS)}) ?(?:an? )?$")
_BOUND_AFTER = re.compile(
    r"(?i)(?: [a-z]+)? (?:or|and) (?:(more|over|above|older|higher|up)|less|fewer|under|below"
    r"|younger)\b(?! than| to| \W?\d)"
)
_WORD = (
    "(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
)
# Where "a" is a number.
_ONE = (
    r"(?:half\ )?an?(?=\ (?:hundred|thousand|[mb]illion)\b)|half\ an(?=\ hour)"
    r"|(?:(?<=within\ )|(?<=than\ )|(?<=lasts\ )|(?<=takes\ ))"
    r"an?(?=\ (?:hour|day|week|month|year|decade)\b)"
)
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_MULTIPLES = {"twice": 2, "double": 2, "triple": 3, "quadruple": 4}
_QUANTITY = re.compile(
    rf"""(?<![^\W_])(?:
      (?P<hour>[012]?\d)(?=:[0-5]\d\b|\ ?[ap]\.?m\b)(?::(?P<minute>\d\d)(?![:.]?\d))?
        (?:\ ?(?P<noon>[ap])\.?m\b|(?![:.]?\d))
    | (?:(?P<parts>a|{_WORD})[ -]|(?=half))(?!{_ONE})(?P<part>{"|".join(_PARTS)})s?\b
    | (?:one|1)\ (?:in|out\ of)\ (?:every\ )?(?P<one_in>{_WORD}|[1-9]\d?)\b(?![.,]\d)
    | (?P<most>most(?<!at\ most)(?=\ of\b)|majority(?=\ of\b))
    | (?P<multiple>twice|(?:double|triple|quadruple)(?=d|\ the))d?\b
    | (?P<minus>(?<![^\s(:])[-−])?(?:(?P<currency>{units.CURRENCY})\ ?)?(?P<bracket>\(\ ?)?
      (?:(?P<digits>\d{{1,3}}(?:,\d{{3}}(?!\d)){{1,6}}(?:\.\d+)?|\d{{1,18}}(?:\.\d+)?|\.\d+)
        | (?P<words>(?:{_WORD}|{_ONE})
            (?:(?:[ -]|(?<=hundred)\ and\ )(?:{_WORD}|hundred|thousand))*\b))
      (?(bracket)\ ?\))(?P<plus>\+)?
      (?:[ -]?(?P<scale>{units.SCALE}))?(?:[ -]?(?P<unit>{units.UNIT}))?(?![^\W_]|\.\d)
    )""".replace("\n", " ").replace(units.UNIT, units.UNIT.replace(" ", r"\ ")),
    re.IGNORECASE | re.VERBOSE,
)
_HINT = re.compile(
    rf"\d|\b(?:{_WORD}|most|majority|{'|'.join([*_PARTS, *_MULTIPLES])})|{_ONE}", re.IGNORECASE
)
# Links, code, versions, phone numbers, fractions and names such as A-320 are no quantities.
_NO_QUANTITY = re.compile(
    r"(?:https?://|www\.)\S+|`[^`]*`|\d+(?:[-/.]\d+){2,}|(?:\(\d{3}\) ?)?\b\d{3}-\d{4}\b"
    r"|\b\d+(?:/(?!100?\b)|×)\d+|\b[A-Z]+-\d[\d.]*|#\d+|\b\dG\b|\d+:\d\d[:.][\d.]+"
    r"|\b\d{1,4}(?: \d{3,4}\b){2,}"
)
_WRITTEN = re.compile(r"(?:\( ?)?[\d,.]*\d(?: ?\))?\+?|^[a-zA-Z-]+(?![A-Z]*\W*\d)\b")
_NEXT_WORD = re.compile(r"[ -](?:more |fewer )?([^\W\d_]+)")
_NAME_BEFORE = re.compile(r"\b([A-Z][A-Za-z]+)\.? $")
_AGE_BEFORE = re.compile(
    r"(?i)\b(?:aged?(?: of)?|turned|lived to(?: be)?|when (?:s?he was|they were)) $"
)
_ORDER = re.compile(r"(?i)\b(?:the|first|second|last|latter|later|early) $")
_PER = re.compile(
    rf"(?i)(?: per \w+| of \w+| \w{{3,}}s)??(?: per | an? | each | every (\d+ )?|/)({units.UNIT})"
    r"(?! (?:ago|earlier|later|before|after))"
)
# The time of day in a timestamp.
_STAMP = re.compile(r"(?<=\d)T(\d\d:\d\d)(?::\d\d[.\d]*)?Z?")
_OUT_OF = re.compile(r"(?:/| out of )(100?)\b(?![,/]\d)")
_COMPARED = re.compile(r"(?i) (?:as|the|that|its|their|more|less|\w+er)\b")
_RANGE = re.compile(r" ?[-–] ?| to | and ")
# "About" allows this much of a round figure, at most.
_ROUGHLY = 0.1
_SMALL = 20


class Quantity(NamedTuple):
    start: int
    end: int
    text: str
    number: float
    # What its last digit is worth.
    step: float = 1
    scale: float = 1
    unit: Unit = Unit()
    bound: str = ""
    # The word after it.
    noun: str = ""
    # As in "10 mg per kg" and "$30 a month".
    per: Unit | None = None

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def is_limit(self) -> bool:
        return self.bound in (OVER, UNDER)

    @property
    def value(self) -> float:
        return self.number * self.scale * self.unit.size + self.unit.zero

    @property
    def is_bare(self) -> bool:
        return not self.unit.kind and self.scale == 1

    @property
    def is_loose(self) -> bool:
        """A small count or a figure in words, which a text often implies without stating it."""
        is_count = self.is_bare and self.number <= _SMALL and self.text.split()[0].isdigit()
        return is_count or (self.scale == 1 and not any(map(str.isdigit, self.text)))

    @property
    def is_like_a_year(self) -> bool:
        return bool(re.fullmatch(r"(?:1[89]|20)\d\d", self.text)) and not self.noun.endswith("s")

    @property
    def slack(self) -> float:
        """How far off a `number` may be that rounds to it. 4,900 is rounded, and 30 is not."""
        digits = f"{abs(self.number):.0f}"
        zeros = len(digits) - len(digits.rstrip("0")) if self.step == 1 and self.number else 0
        if self.bound == EXACTLY:
            return 0
        if self.bound in (ABOUT, NEARLY):
            return max(
                0.75 * self.step, min(self.step * 10**zeros / 2, _ROUGHLY * abs(self.number))
            )
        half = self.step / 2 * (10**zeros if len(digits) - zeros > 1 else 1)
        return min(half, abs(self.number) / 4) if self.scale > 1 else half

    def counted(self, value: float) -> float:
        """`value` in its own unit and scale."""
        return (value - self.unit.zero) / self.unit.size / self.scale

    def rounds(self, value: float) -> bool:
        off = abs(self.counted(value)) - abs(self.number)
        return abs(off) <= self.slack * 1.0001 and not (
            self.bound == NEARLY and off > self.step / 2
        )

    def allows(self, value: float) -> bool:
        if self.is_limit:
            return value >= self.value if self.bound == OVER else value <= self.value
        return self.rounds(value)

    def suits(self, unit: Unit) -> bool:
        currencies = {self.unit.currency, unit.currency} - {""}
        return self.unit.kind == unit.kind and len(currencies) < 2

    def differs(self, other: "Quantity") -> bool:
        """Whether they are in two currencies."""
        return len({self.unit.currency, other.unit.currency} - {""}) > 1

    def like(self, value: float) -> str:
        """`value`, written as this quantity is."""
        number = value if self.unit.kind == units.PERCENT else self.counted(value)
        digits = f"{abs(number):,.{2 if abs(number) >= 1 else 4}f}".rstrip("0").rstrip(".")
        if self.unit.kind in (units.PERCENT, units.TIMES):
            digits += "%" if self.unit.kind == units.PERCENT else " times"
        elif written := [*_WRITTEN.finditer(self.text)]:
            before, after = self.text[: written[0].start()], self.text[written[-1].end() :]
            digits = before.lstrip("-−") + digits + after
        return "-" * (number < 0) + digits


def quantities(text: str, dated: Sequence[Date] = ()) -> list[Quantity]:
    """In order, and outside the `dated` spans. One that can be read in two ways comes twice."""
    if not _HINT.search(text):
        return []
    text = _STAMP.sub(lambda stamp: f" {stamp[1]}".ljust(len(stamp[0])), text)
    skipped = [match.span() for match in _NO_QUANTITY.finditer(text)] + [d[:2] for d in dated]
    taken = {at for start, end in skipped for at in range(start, end)}
    found: list[Quantity] = []
    for match in _QUANTITY.finditer(text):
        for quantity in _readings(match) if taken.isdisjoint(range(*match.span())) else ():
            if found and _is_rest(found[-1], quantity, text):
                quantity = _joined(found.pop(), quantity, text)
            elif found and _RANGE.fullmatch(text, found[-1].end, quantity.start):
                found[-1], quantity = _range(found[-1], quantity, text)
            found.append(quantity)
    return found


def _is_rest(whole: Quantity, rest: Quantity, text: str) -> bool:
    """As in "2 hours and 30 minutes" or "5 feet 10 inches"."""
    is_smaller = whole.unit.kind == rest.unit.kind and rest.value < whole.unit.size > rest.unit.size
    return is_smaller and "between" not in text and text[whole.end : rest.start] in (" ", " and ")


def _joined(whole: Quantity, rest: Quantity, text: str) -> Quantity:
    number, spelt = rest.counted(whole.value + rest.value), text[whole.start : rest.end]
    return rest._replace(start=whole.start, text=spelt, number=number, bound=whole.bound)


def _range(low: Quantity, high: Quantity, text: str) -> tuple[Quantity, Quantity]:
    """In "between 5 and 8 million", the ends share a unit and a scale."""
    is_between = text[: low.start].lower().endswith("between ")
    if (text[low.end : high.start] == " and " and not is_between) or low.number > high.number:
        return low, high
    if low.text[-1].isdigit() and high.unit.kind != units.CLOCK:
        unit = low.unit if low.unit.kind else high.unit
        low = low._replace(unit=unit, scale=high.scale, noun=high.noun)
        high = high._replace(unit=high.unit if high.unit.kind else unit)
    return low, high._replace(bound=UNDER) if is_between else high


def _readings(match: re.Match[str]) -> Iterator[Quantity]:
    text, before = match.string, match.string[max(0, match.start() - 30) : match.start()]
    bounded, following = _BOUND.search(before), _NEXT_WORD.match(text, match.end())
    bound = list(_BOUNDS.values())[(bounded.lastindex or 1) - 1] if bounded else ""
    noun = following[1] if following and following[1].lower() not in STOP_WORDS else ""
    if after := _BOUND_AFTER.match(text, match.end()):
        bound = OVER if after[1] else UNDER
    said = Quantity(*match.span(), match[0], 0, bound=OVER if match["plus"] else bound, noun=noun)
    if per := _PER.match(text, match.end()):
        unit = unit_named(per[2])
        said = said._replace(per=unit._replace(size=unit.size * (int(per[1] or 1) or 1)))
    elif noun.endswith("ly"):
        said = said._replace(per=units.period_named(noun))
    if match["hour"]:
        hour, noon = int(match["hour"]), (match["noon"] or "").lower()
        minutes = 60 * (hour % 12 + 12 * (noon == "p") if noon else hour) + int(
            match["minute"] or 0
        )
        for later in (0,) if noon or hour > 12 else (0, 720):
            yield said._replace(number=minutes + later, step=0, unit=Unit(units.CLOCK), bound="")
    elif match["part"]:
        share = 100 / _PARTS[match["part"].lower()] * (_spelt(match["parts"] or "") or 1)
        is_of = text.startswith((" of", " the"), match.end()) and not _ORDER.search(before)
        if bound or before.endswith("by ") or is_of:
            yield said._replace(number=share, step=5, unit=Unit(units.PERCENT))
    elif whole := match["one_in"]:
        count = int(whole) if whole.isdigit() else _spelt(whole) or 1
        step = min(5, 100 / count / (count + 1))
        yield said._replace(number=100 / count, step=step, unit=Unit(units.PERCENT))
    elif match["most"]:
        yield said._replace(number=50, unit=Unit(units.PERCENT), bound=OVER)
    elif match["multiple"]:
        yield said._replace(
            number=_MULTIPLES[match["multiple"].lower()], step=0.2, unit=Unit(units.TIMES)
        )
    else:
        yield from _numbers(match, said, before)


def _numbers(match: re.Match[str], said: Quantity, before: str) -> Iterator[Quantity]:
    digits, scale = (match["digits"] or "").replace(",", ""), (match["scale"] or "").lower()
    if (number := float(digits) if digits else _spelt(match["words"])) is None:
        return
    # Brackets are a minus in accounts, where they stand alone or after a currency.
    is_bracketed = match["bracket"] and (match["currency"] or not match.start())
    unit = unit_named(match["unit"] or match["currency"])
    unit = unit_named("years") if _AGE_BEFORE.search(before) and not unit.kind else unit
    said = said._replace(
        number=-number if match["minus"] or is_bracketed else number,
        step=10 ** -len((digits or str(number)).partition(".")[2].rstrip("0" * (number % 1 == 0))),
        scale=scale_named(scale),
        unit=unit_named(match["currency"]) if match["currency"] else unit,
    )
    is_pronoun = match[0].lower() == "one" and not said.is_limit
    is_title = match[0].istitle() and not digits and before[-2:-1].isalpha()
    name = _NAME_BEFORE.search(before)
    is_label = name and said.is_bare and digits.isdigit() and not (said.bound or "," in said.text)
    # After a month, it is a day that no month has.
    is_name = name and name[1].lower() not in STOP_WORDS and not dates(f"in {name[1]}")
    is_scale = number == 5 and before.endswith("out of ") and said.noun == "stars"
    if (is_name and is_label) or is_pronoun or is_title or is_scale:
        return
    yield said
    if scale in ("m", "mm") and not unit.kind:
        yield said._replace(scale=1, unit=unit_named(scale))
    elif (match["unit"] or "").lower().startswith("pound") and unit.kind != units.MONEY:
        yield said._replace(unit=unit_named("£"))
    elif said.noun.startswith("point") and not unit.kind:
        yield said._replace(unit=Unit(units.POINTS))
    elif said.is_bare and (score := _OUT_OF.match(match.string, match.end())):
        yield said._replace(unit=Unit(units.PERCENT, 100 / int(score[1])))
    elif match["unit"] == "times" and not _COMPARED.match(match.string, match.end()):
        yield said._replace(unit=Unit())


def _spelt(words: str) -> float | None:
    if words.lower().startswith("half "):
        return (_spelt(words[len("half ") :]) or 0) / 2
    try:
        return text2num(re.sub(r"^an?\b", "one", words.lower()), "en")
    except ValueError:
        return None
