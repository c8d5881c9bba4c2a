import io
import json

import pytest

from dream.cli.main import main
from tests.made_runs import page_data
from tests.small_index import PAGES, index_of, write_pages
from tests.tiny_models import tiny_checkpoint

CLAIM = "Oliver Stone is a filmmaker."


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    index_of(write_pages(folder / "pages.jsonl", PAGES), folder / "index")
    return [
        f"--index={folder / 'index'}",
        f"--set=selector.model={tiny_checkpoint(folder / 'selector', labels=['score'])}",
        f"--set=verifier.model={tiny_checkpoint(folder / 'verifier')}",
    ]


def give(monkeypatch, data):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))


def test_the_terminal_and_the_page_tell_the_same_story(flags, tmp_path, capsys):
    page = tmp_path / "claims.html"
    assert main(["check", CLAIM, "\x1b[2JSavages is a thriller.", *flags, "--html", str(page)]) == 0
    printed = capsys.readouterr().out
    first, _ = page_data(page)["claims"]
    assert printed.startswith(f"{first['verdict']} ({first['confidence']:.0%})  {CLAIM}\n")
    assert "[ARG1 Oliver Stone] [V is] [ARG2 a filmmaker]" in printed and "\x1b" not in printed
    assert first["evidence"]
    assert all(each["text"] in printed for each in first["evidence"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_json_has_a_line_for_each_claim_from_arguments_and_standard_input(
    flags, monkeypatch, capsys, encoding
):
    give(monkeypatch, f"{CLAIM}\n\n{CLAIM}\r\nBeyoncé sings.".encode(encoding))
    assert main(["check", " ", "-", *flags, "--json"]) == 0
    rows = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [row["id"] for row in rows] == ["1", "2", "3", "4"]
    assert [row["reject"] for row in rows] == ["the claim is empty", None, None, None]
    assert rows[3]["claim"] == "Beyoncé sings."
    assert rows[1]["claim"] == rows[2]["claim"] == CLAIM and rows[1]["evidence"]


def test_nothing_to_check_is_a_usage_error(flags, monkeypatch, capsys):
    give(monkeypatch, b"\n")
    assert main(["check", *flags]) == 2
    assert "no claim to check" in capsys.readouterr().err
