"""Fetches the models, or the results, behind an MLflow URI."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dream.config.tracking import TrackingSettings
from dream.errors import InputError
from dream.runtime.cache import cached_folder
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.redaction import in_a_line
from dream.store.manifest import MANIFEST
from dream.store.models import PART_SETTINGS, parts_in
from dream.store.run import SUMMARY, RunFolder
from dream.tracking.client import ImpatientClient, load_mlflow
from dream.tracking.mirror import KEY_TAG, run_key
from dream.tracking.model import MODELS_ARTIFACT

SCHEMES = ("models:/", "runs:/")


def download_models(uri: str, settings: TrackingSettings) -> Location:
    """`uri` is `models:/NAME@ALIAS`, `models:/NAME/VERSION` or `runs:/ID`. Fetched once.

    The code that lies in a model is for MLflow to serve it with, and is not even fetched.
    """
    with _asking(uri, settings) as client:
        run_id = _run_id(client, uri)

        def fill(folder: Path) -> None:
            _download(client, run_id, f"{MODELS_ARTIFACT}/{MANIFEST}", folder)
            for part in PART_SETTINGS.keys() & parts_in(Location.of(folder / MODELS_ARTIFACT)):
                _download(client, run_id, f"{MODELS_ARTIFACT}/{part}", folder)

        return Location.of(cached_folder(f"mlflow/{fingerprint(run_id)}", fill) / MODELS_ARTIFACT)


def download_run(uri: str, settings: TrackingSettings) -> tuple[str, RunFolder]:
    """The run's id, and its own folder if that still holds it; else its summary and verdicts."""
    with _asking(uri, settings) as client:
        run = client.get_run(run_id := _run_id(client, uri))
        if KEY_TAG not in run.data.tags or "dream.folder" not in run.data.tags:
            status = run.info.status.lower()
            raise InputError(f"{uri} ({run.info.run_name}, {status}) is not a finished job's run")
        with suppress(InputError, OSError):
            own = RunFolder.open(run.data.tags["dream.folder"])
            if run_key(own, own.summary()) == run.data.tags[KEY_TAG]:
                return run_id, own
        files = [SUMMARY, *(file.path for file in client.list_artifacts(run_id, "verdicts"))]
        if not files[1:] and "verdicts" in run.data.metrics:
            raise InputError(f"{uri}: its folder holds it no more, and MLflow got only its figures")

        def fill(folder: Path) -> None:
            for file in files:
                _download(client, run_id, file, folder)

        copy = cached_folder(f"mlflow/{fingerprint(run_id, files)}", fill)
        return run_id, RunFolder(Location.of(copy))


def _download(client: Any, run_id: str, artifact: str, folder: Path) -> None:
    """To the same path below `folder`, of which MLflow would keep only the last name."""
    (parent := (folder / artifact).parent).mkdir(exist_ok=True)
    client.download_artifacts(run_id, artifact, str(parent))


@contextmanager
def _asking(uri: str, settings: TrackingSettings) -> Iterator[Any]:
    load_mlflow()
    from mlflow.exceptions import MlflowException

    try:
        yield ImpatientClient(settings)
    except (MlflowException, TimeoutError) as error:
        raise InputError(f"{uri}: {in_a_line(error)}") from error


def _run_id(client: Any, uri: str) -> str:
    scheme, _, path = uri.partition(":/")
    name, _, version = path.partition("/")
    if scheme == "runs":
        return name
    if "@" in name:
        return client.get_model_version_by_alias(*name.split("@", 1)).run_id
    if version == "latest":
        versions = client.get_registered_model(name).latest_versions
        return max(versions, key=lambda found: int(found.version)).run_id
    if not version:
        raise InputError(f"{uri}: add a version or an alias, as in {uri}/1 or {uri}@champion")
    return client.get_model_version(name, version).run_id
