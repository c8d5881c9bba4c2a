"""`bert` against allennlp-models itself. Set DREAM_TEST_TAGGER to compare on a real archive."""

import json
import os
import subprocess

import pyarrow as pa
import pytest

from dream.config.structure import SrlSettings
from dream.runtime.location import Location
from dream.srl.allennlp_environment import create_environment
from dream.srl.archive import pack
from dream.srl.engines import EngineChoice
from dream.srl.propbank import read_gold
from dream.srl.stages import ParseStage
from dream.tables import EVIDENCE

pytestmark = pytest.mark.reference

AWKWARD = [
    "Zoë's café was opened in İstanbul 😀 by Dr. O'Neil-Smith.",
    f"It is {'x' * 150} and [SEP] is not.",
    "She made the film and " * 40,
    "No verb",
    "",
]


@pytest.fixture
def archive(tagger, tmp_path):
    create_environment()
    pack(Location.of(tagger), Location.of(tmp_path / "model.tar.gz"))
    return str(tmp_path / "model.tar.gz")


def parsers(model):
    return [
        EngineChoice(SrlSettings(engine=engine, model=model)).load()
        for engine in ("bert", "allennlp")
    ]


def test_frames_agree_on_500_sentences(archive, data):
    sentences = [row.words for row in read_gold(str(data / "propbank-ewt" / "dev.jsonl"))][:500]
    ours, theirs = (
        [frame for frames in parser.parse_words(sentences) for frame in frames]
        for parser in parsers(os.environ.get("DREAM_TEST_TAGGER", archive))
    )
    same = sum(first == second for first, second in zip(ours, theirs, strict=True))
    assert len(ours) > 1000 and same >= 0.995 * len(ours)


def test_awkward_sentences_agree(archive):
    ours, theirs = parsers(archive)
    assert ours.parse(AWKWARD) == theirs.parse(AWKWARD)


def test_one_child_serves_every_table_and_a_killed_one_is_replaced(archive):
    stage = ParseStage(SrlSettings(engine="allennlp", model=archive, cache_size=0))
    stage.setup()
    table = pa.table({"statement": [AWKWARD[0]], "evidence": pa.array([[]], EVIDENCE)})
    child = stage._parser.engine._child.process
    roles = stage(table)
    assert stage(table) == roles and stage._parser.engine._child.process is child
    child.kill()
    assert stage(table) == roles


def test_allennlp_opens_an_exported_archive_by_itself(archive, tagger):
    script = """
import json, sys
import allennlp_models.structured_prediction
from allennlp.data import Token
from allennlp.models import load_archive
loaded = load_archive(sys.argv[1], overrides={"dataset_reader.bert_model_name": sys.argv[2]})
instance = loaded.dataset_reader.text_to_instance([*map(Token, ["She", "is", "Ada"])], [0, 1, 0])
print(json.dumps(loaded.model.eval().forward_on_instance(instance)["tags"]))
"""
    command = [create_environment(), "-I", "-c", script, archive, tagger.parent / "bert-uncased"]
    output = subprocess.check_output(command, env=os.environ | {"TRANSFORMERS_OFFLINE": "1"})
    parser = EngineChoice(SrlSettings(engine="bert", model=archive)).load()
    [[frame]] = parser.parse_words([["She", "is", "Ada"]], [[1]])
    assert json.loads(output.splitlines()[-1]) == frame.tags(3)
