"""Errors that reach the user as one line instead of a traceback."""


class DreamError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""

    exit_code = 1


class InputError(DreamError):
    """Bad usage or unusable input."""

    exit_code = 2


class TooManyFailures(DreamError):
    """The job is done, and more of its rows fail than the user allows."""

    exit_code = 3


class RowError(Exception):
    """What is wrong with one row, in words for the user. It becomes that row's `reject`."""


class Outage(DreamError):
    """A stage kept failing, and not for the sake of any one row."""
