import pickle
import subprocess
import sys

import pyarrow as pa
import pytest

from dream.config import load_settings, with_overrides
from dream.config.structure import SrlSettings
from dream.errors import InputError
from dream.pipeline.steps import build_stages
from dream.srl.stages import MAX_CHARACTERS, FindPredicates, ParseStage
from dream.tables import EVIDENCE
from tests.tiny_tagger import tiny_tagger


def claims(*rows):
    evidence = [[{"text": text} for text in row[1:]] for row in rows]
    statements = pa.array([row[0] for row in rows], pa.string())
    return pa.table({"statement": statements, "evidence": pa.array(evidence, EVIDENCE)})


def ready(**settings):
    stage = pickle.loads(pickle.dumps(ParseStage(SrlSettings(**settings))))
    stage.setup()
    return stage


def test_a_shared_sentence_is_parsed_once_and_the_cache_changes_nothing():
    table = claims(("Ada is a poet.", "Zoë  was born in 1815."), ("No verb", "Ada is a poet."))
    stage, uncached = ready(), ready(cache_size=0)
    assert stage(table) == stage(table) == uncached(table) == uncached(table)
    assert stage.counters() == {"cache_hits": 5, "cache_misses": 3}
    assert uncached.counters() == {"cache_hits": 2, "cache_misses": 6}

    first, second = stage(table)["roles"].to_pylist()
    assert [tuple(role.values()) for role in first[1]] == [
        (0, "ARG1", 0, 3),
        (0, "V", 9, 13),
        (0, "ARGM-TMP", 14, 21),
    ]
    assert second == [[], first[0]]


@pytest.mark.parametrize(
    ("overrides", "parsed"),
    [
        (["claims.kind=fever"], [True, True, False]),
        (["claims.kind=fever", "verifier.score_margin=null"], [True, True, True]),
        (["claims.kind=other"], [True, True, True]),
    ],
)
def test_a_sentence_that_cannot_be_read_is_not_parsed(overrides, parsed):
    settings = load_settings(None, overrides)
    (stage := ParseStage(settings.srl, settings.parse_margin)).setup()
    evidence = [[{"text": "Ada is a poet.", "score": score} for score in (9, 7, -20)]]
    table = pa.table({"statement": ["Ada wrote."], "evidence": pa.array(evidence, EVIDENCE)})
    [[claim, *others]] = stage(table)["roles"].to_pylist()
    assert claim and list(map(bool, others)) == parsed


@pytest.mark.parametrize("engine", ["dependency", "bert"])
def test_empty_and_very_long_text(engine, tagger):
    stage = ready(engine=engine, model=str(tagger))
    assert stage(claims()).num_rows == 0
    [[blank, long]] = stage(claims((" ", "She made the film and " * 50_000)))["roles"].to_pylist()
    assert blank == []
    assert long and all(role["end"] <= MAX_CHARACTERS for role in long)


def test_the_fingerprint_follows_the_model_and_not_its_path_or_the_batches(tagger, tmp_path):
    def fingerprint(model, **settings):
        return ParseStage(SrlSettings(engine="bert", model=str(model), **settings)).fingerprint

    same, other = tiny_tagger(tmp_path / "same"), tiny_tagger(tmp_path / "other", seed=1)
    assert fingerprint(tagger) == fingerprint(same, batch_tokens=7, cache_size=1)
    assert fingerprint(tagger) != fingerprint(other)


def test_a_missing_model_or_environment_is_explained(tagger, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"set srl\.model"):
        ParseStage(SrlSettings(engine="bert"))
    with pytest.raises(InputError, match="no such folder or archive"):
        ParseStage(SrlSettings(engine="bert", model=str(tmp_path / "absent")))
    monkeypatch.setenv("DREAM_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="dream setup --allennlp"):
        ParseStage(SrlSettings(engine="allennlp", model=str(tagger)))


def test_naming_the_stage_loads_no_model_library(tagger):
    script = f"""
import sys
from dream.config.structure import SrlSettings
from dream.srl.stages import ParseStage
ParseStage(SrlSettings(engine="bert", model={str(tagger)!r})).fingerprint
print(sorted({{"torch", "spacy", "transformers"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_tagger_on_a_gpu_leaves_spacy_to_a_cpu_stage_and_finds_the_same_roles(
    tagger, monkeypatch
):
    settings = load_settings(overrides={"srl.engine": "bert", "srl.model": str(tagger)})
    settings = with_overrides(settings, {"claims.evidence_column": "source"})
    first, second = build_stages(settings, None, "parse")[-2:]
    assert isinstance(first, FindPredicates) and not first.wants_gpu and second.wants_gpu
    table = claims(("Ada is a poet.", "Zoë  was born and died."), ("No verb", "Ada is a poet."))
    alone = ready(engine="bert", model=str(tagger))(table)
    first.setup(), second.setup()
    table = table.append_column("predicates", first(table)["predicates"])
    assert table["predicates"].to_pylist() == [[[1], [1, 2, 4]], [[], [1]]]
    monkeypatch.delattr("spacy.language.Language.pipe")
    assert second(table) == alone
