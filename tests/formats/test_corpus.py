import gzip
import io
import pickle
import re
import sys
from pathlib import Path

import docx
import pyarrow as pa
import pytest

from dream.config.inputs import ClaimSettings, DocumentSettings
from dream.errors import InputError
from dream.formats.claims import read_claims
from dream.formats.corpus import corpus_parts
from dream.formats.document import Document, Skipped
from dream.formats.fever import sentences
from tests.formats.claim_files import delimited, json_lines, parquet, zipped
from tests.formats.rich_files import at, pdf

TEXT = "Vienna is a city. It lies on the Danube."
SENTENCES = ["Vienna is a city.", "It lies on the Danube."]
PAGES = [
    {"id": "", "text": "", "lines": ""},
    {"id": "Up_-LRB-film-RRB-", "text": "Up is a film .", "lines": "0\tUp is a film .\n1\t"},
    {"id": "Empty", "text": "", "lines": ""},
]


def parts(source, **settings):
    return corpus_parts(str(source), DocumentSettings(**settings))


def read(source, **settings):
    copies = pickle.loads(pickle.dumps(parts(source, **settings)))
    return [found for part in copies for found in part.read()]


def outline(document):
    return document.id, document.title, document.source, [s.text for s in sentences(document)]


def word_document():
    document, stream = docx.Document(), io.BytesIO()
    document.add_heading("Vienna", 0)
    document.add_paragraph(SENTENCES[0])
    document.add_table(1, 1).cell(0, 0).text = SENTENCES[1]
    document.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("packed", [False, True])
def test_a_fever_dump_is_passed_on_untouched(save, tmp_path, packed):
    members = {"wiki-pages/wiki-001.jsonl": json_lines(PAGES), "__MACOSX/._wiki-001.jsonl": "x"}
    members["license.html"] = "<p>These pages may be shared."
    for name, content in members.items():
        save(f"dump/{name}", content)
    no_id, page, empty = read(save("dump.zip", zipped(members)) if packed else tmp_path / "dump")
    assert page == Document("Up_-LRB-film-RRB-", "Up (film)", PAGES[1]["lines"], None, True)
    assert (no_id.row, no_id.reason, empty.row) == (1, "it has no id", 3)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"id": "12", "url": "u", "title": "Vienna", "text": TEXT}, ("12", "Vienna", "u")),
        ({"id": 3, "contents": TEXT}, ("3", "", None)),
        ({"_id": "d", "title": "V", "text": TEXT, "metadata": {"url": "u"}}, ("d", "V", "u")),
        ({"Title": "Vienna", "Body": TEXT, "lines": 2}, ("Vienna", "Vienna", None)),
    ],
    ids=["wikipedia", "pyserini", "beir", "own"],
)
@pytest.mark.parametrize("name", ["d.jsonl", "d.jsonl.gz", "d.parquet"])
def test_the_usual_layouts_of_rows(save, row, expected, name):
    lines = json_lines([row]).encode()
    content = {"d.jsonl": lines, "d.jsonl.gz": gzip.compress(lines)}.get(name)
    (document,) = read(save(name, content or parquet(pa.Table.from_pylist([row]))))
    assert outline(document) == (*expected[:2], expected[2] or name, SENTENCES)


@pytest.mark.parametrize("name", ["d.jsonl", "d.parquet"])
def test_a_page_in_fevers_layout_keeps_its_url(save, name):
    rows = [PAGES[1] | {"url": "https://example.org/up"}]
    content = json_lines(rows) if name == "d.jsonl" else parquet(pa.Table.from_pylist(rows))
    (page,) = read(save(name, content))
    assert (page.source, page.escaped) == ("https://example.org/up", True)


def test_accents_are_composed_and_invisible_characters_dropped(save):
    row = {"title": "Sa\u0303o\0", "text": "\x1b[32mSa\u0303o is b\u00adig.\x1b[0m"}
    (document,) = read(save("d.jsonl", json_lines([row])))
    assert outline(document) == ("São", "São", "d.jsonl", ["São is big."])


def test_passages_that_share_a_title_get_ids_of_their_own(save):
    found = read(save("d.csv", delimited([["title", "text"], ["A", "One."], ["A", "Two."]])))
    assert len({document.id for document in found}) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Vienna.txt", TEXT.encode("utf-16")),
        ("Vienna.txt.gz", gzip.compress(TEXT.encode())),
        ("a.md", "# Vienna\n\n**Vienna** is a\n[city](http://x).\n\n- It lies on the `Danube`.\n"),
        ("a.md", f"---\ntitle: 'Vienna'\ntags: x\n---\n{TEXT}"),
        (
            "a.html",
            "<title>Vienna | Site</title><script>x()</script><nav>Home</nav><h1>Vienna</h1>"
            "<p>Vienna is a\n<b>city</b>.</p><ul><li>It&nbsp;lies on the Danube.<!-- no --></ul>",
        ),
        ("Vienna.pdf", pdf(at(700, "Vienna is a city. It lies on", "the Danube."))),
        ("a.docx", word_document()),
    ],
    ids=range(7),
)
def test_a_file_of_prose_is_one_document(save, tmp_path, name, content):
    save(f"docs/europe/{name}", content)
    (document,) = read(tmp_path / "docs")
    assert outline(document) == (f"europe/{name}", "Vienna", f"europe/{name}", SENTENCES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.md", "| Country | Days |\n|---|---|\n| France | 11 |"),
        (
            "t.html",
            "<table><tr><th>Country</th><th>Days</th></tr><tr><td>France</td><td>11</table>",
        ),
    ],
)
def test_a_row_of_a_table_carries_its_header(save, name, content):
    assert outline(read(save(name, content))[0])[3] == ["Country: France; Days: 11"]


def test_what_is_skipped_is_listed_with_its_reason(save, tmp_path):
    reasons = {
        "big.txt": ("x" * 2000, "max_document_size"),
        "bomb.txt.gz": (gzip.compress(b"x" * 100_000), "max_document_size"),
        "binary.txt": (bytes(range(1, 9)) + bytes(99), "not text"),
        "broken.docx": ("x", "damaged"),
        "broken.pdf": ("x", "not a readable PDF"),
        "broken.zip": ("x", "damaged zip"),
        "empty.jsonl": ("", "no rows"),
        "empty.md": ("", "no text"),
        "other.csv": ("a,b\n1," + "word " * 40, "documents.text_column"),
        "photo.png": ("x", "files are read"),
        "rows.jsonl": ('{"text": "A."}\n{"text": ', "broken JSON"),
        "scan.pdf": (pdf(""), "OCR"),
    }
    for name, (content, _) in reasons.items():
        save(f"docs/{name}", content)
    found = read(tmp_path / "docs", max_document_size=1000)
    skipped = {s.file.rpartition("/")[2]: s.reason for s in found if isinstance(s, Skipped)}
    assert len(found) == len(reasons) + 1
    assert {name: why for name, why in skipped.items() if reasons[name][1] not in why} == {}
    assert skipped.keys() == reasons.keys()


def test_a_missing_extra_is_named(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    monkeypatch.delitem(sys.modules, "dream.formats.prose.pdf", raising=False)
    assert "pip install pypdfium2" in read(save("a.pdf", pdf(at(700, "A."))))[0].reason


def test_a_folder_with_no_documents_is_refused(save, tmp_path):
    save("docs/photo.png", "x")
    with pytest.raises(InputError, match="no documents were found"):
        parts(tmp_path / "docs")


def test_parquet_is_cut_at_row_groups(save):
    table = pa.table(
        {"id": range(50), "text": [f"Number {n}." if n != 33 else "" for n in range(50)]}
    )
    path = save("d.parquet", parquet(table, row_group_size=10))
    assert len(parts(path, part_size=100)) == 5
    assert read(path, part_size=100) == read(path)
    assert read(path)[33] == Skipped(path, 34, "it has no text")


def test_a_changed_file_changes_few_fingerprints(save, tmp_path):
    def fingerprints(**settings):
        return {part.fingerprint for part in parts(tmp_path, part_size=80_000, **settings)}

    for number in range(200):
        save(f"{number:03}.txt", TEXT)
    before = fingerprints()
    assert len(before) > 10
    assert fingerprints() == before
    assert fingerprints(encoding="latin-1").isdisjoint(before)
    save("100.txt", "Changed.")
    assert len(fingerprints() - before) == 1
    save("050-new.txt", TEXT)
    assert len(fingerprints() - before) <= 4


def test_the_public_corpora_are_read_whole(data):
    assert len(read(data / "fever-mini" / "wiki-pages")) == 11_442
    documents = read(data / "own-corpus" / "documents.jsonl")
    assert len({document.id for document in documents}) == 209


def test_linked_folders_are_followed_and_each_is_read_once(save, tmp_path):
    for name in ("docs/v2/a.txt", "docs/.store/b.txt", "shelf/c.txt", "beside.txt"):
        save(name, TEXT)
    links = {"docs/latest": "v2", "docs/kept": ".store", "docs/shelf": "../shelf"}
    links |= {"docs/v2/up": "../..", "shelf/back": "../docs", "docs/self": "self"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    assert [d.id for d in read(tmp_path / "docs")] == ["kept/b.txt", "shelf/c.txt", "v2/a.txt"]
    assert len(list(read_claims(str(tmp_path / "docs"), ClaimSettings()))) == 3


def test_nothing_advises_installing_another_package_of_our_name():
    root = Path(__file__).parents[2]
    files = [*root.glob("dream/**/*.py"), *root.glob("docs/*.md"), root / "README.md"]
    advice = re.compile(r"\bdream\[|pip install\W+dream\b")
    assert [file.name for file in files if advice.search(file.read_text())] == []
