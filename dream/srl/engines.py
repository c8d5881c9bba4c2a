"""The engine that the settings ask for: checked and named on the driver, loaded where it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dream.config.structure import SrlSettings
from dream.errors import InputError
from dream.runtime.spacy_models import spacy_model_path
from dream.srl.allennlp_environment import environment_python
from dream.srl.model_source import ModelSource

if TYPE_CHECKING:
    from dream.srl.parser import Engine, RoleParser


class EngineChoice:
    def __init__(self, settings: SrlSettings) -> None:
        self.settings = settings
        self.model: ModelSource | None = None
        if settings.engine == "allennlp":
            environment_python()
        if settings.engine != "dependency":
            if not settings.model:
                raise InputError(
                    f"srl.engine={settings.engine} needs a tagger; set srl.model to a folder from "
                    "`dream train srl`, or to the path or URL of an AllenNLP archive"
                )
            self.model = ModelSource.resolve(settings.model)
        self.spacy_model = spacy_model_path().name

    def identity(self) -> dict[str, Any]:
        return {
            "engine": self.settings.engine,
            "spacy": self.spacy_model,
            "model": self.model.revision if self.model else None,
        }

    def load(self) -> RoleParser:
        from dream.srl.parser import RoleParser

        return RoleParser(self._engine())

    def _engine(self) -> Engine:
        if self.model is None:
            from dream.srl.dependency import DependencyEngine

            return DependencyEngine()
        from dream.srl.allennlp_engine import AllenNlpEngine
        from dream.srl.bert import BertEngine
        from dream.srl.model_files import TaggerFiles

        files = TaggerFiles.read(self.model.folder(), self.model.name)
        if self.settings.engine == "allennlp":
            return AllenNlpEngine(files)
        return BertEngine(files, self.settings.batch_tokens)
