"""Quoted words must be in the source, be their speaker's, and be cut so as to mean the same."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from dream.figures.claim import NEGATION, Claim, Finding
from dream.labels import NOT_ENOUGH_INFO, REFUTES
from dream.tables import Row
from dream.text.cover import Terms, terms
from dream.text.evidence import document_key
from dream.text.words import STOP_WORDS, fold, words

_QUOTED = re.compile(
    r'(?:“|(?<![\w"])"(?! ))([^“”"]+)[”"]'
    r"|(?<!\w)(?<!')[‘'](?!s |['\s])((?:[^‘’']|(?<=\w)[’'](?=\w))+)[’'](?!\w)"
)
_GAP = re.compile(r"\.\.\.|…|\[[^\]]*\]|[.!?] ")
_SAYS = (
    r"(?:said|says|added|adds|told|wrote|writes|called|described|stated|claimed|warned|noted"
    r"|argued|explained|announced|insisted|replied|promised|admitted)"
)
_NAME = r"(?:[A-Z][\w’'-]+(?: [A-Z][\w’'-]+){0,3}|(?<=\b[Tt]he )[a-z]+)"
# As a transcript gives each turn.
_TURN = re.compile(
    r"(?:[\[(]?[\d:]+[\])]? )?([A-Z][\w.’'-]*(?: [A-Z][\w.’'-]*){0,3}(?: ?[(,–-][^:]{1,60})?): "
)
_SPEAKER = re.compile(
    rf"({_NAME})(?:, [^,]{{1,60}},)? {_SAYS}\b"
    rf"|\b(?:said|says|added|wrote|[Aa]ccording to) (?:the )?({_NAME})"
)
_CONDITION = re.compile(
    r"(?i),? ?(?:but|unless|only if|if|except|until|provided"
    r"|yet|for now|this (?:year|month|time))\b"
)
# With no word for speaking, fewer words than this may be a title or a term.
_LEAST_WORDS = 5
# Reported speech rests on a sentence that has this share of its words.
_SAME_WORDS = 0.75


def check_quotations(claim: Claim) -> Iterator[Finding]:
    quotes, speaker = list(_QUOTED.finditer(claim.text)), _speaker(claim.text)
    texts = [sentence["text"] for sentence in claim.source.sentences]
    lines: list[int] = []
    for quote in quotes:
        pieces = [piece for piece in map(words, _GAP.split(quote[1] or quote[2])) if piece]
        if claim.says(_SAYS) or sum(map(len, pieces)) >= _LEAST_WORDS:
            places = [_places(piece, texts) for piece in pieces]
            lines += [line for found in places for line, _ in found]
            is_asked = " ".join(words(quote[0])) in " ".join(words(claim.question))
            if not is_asked and (verdict := _fault(claim, pieces, places)):
                yield Finding(quote.span(quote.lastindex or 0), verdict=verdict)
    if not speaker:
        return
    if not quotes:
        said = terms(claim.text[speaker.end() :])
        held = {line: len(said & terms(texts[line])) for line in claim.chosen}
        lines = [n for n in sorted(held) if len(said) > 1 and held[n] >= _SAME_WORDS * len(said)]
    yield from _attribution(speaker, claim.source.sentences, lines)


def _places(piece: Sequence[str], texts: Sequence[str]) -> list[tuple[int, re.Match[str]]]:
    """Where the words stand, perhaps around a break such as `," she said, "`."""
    between = r'(?:,?[”"][^“”"]{1,80}[“"]|[\W_]+)'
    pattern = re.compile(rf"(?<![^\W_]){between.join(map(re.escape, piece))}(?![^\W_])")
    return [(n, found) for n, text in enumerate(texts) if (found := pattern.search(fold(text)))]


def _fault(
    claim: Claim, pieces: list[list[str]], places: list[list[tuple[int, re.Match[str]]]]
) -> str | None:
    if not all(places):
        above = (f"{s.get('title')} {s.get('heading')} {s['text']}" for s in claim.source.sentences)
        running = f" {' '.join(words(' '.join(above)))} "
        is_there = all(f" {' '.join(piece)} " in running for piece in pieces)
        return None if is_there else NOT_ENOUGH_INFO
    is_cut = any(all(_is_cut(claim, match) for _, match in found) for found in places)
    return REFUTES if is_cut else None


def _is_cut(claim: Claim, found: re.Match[str]) -> bool:
    """Whether a "not" just before the words, or a condition just after them, is left out."""
    before = re.split(r'[,;:“"]| (?:and|but) ', found.string[: found.start()])[-1].split()[-4:]
    if NEGATION.search(" ".join(before)) and not claim.is_negated:
        return True
    rest = found.string[found.end() :]
    condition = _CONDITION.match(rest) if re.match(r'[^“"]*[”"]', rest) else None
    return bool(condition and not claim.says(condition[0].strip(", ")))


def _speaker(text: str) -> re.Match[str] | None:
    unquoted = _QUOTED.sub(lambda quote: "_" * len(quote[0]), text)
    return next((found for found in _SPEAKER.finditer(unquoted) if _name(found)), None)


def _name(speaker: re.Match[str]) -> Terms:
    return frozenset(words(speaker[speaker.lastindex or 0])) - STOP_WORDS


def _speakers(sentences: Sequence[Row]) -> list[list[re.Match[str]]]:
    """For each sentence, whom it reports, and in a transcript whose turn it is.

    A quotation that goes on, and "he added", belong to whoever spoke last.
    """
    found = []
    for _, page in groupby(sentences, document_key):
        texts = [sentence["text"] for sentence in page]
        turns = [_TURN.match(text) for text in texts]
        is_transcript = len({turn[1] for turn in turns if turn}) > 1
        last = speaking = None
        for text, turn in zip(texts, turns, strict=True):
            goes_on = re.match(rf'[“"]|(?:He|She) (?:also )?{_SAYS}', text) or text[-1:] in '"”'
            last = _speaker(text) or (last if goes_on else None)
            speaking = turn if turn and is_transcript else speaking
            found.append([speaker for speaker in (last, speaking) if speaker])
    return found


def _attribution(
    said: re.Match[str], sentences: Sequence[Row], lines: list[int]
) -> Iterator[Finding]:
    """It is someone else's only if the source has the claim's speaker say other things."""
    span, everyone = said.span(said.lastindex or 0), _speakers(sentences) if lines else []
    if not (lines and all(everyone[line] for line in lines)):
        return
    speakers = [(line, own) for line in lines for own in everyone[line]]
    line, own = next((pair for pair in speakers if _name(pair[1]) & _name(said)), speakers[0])
    text, name = sentences[line]["text"], own[own.lastindex or 0]
    # "The mayor" may be anyone who has a name.
    is_alike = name.islower() == said.string[slice(*span)].islower()
    is_other = is_alike and not _name(said) & set(words(own[0] if own.re is _TURN else own.string))
    is_known = is_other and any(_name(each) & _name(said) for each in chain(*everyone))
    is_news = not _name(own) <= set(words(text)) and (is_known or _name(own) & _name(said))
    working = f"{name} said this: {text}" * bool(is_news)
    yield Finding(span, working, [line], REFUTES if is_known else None)
