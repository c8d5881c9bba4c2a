"""Finds what would stop a job, and names the fix. It fetches nothing and starts no Ray."""

import functools
from collections.abc import Iterator, Sequence
from importlib.metadata import version

import psutil

from dream.config import Settings
from dream.engine.inspection import ask_each_node, require_listening
from dream.engine.resources import first_unseen, live_nodes, possible_nodes, total
from dream.engine.session import ray_session
from dream.errors import DreamError
from dream.retrieval.generation import Generation
from dream.runtime.location import Location
from dream.runtime.redaction import redacted
from dream.tracking.client import connect, is_server, tracking_uri
from dream.workflows.machine.findings import Finding, folder_finding, last_line, machine_findings

# A JVM, spaCy and the two default models.
_WORKER_GIB = 2.5


def examine(
    settings: Settings, index: str | None = None, out: str | None = None
) -> Iterator[Finding]:
    shared = [Location.of(folder) for folder in (index, out) if folder]
    yield from machine_findings(settings, gpus=settings.engine.gpus != 0)
    if index:
        yield _index(Location.of(index))
    if out:
        yield folder_finding("Output", Location.of(out), "name another folder with --out")
    yield _tracking(settings)
    # A folder that does not exist yet cannot be looked for on other nodes.
    yield from _cluster(settings, [folder for folder in shared if not first_unseen([folder])])


def _index(folder: Location) -> Finding:
    try:
        generation = Generation.open(folder)
    except (DreamError, OSError) as error:
        return Finding(
            "Index", str(error), "check the path and the credentials, or run `dream index`"
        )
    return Finding(
        "Index", f"{folder}: {generation.pages:,} documents, generation {generation.number}"
    )


def _tracking(settings: Settings) -> Finding:
    if not settings.tracking.enabled:
        return Finding("MLflow", "turned off")
    uri = tracking_uri(settings.tracking)
    scheme, _, place = uri.partition("://")
    if scheme == "sqlite":
        folder = Location.of(place.removeprefix("/")).parent
        return folder_finding("MLflow", folder, "set XDG_DATA_HOME or tracking.uri")
    name = redacted(uri)
    if not is_server(uri):  # connecting would create the store
        return Finding("MLflow", f"{name} (not tried)")
    try:
        connect(settings.tracking).search_experiments(max_results=1)
    except Exception as error:
        fix = "start the server, or correct tracking.uri or MLFLOW_TRACKING_URI"
        return Finding("MLflow", f"{name} does not answer ({type(error).__name__})", fix)
    return Finding("MLflow", f"{name} answers")


def _cluster(settings: Settings, shared: Sequence[Location]) -> Iterator[Finding]:
    with ray_session(settings.engine) as session:
        if session.address in (None, "local"):
            yield _embedded(settings)
            return
        try:
            require_listening(session.address)
            session.connect()
        except DreamError as error:
            fix = (
                "start a head (cluster/head.sh) and copy its ~/.ray/auth_token here, or drop "
                "--address and RAY_ADDRESS to use an embedded Ray"
            )
            yield Finding("Cluster", str(error), fix)
            return
        now, most = _size(live_nodes()), _size(possible_nodes())
        size = now if now == most else f"{now}; it can grow to {most}"
        has_room = total(possible_nodes(), "CPU")
        yield Finding(
            "Cluster", f"{session.address}: {size}", None if has_room else "join a worker"
        )
        question = functools.partial(_node_faults, settings, shared, version("dream"))
        for address, answer in ask_each_node(question):
            topic = f"Node {address}"
            if isinstance(answer, Exception):
                yield Finding(topic, last_line(answer), "install this version of dream there")
                continue
            faults = [
                Finding(topic, f"{fault.topic}: {fault.detail}", fault.fix) for fault in answer
            ]
            yield from faults or [Finding(topic, "ready")]


def _size(nodes: Sequence) -> str:
    return f"{len(nodes)} node(s) with {total(nodes, 'CPU'):g} CPU and {total(nodes, 'GPU'):g} GPU"


def _embedded(settings: Settings) -> Finding:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    cpus = settings.engine.cpus or cores
    workers = settings.engine.workers or max(1, int(cpus // settings.engine.cpus_per_worker))
    memory = psutil.virtual_memory().total / 2**30
    detail = f"embedded: {workers} worker(s) on {cpus} CPU and {memory:.0f} GiB of memory"
    if workers == 1 or workers * _WORKER_GIB <= memory:
        return Finding("Cluster", detail)
    fewer = max(1, int(memory // _WORKER_GIB))
    return Finding(
        "Cluster", detail, f"a worker takes about {_WORKER_GIB} GiB: --set engine.workers={fewer}"
    )


def _node_faults(settings: Settings, shared: Sequence[Location], release: str) -> list[Finding]:
    """Runs on each node, where a task is given no GPU to look at."""
    findings = list(machine_findings(settings, gpus=False))
    if version("dream") != release:
        findings.append(Finding("dream", f"version {version('dream')}", f"install {release} there"))
    if problem := first_unseen(shared):
        what, _, fix = problem.rpartition("; ")
        findings.append(Finding("Storage", f"cannot see {what}", fix))
    return [finding for finding in findings if finding.fix]
