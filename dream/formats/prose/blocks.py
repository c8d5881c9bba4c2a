"""What every format is read into, and the sentences in it."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from dream.formats.sentences import LONGEST_SENTENCE, sentence_spans, split_sentences

# In `plain` text and `code` a line feed is a line break. In the others it is a space.
Kind = Literal["paragraph", "item", "heading", "row", "plain", "code"]
# The words that link to a page, and its title.
Link = tuple[str, str]


class Unusable(Exception):
    """Why a file's bytes give no text."""


class Block(NamedTuple):
    kind: Kind
    text: str
    # The line or page on which it starts, if known. Each line feed in `text` leads to the next.
    at: int | None = None
    # Of a heading, from 1.
    level: int = 0
    links: Sequence[Link] = ()
    # What stands before each of its sentences as evidence: a clause's number, or a speaker.
    lead: str = ""

    def sentences(self) -> list[str]:
        if self._is_one_sentence():
            return [" ".join(self.text.split())]
        return split_sentences(self._flowing())

    def placed_sentences(self) -> Iterator[tuple[str, int | None]]:
        """Each sentence, and the line or page on which it starts."""
        if self.at is None or "\n" not in self.text or self._is_one_sentence():
            yield from ((sentence, self.at) for sentence in self.sentences())
            return
        at, passed = self.at, 0
        for start, _, sentence in sentence_spans(self._flowing()):
            at, passed = at + self.text.count("\n", passed, start), start
            yield sentence, at

    def _is_one_sentence(self) -> bool:
        return self.kind in ("heading", "row") and len(self.text) <= LONGEST_SENTENCE

    def _flowing(self) -> str:
        return self.text if self.kind in ("plain", "code") else self.text.replace("\n", " ")


class Prose(NamedTuple):
    title: str | None
    blocks: list[Block]
    url: str | None = None
    # Whether `Block.at` counts pages.
    has_pages: bool = False
    # Of Markdown, as it is written.
    front_matter: str = ""
    # Each part that could not be read, such as a scanned page, named with the reason.
    unread: Sequence[str] = ()


def titled(blocks: list[Block], stated: str | None = None) -> Prose:
    """Unless a title is stated, an opening heading of the first level is the title."""
    if not stated and blocks and blocks[0].level == 1:
        return Prose(blocks[0].text, blocks[1:])
    return Prose(stated, blocks)
