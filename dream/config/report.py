"""Settings for the HTML report."""

from pydantic import Field, NonNegativeInt

from dream.config.base import Section


class ReportSettings(Section):
    claims: int = Field(600, ge=1, le=5000)
    """The most claims that a report shows. Its figures always cover the whole run."""
    stances: NonNegativeInt = 100
    """The most evidence sentences whose own stance a job works out, at a verifier call each.
    `dream report` works out the rest."""
