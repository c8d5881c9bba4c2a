"""What a claim asserts, where it may be a chatbot's answer or a piece of one."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from dream.formats.sentences import split_sentences
from dream.screening.clauses import Said, said
from dream.screening.english import clause_count, is_in, is_negated, parsed
from dream.screening.layout import pieces
from dream.screening.markup import citations, without_citations, without_markup
from dream.screening.pronouns import resolved
from dream.screening.questions import asks_yes_or_no, completed, is_yes_or_no
from dream.screening.talk import is_idle_topic
from dream.tables import CODE, HEADING, ITEM, LAYOUT, SENTENCE, TABLE_ROW
from dream.text.evidence import table_cells, table_row
from dream.text.literals import literals

if TYPE_CHECKING:
    from spacy.tokens import Doc

# By judgement: an item of more words is a sentence in its own right.
_FRAGMENT_WORDS = 8
_POINTS_AHEAD = re.compile(r"(?i)\b(?:here|below|follow(?:s|ing)?|these|steps?|some|several|few)\b")
_ASSENT = re.compile(
    r"(?i)(?:(?P<filler>sure(?: thing)?|certainly|no problem(?: at all)?)|of course|absolutely"
    r"|definitely)(?P<echo>(?: it| they)? (?:is|are|does|do))?(?:[.!]+|,|$)"
)
_SUBORDINATE = ("how", "what", "why", "when", "where", "who", "which", "if", "once", "before")
_CAUSES = ("since", "because", "as")
_AMOUNT = re.compile(r"[$€£%]")
_BEFORE_LAST_CLAUSE = re.compile(r"(.+)(?:[,;]| and| but| so) ")


def statement_of(
    claim: str, context: str, question: str | None, part: str | None, sequel: str | None = None
) -> Said:
    """Its claim is empty if it asserts nothing. `part` is None for a row that is whole."""
    own = [(claim, part, context.rpartition("\n")[2])] if part else [p[2:] for p in pieces(claim)]
    own = [piece for piece in own if piece[1] != LAYOUT]
    in_answer = bool(part) or len(own) > 1
    if question and own and (not part or not context):
        later = " ".join([*(piece[0] for piece in own[1:]), sequel or ""])
        own[0] = (_assent_as_yes(own[0][0], later, question, not in_answer), *own[0][1:])
    found: list[Said] = []
    earlier = context.rpartition("\n")[2] if part else ""
    for number, (text, kind, above) in enumerate(own):
        if is_yes_or_no(plain := without_markup(text)):
            # It may stand in bold, or answer a question of the answer's own.
            asked = without_markup(earlier)
            text = completed(plain, asked) if asked.endswith("?") else plain
            own[number] = (text, kind := SENTENCE, above)
        found += _piece(text, kind, above or "", in_answer)
        earlier = text
    claims = [each.claim for each in found if each.claim]
    is_prose = bool(claims) and own[0][1] not in (CODE, HEADING, TABLE_ROW) and part != ITEM
    if is_prose and question and not resolved(claims[0], context):
        claims[0] = completed(claims[0], question)
    claim = " ".join(text for text in claims if not (in_answer and is_yes_or_no(text)))
    return Said(claim, tuple(topic for each in found for topic in each.unmentioned))


def _assent_as_yes(opening: str, later: str, question: str, is_alone: bool) -> str:
    """Before more than courtesies, "Sure!" may only open the answer. "Absolutely!" says yes."""
    if not (found := _ASSENT.match(plain := without_markup(opening))):
        return opening
    rest, is_firm = plain[found.end() :], found["echo"] or not found["filler"]
    is_asked, more = asks_yes_or_no(question), without_markup(f"{rest} {later}")
    if is_asked and not (_POINTS_AHEAD.search(more) or _says_something(more)):
        return "Yes"
    is_yes = (is_alone and not rest) or (is_firm and is_asked)
    return f"Yes,{rest}".rstrip(",") if is_yes else opening


def _says_something(text: str) -> bool:
    """A refusal does: "Sure! I can't tell, though" is no yes."""
    return is_negated(parsed(text)) or any(said(each).claim for each in split_sentences(text))


def _piece(text: str, kind: str, above: str, in_answer: bool) -> list[Said]:
    if kind == CODE:
        return [Said(text)]
    if kind == TABLE_ROW:
        return [Said(without_markup(table_row(table_cells(above), table_cells(text))))]
    plain = split_sentences(without_markup(text))
    found = [_sentence(sentence, kind == HEADING, in_answer) for sentence in plain]
    if citations(text):  # that one passage lacks something says nothing of the others
        found = [Said(each.claim) for each in found]
    if not any(each.claim for each in found):
        # A link is there to be followed, whatever is said around it.
        if copied := [
            each.text
            for each in literals(without_citations(text))
            if each.kind in ("link", "address")
        ]:
            return [Said(" ".join(copied))]
    elif kind == ITEM and (lead := _lead(above)) and len(found[0].claim.split()) <= _FRAGMENT_WORDS:
        found[0] = found[0]._replace(claim=f"{lead} {re.sub('^Not ', 'no ', found[0].claim)}")
    return found


def _sentence(sentence: str, is_heading: bool, in_answer: bool) -> Said:
    found = Said(sentence) if is_yes_or_no(sentence) else said(sentence)
    claim = found.claim
    if claim.endswith("?") and in_answer and is_idle_topic(parsed(claim), clauses=1):
        return found._replace(claim="")
    if claim and (is_heading or claim.endswith(":")):
        return found._replace(claim=_beside_its_list(claim))
    return found


def _beside_its_list(line: str) -> str:
    """What a heading or a lead-in says by itself. The rest is checked with its items."""
    line = line.rstrip(":.")
    is_title = all(word[0].isupper() for word in line.split() if len(word) > 3)
    if not (words := parsed(line.lower() if is_title else line)):
        return ""
    is_whole = words[-1].tag_ not in ("IN", "TO", "VB", "VBZ", "VBP") or words[0].lower_ in _CAUSES
    # The parser takes "costs" in "A pass costs nothing" for a noun.
    has_clause = clause_count(words) or any(
        word.tag_ == "NNS" and word.nbor().pos_ in ("NUM", "DET", "ADJ", "NOUN", "PRON")
        for word in words[1:-1]
    )
    is_promise = (has_clause or " your " in line) and any(is_in(w, "particulars") for w in words)
    if is_promise or _AMOUNT.search(line) or _is_headline(words):
        return line
    if words[0].lower_ in _SUBORDINATE:
        main = line.partition(", ")[2]
        return line if main and _beside_its_list(main) == main else ""
    if is_whole and (not _POINTS_AHEAD.search(line) or not is_idle_topic(words, len(words))):
        return line if has_clause else ""
    earlier = _BEFORE_LAST_CLAUSE.match(line)  # only that one leads on
    return _beside_its_list(earlier[1]) if earlier else ""


def _is_headline(words: Doc) -> bool:
    """A statement that lacks a part: "No refunds", "Pets welcome", "Founded in 1999"."""
    if len(words) < 2 or _POINTS_AHEAD.search(words.text):
        return False
    first = words[0]
    is_offer = first.pos_ == "ADJ" and is_in(first, "particulars") and first.text[-2:] != "ly"
    is_event = first.tag_ in ("VBN", "VBD") and words[1].lower_ in ("in", "by")
    is_rule = is_in(words[-1], "rulings") and words[-2].pos_ not in ("DET", "ADJ", "AUX")
    return first.lower_ == "no" or is_offer or is_event or is_rule


def _lead(line: str) -> str:
    """The heading or the start of a sentence that an item goes on from: "Plan B includes:"."""
    text = said(plain).claim if (plain := without_markup(line)) else ""
    is_lead = text and text[-1] not in ".!?" and not _POINTS_AHEAD.search(text)
    return f"{text.rstrip(':')}:" if is_lead else ""
