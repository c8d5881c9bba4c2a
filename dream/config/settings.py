"""All settings, in one typed tree."""

from dream.config.base import Section
from dream.config.baselines import BaselineSettings
from dream.config.data import DataSettings
from dream.config.evidence import IndexSettings, RetrievalSettings, SelectorSettings, TrustSettings
from dream.config.execution import EngineSettings
from dream.config.inputs import ClaimSettings, DocumentSettings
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
    pipeline: PipelineSettings = PipelineSettings()
    train: TrainSettings = TrainSettings()
    baselines: BaselineSettings = BaselineSettings()
    report: ReportSettings = ReportSettings()
    engine: EngineSettings = EngineSettings()
    tracking: TrackingSettings = TrackingSettings()

    @property
    def passage_words(self) -> int | None:
        """The size of a passage, or None where these claims are read with lone sentences."""
        calibration = self.verifier.calibration
        suits = calibration.for_passages or calibration == VerifierSettings().calibration
        return self.verifier.passage_words if suits and self.claims.kind == "other" else None
