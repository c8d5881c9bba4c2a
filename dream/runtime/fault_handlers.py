"""Keeps the JVM's signal handlers in place.

Java meets SIGSEGV in ordinary work. Starting or stopping Ray in a process that already runs Java
replaces its handler, and a later search would then end the process.
"""

import ctypes
import signal

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
# More than any platform's `struct sigaction`, which we only pass back.
_ACTION_BYTES = 512


class FaultHandlers:
    """The handlers that are installed when it is made."""

    def __init__(self) -> None:
        self._sigaction = ctypes.CDLL(None).sigaction
        self._actions = {int(n): ctypes.create_string_buffer(_ACTION_BYTES) for n in _FAULTS}
        for number, action in self._actions.items():
            self._sigaction(number, None, action)

    def restore(self) -> None:
        for number, action in self._actions.items():
            self._sigaction(number, action, None)
