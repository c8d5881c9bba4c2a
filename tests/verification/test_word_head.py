import json
import re

import pytest
import torch

import dream
from dream.config import load_settings
from dream.config.verifier import VerifierSettings
from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.store.models import read_models, write_models
from dream.verification import model_folder
from dream.verification.judge import Dream
from dream.verification.model_folder import VerifierModel
from dream.verification.word_head import WordHead
from dream.workflows.models import resolve_settings
from tests.claim_rows import ROWS, claim_row, passage_of
from tests.tiny_models import FAMILIES

READINGS = ("fever", "passages", "sentences")


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    folder = tmp_path_factory.mktemp("head")
    torch.manual_seed(0)
    WordHead(32).save(folder)
    return Checkpoint.resolve(str(folder))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_reading_does_not_depend_on_its_batch(checkpoints, head, family):
    encoder = Checkpoint.resolve(checkpoints[family])
    judge = Dream(VerifierModel(encoder, head, ("words",)), VerifierSettings(max_tokens=48))
    judge.setup()
    odd = [claim_row("?!", ["..."]), claim_row("It is " * 40, ["A river " * 40])]
    passages = list(map(passage_of, ROWS + odd))
    for passage, together in zip(passages, judge(passages), strict=True):
        [alone] = judge([passage])
        assert alone.logits == pytest.approx(together.logits, abs=1e-4)
        assert [mark[:2] for mark in alone.wrong] == [mark[:2] for mark in together.wrong]
        assert alone.attention[2] == pytest.approx(together.attention[2], abs=1e-4)
    assert judge(passages[:1])[0].attention[2].sum(axis=1) == pytest.approx(1)


def test_the_package_holds_at_most_5_mb_of_models_each_with_a_card():
    files = [file for file in model_folder.SHIPPED.rglob("*") if file.is_file()]
    assert 0 < sum(file.stat().st_size for file in files) <= 5_000_000
    card = (model_folder.SHIPPED / "README.md").read_text()
    for file in model_folder.SHIPPED.glob("*/manifest.json"):
        assert json.loads(file.read_text())["encoder"].partition("@")[2] in card


@pytest.mark.parametrize(("preset", "hidden_size"), [("default", 768), ("accurate", 1024)])
def test_a_preset_s_encoder_has_a_calibrated_head(preset, hidden_size):
    settings = load_settings(preset)
    name = settings.judge.rungs[-1].use.partition(":")[2] or settings.verifier.model
    card = (model_folder.SHIPPED / "README.md").read_text()
    revisions = re.findall(r"\b[0-9a-f]{40}\b", card)
    found = [model_folder.with_shipped_heads(Checkpoint(name, r), 2) for r in set(revisions)]
    [(model, *_)] = filter(None, found)
    assert WordHead.load(model.graph.path()).shape["hidden_size"] == hidden_size
    assert {model.calibration(way).model for way in READINGS} == {model.name}


def test_the_head_is_for_its_own_encoder_and_no_calibration_turns_it_off(checkpoints):
    def chosen(changes):
        model = VerifierModel.of(load_settings(overrides=changes).verifier)
        return model.trained, model.left_out or ""

    model = VerifierModel.of(VerifierSettings())
    assert chosen({}) == chosen({"verifier.calibration.model": "another"}) == (("words",), "")
    assert {model.calibration(way).model for way in READINGS} == {model.name}
    assert (
        chosen({"verifier.word_head": False})
        == chosen({"verifier.graph_network": False})
        == ((), "")
    )
    assert all(model.bare().calibration(way).model == model.encoder.name for way in READINGS)
    trained, reason = chosen({"verifier.model": checkpoints["deberta"]})
    assert not trained and checkpoints["deberta"] in reason
    assert not model_folder.with_shipped_heads(Checkpoint(model.encoder.name, "0" * 40), 2)
    assert model.graph.locations() == [] and model.graph.path().is_dir()


def test_what_was_stored_or_fitted_with_the_first_head_keeps_it(tmp_path):
    def head(**arguments):
        return VerifierModel.of(resolve_settings(None, **arguments).verifier).name

    first = "9e837d60beeb36e15dd3b0e36fb84c8c"
    assert head() != first == head(overrides={"verifier.calibration.model": first})
    folder = Location.of(tmp_path)
    write_models(folder, load_settings())
    assert head(overrides=read_models(folder)) == head()
    stored = (folder / "manifest.json").read_json()
    del stored["settings"]["verifier.head_version"]
    (folder / "manifest.json").write_json(stored)
    assert head(overrides=read_models(folder)) == first


def test_a_new_commit_on_the_hub_does_not_cost_the_head(tmp_path, monkeypatch):
    usual = VerifierModel.of(VerifierSettings())
    files, newer = usual.encoder.path(), "1" * 40
    cached = tmp_path / files.parents[1].name
    Location.of(cached / "refs" / "main").write_bytes(newer.encode())
    (cached / "snapshots").mkdir()
    (cached / "snapshots" / newer).symlink_to(files)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def chosen(**changes):
        model = VerifierModel.of(VerifierSettings(**changes))
        return model.encoder.revision, model.marks_words

    assert chosen() == (newer, False)
    (cached / "snapshots" / files.name).symlink_to(files)
    assert chosen() == (usual.encoder.revision, True)
    assert chosen(model=f"{usual.encoder.name}@main") == chosen(word_head=False) == (newer, False)


def test_graphs_can_be_skipped_unless_the_verifier_reads_them(checkpoints, head, tmp_path):
    def check(part, enabled):
        folder = Location.of(tmp_path / part)
        Location.of(checkpoints["deberta"]).copy_to(folder / "encoder")
        head.folder.copy_to(folder / "graph")
        encoder = Checkpoint.resolve(str(folder / "encoder"))
        model_folder.VerifierModel(encoder, head, (part,)).write_manifest(folder)
        models = {"verifier.model": str(folder), "selector.model": checkpoints["bert"]}
        checker = dream.Checker(overrides=models | {"graph.enabled": enabled})
        [row] = checker.check(["Oslo is a city."], against="Oslo is the capital.")
        return [stage.name for stage in checker.stages], row

    (names, parsed), (fewer, bare) = check("words", True), check("words", False)
    assert set(names) - set(fewer) == {"parse"}
    assert parsed["graph"] and parsed["attention"] and not (bare["graph"] or bare["attention"])
    assert parsed["logits"] == bare["logits"] and parsed["unsupported"] == bare["unsupported"]
    with pytest.raises(InputError, match="reads graphs"):
        check("graph", False)
