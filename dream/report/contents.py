"""Gathers what a page holds from published rows: their stories, sources and whole texts."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from dream.config import Settings
from dream.config.filters import Filter
from dream.config.inputs import ClaimSettings
from dream.formats.cells import joined_passages
from dream.formats.claim import GivenPassage
from dream.formats.claims import QUESTION_NAMES
from dream.formats.columns import Role
from dream.formats.conversations import question_in
from dream.pipeline.verdict_rows import PUBLISHED
from dream.report.selection import Chosen
from dream.report.sources import Sources
from dream.report.story import Story, clip, tell
from dream.report.wholes import wholes
from dream.tables import REJECT, Row


def story_of(row: Row, settings: Settings) -> Story:
    return tell(row, (*PUBLISHED, REJECT), settings.kind.site)


class Contents:
    def __init__(
        self,
        claims: Sequence[Chosen],
        stories: Sequence[Story],
        settings: ClaimSettings,
        parents: Mapping[str, Row],
        against: tuple[GivenPassage, ...] | None = None,
    ) -> None:
        """`parents` are the rows that were split, by id. `against` is evidence for all claims."""
        self.stories, self._settings, self._sources = stories, settings, Sources()
        self._wholes = wholes(claims, parents, settings.split == "sentences")
        question = Role.of(settings.question_column, QUESTION_NAMES, "")
        for story, (row, number, _) in zip(stories, claims, strict=True):
            said = parents.get(story["parent_id"], row)["claim"]
            given = _cells(row, self._settings.evidence_columns)
            self._sources.attach(story, against or joined_passages(given, said) or ())
            asked = next(iter(_cells(row, question.names).values()), None)
            asked = asked or question_in(given.values(), said)
            story |= {"question": asked and clip(asked, 1000), "scope": self._scope(row)}
            story["number"] = number
            shown = {*self._settings.evidence_columns * ("sources" in story), *question.names}
            story["columns"] = [
                pair for pair in story["columns"] if pair[0].removeprefix("input_") not in shown
            ]

    def data(self) -> dict[str, Any]:
        return {
            "claims": self.stories,
            "wholes": self._wholes,
            "sources": self._sources.shown(),
            "evidence_columns": self._settings.evidence_columns,
        }

    def _scope(self, row: Row) -> dict[str, Any]:
        """A correction names the documents that its claim was checked within."""
        filters = (Filter.of(text).column for text in self._settings.filters)
        cells = _cells(row, list(filter(None, (self._settings.within_column, *filters))))
        return json.loads(json.dumps(cells, default=str))


def _cells(row: Row, names: Sequence[str]) -> dict[str, Any]:
    """Of the user's columns. One that has a name of ours was published under a prefix."""
    theirs = [column for column in row if column not in PUBLISHED]
    found = {name: Role((name, f"input_{name}"), "").find(theirs) for name in names}
    return {name: row[column] for name, column in found.items() if column}
