"""Chooses sentences that together cover a claim, and makes a passage of them.

The numbers here were chosen by judgement.
"""

from collections.abc import Iterator, Sequence

from dream.selection.scoring import Sentence, best
from dream.tables import is_given
from dream.text.cover import Terms, covering, repeats, sentence_terms, terms, word_count
from dream.text.evidence import document_key
from dream.text.links import defined_term, is_exception

# The share of the claim that a sentence must add, and how much more for each point behind the best.
_LEAST_GAIN = 0.03
_GAIN_A_POINT = 0.004
# And for each word beyond the usual: a long sentence holds many by chance, and keeps out others.
_GAIN_A_WORD = 0.004
_USUAL_WORDS = 50
# A long claim gets a sentence for this many of its terms.
_TERMS_A_SENTENCE = 4
# A sentence this close to the best one may tell another story, so it comes before any neighbour.
_CLOSE_SCORE = 3.0
# A document whose sentence is this far behind is about something else.
_FAR_SCORE = 8.0
_REACH = 2


def choose_passage(
    statement: str, scored: Sequence[Sentence], others: Sequence[Sentence], count: int, words: int
) -> list[Sentence]:
    """The evidence for `statement`, the most needed first.

    That is the best of the `scored` sentences, and an exception that follows it; up to `count` that
    cover what they leave of the claim; then close rivals, neighbours and the next best, until there
    are so many `words`. `others` can only be neighbours, or define a term that the best one uses.
    Last, the next best make up `count` sentences.
    """
    if not (ranked := best(list(scored), len(scored))):
        return []
    claim, first = terms(statement), ranked[0]
    near = [s for s in ranked if _is_near(s, first)]
    own = [s for s in (*ranked[1:], *others) if document_key(s) == document_key(first)]
    sequels = (s for s in own if s["line"] == first["line"] + 1)
    chosen = [first, *(_beside(s, first) for s in sequels if is_exception(s["text"]))]
    defining = [_beside(s, first) for s in own if _defines(s, first, claim)]
    options = [*defining, *near]
    behind = [*(0 for _ in defining), *(first["score"] - s["score"] for s in near)]
    left = claim.difference(*map(sentence_terms, chosen))
    # `covering` counts in shares of what is left, and these are shares of the whole claim.
    scale = len(claim) / max(len(left), 1)
    costs = [scale * _least_gain(s, points) for s, points in zip(options, behind, strict=True)]
    most = max(count, len(claim) // _TERMS_A_SENTENCE) - 1
    chosen += [options[n] for n in covering(left, [*map(sentence_terms, options)], most, costs)]

    rivals = [s for s in near if first["score"] - s["score"] <= _CLOSE_SCORE][:count]
    beside = list(_neighbours(chosen, [*others, *ranked]))
    adjacent = 2 * len(chosen)
    rest = [s | {"score": ranked[-1]["score"], "neighbour": True} for s in others if is_given(s)]
    size = sum(word_count(sentence["text"]) for sentence in chosen)
    for sentence in (*rivals, *beside[:adjacent], *near, *beside[adjacent:], *rest):
        if size >= words:
            break
        fits = sentence and size + word_count(sentence["text"]) / 2 <= words
        if fits and _is_new(sentence, chosen, claim):
            chosen.append(sentence)
            size += word_count(sentence["text"])
    for sentence in ranked:
        if len(chosen) < count and _is_new(sentence, chosen, claim):
            chosen.append(sentence)
    return chosen


def _least_gain(sentence: Sentence, behind: float) -> float:
    excess = max(0, word_count(sentence["text"]) - _USUAL_WORDS)
    return _LEAST_GAIN + _GAIN_A_POINT * behind + _GAIN_A_WORD * excess


def _defines(sentence: Sentence, user: Sentence, claim: Terms) -> bool:
    """Whether it says what `user` means by a term. One that the claim uses too needs no telling."""
    term = defined_term(sentence["text"])
    return term is not None and term in user["text"] and not terms(term) <= claim


def _beside(sentence: Sentence, anchor: Sentence) -> Sentence:
    """One with no score borrows."""
    return sentence | {"score": anchor["score"]} if sentence.get("neighbour") else sentence


def _is_near(sentence: Sentence, first: Sentence) -> bool:
    is_together = is_given(sentence) or document_key(sentence) == document_key(first)
    return is_together or first["score"] - sentence["score"] <= _FAR_SCORE


def _is_new(sentence: Sentence, chosen: Sequence[Sentence], claim: Terms) -> bool:
    return not repeats(sentence, chosen, claim)


def _neighbours(chosen: Sequence[Sentence], pool: Sequence[Sentence]) -> Iterator[Sentence]:
    """The nearest first, and an empty one where there is none."""
    at = {(document_key(sentence), sentence["line"]): sentence for sentence in pool}
    for distance in range(1, _REACH + 1):
        for anchor in chosen:
            for line in (anchor["line"] - distance, anchor["line"] + distance):
                yield _beside(at.get((document_key(anchor), line), {}), anchor)
