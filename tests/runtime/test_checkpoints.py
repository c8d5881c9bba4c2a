"""A model that is not whole is mended or refused, and its own code is never run."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shutil import copytree, rmtree

import pytest
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, dynamic_module_utils
from transformers import AutoModelForSequenceClassification as Classifier

from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint, load_model, load_tokenizer, loading
from dream.runtime.location import Location
from tests.tiny_models import tiny_checkpoint

COMMIT = "c" * 40
SHARD = "model-00002-of-00002.safetensors"
FILES = ["tokenizer.json", "tokenizer_config.json", SHARD, "modules.json"]


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    folder = Path(tiny_checkpoint(tmp_path_factory.mktemp("sharded")))
    model = Classifier.from_pretrained(folder)
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size="100kB")
    (folder / "1_Pooling").mkdir()
    for name in ("modules.json", "1_Pooling/config.json", "README.md"):
        (folder / name).write_text(json.dumps([name]))
    return folder


class Hub(BaseHTTPRequestHandler):
    """The three routes of the model hub that its client uses."""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.requests.append(path := self.path.partition("?")[0])
        folder, status = self.server.folder, 200
        if "/tree/" in path:
            files = [file for file in folder.rglob("*") if file.is_file()]
            body = json.dumps([self.listed(file) for file in files]).encode()
        elif path.startswith("/api/"):
            body = json.dumps({"id": "acme/model", "sha": COMMIT}).encode()
        elif "gated" in path:
            body, status = b"", 401
        else:
            body = (folder / path.partition(f"{COMMIT}/")[2]).read_bytes()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", "GatedRepo" * (status == 401))
        self.end_headers()
        return body

    def listed(self, file):
        name, data = str(file.relative_to(self.server.folder)), file.read_bytes()
        digest = hashlib.sha1(data).hexdigest()
        return {"type": "file", "path": name, "size": len(data), "oid": digest}

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(sharded, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests = sharded, []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
        server.shutdown()


def fetched(name="acme/model"):
    return Checkpoint.resolve(str(name)).with_modules()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("harm", ["deleted", "cut", "deleted where nothing lists it"])
def test_a_cached_model_that_is_not_whole_is_refused_or_mended(
    hub, sharded, monkeypatch, name, harm
):
    file = fetched() / name
    if harm == "cut":
        file.write_bytes(b"{")
    else:
        file.resolve().unlink()
    if "lists" in harm:
        rmtree(file.parents[2] / "trees")
        monkeypatch.setattr("huggingface_hub._tree_cache._IN_MEMORY_TREE_CACHE", {})
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(InputError, match=f"acme/model lacks a whole {name}"):
            fetched()
    assert (fetched() / name).read_bytes() == (sharded / name).read_bytes()
    hub.requests.clear()
    assert fetched() == file.parent and not hub.requests


def test_a_gated_model_is_called_gated(hub):
    with pytest.raises(InputError, match=r"acme/gated is gated.*HF_TOKEN"):
        fetched("acme/gated")


@pytest.mark.parametrize("name", FILES)
def test_a_folder_that_lacks_a_file_is_refused(sharded, tmp_path, name):
    (copytree(sharded, tmp_path / "model") / name).unlink()
    with pytest.raises(InputError, match=f"lacks {name}"):
        fetched(tmp_path / "model")


@pytest.mark.parametrize("kind", ["bert", "deberta-v2", "roberta", "t5", "xlm-roberta", "xlnet"])
def test_a_tokenizer_that_loads_with_no_words_is_refused(tmp_path, kind):
    AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="empty vocabulary"):
        load_tokenizer(tmp_path, False)


@pytest.mark.parametrize("tensor", ["bert.encoder.layer.1.output.dense.weight", "classifier.bias"])
def test_weights_that_load_with_a_tensor_missing_are_refused(tmp_path, tensor):
    tiny_checkpoint(tmp_path)
    assert load_model(Classifier, tmp_path)[1]
    weights = load_file(file := tmp_path / "model.safetensors")
    save_file({name: w.clone() for name, w in weights.items() if name != tensor}, file)
    for new_head in (False, True):
        with pytest.raises(InputError, match=f"lacks 1 of the tensors .* {tensor}"):
            load_model(Classifier, tmp_path, new_head=new_head)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match="cannot be loaded"):
        load_model(Classifier, tmp_path)


def test_a_bare_encoder_gets_a_new_head_only_when_that_is_asked_for(tmp_path):
    tiny_checkpoint(tmp_path, labels=None)
    assert not load_model(Classifier, tmp_path, new_head=True)[1]
    with pytest.raises(InputError, match=r"such as classifier\.bias"):
        load_model(Classifier, tmp_path)


def test_a_models_own_code_is_neither_offered_nor_run(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("builtins.input", lambda question: asked.append(question) or "y")
    monkeypatch.setattr(dynamic_module_utils, "TIME_OUT_REMOTE_CODE", 15)
    folder = Path(tiny_checkpoint(tmp_path / "model"))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((file := folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    file.write_text(json.dumps(config))
    path = Checkpoint.resolve(str(folder)).path()
    assert type(load_model(AutoModel, path)[0]).__name__ == "BertModel"

    file.write_text(json.dumps(config | {"model_type": "its own"}))
    with pytest.raises(InputError, match="needs code of its own"):
        load_model(AutoModel, path)
    with pytest.raises(InputError, match="needs code of its own"), loading(path):
        AutoConfig.from_pretrained(path)
    assert not asked and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("size", "is_english"), [(128100, True), (251000, False), (31102, False)])
def test_a_model_knows_the_languages_of_its_vocabulary(tmp_path, size, is_english):
    (tmp_path / "config.json").write_text(json.dumps({"vocab_size": size}))
    assert Checkpoint("any", "1", Location.of(tmp_path)).is_english_only == is_english
