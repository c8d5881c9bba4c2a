"""Progress with a rate and the time left: one live line on a terminal, plain lines in a log."""

import logging
import sys
import time
from types import TracebackType
from typing import Self

logger = logging.getLogger(__name__)

_TERMINAL_INTERVAL_SECONDS = 0.2
_LOG_INTERVAL_SECONDS = 10.0


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02d}m" if hours else f"{minutes}m{seconds:02d}s"


class Progress:
    """Counts towards `total`. Work that was `done` before does not count towards the rate."""

    def __init__(self, title: str, total: int | None, unit: str, done: int = 0) -> None:
        self.title, self.total, self.unit = title, total, unit
        self.done = self._done_at_start = self._done_when_shown = done
        self._started = self._shown = time.monotonic()
        # When the first work came in, and the count then.
        self._first: tuple[float, int] | None = None
        self._live = sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._live:
            sys.stderr.write("\r\x1b[K")
        if error is None and (self._live or self.done != self._done_when_shown):
            logger.info("%s", self)

    def advance(self, count: int = 1) -> None:
        self.done += count
        now = time.monotonic()
        self._first = self._first or (now, self.done)
        if self._live and now - self._shown >= _TERMINAL_INTERVAL_SECONDS:
            sys.stderr.write(f"\r\x1b[K{self}")
            sys.stderr.flush()
        elif now - self._shown >= _LOG_INTERVAL_SECONDS:
            logger.info("%s", self)
        else:
            return
        self._shown, self._done_when_shown = now, self.done

    def _rate(self) -> float:
        """Once there is enough to go by, the wait for workers and models is left out."""
        now, (since, before) = time.monotonic(), (self._started, self._done_at_start)
        first, done_at_first = self._first or (now, self.done)
        if now - first > first - since and self.done > done_at_first:
            since, before = first, done_at_first
        return (self.done - before) / max(now - since, 1e-6)

    def __str__(self) -> str:
        rate = self._rate()
        count = f"{self.done:,}" if self.total is None else f"{self.done:,}/{self.total:,}"
        pace = f"{duration(1 / rate)} each" if 0 < rate < 1 else f"{rate:,.{int(rate < 100)}f}/s"
        line = f"{self.title}: {count} {self.unit}, {pace}"
        if self.total and rate and self.done < self.total:
            line += f", {duration((self.total - self.done) / rate)} left"
        return line
