"""Fetches what jobs would otherwise fetch at their first use."""

from collections.abc import Iterator
from pathlib import Path

from dream.baselines.judge import Baseline
from dream.config import Settings
from dream.judge import Judge
from dream.judges.checkers import HubJudge
from dream.judges.loading import load_judge
from dream.runtime.cache import cache_root
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.java import java_home
from dream.runtime.spacy_models import spacy_model_path
from dream.selection.stand_in import BACKBONE, stands_in
from dream.srl.allennlp_environment import create_environment
from dream.srl.model_source import ModelSource
from dream.verification.judge import Dream


def fetch(
    settings: Settings, *, training: bool = False, allennlp: bool = False
) -> Iterator[tuple[str, Path]]:
    """Each thing's name and its place on this machine, as soon as it is there."""
    yield "Java", java_home()
    yield "spaCy", spacy_model_path()
    yield "Selector", Checkpoint.resolve(settings.selector.model).path()
    if stands_in(settings.scorer):
        yield "Stand-in", Checkpoint.resolve(BACKBONE).path()
    for rung in settings.judge.rungs:
        yield from _judge(load_judge(settings, rung))
    if settings.index.dense:
        yield "Embedder", Checkpoint.resolve(settings.index.dense).with_modules()
    if settings.retrieval.nsmn:
        yield "Title matcher", Checkpoint.resolve(settings.retrieval.nsmn).path()
    if settings.srl.engine != "dependency" and settings.srl.model:
        yield from _tagger(ModelSource.resolve(settings.srl.model))
    if allennlp or settings.srl.engine == "allennlp":
        yield "AllenNLP", create_environment()
    if training:
        yield "Role encoder", Checkpoint.resolve(settings.srl.encoder).path()


def _tagger(source: ModelSource) -> Iterator[tuple[str, Path]]:
    """AllenNLP's archives only name their BERT. Reading one fetches its size and vocabulary."""
    from dream.srl.model_files import TaggerFiles

    yield "Role tagger", source.folder()
    yield "Its vocabulary", TaggerFiles.read(source.folder(), source.name).vocabulary.file


def _judge(judge: Judge) -> Iterator[tuple[str, Path]]:
    if isinstance(judge, Dream):
        yield from (("Verifier", part.path()) for part in judge.model.parts)
    elif isinstance(judge, HubJudge):
        yield "Judge", judge.checkpoint.path()
    elif isinstance(judge, Baseline):
        yield "Verifier", judge.model.files.path()
        if encoder := judge.model.encoder:
            yield "Encoder", encoder.path()
        if (vectors := judge.model.vectors) and vectors.spacy_model:
            yield "Word vectors", spacy_model_path(vectors.spacy_model)


def cache_folders() -> list[Path]:
    """What a machine with no network needs a copy of."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return [cache_root(), Path(HF_HUB_CACHE)]
