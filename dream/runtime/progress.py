"""Progress with a rate and the time left: one live line on a terminal, plain lines in a log."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from tqdm import tqdm

logger = logging.getLogger(__name__)

_LOG_INTERVAL_SECONDS = 10.0
_COUNT = "{desc}: {n:,}{unit}, {rate_noinv_fmt}"
_BAR = "{desc}: {n:,}/{total:,}{unit}, {rate_noinv_fmt}, {remaining} left"

Listener = Callable[[str, dict[str, Any]], None]
_listeners: list[Listener] = []


def announce(kind: str, **facts: Any) -> None:
    """Tell whoever follows the job. `facts` are JSON values, and replace those told before.

    A "count" is that of a `Progress`. A "plan" has the built-in `stages` and the `rows` to check.
    A "training" has its `name`, `fingerprint`, `step`, `loss_curve` and `metric_curve`.
    """
    if _listeners:
        _listeners[-1](kind, facts)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Of nested listeners, the innermost hears."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02d}m" if hours else f"{minutes}m{seconds:02d}s"


class _Log:
    """What tqdm writes to, where there is no terminal."""

    def write(self, text: str) -> None:
        if line := text.strip():
            logger.info("%s", line)


class Progress:
    """Counts towards `total`. Work that was `done` before does not count towards the rate.

    Nor does the first piece of work, which waits for workers and models.
    """

    def __init__(self, title: str, total: int | None, unit: str, done: int = 0) -> None:
        self.title, self.total, self.unit, self.done = title, total, unit, done
        self._bar: tqdm | None = None

    def __enter__(self) -> Self:
        self._announce()
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        if error is None and self._bar is not None:
            logger.info("%s: %s %s", self.title, f"{self.done:,}", self.unit)

    def _announce(self) -> None:
        announce("count", title=self.title, done=self.done, total=self.total, unit=self.unit)

    def advance(self, count: int = 1) -> None:
        self.done += count
        self._announce()
        if self._bar is not None:
            self._bar.update(count)
            return
        is_live = sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)
        interval = 0.2 if is_live else _LOG_INTERVAL_SECONDS
        self._bar = tqdm(
            desc=self.title,
            total=self.total,
            initial=self.done,
            unit=f" {self.unit}",
            bar_format=_BAR if self.total else _COUNT,
            file=sys.stderr if is_live else _Log(),
            mininterval=interval,
            delay=interval,
            miniters=1,
            smoothing=0,
            leave=False,
            position=0,
        )
