"""Real clusters and an S3 server inside a network namespace that has only loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from dream.runtime.conda import conda_prefix

HEAD = "127.0.0.2"
ADDRESS = f"{HEAD}:6379"
S3_ENVIRONMENT = {
    "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def in_namespace(command):
    """`command` with no way out. Whatever it started ends with it."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", *user, "--net", "--pid", "--mount-proc", "--kill-child"]
    return [*unshare, "sh", "-c", 'ip link set lo up && "$@"', "sh", *map(str, command)]


def namespaces_work():
    if not (shutil.which("unshare") and shutil.which("ip")):
        return False
    return subprocess.run(in_namespace(["true"]), capture_output=True).returncode == 0


def require_namespace():
    """A cluster of several nodes looks for the machine's address, so it must find no network."""
    if any(name != "lo" and state.isup for name, state in psutil.net_if_stats().items()):
        raise RuntimeError("start clusters of several nodes only through `in_namespace`")


def seaweed():
    return shutil.which("weed") or conda_prefix("seaweedfs", ["seaweedfs"]) / "bin" / "weed"


def wait_until(condition, seconds=900):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {condition}")
        time.sleep(0.1)
    return result


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        for member in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(signal.SIGKILL)
    process.wait()


class Machines(ExitStack):
    """Ray nodes, each with a cache of its own, and an S3 server."""

    def __init__(self, folder):
        super().__init__()
        require_namespace()
        self.folder, self.nodes = Path(folder), 0
        # Short, because it holds sockets; private, so that no address file is left behind.
        os.environ["RAY_TMPDIR"] = self.enter_context(
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        )

    def _start(self, name, command, environment):
        log = self.enter_context((self.folder / f"{name}.log").open("w"))
        process = subprocess.Popen(
            list(map(str, command)), env=os.environ | environment, stdout=log, stderr=log
        )
        self.callback(kill_tree, process)
        return process

    def start_s3(self, weed, bucket):
        from pyarrow.fs import S3FileSystem

        os.environ.update(S3_ENVIRONMENT)
        (data := self.folder / "s3").mkdir()
        flags = ["-s3", f"-dir={data}", "-ip=127.0.0.1", "-master.telemetry=false"]
        self._start("s3", [weed, "server", *flags, "-master.volumeSizeLimitMB=256"], {})
        wait_until(lambda: is_listening("127.0.0.1", 8333))
        endpoint = S3_ENVIRONMENT["AWS_ENDPOINT_URL"]
        S3FileSystem(
            endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True
        ).create_dir(bucket)

    def start_node(self, cpus, *, cache=None, hidden=None):
        """The first node is the head. The node sees `hidden` as an empty folder."""
        self.nodes += 1
        name = f"node-{self.nodes}"
        flags = [f"--num-cpus={cpus}", f"--node-ip-address=127.0.0.{self.nodes + 1}", "--block"]
        flags += ["--object-store-memory=200000000"]
        flags += [f"--min-worker-port={10002 + 1000 * self.nodes}"]
        flags += [f"--max-worker-port={11000 + 1000 * self.nodes}"]
        flags += ["--include-dashboard=false"] if self.nodes == 1 else [f"--address={ADDRESS}"]
        command = [sys.executable, "-m", "dream.engine.head", *flags]
        if hidden:
            hide = 'mount -t tmpfs none "$0" && exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", hide, hidden, *command]
        environment = {
            "DREAM_CACHE": str(cache or self.folder / name),
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "PYTHONUNBUFFERED": "1",
            # Notice a dead node in seconds.
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_failure_threshold": "3",
        }
        node = self._start(name, command, environment)
        log = self.folder / f"{name}.log"
        wait_until(lambda: "runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return node
