import json
import shutil

import pytest

from dream.cli.main import main
from dream.config import load_settings
from dream.formats.claim import Reject
from dream.judges.stage import Verify
from dream.runtime.location import Location
from dream.store.run import RunFolder
from dream.workflows.review.report import write_report
from tests.claim_rows import claim_row, judging_stages
from tests.made_runs import made_run, page_data, verdict
from tests.tiny_models import tiny_checkpoint

ROWS = [verdict(number, confidence=0.5 + number / 100) for number in range(4)]


@pytest.fixture
def settings(tmp_path):
    model = tiny_checkpoint(tmp_path / "verifier")
    return load_settings(None, {"verifier.model": model, "report.stances": 5})


@pytest.fixture
def run(tmp_path, settings):
    models = judging_stages(settings)[0].revisions()
    return made_run(tmp_path / "run", ROWS, settings=settings, models=models)


def kept_stances(run):
    assert page_data(run / "report.html")["claims"]
    files = run.work.path.glob("stances/*.json")
    return [chances for file in files for chances in json.loads(file.read_text()).values()]


def test_a_job_pays_for_few_stances_and_the_command_for_the_rest_once(run, settings, monkeypatch):
    write_report(run, run.summary(), settings)
    assert len(kept_stances(run)) == 5
    assert main(["report", str(run)]) == 0
    assert len(kept_stances(run)) == 8

    verify, calibrate = judging_stages(settings)
    row = claim_row(ROWS[3]["claim"], [ROWS[3]["evidence"][1]["text"]])
    [alone] = calibrate.verdicts(verify.on_subsets([(row, [0])]))
    assert max(kept_stances(run)[-1]) == pytest.approx(alone["confidence"], abs=1e-4)

    monkeypatch.delattr(Verify, "setup")
    monkeypatch.setattr(Verify, "revisions", None)
    page = (run / "report.html").read_bytes()
    assert write_report(run, run.summary(), settings).read_bytes() == page


def test_a_job_that_computed_nothing_loads_no_model(run, settings, monkeypatch):
    monkeypatch.setattr(Verify, "revisions", None)
    summary = run.summary()
    summary["stages"]["verify"]["rows_computed"] = 0
    write_report(run, summary, settings)
    assert not kept_stances(run)


@pytest.mark.parametrize("change", [shutil.rmtree, lambda folder: tiny_checkpoint(folder, seed=1)])
def test_another_verifier_gives_no_stances_but_still_a_report(run, settings, change, capsys):
    change(settings.verifier.model)
    assert main(["report", str(run)]) == 0
    assert "no stance" in capsys.readouterr().err
    assert not kept_stances(run)


def test_other_claims_can_go_to_another_file(run, tmp_path, capsys):
    flags = ["--where", "confidence > 0.505", "--id", "0", "2", "--id", "3", "--stances", "0"]
    assert main(["report", str(run), *flags, "--out", str(tmp_path / "few.html")]) == 0
    data = page_data(tmp_path / "few.html")
    assert [claim["id"] for claim in data["claims"]] == ["2", "3"]
    assert data["selection"] == "All 2 claims asked for by id where confidence > 0.505."
    assert data["run"]["claims"] == 4 and not (run / "report.html").exists()


def test_mistakes_get_one_line_and_overwrite_nothing(run, tmp_path, capsys):
    summary = (run / "summary.json").read_bytes()
    for flags in (["--out", str(run / "summary.json")], ["--id", "9"], ["--where", "no such"]):
        assert main(["report", str(run), *flags]) == 2
        assert capsys.readouterr().err.count("\n") == 1
    assert (run / "summary.json").read_bytes() == summary
    with RunFolder.claim(Location.of(tmp_path / "begun")) as begun:
        assert main(["report", str(begun)]) == 2
    assert "unfinished" in capsys.readouterr().err


def test_the_page_keeps_the_first_rejects_and_no_setting(tmp_path):
    settings = load_settings(
        None, {"tracking.uri": "http://me:secret@localhost", "report.stances": 0}
    )
    rejects = [Reject("/a/claims.csv", row, "the claim is empty") for row in range(150)]
    run = made_run(tmp_path, ROWS, rejects=rejects, settings=settings)
    file = write_report(run, run.summary(), settings)
    overview = page_data(file)["run"]
    assert overview["rejects"] == 150 and len(overview["first_rejects"]) == 100
    assert b"secret" not in file.read_bytes()
