"""Finds one of spaCy's English models, or fetches it."""

import importlib.util
from pathlib import Path

from dream.runtime.conda import conda_prefix

MODEL_SERIES = "3.8"


def spacy_model_path(name: str = "en_core_web_sm") -> Path:
    """The folder to give `spacy.load`. Its name holds the model's version."""
    installed = importlib.util.find_spec(name)
    if installed and installed.origin:
        package = Path(installed.origin).parent
    else:
        spec = f"spacy-model-{name} {MODEL_SERIES}.*"
        prefix = conda_prefix(f"{name}-{MODEL_SERIES}", [spec], dependencies=False)
        package = prefix / "site-packages" / name
    return next(package.glob(f"{name}-*"))
