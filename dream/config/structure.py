"""Settings for semantic roles and graphs."""

from dream.config.base import Section


class SrlSettings(Section):
    pass


class GraphSettings(Section):
    pass
