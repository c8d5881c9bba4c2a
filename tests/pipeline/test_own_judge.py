"""A judge of the user's, or one by name, through the public ways in."""

import json

import pytest

import dream
from dream.cli.main import main
from tests.formats.rich_files import SCAN, at, pdf
from tests.judges.test_endpoint import echo
from tests.runs import computed, verdicts, write_jsonl
from tests.small_index import index_of
from tests.tiny_models import tiny_checkpoint

pytestmark = pytest.mark.usefixtures("without_ray")


class ByWord(dream.Judge):
    def __init__(self, word="city"):
        self.word = word

    def identity(self):
        return {"word": self.word}

    def __call__(self, cases):
        odd = {
            "Oslo abstains.": None,
            "Oslo fails.": KeyError("no"),
            "Oslo errs.": dream.Judgement(7),
        }
        return [
            odd.get(case.claim, dream.Judgement(0.8 * (self.word in case.claim), wrong=[(0, 4)]))
            for case in cases
        ]


def test_what_a_judge_does_not_support_never_passes(tiny):
    claims = [f"Oslo {what}." for what in ("is a city", "is big", "abstains", "fails", "errs")]
    checker = dream.Checker(config=tiny["config"], judge=ByWord())
    passed, failed, abstained, *broken = checker.check(claims, against="Oslo lies by the sea.")
    assert (passed["verdict"], passed["judged_by"]) == ("SUPPORTS", "ByWord")
    assert passed["confidence"] == pytest.approx(0.8)
    assert (failed["verdict"], failed["p_refutes"]) == ("NOT ENOUGH INFO", 0)
    assert [mark["text"] for mark in failed["unsupported"]] == ["Oslo"]
    assert (abstained["verdict"], abstained["flags"]) == ("NOT ENOUGH INFO", ["not_judged"])
    assert all("ByWord failed" in row["reject"] and not row["verdict"] for row in broken)


def test_judges_share_evidence_are_calibrated_and_compared(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"claim": f"Oslo is {word} No. {n}.", "source": "Oslo is.", "label": label}
        for n in range(30)
        for word, label in (("city", "supported"), ("river", "unsupported"))
    ]
    write_jsonl(tmp_path / "claims.jsonl", rows)
    own, hub = f"--judge={__name__}:ByWord", tiny_checkpoint("hub", labels=["faithful", "other"])

    def run(command, out, *flags):
        common = ["--evidence-column=source", "--set=graph.enabled=false", "--out", out]
        assert main([command, "claims.jsonl", *flags, *common, "--config", tiny["config"]]) == 0
        return json.loads((tmp_path / out / "summary.json").read_text())

    assert run("backfill", "own", own)["metrics"]["label_accuracy"] == 1
    other = computed(run("backfill", "hub-run", f"--judge={hub}", "--reuse=own"))
    assert (other["select"], other["verify"]) == (0, 60)
    run("calibrate", "fitted", own, "--reuse=own")
    fitted = "--set=verifier.calibration=fitted/calibration.yaml"
    assert computed(run("backfill", "again", own, fitted, "--reuse=own"))["verify"] == 0
    assert verdicts("again")[0]["confidence"] > verdicts("own")[0]["confidence"]
    changed = run("backfill", "river", own, fitted, "--set=judge.arguments.word=river")
    assert changed["stages"]["verify"]["calibrated_on"] is None
    assert changed["metrics"]["label_accuracy"] == 0

    assert "ByWord" not in (tmp_path / "own" / "models" / "manifest.json").read_text()
    capsys.readouterr()
    assert main(["compare", "own", "hub-run"]) == 0
    assert "ByWord" in capsys.readouterr().out


def test_an_endpoint_is_asked_once_a_claim_and_counted(tiny, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.reply = echo
    rows = [{"claim": "Supports.", "source": ["It supports it.", "He supports it."]}]
    changes = {"claims.evidence_column": "source", "report.stances": 9}
    for _ in range(2):
        job = {"out": tmp_path, "config": tiny["config"], "overrides": changes}
        verify = dream.backfill(rows, judge="openai:m", **job)["stages"]["verify"]
        assert len(server.requests) == 1 and verdicts(tmp_path)[0]["judged_by"] == "openai:m"
        assert verify.get("input_tokens", 0) == 20 * verify["rows_computed"]


def test_a_claim_that_finds_nothing_beside_a_scanned_page_is_flagged(tmp_path, tiny, capsys):
    (path := tmp_path / "a.pdf").write_text(pdf(at(700, "Oslo lies by the sea."), SCAN))
    claims, flags = ["Oslo is a city.", "Oslo is big."], [[], ["partly_read"]]
    built = index_of(path, tmp_path / "index")
    checker = dream.Checker(str(tmp_path / "index"), config=tiny["config"], judge=ByWord())
    assert (built.generation.skipped, [row["flags"] for row in checker.check(claims)]) == (1, flags)
    options = ["--against", str(path), "--json", "--config", tiny["config"]]
    capsys.readouterr()
    main(["check", *claims, *options, f"--judge={__name__}:ByWord"])
    assert [json.loads(line)["flags"] for line in capsys.readouterr().out.splitlines()] == flags
