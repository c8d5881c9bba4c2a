"""Words as retrieval, selection and the graphs compare them."""

import functools
import re
import unicodedata

STOP_WORDS = frozenset(
    """
    a about after all also am an and any are as at be because been before being between both but by
    can could did do does during each for from had has have having he her hers him his how i if in
    into is it its may me might more most my no nor not of off on once only or other our out over s
    she should so some such than that the their them then there these they this those through to
    too under until up very was we were what when where which while who whom whose why will with
    would you your
    """.split()  # noqa: SIM905
)

_WORD = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?:(?<=[a-z]{3})(?:ie[sd]|ings?|ed|es|(?<!s)s|e|y)|(?<=\d)(?:st|nd|rd|th))$")
_DOUBLED = re.compile(r"(?<=[a-z]{2})([a-z])\1$")
# What `stem` parts from its other forms: "used" from "use", and "tray" from "trays".
_SHORT_VERB = re.compile(r"([aeiou][^aeiou])(?:ed|ing)")
_WHOLE_ENDINGS = ("ay", "ey", "oy", "uy")
_ROOT_LETTERS = 6


def fold(text: str) -> str:
    """`text` without case or accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


@functools.lru_cache(1 << 16)
def stem(word: str) -> str:
    """The start that a folded word shares with its inflections. The word heads learnt with it."""
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word))


def root(word: str) -> str:
    """As little of its stem as related words share too: "director" and "directed"."""
    if short := _SHORT_VERB.fullmatch(word):
        return short[1] + "e"
    return (word if word.endswith(_WHOLE_ENDINGS) else stem(word))[:_ROOT_LETTERS]
