import gzip
import io
import json
import tracemalloc

import openpyxl
import pytest

from dream.config.inputs import ClaimSettings
from dream.errors import InputError
from dream.formats.claim import Claim, Reject
from dream.formats.claims import read_claims
from tests.formats.claim_files import CLAIMS, ROWS, every_form, json_lines, workbook

FORMS = every_form()


def read(source, **settings):
    return list(read_claims(str(source), ClaimSettings(**settings)))


def outline(items):
    return [(item.row, item.text if isinstance(item, Claim) else None) for item in items]


@pytest.mark.parametrize("name", FORMS)
def test_twenty_claims_read_the_same_in_every_form(save, name):
    claims = read(save(name, FORMS[name]))
    if "bare" in name:
        reference = read(save("reference.jsonl", json_lines({"claim": c} for c in CLAIMS)))
        assert [(c.id, c.text) for c in claims] == [(c.id, c.text) for c in reference]
        assert [c.text for c in claims] == CLAIMS
    else:
        assert [[c.id, c.text, c.label] for c in claims] == ROWS
        assert all(len(c.extra) == 1 for c in claims)


def test_folders_and_globs_are_read_in_order_of_name(save, tmp_path, caplog):
    save("in/b/2.csv", "claim\nSecond.")
    save("in/a.jsonl", '{"claim": "First."}')
    save("in/README.txt", "About these files.")
    save("in/.hidden.csv", "claim\nHidden.")
    save("in/~$open.xlsx", "lock")
    assert [c.text for c in read(tmp_path / "in")] == ["First.", "Second."]
    assert "README.txt" in caplog.text
    assert [c.text for c in read(tmp_path / "in/**/*.csv")] == ["Second."]


def test_a_name_with_brackets_is_not_a_glob(save):
    assert read(save("claims [1].txt", "One."))[0].text == "One."


def test_columns_are_found_by_usual_name_or_by_setting(save):
    path = save("c.csv", "Claim ID,Text,Statement,Gold Label,Context,Notes\n1,t,s,true,c,n")
    (claim,) = read(path)
    assert (claim.id, claim.text, claim.label, claim.context) == ("1", "s", "SUPPORTS", "c")
    assert claim.extra == {"Text": "t", "Gold Label": "true", "Context": "c", "Notes": "n"}
    (claim,) = read(path, claim_column="notes", evidence_column="TEXT", label_column="")
    assert (claim.text, claim.given_evidence, claim.label) == ("n", "t", None)


def test_a_row_without_the_files_claim_column_does_not_borrow_another(save):
    items = read(save("c.jsonl", '{"claim": "A.", "text": "x"}\n{"text": "y"}\n{"Claim": "B."}'))
    assert outline(items) == [(1, "A."), (2, None), (3, "B.")]


@pytest.mark.parametrize(
    "document",
    [
        [{"evidence": [{"text": "E."}], "sentence": ["E."], "claim": "A."}],
        {"text": "About.", "claims": [{"evidence": [{"text": "E."}], "claim": "A."}]},
        {"rows": [{"evidence": [{"text": "E."}], "claim": "A."}]},
        {"evidence": [{"text": "E."}], "claim": "A."},
    ],
)
def test_text_nested_in_json_is_not_taken_for_the_claim(save, document):
    assert outline(read(save("c.json", json.dumps(document)))) == [(1, "A.")]


def test_spaces_after_the_separator_are_data_unless_the_header_has_them(save):
    assert read(save("a.csv", "claim,note\nA., x"))[0].extra == {"note": " x"}
    assert read(save("b.csv", 'id, claim\n1, "A, b."'))[0].text == "A, b."


def test_ids_stay_as_typed(save):
    rows = [{"id": each, "claim": "A."} for each in (7, "007", 0, 8.0, 2**70, "x ")]
    ids = [claim.id for claim in read(save("c.jsonl", json_lines(rows)))]
    assert repr(ids) == repr([7, "007", 0, 8, 2**70, "x "])


def test_a_number_shown_with_leading_zeros_keeps_them(save):
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=[["id", "claim"], [7, "A."], [8, "B."]])))
    book.active["A2"].number_format = "000"
    book.save(path := save("c.xlsx", ""))
    assert [claim.id for claim in read(path)] == ["007", 8]


def test_made_ids_survive_shuffling_appending_and_gold_columns(save):
    before = read(save("a.txt", "A.\nB.\nA.\nA."))
    after = read(save("b.csv", "claim,label\nNew.,true\nB.,false\nA.,true\nA.,\nA.,"))
    assert len({claim.id for claim in before}) == 4
    assert {(c.id, c.text) for c in before} < {(c.id, c.text) for c in after}


def test_a_repeated_id_names_the_first_row(save, tmp_path):
    first = save("in/a.csv", "id,claim\n1,A.\n1,B.")
    save("in/b.jsonl", '{"id": 1, "claim": "C."}')
    claim, same_file, other_file = read(tmp_path / "in")
    assert claim.text == "A."
    assert "repeated: row 2 has" in same_file.reason
    assert f"{first}, row 2" in other_file.reason
    assert [c.text for c in read(tmp_path / "in", id_column="")] == ["A.", "B.", "C."]


def test_labels_and_gold_evidence(save):
    rows = [
        {"label": "Supported", "evidence": [[[1, 2, "A", 0], [1, 2, "B", 3]], [[3, 4, "C", 1]]]},
        {"label": "NEI", "evidence": [[[5, None, None, None]]]},
        {"label": False, "evidence": '[[[null, null, "A", 2]]]'},
        {"label": "half true", "evidence": "Some text."},
    ]
    claims = read(save("c.jsonl", json_lines({"claim": "A.", **row} for row in rows)))
    assert [(c.label, c.gold_evidence) for c in claims] == [
        ("SUPPORTS", [[("A", 0), ("B", 3)], [("C", 1)]]),
        ("NOT ENOUGH INFO", []),
        ("REFUTES", [[("A", 2)]]),
        (None, None),
    ]
    assert [c.extra for c in claims] == rows
    assert all(c.given_evidence is None for c in claims)


def test_given_evidence_is_text_or_a_list_of_texts(save):
    rows = [{"claim": "A.", "e": each} for each in ("One.", ["One.", "Two."], None, [[1]])]
    *claims, reject = read(save("c.jsonl", json_lines(rows)), evidence_column="e")
    assert [c.given_evidence for c in claims] == ["One.", "One.\nTwo.", None]
    assert "evidence" in reject.reason


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"id": 2, "claim": "Cut', "broken JSON"),
        ('{"id": 2, "claim": " \\u200b"}', "empty"),
        ('{"id": 2, "claim": null}', "empty"),
        ('{"id": 2, "claim": ["A.", "B."]}', "not text"),
        ("[1, 2]", "neither"),
        ("[" * 900, "JSON"),
        (json.dumps({"claim": "x" * 101}), "claims.max_claim_length"),
        (json.dumps({"claim": "A.", "notes": "x" * 5000}), "claims.max_row_length"),
    ],
    ids=range(8),
)
def test_a_bad_line_leaves_its_neighbours(save, line, reason):
    path = save("c.jsonl", f'{{"claim": "A."}}\n{line}\n{{"claim": "B."}}\n')
    items = read(path, max_claim_length=100, max_row_length=1000)
    assert outline(items) == [(1, "A."), (2, None), (3, "B.")]
    assert reason in items[1].reason
    assert items[1].file == path


@pytest.mark.parametrize("line", ['2,"Never closed', "2,Commas, unquoted", "2," + "x" * 5000, "2,"])
@pytest.mark.parametrize("last", ["B.", '"B."'])
def test_a_bad_csv_row_leaves_its_neighbours(save, line, last):
    items = read(save("c.csv", f'id,claim\n1,"A\nb."\n{line}\n3,{last}\n'), max_row_length=1000)
    assert outline(items) == [(2, "A\nb."), (4, None), (5, "B.")]


def test_an_endless_line_is_never_held_in_memory(save):
    path = save("c.txt.gz", gzip.compress(b"A.\n" + b"x" * 60_000_000 + b"\nB.", 1))
    tracemalloc.start()
    items = read(path, max_row_length=100_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert outline(items) == [(1, "A."), (2, None), (3, "B.")]
    assert peak < 10_000_000


@pytest.mark.parametrize("name", ["c.jsonl", "c.json"])
def test_half_a_surrogate_pair_becomes_storable(save, name):
    row = '{"claim": "Cut \\ud83d emoji\\u0000", "note": "\\ud83d"}'
    (claim,) = read(save(name, row if name == "c.jsonl" else f"[{row}]"))
    assert claim.text.encode().startswith(b"Cut ")
    assert claim.extra["note"].encode()


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        (
            "c.csv",
            "a;b\n1;2",
            {},
            r"no column is named 'claim' \(found: 'a', 'b'\).*--claim-column",
        ),
        ("c.csv", "n,words,kind\n1,A.,claim\n2,B.,fact", {}, "found: 'n', 'words', 'kind'"),
        ("c.jsonl", '{"a": 1}', {}, "found: 'a'"),
        ("c.csv", "claim\nA.", {"id_column": "key"}, "'key'.*--id-column"),
        ("c.txt", "A.", {"evidence_column": "e"}, "--evidence-column"),
        ("c.csv", "claim,claim\nA.,B.", {}, "two columns"),
        ("c.csv", "claim\n", {}, "no claims"),
        ("c.csv", b"claim\ncaf\xe9", {"encoding": "utf-8"}, "encoding"),
        ("c.csv", FORMS["claims.xlsx"], {}, "not text"),
        ("c.xlsx", "claim\nA.", {}, "not what its name says"),
        ("c.xlsx", FORMS["claims.xlsx"], {"sheet": "x"}, "found: 'claims'"),
        ("c.xls", "x", {}, "save it as .xlsx"),
        ("c.rtf", "x", {}, "claims can be in"),
        ("c.json", '[{"claim": "A."}, {"claim": ', {}, "broken JSON after item 1"),
        ("c.json", json.dumps(["x" * 300_000]), {"max_row_length": 10}, "max_row_length"),
        ("c.csv.gz", FORMS["claims.csv.gz"][:-20], {}, "cut short"),
        ("c.parquet", FORMS["claims.parquet"][:-20], {}, "cut short"),
    ],
    ids=range(17),
)
def test_an_unusable_file_is_named_with_the_cause(save, name, content, settings, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(save(name, content), **settings)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "absent.csv")


def test_a_failing_disk_is_not_blamed_on_the_file(save, monkeypatch):
    def fail(location):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr("dream.runtime.location.Location.open", fail)
    with pytest.raises(OSError, match="Input/output"):
        read(save("c.txt", "A."))


def test_another_encoding_can_be_named(save):
    assert read(save("c.txt", "Café.".encode("mac-roman")), encoding="mac-roman")[0].text == "Café."


def test_limit_counts_rows_of_input(save):
    items = read(save("c.csv", "id,claim\n1,One is. Two is.\n2,\n3,C."), limit=2)
    assert [type(item) for item in items] == [Claim, Reject]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le", "utf-32-be"])
@pytest.mark.parametrize("before", [0, 8191, 200_000])
@pytest.mark.parametrize("text", ["€17 a ticket.", "é is in café.", "“50 µg” – or ½."])
def test_an_encoding_is_told_wherever_ascii_ends(save, encoding, before, text):
    assert read(save("c.txt", ("\n" * before + text).encode(encoding)))[0].text == text


@pytest.mark.parametrize("start", ["Café.\n" + "Tea.\n" * 99, "\ufeffTea.\n"])
def test_a_file_in_two_encodings_is_refused_with_the_place(save, start):
    content = start.encode() + "Crème.".encode("cp1252")
    with pytest.raises(InputError, match=r"not all in utf-8.*Cr.*--encoding"):
        read(save("c.txt", content))
