"""The column `reject`, by which a row that has failed costs only that row."""

import pyarrow as pa

from dream.errors import DreamError
from dream.stage import Stage
from dream.tables import REJECT


def output_schema(stage: Stage) -> pa.Schema:
    return stage.writes.append(pa.field(REJECT, pa.string()))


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
