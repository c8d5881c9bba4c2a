"""A page or document, whatever file it came from."""

from typing import NamedTuple


class Sentence(NamedTuple):
    line: int
    text: str
    # The titles of the pages that the sentence links to, as clean text.
    links: tuple[str, ...] = ()


class Document(NamedTuple):
    """`lines` has FEVER's layout, so that a dump is indexed without being taken apart.

    Each line is a number, a sentence, and any anchor and target pairs, separated by tabs.
    `escaped` says that they hold FEVER's tokenised text. `dream.formats.fever.sentences` reads both
    kinds. `id` is as the corpus spells it; `title` is clean text, and may be empty.
    `trust` is the weight that the corpus gives it, if any.
    """

    id: str
    title: str
    lines: str
    source: str | None = None
    escaped: bool = False
    trust: float | None = None


class Skipped(NamedTuple):
    """A file, or a row of one, that gave no document."""

    file: str
    row: int | None
    reason: str
