"""Fetches the models behind an MLflow URI."""

from pathlib import Path
from typing import Any

from dream.config.execution import TrackingSettings
from dream.errors import InputError
from dream.hashing import fingerprint
from dream.location import Location
from dream.runtime.cache import cached_folder
from dream.tracking.client import connect
from dream.tracking.mirror import MODELS_ARTIFACT


def download_models(uri: str, settings: TrackingSettings) -> Location:
    """`uri` is `models:/NAME@ALIAS`, `models:/NAME/VERSION` or `runs:/ID`. Fetched once."""
    client = connect(settings)
    from mlflow.exceptions import MlflowException

    try:
        run_id = _run_id(client, uri)

        def fill(folder: Path) -> None:
            client.download_artifacts(run_id, MODELS_ARTIFACT, str(folder))

        return Location.of(cached_folder(f"mlflow/{fingerprint(run_id)}", fill) / MODELS_ARTIFACT)
    except MlflowException as error:
        raise InputError(f"{uri}: {' '.join(str(error).split())[:300]}") from error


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
