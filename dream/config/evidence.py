"""Settings for finding evidence."""

from dream.config.base import Section


class IndexSettings(Section):
    pass


class RetrievalSettings(Section):
    pass


class SelectorSettings(Section):
    pass
