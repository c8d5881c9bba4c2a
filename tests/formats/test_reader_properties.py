"""Any bytes give rows, rejects or a clear error, and no row goes missing."""

import json
import pickle
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.config.inputs import ClaimSettings, DocumentSettings
from dream.errors import InputError
from dream.formats.claim import Claim
from dream.formats.claims import read_claims
from dream.formats.corpus import corpus_parts
from dream.formats.document import Document
from dream.formats.fever import sentences
from dream.formats.passthrough import ExtraColumns
from tests.formats.claim_files import delimited, every_form, json_lines
from tests.formats.rich_files import at, documents, pdf, superscript, wiki_dump
from tests.formats.test_corpus import word_document

FORMS = every_form()
NAMES = [
    *(f"claims.{ending}" for ending in ("jsonl", "json", "csv", "tsv", "parquet", "xlsx", "zip")),
    *(f"claims.csv.{ending}" for ending in ("gz", "bz2", "xz", "zst")),
    "utf-16-claims.csv",
    "bare.txt",
]
SYNTAX = st.sampled_from([b'"', b",", b"\n", b"\r", b"\0", b"[", b"{", b"\\ud800", b"\\udc00"])
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(0, 3))):
        cut = draw(st.integers(0, len(content)))
        patch = draw(st.binary(max_size=4) | SYNTAX)
        content = (
            content[:cut] + patch + content[cut + draw(st.sampled_from([0, len(patch), 10**6])) :]
        )
    return content


def store(claims):
    """What the engine does with claims must never fail."""
    pa.array([text for c in claims for text in (str(c.id), c.text, c.context)], pa.string())
    extras, columns = [claim.extra for claim in claims], ExtraColumns(["claim"])
    for extra in extras:
        columns.observe([extra])
    table = pickle.loads(pickle.dumps(columns)).table(extras)
    pq.write_table(table, pa.BufferOutputStream())
    assert table.num_rows == len(claims)


@pytest.mark.parametrize("name", NAMES)
@given(data=st.data())
def test_any_bytes_give_rows_or_a_clear_error(folder, name, data):
    path = folder / name
    path.write_bytes(data.draw(damaged(FORMS[name]) | st.binary(max_size=50)))
    try:
        items = list(read_claims(str(path), ClaimSettings()))
    except InputError as error:
        assert name in str(error)
        assert "\n" not in str(error)
    else:
        store([item for item in items if isinstance(item, Claim)])
    with suppress(InputError):
        for part in corpus_parts(str(path), DocumentSettings(text_column="claim", part_size=500)):
            for found in part.read():
                assert sentences(found) if isinstance(found, Document) else found.reason


RICH = {
    "a.docx": word_document(),
    "a.pdf": pdf(at(700, superscript("It is 10", "2", " m"), "long-", "er.")).encode(),
    "a.html": b"<style>b{display:none}</style><table><tr><th>A<td rowspan=2>1<sup>2</table>",
    "a.md": b"---\ntitle: A\n---\n|a|b|\n|-|-|\n|~~c~~|d<br>|",
    "a.xml": wiki_dump({"A": "{{convert|1|m}} [[B|c]]\n{|\n|a||b\n|}"}),
    "a.xml.bz2": wiki_dump({"A": "One.", "B": "Two."}, 1),
}


@pytest.mark.parametrize("name", RICH)
@given(data=st.data())
def test_a_damaged_document_is_read_or_skipped(folder, name, data):
    (path := folder / name).write_bytes(data.draw(damaged(RICH[name])))
    for found in documents(path, part_size=500):
        assert sentences(found) if isinstance(found, Document) else found.reason


@given(
    st.lists(
        st.dictionaries(
            st.sampled_from(["id", "claim", "label", "evidence", "context", "x"]), JSON_VALUES
        )
    )
)
def test_claims_and_rejects_add_up_to_the_rows_of_jsonl(folder, rows):
    rows = [{"claim": "A."}, *rows]
    (path := folder / "sum.jsonl").write_text("\n".join(map(json.dumps, rows)))
    items = list(read_claims(str(path), ClaimSettings()))
    assert [item.row for item in items] == list(range(1, len(rows) + 1))
    claims = [item for item in items if isinstance(item, Claim)]
    assert len({str(claim.id) for claim in claims}) == len(claims)
    store(claims)


@given(st.lists(st.text('ab ,;"\t\né', max_size=8), min_size=1), st.sampled_from(",;\t"))
def test_every_row_of_a_csv_comes_back_as_written(folder, texts, delimiter):
    rows = [["id", "claim"], *enumerate(texts)]
    (path := folder / "sum.csv").write_text(delimited(rows, delimiter=delimiter))
    items = list(read_claims(str(path), ClaimSettings()))
    assert [item.id for item in items] == [str(number) for number in range(len(texts))]
    assert [item.text if isinstance(item, Claim) else "" for item in items] == [
        text.strip() for text in texts
    ]


@given(st.lists(st.text("aé .", max_size=60), min_size=1, max_size=12), st.integers(1, 200))
def test_parts_hold_each_document_once_wherever_they_are_cut(folder, texts, part_size):
    rows = [{"id": number, "text": text} for number, text in enumerate(texts)]
    (path := folder / "cut.jsonl").write_text(json_lines(rows))

    def read(**settings):
        parts = corpus_parts(str(path), DocumentSettings(max_document_size=70, **settings))
        return [found for part in parts for found in part.read()]

    assert len(read()) == len(rows)
    assert read(part_size=part_size) == read()
