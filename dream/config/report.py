"""Settings for the HTML report."""

from pydantic import Field, NonNegativeInt

from dream.config.base import Section


class ReportSettings(Section):
    claims: int = Field(600, ge=1, le=5000)
    """The most claims that a report shows. Its figures always cover the whole run."""
    stances: NonNegativeInt = 100
    """The most sentences of an index whose own stance a job works out, at a judge's call each.
    `dream report` works out the rest."""
