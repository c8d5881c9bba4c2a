"""`dream.backfill`: the command of the same name, from Python."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from dream.pipeline.steps import Indexes, with_indexes
from dream.stage import Stage
from dream.workflows import backfill as workflow
from dream.workflows.models import Judges, resolve_settings, with_judges

Place = str | PathLike[str]


def backfill(
    claims: Any,
    index: Indexes = None,
    *,
    out: Place,
    config: str | None = None,
    models: Place | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    reuse: Place | None = None,
    sample: int | None = None,
    until: str = "verify",
    export: Place | None = None,
    stages: Iterable[Stage] = (),
    judge: Judges = None,
) -> dict[str, Any]:
    """Check `claims` on Ray into the run folder `out`, and return the run's summary.

    `claims` names a file, folder, glob or run, or is a list of texts or dictionaries, a pandas or
    Arrow table. `index` may be a list. Each of `stages` replaces the built-in of its name, or else
    runs last. `judge` may be an instance, or a list for a ladder. The other arguments are the flags
    of `dream backfill`; `overrides` is `--set`.
    """
    settings, judges = with_judges(resolve_settings(config, models, overrides), judge)
    first, settings = with_indexes(index, settings)
    return workflow.backfill(
        claims,
        None if first is None else str(first),
        str(out),
        settings,
        reuse=[] if reuse is None else [str(reuse)],
        sample=sample,
        until=until,
        export_to=None if export is None else str(export),
        own=[*stages, *judges],
    )
