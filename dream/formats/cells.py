"""Cells that hold several things: the passages that come with a claim, or the ids of documents."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from pydantic_core import from_json

from dream.formats.claim import GivenPassage
from dream.formats.columns import as_id, as_text
from dream.formats.files import without_surrogates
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
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# Python puts commas between a list's texts, and NumPy does not.
_PRINTED_TEXTS = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[\s,]*+)++\]")
_BRACKETS = ("[]", "{}", "()")
_ID_SEPARATOR = re.compile(r"(\s*[,;|]\s*)")


def given_passages(cell: Any) -> tuple[GivenPassage, ...] | None:
    """The passages of an evidence cell, or None if it holds numbers and no text.

    An object that is not a passage is a record, and is given as JSON text.
    """
    value = _parsed(cell)
    if not isinstance(value, list | dict) and not hasattr(value, "page_content"):
        value = as_text(value)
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
    value = _parsed(cell)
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


def _parsed(cell: Any) -> Any:
    """The list or object that a text spells in JSON or as Python prints it; else the cell."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in _BRACKETS:
        return cell
    try:
        return from_json(text)
    except ValueError:
        pass
    if _PRINTED_TEXTS.fullmatch(text):
        text = f"[{','.join(re.findall(_QUOTED, text))}]"
    try:
        with warnings.catch_warnings(action="ignore"):
            value = _literal(ast.parse(text, mode="eval").body)
        return value if isinstance(value, list | dict) else cell
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return cell


def _literal(node: ast.expr | None) -> Any:
    """Like `ast.literal_eval`, and `Document(page_content=...)` is an object."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item) for item in items]
        case ast.Dict(keys, values):
            return {str(_literal(k)): _literal(v) for k, v in zip(keys, values, strict=True)}
        case ast.Call(args=[], keywords=[_, *_] as keywords):
            return {str(keyword.arg): _literal(keyword.value) for keyword in keywords}
    value = ast.literal_eval(node)  # type: ignore[arg-type]
    if value is ...:
        raise ValueError
    return without_surrogates(value) if isinstance(value, str) else value


def _record(cell: Any, value: Any) -> tuple[GivenPassage, ...]:
    try:
        from_json(cell)
    except (ValueError, TypeError):
        cell = json.dumps(value, ensure_ascii=False, default=str)
    return (GivenPassage("1", cell),) if value else ()


def _is_bare_passage(value: dict[str, Any]) -> bool:
    return all(plain_name(key) in _PASSAGE_KEYS for key in value)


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
    return GivenPassage(name or str(number), _first(fields, _TEXT_KEYS), title)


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
