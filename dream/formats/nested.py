"""Lists and objects inside a cell, also where an export wrote them as text."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from dream.formats.files import without_surrogates
from dream.formats.records import plain_name

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# Python puts commas between a list's texts, and NumPy does not.
_PRINTED_TEXTS = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[\s,]*+)++\]")
_BRACKETS = ("[]", "{}", "()")


def json_string(cell: Any) -> str | None:
    """The text that a cell spells as a string of JSON, quotes and all."""
    if isinstance(cell, str) and cell.startswith('"'):
        with suppress(ValueError):
            return from_json(cell)
    return None


def parsed(cell: Any) -> Any:
    """The list or object that a text spells in JSON or as Python prints it; else the cell."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in _BRACKETS:
        return cell
    with suppress(ValueError):
        return from_json(text)
    if _PRINTED_TEXTS.fullmatch(text):
        text = f"[{','.join(re.findall(_QUOTED, text))}]"
    try:
        with warnings.catch_warnings(action="ignore"):
            value = _literal(ast.parse(text, mode="eval").body)
        return value if isinstance(value, list | dict) else cell
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return cell


def _literal(node: ast.expr | None) -> Any:
    """Like `ast.literal_eval`, and `Document(page_content=...)` is an object of that `type`."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item) for item in items]
        case ast.Dict(keys, values):
            return {str(_literal(k)): _literal(v) for k, v in zip(keys, values, strict=True)}
        case ast.Call(func, args=[], keywords=[_, *_] as keywords):
            return {"type": ast.unparse(func)} | {str(k.arg): _literal(k.value) for k in keywords}
    value = ast.literal_eval(node)  # type: ignore[arg-type]
    if value is ...:
        raise ValueError
    return without_surrogates(value) if isinstance(value, str) else value


def field_at(value: Any, path: str) -> Any:
    """The value at a path such as `choices.0.message`, or else a `LookupError`.

    A name that meets a list is looked up in each of its items.
    """
    if not path:
        return value
    steps, value = path.split("."), parsed(json_string(value) or value)
    if isinstance(value, dict):
        keys = {plain_name(key): key for key in value} | {key: key for key in value}
        # A key may have dots of its own.
        for cut in range(len(steps), 0, -1):
            name = ".".join(steps[:cut])
            if (key := keys.get(name) or keys.get(plain_name(name))) is not None:
                return field_at(value[key], ".".join(steps[cut:]))
    elif isinstance(value, list):
        if steps[0].removeprefix("-").isdecimal():
            return field_at(value[int(steps[0])], ".".join(steps[1:]))
        found = []
        for item in value:
            with suppress(LookupError):
                found.append(field_at(item, path))
        if found or not value:
            return found
    raise LookupError(path)
