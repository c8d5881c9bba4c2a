"""`cluster/head.sh`: runs `ray start` with dream's environment, or ends what it has started."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from dream.engine.environment import daemon_environment
from dream.engine.session import end_processes

# Every daemon inherits this variable.
_MARK = "DREAM_NODE_STARTED_IN"

_USAGE = """\
usage: cluster/head.sh [FLAGS OF RAY START]
       cluster/head.sh stop

Starts a Ray node with token authentication, which calls nobody.

  (no flags)             a head that only this machine can reach
  --node-ip-address IP   a head that other machines can join
  --address HOST:PORT    a node that joins that head
  --block                stay in the foreground until Ctrl-C
  stop                   end the nodes that were started from this checkout, and no other Ray

`ray start --help` lists the other flags."""

# Ray's command, with its advice reworded. It imports nothing of dream, which would restore HOME.
_RAY = """
import sys
from ray.scripts.scripts import main
write = sys.stdout.write
sys.stdout.write = lambda text: write(
    text.replace("ray stop", "cluster/head.sh stop").replace("ray start -", "cluster/head.sh -")
)
main()
"""


def start_command(flags: list[str]) -> tuple[list[str], dict[str, str]]:
    """With no `--address` or `--node-ip-address`, a head that only this machine can reach."""
    named = {flag.partition("=")[0] for flag in flags}
    joins = "--address" in named
    loopback = not joins and "--node-ip-address" not in named
    programs = Path(sys.executable).parent
    command = [sys.executable, "-P", "-c", _RAY, "start", "--disable-usage-stats"]
    if not joins:
        command += ["--head", "--dashboard-host=127.0.0.1"]
    environment = {
        **os.environ,
        **daemon_environment(loopback=loopback),
        _MARK: _mark(),
        # A job's `python` is looked up in the head's PATH.
        "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
    }
    return [*command, *flags], environment


def _mark() -> str:
    return os.pathsep.join([str(Path.cwd()), os.environ.get("RAY_TMPDIR", "")])


def stop() -> int:
    """The number of processes that were ended. `ray stop` would end every Ray on the machine."""
    ours: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(_MARK) == _mark():
                ours.add(process)
                _forget_address(process.cmdline())
    return end_processes(ours)


def _forget_address(command: list[str]) -> None:
    """A head's address file would send the next `ray.init()` to a head that is gone."""
    flags = dict(word.partition("=")[::2] for word in command)
    if "--head" in flags and "--temp_dir" in flags:  # the head's raylet
        file = Path(flags["--temp_dir"], "ray_current_cluster")
        with suppress(OSError):
            if file.read_text().strip() == flags.get("--gcs-address"):
                file.unlink()


if __name__ == "__main__":
    if {"-h", "--help", "help"} & set(sys.argv[1:]):
        print(_USAGE)
    elif sys.argv[1:] == ["stop"]:
        count = stop()
        print(f"Stopped {count} processes" if count else "Nothing that was started here is running")
    else:
        arguments, variables = start_command(sys.argv[1:])
        os.execve(arguments[0], arguments, variables)
