"""What the page says about the whole run, and about the claims that it leaves out."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from dream.report.selection import Selection
from dream.report.story import clip
from dream.store.run import REJECTS, RunFolder

_REJECTS_SHOWN = 100

# Settings stay out of a page that gets passed around: they may name a server with its password.
_FROM_SUMMARY = (
    *("claims", "verdicts", "rejects", "seconds", "verdict_counts", "flag_counts"),
    *("labelled", "metrics", "confusion", "confidence", "errors", "parents"),
)

_GROUPS = {
    "refuted": "the {:,} most confidently refuted",
    "doubtful": "the {:,} most doubtful",
    "wrong": "the {:,} most confidently against their label",
    "sample": "a random sample of {:,}",
}


def overview(run: RunFolder, summary: Mapping[str, Any], selection: Selection) -> dict[str, Any]:
    with (run / REJECTS).open() as stream:
        # S3's streams cannot be read by line.
        lines = islice(stream.read(1 << 20).split(b"\n")[:-1], _REJECTS_SHOWN)
    rejects = list(map(json.loads, lines))
    return {name: summary[name] for name in _FROM_SUMMARY if name in summary} | {
        "index": last_name(summary["settings"]["data"]["index"] or ""),
        "calibrated_on": summary["stages"].get("verify", {}).get("calibrated_on"),
        "histogram": selection.histogram,
        "flagged": selection.flagged,
        "stages": [
            {key: stage[key] for key in ("seconds", "rows_computed", "rows_reused")}
            | {"name": name}
            for name, stage in summary["stages"].items()
        ],
        "first_rejects": [
            [last_name(row["file"]), row["row"], clip(row.get("id", "")), clip(row["reason"], 400)]
            for row in rejects
        ],
    }


def last_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def describe(selection: Selection, where: str | None, ids: Sequence[str]) -> str:
    """Which claims are shown, in words."""
    shown, matching = selection.chosen, selection.matching
    which = f"{matching:,} {'claim' if matching == 1 else 'claims'}"
    which += " asked for by id" * bool(ids) + f" where {where}" * bool(where)
    beside = len(selection.claims) - shown
    rest = f" With them stand {beside:,} other sentences of the same texts." * bool(beside)
    if shown == matching:
        return f"{'All ' * (shown > 1)}{which}.{rest}"
    sizes = Counter(group for claim in selection.claims for group in claim.groups)
    parts = [text.format(sizes[group]) for group, text in _GROUPS.items() if sizes[group]]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    overlap = ", which overlap" * (sizes.total() > shown)
    return f"{shown:,} of the {which}: {listed}{overlap}.{rest}"
