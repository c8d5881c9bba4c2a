"""Settings that decide where and how fast a job runs, never what it finds."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dream.config.base import Section


class EngineSettings(Section):
    address: str | None = None
    """The Ray cluster to use. Default: `RAY_ADDRESS` if set, else this machine. There Ray starts
    for training and GPUs, or if this is `local` or one of the next four is set."""
    cpus: PositiveInt | None = None
    """CPUs for an embedded Ray. Default: all that the process may use."""
    workers: PositiveInt | None = None
    """Actors in the CPU pool. Default: one a core, growing with the cluster."""
    cpus_per_worker: PositiveFloat = 1
    """CPUs, and so threads, for each actor of the CPU pool."""
    gpus: NonNegativeInt | None = None
    """GPUs to use. Default: those the cluster has or can start. 0 keeps a job on CPUs."""
    actors_per_gpu: int | None = Field(None, ge=1, le=64)
    """Actors that share a GPU, each with its own copy of the models. Default: 4, or 1 if a stage
    of your own wants a GPU."""
    shard_size: PositiveInt = 512
    """The most claims in a shard. A job's first shards are smaller."""
    shard_attempts: PositiveInt = 4
    """How many actors a shard may take down before the job fails."""
    retry_seconds: NonNegativeFloat = 90
    """How long a stage that has stopped working is tried again before the job fails."""
    hang_seconds: PositiveFloat = 300
    """How long a stage may take over a call, and a tenth more for each row, before it is taken to
    hang. A stage that has been slow so far is given longer, and a built-in one at least 300."""
    resource_wait_seconds: NonNegativeFloat = 30
    """How long a cluster that does not autoscale may lack what the job needs."""
    max_reject_share: float = Field(0.5, gt=0, le=1)
    """The job fails once this share of its rows is rejected."""
