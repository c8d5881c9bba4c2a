import datetime
import decimal

import pyarrow as pa
import pytest

from dream.config.inputs import ClaimSettings
from dream.formats.claims import read_claims
from dream.formats.passthrough import ExtraColumns
from tests.formats.claim_files import parquet


def carried(extras, reserved=()):
    columns = ExtraColumns(reserved)
    for extra in extras:
        columns.observe([extra])
    return pa.concat_tables([columns.table([extra]) for extra in extras])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None, 2**60], [1, None, 2**60]),
        ([1, 2.5], [1.0, 2.5]),
        ([2**60 + 1, 2.5], [str(2**60 + 1), "2.5"]),
        ([1, "007", True, [1]], ["1", "007", "true", "[1]"]),
        ([[], ["a"], None], [[], ["a"], None]),
        ([{"a": 1}, {"a": None}], [{"a": 1}, {"a": None}]),
        ([{"a": 1}, {"b": "é"}, {}], ['{"a": 1}', '{"b": "é"}', "{}"]),
        ([datetime.datetime(2020, 1, 2)], [datetime.datetime(2020, 1, 2)]),
    ],
)
def test_types_are_kept_where_they_agree(values, expected):
    assert repr(carried([{"x": value} for value in values])["x"].to_pylist()) == repr(expected)


def test_a_column_may_first_appear_late():
    assert carried([{}, {"x": 1}]).to_pydict() == {"x": [None, 1]}


def test_colliding_names_are_prefixed_until_free():
    table = carried([{"verdict": 1, "input_verdict": 2, "Flags": 3}], ["verdict", "flags"])
    assert table.to_pylist() == [{"input_input_verdict": 1, "input_verdict": 2, "input_Flags": 3}]


def test_parquet_keeps_its_types(save):
    table = pa.table(
        {
            "small": pa.array([1, None], pa.int8()),
            "when": pa.array([1, 2], pa.timestamp("ns", "Europe/Paris")),
            "price": pa.array([decimal.Decimal("1.50"), None], pa.decimal128(5, 2)),
            "tags": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int16())),
        }
    )
    path = save("c.parquet", parquet(table.append_column("claim", [["A.", "B."]])))
    assert carried([claim.extra for claim in read_claims(path, ClaimSettings())]).equals(table)
