"""The documents that a row names as its only evidence."""

import difflib
import functools
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

from dream.errors import RowError
from dream.formats.cells import separate_ids
from dream.retrieval import lucene
from dream.retrieval.search import Index

# In a larger index, only pages that hold the words of an unknown id are suggested for it.
_LISTED_PASSAGES = 20_000
_SEARCHED_PAGES = 50
_CACHED_IDS = 4096
_SHOWN_CHARACTERS = 200


class NamedDocuments:
    def __init__(self, indexes: Sequence[Index]) -> None:
        self._indexes = indexes
        self._spellings = functools.lru_cache(_CACHED_IDS)(self._look_up)
        self._nearest = functools.lru_cache(_CACHED_IDS)(self._find_nearest)

    def ids(self, named: Sequence[str]) -> list[list[str]]:
        """For each index, those that it has, as it spells them. An unknown one rejects the row."""
        found = []
        for name in separate_ids(named, lambda name: any(self._spellings(name))):
            if not any(spellings := self._spellings(name)):
                nearest = self._nearest(name := name[:_SHOWN_CHARACTERS])
                hint = f"; the nearest is {nearest!r}" if nearest else ""
                raise RowError(f"the index has no document {name!r}{hint}")
            found.append(spellings)
        return [[id_ for each in found if (id_ := each[n])] for n in range(len(self._indexes))]

    def _look_up(self, name: str) -> list[str | None]:
        forms = dict.fromkeys([name, *(unicodedata.normalize(f, name) for f in ("NFC", "NFD"))])
        return [next((f for f in forms if i.has((lucene.ID, f))), None) for i in self._indexes]

    @functools.cached_property
    def _listed(self) -> list[str]:
        return [page for index in self._indexes for page in index.page_ids(_LISTED_PASSAGES)]

    def _find_nearest(self, name: str) -> str | None:
        found = [page for i in self._indexes for page in i.search(i.query(name), _SEARCHED_PAGES)]
        known: dict[str, str] = {}
        for page in sorted([*self._listed, *(page.id for page in found)]):
            # People name a file without its folder or its ending.
            known |= {PurePosixPath(page).stem.casefold(): page, page.casefold(): page}
        close = difflib.get_close_matches(name.casefold(), known, n=1, cutoff=0.4)
        return known[close[0]] if close else None
