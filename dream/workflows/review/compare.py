"""Finished runs side by side, each judged against the first."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from dream.config import Settings
from dream.errors import InputError
from dream.labels import agrees
from dream.store.run import RunFolder, fresh_speed
from dream.tracking.parameters import with_effect
from dream.tracking.redaction import redacted
from dream.workflows.review.figures import Figures, Side, common_claims, figures_of
from dream.workflows.review.pairing import numbered, read_checked, with_rejects

MAX_GROUPS = 200

Row = dict[str, Any]


@dataclass(kw_only=True)
class Column(Figures):
    """One run, or the mean of several that differ only in a seed."""

    name: str
    # Those that are not the same in every column.
    settings: dict[str, str | None]
    # Of the whole job. None if it reused earlier results, which would flatter it.
    claims_per_second: float | None
    # Its claims that have a label.
    labelled_claims: int
    # The common claims that have another verdict than in the first column, of the first seeds.
    changes: list[Row]
    groups: dict[str, Figures]


def compare(
    groups: Mapping[str, Sequence[RunFolder]], by: str | None = None, metric: str | None = None
) -> list[Column]:
    """`by` names a column to break the figures down by, and `metric` the one that decides."""
    sides, has_rejects = _read(list(groups.values()), by)
    settings = _differing_settings([side.summaries[0]["settings"] for side in sides])
    overall, parts = (
        figures_of(sides, metric, is_whole=not has_rejects),
        _by_group(sides, metric) if by else {},
    )
    if metric and any(f.outcome is None and f.differences for f in overall):
        known = ", ".join(next(f.differences for f in overall if f.differences))
        raise InputError(f"--metric {metric}: these runs can be judged by {known}")
    common = common_claims(sides)
    return [
        Column(
            **vars(overall[place]),
            name=name,
            settings=settings[place],
            claims_per_second=fresh_speed(side.summaries[0]),
            labelled_claims=sum(bool(row.label) for row in side.rows.values()),
            changes=_changes(sides[0], side, common),
            groups={value: figures[place] for value, figures in parts.items()},
        )
        for place, (name, side) in enumerate(zip(groups, sides, strict=True))
    ]


def _read(groups: Sequence[Sequence[RunFolder]], by: str | None) -> tuple[list[Side], bool]:
    """And whether some run rejected a row that another has."""
    runs = list(chain(*groups))
    summaries = {run: run.summary() for run in runs}
    rows = numbered([read_checked(run, by) for run in runs])
    filled = with_rejects(rows, [summaries[run].get("data_fingerprint") for run in runs])
    seeds, sides = iter(filled), []
    for group in groups:
        side = Side([summaries[run] for run in group], [next(seeds) for _ in group])
        in_all = [number for number in side.rows if all(number in seed for seed in side.seeds)]
        sides.append(side.only(in_all) if group[1:] else side)
    return sides, sum(map(len, filled)) > sum(map(len, rows))


def _differing_settings(trees: Sequence[Mapping[str, Any]]) -> list[dict[str, str | None]]:
    """A setting that an earlier release lacks is no difference while it has its default."""
    settings = [with_effect(redacted(tree)) for tree in trees]
    defaults = with_effect(Settings().model_dump(mode="json"))
    differing = [
        key
        for key in dict.fromkeys(chain(*settings))
        if len({flat.get(key, defaults.get(key)) for flat in settings}) > 1
    ]
    return [{key: flat.get(key) for key in differing} for flat in settings]


def _by_group(sides: Sequence[Side], metric: str | None) -> dict[str, list[Figures]]:
    """The largest group first. A claim that the first run has is in the group that it has there."""
    members: defaultdict[str, list[list[int]]] = defaultdict(lambda: [[] for _ in sides])
    for place, side in enumerate(sides):
        for number, row in side.rows.items():
            members[sides[0].rows.get(number, row).group or ""][place].append(number)
    if len(members) > MAX_GROUPS:
        raise InputError(f"--by: the column has {len(members):,} values; the most is {MAX_GROUPS}")
    return {
        value: figures_of(list(map(Side.only, sides, members[value])), metric, is_whole=False)
        for value in sorted(members, key=lambda value: (-sum(map(len, members[value])), value))
    }


def _changes(first: Side, side: Side, common: Sequence[int]) -> list[Row]:
    """The surest first: a claim that is now confidently wrong is the one to read."""
    if not (first.has_verdicts and side.has_verdicts):
        return []
    changes = []
    for number in common:
        before, after = first.rows[number], side.rows.get(number)
        if after and after.verdict != before.verdict:
            label = after.label if after.label == before.label else None
            gain = agrees(label, after.verdict) - agrees(label, before.verdict)
            changes.append(
                {
                    "change": ("changed", "fixed", "broken")[gain],
                    "id": after.id,
                    "claim": after.claim,
                    "label": label,
                    "before": before.verdict,
                    "after": after.verdict,
                    "confidence": after.confidence and round(after.confidence, 4),
                }
                | ({} if after.group is None else {"group": after.group})
            )
    return sorted(changes, key=lambda row: -(row["confidence"] or 1))
