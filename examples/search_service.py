"""Takes the evidence from a search service of yours, in place of an index.

    dream backfill claims.csv --out runs/mine --set \\
        'pipeline.stages=[{use: examples/search_service.py:SearchService, arguments: {url: URL}}]'

It asks `GET URL?q=CLAIM&size=N`, and expects `{"hits": [{"id", "title", "text", "url"}, ...]}`,
each `text` being a sentence or two. Change `_search` to suit your service. A key may stand in the
URL's query, or in `SEARCH_API_KEY`, which is sent as a bearer token.
"""

import logging
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import pyarrow as pa
import urllib3

import dream
from dream.tables import CANDIDATES, STRINGS


class SearchService(dream.Stage):
    name = "retrieve"  # a built-in's name, so it takes that one's place
    reads = ("statement",)
    writes = pa.schema([("pages", STRINGS), ("candidates", CANDIDATES)])

    def __init__(
        self, url: str, snapshot: str = "", hits: int = 16, seconds: float = 10, retries: int = 4
    ) -> None:
        """`snapshot` names the state of the service's documents. Change it when they change."""
        self.url, self.snapshot, self.hits = url, snapshot, hits
        self.seconds, self.retries = seconds, retries

    def identity(self) -> Mapping[str, Any]:
        return {"url": self.url, "snapshot": self.snapshot, "hits": self.hits}

    def setup(self) -> None:
        again = urllib3.Retry(
            self.retries, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504)
        )
        key = os.environ.get("SEARCH_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        logging.getLogger("urllib3").setLevel(logging.ERROR)  # its warnings quote the query
        self._http = urllib3.PoolManager(headers=headers, timeout=self.seconds, retries=again)

    def __call__(self, table: pa.Table) -> pa.Table:
        found = [self._search(statement) for statement in table["statement"].to_pylist()]
        pages = [list(dict.fromkeys(hit["page"] for hit in hits)) for hits in found]
        return pa.table([pages, found], schema=self.writes)

    def _search(self, statement: str) -> list[dict[str, Any]]:
        query = ("&" if "?" in self.url else "?") + urlencode({"q": statement, "size": self.hits})
        try:
            answer = self._http.request("GET", self.url + query)
        except urllib3.exceptions.HTTPError as error:
            # An OSError is the service's fault: the job waits for it, and rejects no row.
            raise ConnectionError(f"the search service does not answer: {error}") from error
        if answer.status != 200:
            raise ValueError(f"the search service answered {answer.status}")
        return [
            {
                "page": str(hit["id"]),
                "line": rank,  # it tells two hits of one page apart
                "title": hit.get("title"),
                "text": hit["text"],
                "source": hit.get("url"),
            }
            for rank, hit in enumerate(answer.json()["hits"])
        ]
