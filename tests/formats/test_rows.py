"""Rows that a careless reader loses or misreads without a word."""

import json
import random
import tracemalloc

import pyarrow as pa
import pytest

from dream.errors import InputError
from dream.formats.claim import Claim
from dream.formats.files import MAX_NESTING
from tests.formats.claim_files import delimited, json_lines, parquet, workbook
from tests.formats.rich_files import documents, texts
from tests.formats.test_claims import outline, read

ROWS = [["7", "The kiln is hot.", "SUPPORTS"], ["8", "Ash, not salt, is used.", "NOT ENOUGH INFO"]]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", ["c.tsv", "c.csv", "bare.txt", "c.jsonl", "c.json", "c.parquet"])
def test_no_row_is_lost_without_a_reject(save, name, seed):
    chance = random.Random(seed)
    faults = ['"{}', '{} by 6"', '"{}" it says', '{} "so', ""]
    typed = [
        chance.choice(faults if n and chance.random() < 0.4 else ["{}"]).format(f"Kiln {n} is hot")
        for n in range(25)
    ]
    rows = [{"id": str(n), "claim": text, "label": "true"} for n, text in enumerate(typed)]
    lines = [list(row.values()) for row in rows]
    if seed % 2:
        lines = [[text, label, number] for number, text, label in lines]
    header = ["claim", "label", "id"] if seed % 2 else list(rows[0])
    content = {
        "c.tsv": "\n".join(map("\t".join, [header, *lines])),
        "c.csv": "\n".join(map(",".join, [header, *lines])),
        "bare.txt": "\n".join(map("\t".join, lines)),
        "c.jsonl": json_lines(rows),
        "c.json": json.dumps({"text": "A note.", "first": rows[:seed], "second": rows[seed:]}),
        "c.parquet": parquet(pa.Table.from_pylist(rows), row_group_size=seed + 1),
    }
    items = read(save(name, content[name]))
    assert len(items) == len(typed)
    for item, text in zip(items, typed, strict=True):
        assert isinstance(item, Claim) or not text or '"' in text
        assert not isinstance(item, Claim) or item.text.strip('"') == text.strip('"')


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_quoted_cell_may_hold_lines_that_look_like_rows(save, delimiter):
    note = "It is old\nIt has 1,000 tiles"
    rows = [["claim", "note"], ["The kiln is big.", note]]
    [claim] = read(save("c.csv", delimited(rows, delimiter=delimiter)))
    assert claim.extra == {"note": note}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.tsv", delimited(ROWS, delimiter="\t")),
        ("c.txt", delimited(ROWS, delimiter="\t")),
        ("c.csv", delimited(ROWS)),
        ("c.xlsx", workbook(a=ROWS)),
    ],
    ids=range(4),
)
def test_a_table_with_no_header_keeps_its_first_row(save, name, content, caplog):
    assert [[c.id, c.text, c.label] for c in read(save(name, content))] == ROWS
    assert "no header" in caplog.text


def test_two_columns_of_text_and_no_header_need_the_flag(save):
    path = save("c.tsv", "1\tThe kiln is hot.\tIt glows at night.\n")
    with pytest.raises(InputError, match="column_2 or column_3 with --claim-column"):
        read(path)
    [claim] = read(path, claim_column="column_2", evidence_column="column_3")
    assert (claim.text, claim.given_evidence) == ("The kiln is hot.", "It glows at night.")


def test_documents_with_no_header(save):
    [page] = documents(save("d.tsv", "D1\thttps://a.example\tKilns\tThey are hot. Most are old."))
    assert (page.id, page.source, page.title) == ("D1", "https://a.example", "Kilns")
    assert texts(page) == ["They are hot.", "Most are old."]


@pytest.mark.parametrize(
    "wrapped",
    [
        {"text": "A long note on the rows below.", "items": [{"text": "A."}, {"text": "B."}]},
        {"notes": [{"text": "x" * 200_000}], "result": {"rows": [{"text": "A."}, {"text": "B."}]}},
        {"train": [{"text": "A."}], "test": [{"text": "B."}]},
        {"text": "A long note.", "checked": [{"text": "A."}, {"text": "B."}]},
        {"text": {"0": "A.", "1": "B."}, "n": {"0": 1, "1": 2}},
        {"x": {"text": "A."}, "y": {"text": "B."}},
    ],
    ids=range(6),
)
def test_the_rows_of_a_json_object_are_found(save, wrapped):
    path = save("c.json", json.dumps(wrapped))
    assert [claim.text for claim in read(path)] == ["A.", "B."]
    assert [texts(document) for document in documents(path)] == [["A."], ["B."]]


def test_columns_of_json_keep_their_labels(save):
    path = save("c.json", json.dumps({"claim": ["A.", "B."], "label": [True, False]}))
    assert [claim.label for claim in read(path)] == ["SUPPORTS", "REFUTES"]


def test_a_list_that_is_left_out_is_named(save, caplog):
    path = save("c.json", json.dumps({"old": [{"text": "A."}], "new": [{"claim": "B."}]}))
    assert outline(read(path)) == [(1, "B.")]
    assert "'old' was left out; --set claims.sheet" in caplog.text


def test_one_list_of_several_can_be_chosen(save):
    path = save("c.json", json.dumps({"train": [{"claim": "A."}], "test": [{"claim": "B."}]}))
    assert outline(read(path, sheet="test")) == [(1, "B.")]


REVIEWS = [
    {"claimReviewed": "A.", "text": "Our review.", "reviewRating": {"alternateName": "False."}},
    {"claimReviewed": "B.", "reviewRating": {"ratingValue": "4", "bestRating": 4}},
]


@pytest.mark.parametrize(
    "content",
    [
        json_lines(REVIEWS),
        json.dumps(
            {"@context": "https://schema.org", "@graph": [{"@type": "Organization"}, *REVIEWS]}
        ),
        json.dumps({"dataFeedElement": [{"item": [review]} for review in REVIEWS]}),
        json.dumps(
            {
                "claims": [
                    {"text": text, "claimReview": [{"textualRating": rating}]}
                    for text, rating in (("A.", "False"), ("B.", "Correct"))
                ]
            }
        ),
    ],
    ids=range(4),
)
def test_fact_checks_give_claims_and_labels(save, content):
    claims = read(save("c.jsonld", content))
    assert [(c.text, c.label) for c in claims] == [("A.", "REFUTES"), ("B.", "SUPPORTS")]


@pytest.mark.parametrize("name", ["c.json", "c.jsonl"])
def test_nesting_has_one_limit(save, name):
    depths = (MAX_NESTING, MAX_NESTING + 1, 600)
    rows = [f'{{"claim": "A.", "x": {"[" * n}{"]" * n}}}' for n in depths]
    items = read(save(name, f"[{','.join(rows)}]" if name == "c.json" else "\n".join(rows)))
    assert outline(items) == [(1, "A."), (2, None), (3, None)]
    assert all(f"over {MAX_NESTING} deep" in item.reason for item in items[1:])


def test_bottomless_json_is_refused_at_once(save):
    with pytest.raises(InputError, match="deep"):
        read(save("c.json", '{"claim": "A.", "x": ' + "[" * 1_000_000))


@pytest.mark.parametrize("in_a_list", [False, True])
def test_rows_of_parquet_that_share_a_cell_are_decoded_a_few_at_a_time(save, in_a_list):
    shared = pa.DictionaryArray.from_arrays([0] + [1] * 99, ["short", "x" * 1_100_000])
    column = pa.ListArray.from_arrays(range(101), shared) if in_a_list else shared
    table = pa.table({"claim": ["A."] * 100, "document": column})
    path = save("c.parquet", parquet(table, store_schema=False))
    tracemalloc.start()
    items = read(path, max_row_length=1_000_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [isinstance(item, Claim) for item in items] == [True] + [False] * 99
    assert peak < 30_000_000
