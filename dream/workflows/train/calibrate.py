"""Fits a judge's calibration to labelled claims."""

from collections.abc import Collection, Sequence
from typing import Any

import yaml

from dream.config import Settings, with_overrides
from dream.config.verifier import Calibration
from dream.errors import InputError
from dream.formats.claim import Claim
from dream.labels import SUPPORTS
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages, evidence_source, with_kind
from dream.runtime.location import Location
from dream.store.run import CALIBRATION, RunFolder
from dream.tables import ASSERTS_NOTHING, VETOED
from dream.verdicts.answers import Row, by_input_row
from dream.verdicts.calibration import MIN_CLAIMS
from dream.verdicts.decide import PASSING_RULES
from dream.verdicts.stage import Calibrate, selector_name
from dream.workflows.backfill import backfill
from dream.workflows.runs import open_run
from dream.workflows.train.choosing import Labelled, Target, choose


def calibrate(
    claims: str,
    index: str | Location | None,
    out: str | Location,
    settings: Settings,
    *,
    reuse: Sequence[str | Location] = (),
    name: str | None = None,
    recall: float | None = None,
    false_alarms: float | None = None,
) -> dict[str, Any]:
    """Leave in `out` a run folder for `--models`, and the same numbers as a file for `--config`.

    The result compares the verdicts `before` with those `after`, which are cross-validated. Where
    those are worse, the old calibration is `kept`. `name` is what summaries will call these claims.
    Ask for the share of unsupported rows to catch with `recall`, or for at most so many
    `false_alarms` among the supported ones.
    """
    target, index = _target(recall, false_alarms), evidence_source(index, settings)
    stage = next((s for s in build_stages(settings, index) if isinstance(s, Calibrate)), None)
    if not stage:
        raise InputError("a stage of your own gives the verdicts, so there is nothing to calibrate")
    rows = list(ClaimRows.of_file(claims, settings).rows)
    labels = {
        row.id if row.parent_id is None else row.parent_id: row.label
        for row in rows
        if isinstance(row, Claim) and row.label
    }
    _require_enough(labels.values(), claims, "", target)
    with open_run(out, settings, reads=[claims], trains=["calibration"], index=index) as run:
        checked = run.folder / "checked"
        plain = with_overrides(settings, {"tracking.enabled": False, "report.stances": 0})
        backfill(ClaimRows(claims, rows), index, checked, plain, reuse=reuse)
        labelled = _labelled(RunFolder(checked), settings)
        _require_enough([label for label, _ in labelled], claims, " and evidence", target)
        data = Labelled.of(labelled, with_kind(settings, index))
        new, before, after = choose(data, stage.calibration or Calibration(), target)
        names = {
            "model": stage.key,
            "selector": selector_name(settings),
            "fitted_on": name or f"{len(labelled):,} claims of {Location.of(claims).name}",
            "for_passages": bool(data.settings.reader.passage_words),
        }
        calibration = new.model_copy(update=names) if new else settings.verifier.calibration
        changes = {"verifier": {"calibration": calibration and calibration.model_dump(mode="json")}}
        text = yaml.safe_dump(changes, sort_keys=False, default_flow_style=None, allow_unicode=True)
        (run.folder / CALIBRATION).write_bytes(text.encode())
        run.settings = with_overrides(settings, changes)
        run.trained["calibration"] = result = {
            "claims": len(labelled),
            "fitted": changes["verifier"]["calibration"],
            "kept": new is None,
            "before": before,
            "after": after,
        }
    return result


def _target(recall: float | None, false_alarms: float | None) -> Target:
    if recall is not None and false_alarms is not None:
        raise InputError("ask for either --recall or --false-alarms: the one decides the other")
    for flag, share in (("--recall", recall), ("--false-alarms", false_alarms)):
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"{flag} {share:g}: give a share from 0 to 1, such as 0.9, or 90%")
    return Target(recall, false_alarms)


def _require_enough(labels: Collection[str], claims: str, also: str, target: Target) -> None:
    if len(labels) < MIN_CLAIMS:
        raise InputError(
            f"{claims}: {len(labels)} claims have a label{also}; calibration needs at least "
            f"{MIN_CLAIMS}, and does best with a few hundred"
        )
    if len(set(labels)) == 1 or (target != Target() and SUPPORTS not in labels):
        raise InputError(
            f"{claims}: every claim with a label{also} is {' or '.join(sorted(set(labels)))}; "
            "calibration needs supported and unsupported ones"
        )


def _labelled(run: RunFolder, settings: Settings) -> list[tuple[str, list[Row]]]:
    """Rows with no evidence are left out, and those that a rule has passed: no judge decided."""
    is_split = settings.claims.split != "none"
    label = "parent_gold_label" if is_split else "gold_label"
    columns = [label, "statement", "evidence", "evidence_read", "logits", "flags", "judged_by"]
    tables = run.verdict_tables(columns + ["parent_id"] * is_split)
    groups = by_input_row(row for table in tables for row in table.to_pylist())
    return [
        (group[0][label], group)
        for group in groups
        if group[0][label]
        and not any(s["judged_by"] in PASSING_RULES and VETOED not in s["flags"] for s in group)
        and all(s["evidence_read"] != [] or ASSERTS_NOTHING in s["flags"] for s in group)
    ]
