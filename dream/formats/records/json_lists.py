"""Finds the rows inside a JSON object, as in `{"note": "...", "data": [...]}`."""

import functools
import logging
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from dream.formats.files import UnreadableFile
from dream.formats.records.record import TEXT_NAMES, Reading, plain_name

# The lists that belong to a row, or describe the file.
_ATTACHED = frozenset(
    """
    annotations attachments citations columns comments contexts evidence evidences fields footnotes
    links meta metadata notes references replies schema sources tags
    """.split()  # noqa: SIM905
)
_LISTS_OF_ROWS = frozenset(["data", "documents", "docs", "items", "records", "results", "rows"])
# Any text may have one of these names, so they say less than `claim` does.
_VAGUE = frozenset(map(plain_name, (*TEXT_NAMES, "sentence", "paragraph")))
_LONGEST_NOTE = 500

_warn_once = functools.lru_cache(logging.getLogger(__name__).warning)


def paths_of_rows(
    file: object, events: Iterable[tuple[str, str, Any]], reading: Reading
) -> list[str]:
    """In ijson's notation: `data.item`, or nothing for the top. Lists of one kind all count."""
    names = set(map(plain_name, reading.main_names))
    # A name that the user gave, or a conversation's, may be that of an object.
    whole = reading.main_names if len(reading.main_names) == 1 else ("messages", "conversations?")
    roots = [re.escape(whole[0].partition(".")[0]), *whole[1:]]
    nested = not reading.is_corpus and re.compile(rf"(.*?\.item|)\.({'|'.join(roots)})\..")

    @functools.lru_cache(maxsize=4096)
    def place_of(path: str) -> tuple[str, str] | None:
        """Of the row that a text at `path` would be the main value of, and the value's name."""
        if nested and (found := nested.match(f".{path}.")):
            return found[1].removeprefix("."), plain_name(found[2])
        parent, _, name = path.rpartition(".")
        if name == "item":
            parent, name = path, parent.rpartition(".")[2]
        is_a_row = not parent or parent.endswith(".item")
        return (parent, plain_name(name)) if is_a_row and plain_name(name) in names else None

    characters: Counter[tuple[str, str]] = Counter()
    for path, event, value in events:
        if event == "string" and (place := place_of(path)):
            characters[place] += len(value) + 1
        elif event == "start_map" and not path and characters:
            return [""]  # one object after another
    paths = {path for path, _ in characters}

    def merit(place: tuple[str, str]) -> tuple[bool, ...]:
        path, name = place
        keys = set(map(plain_name, path.split(".")))
        is_inside = any(other and path.startswith(f"{other}.") for other in paths)
        is_named = bool(keys & (_LISTS_OF_ROWS | names))
        return not (keys & _ATTACHED or is_inside), name not in _VAGUE, is_named

    if not characters:
        return [""]
    for place, count in characters.items():
        # Beside a list, a short text is a note about it.
        characters[place] *= bool(place[0]) or (reading.is_corpus and count > _LONGEST_NOTE)
    best, name = max(characters, key=lambda place: (*merit(place), characters[place]))
    alike = [p for p, n in characters if p and n == name and merit((p, n))[0]]
    chosen = alike if best in alike else [best]
    lists = dict.fromkeys(place[0] for place in characters if place[0] and merit(place)[0])
    if reading.sheet and f"{reading.sheet}.item" in paths:
        return [f"{reading.sheet}.item"]
    if reading.sheet and len(lists) > 1:
        raise UnreadableFile(file, f"no list is named {reading.sheet!r} (found: {_named(lists)})")
    if left_out := [path for path in lists if path not in chosen]:
        advice = "" if reading.is_corpus else "; --set claims.sheet=NAME chooses a list"
        _warn_once(f"{file}: the list {_named(left_out)} was left out{advice}")
    return chosen


def rows_of_table(table: Any, reading: Reading) -> list[dict[str, Any]] | None:
    """The rows of an object of columns, or of rows by their ids, as pandas writes them."""
    if not (isinstance(table, dict) and table):
        return None
    parts = list(table.values())
    if all(isinstance(part, dict) for part in parts):
        if any(map(reading.is_main, table)) and all(p.keys() == parts[0].keys() for p in parts):
            return [{name: column[key] for name, column in table.items()} for key in parts[0]]
        if any(reading.is_main(k) and isinstance(v, str) for k, v in parts[0].items()):
            return [{"key": key} | row for key, row in table.items()]
    elif all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        main = [column for name, column in table.items() if reading.is_main(name)]
        if main and not any(isinstance(value, dict) for part in parts for value in part):
            return [dict(zip(table, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def _named(paths: Iterable[str]) -> str:
    return ", ".join(repr(path.removesuffix(".item")) for path in paths)
