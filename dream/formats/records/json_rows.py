"""JSON, either one value a line or as a list inside one document."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import ijson
from pydantic_core import from_json

from dream.formats.files import MAX_NESTING, InputFile, UnreadableFile, without_surrogates
from dream.formats.records.json_lists import paths_of_rows, rows_of_table
from dream.formats.records.record import BadRow, Reading, Record, bounded_lines

_BLOCK = 1 << 16
_TOO_DEEP = BadRow(f"the JSON is nested over {MAX_NESTING} deep")
# The streaming parser's memory grows with the square of the depth.
_BOTTOMLESS = re.compile(r'(?:\[\s*+|\{\s*+"[^"]{0,99}+"\s*+:\s*+){2000}')


def is_json_lines(head: str, suffix: str) -> bool:
    """Whether a file that starts with `head` has a value a line. Names often say otherwise."""
    first, _, rest = (part.strip() for part in head.lstrip().partition("\n"))
    if first in ("{", "[") or first.startswith(("[{", "[ {")):
        return False
    return suffix not in (".json", ".jsonld") or (first.startswith("{") and rest.startswith("{"))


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
        if not _is_beside_reviews(value, reading):
            yield place, row, value if type(value) is dict else _as_values(value, reading)


def _is_beside_reviews(value: Any, reading: Reading) -> bool:
    """Whether it is a node of schema.org that claims nothing, as the reviews' publisher is."""
    if type(value) is not dict or "@type" not in value or not reading.is_main("claimReviewed"):
        return False
    return "Claim" not in str(value["@type"]) and not any(map(reading.is_main, value))


def _parse_leniently(line: str) -> Any:
    """Accepts what the fast parser does not: raw tabs in strings, and half a surrogate pair."""
    try:
        value = json.loads(line, strict=False)
        if _is_deeper(value, MAX_NESTING):
            return _TOO_DEEP
        return from_json(without_surrogates(json.dumps(value, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        return BadRow(f"broken JSON at character {error.colno}: {error.msg.removesuffix(' at')}")
    except RecursionError:
        return _TOO_DEEP
    except ValueError:
        return BadRow("the JSON holds a number that is too long")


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
        if block.count("[") + block.count("{") >= 2000 and _BOTTOMLESS.search(block):
            reason = f"{_TOO_DEEP.reason}; in JSONL, only that row would be left out"
            raise UnreadableFile(self._file, reason)
        self.since_last_item += len(block)
        return block.encode()


def read_json_document(file: InputFile, head: str, reading: Reading) -> Iterator[Record]:
    paths = ["item"] if head.lstrip().startswith("[") else _paths(file, reading)
    for path in paths:
        place = f"{file}[{path.removesuffix('.item')}]" if len(paths) > 1 else str(file)
        row = 0
        try:
            for row, value in enumerate(_items(file, reading, path, is_only=len(paths) == 1), 1):
                is_too_deep = _is_deeper(value, MAX_NESTING)
                if not _is_beside_reviews(value, reading):
                    yield place, row, _TOO_DEEP if is_too_deep else _as_values(value, reading)
        except ijson.JSONError as error:
            cause = " ".join(str(error).partition("(right here)")[0].split())
            raise UnreadableFile(file, f"broken JSON after item {row} ({cause})") from error


def _parsed(parser: Any, file: InputFile, reading: Reading, *path: str) -> Iterator[Any]:
    with file.open_text(reading.encoding) as text:
        source = _MeteredBytes(file, text, reading)
        try:
            for item in parser(
                source, *path, use_float=True, multiple_values=True, buf_size=_BLOCK
            ):
                source.since_last_item = 0
                yield item
        except UnicodeDecodeError as error:
            raise ijson.JSONError(error) from error


def _paths(file: InputFile, reading: Reading) -> list[str]:
    def events() -> Iterator[Any]:
        with suppress(ijson.JSONError):  # Reading the rows reports it.
            yield from _parsed(ijson.parse, file, reading)

    return paths_of_rows(file, events(), reading)


def _items(file: InputFile, reading: Reading, path: str, *, is_only: bool) -> Iterator[Any]:
    """A table of columns has no row until it is read whole, so it must be within a row's limit."""
    if is_only and path != "item" and path.count(".") < 2 and not reading.sheet:
        with suppress(UnreadableFile, ijson.JSONError):
            tops = list(itertools.islice(_parsed(ijson.items, file, reading, ""), 2))
            if len(tops) == 1 and (rows := rows_of_table(tops[0], reading)):
                return iter(rows)
    return _parsed(ijson.items, file, reading, path)


def _is_deeper(value: Any, levels: int) -> bool:
    level = [value]
    for _ in range(levels + 1):
        inner = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
        if not (level := [each for values in inner for each in values]):
            return False
    return True
