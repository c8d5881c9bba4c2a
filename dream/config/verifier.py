"""Settings for the verifier."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dream.config.base import Section

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

# A number for each verdict: SUPPORTS, REFUTES, NOT ENOUGH INFO.
PerVerdict = tuple[float, float, float]


class Calibration(Section):
    """A logistic regression on the verifier's output, as `dream calibrate` fits and prints it."""

    model: str | None = None
    """The verifier that it was fitted for. It is not applied to any other."""
    selector: str | None = None
    """The selector whose scores it was fitted on. With any other, they are left out."""
    fitted_on: str = ""
    """The labelled claims that it was fitted on, in words."""
    for_passages: bool = False
    """Whether it was fitted on passages. With one of yours that was not, none is read."""
    weights: tuple[PerVerdict, PerVerdict, PerVerdict] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    """For each verdict, the weights of the verifier's three log-probabilities."""
    bias: PerVerdict = (0, 0, 0)
    """Each verdict's constant term."""
    score_weights: PerVerdict = (0, 0, 0)
    """Each verdict's weight of tanh((best evidence score - `score_center`) / `score_scale`)."""
    score_center: float = 0
    """The evidence score that counts neither for nor against a verdict."""
    score_scale: PositiveFloat = 1
    """How far from the center a score must be to count fully."""
    word_weights: tuple[PerVerdict, PerVerdict, PerVerdict] = ((0, 0, 0), (0, 0, 0), (0, 0, 0))
    """For each verdict, the weights of the share of the claim's words that the evidence lacks, of
    its lacking a name or number, and of the claim's length."""
    shift_outside_fever: PerVerdict | None = None
    """If set, it is added to `bias`, and the score is left out, for claims that are not
    FEVER's."""


class RollUp(Section):
    """How an answer that has doubtful sentences may still pass, where passages are read."""

    mean_weight: float = Field(0.25, ge=0, le=1)
    """The weight of its sentences' mean log-odds of support, beside the worst sentence's."""
    leniency: NonNegativeFloat = 0.4
    """Added to those log-odds, times the logarithm of the number of sentences."""
    # These two were chosen by judgement.
    most_refutation: float = Field(0.7, ge=0, le=1)
    """A sentence with a higher `p_refutes` fails its answer, however long."""
    least_support: float = Field(0.15, ge=0, le=1)
    """So does one with a lower `p_supports`. 1 is strict: every sentence must be supported."""


class VerifierSettings(Section):
    model: str = DEFAULT_MODEL
    """An NLI checkpoint, a folder from `dream train verifier`, or any encoder to train into one."""
    passage_words: PositiveInt | None = 110
    """For claims that are not FEVER's it reads a passage: the sentences that cover the claim, and
    their neighbours up to about this many words. Null reads lone sentences, as for FEVER's."""
    sentences: PositiveInt = 3
    """The most evidence sentences that the verifier reads, where it reads no passage."""
    score_margin: NonNegativeFloat | None = 2
    """It reads only sentences that score within this of the best one, or four times this for
    claims that are not FEVER's; a passage may hold any of the best one's document. Null reads
    them all."""
    max_tokens: int = Field(256, ge=16)
    """The most tokens in a claim and its evidence together."""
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
    # Fitted by `dream calibrate`, on the claims of benchmarks/fitting/calibration_claims.py.
    calibration: Calibration = Calibration(
        # FEVER's dev set is balanced by design. As its claims were written, 24.5% had too little
        # information, not a third: log(0.245 / 0.755) - log(1 / 2).
        shift_outside_fever=(0, 0, -0.43),
        model=DEFAULT_MODEL,
        selector="cross-encoder/ms-marco-MiniLM-L6-v2",
        fitted_on="1,500 claims of fever-mini's dev set",
        weights=((0.502, -0.125, 0.069), (-0.063, 0.392, -0.01), (-0.009, 0.164, 0.372)),
        bias=(-0.576, -0.413, 0.989),
        score_weights=(0.445, -0.067, -0.378),
        score_center=12.16,
        score_scale=5.84,
    )
    """Turns logits into probabilities. This one is the bare encoder's: a word head, like any
    trained model, brings its own. One that you set for the bare encoder keeps the head out."""
    # This and `roll_up` are fitted by benchmarks/fitting/grounded_fit.py.
    passage_calibration: Calibration = Calibration(
        model=DEFAULT_MODEL,
        for_passages=True,
        fitted_on="869 claims of RAGTruth, Factcheck-GPT, FactCG and VitaminC",
        weights=((0.243, -0.056, -0.058), (0.087, 0.616, 0.001), (0.141, -0.088, 0.529)),
        bias=(-0.071, 0.267, -0.196),
        word_weights=((-1.084, -0.597, -0.166), (0.185, 0.553, -0.192), (0.899, 0.044, 0.358)),
    )
    """Takes the place of the default `calibration`, which is FEVER's, where a passage is read."""
    roll_up: RollUp = RollUp()
    """Makes one verdict of the verdicts on an answer's sentences."""
