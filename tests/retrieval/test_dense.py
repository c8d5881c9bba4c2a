"""Search by meaning, with a random model to which some words are the same as others."""

import json
import logging
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from dream.config import load_settings
from dream.errors import InputError
from dream.retrieval.dense import chunks
from dream.retrieval.dense.embedder import Embedder, load
from dream.retrieval.dense.jobs import EmbedJob
from dream.runtime import unpadded
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.int8 import has_onednn
from tests.runs import write_jsonl
from tests.small_index import index_of, retrieval_stages, through
from tests.tiny_models import tiny_checkpoint

SYNONYMS = {"physicians": "doctors", "cure": "heal", "injuries": "wounds"}
CLAIM = "physicians cure injuries"
OTHERS = [{"id": f"room {n}", "text": f"Room {n} has {n} chairs.", "ward": "b"} for n in range(30)]
WANTED = {"id": "wanted", "text": "doctors heal wounds", "ward": "a"}


def write_json(file, value):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(value))


def with_modules(folder, **configs):
    paths = {"Transformer": ""} | {kind: kind for kind in configs}
    modules = [
        {"name": kind, "type": f"sentence_transformers.models.{kind}", "path": path}
        for kind, path in paths.items()
    ]
    write_json(folder / "modules.json", modules)
    for kind, config in configs.items():
        write_json(folder / kind / "config.json", config)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    words = [*SYNONYMS, *SYNONYMS.values()]
    folder = tiny_checkpoint(tmp_path_factory.mktemp("embedder"), labels=None, words=words)
    number = AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids
    weights = load_file(file := Path(folder, "model.safetensors"))
    table = weights["embeddings.word_embeddings.weight"]
    table[number(list(SYNONYMS))] = table[number(list(SYNONYMS.values()))]
    save_file(weights, file, {"format": "pt"})
    return folder


@pytest.fixture
def build(model, tmp_path):
    """Two files, which make two shards."""
    (corpus := tmp_path / "corpus").mkdir()
    write_jsonl(corpus / "0.jsonl", OTHERS)
    write_jsonl(corpus / "1.jsonl", [WANTED, {"id": "other", "text": "Injuries are logged."}])
    return lambda *settings, **options: index_of(
        corpus, tmp_path / "index", "documents.part_size=5000", *settings, **options
    )


def retrieve(index, *overrides, **columns):
    return through(retrieval_stages(load_settings(None, overrides), index), CLAIM, **columns)[0]


def test_a_paraphrase_is_found_beside_what_words_find(build, model, caplog):
    assert retrieve(build().index)["pages"] == ["other"]
    with caplog.at_level(logging.INFO):
        summary = build(f"index.dense={model}", "documents.fields=ward")
    assert summary.generation.dense["chunks"] == 32
    assert "32 chunks" in caplog.text and "on one core" in caplog.text
    found = retrieve(summary.index, "retrieval.pages=2")
    assert sorted(found["pages"]) == ["other", "wanted"]
    assert WANTED["text"] in [sentence["text"] for sentence in found["candidates"]]

    elsewhere = retrieve(summary.index, 'claims.filters=ward="b"')["pages"]
    assert len(elsewhere) == 10 and all(page.startswith("room") for page in elsewhere)
    named = retrieve(summary.index, "claims.within_column=in", within_ids=[["room 3"]])
    assert named["pages"] == ["room 3"]
    assert retrieve(build("index.dense=false").index)["pages"] == ["other"]


def test_an_update_keeps_the_model_and_embeds_only_what_changed(build, model, tmp_path):
    embedded = []

    def watching(worker, jobs):
        embedded.extend(job.size for job in jobs if isinstance(job, EmbedJob))
        return map(worker, jobs)

    build(f"index.dense={model}")
    write_jsonl(tmp_path / "corpus" / "1.jsonl", [WANTED | {"id": "moved"}])
    updated = build(update=True, mapper=watching)
    assert embedded == [len(WANTED["text"])]
    assert retrieve(updated.index)["pages"][0] == "moved"


def test_a_long_document_gives_the_passage_of_its_near_chunk(model, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_MOST_CHARACTERS", 20)
    lines = [f"Room {number} has chairs." for number in range(40)]
    text = "\n\n".join([*lines[:30], WANTED["text"], *lines[30:]])
    corpus = write_jsonl(tmp_path / "long.jsonl", [{"id": "long", "text": text}])
    settings = f"index.dense={model}", "index.passage_characters=200"
    index = index_of(corpus, tmp_path / "index", *settings).index
    found = retrieve(index, "retrieval.candidates=1", "selector.sentences=1")["candidates"]
    assert (30, WANTED["text"]) in [(s["line"], s["text"]) for s in found if not s["neighbour"]]


def test_a_model_that_changed_is_refused(build, tmp_path):
    folder = tiny_checkpoint(tmp_path / "model", labels=None)
    index = build(f"index.dense={folder}").index
    (tmp_path / "model" / "README.md").write_text("New.")
    with pytest.raises(InputError, match=r"has changed since .* index it again"):
        retrieve(index)


@pytest.mark.parametrize(("family", "mode"), [("bert", "cls"), ("xlnet", "mean")])
def test_prefixes_pooling_and_layers_follow_the_card(tmp_path, family, mode):
    tiny_checkpoint(tmp_path, family, labels=None)
    pooling = {"word_embedding_dimension": 32, "pooling_mode": mode}
    with_modules(tmp_path, Pooling=pooling, Dense={"in_features": 32, "out_features": 24})
    linear = torch.nn.Linear(32, 24)
    save_file(linear.state_dict(prefix="linear."), tmp_path / "Dense" / "model.safetensors")
    write_json(tmp_path / "config_sentence_transformers.json", {"prompts": {"query": "find "}})
    embed = Embedder(Checkpoint.resolve(str(tmp_path)))

    found = embed(["a city", "the capital of the county"], "query")[0] / chunks.VECTOR_LENGTH
    tokenizer, encoder = (kind.from_pretrained(tmp_path) for kind in (AutoTokenizer, AutoModel))
    with torch.no_grad():
        [states] = encoder(**tokenizer("find a city", return_tensors="pt")).last_hidden_state
        expected = linear(states[0] if mode == "cls" else states.mean(dim=0)).tanh().numpy()
    assert found @ expected / np.linalg.norm(expected) == pytest.approx(1, abs=0.01)
    assert (embed(["find a city"], "document") == embed(["a city"], "query")).all()


def loaded(folder):
    return load(Checkpoint.resolve(str(folder)))


def test_prefixes_that_only_the_prose_names_and_a_length_that_only_the_tokenizer_has(tmp_path):
    tiny_checkpoint(tmp_path, labels=None)
    (tmp_path / "README.md").write_text('Each text should start with "query: " or "passage: ".')
    AutoTokenizer.from_pretrained(tmp_path, model_max_length=64).save_pretrained(tmp_path)
    model = loaded(tmp_path)
    assert model.prompts == {"query": "query: ", "document": "passage: "}
    assert model.max_seq_length == 64
    ids = model.preprocess(["a [SEP] city"])["input_ids"][0].tolist()
    assert ids.count(model.tokenizer.sep_token_id) == 1


def test_a_model_that_is_not_whole_or_needs_its_own_code_is_refused(tmp_path):
    tiny_checkpoint(tmp_path, labels=None)
    weights = load_file(file := tmp_path / "model.safetensors")
    save_file({name: w.clone() for name, w in weights.items() if ".1.output" not in name}, file)
    with pytest.raises(InputError, match="lacks 4 of the tensors"):
        loaded(tmp_path)
    with_modules(tmp_path, Pooling={})
    with pytest.raises(InputError, match=r"cannot be loaded: Pooling"):
        loaded(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    write_json(tmp_path / "modules.json", [{"name": "0", "type": "own.Module", "path": ""}])
    with pytest.raises(InputError, match="needs code of its own"):
        loaded(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not has_onednn(torch.device("cpu")), reason="this CPU has no 8-bit products")
def test_eight_bit_layers_give_the_librarys_vectors(model, monkeypatch):
    monkeypatch.setattr(unpadded, "_SMALLEST_HIDDEN_SIZE", 0)
    texts = [CLAIM, "the capital of the county is a city"]
    found = Embedder(Checkpoint.resolve(model))(texts, "query") / chunks.VECTOR_LENGTH
    expected = loaded(model).encode(texts, normalize_embeddings=True)
    assert (found * expected).sum(axis=1) == pytest.approx(1, abs=0.02)
