"""No command costs a user their results or their input."""

import pytest

from dream.cli.main import main
from dream.config import load_settings
from dream.runtime.location import Location
from dream.store.replaced import replaced_runs
from dream.store.run import RunFolder
from dream.workflows.models import with_models
from dream.workflows.runs import open_run
from tests.runs import computed, numbered_claims, snapshot, verdicts, write_jsonl
from tests.toy_stages import toy_backfill

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture(autouse=True)
def claims(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "claims").mkdir()
    write_jsonl("other.jsonl", numbered_claims(range(100, 110)))
    return write_jsonl("claims/claims.jsonl", numbered_claims(range(40)))


@pytest.mark.parametrize("later", [["other.jsonl"], ["claims", "claims.limit=3"]])
def test_other_claims_set_the_old_results_aside(claims, later, monkeypatch):
    warnings = []
    monkeypatch.setattr("dream.workflows.backfill.logger.warning", lambda *a: warnings.append(a))
    summary, before = toy_backfill(claims, "out"), verdicts("out")
    toy_backfill(later[0], "out", overrides=later[1:])

    [old] = replaced_runs(RunFolder.open("out"))
    assert len(warnings) == 1 and old in warnings[0] and len(verdicts("out")) <= 10
    assert verdicts(str(old)) == before and RunFolder.open(str(old)).summary() == summary
    assert main(["report", str(old), "--stances=0"]) == 0
    assert not any(computed(toy_backfill(claims, "out")).values())
    assert verdicts("out") == before


def test_an_edited_input_or_a_deleted_work_folder_sets_nothing_aside(claims):
    toy_backfill(claims, "out")
    toy_backfill(write_jsonl(claims, numbered_claims(range(45, 5, -1))), "out")
    Location.of("out/work").remove()
    toy_backfill(claims, "out")
    assert not replaced_runs(RunFolder.open("out"))
    Location.of("out/work").remove()
    toy_backfill("other.jsonl", "out")
    assert [len(verdicts(str(old))) for old in replaced_runs(RunFolder.open("out"))] == [40]


@pytest.mark.parametrize("moves", range(10))
def test_setting_aside_survives_a_stop_at_any_move(claims, moves, monkeypatch):
    toy_backfill(claims, "out")
    before, left, move_to = verdicts("out"), iter(range(moves)), Location.move_to

    def stopping(source, target):
        if source.exists() and next(left, None) is None:
            raise KeyboardInterrupt
        move_to(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Location, "move_to", stopping)
        toy_backfill("other.jsonl", "out")
        raise KeyboardInterrupt
    toy_backfill("other.jsonl", "out")
    [old] = replaced_runs(RunFolder.open("out"))
    assert verdicts(str(old)) == before and old.summary()["claims"] == 40
    assert not any(computed(toy_backfill(claims, "again", reuse=[old])).values())


@pytest.mark.parametrize(
    ("source", "export"),
    [
        ("claims", "claims/claims.jsonl"),
        ("claims/*.jsonl", "claims/../claims/claims.jsonl"),
        ("link.jsonl", "claims/claims.jsonl"),
        ("claims", "linked/claims.jsonl"),
        ("claims", "trust.csv"),
        ("claims", "done/predictions.jsonl"),
        ("claims", "out/rejects.jsonl"),
    ],
)
def test_no_export_lands_on_an_input(claims, source, export, tmp_path, capsys):
    (tmp_path / "link.jsonl").symlink_to(claims)
    (tmp_path / "linked").symlink_to("claims")
    (tmp_path / "trust.csv").write_text("source,trust\nexample.org,1\n")
    toy_backfill(claims, "done")
    before = snapshot(tmp_path)
    flags = ["--evidence-column=claim", "--trust=trust.csv", "--out=out", f"--export={export}"]
    assert main(["backfill", source, *flags]) == 2
    assert "--export" in capsys.readouterr().err and snapshot(tmp_path) == before


def test_a_run_does_not_overwrite_the_verdicts_that_it_reads(claims, tmp_path, capsys):
    toy_backfill(claims, "out")
    before = snapshot(tmp_path)
    assert main(["backfill", "out/verdicts", "--evidence-column=claim", "--out=out"]) == 2
    assert "would overwrite the input" in capsys.readouterr().err and snapshot(tmp_path) == before


def test_a_backfill_into_the_folder_of_its_models_can_resume():
    settings = load_settings(None, ["tracking.enabled=false"])
    with open_run("run", settings, trains=["selector"]) as run:
        (run.model("selector") / "weights").write_bytes(b"learnt")
        run.adopt("selector", {})
    with pytest.raises(KeyboardInterrupt), open_run("run", run.settings, checks=True) as job:
        job.folder.reopen()
        raise KeyboardInterrupt
    assert with_models(settings, "run").selector.model == str(run.model("selector"))
