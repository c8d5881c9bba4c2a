import functools
import io
import json
import pathlib
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import torch

from dream.errors import InputError
from dream.runtime.location import Location
from dream.srl import archive
from dream.srl.model_files import TaggerFiles
from dream.srl.model_source import ModelSource
from dream.workflows.machine import setup
from tests.tiny_tagger import tiny_tagger


def packed(tagger, file):
    archive.pack(Location.of(tagger), Location.of(file))
    return file


def write_tar(file, contents, links=()):
    with tarfile.open(file, "w:gz") as members:
        for name, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, str(target)
            members.addfile(member)
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            members.addfile(member, io.BytesIO(content))
    return file


def contents_of(tagger):
    return {name: (tagger / name).read_bytes() for name in archive.FILES}


def saved(value, **options):
    torch.save(value, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def logits(reference):
    source = ModelSource.resolve(str(reference))
    files = TaggerFiles.read(source.folder(), source.name)
    return files.network()(files.word_pieces().instances(["She", "is", "Ada"], [1]))


def test_an_archive_is_the_model_that_it_was_packed_from(tagger, tmp_path):
    file = packed(tagger, tmp_path / "model.tar.gz")
    assert file.read_bytes() == packed(tagger, tmp_path / "again.tar.gz").read_bytes()
    assert ModelSource.resolve(str(file)).revision == ModelSource.resolve(str(tagger)).revision
    assert torch.equal(logits(file), logits(tagger))


def test_the_published_layout_names_its_bert_and_has_old_style_weights(tagger, tmp_path):
    bert = str(tagger.parent / "bert-uncased")
    config = {
        "dataset_reader": {"type": "srl", "bert_model_name": bert},
        "model": {"type": "srl_bert", "bert_model": bert, "embedding_dropout": 0.1},
    }
    weights = torch.load(tagger / archive.WEIGHTS)
    contents = {
        "./config.json": json.dumps(config).encode(),
        "./weights.th": saved(weights, _use_new_zipfile_serialization=False),
        "./vocabulary/labels.txt": (tagger / archive.LABELS).read_bytes(),
        "./vocabulary/.lock": b"",
    }
    assert torch.equal(logits(write_tar(tmp_path / "a.tar.gz", contents)), logits(tagger))


def test_setup_fetches_what_the_published_layout_only_names(tagger, tmp_path, monkeypatch):
    named = {
        "dataset_reader": {"bert_model_name": "a/bert-uncased"},
        "model": {"type": "srl_bert", "bert_model": "a/bert-uncased"},
    }
    contents = {name: (tagger / name).read_bytes() for name in archive.REQUIRED_FILES}
    file = write_tar(tmp_path / "a.tar.gz", contents | {archive.CONFIG: json.dumps(named).encode()})
    fetched = []

    def download(model, name):
        fetched.append(name)
        return tagger.parent / "bert-uncased" / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    list(setup._tagger(ModelSource.resolve(str(file))))
    assert fetched == ["config.json", "vocab.txt"]


def test_a_url_is_fetched_once_and_a_missing_one_is_explained(tagger, tmp_path):
    packed(tagger, tmp_path / "model.tar.gz")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            first = logits(f"{url}/model.tar.gz")
            with pytest.raises(InputError, match=r"could not fetch .*404"):
                ModelSource.resolve(f"{url}/missing.tar.gz")
        finally:
            server.shutdown()
    assert torch.equal(first, logits(tagger))
    assert torch.equal(first, logits(f"{url}/model.tar.gz"))


def test_no_member_is_written_outside_the_folder(tagger, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (folder := tmp_path / "model").mkdir()
    strays = {"../outside/a": b"x", str(outside / "b"): b"x"}
    links = [("vocabulary", outside), ("weights.th", outside / "c")]
    file = write_tar(tmp_path / "a.tar.gz", strays | contents_of(tagger), links)
    with file.open("rb") as stream:
        archive.unpack(stream, folder, "a")
    assert list(outside.iterdir()) == []
    assert contents_of(folder) == contents_of(tagger)


def test_pickled_code_is_not_run(tagger, tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return pathlib.Path.touch, (tmp_path / "mark",)

    contents = contents_of(tagger) | {archive.WEIGHTS: saved({"weights": LeavesAMark()})}
    with pytest.raises(InputError, match="something other than tensors"):
        logits(write_tar(tmp_path / "a.tar.gz", contents))
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({archive.CONFIG: b'{"model": {"type": "srl"}}'}, "its model is 'srl', not 'srl_bert'"),
        ({archive.CONFIG: b"{}"}, "config.json lacks 'model'"),
        ({archive.CONFIG: b"local x = 1;"}, "not an AllenNLP BERT tagger"),
        ({archive.LABELS: b"yes\nno\n"}, "does not list BIO tags"),
        ({archive.LABELS: b"O\nB-V\n"}, "weights do not fit"),
        ({archive.WEIGHTS: None}, "has no weights.th"),
    ],
)
def test_a_wrong_archive_is_explained(tagger, tmp_path, changes, message):
    contents = {name: data for name, data in (contents_of(tagger) | changes).items() if data}
    with pytest.raises(InputError, match=message):
        logits(write_tar(tmp_path / "a.tar.gz", contents))


def test_a_cut_or_oversized_archive_is_refused(tagger, tmp_path, monkeypatch):
    file = packed(tagger, tmp_path / "model.tar.gz")
    (tmp_path / "cut.tar.gz").write_bytes(file.read_bytes()[:-5000])
    with pytest.raises(InputError, match="not a whole"):
        logits(tmp_path / "cut.tar.gz")
    monkeypatch.setattr(archive, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="too large"):
        logits(write_tar(tmp_path / "zeros.tar.gz", {"padding": bytes(100_000)}))


def test_an_archive_that_changes_under_a_job_is_noticed(tagger, tmp_path):
    source = ModelSource.resolve(str(packed(tagger, tmp_path / "model.tar.gz")))
    packed(tiny_tagger(tmp_path, seed=1), tmp_path / "model.tar.gz")
    with pytest.raises(InputError, match="not the model that the job started with"):
        source.folder()
