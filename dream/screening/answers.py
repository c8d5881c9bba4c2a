"""What a claim asserts, where it may be a chatbot's answer or a piece of one."""

import re

from dream.formats.sentences import split_sentences
from dream.screening.questions import completed, is_yes_or_no
from dream.screening.wording import asserted, without_markup
from dream.tables import ITEM, LAYOUT, TABLE_ROW
from dream.text.evidence import table_cells, table_row

# By judgement: an item of more words is a sentence in its own right.
_FRAGMENT_WORDS = 8
_POINTS_AHEAD = re.compile(r"(?i)\b(?:here|below|follow(?:s|ing)?|these|steps?|some|several|few)\b")
_ASSENT = re.compile(r"(?i)(?:sure|certainly|of course|absolutely|definitely)[.!]*")


def statement_of(claim: str, context: str, question: str | None, part: str | None) -> str:
    """Empty if it asserts nothing. `part` is None for a row that was not split into several."""
    if part == LAYOUT:
        return ""
    above = context.rpartition("\n")[2]
    if part == TABLE_ROW:
        claim = table_row(table_cells(above), table_cells(claim))
    lines = map(without_markup, split_sentences(claim))
    plain = [sentence for line in lines for sentence in split_sentences(line)]
    if question and len(plain) == 1 and not part and _ASSENT.fullmatch(plain[0]):
        plain = ["Yes."]
    in_answer = bool(part) or len(plain) > 1
    said = [text for text in map(asserted, plain) if text and not _leads_on(text, in_answer)]
    if said and part == ITEM and (lead := _lead(above)):
        is_fragment = len(said[0].split()) <= _FRAGMENT_WORDS
        return f"{lead} {said[0]}" if is_fragment else said[0]
    if said and question:
        said[0] = completed(said[0], question)
    return " ".join(text for text in said if not (in_answer and is_yes_or_no(text)))


def _leads_on(sentence: str, in_answer: bool) -> bool:
    """A question, or words that only open a list. The list's items are what there is to check."""
    has_number = any(map(str.isdigit, sentence))
    return (in_answer and sentence.endswith("?")) or (sentence.endswith(":") and not has_number)


def _lead(line: str) -> str:
    """The heading or the start of a sentence that an item goes on from: "Plan B includes:"."""
    text = asserted(without_markup(line))
    is_lead = text and text[-1] not in ".!?" and not _POINTS_AHEAD.search(text)
    return f"{text.rstrip(':')}:" if is_lead else ""
