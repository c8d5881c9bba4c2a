"""The `dream` command."""

import argparse
import atexit
import errno
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import dream
from dream.cli.printing import printable
from dream.errors import DreamError
from dream.runtime.redaction import redacted

_COMMANDS = (
    *("run", "read", "index", "backfill", "check", "evaluate", "status", "diff", "report", "parse"),
    *("train", "calibrate", "ablate", "compare", "ui", "fetch", "setup", "doctor"),
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dream", description="Check claims against a corpus, in bulk, on Ray."
    )
    parser.add_argument("--version", action="version", version=f"dream {dream.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS:
        import_module(f"dream.cli.{name}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    _log_to_standard_error()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a user's letters
    atexit.register(gc.freeze)  # or Python spends seconds on collecting its libraries as it exits
    try:
        return arguments.run(arguments) or 0
    except DreamError as error:
        return _fail(str(error), error.exit_code)
    except BrokenPipeError:  # as after `dream diff A B | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "; free some space and run the same command, which resumes" if is_full else ""
        return _fail(f"{error}{advice}", 1)
    except KeyboardInterrupt:
        return _fail("interrupted; the same command resumes", 128 + signal.SIGINT)


def _fail(message: str, exit_code: int) -> int:
    print(f"dream: {printable(redacted(message))}", file=sys.stderr)
    return exit_code


def _log_to_standard_error() -> None:
    logger = logging.getLogger("dream")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.propagate = False
