"""Connects to a Ray cluster, or starts an embedded one, when there first is work for it."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import psutil

from dream.config.execution import EngineSettings
from dream.engine.environment import daemon_environment
from dream.errors import DreamError, InputError
from dream.runtime.offline import QUIET_ENVIRONMENT, silence_telemetry

logger = logging.getLogger(__name__)

# Only descriptors and gradients pass through the object store; Ray would take 30% of the memory.
_OBJECT_STORE_BYTES = 1 << 30
# An embedded Ray has no dashboard, so nobody would read these.
_WITHOUT_MONITORING = {
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_timeline": "0",
}

# On a busy machine Ray's daemons miss their deadlines, not all of which can be moved.
_PATIENT = {
    "RAY_gcs_server_port_wait_time_s": "120",
    "RAY_raylet_start_wait_time_s": "120",
    "RAY_py_gcs_connect_timeout_s": "120",
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_worker_register_timeout_seconds": "300",
}
_STARTS = 3
_GRACE_SECONDS = 10

# Where the storage is. Keys are not passed on: a runtime environment is visible in the dashboard.
_STORAGE_VARIABLES = (
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
)

_open_sessions: list[Session] = []


class Session:
    def __init__(self, settings: EngineSettings) -> None:
        self.address = settings.address or os.environ.get("RAY_ADDRESS")
        self.is_embedded = False
        self._settings = settings
        self._is_ours = False

    @property
    def is_optional(self) -> bool:
        """Whether nobody has asked for Ray: by naming or sizing a cluster, or by starting one."""
        settings = self._settings
        is_sized = settings.cpus or settings.workers or settings.cpus_per_worker != 1
        return not (self.address or is_sized or settings.gpus is not None or _is_connected())

    @property
    def is_yet_to_be_embedded(self) -> bool:
        return self.address in (None, "local") and not _is_connected()

    def connect(self) -> Self:
        silence_telemetry()
        if _is_connected():
            return self
        self._is_ours = True
        if self.address in (None, "local"):
            self._start_embedded()
        else:
            self._join()
        return self

    def close(self) -> None:
        if self._is_ours and "ray" in sys.modules:
            sys.modules["ray"].shutdown()

    def _start_embedded(self) -> None:
        logger.info("Starting an embedded Ray")
        environment = daemon_environment() | _WITHOUT_MONITORING | _PATIENT
        with _environment(environment):
            _start(self._settings.cpus)
        os.environ["RAY_AUTH_TOKEN_PATH"] = environment["RAY_AUTH_TOKEN_PATH"]
        self.is_embedded = True

    def _join(self) -> None:
        if str(self.address).startswith(("http://", "https://", "ray://")):
            raise InputError(
                f"{self.address} is not a head's HOST:PORT; give that with --address, or send "
                "the job there with `ray job submit`"
            )
        import ray
        from ray._private.utils import read_ray_address

        head = read_ray_address() if self.address == "auto" else self.address
        if str(head).startswith(("127.0.0.1:", "localhost:")):
            _stay_on_loopback()
        variables = {name: os.environ[name] for name in _STORAGE_VARIABLES if name in os.environ}
        try:
            ray.init(
                address=self.address,
                runtime_env=None if _is_job() else {"env_vars": QUIET_ENVIRONMENT | variables},
                logging_level=logging.ERROR,
            )
        except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
            raise InputError(
                f"cannot use the Ray cluster at {self.address}: {_cause(error)}"
            ) from error


def _start(cpus: int | None) -> None:
    import ray

    _stay_on_loopback()
    for attempt in range(1, _STARTS + 1):
        before = set(psutil.Process().children())
        try:
            ray.init(
                address="local",
                num_cpus=cpus or usable_cpus(),
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                logging_level=logging.ERROR,
            )
            return
        except Exception as error:  # a missed deadline is a bare Exception
            ray.shutdown()
            end_processes(set(psutil.Process().children()) - before)
            problem = f"the embedded Ray did not start ({_cause(error)})"
            if attempt == _STARTS:
                raise DreamError(
                    f"{problem}. The machine's load is {psutil.getloadavg()[0]:.0f} on "
                    f"{psutil.cpu_count()} cores; if that is the cause, run the same command later"
                ) from error
            logger.warning("%s; trying again", problem)


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:300]


def end_processes(processes: set[psutil.Process]) -> int:
    """With their descendants. Returns how many there were."""
    for process in list(processes):
        with suppress(psutil.Error):
            processes = processes | set(process.children(recursive=True))
    processes = processes - {psutil.Process()}
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    for process in psutil.wait_procs(processes, _GRACE_SECONDS)[1]:
        with suppress(psutil.Error):
            process.kill()
    return len(processes)


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _stay_on_loopback() -> None:
    """Keep the driver, too, from looking for the machine's address and listening there."""
    from ray._private import ray_constants

    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    ray_constants.ENABLE_RAY_CLUSTER = False  # read at import, which may lie in the past


def _is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def _is_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def usable_cpus() -> int:
    """Within a container's quota, and the cores that the process is pinned to."""
    import joblib

    return joblib.cpu_count()


@contextmanager
def ray_session(settings: EngineSettings) -> Iterator[Session]:
    """Nested uses share the outermost session, which alone shuts down what it started."""
    if _open_sessions:
        yield _open_sessions[0]
        return
    _open_sessions.append(Session(settings))
    try:
        yield _open_sessions[0]
    finally:
        _open_sessions.pop().close()
