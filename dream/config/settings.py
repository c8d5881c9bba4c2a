"""All settings, in one typed tree."""

from dream.config.base import Section
from dream.config.baselines import BaselineSettings
from dream.config.data import DataSettings
from dream.config.evidence import IndexSettings, RetrievalSettings, SelectorSettings, TrustSettings
from dream.config.execution import EngineSettings
from dream.config.inputs import ClaimSettings, DocumentSettings
from dream.config.judge import JudgeSettings
from dream.config.kinds import KINDS, Kind
from dream.config.report import ReportSettings
from dream.config.stages import PipelineSettings
from dream.config.structure import GraphSettings, SrlSettings
from dream.config.tracking import TrackingSettings
from dream.config.training import TrainSettings
from dream.config.verifier import VerifierSettings


class Settings(Section):
    data: DataSettings = DataSettings()
    claims: ClaimSettings = ClaimSettings()
    documents: DocumentSettings = DocumentSettings()
    index: IndexSettings = IndexSettings()
    retrieval: RetrievalSettings = RetrievalSettings()
    trust: TrustSettings = TrustSettings()
    selector: SelectorSettings = SelectorSettings()
    srl: SrlSettings = SrlSettings()
    graph: GraphSettings = GraphSettings()
    verifier: VerifierSettings = VerifierSettings()
    judge: JudgeSettings = JudgeSettings()
    pipeline: PipelineSettings = PipelineSettings()
    train: TrainSettings = TrainSettings()
    baselines: BaselineSettings = BaselineSettings()
    report: ReportSettings = ReportSettings()
    engine: EngineSettings = EngineSettings()
    tracking: TrackingSettings = TrackingSettings()

    @property
    def kind(self) -> Kind:
        return KINDS[self.claims.kind]

    @property
    def scorer(self) -> SelectorSettings:
        """The selector's settings, as they apply to this kind of claims."""
        stand_in = self.selector.stand_in and self.kind.suits_stand_in
        return self.selector.model_copy(update={"stand_in": stand_in})

    @property
    def reader(self) -> VerifierSettings:
        """The verifier's settings, as they apply to this kind of claims."""
        verifier, kind = self.verifier, self.kind
        margin = verifier.score_margin and verifier.score_margin * kind.margin_factor
        words = verifier.passage_words if kind.reads_passages else None
        figures = verifier.figures and kind.reads_passages
        return verifier.model_copy(
            update={"score_margin": margin, "passage_words": words, "figures": figures}
        )

    @property
    def parse_margin(self) -> float | None:
        """How far below the best a sentence may score, and be read. A passage may hold any."""
        return None if self.reader.passage_words else self.reader.score_margin

    @property
    def reading(self) -> str:
        """By this a judge picks among its calibrations: "fever", "passages" or "sentences"."""
        return "passages" if self.reader.passage_words else self.kind.reading
