"""JSON, either one value a line or as a list inside one document."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import ijson
from pydantic_core import from_json

from dream.formats.files import InputFile, UnreadableFile, without_surrogates
from dream.formats.records.record import BadRow, Reading, Record, bounded_lines, plain_name

_BLOCK = 1 << 16


def is_json_lines(head: str, suffix: str) -> bool:
    """Whether a file that starts with `head` has a value a line. Names often say otherwise."""
    first, _, rest = (part.strip() for part in head.lstrip().partition("\n"))
    if first in ("{", "[") or first.startswith(("[{", "[ {")):
        return False
    return suffix != ".json" or (first.startswith("{") and rest.startswith("{"))


def read_json_lines(place: str, text: IO[str], reading: Reading) -> Iterator[Record]:
    for row, line in enumerate(bounded_lines(text, reading.max_row_length), 1):
        if line is None:
            yield place, row, reading.too_long()
            continue
        try:
            value = from_json(line)
        except ValueError:
            if not (line := line.strip("\ufeff\x1a\0 \t\n,")) or line.isspace():
                continue
            value = _parse_leniently(line)
        yield place, row, value if type(value) is dict else _as_values(value, reading)


def _parse_leniently(line: str) -> Any:
    """Accepts what the fast parser does not: raw tabs in strings, and half a surrogate pair."""
    try:
        value = json.loads(line, strict=False)
        return from_json(without_surrogates(json.dumps(value, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        return BadRow(f"broken JSON at character {error.colno}: {error.msg.removesuffix(' at')}")
    except (ValueError, RecursionError):
        return BadRow("the JSON is nested too deeply, or holds a number that is too long")


def _as_values(value: Any, reading: Reading) -> dict[str, Any] | BadRow:
    if isinstance(value, dict | BadRow):
        return value
    if isinstance(value, str):
        return {reading.main_names[0]: value}
    return BadRow("the row is neither a JSON object nor a string")


class _MeteredBytes:
    """Text as the bytes that the parser wants, refusing to feed it an endless item."""

    def __init__(self, file: InputFile, text: IO[str], reading: Reading) -> None:
        self._file, self._text, self._reading = file, text, reading
        self.since_last_item = 0

    def read(self, size: int) -> bytes:
        if self.since_last_item > self._reading.max_row_length + _BLOCK:
            reason = f"{self._reading.too_long().reason}; in JSONL, only that row would be left out"
            raise UnreadableFile(self._file, reason)
        block = self._text.read(size)
        self.since_last_item += len(block)
        return block.encode()


def read_json_document(file: InputFile, head: str, reading: Reading) -> Iterator[Record]:
    place, row = str(file), 0
    with file.open_text(reading.encoding) as text:
        source = _MeteredBytes(file, text, reading)
        path = _path_of_rows(head, reading)
        items = ijson.items(source, path, use_float=True, multiple_values=True, buf_size=_BLOCK)
        try:
            for row, value in enumerate(items, 1):
                source.since_last_item = 0
                yield place, row, _as_values(value, reading)
        except (ijson.JSONError, UnicodeDecodeError) as error:
            cause = " ".join(str(error).partition("(right here)")[0].split())
            raise UnreadableFile(file, f"broken JSON after item {row} ({cause})") from error


def _path_of_rows(head: str, reading: Reading) -> str:
    """Where the rows lie, in ijson's notation: `item`, `data.item`, or nothing for the top."""
    if head.lstrip().startswith("["):
        return "item"
    ranks = {plain_name(name): rank for rank, name in enumerate(reading.main_names)}
    # The shallowest place wins, and there the best name: (depth, rank, path).
    found: list[tuple[int, int, str]] = []
    with suppress(ijson.JSONError, UnicodeDecodeError):
        for path, event, _ in ijson.parse(head.encode(), multiple_values=True):
            parent, _, name = path.rpartition(".")
            if (rank := ranks.get(plain_name(name))) is None:
                continue
            if event == "start_array":
                found.append((path.count("."), rank, f"{path}.item"))
            elif event == "string" and (not parent or parent.endswith(".item")):
                found.append((path.count("."), rank, parent))
    return min(found)[2] if found else ""
