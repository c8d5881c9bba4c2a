"""Rows of named values, from any of the formats that claims and documents come in."""

from dream.formats.records.formats import TABLE_SUFFIXES, read_records
from dream.formats.records.record import BadRow, Reading, Record, TypedValues, plain_name

__all__ = [
    "TABLE_SUFFIXES",
    "BadRow",
    "Reading",
    "Record",
    "TypedValues",
    "plain_name",
    "read_records",
]
