"""Settings for the verifier."""

from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dream.config import upgrade
from dream.config.base import Section
from dream.runtime.location import Location

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

# A number for each verdict: SUPPORTS, REFUTES, NOT ENOUGH INFO.
PerVerdict = tuple[float, float, float]


class Calibration(Section):
    """A logistic regression on a judge's output, as `dream calibrate` fits and prints it."""

    # The judge that it was fitted for, and the selector without which scores are left out.
    model: str | None = None
    selector: str | None = None
    # The labelled claims, in words, and whether they were read with passages.
    fitted_on: str = ""
    for_passages: bool = False
    # Whether most of them, and their evidence, were English.
    for_english: bool = True
    # For each verdict: the weights of the judge's three log-probabilities, and a constant.
    weights: tuple[PerVerdict, PerVerdict, PerVerdict] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    bias: PerVerdict = (0, 0, 0)
    # Each verdict's weight of tanh((best evidence score - center) / scale).
    score_weights: PerVerdict = (0, 0, 0)
    score_center: float = 0
    score_scale: PositiveFloat = 1
    # For each verdict: the weights of the share of the claim's words that the evidence lacks, of
    # its lacking a name or number, and of the claim's length.
    word_weights: tuple[PerVerdict, PerVerdict, PerVerdict] = ((0, 0, 0), (0, 0, 0), (0, 0, 0))
    # Those of a ladder's later judges.
    others: tuple["Calibration", ...] = ()


def _fitted(value: Any) -> Any:
    """A file's name gives way to its numbers, so that summaries and models stand on their own."""
    if isinstance(value, str):
        try:
            stored = yaml.safe_load(Location.of(value).read_bytes())["verifier"]["calibration"]
        except (OSError, LookupError, TypeError, yaml.YAMLError):
            raise ValueError("name a calibration.yaml that `dream calibrate` wrote") from None
        return stored and upgrade.calibration(stored)
    if isinstance(value, dict) and not value.get("model"):
        raise ValueError("name a calibration.yaml, and then change its numbers")
    return value


class RollUp(Section):
    """How an answer that has doubtful sentences may still pass, where passages are read."""

    mean_weight: float = Field(0, ge=0, le=1)
    """The weight of its sentences' mean log-odds of support, beside the worst sentence's."""
    leniency: NonNegativeFloat = 0.3
    """Added to those log-odds, times the logarithm of the number of sentences."""
    # Chosen by judgement.
    least_support: float = Field(0.15, ge=0, le=1)
    """A sentence with a lower `p_supports` fails its answer, however long. 1 forgives none."""


class VerifierSettings(Section):
    model: str = DEFAULT_MODEL
    """DREAM's model: an NLI checkpoint, a folder from `dream train`, or an encoder to train."""
    passage_words: PositiveInt | None = 60
    """For claims that are not FEVER's it reads a passage: the sentences that cover the claim, and
    their neighbours up to about this many words. Null reads lone sentences, as for FEVER's."""
    sentences: PositiveInt = 3
    """The most evidence sentences that the verifier reads, where it reads no passage."""
    score_margin: NonNegativeFloat | None = 2
    """It reads only sentences that score within this of the best one, or four times this for
    claims that are not FEVER's; a passage may hold any of the best one's document. Null reads
    them all."""
    brief: bool = True
    """Whether a lone sentence is left out if it adds no word of the claim to the better ones, and
    its title if it says that itself."""
    max_tokens: int = Field(256, ge=16)
    """The most tokens in a claim and its evidence together."""
    figures: bool = True
    """Whether figures, dates and quotations are checked by computing, in claims that are not
    FEVER's."""
    corrections: bool = True
    """Whether a refuted claim is put right, which asks a free judge about it once more."""
    titles: bool = True
    """Whether a sentence is read after its page's title."""
    graph_order: bool = True
    """Whether sentences are read in the graph's order (the paper's relative distance)."""
    graph_network: bool = True
    """Whether a network over the encoder's states is trained, and used once it is: the word head,
    or else the paper's GCN and GAN."""
    word_head: bool = True
    """Whether an encoder gets the word head that ships for it, and whether marked words train a
    new one. If not, what is trained is the paper's graph network."""
    head_version: PositiveInt = 2
    """The newest shipped head to use. Stored models and calibrations keep the one that they had."""
    residual: bool = True
    """Train the graph network to correct the encoder's logits. The paper's replaces them."""
    node_size: PositiveInt = 100
    """The size of a node's state in a new graph network."""
    graph_layers: PositiveInt = 2
    """Graph convolutions in a new graph network."""
    precision: Literal["float32", "bfloat16", "float16"] = "float32"
    """The encoder's number format at inference, unless `int8` rounds it further."""
    int8: bool = True
    """Whether the encoder's float32 layers are rounded at inference: to 8-bit integers on an x86
    CPU, and to 16-bit floats on a GPU."""
    batch_tokens: PositiveInt | None = None
    """Tokens in a batch at inference. Default: 512 on a CPU and 16,384 on a GPU."""
    calibration: Annotated[Calibration | None, BeforeValidator(_fitted)] = None
    """A `calibration.yaml` from `dream calibrate`. Default: the judge's own, if it has one."""
    roll_up: RollUp = RollUp()
    """Makes one verdict of the verdicts on an answer's sentences."""

    @property
    def encoding(self) -> dict[str, Any]:
        """The settings that decide what an encoder makes of a text."""
        return self.model_dump(include={"max_tokens", "precision", "int8"})
