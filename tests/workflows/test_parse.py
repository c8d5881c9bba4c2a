import json

import pytest

from dream.cli.main import main
from dream.runtime.location import Location
from dream.runtime.own_files import replacing


def parse(source, out):
    return main(["parse", str(source), "--out", str(out)])


def test_text_and_jsonl_give_allennlps_shape(tmp_path):
    (tmp_path / "in.txt").write_text("Zoë is a poet.\nNo verb\n")
    (tmp_path / "in.jsonl").write_text('{"id": 7, "sentence": "Zoë is a poet."}\n{"sentence": ""}')
    assert parse(tmp_path / "in.txt", tmp_path / "a") == 0
    assert parse(tmp_path / "in.jsonl", tmp_path / "b") == 0
    poet = {
        "words": ["Zoë", "is", "a", "poet", "."],
        "verbs": [
            {
                "verb": "is",
                "index": 1,
                "description": "[ARG1: Zoë] [V: is] [ARG2: a poet] .",
                "tags": ["B-ARG1", "B-V", "B-ARG2", "I-ARG2", "O"],
            }
        ],
    }
    a, b = ([*map(json.loads, (tmp_path / name).read_bytes().splitlines())] for name in "ab")
    assert a == [poet, {"words": ["No", "verb"], "verbs": []}]
    assert b == [{"id": 7, **poet}, {"words": [], "verbs": []}]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"text": "A."}', "expected `sentence`"),
        ('{"sentence": ', "broken JSON"),
        (json.dumps({"sentence": "a" * 20_001}), "the sentence is longer than 20,000"),
    ],
    ids=["no sentence", "broken", "too long"],
)
def test_a_bad_row_is_named_and_earlier_output_is_kept(tmp_path, capsys, row, message):
    (tmp_path / "in.jsonl").write_text(f'{{"sentence": "Fine."}}\n{row}\n')
    with replacing(Location.of(tmp_path / "out")) as stream:
        stream.write(b"earlier")
    assert parse(tmp_path / "in.jsonl", tmp_path / "out") == 2
    assert f"in.jsonl, row 2: {message}" in capsys.readouterr().err
    assert (tmp_path / "out").read_text() == "earlier"


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "in.txt").write_text("Ada is a poet.\n")
    assert parse(tmp_path / "in.txt", tmp_path / "in.txt") == 2
    assert (tmp_path / "in.txt").read_text() == "Ada is a poet.\n"
