"""Finished runs side by side, each judged against the first."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from dream.config import Settings
from dream.errors import InputError
from dream.evaluation.shares import Interval, share_of
from dream.store.run import RunFolder, fresh_speed, seconds_per_claim
from dream.tracking.parameters import with_effect
from dream.workflows.review.figures import Figures, Side, figures_of
from dream.workflows.review.rows import NO_VALUES, read_runs
from dream.workflows.review.status import searched_indexes

MAX_GROUPS = 200
# Before a stage's name, for the cause that covers whatever the others leave out.
STAGE = "stage "
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")
_DIGITS = 8

Row = dict[str, Any]
Group = tuple[str, ...]


@dataclass(kw_only=True)
class Column(Figures):
    """One run, or the mean of several that differ only in a seed."""

    name: str
    # Those that are not the same in every column, and likewise what no setting says.
    settings: dict[str, str | None]
    causes: dict[str, str | None]
    # Of the whole job. None if it reused earlier results, which would flatter it.
    claims_per_second: float | None
    # What one worker takes to compute a claim, whatever this job reused.
    seconds_per_claim: float | None
    labelled_claims: int
    # The claims that came out otherwise than in the first column, of the first seeds.
    changes: list[Row]
    groups: dict[Group, Figures]


def compare(
    groups: Mapping[str, Sequence[RunFolder]], by: Sequence[str] = (), metric: str | None = None
) -> list[Column]:
    """`by` names columns to break the figures down by, and `metric` the one that decides."""
    rows, has_rejects = read_runs(list(chain(*groups.values())), by)
    sides = []
    for group in groups.values():
        side = Side([run.summary() for run in group], [rows.pop(0) for _ in group])
        in_all = [number for number in side.rows if all(number in seed for seed in side.seeds)]
        sides.append(side.only(in_all) if group[1:] else side)
    summaries = [side.summaries[0] for side in sides]
    # A setting that an earlier release lacks is no difference while it has its default.
    defaults = with_effect(Settings().model_dump(mode="json"))
    settings = _differing([defaults | with_effect(s["settings"]) for s in summaries])
    causes = _differing(list(map(_causes, summaries)))
    overall = figures_of(sides, metric, is_whole=not has_rejects)
    parts = _by_group(sides, metric) if by else {}
    if metric and any(f.outcome is None and f.differences for f in overall):
        known = ", ".join(next(f.differences for f in overall if f.differences))
        raise InputError(f"--metric {metric}: these runs can be judged by {known}")
    return [
        Column(
            **vars(overall[place]),
            name=name,
            settings=settings[place],
            causes=causes[place],
            claims_per_second=fresh_speed(summaries[place]),
            seconds_per_claim=sum(seconds_per_claim(summaries[place]).values()) or None,
            labelled_claims=sum(bool(row.label) for row in side.rows.values()),
            changes=_changes(sides[0], side, "fever_score" in overall[place].differences),
            groups={values: figures[place] for values, figures in parts.items()},
        )
        for place, (name, side) in enumerate(zip(groups, sides, strict=True))
    ]


def _causes(summary: Mapping[str, Any]) -> dict[str, str]:
    stages = summary.get("stages", {})
    found = {"dream": summary["dream"], "input": summary.get("data_fingerprint", "")[:_DIGITS]}
    for number, index in enumerate(searched_indexes(summary), 1):
        name = "index" if number == 1 else f"index {number}"
        found[name] = f"generation {index.get('generation', '?')} ({index['identity'][:_DIGITS]})"
    found |= {f"model {name}": code[:_DIGITS] for name, code in summary.get("models", {}).items()}
    for name, fitted in stages.items():
        if name.partition("-")[0] == "calibrate":
            code, title = fitted["fingerprint"][:_DIGITS], name.replace("calibrate", "calibration")
            found[title] = f"{fitted.get('calibrated_on')} ({code})"
    if ladder := summary.get("ladder"):
        found["read by each judge"] = ", ".join(f"{rung['asked']:,}" for rung in ladder)
    return found | {STAGE + name: stage["fingerprint"][:_DIGITS] for name, stage in stages.items()}


def _differing(facts: Sequence[Mapping[str, str]]) -> list[dict[str, str | None]]:
    keys = [key for key in dict.fromkeys(chain(*facts)) if len({f.get(key) for f in facts}) > 1]
    return [{key: each.get(key) for key in keys} for each in facts]


def _changes(first: Side, side: Side, evidence_counts: bool) -> list[Row]:
    """The surest first: a claim that is now confidently wrong is the one to read."""
    changes: list[Row] = []
    for number, after in side.rows.items() if first.has_verdicts and side.has_verdicts else ():
        if (before := first.rows.get(number, after)) is after:
            continue
        label = after.label if after.label == before.label else None
        old, new = (row.score()[: 1 + evidence_counts] if label else () for row in (before, after))
        if old != new or before.verdict != after.verdict:
            changes.append(
                {
                    "change": "changed" if old == new else "fixed" if new > old else "broken",
                    "what": "evidence" if before.verdict == after.verdict else "verdict",
                    "id": after.id,
                    "claim": after.claim,
                    "label": label,
                    "before": before.verdict,
                    "after": after.verdict,
                    "confidence": after.confidence and round(after.confidence, 4),
                    **({"group": ", ".join(after.group)} if after.group else {}),
                }
            )
    return sorted(changes, key=lambda row: -(row["confidence"] or 1))


def _by_group(sides: Sequence[Side], metric: str | None) -> dict[Group, list[Figures]]:
    """By date. Else the largest is first, and a claim is in the group that the first run says."""
    at = _date_column({row.group for side in sides for row in side.rows.values()})
    reference = sides[0].rows if at is None else {}
    members: defaultdict[Group, list[list[int]]] = defaultdict(lambda: [[] for _ in sides])
    for place, side in enumerate(sides):
        for number, row in side.rows.items():
            members[reference.get(number, row).group][place].append(number)
    if (count := len({_apart(group, at) for group in members})) > MAX_GROUPS:
        raise InputError(f"--by: there are {count:,} values; the most is {MAX_GROUPS}, or dates")
    sizes = {group: sum(map(len, members[group])) for group in members}
    order = sorted(members, key=lambda g: (-sizes[g] if at is None else (_apart(g, at), g[at]), g))
    return {
        group: figures_of(list(map(Side.only, sides, members[group])), metric, is_whole=False)
        for group in order
    }


def _date_column(groups: Collection[Group]) -> int | None:
    """The place of the first that mostly holds dates."""
    for place, values in enumerate(zip(*groups, strict=True)):
        known = [value for value in values if value not in NO_VALUES]
        if 2 * sum(bool(_DATE.fullmatch(value)) for value in known) > len(known):
            return place
    return None


def _apart(group: Group, place: int | None) -> Group:
    return tuple(value for n, value in enumerate(group) if n != place)


def trend(columns: Sequence[Column]) -> dict[str, dict[str, Interval]]:
    """Lines of the failing share: over the dates of a `by` column, or else over three runs or more.

    Runs that mostly checked the same claims have a line each, and others share their dates.
    """
    if (at := _date_column(columns[0].groups)) is None:
        points = {column.name: column.failing for column in columns if column.failing}
        return {"": points} if len(points) > 2 else {}
    are_rivals = any(
        2 * column.common_claims > max(column.claims, columns[0].claims) for column in columns
    )
    failed, claims = defaultdict[Group, float](float), Counter[Group]()
    for column in columns:
        for group, figures in column.groups.items():
            if figures.failing and _DATE.fullmatch(group[at]):
                point = (group[at], ", ".join([column.name] * are_rivals + [*_apart(group, at)]))
                failed[point] += figures.failing.value * figures.claims
                claims[point] += figures.claims
    lines = defaultdict[str, dict[str, Interval]](dict)
    for day, name in sorted(claims):
        lines[name][day] = share_of(round(failed[day, name]), claims[day, name])
    return dict(lines)
