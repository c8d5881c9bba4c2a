"""How libraries and models are loaded."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# glibc's numbers for its settings.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_OBJECTS_A_COLLECTION = 50_000


@contextmanager
def without_collecting() -> Iterator[None]:
    """Imports make a million lasting objects, which the collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def spin_briefly() -> None:
    """Call before torch loads. Its idle threads spin for so long that a busy machine crawls."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")


def tune_process() -> None:
    """For a process that is ours alone: less of its time goes to managing memory.

    Python would look for cycles every 700 objects, which doubles the time of large imports, and
    glibc would hand back each batch's memory and then ask for it again.
    """
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 128 << 20)
