import json
import tarfile

from dream.cli.main import main
from tests.tiny_tagger import tiny_bert


def test_a_trained_tagger_serves_dream_parse(cluster, tmp_path):
    tags = ["B-ARG1", "B-V", "B-ARG2", "I-ARG2"]
    rows = [{"words": ["She", "is", "in", str(n)], "verbs": [{"tags": tags}]} for n in range(80)]
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "in.txt").write_text("She is in 95\n")
    run, archive, out = (str(tmp_path / name) for name in ("run", "model.tar.gz", "out.jsonl"))
    train = ["train", "srl", "--train", str(tmp_path / "gold.jsonl"), "--out", run]
    train += ["--encoder", str(tiny_bert(tmp_path / "bert")), "--archive", archive]
    for change in ("train.srl.epochs=10", "train.srl.learning_rate=0.01", "tracking.enabled=false"):
        train += ["--set", change]
    assert main(train) == 0

    with tarfile.open(archive) as members:
        assert {"config.json", "weights.th", "vocabulary/labels.txt"} <= set(members.getnames())
    for model in (["--models", run], ["--engine", "bert", "--tagger", run]):
        assert main(["parse", str(tmp_path / "in.txt"), "--out", out, *model]) == 0
        assert json.loads((tmp_path / "out.jsonl").read_text())["verbs"][0]["tags"] == tags


def test_too_little_data_is_refused_before_anything_is_written(tmp_path, capsys):
    (tmp_path / "gold.jsonl").write_text('{"words": ["Go"], "verbs": [{"tags": ["B-V"]}]}')
    command = ["--train", str(tmp_path / "gold.jsonl"), "--out", str(tmp_path / "run")]
    assert main(["train", "srl", *command]) == 2
    assert "at least two sentences" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
