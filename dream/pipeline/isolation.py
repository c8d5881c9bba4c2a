"""Calls a stage so that a row which makes it raise costs only that row."""

import re

import pyarrow as pa

from dream.errors import DreamError, RowError
from dream.stage import Stage
from dream.tables import REJECT

_MACHINE_FAULTS = (DreamError, OSError, MemoryError, ImportError)

# torch and the JVM report these as ordinary exceptions, so only their words tell them apart.
_MACHINE_FAULT_WORDS = re.compile(
    r"OutOfMemory|out of memory|not enough memory|allocate memory|bad_alloc|CUDA error|CUBLAS_"
    r"|IOException|EOFException|NoSuchFileException|CorruptIndex|InternalError"
)
_REASON_CHARACTERS = 300


def output_schema(stage: Stage) -> pa.Schema:
    return stage.writes.append(pa.field(REJECT, pa.string()))


def call_isolating(stage: Stage, table: pa.Table) -> pa.Table:
    """The stage's columns and `reject`. A batch that raises is halved until the row is found."""
    if not len(table):
        return output_schema(stage).empty_table()
    try:
        output = stage(table)
    except _MACHINE_FAULTS:
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        cause = cause.encode(errors="replace").decode()[:_REASON_CHARACTERS]
        if _MACHINE_FAULT_WORDS.search(cause) and not isinstance(error, RowError):
            raise DreamError(f"{stage.name} failed: {cause}; finished work is kept") from error
        if len(table) == 1:
            reason = str(error) if isinstance(error, RowError) else f"{stage.name} failed: {cause}"
            return pa.Table.from_pylist([{REJECT: reason}], output_schema(stage))
    else:
        return as_declared(stage, output, len(table))
    half = len(table) // 2
    return pa.concat_tables([call_isolating(stage, part) for part in (table[:half], table[half:])])


def as_declared(stage: Stage, output: object, rows: int) -> pa.Table:
    """A stage's `output` with `reject`. One that breaks the contract stops the job."""
    problem = f"a {type(output).__name__}, not an Arrow table"
    if isinstance(output, pa.Table | pa.RecordBatch):
        if missing := [name for name in stage.writes.names if name not in output.schema.names]:
            problem = f"no column {missing[0]!r}"
        elif len(output) != rows:
            problem = f"{len(output)} rows for {rows}"
        else:
            has_reasons = REJECT in output.schema.names
            reasons = output[REJECT] if has_reasons else pa.nulls(rows, pa.string())
            columns = [*output.select(stage.writes.names).columns, reasons]
            try:
                return pa.table(columns, schema=output_schema(stage))
            except pa.ArrowException as error:
                problem = f"other types than it declares ({error})"
    raise DreamError(f"the stage {stage.name} returned {problem}")


def healthy(table: pa.Table) -> pa.Table:
    return table.filter(table[REJECT].is_null())


def with_output(table: pa.Table, output: pa.Table) -> pa.Table:
    """`table` with the columns of `output`, which has a row for each healthy row of `table`."""
    if table[REJECT].null_count != len(table):
        positions = iter(range(len(output)))
        reasons = table[REJECT].to_pylist()
        output = output.take(
            pa.array([next(positions) if why is None else None for why in reasons], pa.int32())
        )
        later = output[REJECT].to_pylist()
        merged = [first or second for first, second in zip(reasons, later, strict=True)]
        output = output.drop_columns(REJECT).append_column(REJECT, pa.array(merged, pa.string()))
    table = table.drop_columns([name for name in output.column_names if name in table.column_names])
    for field, column in zip(output.schema, output.columns, strict=True):
        table = table.append_column(field, column)
    return table


def with_reject_column(table: pa.Table) -> pa.Table:
    if REJECT in table.column_names:
        return table
    return table.append_column(REJECT, pa.nulls(len(table), pa.string()))
