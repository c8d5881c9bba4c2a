"""Labels, gold evidence and marked words, as a claims file spells them."""

import functools
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from dream.config.inputs import ClaimSettings
from dream.errors import InputError
from dream.labels import SUPPORTS, UNSUPPORTED, read_gold_label
from dream.text.words import fold

_LARGEST_LINE = 2**31 - 1
_EXAMPLES = 4

_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")
# What the words in a column's name say about its values.
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_GOOD_WORDS = "support|faithful|grounded|correct|factual|consisten|accura|attribut|valid|true"
_GOOD = re.compile(rf"\b(?:{_GOOD_WORDS}|truthful|entail|verified|pass|ok\b|good|right)")
_BAD = re.compile(
    rf"\b(?:(?:un|in|non)(?:{_GOOD_WORDS})|hallu|fabricat|invented|made up|wrong|false|fake|error"
    r"|mistake|contradict|refut|mislead|misinfo|fail|bad)\w*"
)
_NOT = re.compile(r"\b(?:not?|non|free|without)\b")
# Nothing says which end of these is the good one.
_GRADED = re.compile(r"\b(?:score|check|test|guard|metric)")
_REFERENCE = re.compile(r"^(?:ground ?truths?|gold|reference|expected|target)(?: answer| output)?$")
_PLAIN = re.compile(r"label|verdict|rating|review|truth|gold|judge?ment|annotation|class|veracity")

_log = logging.getLogger(__name__)


@functools.lru_cache(maxsize=256)
def _read_spelling(spelling: str) -> str | None:
    return read_gold_label(fold(spelling))


def gold_label(value: object) -> str | None:
    return _read_spelling(str(value)) if isinstance(value, str | bool) else None


class Labels:
    """Reads the labels that are certain, and keeps count of the others."""

    def __init__(self, settings: ClaimSettings) -> None:
        pairs = (pair.rpartition("=") for pair in settings.label_map)
        self._mapped = {_key(value): read_gold_label(label) for value, _, label in pairs}
        self._is_named = bool(settings.label_column)
        # What a yes, a no, a 1 and the like mean in the present file.
        self._answers: dict[str, str | None] = {}
        self._column, self._read, self._unread = "", 0, 0
        self._examples: dict[str, None] = {}

    def start(self, column: str | None, sample: Sequence[Any], has_question: bool) -> None:
        """Of a file whose `column` begins with `sample`. A yes answers what its name asks."""
        self._column, keys = column or self._column, set(map(_key, sample)) - {""}
        name = _BETWEEN_WORDS.sub(" ", (column or "").rpartition(".")[2]).lower()
        is_bad, is_good = bool(_BAD.search(name)), bool(_GOOD.search(_BAD.sub("", name)))
        self._answers = dict.fromkeys((*_YES, *_NO))
        if _REFERENCE.search(name):
            is_prose = not all(key in self._mapped or gold_label(key) for key in keys)
            if is_prose or (not self._is_named and (has_question or keys & {"yes", "no"})):
                self._answers |= dict.fromkeys(("correct", "incorrect", "neutral", "unknown"))
            else:
                self._answers = {}
        elif is_bad != is_good and not _GRADED.search(name):
            yes, no = (SUPPORTS, UNSUPPORTED)[:: 1 if is_good != bool(_NOT.search(name)) else -1]
            self._answers = {**dict.fromkeys(_YES, yes), **dict.fromkeys(_NO, no)}
            if any(key[-1].isdigit() for key in keys - {"0", "1"}):  # a scale
                self._answers |= {"0": None, "1": None}
        elif _PLAIN.search(name) and not is_bad:
            self._answers = {}

    def read(self, cell: Any) -> str | None:
        if not (key := _key(_rating(cell) if type(cell) in (dict, list) else cell)):
            return None
        label = self._mapped.get(key) or self._answers.get(key, gold_label(key))
        self._read, self._unread = self._read + bool(label), self._unread + (not label)
        if not label and len(self._examples) < _EXAMPLES:
            self._examples[key[:30]] = None
        return label

    def finish(self, source: str, may_stop: bool) -> None:
        if not self._unread:
            return
        problem = (
            f"{source}: {self._unread:,} of the {self._read + self._unread:,} values under "
            f"{self._column!r} are no sure labels ({', '.join(map(repr, self._examples))})"
        )
        advice = "say what they mean, as in --label-map 1=supported,0=unsupported"
        if may_stop and self._is_named and not self._read:
            raise InputError(f"{problem}; {advice}")
        _log.warning("%s, so they are not scored; %s, or use --label-column ''", problem, advice)


def _key(cell: Any) -> str:
    text = "" if cell is None or cell != cell else str(cell)
    return text.strip().casefold().rstrip(".!").removesuffix(".0")


def _rating(review: Any) -> Any:
    """A fact check's rating: its words, or else a figure at either end of its scale."""
    review = review[0] if isinstance(review, list) and review else review
    if not isinstance(review, dict):
        return None
    if words := review.get("alternateName") or review.get("textualRating") or review.get("name"):
        return words
    ends = {str(review.get("bestRating", 5)): True, str(review.get("worstRating", 1)): False}
    return ends.get(str(review.get("ratingValue")), review.get("ratingValue"))


def gold_evidence(value: Any) -> list[list[tuple[str, int]]] | None:
    """The sets of (page, line) in a value of FEVER's shape, or None for any other value.

    FEVER lists sets of `[annotation id, evidence id, page, line]`, with a null page for a claim
    that cannot be verified. In a spreadsheet the same is written as JSON.
    """
    try:
        if isinstance(value, str) and value.startswith("["):
            value = from_json(value)
        if type(value) is not list:
            return None
        sets = []
        for members in value:
            sentences = []
            for member in members:
                if type(member) is not list:
                    return None
                _, _, page, line = member
                if page is None:
                    continue
                if type(page) is not str or abs(line := int(line)) > _LARGEST_LINE:
                    return None
                sentences.append((page, line))
            if sentences:
                sets.append(sentences)
    except (TypeError, ValueError, OverflowError):
        return None
    return sets


def gold_marks(value: Any, claim: str) -> list[list[int]] | None:
    """Spans of `claim.strip()`, or None if `value` marks nothing that `claim` has.

    It is a list of `[start, end]`, of `{start, end}` or of the wrong words; such a list as JSON;
    or the wrong words themselves, with semicolons between those that stand apart.
    """
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError):
            value = from_json(value)
    elif type(value) in (str, int, float):
        value = [text for text in map(str.strip, str(value).split(";")) if text] or None
    if type(value) is not list:
        return None
    shift, length, spans = len(claim) - len(claim.lstrip()), len(claim.strip()), []
    for mark in value:
        match mark:
            case [int(start), int(end)] | {"start": int(start), "end": int(end)}:
                pass
            case str() if found := re.search(rf"(?<!\w){re.escape(mark)}(?!\w)", claim):
                start, end = found.span()
            case _:
                return None
        if not 0 <= start < end <= len(claim):
            return None
        spans.append([max(start - shift, 0), min(end - shift, length)])
    return spans
