"""A page or document, whatever file it came from."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple


class Sentence(NamedTuple):
    line: int
    text: str
    # The titles of the pages that the sentence links to, as clean text.
    links: tuple[str, ...] = ()
    # Where it stands, if its reader knew: the heading above it, and the page of a PDF, from 1.
    heading: str | None = None
    page_number: int | None = None


# From this line on, sentences stand under this heading and on this page.
Place = tuple[int, str | None, int | None]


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
    places: Sequence[Place] = ()
    # For a page that is only another name of a page: that page's id.
    redirect: str | None = None
    # The values of those of its own fields that are kept for filters, by name.
    fields: Mapping[str, Sequence[str]] | None = None
    # Whether some of it, such as a scanned page, could not be read.
    has_unread: bool = False

    def places_of(self, first: int, last: int) -> Sequence[Place]:
        """The places that hold the lines from `first` to `last`."""
        start, end = (bisect_right(self.places, n, key=itemgetter(0)) for n in (first, last))
        return self.places[max(0, start - 1) : end]


class Skipped(NamedTuple):
    """A file, or a row of one, that gave no document."""

    file: str
    row: int | None
    reason: str
