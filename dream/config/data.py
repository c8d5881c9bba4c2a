"""The data of a full run."""

from typing import Literal

from dream.config.base import Section


class DataSettings(Section):
    corpus: str | None = None
    """The pages or documents to index."""
    index: str | None = None
    """Where the corpus's index is, or goes. Default: a folder in `indexes`."""
    train: str | None = None
    """Labelled claims to train on. Without them nothing is trained."""
    dev: str | None = None
    """Labelled claims to score."""
    test: str | None = None
    """Claims to write a submission for."""
    fallback: Literal["sample", "fever"] = "sample"
    """What to use when no data is named: the bundled sample, or the full FEVER download."""
