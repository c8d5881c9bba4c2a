import ipaddress
import os
import subprocess
from pathlib import Path
from subprocess import PIPE

import psutil
import pytest

from dream.config.execution import EngineSettings
from dream.engine.head import start_command, stop
from dream.engine.resources import fits, require_resources
from dream.engine.session import Session
from dream.errors import DreamError, InputError
from tests.namespace import kill_tree

CALLS_NOBODY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ORT_DISABLE_TELEMETRY": "1",
}


def assert_calls_nobody(environment):
    assert CALLS_NOBODY.items() <= environment.items()
    assert environment["HOME"] != str(Path.home())
    assert (Path(environment["HOME"]) / "ray_bootstrap_config.yaml").exists()
    assert Path(environment["RAY_AUTH_TOKEN_PATH"]).read_text()


def test_the_head_script_hands_over_the_quiet_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("DREAM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (*CALLS_NOBODY, "RAY_AUTH_TOKEN_PATH"):
        monkeypatch.delenv(name, raising=False)
    command, environment = start_command([])

    assert_calls_nobody(environment)
    assert "--dashboard-host=127.0.0.1" in command
    assert (tmp_path / ".ray" / "auth_token").stat().st_mode & 0o077 == 0
    assert not (tmp_path / "ray_bootstrap_config.yaml").exists()


def test_the_head_script_advises_its_own_stop():
    command = start_command([])[0]
    program = command[command.index("-c") + 1]
    fake = "import sys, types\nfake = sys.modules['ray.scripts.scripts'] = types.ModuleType('')\n"
    fake += "fake.main = lambda: print('  ray stop')\n"
    assert (
        subprocess.check_output([command[0], "-c", fake + program]) == b"  cluster/head.sh stop\n"
    )
    usage = subprocess.check_output([command[0], "-m", "dream.engine.head", "--help"])
    assert b"cluster/head.sh stop" in usage


def test_a_ray_that_misses_its_deadlines_is_started_again_and_then_explained(monkeypatch):
    daemons = []

    def init(**_):
        daemons.append(subprocess.Popen(["sleep", "600"]))
        raise Exception("The current node timed out during startup.")

    monkeypatch.setattr("ray.init", init)
    monkeypatch.setattr("ray.shutdown", lambda: None)
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    with pytest.raises(DreamError, match=r"did not start \(The current node timed out .* load is"):
        Session(EngineSettings()).connect()
    assert len(daemons) == 3 and all(daemon.poll() is not None for daemon in daemons)


def test_an_embedded_ray_is_quiet_and_on_loopback(cluster):
    family = psutil.Process().children(recursive=True)
    daemons = [process for process in family if process.name() in ("gcs_server", "raylet")]
    assert len(daemons) == 2
    for daemon in daemons:
        assert_calls_nobody(daemon.environ())
    ours = {os.getpid(), *(process.pid for process in family)}
    listening = [
        ipaddress.ip_address(socket.laddr.ip.removeprefix("::ffff:"))
        for socket in psutil.net_connections()
        if socket.pid in ours and socket.status == psutil.CONN_LISTEN
    ]
    assert listening
    assert all(address.is_loopback for address in listening)


@pytest.mark.parametrize("bundles", [[{"CPU": 1}] * 3, [{"CPU": 1, "GPU": 64}]])
def test_what_can_never_fit_fails_clearly(cluster, bundles):
    with pytest.raises(InputError, match=r"the job needs .* at most 2 CPU"):
        require_resources(bundles, EngineSettings(), "the job")


def test_a_bundle_must_fit_on_one_node():
    assert not fits([{"CPU": 2}], [{"CPU": 1}, {"CPU": 1}])
    assert fits([{"CPU": 1}, {"CPU": 1, "GPU": 1}], [{"CPU": 1, "GPU": 1}, {"CPU": 1}])


def test_stop_ends_what_was_started_here_and_nothing_else(tmp_path, monkeypatch):
    (address := tmp_path / "ray_current_cluster").write_text("127.0.0.1:6379")
    raylet = ["sh", "-c", "env -i sleep 600 & echo $!; wait", "--head", f"--temp_dir={tmp_path}"]
    daemons = {}
    for name in ("other", "ours"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        daemons[name] = subprocess.Popen(
            [*raylet, "--gcs-address=127.0.0.1:6379"], env=start_command([])[1], stdout=PIPE
        )
        daemons[name].stdout.readline()
    try:
        assert stop() == 2  # a worker need not carry the mark
        assert daemons["ours"].poll() is not None and daemons["other"].poll() is None
        assert not address.exists()
    finally:
        kill_tree(daemons["other"])
