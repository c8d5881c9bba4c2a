"""A draft as claims: one for each sentence, with where it stands."""

import itertools
import re
from collections.abc import Iterator

from dream.config.inputs import ClaimSettings
from dream.formats.files import InputFile
from dream.formats.prose import PROSE_SUFFIXES, read_prose
from dream.formats.records import BadRow, Record
from dream.formats.records.formats import read_head
from dream.formats.sentences import split_sentences

_PLAIN_SUFFIXES = (".txt", ".text")
DRAFT_SUFFIXES = tuple(suffix for suffix in PROSE_SUFFIXES if suffix not in _PLAIN_SUFFIXES)
# Under these keys a sentence's record has its text and its context.
TEXT, CONTEXT = "claim", "context"

_MARKDOWN = re.compile(
    r"^ {0,3}(?:#{1,6} |[-*+>] |\d+[.)] |\||```|<\w|(?:---|===|\+\+\+))|\*\*|~~|\]\(", re.MULTILINE
)
_PRONOUN = re.compile(r"\b(?:he|she|it|they|his|her|its|their)\b", re.IGNORECASE)
_ENDS = (".", "!", "?", '"', "”", ")", "]")
_LARGEST_DRAFT = 64_000_000


def is_draft(file: InputFile, settings: ClaimSettings) -> bool:
    """Markdown is one unless it has a claim a line, and plain text only if it is wrapped."""
    is_markdown = file.suffix in (".md", ".markdown", ".mdx", ".rst")
    if not is_markdown and file.suffix not in _PLAIN_SUFFIXES:
        return file.suffix in DRAFT_SUFFIXES
    if settings.draft is not None or settings.claim_column:
        return bool(settings.draft)
    head = read_head(file, settings.encoding)
    if is_markdown and _MARKDOWN.search(head):
        return True
    lines = [" ".join(line.split()) for line in head.splitlines()]
    filled = [line for line in lines if line]
    if not any(line.endswith(_ENDS) for line in filled) or "\t" in head or '{"' in head:
        return False
    if is_markdown:
        whole = set(split_sentences(head))
        return sum(line in whole for line in filled) < 0.8 * len(filled)
    wraps = sum(
        len(line) > 40 and not line.endswith(_ENDS) and below[:1].islower()
        for line, below in itertools.pairwise(lines)
    )
    return filled[0][0].isupper() and wraps >= max(2, len(filled) / 4)


def leans_on_earlier(sentence: str) -> bool:
    return bool(_PRONOUN.search(" ".join(sentence.split()[:4])))


def draft_records(file: InputFile, settings: ClaimSettings) -> Iterator[Record]:
    """Headings and code assert nothing. A record's number is its line, where it has one.

    The context is the headings above, then the preceding sentence after the last one that named
    its subject. A paragraph's first sentence gets those two only if it leans on them.
    """
    prose = read_prose(file, settings.encoding, _LARGEST_DRAFT, "the limit for a draft")
    unit = "page_number" if prose.has_pages else "line"
    headings = {0: " ".join(prose.title.split())} if prose.title else {}
    anchor = previous = None
    numbers = itertools.count(1)
    for paragraph, block in enumerate(prose.blocks, 1):
        if block.kind == "heading":
            headings = {level: text for level, text in headings.items() if level < block.level}
            headings[block.level] = block.text
            anchor = previous = None
        if block.kind in ("heading", "code"):
            continue
        for position, (sentence, at) in enumerate(block.placed_sentences()):
            if not (position or leans_on_earlier(sentence)):
                anchor = previous = None
            context = dict.fromkeys(filter(None, (*headings.values(), anchor, previous)))
            heading = headings[max(headings)] if headings else None
            values = {TEXT: sentence, CONTEXT: "\n".join(context)}
            place = {"heading": heading, "paragraph": paragraph} | ({unit: at} if at else {})
            number = at if at and not prose.has_pages else next(numbers)
            yield str(file), number, values | place
            previous = sentence
            anchor = anchor if leans_on_earlier(sentence) else sentence
    for reason in prose.unread:
        yield str(file), next(numbers), BadRow(reason)
