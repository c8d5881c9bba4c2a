import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dream.cli.main import main
from dream.config import load_settings
from dream.errors import DreamError, InputError
from dream.retrieval.generation import Generation
from dream.runtime.java import java_home
from dream.runtime.location import Location
from dream.runtime.own_files import replacing
from dream.workflows import index as workflow
from tests.made_runs import made_run, verdict
from tests.namespace import kill_tree, wait_until
from tests.runs import read_jsonl, snapshot
from tests.small_index import PAGES, index_of, retrieval_stages, through, write_pages

A_SHARD_A_FILE = "documents.part_size=2000"
CLAIMS = ("Savages is a band.", "Lil Wayne is a singer.", "It is a bird.", "Chess is a game.")


@pytest.fixture
def corpus(tmp_path):
    pages = list(PAGES.items())
    for number in range(4):
        write_pages(tmp_path / "corpus" / f"{number}.jsonl", dict(pages[number::4]))
    return tmp_path / "corpus"


@pytest.fixture
def build(corpus, tmp_path):
    def run(*overrides, **options):
        return index_of(corpus, tmp_path / "index", A_SHARD_A_FILE, *overrides, **options)

    return run


def behaviour(index):
    stages = retrieval_stages(load_settings(), index)
    return stages[0].fingerprint, through(stages, *CLAIMS)


def stopping_after(count):
    def mapper(worker, items):
        yield from map(worker, items[:count])
        raise OSError(errno.ENOSPC, "No space left on device")

    return mapper


@pytest.mark.parametrize(("few", "segments"), [(4, 4), (3, 2)])
def test_an_index_depends_on_its_documents_alone(build, tmp_path, monkeypatch, few, segments):
    backwards = write_pages(tmp_path / "one.jsonl", dict(reversed(PAGES.items())))
    single = index_of(backwards, tmp_path / "single")
    monkeypatch.setattr(workflow, "_FEW_SHARDS", few)
    sharded = build()
    assert (sharded.generation.pages, sharded.generation.sentences, sharded.shards_built) == (
        13,
        16,
        4,
    )
    assert len(list((sharded.index.path / "lucene").glob("*.si"))) == segments
    assert behaviour(sharded.index) == behaviour(single.index)


def test_an_unchanged_corpus_needs_no_actor(build):
    build()
    again = build(mapper=None)
    assert (again.generation.number, again.shards_built, again.changes) == (1, 0, (0, 0, 0))


def test_an_update_reads_what_changed_and_equals_a_fresh_build(build, corpus, tmp_path):
    build()
    pages = dict(list(PAGES.items())[1::4])
    del pages["The_Beatles"]
    write_pages(corpus / "1.jsonl", pages | {"Lil_Wayne": ["He sings ."], "Chess": ["A game ."]})
    updated = build(update=True)
    assert (updated.generation.number, updated.shards_built, updated.shards_reused) == (2, 1, 3)
    assert updated.changes == (1, 1, 1)
    assert behaviour(updated.index) == behaviour(index_of(corpus, tmp_path / "fresh").index)


def test_a_failed_rebuild_leaves_the_old_index_and_then_resumes(build, corpus):
    before = behaviour(build().index)
    write_pages(corpus / "4.jsonl", {"Chess": ["A game ."]})
    with pytest.raises(OSError, match="No space"):
        build(mapper=stopping_after(3))
    assert behaviour(Location.of(corpus.parent / "index")) == before
    finished = build()
    assert (finished.shards_built, finished.shards_reused, finished.generation.pages) == (2, 3, 14)


def test_a_truncated_shard_is_built_again(build, tmp_path):
    with pytest.raises(OSError, match="No space"):
        build(mapper=stopping_after(2))
    with pytest.raises(InputError, match="not finished"):
        Generation.open(Location.of(tmp_path / "index"))
    os.truncate(next((tmp_path / "index" / "shards").glob("*/*.fdt")), 9)
    assert build().shards_reused == 1


def test_a_running_job_keeps_its_generation(build, corpus):
    stages = retrieval_stages(load_settings(), build().index)
    for number in range(2):
        write_pages(corpus / "4.jsonl", {"Chess": [f"A game for {number} ."]})
        build(update=True)
    assert through(stages, "Chess")[0]["pages"] == []
    write_pages(corpus / "4.jsonl", {"Go": ["A game ."]})
    index = build("index.keep_hours=0", update=True).index
    assert [folder.name[:4] for folder in (index / "generations").children()] == ["0003", "0004"]


@pytest.mark.parametrize("pattern", ["*.tim", "*.fdt", "names.npy"])
@pytest.mark.parametrize("harm", ["flip", "truncate", "delete"])
def test_damage_is_reported_and_then_repaired(tmp_path, pattern, harm):
    corpus = write_pages(tmp_path / "wiki.jsonl", PAGES)
    index = index_of(corpus, tmp_path / "index").index
    before = behaviour(index)
    file = next((index.path / "lucene").glob(pattern))
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.unlink()
    if harm != "delete":
        file.write_bytes(content if harm == "flip" else content[:20])
    with pytest.raises(DreamError, match=rf"{file.name} is .*dream index"):
        behaviour(index)
    assert behaviour(index_of(corpus, index, update=True).index) == before


def test_a_newer_format_and_others_files_are_refused_untouched(build, corpus):
    manifest = build().index / "manifest.json"
    manifest.write_json(manifest.read_json() | {"format": 2})
    before = snapshot(corpus.parent)
    with pytest.raises(InputError, match="upgrade"):
        Generation.open(manifest.parent)
    with pytest.raises(InputError, match="upgrade"):
        build()
    with pytest.raises(InputError, match="holds other files"):
        index_of(corpus, corpus)
    with pytest.raises(InputError, match="inside the corpus"):
        index_of(corpus, corpus / "index")
    (link := corpus.parent / "link").symlink_to(corpus)
    with pytest.raises(InputError, match="inside the corpus"):
        index_of(corpus, link / "index")
    link.unlink()
    assert snapshot(corpus.parent) == before


def test_the_last_join_merges_no_segments(tmp_path, monkeypatch):
    for number, (page, lines) in enumerate(PAGES.items()):
        write_pages(tmp_path / "corpus" / f"{number}.jsonl", {page: lines})
    monkeypatch.setattr(workflow, "_SEGMENT_BYTES", 1)
    index = index_of(tmp_path / "corpus", tmp_path / "index", A_SHARD_A_FILE).index
    assert len(list((index.path / "lucene").glob("*.si"))) == len(PAGES) > 10


@pytest.mark.parametrize("update", [False, True])
def test_most_documents_go_only_when_told_and_can_be_restored(build, corpus, update, capsys):
    index = build().index
    restore = ["index", "--index", str(index), "--restore"]
    assert main(restore) == 2 and "no earlier generation" in capsys.readouterr().err
    whole = behaviour(index)
    for number in (1, 2, 3):
        (corpus / f"{number}.jsonl").unlink()
    with pytest.raises(InputError, match=r"would lose 9 of the 13 documents.*--replace"):
        build(update=update)
    assert behaviour(index) == whole
    assert build("index.keep_hours=0", update=update, replace=True).changes == (0, 0, 9)
    emptied = behaviour(index)
    for expected in (whole, emptied, whole):
        assert main([*restore, "--set=index.keep_hours=0"]) == 0
        assert behaviour(index) == expected
    assert build(update=update, replace=True).generation.number == 3


def test_most_files_are_missed_though_one_holds_most_documents(build, corpus):
    write_pages(corpus / "large.jsonl", {f"Page_{n}": ["A page ."] for n in range(30)})
    build()
    for number in range(4):
        (corpus / f"{number}.jsonl").unlink()
    with pytest.raises(InputError, match="would lose 13 of the 43"):
        build(update=True)


@pytest.fixture
def twins(tmp_path, monkeypatch):
    """Two corpora whose files agree in name, size and time."""
    monkeypatch.chdir(tmp_path)
    for client, days in (("acme", 30), ("globex", 60)):
        (file := tmp_path / client / "docs" / "terms.txt").parent.mkdir(parents=True)
        file.write_text(f"Notice is {days} days.")
        os.utime(file, (0, 0))

    def notice():
        stages = retrieval_stages(load_settings(), Location.of("indexes/docs"))
        return through(stages, "Notice")[0]["candidates"][0]["text"].split()[2]

    return notice


@pytest.mark.parametrize("flags", [[], ["--update"]])
def test_another_corpus_of_the_same_name_is_taken_only_when_told(twins, flags, without_ray, capsys):
    assert main(["index", "acme/docs"]) == 0
    before = snapshot("indexes")
    assert main(["index", "globex/docs", *flags]) == 2
    assert "acme/docs, and is left as it is" in capsys.readouterr().err
    assert snapshot("indexes") == before
    assert main(["index", "globex/docs", "--replace", *flags]) == 0 and twins() == "60"
    assert main(["index", "acme/docs", "--restore"]) == 0 and twins() == "30"


def test_a_corpus_may_move_but_another_does_not_pass_for_it(twins):
    with pytest.raises(OSError, match="No space"):
        index_of("globex/docs", "indexes/docs", mapper=stopping_after(1))
    index_of("acme/docs", "indexes/docs")
    shutil.move("acme", "moved")
    with pytest.raises(InputError, match="would lose 1 of the 1 documents"):
        index_of("globex/docs", "indexes/docs", update=True)
    assert index_of("moved/docs", "indexes/docs", update=True).changes == (0, 0, 0)
    assert twins() == "30"


def test_what_dream_wrote_is_never_evidence(build, corpus, tmp_path):
    before = behaviour(build().index)
    run = made_run(corpus / "runs" / "june", [verdict("1")])
    assert main(["report", str(corpus / "runs" / "june")]) == 0
    shutil.copy(run.location.path / "report.html", corpus / "copied.html")
    with replacing(Location.of(corpus / "export.csv")) as stream:
        stream.write(b"id,text\n1,Chess is a game.\n")
    shutil.copytree(tmp_path / "index", corpus / "old index")
    built = build(update=True)
    assert behaviour(built.index) == before
    skipped = read_jsonl(built.generation.skipped_file.path)
    assert [Path(row["file"]).name for row in skipped] == ["copied.html", "export.csv"]
    (corpus / "manifest.json").write_text('{"kind": "run", "text": "The cargo is tea."}')
    assert build(update=True).changes == (1, 0, 0)


def test_bad_rows_and_repeated_ids_are_listed(build, corpus):
    file = write_pages(corpus / "4.jsonl", {"NaN": ["A flat bread ."], "Empty": [""]})
    file.write_text(file.read_text() + "{broken\n")
    summary = build()
    reasons = [row["reason"] for row in read_jsonl(summary.generation.skipped_file.path)]
    assert (summary.generation.pages, summary.generation.skipped, len(reasons)) == (13, 3, 3)
    assert "'NaN' repeats" in reasons[0]
    [found] = through(retrieval_stages(load_settings(), summary.index), "NaN")
    assert [c["text"] for c in found["candidates"]] == ["It is a value that is not a number."]


def test_a_corpus_without_documents_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"no usable document.*no text"):
        index_of(write_pages(tmp_path / "wiki.jsonl", {"Empty": [""]}), tmp_path / "index")


def test_anserinis_own_searcher_reads_it(build):
    folder = str(build().index / "lucene")
    from pyserini.pyclass import autoclass

    hits = autoclass("io.anserini.search.SimpleSearcher")(folder).search("rock bands")
    assert [hit.docid for hit in hits] == ["Savages_-LRB-band-RRB-"]


@pytest.mark.reference  # importing it takes longer than all the other tests here
def test_stock_pyserini_searches_it(build):
    program = (
        "import sys; from pyserini.search.lucene import LuceneSearcher;"
        "searcher = LuceneSearcher(sys.argv[1]);"
        "print(searcher.doc(searcher.search('rock bands')[0].docid).raw())"
    )
    environment = os.environ | {"JAVA_HOME": str(java_home()), "OPENAI_API_KEY": "unused"}
    command = [sys.executable, "-c", program, str(build().index / "lucene")]
    output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert json.loads(output.splitlines()[-1])["title"] == "Savages (band)"


def test_a_killed_build_resumes_on_ray(corpus, tmp_path, cluster, capsys):
    arguments = ["index", str(corpus), "--index", str(tmp_path / "index"), "--set", A_SHARD_A_FILE]
    driver = subprocess.Popen([sys.executable, "-m", "dream", *arguments, "--set=engine.cpus=1"])

    def markers():
        files = Path(tmp_path / "index" / "shards").glob("*.json")
        return {file: file.stat().st_mtime_ns for file in files}

    wait_until(lambda: markers() or driver.poll() is not None)
    kill_tree(driver)
    committed = markers()
    assert main(arguments) == 0
    assert f"{len(committed)} reused" in capsys.readouterr().out
    assert committed and committed.items() <= markers().items()
    fresh = index_of(corpus, tmp_path / "fresh")
    assert behaviour(Location.of(tmp_path / "index")) == behaviour(fresh.index)
