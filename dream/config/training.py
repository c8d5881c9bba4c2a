"""Settings for training."""

from dream.config.base import Section


class TrainSettings(Section):
    pass
