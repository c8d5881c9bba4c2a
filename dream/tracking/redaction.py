"""Keeps passwords out of MLflow, where everybody who can reach the server reads them."""

import re
from typing import Any

HIDDEN = "***"

_SECRET = r"(?:password|passwd|pwd|secret|token|api[_-]?key|access[_-]?key|authorization)"
_SECRET_NAME = re.compile(rf"{_SECRET}(?:[_-]?key)?$", re.IGNORECASE)
# A password need not have been escaped, so it may hold a slash.
_USER = re.compile(r"(?<=://)(?:[^/\s:]*:\S*|[^/\s]*)@")
_QUERY = re.compile(rf"([?&;][\w.-]*(?:{_SECRET}|key|sig|signature|credential)=)[^&;\s]+", re.I)


def redacted(value: Any) -> Any:
    """A JSON value, less the secrets in its URIs and the texts under names such as `api_key`."""
    if isinstance(value, dict):
        return {
            name: HIDDEN
            if isinstance(inner, str) and _SECRET_NAME.search(name)
            else redacted(inner)
            for name, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [redacted(inner) for inner in value]
    if isinstance(value, str):
        return _QUERY.sub(rf"\1{HIDDEN}", _USER.sub(f"{HIDDEN}@", value))
    return value


def in_a_line(error: BaseException) -> str:
    return redacted(" ".join(str(error).split()) or type(error).__name__)[:300]
