"""Check claims against a corpus, in bulk, on Ray."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dream.errors import DreamError, InputError, RowError
from dream.runtime.loading import spin_briefly
from dream.runtime.offline import restore_home

if TYPE_CHECKING:
    from dream.judge import Case, Judge, Judgement
    from dream.stage import Stage
    from dream.workflows.api import backfill
    from dream.workflows.checker import Checker

__version__ = "0.1.0"
__all__ = [
    "Case",
    "Checker",
    "DreamError",
    "InputError",
    "Judge",
    "Judgement",
    "RowError",
    "Stage",
    "backfill",
]

# Imported on first use, so that `import dream` and `dream --help` stay instant.
_LAZY = {
    **dict.fromkeys(("Case", "Judge", "Judgement"), "dream.judge"),
    "Checker": "dream.workflows.checker",
    "Stage": "dream.stage",
    "backfill": "dream.workflows.api",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'dream' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


restore_home()
spin_briefly()
