"""Fits a user's stages into the pipeline, and says before the job starts where they do not fit."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from dream import tables
from dream.config import Settings
from dream.errors import InputError
from dream.labels import VERDICTS, read_verdict
from dream.pipeline.isolation import as_declared, healthy, with_output, with_reject_column
from dream.runtime import users_code
from dream.runtime.location import Location
from dream.runtime.redaction import masked
from dream.stage import Stage

# It starts the names of a shard's files.
_NAME = re.compile(r"(?!done$)[A-Za-z][\w-]{0,63}", re.ASCII)
_READABLE_INPUT = (
    *("id", "claim", "context", "question", "paragraph_part", "sequel"),
    *("within_ids", "filter_cells", "given_evidence", "given_passages"),
)
_NOT_FOR_STAGES = {
    *("id_is_integer", "file", "row", "extra", "flags", "gold_label", tables.REJECT),
    *tables.GOLD_COLUMNS,
}
_REQUIRED_FIELDS = ("page", "line", "text", "score")
_REQUIRED_OF_MARKS = ("start", "end")


class OwnStage(Stage):
    """A user's stage. Columns that the pipeline knows get its types, with nulls for what they lack.

    Each of the claims' own columns that it reads travels as JSON, since its type is not yet known.
    """

    def __init__(self, stage: Stage) -> None:
        self.stage, self.name, self.wants_gpu = stage, stage.name, stage.wants_gpu
        self.reads = tuple(stage.reads)
        written = {field.name: _pipeline_type(stage.name, field) for field in stage.writes}
        if self.name in ("verify", "calibrate"):
            if "verdict" in written and "confidence" not in written:
                raise InputError(f"the stage {self.name} writes a verdict, but no confidence")
            if not written.keys() & {"verdict", *(["logits"] * (self.name == "verify"))}:
                raise InputError(f"the stage {self.name} must write a verdict and its confidence")
            implied = [*tables.PROBABILITIES] * ("verdict" in written)
            for field in implied + [*tables.JUDGEMENT] * (self.name == "verify"):
                written.setdefault(field.name, field.type)
        if "verdict" in written:
            written.setdefault("judged_by", pa.string())
        self.writes = pa.schema(written)

    @property
    def users_code(self) -> Stage:
        return self.stage

    def identity(self) -> Mapping[str, Any]:
        stage = self.stage
        return {
            "class": type(stage).__qualname__,
            "stage": stage.fingerprint,
            "columns": [list(stage.reads), [f"{f.name}: {f.type}" for f in stage.writes]],
        }

    def setup(self) -> None:
        users_code.set_up(self.stage, f"the stage {self.name}")

    def __call__(self, table: pa.Table) -> pa.Table:
        columns = [
            _from_json(table[name]) if name.startswith(tables.INPUT_PREFIX) else table[name]
            for name in self.reads
        ]
        given = pa.table(columns, names=list(self.stage.reads))
        whole = as_declared(self.stage, self.stage(given), len(table))
        output = healthy(whole)
        result = {
            field.name: output[field.name].cast(field.type)
            if field.name in self.stage.writes.names
            else pa.nulls(len(output), field.type)
            for field in self.writes
        }
        if "verdict" in self.stage.writes.names:
            result["verdict"] = pa.array(map(_verdict, result["verdict"].to_pylist()), pa.string())
            if "judged_by" not in self.stage.writes.names:
                result["judged_by"] = pa.repeat(self.name, len(output))
        if "confidence" in self.stage.writes.names:
            for confidence in result["confidence"].to_pylist():
                if confidence is None or not 0 <= confidence <= 1:
                    raise ValueError(f"the confidence {confidence} is not between 0 and 1")
        checked = with_reject_column(pa.table(result, schema=self.writes))
        reasons = [why and masked(why, self.stage) for why in whole[tables.REJECT].to_pylist()]
        return with_output(pa.table({tables.REJECT: pa.array(reasons, pa.string())}), checked)

    def locations(self) -> list[Location]:
        return [Location.of(place) for place in self.stage.locations()]

    def revisions(self) -> Mapping[str, str]:
        return self.stage.revisions()

    def notes(self) -> Mapping[str, Any]:
        stage = self.stage
        theirs = {"class": type(stage).__qualname__, "parameters": dict(stage.identity())}
        return {**stage.notes(), **theirs}

    def counters(self) -> Mapping[str, int]:
        return self.stage.counters()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"stage": users_code.dumps(self.stage, f"the stage {self.name}")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, stage=users_code.loads(state["stage"]))


def own_stages(settings: Settings, given: Iterable[Stage]) -> dict[str, Stage]:
    """Those that the settings name, then those `given`, by name."""
    found: dict[str, Stage] = {}
    named = (
        users_code.load(s.use, s.arguments, "pipeline.stages") for s in settings.pipeline.stages
    )
    for stage in (*named, *given):
        _check_contract(stage)
        if stage.name in found:
            raise InputError(f"two stages are named {stage.name}")
        found[stage.name] = OwnStage(stage)
    return found


def check_columns(stages: Sequence[Stage]) -> None:
    """A column that a user's stage reads, and that no stage writes, is taken from the claims."""
    ours = {*tables.STAGE_COLUMNS, *(name for stage in stages for name in stage.writes.names)}
    there = set(_READABLE_INPUT)
    for stage in stages:
        for name in stage.reads:
            if name in (*tables.GOLD_COLUMNS, "gold_label"):
                raise InputError(f"the stage {stage.name} reads {name}, and no stage may see gold")
            if name not in there and (name in ours or not isinstance(stage, OwnStage)):
                raise InputError(
                    f"the stage {stage.name} reads {name}, which no stage before it writes; "
                    f"by then there are: {', '.join(sorted(there))}"
                )
        if isinstance(stage, OwnStage):
            stage.reads = tuple(n if n in there else tables.INPUT_PREFIX + n for n in stage.reads)
        there.update(stage.writes.names)


def _check_contract(stage: Any) -> None:
    if not isinstance(stage, Stage):
        raise InputError(f"{stage!r} is not a stage; give an instance of a subclass of dream.Stage")
    name, reads, writes = (getattr(stage, part, None) for part in ("name", "reads", "writes"))
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(f"{type(stage).__name__} needs a `name` of letters, digits, - and _")
    if not (isinstance(reads, tuple | list) and reads and len(set(reads)) == len(reads)):
        raise InputError(f"the stage {name} needs `reads`, a tuple of column names: ('claim',)")
    if not (isinstance(writes, pa.Schema) and len(writes) == len(set(writes.names)) > 0):
        raise InputError(f"the stage {name} needs `writes`, a pyarrow.schema of its columns")
    for column in writes.names:
        is_kept = column.startswith(("parent_", tables.INPUT_PREFIX, "_"))
        if is_kept or column in (*_NOT_FOR_STAGES, *_READABLE_INPUT):
            raise InputError(f"the stage {name} may not write {column}; choose another name")
    users_code.check_description(stage, f"the stage {name}")


def _pipeline_type(stage: str, field: pa.Field) -> pa.DataType:
    is_flags = field.name.endswith("_flags")
    wanted = tables.STRINGS if is_flags else tables.STAGE_COLUMNS.get(field.name)
    if wanted is None:
        return field.type
    if problem := _misfit(field.type, wanted):
        raise InputError(f"the stage {stage} writes {field.name}, but {problem}")
    return wanted


def _misfit(theirs: pa.DataType, ours: pa.DataType) -> str | None:
    if pa.types.is_list(ours) and hasattr(theirs, "value_field"):
        return _misfit(theirs.value_type, ours.value_type)
    if pa.types.is_struct(ours) and pa.types.is_struct(theirs):
        if unknown := [name for name in theirs.names if name not in ours.names]:
            return f"it has no field {unknown[0]}, only {', '.join(ours.names)}"
        required = _REQUIRED_OF_MARKS if "against" in ours.names else _REQUIRED_FIELDS
        if missing := [n for n in required if n in ours.names and n not in theirs.names]:
            return f"without its field {missing[0]}"
        return next(filter(None, (_misfit(f.type, ours.field(f.name).type) for f in theirs)), None)
    fits = (
        theirs == ours
        or (pa.types.is_string(ours) and pa.types.is_large_string(theirs))
        or (pa.types.is_integer(theirs) and (pa.types.is_integer(ours) or ours == pa.float32()))
        or (pa.types.is_floating(theirs) and pa.types.is_floating(ours))
    )
    return None if fits else f"with {theirs} where {ours} belongs"


def _verdict(spelling: str | None) -> str:
    if not (label := read_verdict(spelling)):
        raise ValueError(f"the verdict {spelling!r} is none of {', '.join(VERDICTS)}")
    return label


def _from_json(column: pa.ChunkedArray) -> pa.Array:
    values = list(map(json.loads, column.to_pylist()))
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([v if isinstance(v, str | None) else json.dumps(v) for v in values])
