"""Makes a run's `models` an MLflow model, and registers it.

The project's code travels inside the model: the name `dream` on PyPI is somebody else's.
"""

import re
import shutil
import tempfile
import tomllib
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import dream
from dream.tables import PROBABILITY_COLUMNS
from dream.tracking.entry import Entry

MODELS_ARTIFACT = "models"
# Every logged model names this module, so it must keep its name.
LOADER = "dream.workflows.served"

_PACKAGE = Path(dream.__file__).parent
# A served model checks claims in its own process, and has no command line.
_UNUSED_LIBRARIES = ("ray",)
_UNUSED_FILES = shutil.ignore_patterns("__pycache__", "cli", "__main__.py", "sample", "assets")
_EXAMPLE = {
    "claim": ["The bridge opened in 1932."],
    "evidence": ["Work on the bridge began in 1923. It was opened in March 1932."],
}


def log_model(entry: Entry, models: Path, name: str, is_baseline: bool) -> str:
    """Beside the folder's own files, so that `--models` finds them as ever. Returns its URI."""
    for part in models.iterdir():
        if part.is_dir():
            entry.client.log_artifacts(entry.id, str(part), f"{MODELS_ARTIFACT}/{part.name}")
    with tempfile.TemporaryDirectory() as folder:
        _save_wrapper(Path(folder), entry.id, requirements(is_baseline))
        entry.client.log_artifacts(entry.id, f"{folder}/model", MODELS_ARTIFACT)
    return _register(entry, name)


def _save_wrapper(folder: Path, run_id: str, libraries: list[str]) -> None:
    import mlflow.pyfunc
    import pandas as pd
    from mlflow.models import Model, ModelSignature
    from mlflow.types.schema import AnyType, Array, ColSpec, ParamSchema, ParamSpec, Schema

    outputs = {
        "verdict": "string",
        **dict.fromkeys(("confidence", *PROBABILITY_COLUMNS), "double"),
        "unsupported": Array(AnyType()),
        "evidence": Array(AnyType()),
        "flags": Array("string"),
        "reject": "string",
    }
    signature = ModelSignature(
        Schema(
            [
                ColSpec("string", "claim"),
                # A text, or a list of passages.
                ColSpec(AnyType(), "evidence", required=False),
                *(ColSpec("string", name, required=False) for name in ("context", "question")),
            ]
        ),
        # A rejected row has only `flags` and `reject`.
        Schema([ColSpec(kind, name, required=False) for name, kind in outputs.items()]),
        ParamSchema([ParamSpec("index", "string", "")]),
    )
    shutil.copytree(_PACKAGE, folder / "dream", ignore=_UNUSED_FILES)
    mlflow.pyfunc.save_model(
        str(folder / "model"),
        loader_module=LOADER,
        code_paths=[str(folder / "dream")],
        mlflow_model=Model(artifact_path=MODELS_ARTIFACT, run_id=run_id),
        signature=signature,
        input_example=pd.DataFrame(_EXAMPLE),
        pip_requirements=libraries,
    )


def requirements(with_baselines: bool = False) -> list[str]:
    """The project's own, each at the version that is installed here."""
    pinned = []
    for requirement in _declared("baselines" if with_baselines else None):
        name = re.split(r"[^\w.-]", requirement)[0]
        if name not in _UNUSED_LIBRARIES:
            with suppress(metadata.PackageNotFoundError):
                # No index has a local version, such as `+cpu`.
                pinned.append(f"{name}=={metadata.version(name).partition('+')[0]}")
    return pinned


def _declared(extra: str | None) -> list[str]:
    """A checkout that was sent to a cluster is not installed, and a wheel has no project file."""
    with suppress(FileNotFoundError):
        project = tomllib.loads((_PACKAGE.parent / "pyproject.toml").read_text()).get("project", {})
        if project.get("name") == "dream":
            return project["dependencies"] + project["optional-dependencies"].get(extra, [])
    listed = metadata.requires("dream") or []
    return [line for line in listed if "extra ==" not in line or f'extra == "{extra}"' in line]


def _register(entry: Entry, name: str) -> str:
    from mlflow.exceptions import MlflowException

    client = entry.client
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    versions = [v for v in client.search_model_versions(f"run_id = '{entry.id}'") if v.name == name]
    source = f"{entry.artifact_uri}/{MODELS_ARTIFACT}"
    version = versions[0] if versions else client.create_model_version(name, source, entry.id)
    return f"models:/{name}/{version.version}"
