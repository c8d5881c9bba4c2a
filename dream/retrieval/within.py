"""The documents of an index that a row names as its only evidence."""

import difflib
import functools
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from dream.formats.cells import separate_ids
from dream.isolation import RowError
from dream.retrieval import lucene
from dream.retrieval.search import Index, Page

# In a larger index, only pages that hold the words of an unknown id are suggested for it.
_LISTED_PASSAGES = 20_000
_SEARCHED_PAGES = 50
_CACHED_IDS = 4096
_SHOWN_CHARACTERS = 200


class NamedDocuments:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._spelling = functools.lru_cache(_CACHED_IDS)(self._look_up)
        self._nearest = functools.lru_cache(_CACHED_IDS)(self._find_nearest)

    def ids(self, named: Sequence[str]) -> list[str]:
        """As the index spells them. An unknown one rejects the row."""
        ids = []
        for name in separate_ids(named, lambda name: self._spelling(name) is not None):
            if (spelling := self._spelling(name)) is None:
                nearest = self._nearest(name := name[:_SHOWN_CHARACTERS])
                hint = f"; the nearest is {nearest!r}" if nearest else ""
                raise RowError(f"the index has no document {name!r}{hint}")
            ids.append(spelling)
        return ids

    def pages(self, ids: Sequence[str], text: str) -> Iterator[Page]:
        query = self._index.query(text)
        for name in ids:
            passages = self._index.passages(name, query, whole=True)
            yield Page(name, passages[0].document.title, passages)

    def _look_up(self, name: str) -> str | None:
        query = self._index.query("")
        forms = dict.fromkeys([name, *(unicodedata.normalize(f, name) for f in ("NFC", "NFD"))])
        return next((f for f in forms if self._index.search(query, 1, (lucene.ID, f))), None)

    @functools.cached_property
    def _listed(self) -> list[str]:
        return self._index.page_ids(_LISTED_PASSAGES)

    def _find_nearest(self, name: str) -> str | None:
        found = self._index.search(self._index.query(name), _SEARCHED_PAGES)
        known: dict[str, str] = {}
        for page in sorted([*self._listed, *(page.id for page in found)]):
            # People name a file without its folder or its ending.
            known |= {PurePosixPath(page).stem.casefold(): page, page.casefold(): page}
        close = difflib.get_close_matches(name.casefold(), known, n=1, cutoff=0.4)
        return known[close[0]] if close else None
