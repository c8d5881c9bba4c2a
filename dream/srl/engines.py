"""The engine that the settings ask for: named on the driver, loaded where it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dream.config.structure import SrlSettings
from dream.runtime.spacy_models import spacy_model_path

if TYPE_CHECKING:
    from dream.srl.parser import RoleParser


class EngineChoice:
    def __init__(self, settings: SrlSettings) -> None:
        self.settings = settings

    def identity(self) -> dict[str, Any]:
        return {"engine": self.settings.engine, "spacy": spacy_model_path().name}

    def load(self) -> RoleParser:
        from dream.srl.dependency import DependencyEngine
        from dream.srl.parser import RoleParser

        return RoleParser(DependencyEngine())
