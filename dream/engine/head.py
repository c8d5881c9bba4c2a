"""Runs `ray start` with dream's environment: `python -m dream.engine.head [RAY START FLAGS]`."""

import os
import sys
from pathlib import Path

from dream.engine.environment import daemon_environment


def start_command(flags: list[str]) -> tuple[list[str], dict[str, str]]:
    """With no `--address` or `--node-ip-address`, a head that only this machine can reach."""
    named = {flag.partition("=")[0] for flag in flags}
    joins = "--address" in named
    loopback = not joins and "--node-ip-address" not in named
    programs = Path(sys.executable).parent
    command = [str(programs / "ray"), "start", "--disable-usage-stats"]
    if not joins:
        command += ["--head", "--dashboard-host=127.0.0.1"]
    environment = {
        **os.environ,
        **daemon_environment(loopback=loopback),
        # A job's `python` is looked up in the head's PATH.
        "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
    }
    return [*command, *flags], environment


if __name__ == "__main__":
    arguments, variables = start_command(sys.argv[1:])
    os.execve(arguments[0], arguments, variables)
