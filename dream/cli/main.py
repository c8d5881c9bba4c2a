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
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import dream
from dream.cli.commands import COMMANDS
from dream.cli.flags import CONFIG, SET, SETTING
from dream.cli.printing import say
from dream.errors import DreamError
from dream.runtime.loading import tune_process
from dream.runtime.redaction import redacted


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dream", description="Check claims against a corpus, in bulk, on Ray."
    )
    parser.add_argument("--version", action="version", version=f"dream {dream.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    models = None
    for name, (run, summary, flags) in COMMANDS.items():
        above, _, name = name.rpartition(" ")
        if above and not models:
            train = commands.add_parser(above, help="train a model", description="Train a model.")
            models = train.add_subparsers(
                title="models", metavar="MODEL", dest="model", required=True
            )
        description = f"{summary[0].upper()}{summary[1:]}."
        below = models if above and models else commands
        command = below.add_parser(name, help=summary, description=description)
        command.set_defaults(run=run)
        groups: dict[str | None, Any] = {None: command}
        for flag in (*flags, CONFIG, SET):
            if flag.group not in groups:
                groups[flag.group] = command.add_argument_group(flag.group)
            groups[flag.group].add_argument(flag.name, **flag.options)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    _log_to_standard_error()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a user's letters
    tune_process()
    atexit.register(gc.freeze)  # or Python spends seconds on collecting its libraries as it exits
    try:
        return _run(vars(build_parser().parse_args(argv))) or 0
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


def _run(given: dict[str, Any]) -> int | None:
    """Settings come from `--config`, then `--models`, `--set`, and `flags` that stand for one."""
    run = resolve_name(f"dream.cli.{given['run']}")
    wanted = signature(run).parameters
    given["flags"] = flags = {
        name.removeprefix(SETTING): value
        for name, value in given.items()
        if name.startswith(SETTING) and value is not None
    }
    if "settings" in wanted or given["config"] or given["set"]:
        from dream.workflows.models import resolve_settings

        given["settings"] = resolve_settings(
            given["config"], given.get("models"), given["set"], flags
        )
    return run(**{name: given[name] for name in wanted})


def _fail(message: str, exit_code: int) -> int:
    say(f"dream: {redacted(message)}", file=sys.stderr)
    return exit_code


def _log_to_standard_error() -> None:
    logger = logging.getLogger("dream")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.propagate = False
