"""The units, currencies and scales that figures are written in."""

import re
from typing import NamedTuple

MONEY, PERCENT, POINTS, TIMES, TIME, CLOCK = "money", "percent", "points", "times", "time", "clock"
RELATIVE = (PERCENT, POINTS, TIMES)
DAY = 86_400
YEAR = 365.2425 * DAY


class Unit(NamedTuple):
    # Units of one kind convert: so many of this are `size` times as many, plus `zero`.
    kind: str = ""
    size: float = 1
    zero: float = 0
    currency: str = ""


_METRIC = {"k": 1e3, "": 1, "c": 1e-2, "m": 1e-3, "µ": 1e-6, "n": 1e-9}
_LARGE = {"k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_PREFIXES = {"k": "kilo", "c": "centi", "m": "milli", "µ": "micro", "n": "nano", "": ""}
_PREFIXES |= {"M": "mega", "G": "giga", "T": "tera"}


def _prefixed(symbol: str, name: str, sizes: dict[str, float]) -> dict[str, float]:
    return {f"{p}{symbol}|{_PREFIXES[p]}{name}": size for p, size in sizes.items()}


# fmt: off
_SIZES: dict[str, dict[str, float]] = {
    PERCENT: {"%|percent|per cent|pct": 1},
    POINTS: {"percentage points?|pp": 1, "basis points?|bps": 0.01},
    TIMES: {"times|fold|x|×": 1},
    TIME: {"ms|milliseconds?": 1e-3, "sec(?:ond)?s?": 1, "min(?:ute)?s?": 60,
           "h|hrs?|hours?": 3600, "days?": DAY, "weeks?": 7 * DAY, "months?": YEAR / 12,
           "years?|yrs?": YEAR, "decades?": 10 * YEAR, "century|centuries": 100 * YEAR},
    "length": {**_prefixed("m", "met(?:er|re)s?", _METRIC), "inch(?:es)?": 0.0254,
               "ft|feet|foot": 0.3048, "yds?|yards?": 0.9144, "mi|miles?": 1609.344},
    "area": {"m²|m2|sq m|square met(?:er|re)s?": 1, "km²|km2|sq km|square kilomet(?:er|re)s?": 1e6,
             "sq ft|square f(?:ee|oo)t": 0.09290304, "sq mi|square miles?": 2_589_988.11,
             "acres?": 4046.856, "ha|hectares?": 1e4},
    "volume": {**_prefixed("l", "lit(?:er|re)s?", _METRIC), "gal(?:lons?)?": 3.785412,
               "fl oz|fluid ounces?": 0.02957353},
    "mass": {**_prefixed("g", "grams?", _METRIC), "mcg|ug|μg": 1e-6, "kilos?": 1e3,
             "oz|ounces?": 28.349523, "lbs?|pounds?": 453.59237, "(?:metric )?ton(?:ne)?s?": 1e6},
    "speed": {"km/h|kmh|kph|kilomet(?:er|re)s (?:per|an) hour": 1, "m/s": 3.6, "knots?": 1.852,
              "mph|miles (?:per|an) hour": 1.609344},
    "data": _prefixed("b", "bytes?", _LARGE),
    "bandwidth": _prefixed("bps", "bits?", _LARGE),
    "power": {**_prefixed("w", "watts?", _LARGE), "watts?": 1, "hp|horsepower": 745.7},
    "energy": _prefixed("wh", "watt[- ]hours?", _LARGE),
}
_CURRENCIES = {"$": r"(?:US|A|C)?\$|usd|dollars?", "€": "€|eur|euros?", "¥": "¥|jpy|yen",
               "£": "£|gbp|pounds sterling", "₹": "₹|inr|rupees?", "CHF ": "chf|francs?"}
SCALES = {"k|thousands?": 1e3, "lakhs?": 1e5, "m|mm|mn|mln|mil|millions?": 1e6, "crores?": 1e7,
          "b|bn|billions?": 1e9, "tn|trillions?": 1e12}
# fmt: on
_UNITS = {
    **{names: Unit(kind, size) for kind, sizes in _SIZES.items() for names, size in sizes.items()},
    **{names: Unit(MONEY, currency=sign) for sign, names in _CURRENCIES.items()},
    "cents?|¢": Unit(MONEY, 0.01),
    "pence": Unit(MONEY, 0.01, currency="£"),
    "(?:[°º] ?|degrees? )c(?:elsius)?": Unit("temperature"),
    "(?:[°º] ?|degrees? )f(?:ahrenheit)?": Unit("temperature", 5 / 9, -160 / 9),
}
# Those with several words or signs first, so that "km/h" is not read as "km".
_SPELLINGS = sorted(
    (spelling for names in _UNITS for spelling in re.split(r"\|(?![^(]*\))", names)),
    key=lambda spelling: (" " not in spelling and "/" not in spelling, -len(spelling)),
)
UNIT = rf"(?:{'|'.join(_SPELLINGS)})(?![^\W_])"
CURRENCY = r"(?:US|A|C)?\$|[€£¥₹]|\b(?:usd|eur|gbp|jpy|inr|chf)"
SCALE = rf"(?:{'|'.join(SCALES)})\b"
PERIOD = re.compile(
    r"(?i)\b(?:(hour|dai|week|month|year|annual(?=ly))ly|(?:per |an? |(?=annual))"
    r"(hour|day|week|month|year|annual))\b"
)
_PATTERNS = [(re.compile(names, re.IGNORECASE), unit) for names, unit in _UNITS.items()]


def unit_named(name: str | None) -> Unit:
    return next((unit for names, unit in _PATTERNS if name and names.fullmatch(name)), Unit())


def of_a_gap(unit: Unit) -> Unit:
    """That of the difference between two figures."""
    return Unit(POINTS) if unit.kind == PERCENT else unit._replace(zero=0)


def period_named(text: str) -> Unit | None:
    """The period of a rate that is called "monthly" or "per year"."""
    found = PERIOD.search(text)
    name = (found[1] or found[2]).lower() if found else ""
    return unit_named({"dai": "day", "annual": "year"}.get(name, name)) if found else None


def scale_named(name: str | None) -> float:
    return next((n for names, n in SCALES.items() if name and re.fullmatch(names, name.lower())), 1)
