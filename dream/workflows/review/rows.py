"""Runs' verdicts as their summaries score them, numbered so that the same claims meet."""

import functools
import itertools
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from dream.errors import InputError
from dream.evaluation.comparison import ClaimScore, score_claim
from dream.evaluation.fever import GoldEvidence, SentenceId
from dream.evaluation.pairing import UNPAIRED, claim_likenesses, partners
from dream.evaluation.shares import row_counts
from dream.formats.fever import same_page_key
from dream.formats.values import DATE, extents
from dream.labels import NOT_ENOUGH_INFO
from dream.store.run import RunFolder
from dream.verdicts.answers import Row, by_input_row, submitted_evidence

_COLUMNS = ("id", "claim", "verdict", "confidence", "gold_label", "gold_evidence")
_EVIDENCE_COLUMNS = ("evidence", "pages")
_PARAGRAPH_COLUMNS = ("parent_id", "parent_verdict", "parent_confidence", "parent_gold_label")
# The groups of rows that have no value, and of those that were rejected.
_EMPTY, _UNREAD = NO_VALUES = "(empty)", "(rejected)"


class Checked(NamedTuple):
    """One row of a run's input. What it found is kept only as far as there is gold to score it."""

    id: str
    claim: str
    label: str | None
    # A rejected row counts so, as in the submission.
    verdict: str = NOT_ENOUGH_INFO
    confidence: float | None = None
    # Its values in the columns that figures are broken down by.
    group: tuple[str, ...] = ()
    gold: GoldEvidence = ()
    evidence: Sequence[SentenceId] = ()
    pages: frozenset[str] = frozenset()

    def score(self) -> ClaimScore:
        assert self.label
        return score_claim(self.label, self.verdict, self.gold, self.evidence, self.pages)


# A run's rows. One that the first run has too has the number that it has there.
Numbered = dict[int, Checked]


def read_runs(runs: Sequence[RunFolder], by: Sequence[str]) -> tuple[list[Numbered], bool]:
    """And whether one rejected a row that another has. Were it left out, failing could gain."""
    summaries = [run.summary() for run in runs]
    read = [_read(run, summary, by) for run, summary in zip(runs, summaries, strict=True)]
    inputs = [summary.get("data_fingerprint", str(n)) for n, summary in enumerate(summaries)]
    known: dict[str, list[Checked]] = {}
    for rows, name in zip(read, inputs, strict=True):
        known[name] = known[name] + _lacking(known[name], rows) if name in known else list(rows)
    has_rejects = False
    for rows, name, summary in zip(read, inputs, summaries, strict=True):
        if rows and len(rows) < len(known[name]):
            has_rejects = True
            rows += [
                Checked(*r[:3], group=r.group, gold=r.gold) for r in _lacking(rows, known[name])
            ]
        unread = Checked("", f"rejected in {name}", None, group=(_UNREAD,) * len(by))
        rows += [unread] * (row_counts(summary).total() - len(rows) if rows else 0)
    return [dict(enumerate(read[0])), *(_numbered(read[0], rows) for rows in read[1:])], has_rejects


def _numbered(first: Sequence[Checked], rows: Sequence[Checked]) -> Numbered:
    places = partners(
        *((claim_likenesses(r.claim, r.id, r.label) for r in s) for s in (first, rows))
    )
    new = itertools.count(len(first))
    return {next(new) if n == UNPAIRED else n: row for n, row in zip(places, rows, strict=True)}


def _lacking(ours: Sequence[Checked], theirs: Sequence[Checked]) -> list[Checked]:
    return [row for number, row in _numbered(ours, theirs).items() if number >= len(ours)]


def _read(run: RunFolder, summary: Row, by: Sequence[str]) -> list[Checked]:
    """Where nothing was split, a `parent_id` is the user's own."""
    is_split = "stages" in summary and summary["settings"]["claims"]["split"] == "sentences"
    has_gold = "page_recall" in summary.get("metrics", {})
    columns = [_column_named(run, name) for name in by]
    wanted = {*_COLUMNS, *_EVIDENCE_COLUMNS * has_gold, *_PARAGRAPH_COLUMNS * is_split, *columns}
    rows = (row for table in run.verdict_tables(list(wanted)) for row in table.to_pylist())
    groups = by_input_row(rows) if is_split else ([row] for row in rows)
    return [_checked(sentences, "parent_" * is_split, columns) for sentences in groups]


def _column_named(run: RunFolder, name: str) -> str:
    """A column of the user's that has the name of one of ours was published under a prefix."""
    names = next((table.column_names for table in run.verdict_tables()), [name])
    if found := [each for each in (f"input_{name}", name) if each in names]:
        return found[0]
    raise InputError(f"--by {name}: {run} has no such column, only {', '.join(names)}")


def _checked(sentences: Sequence[Row], prefix: str, columns: Sequence[str]) -> Checked:
    first = sentences[0]
    checked = Checked(
        first.get(f"{prefix}id") or first["id"],
        " ".join(sentence["claim"] for sentence in sentences),
        first.get(f"{prefix}gold_label") or first.get("gold_label"),
        first.get(f"{prefix}verdict") or NOT_ENOUGH_INFO,
        first.get(f"{prefix}confidence"),
        tuple(_as_text(first[column]) for column in columns),
    )
    if not (first["gold_evidence"] and "pages" in first):
        return checked
    gold = [[(same_page_key(s["page"]), s["line"]) for s in one] for one in first["gold_evidence"]]
    pages = {same_page_key(page) for sentence in sentences for page in sentence["pages"]}
    wanted = frozenset(page for one in gold for page, _ in one)
    return checked._replace(gold=gold, evidence=submitted_evidence(sentences), pages=wanted & pages)


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return _EMPTY if value in (None, "") else _day_of(str(value))


@functools.lru_cache(maxsize=4096)
def _day_of(text: str) -> str:
    """A moment's day in UTC, or a month, in ISO's spelling. Any other text stays as it is."""
    match extents(text):
        case [(kind, first, last)] if kind == DATE:
            is_month = last - first > 24 * 3600
            return f"{datetime.fromtimestamp(first, UTC):{'%Y-%m' if is_month else '%Y-%m-%d'}}"
    return text
