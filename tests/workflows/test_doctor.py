import socket
from unittest.mock import Mock

import pytest

from dream.cli.main import main
from dream.config import load_settings
from dream.workflows.machine.doctor import examine
from tests.tiny_models import tiny_checkpoint


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tiny_checkpoint(tmp_path_factory.mktemp("model"))
    return [f"selector.model={folder}", f"verifier.model={folder}"]


def faults(overrides, **folders):
    return {f.topic: f for f in examine(load_settings(None, overrides), **folders) if f.fix}


def program(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def test_after_setup_there_is_nothing_to_fix(models, tmp_path, capsys):
    flags = [f"--set={setting}" for setting in (*models, "engine.workers=1")]
    assert main(["setup", *flags]) == 0
    assert main(["doctor", *flags, "--out", str(tmp_path / "new" / "run")]) == 0
    printed = capsys.readouterr().out
    assert all(topic in printed for topic in ("Java", "Verifier", "GPUs", "Cluster", "Output"))
    assert not list(tmp_path.iterdir())


def test_setup_fetches_the_model_of_a_dense_index(models, tmp_path, capsys):
    folder = str(tiny_checkpoint(tmp_path))
    flags = [f"--set={setting}" for setting in (*models, f"index.dense={folder}")]
    assert main(["setup", *flags]) == 0
    assert ["Embedder", folder] in map(str.split, capsys.readouterr().out.splitlines())


def test_a_bare_machine_is_told_to_run_setup_and_nothing_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("DREAM_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    found = faults(["selector.model=nobody/nothing", "verifier.model=/no/folder"])
    assert all("dream setup" in found[topic].fix for topic in ("Java", "Roles", "Selector"))
    assert found["Verifier"].fix == "correct verifier.model"
    assert not list(tmp_path.iterdir())
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    for use in ("openai:model", "no_module:Judge"):
        found = faults(
            ["selector.model=nobody/nothing", "verifier.model=/no/folder", f"judge.use={use}"]
        )
        assert "Judge" in found and "Verifier" not in found


def test_a_broken_java_and_a_gpu_that_torch_cannot_use(models, tmp_path, monkeypatch):
    program(tmp_path / "bin", "java", "exit 1")
    program(tmp_path / "bin", "nvidia-smi", "echo Some GPU, 535.1")
    (tmp_path / "release").write_text('JAVA_VERSION="21"\n')
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.backends.cuda.is_built", lambda: True)
    monkeypatch.setattr("torch.version.cuda", "13.0")
    monkeypatch.setattr("torch.ones", Mock(side_effect=RuntimeError("no kernel image")))
    found = faults(models)
    assert "does not start" in found["Java"].detail
    assert "cannot use the Some GPU with driver 535.1: no kernel image" in found["GPUs"].detail
    assert "driver 580 or newer" in found["GPUs"].detail


def test_storage_a_tracking_server_and_a_head_that_are_not_there(models, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    (tmp_path / "file").touch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        overrides = [
            *models,
            f"engine.address={address}",
            f"tracking.uri=http://me:secret@{address}",
        ]
        found = faults(overrides, index=str(tmp_path / "index"), out=str(tmp_path / "file" / "run"))
    assert {"Index", "Output", "MLflow", "Cluster"} <= found.keys()
    assert "nothing answers" in found["Cluster"].detail and "secret" not in str(found)
