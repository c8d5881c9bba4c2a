"""Settings for reading claims and documents."""

from dream.config.base import Section


class ClaimSettings(Section):
    pass


class DocumentSettings(Section):
    pass
