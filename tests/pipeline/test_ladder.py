"""Several judges, of which each reads what those before it leave in doubt."""

import errno
import json
from pathlib import Path

import pytest

import dream
from dream.cli.main import main
from dream.config import load_settings
from dream.runtime.location import Location
from dream.store.models import read_models, write_models
from tests.judges.test_endpoint import echo
from tests.runs import verdicts, write_jsonl

pytestmark = pytest.mark.usefixtures("without_ray")
PLAIN = {"graph.enabled": False, "claims.evidence_column": "source"}
SOURCE = "Oslo lies by the sea."
SAYS = {
    "sure": dream.Judgement(0.9, 0.05),
    "leans": dream.Judgement(0.6, 0.3),
    "wavers": dream.Judgement(0.8, 0.1),
    "denies": dream.Judgement(0.02, 0.96),
    "abstains": None,
    "fails": dream.RowError("no"),
}


class Told(dream.Judge):
    """It answers as the claim's word at its `place` says, and notes each claim in a file."""

    def __init__(self, place, log=None):
        self.place, self.log, self.name = place, log and str(log), f"judge {place}"

    def identity(self):
        return {"place": self.place}

    def __call__(self, cases):
        if self.log:
            if Path(f"{self.log}.stop").exists() and len(asked(self.log)) >= 4:
                raise OSError(errno.ENOSPC, "No space left on device")
            with Path(self.log).open("a") as stream:
                stream.writelines(case.claim + "\n" for case in cases)
        return [SAYS[case.claim.rstrip(".").split()[self.place]] for case in cases]


def asked(log):
    return Path(log).read_text().splitlines() if Path(log).exists() else []


def test_a_row_goes_up_until_a_judge_is_sure(tiny):
    expected = {
        "sure denies denies": ("SUPPORTS", "judge 1", 1, []),
        "leans denies sure": ("REFUTES", "judge 2", 2, []),
        "leans leans denies": ("REFUTES", "judge 3", 3, []),
        "abstains sure denies": ("SUPPORTS", "judge 2", 2, []),
        "leans abstains denies": ("REFUTES", "judge 3", 3, []),
        "leans abstains abstains": ("SUPPORTS", "judge 1", 3, ["unconfirmed"]),
        "abstains abstains abstains": ("NOT ENOUGH INFO", "not_judged", 3, ["not_judged"]),
        "leans sure sure at https://example.org/x": ("NOT ENOUGH INFO", "literal", 1, ["vetoed"]),
    }
    judges = [Told(1), {"use": f"{__name__}:Told", "arguments": {"place": 2}}, Told(3)]
    checker = dream.Checker(config=tiny["config"], overrides=PLAIN, judge=judges)
    claims = [f"Oslo {words}." for words in (*expected, "leans fails sure")]
    *rows, failed, greeting = checker.check([*claims, "Hello!"], against=SOURCE)
    found = [(r["verdict"], r["judged_by"], len(r["rungs"]), r["flags"]) for r in rows]
    assert found == list(expected.values())
    assert [row["statement"] for row in rows[:-1]] == claims[:-2]
    assert rows[1]["p_refutes"] == pytest.approx(0.96)
    assert [rung["verdict"] for rung in rows[4]["rungs"]] == ["SUPPORTS", None, "REFUTES"]
    assert not failed["verdict"] and "judge 2 failed" in failed["reject"]
    assert (greeting["verdict"], greeting["rungs"]) == ("NO CLAIM", [])
    text = "Oslo sure sure sure. Oslo leans denies sure."
    assert checker.check_answers([text], against=SOURCE)[0]["verdict"] == "REFUTES"


def test_no_row_is_paid_for_twice(tiny, tmp_path):
    kinds, log = ["sure", "wavers", "leans"] * 4, tmp_path / "asked"
    rows = [
        {"claim": f"Oslo {k} denies x{'x' * n}.", "source": SOURCE} for n, k in enumerate(kinds)
    ]

    def run(out, below=0.85, judge=None, **more):
        changes = PLAIN | {"judge.doubt_below": below, "engine.shard_size": 3}
        job = {"out": tmp_path / out, "config": tiny["config"], "overrides": changes}
        return dream.backfill(rows, judge=judge or [Told(1), Told(2, log)], **job, **more)

    (stop := tmp_path / "asked.stop").touch()
    with pytest.raises(OSError, match="No space"):
        run("first")
    stop.unlink()
    assert run("first")["ladder"] == [
        {"judge": "judge 1", "asked": 12, "decided": 4},
        {"judge": "judge 2", "asked": 8, "decided": 8},
    ]
    assert run("first", below=0.7)["ladder"][1]["asked"] == 4
    assert run("second", below=0.9, reuse=tmp_path / "first")["ladder"][1]["asked"] == 8
    assert len(asked(log)) == 8
    run("alone", judge=Told(2, log), reuse=tmp_path / "second")
    run("all", below=1, reuse=tmp_path / "alone")
    assert sorted(asked(log)) == sorted(row["claim"] for row in rows)


def test_each_judge_is_calibrated_and_the_climb_is_shown(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    kinds = {"sure sure": "true", "denies denies": "false", "leans sure": "true"}
    rows = [
        {"claim": f"Oslo {words} {'x' * n}.", "source": SOURCE, "label": label}
        for n in range(15)
        for words, label in (kinds | {"leans denies": "false"}).items()
    ]
    write_jsonl("claims.jsonl", rows)
    rungs = [{"use": f"{__name__}:Told", "arguments": {"place": n, "log": f"{n}"}} for n in (1, 2)]
    settings = {"extends": tiny["config"], "judge.use": rungs, **PLAIN}
    Path("ladder.yaml").write_text(json.dumps(settings))

    def run(command, out, *flags):
        assert main([command, "claims.jsonl", "--config=ladder.yaml", "--out", out, *flags]) == 0
        return json.loads(Path(out, "summary.json").read_text())

    climbs = run("calibrate", "fitted")["training"]["calibration"]["ladder"]
    found = {each["below"]: (*each["goes_up"], each["label_accuracy"]) for each in climbs}
    assert (
        (found[0.75], found[1]) == ((0.5, 1), (1, 1)) and found[0][0] == 0 and found[0][1] <= 0.75
    )
    assert "0.75 (as set)" in capsys.readouterr().out
    assert "Told" not in Path("fitted/models/manifest.json").read_text()

    summary = run("backfill", "out", "--models=fitted", "--reuse=fitted", "--export=a.csv")
    assert len(asked("1")) == len(asked("2")) == len(rows)
    assert summary["metrics"]["label_accuracy"] == 1
    assert summary["stages"]["verify-2"]["calibrated_on"] == "60 claims of claims.jsonl"
    assert "judge 2: read 30 (50%), decided 30" in capsys.readouterr().out
    assert "judge 2: REFUTES" in Path("a.csv").read_text()
    assert ", then judge 2: REFUTES" in Path("out/report.html").read_text()


def test_an_endpoint_gets_only_the_doubts_and_a_sample_foretells_them(
    tiny, server, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.reply = echo
    rows = [{"claim": "Supports.", "source": ["It supports it.", "He supports it."]}]
    job = {"out": tmp_path, "config": tiny["config"], "sample": 1}
    overrides = PLAIN | {"judge.doubt_below": 1, "report.stances": 9}
    summary = dream.backfill(rows * 4, judge=["dream", "openai:m"], overrides=overrides, **job)
    assert len(server.requests) == 1 and verdicts(tmp_path)[0]["judged_by"] == "openai:m"
    assert summary["estimate"]["asked"] == {"dream": 4, "openai:m": 4}
    assert summary["estimate"]["calls"] == 4


class Reader(Told):
    is_free = True

    def __call__(self, cases):
        return [dream.Judgement(0.9 if "sea" in case.passage else 0.1) for case in cases]


@pytest.mark.parametrize(("second", "supports"), [(Reader, [True, False]), (Told, [None, None])])
def test_citations_are_put_to_the_judge_that_decided_if_it_is_free(tiny, second, supports):
    checker = dream.Checker(config=tiny["config"], overrides=PLAIN, judge=[Told(1), second(2)])
    claims = [f"Oslo leans sure [{n}]." for n in (1, 2)]
    rows = checker.check(claims, against=["Oslo leans to the sea.", "Oslo is sure of it."])
    assert [row["citations"][0]["supports"] for row in rows] == supports


def test_a_model_folder_keeps_a_ladder_only_of_models(tmp_path):
    folder, models = Location.of(tmp_path), ["dream", {"use": "dream:org/large"}]
    write_models(folder, load_settings(None, {"judge.use": models}))
    assert read_models(folder)["judge.use"] == models
    manifest = (folder / "manifest.json").read_json()
    for rung in ("openai:m", {"use": "os:system", "arguments": {"command": "true"}}):
        manifest["settings"]["judge.use"] = ["dream", rung]
        (folder / "manifest.json").write_json(manifest)
        assert "judge.use" not in read_models(folder)


@pytest.mark.parametrize(
    ("judge", "message"),
    [([], "at least one"), (["dream", 7], "7 is not a judge"), (["dream", {"usr": "x"}], "use")],
)
def test_a_ladder_that_names_no_judge_is_refused(judge, message):
    with pytest.raises(dream.InputError, match=message):
        dream.Checker(judge=judge)
