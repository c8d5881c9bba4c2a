"""Cells that hold several things: the passages that come with a claim, or the ids of documents."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pydantic_core import from_json

from dream.formats.claim import GivenPassage
from dream.formats.columns import as_id, as_text
from dream.formats.conversations import Turn, before, conversation, told
from dream.formats.nested import json_string, parsed
from dream.formats.records import plain_name
from dream.formats.records.record import ID_NAMES, SOURCE_NAMES, TEXT_NAMES, TITLE_NAMES

_TEXT_KEYS = (*TEXT_NAMES, "snippet", "chunk", "chunk_text", "passage_text", "sentences")
# Where LangChain, LlamaIndex, Elasticsearch and vector stores put a passage or what describes it.
_WRAPPERS = ("metadata", "meta", "kwargs", "node", "_source", "payload", "document")
_BOOKKEEPING = ("score", "rank", "type", "lc", "page", "distance", "similarity", "embedding")
_PASSAGE_KEYS = frozenset(
    map(
        plain_name, (*_TEXT_KEYS, *ID_NAMES, *TITLE_NAMES, *SOURCE_NAMES, *_WRAPPERS, *_BOOKKEEPING)
    )
)
# What the writer of an answer knew about a passage, by plain name.
_ABOUT = re.compile(
    r"authors?(name)?|byline|writer|writtenby|speaker|publisher|year|timestamp|date|pubdate"
    r"|(date|last)?(published|publication|publish|created|updated|modified|effective|issued|posted)"
    r"(at|on|date|year)?|(release|issue|document|doc)date"
)
# Code and a row of a Markdown table keep their bars.
_BAR = re.compile(r"`[^`]*`|^ *\|.*\|\s*?$|(?<![ |])(\|+)(?![ |])", re.MULTILINE)
_ID_SEPARATOR = re.compile(r"(\s*[,;|]\s*)")
# By judgement: a cell of so few words is a value, which means little without its column's name.
_VALUE_WORDS = 5


def joined_passages(cells: Mapping[str, Any], answer: str) -> tuple[GivenPassage, ...] | None:
    """Those of all of a row's evidence columns, numbered throughout."""
    if len(cells) == 1:
        return given_passages(next(iter(cells.values())), answer)
    passages: list[GivenPassage] = []
    for column, cell in cells.items():
        if (found := given_passages(cell, answer)) is None:
            return None
        earlier, is_numbered = len(passages), bool(found) and found[0].name == "1"
        for name, text, title in found:
            name = str(int(name) + earlier) if is_numbered and name.isdecimal() else name
            if not title and len(text.split(None, _VALUE_WORDS)) <= _VALUE_WORDS:
                title = column
            passages.append(GivenPassage(name, text, title))
    return tuple(passages)


def given_passages(cell: Any, answer: str = "") -> tuple[GivenPassage, ...] | None:
    """The passages of an evidence cell, or None if it holds numbers and no text.

    An object that is not a passage is a record, and is given as JSON text. Of a conversation, they
    are what the assistant was told before it gave the `answer`.
    """
    value = parsed(cell := json_string(cell) or cell)
    if isinstance(value, str) and "|" not in value:  # the usual cell, quickly
        return (GivenPassage("1", value),) if value else ()
    if turns := conversation(value):
        return tuple(passage for turn in told(before(turns, answer)) for passage in _of_turn(turn))
    if not isinstance(value, list | dict) and not hasattr(value, "page_content"):
        value = _cut_at_bars(as_text(value) or "")
    if isinstance(value, dict):
        if (columns := _rows_of_columns(value)) is not None:
            value = columns
        elif not (_passage(value, 1) and _is_bare_passage(value)):
            return _record(cell, value)
    items = value if isinstance(value, list) else [value]
    found = [_passage(item, number) for number, item in enumerate(items, 1)]
    if all(found):
        return tuple(passage for passage in found if passage and passage.text)
    is_text = isinstance(cell, str) or any(isinstance(item, dict) for item in items)
    return _record(cell, value) if is_text else None


def named_ids(cell: Any) -> tuple[str, ...] | None:
    """The ids in a cell: a list, or a text with an id a line. None if it holds something else."""
    value = parsed(cell)
    if isinstance(value, str):
        value = value.splitlines()
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        return None
    ids = (str(found).strip() for found in map(as_id, items) if found is not None)
    return tuple(dict.fromkeys(ids))


def separate_ids(named: Iterable[str], is_known: Callable[[str], bool]) -> list[str]:
    """Cuts `a, b; c` into ids, but not where the comma belongs to a known id, as `Acme, Inc.`"""
    ids = []
    for text in named:
        parts = [text] if is_known(text) else _ID_SEPARATOR.split(text)
        while parts:
            ends = range(len(parts), 1, -2)
            end = next((end for end in ends if is_known("".join(parts[:end]))), 1)
            ids.append("".join(parts[:end]))
            del parts[: end + 1]
    return list(dict.fromkeys(filter(None, ids)))


def _of_turn(turn: Turn) -> tuple[GivenPassage, ...]:
    """A tool may return a list of passages. A lone text is named after its speaker."""
    found = given_passages(turn.content) or _record(None, turn.content)
    is_lone = [passage.name for passage in found] == ["1"]
    return (found[0]._replace(name=turn.role),) if is_lone else found


def _cut_at_bars(text: str) -> list[str]:
    """DeepEval joins passages so. Between single words, a bar is punctuation."""
    bars = [found.span() for found in _BAR.finditer(text) if found[1]]
    edges = [0, *(edge for bar in bars for edge in bar), len(text)]
    pieces = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return pieces if all(" " in piece for piece in pieces) else [text]


def _record(cell: Any, value: Any) -> tuple[GivenPassage, ...]:
    try:
        from_json(cell)
    except (ValueError, TypeError):
        cell = json.dumps(value, ensure_ascii=False, default=str)
    return (GivenPassage("1", cell),) if value else ()


def _is_bare_passage(value: dict[str, Any]) -> bool:
    return all(key in _PASSAGE_KEYS or _ABOUT.fullmatch(key) for key in map(plain_name, value))


def _rows_of_columns(value: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Hugging Face stores a list of objects as an object of lists."""
    lengths = {len(column) if isinstance(column, list) else None for column in value.values()}
    if len(lengths) != 1 or None in lengths or not _first(_fields(value), _TEXT_KEYS):
        return None
    return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]


def _passage(item: Any, number: int) -> GivenPassage | None:
    match item:
        case [str(title), list(sentences)]:
            item = {"title": title, "text": sentences}
        case [str() | dict() as scored, float()]:
            item = scored
        case bool() | int() | float() if item == item:
            return None
    item = vars(item) if hasattr(item, "page_content") else item
    if not isinstance(item, dict):
        return None if (text := as_text(item)) is None else GivenPassage(str(number), text)
    fields = _fields(item)
    if not any(plain_name(key) in fields for key in _TEXT_KEYS):
        return None
    title = _first(fields, TITLE_NAMES)
    name = _first(fields, ID_NAMES) or title or _first(fields, SOURCE_NAMES)
    text, about = _first(fields, _TEXT_KEYS), "; ".join(dict.fromkeys(_about(item)))
    return GivenPassage(
        name or str(number), f"{text}\n\n{about}." if text and about else text, title
    )


def _about(item: dict[str, Any]) -> Iterator[str]:
    """Its author and dates, as `author: Ines Halvard`."""
    for key, value in item.items():
        if key in _WRAPPERS and isinstance(value, dict):
            yield from _about(value)
        elif value and _ABOUT.fullmatch(plain_name(key)):
            values = value if isinstance(value, list) else [value]
            names = (each.get("name") if isinstance(each, dict) else each for each in values)
            if said := ", ".join(filter(None, map(as_text, names))):
                yield f"{key.replace('_', ' ')}: {said}"


def _fields(item: dict[str, Any]) -> dict[str, Any]:
    """An object's values by plain name, with those of the objects that it wraps."""
    fields: dict[str, Any] = {}
    for key in _WRAPPERS:
        if isinstance(item.get(key), dict):
            fields |= _fields(item[key])
    # A serialised LangChain object has the path of its class as `id`.
    own = {plain_name(k): v for k, v in item.items() if not (k == "id" and isinstance(v, list))}
    return fields | {
        key: value
        for key, value in own.items()
        if not (isinstance(value, dict) or (value is None and key in fields))
    }


def _first(fields: dict[str, Any], names: Iterable[str]) -> str:
    return next(filter(None, (as_text(fields.get(plain_name(name))) for name in names)), "")
