"""Check claims against a corpus, in bulk, on Ray."""

from dream.errors import DreamError, InputError
from dream.runtime.offline import restore_home

__all__ = ["DreamError", "InputError"]

restore_home()
