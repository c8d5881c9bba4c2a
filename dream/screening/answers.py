"""What a claim asserts, where it may be a chatbot's answer or a piece of one."""

import re

from dream.formats.sentences import split_sentences
from dream.screening.clauses import Said, said
from dream.screening.english import clause_count, is_in, parsed
from dream.screening.layout import pieces
from dream.screening.markup import citations, without_citations, without_markup
from dream.screening.pronouns import resolved
from dream.screening.questions import completed, is_yes_or_no
from dream.screening.talk import is_idle_topic
from dream.tables import CODE, HEADING, ITEM, LAYOUT, TABLE_ROW
from dream.text.evidence import table_cells, table_row
from dream.text.literals import literals

# By judgement: an item of more words is a sentence in its own right.
_FRAGMENT_WORDS = 8
_POINTS_AHEAD = re.compile(r"(?i)\b(?:here|below|follow(?:s|ing)?|these|steps?|some|several|few)\b")
_ASSENT = re.compile(
    r"(?i)(?:sure(?: thing)?|certainly|of course|absolutely|definitely|no problem(?: at all)?)[.!]*"
)
_SUBORDINATE = ("how", "what", "why", "when", "where", "who", "which", "if", "once", "before")
_CAUSES = ("since", "because", "as")
_AMOUNT = re.compile(r"[$€£%]")
_BEFORE_LAST_CLAUSE = re.compile(r"(.+)(?:[,;]| and| but| so) ")


def statement_of(claim: str, context: str, question: str | None, part: str | None) -> Said:
    """Its claim is empty if it asserts nothing. `part` is None for a row that is whole."""
    own = [(claim, part, context.rpartition("\n")[2])] if part else [p[2:] for p in pieces(claim)]
    own = [piece for piece in own if piece[1] != LAYOUT]
    in_answer = bool(part) or len(own) > 1
    if question and len(own) == 1 and not part and _ASSENT.fullmatch(without_markup(own[0][0])):
        own = [("Yes.", *own[0][1:])]
    found = [
        each for text, kind, above in own for each in _piece(text, kind, above or "", in_answer)
    ]
    claims = [each.claim for each in found if each.claim]
    is_prose = bool(claims) and own[0][1] not in (CODE, HEADING, TABLE_ROW) and part != ITEM
    if is_prose and question and not resolved(claims[0], context):
        claims[0] = completed(claims[0], question)
    if claim := " ".join(text for text in claims if not (in_answer and is_yes_or_no(text))):
        return Said(claim)
    return Said("", next((each.unmentioned for each in found if each.unmentioned), None))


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
        found[0] = Said(f"{lead} {re.sub('^Not ', 'no ', found[0].claim)}")
    return found


def _sentence(sentence: str, is_heading: bool, in_answer: bool) -> Said:
    found = said(sentence)
    claim = found.claim
    if claim.endswith("?") and in_answer and is_idle_topic(parsed(claim), clauses=1):
        return Said("")
    if claim and (is_heading or claim.endswith(":")):
        return Said(_beside_its_list(claim))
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
    if is_promise or _AMOUNT.search(line):
        return line
    if words[0].lower_ in _SUBORDINATE:
        return ""
    if is_whole and (not _POINTS_AHEAD.search(line) or not is_idle_topic(words, len(words))):
        return line if has_clause else ""
    earlier = _BEFORE_LAST_CLAUSE.match(line)  # only that one leads on
    return _beside_its_list(earlier[1]) if earlier else ""


def _lead(line: str) -> str:
    """The heading or the start of a sentence that an item goes on from: "Plan B includes:"."""
    text = said(plain).claim if (plain := without_markup(line)) else ""
    is_lead = text and text[-1] not in ".!?" and not _POINTS_AHEAD.search(text)
    return f"{text.rstrip(':')}:" if is_lead else ""
