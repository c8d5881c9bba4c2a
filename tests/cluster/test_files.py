"""The files that describe a cluster, as Ray itself reads them."""

import logging
import re
import shutil
import zipfile
from pathlib import Path

import pytest
import ray
import yaml
from ray._private.runtime_env.packaging import create_package
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)
from ray.autoscaler._private.util import prepare_config, validate_config

from dream.cli.main import build_parser
from dream.runtime.offline import QUIET_ENVIRONMENT

ROOT = Path(__file__).parents[2]
DAEMON_ENVIRONMENT = QUIET_ENVIRONMENT | {"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1"}


def read(name):
    return yaml.safe_load((ROOT / name).read_text())


def assignments(text):
    return dict(re.findall(r"\b([A-Z][A-Z0-9_]+)=(\S*)", text))


@pytest.fixture
def launcher():
    return prepare_config(read("ray_config.yaml"))


def test_the_launcher_file_passes_rays_schema_and_takes_no_default(launcher):
    validate_config(launcher)
    written = read("ray_config.yaml")
    assert launcher.keys() == written.keys()
    assert launcher["head_setup_commands"] == written["setup_commands"]
    assert launcher["worker_setup_commands"] == written["setup_commands"]
    assert all((ROOT / source).exists() for source in launcher["file_mounts"].values())


def test_the_launcher_opens_nothing_and_calls_nobody(launcher):
    assert launcher["auth_mode"] == "token" and "security_group" not in launcher["provider"]
    assert "0.0.0.0" not in str(launcher)
    assert "--dashboard-host=127.0.0.1" in launcher["head_start_ray_commands"][-1]
    for node in ("head", "worker"):
        variables = assignments(launcher[f"{node}_start_ray_commands"][-1])
        assert DAEMON_ENVIRONMENT.items() <= variables.items()
        assert variables["AWS_REGION"] == launcher["provider"]["region"]


def test_the_rayjob_passes_rays_schema_and_stays_inside_the_cluster():
    job = read("cluster/rayjob.yaml")["spec"]
    cluster = job["rayClusterSpec"]
    assert cluster["rayVersion"].split(".")[:2] == ray.__version__.split(".")[:2]
    assert cluster["authOptions"]["mode"] == "token"
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert not cluster["headGroupSpec"]["enableIngress"]
    validate_config(kuberay_config())
    _, script, *flags = job["entrypoint"].split()
    assert (ROOT / script).exists()
    assert build_parser().parse_args([Path(script).stem, *flags]).out.startswith("/data/")


def kuberay_config():
    spec = read("cluster/rayjob.yaml")["spec"]["rayClusterSpec"]
    metadata = {"name": "dream", "namespace": "default"}
    return _derive_autoscaling_config_from_ray_cr({"metadata": metadata, "spec": spec})


@pytest.mark.parametrize("load", [kuberay_config, lambda: prepare_config(read("ray_config.yaml"))])
def test_cpu_and_gpu_workers_scale_from_zero(load):
    config = load()
    types = dict(config["available_node_types"])
    assert types.pop(config["head_node_type"])["resources"]["CPU"] == 0
    assert sorted(kind["resources"].get("GPU", 0) for kind in types.values()) == [0, 1]
    assert all(kind["min_workers"] == 0 < kind["max_workers"] for kind in types.values())
    assert config["max_workers"] == sum(kind["max_workers"] for kind in types.values())


def test_the_image_calls_nobody_and_copies_only_what_it_is_given():
    recipe = (ROOT / "cluster" / "Dockerfile").read_text()
    assert DAEMON_ENVIRONMENT.items() <= assignments(recipe).items()
    admitted = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    copied = {
        name
        for line in re.findall(r"^COPY (.+) \S+$", recipe, re.MULTILINE)
        for name in line.split()
    }
    assert copied == admitted and all((ROOT / name).exists() for name in copied)


def test_a_submitted_working_directory_holds_code_and_no_data(tmp_path):
    checkout = tmp_path / "checkout"
    code = {"dream/cli/main.py", "dream/sample/dev.jsonl", "jobs/backfill.py", "mine.yaml"}
    data = {"indexes/wiki/_0.cfs", "my-index/manifest.json", "runs/a/summary.json", "claims.csv"}
    for name in code | data:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text(name)
    for name in (".gitignore", ".rayignore"):
        shutil.copy(ROOT / name, checkout)
    package = tmp_path / "package.zip"
    create_package(str(checkout), package, include_gitignore=True, logger=logging.getLogger())
    assert set(zipfile.ZipFile(package).namelist()) == code


def test_temporary_files_go_to_a_disk_and_the_image_can_use_a_gpu(launcher):
    recipe = (ROOT / "cluster" / "Dockerfile").read_text()
    starts = [launcher[f"{node}_start_ray_commands"][-1] for node in ("head", "worker")]
    assert {assignments(text)["TMPDIR"] for text in (recipe, *starts)} == {"/var/tmp"}
    assert "/usr/local/nvidia/lib64" in assignments(recipe)["LD_LIBRARY_PATH"].split(":")
    installed = " ".join(re.findall(r" install (.+)", recipe)).split()
    assert {"gcc", "libc6-dev", "boto3"} <= set(installed)
