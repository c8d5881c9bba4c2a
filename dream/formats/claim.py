"""A row of a claims file: either a claim or the reason why it is not one."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

ClaimId = int | str


class GivenPassage(NamedTuple):
    """One of the texts that came with a claim."""

    # Its id, title or source; else its number, from 1.
    name: str
    # Exactly as given, and then its author and dates.
    text: str
    title: str = ""


@dataclass(slots=True)
class Claim:
    id: ClaimId
    text: str
    file: str
    row: int
    context: str | None = None
    given_evidence: str | None = None
    # One of LABELS. A sentence that was split from a paragraph carries the paragraph's.
    label: str | None = None
    # Alternative sets of (page, line); None where the file has no evidence column.
    gold_evidence: list[list[tuple[str, int]]] | None = None
    # The user's other columns, as they came.
    extra: dict[str, Any] = field(default_factory=dict)
    # The paragraph's id, for a sentence that was split from one.
    parent_id: ClaimId | None = None
    # What the claim answers.
    question: str | None = None
    # The documents to check it against, as typed: see `dream.formats.cells.separate_ids`.
    within: tuple[str, ...] = ()
    # What `given_evidence` was joined from.
    passages: tuple[GivenPassage, ...] = ()
    # For each filter that names a column, the values there.
    filter_cells: tuple[tuple[str, ...], ...] = ()
    # The characters of `text` that somebody marked as wrong; None if nobody looked.
    wrong: list[list[int]] | None = None


@dataclass(slots=True)
class Reject:
    file: str
    row: int
    reason: str
    id: ClaimId | None = None
    label: str | None = None
    gold_evidence: list[list[tuple[str, int]]] | None = None
    # What could be read of it.
    text: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
