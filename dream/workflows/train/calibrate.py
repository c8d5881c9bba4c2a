"""Fits a judge's calibration to labelled claims."""

from collections.abc import Collection, Sequence
from typing import Any

import yaml

from dream.config import Settings, with_overrides
from dream.config.verifier import Calibration
from dream.errors import InputError
from dream.formats.claim import Claim
from dream.labels import LABELS, SUPPORTS
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages, evidence_source, with_kind
from dream.runtime.location import Location
from dream.store.run import CALIBRATION, RunFolder
from dream.tables import NO_EVIDENCE, VETOED
from dream.verdicts.answers import Row, by_input_row
from dream.verdicts.calibration import MIN_CLAIMS
from dream.verdicts.decide import PASSING_RULES
from dream.verdicts.stage import Calibrate, selector_name
from dream.workflows.backfill import backfill
from dream.workflows.runs import open_run
from dream.workflows.train.choosing import Labelled, Target, choose, climbs

_UNREAD = {"logits": [0.0] * len(LABELS), "evidence_read": []}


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
    `false_alarms` among the supported ones. Each judge of a ladder reads every claim, and gets its
    own calibration.
    """
    target, index = _target(recall, false_alarms), evidence_source(index, settings)
    stages = [stage for stage in build_stages(settings, index) if isinstance(stage, Calibrate)]
    if not stages:
        raise InputError("a stage of your own gives the verdicts, so there is nothing to calibrate")
    rows = list(ClaimRows.of_file(claims, settings).rows)
    labels = {
        row.id if row.parent_id is None else row.parent_id: row.label
        for row in rows
        if isinstance(row, Claim) and row.label
    }
    _require_enough(labels.values(), claims, "", target)
    with open_run(out, settings, reads=[claims], trains=["calibration"], index=index) as run:
        checked = run.folder.checked
        plain = {"tracking.enabled": False, "report.stances": 0, "judge.doubt_below": 1}
        checking = with_overrides(settings, plain)
        backfill(ClaimRows(claims, rows), index, checked.location, checking, reuse=reuse)
        labelled = _labelled(checked, settings, stages)
        reading = with_kind(settings, index)
        fitted, results, chances = [], [], []
        for stage in stages:
            as_read = [(gold, _as_read(stage.judge, sentences)) for gold, sentences in labelled]
            data = Labelled.of(as_read, reading, stage.english_only)
            usable = data.labels[data.answered].tolist()
            _require_enough(usable, claims, f" and evidence that {stage.judge} judged", target)
            old = stage.calibration or Calibration()
            new, before, after, own = choose(data, old, target)
            names = {"model": stage.key, "for_passages": bool(reading.reader.passage_words)}
            if new:
                names["selector"] = selector_name(settings)
                names["fitted_on"] = name or f"{len(usable):,} claims of {Location.of(claims).name}"
            fitted.append((new or old).model_copy(update=names))
            quality = {"claims": len(usable), "kept": new is None, "before": before, "after": after}
            results.append({"judge": stage.judge, **quality})
            chances.append(own)
        result, *later = results
        calibration: Calibration | None = fitted[0].model_copy(update={"others": tuple(fitted[1:])})
        if later:
            result |= {"later_judges": later, "ladder": climbs(data, chances)}
        elif result["kept"]:
            calibration = settings.verifier.calibration
        result["fitted"] = calibration and calibration.model_dump(mode="json")
        changes = {"verifier": {"calibration": result["fitted"]}}
        text = yaml.safe_dump(changes, sort_keys=False, default_flow_style=None, allow_unicode=True)
        (run.folder / CALIBRATION).write_bytes(text.encode())
        run.settings, run.trained["calibration"] = with_overrides(settings, changes), result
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


def _labelled(
    run: RunFolder, settings: Settings, stages: Sequence[Calibrate]
) -> list[tuple[str, list[Row]]]:
    """Rows with no evidence are left out, and those that a rule has passed: no judge decided."""
    is_split = settings.claims.split != "none"
    label = "parent_gold_label" if is_split else "gold_label"
    columns = [label, *stages[0].reads, "flags", "judged_by"]
    tables = run.verdict_tables(columns + ["parent_id"] * is_split + ["rungs"] * (len(stages) > 1))
    groups = by_input_row(row for table in tables for row in table.to_pylist())
    return [
        (group[0][label], group)
        for group in groups
        if group[0][label]
        and not any(s["judged_by"] in PASSING_RULES and VETOED not in s["flags"] for s in group)
        and not any(s["judged_by"] == NO_EVIDENCE for s in group)
    ]


def _as_read(judge: str, sentences: Sequence[Row]) -> list[Row]:
    """With the logits of that judge of a ladder."""
    found = []
    for sentence in sentences:
        own = (r for r in sentence.get("rungs", ()) if r["judge"] == judge and r["verdict"])
        found.append({**sentence, **next(own, _UNREAD)} if "rungs" in sentence else sentence)
    return found
