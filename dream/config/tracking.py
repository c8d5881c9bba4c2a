"""Settings for MLflow."""

from dream.config.base import Section


class TrackingSettings(Section):
    enabled: bool = True
    """Whether runs are mirrored to MLflow."""
    uri: str | None = None
    """Default: `MLFLOW_TRACKING_URI` if set, else SQLite in `~/.local/share/dream`."""
    texts: bool | None = None
    """Whether it gets claims, evidence, the report and trained models, besides figures. Default:
    yes, except a server that only `MLFLOW_TRACKING_URI` names."""
    experiment: str = "dream"
    """The MLflow experiment that runs go to."""
    model_name: str = "dream"
    """The name under which trained models are registered."""
