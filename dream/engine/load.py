"""How busy a job kept its pools, and so what would make it faster."""

from collections.abc import Mapping
from typing import Any

from dream.engine.dispatch import Usage


def load_notes(
    usage: Mapping[str, Usage], stage_seconds: Mapping[str, Mapping[str, float]]
) -> dict[str, Any]:
    """The summary's `pools` and `bottleneck`: the slowest stage of the busiest pool."""
    pools: dict[str, dict[str, Any]] = {
        name: {
            "actors": used.actors,
            "busy_share": round(min(1.0, used.busy_seconds / used.seconds), 3),
            "stages": list(stage_seconds[name]),
        }
        for name, used in usage.items()
        if used.seconds
    }
    working = [name for name in pools if any(stage_seconds[name].values())]
    if not working:
        return {"pools": pools, "bottleneck": None}
    pool = max(working, key=lambda name: pools[name]["busy_share"])
    stage = max(stage_seconds[pool], key=stage_seconds[pool].__getitem__)
    return {"pools": pools, "bottleneck": {"pool": pool, "stage": stage}}


def describe(notes: Mapping[str, Any]) -> str:
    busy = ", ".join(
        f"{pool['actors']} {name.upper()} actor(s) {pool['busy_share']:.0%}"
        for name, pool in notes["pools"].items()
    )
    pool, stage = notes["bottleneck"]["pool"], notes["bottleneck"]["stage"]
    return f"Busy: {busy}. To go faster, add {pool.upper()} machines for {stage}"
