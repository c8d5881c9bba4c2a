"""The data of a full run."""

from typing import Annotated, Literal

from dream.config.base import Section, one_or_many


class DataSettings(Section):
    corpus: str | None = None
    """The pages or documents to index."""
    index: str | None = None
    """Where its index is, or goes. Default: in `indexes`."""
    more_indexes: Annotated[tuple[str, ...], one_or_many] = ()
    """Further indexes to search, as when `--index` is repeated."""
    train: str | None = None
    """Labelled claims to train on."""
    dev: str | None = None
    """Labelled claims to score."""
    test: str | None = None
    """Claims to write a submission for."""
    fallback: Literal["sample", "fever"] = "sample"
    """When no data is named: the bundled sample, or the full FEVER download."""
