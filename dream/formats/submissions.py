"""FEVER's submission format, and the gold files that submissions are scored against."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from dream.errors import InputError
from dream.formats.claim import ClaimId
from dream.formats.files import decoded
from dream.runtime.location import Location

MAX_LINE_CHARACTERS = 1 << 24


class Prediction(NamedTuple):
    row: int
    id: ClaimId | None
    label: str
    evidence: list[tuple[str, int]]


class Gold(NamedTuple):
    row: int
    id: ClaimId | None
    label: str
    evidence: list[list[tuple[str, int]]]


def submission_line(claim_id: ClaimId, label: str, evidence: list[tuple[str, int]]) -> bytes:
    record = {"id": claim_id, "predicted_label": label, "predicted_evidence": evidence}
    return json.dumps(record).encode() + b"\n"


def read_predictions(file: Location) -> Iterator[Prediction]:
    for row, record in _records(file):
        label, evidence = record.get("predicted_label"), record.get("predicted_evidence")
        if not isinstance(label, str):
            raise InputError(f"{file} row {row}: no predicted_label; are the two files swapped?")
        if not isinstance(evidence, list) or not all(map(_is_sentence_id, evidence)):
            raise InputError(f"{file} row {row}: predicted_evidence must list [page, line] pairs")
        yield Prediction(row, record.get("id"), label, [tuple(pair) for pair in evidence])


def read_gold(file: Location) -> Iterator[Gold]:
    for row, record in _records(file):
        label, groups = record.get("label"), record.get("evidence")
        if not isinstance(label, str):
            raise InputError(f"{file} row {row}: no label; only labelled claims can be scored")
        if not isinstance(groups, list) or not all(map(_is_gold_set, groups)):
            raise InputError(
                f"{file} row {row}: evidence must list sets of [annotation, id, page, line]"
            )
        evidence = [[(page, line) for _, _, page, line in group] for group in groups]
        yield Gold(row, record.get("id"), label, evidence)


def _is_sentence_id(pair: Any) -> bool:
    return isinstance(pair, list) and list(map(type, pair)) == [str, int]


def _is_gold_set(group: Any) -> bool:
    return isinstance(group, list) and all(
        isinstance(entry, list)
        and len(entry) == 4
        and (_is_sentence_id(entry[2:]) or entry[2:] in ([None, None], [None, -1]))
        for entry in group
    )


def _records(file: Location) -> Iterator[tuple[int, dict[str, Any]]]:
    if not file.exists() or file.is_dir():
        raise InputError(f"{file}: no such file")
    with decoded(file.open(), None) as text:
        row = 0
        try:
            while line := text.readline(MAX_LINE_CHARACTERS):
                row += 1
                if not line.strip():
                    continue
                if not isinstance(record := json.loads(line), dict):
                    raise InputError(f"{file} row {row}: expected one JSON object a line")
                yield row, record
        except UnicodeError:
            raise InputError(f"{file} is not in a usual encoding; save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{file} row {row}: expected one JSON object a line ({error})"
            ) from None
