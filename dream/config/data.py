"""The data of a full run."""

from dream.config.base import Section


class DataSettings(Section):
    corpus: str | None = None
    """The pages or documents to index. With no data named, the bundled sample is used."""
    train: str | None = None
    """Labelled claims to train on. Without them nothing is trained."""
    dev: str | None = None
    """Labelled claims to score."""
    test: str | None = None
    """Claims to write a submission for."""
