"""`dream.backfill`: the command of the same name, from Python."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from dream.formats.memory import claims_in_memory
from dream.workflows import backfill as workflow
from dream.workflows.models import resolve_settings

Place = str | PathLike[str]


def backfill(
    claims: Any,
    index: Place | None = None,
    *,
    out: Place,
    config: str | None = None,
    models: Place | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    reuse: Place | None = None,
    until: str = "verify",
    export: Place | None = None,
) -> dict[str, Any]:
    """Check `claims` on Ray into the run folder `out`, and return the run's summary.

    `claims` names a file, folder or glob, or is a list of texts or dictionaries, or a pandas or
    Arrow table. The other arguments are the flags of `dream backfill`; `overrides` is `--set`.
    """
    settings = resolve_settings(config, models, overrides)
    rows = (
        workflow.ClaimRows.of_file(str(claims), settings)
        if isinstance(claims, str | PathLike)
        else workflow.ClaimRows("the input", claims_in_memory(claims, settings.claims))
    )
    return workflow.backfill(
        rows,
        None if index is None else str(index),
        str(out),
        settings,
        reuse=[] if reuse is None else [str(reuse)],
        until=until,
        export_to=None if export is None else str(export),
    )
