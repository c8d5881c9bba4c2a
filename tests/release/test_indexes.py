"""An index that the second release wrote still opens, gives its hits, and can be updated."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from dream.config import load_settings
from dream.retrieval.dense.jobs import EmbedJob
from dream.retrieval.lucene import bridge
from dream.runtime.location import Location
from dream.workflows.index import restore_index
from tests import small_index
from tests.runs import snapshot, write_jsonl
from tests.tiny_models import tiny_checkpoint

COMMIT = "66bc6ad"
CLAIMS = ("Savages is a band.", "Lil Wayne is a singer.", "It is a bird.", "zzz")
SETTINGS = ("documents.part_size=2000", "documents.fields=client")


def hits(helpers, index, *overrides):
    settings = helpers.load_settings(None, ["claims.kind=other", *overrides])
    rows = helpers.through(helpers.retrieval_stages(settings, helpers.Location.of(index)), *CLAIMS)
    return [(row["pages"], [sentence["text"] for sentence in row["candidates"]]) for row in rows]


def all_hits(helpers, index):
    return hits(helpers, index), hits(helpers, index, 'claims.filters=client="Acme"')


def is_ours(module):
    return module.partition(".")[0] in ("dream", "tests")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The release runs in this process, which has torch and Java loaded anyway."""
    command = ["git", "archive", COMMIT, "dream", "tests/small_index.py"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this is no clone that holds the commit {COMMIT}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(source := folder / "source", filter="data")
    (source / "tests" / "__init__.py").touch()
    model, found = tiny_checkpoint(folder / "model", labels=None), {}
    (folder / "model" / "README.md").write_text('Texts start with "query: " or "passage: ".')
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(source)
        for module in list(filter(is_ours, sys.modules)):
            patch.delitem(sys.modules, module)
        try:
            import tests.small_index as release

            assert Path(sys.modules["dream"].__file__).is_relative_to(source)
            theirs = sys.modules[bridge.__name__]  # a process has one Java, and one set of classes
            theirs._jvm, theirs.java_class = bridge._jvm, bridge.java_class
            for kind, dense in (("words", "false"), ("dense", model)):
                corpus, index = folder / kind / "corpus", folder / kind / "index"
                release.write_pages(corpus / "pages.jsonl", release.PAGES)
                write_jsonl(corpus / "letters.jsonl", [{"text": "A bird sang.", "client": "Acme"}])
                release.index_of(corpus, index, *SETTINGS, f"index.dense={dense}")
                found[kind] = corpus, index, all_hits(release, index)
        finally:
            for module in list(filter(is_ours, sys.modules)):
                del sys.modules[module]
    return found


@pytest.mark.parametrize("kind", ["words", "dense"])
def test_its_index_gives_its_hits_and_can_be_updated_and_restored(written, kind):
    corpus, index, expected = written[kind]
    before = snapshot(index)
    assert bool(expected[0][-1][0]) == (kind == "dense")
    assert all_hits(small_index, index) == expected
    assert snapshot(index) == before

    embedded = []

    def watching(worker, jobs):
        embedded.extend(job.size for job in jobs if isinstance(job, EmbedJob))
        return map(worker, jobs)

    write_jsonl(corpus / "more.jsonl", [{"id": "new", "text": "A zzz snores.", "client": "Acme"}])
    updated = small_index.index_of(corpus, index, SETTINGS[0], update=True, mapper=watching)
    assert updated.changes == (1, 0, 0)
    assert embedded == [len("A zzz snores.")] * (kind == "dense")
    assert all("new" in found[-1][0] for found in all_hits(small_index, index))

    restore_index(Location.of(index), load_settings())
    assert all_hits(small_index, index) == expected
