import json
import subprocess
import sys

import pytest

from dream.cli.main import main


@pytest.fixture
def read(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "kiln.md").write_text("# Kiln\n## Fuel\nIt burns ~~wood~~ coal.")
    (tmp_path / "docs" / "rows.csv").write_text("id,body\n1,Clay.\n1,Ash.")
    (tmp_path / "docs" / "photo.png").write_text("x")
    (tmp_path / "c.csv").write_text("Statement,gold,notes\nIt is hot.,true,['It is. It was.']\n,,x")

    def run(*arguments):
        return main(["read", *arguments]), *capsys.readouterr()

    return run


def test_documents_as_json(read):
    code, printed, _ = read("docs", "--json")
    kiln, photo, _, repeated = map(json.loads, printed.splitlines())
    assert (code, kiln["title"], kiln["sentences"]) == (0, "Kiln", ["Fuel", "It burns coal."])
    assert photo["file"].endswith("photo.png") and "repeats an earlier id" in repeated["skipped"]


def test_claims_as_json(read):
    _, printed, _ = read("c.csv", "--claims", "--json", "--evidence-column", "notes")
    claim, reject = map(json.loads, printed.splitlines())
    assert (claim["claim"], claim["label"], len(claim["evidence"])) == ("It is hot.", "SUPPORTS", 2)
    assert (reject["reject"], reject["row"]) == ("the claim is empty", 3)


def test_people_see_columns_rows_and_problems(read):
    claims, documents = (" ".join(read(*a)[1].split()) for a in (["c.csv", "--claims"], ["docs"]))
    assert "claim Statement label gold others notes" in claims
    assert "Claims 1 Labelled 1 Rejected 1" in claims and "row 3: the claim is empty" in claims
    assert "text body" in documents and "0 # Fuel 1 It burns coal." in documents
    assert "photo.png: only" in documents


@pytest.mark.parametrize("arguments", [["c.csv"], ["docs", "--claim-column", "body"]])
def test_claims_read_as_documents_are_refused_with_the_flag(read, arguments):
    code, _, error = read(*arguments)
    assert code == 2 and "--claims" in error


def test_it_loads_no_ray_and_no_model(read):
    program = (
        "import sys; from dream.cli.main import main; main(['read', 'c.csv', '--claims']);"
        "assert not {'ray', 'torch', 'mlflow', 'spacy', 'jnius'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
