"""Settings for training."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dream.config.base import Section


class LoopSettings(Section):
    """How one model is trained."""

    enabled: bool = True
    """Whether to train this model."""
    epochs: PositiveInt = 1
    """Passes over the examples."""
    max_steps: PositiveInt | None = None
    """Stop after this many updates."""
    batch_size: PositiveInt = 16
    """Examples in one update, shared between workers."""
    accumulation: PositiveInt = 1
    """The passes in which a worker takes its share. More need less memory."""
    learning_rate: PositiveFloat = 2e-5
    """AdamW's rate after the warm-up. It then falls linearly to zero."""
    warmup_share: float = Field(0.06, ge=0, lt=1)
    """The share of updates over which the rate rises."""
    weight_decay: NonNegativeFloat = 0.01
    """AdamW's decay, for matrices alone."""
    max_gradient_norm: PositiveFloat | None = 1.0
    """Gradients are clipped to this norm."""
    balance: bool = False
    """Weight the examples so that each class counts the same."""
    freeze_embeddings: bool = False
    """Leave a pretrained encoder's word embeddings as they are."""
    evaluations: PositiveInt = 4
    """How often the model is validated, besides at the start."""
    seed: NonNegativeInt | None = None
    """Replaces `train.seed` for this model, so that earlier steps are reused."""


class TrainSettings(Section):
    selector: LoopSettings = LoopSettings(batch_size=8, freeze_embeddings=True)
    """The sentence selector."""
    encoder: LoopSettings = LoopSettings(balance=True, freeze_embeddings=True)
    """The verifier's encoder. Under a word head, an adapter learns instead, by `train.graph`."""
    graph: LoopSettings = LoopSettings(
        epochs=3, batch_size=32, learning_rate=3e-4, balance=True, evaluations=6
    )
    """Its word head or graph network."""
    srl: LoopSettings = LoopSettings(
        epochs=2, batch_size=24, learning_rate=3.5e-4, freeze_embeddings=True
    )
    """The semantic-role tagger."""
    nsmn: LoopSettings = LoopSettings(enabled=False, epochs=2, batch_size=32, learning_rate=1e-3)
    """The neural matcher of ambiguous titles."""
    new_head: bool = False
    """Train a word head from nothing. That takes thousands of claims with marked words."""
    max_claims: PositiveInt | None = None
    """Train on a seeded sample of this many claims, validation included."""
    validation_share: float = Field(0.1, gt=0, lt=1)
    """The share of claims held out, by page. At least 0.4 of the bundled sample."""
    max_validation_claims: PositiveInt = 2000
    """The most claims to hold out."""
    calibrate: bool = True
    """Whether a trained verifier is calibrated on the held-out claims."""
    seed: NonNegativeInt = 13
    """Seeds the split, the order of the examples, new weights and dropout."""
    workers: PositiveInt | None = None
    """Data-parallel workers. Default: one for each GPU of a machine, or one on CPUs."""
    mixed_precision: bool = True
    """On a GPU, compute in bfloat16, or in float16 where it lacks that."""
    cpu_bfloat16: bool = False
    """Compute in bfloat16 on CPUs with AVX-512's instructions for it."""
    checkpoint_seconds: NonNegativeFloat = 120
    """The time between checkpoints."""
    max_failures: NonNegativeInt = 3
    """How often training restarts after losing a worker."""
