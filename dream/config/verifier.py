"""Settings for the verifier."""

from dream.config.base import Section


class VerifierSettings(Section):
    pass
