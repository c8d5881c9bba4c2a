"""The environment of allennlp-models, which needs an older Python and torch than ours."""

import logging
import subprocess
from pathlib import Path

from dream.errors import DreamError, InputError
from dream.runtime.cache import cache_root, cached_folder
from dream.runtime.conda import conda_prefix

logger = logging.getLogger(__name__)

VERSION = "2.10.1"
_FOLDER = f"allennlp-{VERSION}"
_REQUIREMENTS = (f"allennlp-models=={VERSION}", "numpy<2", "setuptools<70")


def create_environment() -> Path:
    """Its Python, installed on this machine if it is not there yet."""
    return cached_folder(_FOLDER, _install) / "bin" / "python"


def environment_python() -> Path:
    """Its Python. A job never starts so large a download by itself."""
    if not all((cache_root() / name).exists() for name in (_FOLDER, f"{_FOLDER}.whole")):
        raise InputError(
            "srl.engine=allennlp needs its own environment; "
            "run `dream setup --allennlp` on each machine, or use srl.engine=bert"
        )
    return create_environment()


def _install(folder: Path) -> None:
    python = conda_prefix("python-3.10", ["python 3.10.*"]) / "bin" / "python"
    logger.info("Installing allennlp-models %s into %s (once, 2.4 GB)", VERSION, folder)
    pip = [folder / "bin" / "python", "-I", "-m", "pip", "--disable-pip-version-check"]
    for command in (
        [python, "-I", "-m", "venv", folder],
        [*pip, "install", "--prefer-binary", "--no-compile", *_REQUIREMENTS],
    ):
        child = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if child.returncode:
            cause = (child.stderr.strip().splitlines() or ["no message"])[-1]
            raise DreamError(f"could not install allennlp-models {VERSION}: {cause}")
