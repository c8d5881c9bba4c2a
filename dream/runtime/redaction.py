"""Keeps secrets out of whatever is stored or shown. Nothing is told by its name.

Any text that a user's code was given may be a key, and so may a URL's user and query.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from dream.errors import DreamError, InputError
from dream.runtime.hashing import fingerprint

HIDDEN = "***"

# Where settings hold what a user's class is called with, and a summary its `identity()`.
_USERS_VALUES = ("arguments", "parameters")
_DIGEST = re.compile(r"sha256:[0-9a-f]{12}")
# Anything shorter is a count or a word, and no key.
_SHORTEST_SECRET = 6
_URL = re.compile(r"(?<=://)(?<!\bs3://)\S+")
# A password need not have been escaped, so it may hold a slash.
_USER = re.compile(r"^(?:[^/:]*:.*|[^/]*)@")
_QUERY = re.compile(r"([?#])[^'\"<>]+")
# HTTP libraries name a request by its path alone.
_PATH_QUERY = re.compile(r"(/[^\s?]*\?)[\w.%-]+=[^\s'\"<>]*")
# How far `secrets_of` looks into an object: to a client's headers, but not into a word list.
_DEPTH, _BREADTH = 6, 100


def redacted(value: Any) -> Any:
    """A JSON value as it may be stored. Digests still tell whether two runs had the same."""
    if isinstance(value, Mapping):
        return {
            redacted(name): _digests(inner)
            if name in _USERS_VALUES and isinstance(inner, Mapping)
            else redacted(inner)
            for name, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [redacted(inner) for inner in value]
    if isinstance(value, str):
        return _PATH_QUERY.sub(rf"\1{HIDDEN}", _URL.sub(_without_credentials, value))
    return value


def _without_credentials(url: re.Match[str]) -> str:
    if (user := _USER.match(url[0])) and re.search(r"\?.*=", user[0]):
        return HIDDEN  # the @ may as well lie in the query
    return _QUERY.sub(rf"\1{HIDDEN}", _USER.sub(f"{HIDDEN}@", url[0]))


def _digests(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {redacted(name): _digests(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_digests(inner) for inner in value]
    is_text = isinstance(value, str) and value and not _DIGEST.fullmatch(value)
    is_long = isinstance(value, int) and len(str(value)) >= _SHORTEST_SECRET
    return f"sha256:{fingerprint(value)[:12]}" if is_text or is_long else value


def secrets_of(holder: object, depth: int = _DEPTH) -> Iterator[str]:
    """Every text in `holder`, and the parts of it that a service might echo."""
    if isinstance(holder, bytes):
        holder = holder.decode(errors="replace")
    if isinstance(holder, str | int):
        yield (text := str(holder))
        if len(text.split(maxsplit=2)) < 3:  # a URL or "Bearer KEY", and no prompt
            rest = re.sub(r"^\w+://([^/?]*@)?[^/?]*", r"\1", text)
            parts = [*text.split(), *re.split(r"[/:@?&=;,]", rest)]
            yield from (each for part in parts if len(part) > 7 for each in (part, unquote(part)))
    elif depth:
        inner = getattr(holder, "__dict__", holder) if not isinstance(holder, dict) else holder
        inner = list(inner.values()) if isinstance(inner, dict | MappingProxyType) else inner
        if isinstance(inner, list | tuple | set) and len(inner) <= _BREADTH:
            for each in inner:
                yield from secrets_of(each, depth - 1)


def masked(message: str, *holders: object) -> str:
    """`message` comes from a user's code, and `holders` are what that code was given."""
    message = redacted(message)
    forms = {
        form
        for secret in secrets_of(holders, _DEPTH + 1)
        if _SHORTEST_SECRET <= len(secret) <= len(message)
        for text in [secret.encode(errors="replace").decode()]
        for form in (text, quote(text), quote_plus(text), repr(text)[1:-1], json.dumps(text)[1:-1])
    }
    forms -= {str(getattr(holder, "name", "")) for holder in holders}
    for form in sorted(forms, key=len, reverse=True):
        message = message.replace(form, HIDDEN)
    return message


@contextmanager
def masking(*holders: object) -> Iterator[None]:
    """An error that tells a secret gives way to one that does not."""
    try:
        yield
    except Exception as error:
        if (message := masked(str(error), *holders)) == str(error):
            raise
        raise (InputError if isinstance(error, InputError) else DreamError)(message) from None


def in_a_line(error: BaseException) -> str:
    return redacted(" ".join(str(error).split()) or type(error).__name__)[:300]
