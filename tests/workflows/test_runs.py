"""No command costs a user their results or their input."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

from dream.cli.main import main
from dream.config import load_settings
from dream.errors import InputError
from dream.runtime.location import Location
from dream.store.replaced import replaced_runs
from dream.store.run import RunFolder
from dream.workflows.models import with_models
from dream.workflows.runs import open_run
from tests.runs import computed, numbered_claims, snapshot, verdicts, write_jsonl
from tests.toy_stages import toy_backfill, toy_stages

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture(autouse=True)
def claims(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "claims").mkdir()
    write_jsonl("other.jsonl", numbered_claims(range(100, 110)))
    return write_jsonl("claims/claims.jsonl", numbered_claims(range(40)))


@pytest.fixture
def toys(monkeypatch):
    """The real commands, with the toy stages. The variant of `verify` is `verifier.sentences`."""

    def stages(settings, index, until="verify", *_):
        return toy_stages(settings.verifier.sentences)[: 3 if until == "verify" else 1]

    monkeypatch.setattr("dream.workflows.backfill.build_stages", stages)


@pytest.fixture
def indexed(tmp_path):
    """An index of `docs`, as far as its manifest goes, and a run that searched it."""
    Path("docs").mkdir()
    Path("link").symlink_to("docs")
    Path("mine.html").write_text("mine")
    counts = dict.fromkeys(("number", "base", "pages", "sentences", "skipped", "fever_pages"), 1)
    current = {"identity": "", "inputs": "", "corpus": str(tmp_path / "docs"), **counts}
    current |= {"folder": "generations/1", "files": {}}
    Location.of("index/manifest.json").write_json(
        {"kind": "index", "format": 1, "current": current}
    )
    toy_backfill("other.jsonl", "done", overrides=[f"data.index={tmp_path / 'index'}"])


def backfill(source="claims", *flags):
    quiet = ["--evidence-column=claim", "--set=tracking.enabled=false", "--set=report.stances=0"]
    return main(["backfill", source, "--out=out", *quiet, *flags])


def train(out, weights, error=None):
    settings = load_settings(None, ["tracking.enabled=false"])
    with open_run(out, settings, trains=["selector"]) as run:
        (run.model("selector") / "weights").write_bytes(weights)
        if error:
            raise error
        run.adopt("selector", {})
    return run


@pytest.mark.parametrize(
    "later",
    [
        ["other.jsonl"],
        ["most.jsonl"],
        ["labelled.jsonl"],
        ["claims", "--limit=35"],
        ["claims", "--until=select"],
        ["claims", "--set=verifier.sentences=1"],
    ],
)
def test_any_other_result_sets_the_old_one_aside(toys, later, capsys):
    write_jsonl("most.jsonl", numbered_claims(range(45, 5, -1)))
    write_jsonl("labelled.jsonl", [row | {"label": "true"} for row in numbered_claims(range(40))])
    backfill()
    summary, before = RunFolder.open("out").summary(), verdicts("out")
    assert backfill(*later) == 0

    [old] = replaced_runs(RunFolder.open("out"))
    assert f"are kept in {old}" in capsys.readouterr().err and verdicts("out") != before
    assert verdicts(str(old)) == before and RunFolder.open(str(old)).summary() == summary
    assert main(["report", str(old), "--stances=0"]) == 0
    backfill()
    assert not any(computed(RunFolder.open("out").summary()).values())
    assert verdicts("out") == before


def test_a_job_that_loses_nothing_sets_nothing_aside(claims):
    toy_backfill(claims, "out")
    toy_backfill(write_jsonl(claims, numbered_claims(range(45, -1, -1))), "out")
    assert main(["report", "out", "--id=3", "--stances=0"]) == 0
    Location.of("out/work").remove()
    toy_backfill(claims, "out")
    assert train("trained", b"same").earlier is train("trained", b"same").earlier is None
    assert not list(Path().glob("*/replaced"))


def test_a_model_that_is_trained_again_can_still_be_used():
    train("run", b"first")
    with pytest.raises(KeyboardInterrupt):
        train("run", b"half", KeyboardInterrupt())
    earlier = train("run", b"second").earlier
    model = with_models(load_settings(), str(earlier)).selector.model
    assert Path(model, "weights").read_bytes() == b"first"


def test_a_slip_costs_an_unfinished_job_none_of_its_work(claims):
    rows = numbered_claims(range(70))
    with pytest.raises(OSError):
        toy_backfill(write_jsonl(claims, [*rows, {"id": 70, "claim": "DISK"}]), "out")
    toy_backfill("other.jsonl", "out")
    assert computed(toy_backfill(write_jsonl(claims, rows), "out"))["verify"] == 6


@pytest.mark.parametrize("links", [0, 4, 8])
def test_setting_aside_survives_a_stop_at_any_file(claims, links, monkeypatch):
    toy_backfill(claims, "out")
    before, left = verdicts("out"), iter(range(links))

    def stopping(*_):
        raise KeyboardInterrupt if next(left, None) is None else OSError("this disk has no links")

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("os.link", stopping)
        toy_backfill("other.jsonl", "out")
    toy_backfill("other.jsonl", "out")
    [old] = replaced_runs(RunFolder.open("out"))
    assert verdicts(str(old)) == before and old.summary()["claims"] == 40
    assert not any(computed(toy_backfill(claims, "again", reuse=[old])).values())


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (lambda: backfill("other.jsonl", "--export=june.xlsx"), "june.xlsx"),
        (lambda: backfill("other.jsonl", "--export=a.csv", "--split=sentences"), "a.parents.csv"),
        (lambda: main(["report", "done", "--stances=0", "--out=notes.html"]), "notes.html"),
        (lambda: main(["report", "done", "--stances=0"]), "done/report.html"),
    ],
)
def test_only_an_untouched_file_of_our_own_is_replaced(toys, command, name, capsys):
    toy_backfill("other.jsonl", "done")
    (file := Path(name)).write_text("mine")
    assert command() == 2 and file.read_text() == "mine" and not Path("out").exists()
    assert name in capsys.readouterr().err
    file.unlink()
    assert command() == command() == 0
    file.write_bytes(annotated := file.read_bytes() + b"checked")
    assert command() == 2 and file.read_bytes() == annotated


def test_a_wrong_place_is_refused_before_anything_is_touched(toys, indexed, capsys):
    before = snapshot(".")
    for command in (
        "parse other.jsonl --out=mine.html",
        "check Hello --against=other.jsonl --html=mine.html",
        "backfill claims --index=index --out=claims/run",
        "backfill cl*ms --index=index --out=claims/run",
        "backfill **/*.jsonl --index=index --out=out",
        "backfill claims --index=index --out=docs/deep/run",
        "backfill claims --index=index --out=link/run",
        "backfill claims --index=index --out=index/generations/9",
        "backfill claims --index=index --out=done/work/shards/run",
        "backfill claims --index=index --out=out --export=claims/new.csv",
        "backfill claims --index=index --out=out --export=out/models/new.csv",
        "backfill claims --index=index --out=out --export=mine.html/new.csv",
        "backfill claims --index=index --out=out --export=new.xls",
        "report done --out=docs/page.html",
        "run --corpus=docs --dev=claims --out=docs/run",
        "ablate --dev=claims --index=index --grid=verifier.sentences=1,2 --out=claims/grid",
    ):
        assert main(command.split()) == 2 and snapshot(".") == before
        assert command.rpartition("=")[2] in capsys.readouterr().err
    assert backfill("*.jsonl") == 0


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_commands_loses_a_result_or_a_users_file(toys, claims, seed):
    pick = random.Random(seed).choice
    write_jsonl(claims, numbered_claims(range(10)))
    write_jsonl("stops.jsonl", [*numbered_claims(range(5)), {"id": 9, "claim": "DISK"}])
    folders = [*"aaaabb", "a/work", "claims", "claims/run", "other.jsonl", "."]
    exports = ["x.jsonl", "a/x.csv", "other.jsonl", "a/rejects.jsonl", "b/models/x.csv"]
    pages = ["x.html", "a/report.html", "b/x.html"]
    changes = ["--limit=5", "--limit=99", "--until=select", "--set=verifier.sentences=1"]
    users, results = set(snapshot(".").values()), set()

    def annotate(file):
        if file.parent.is_dir() and file.name != "other.jsonl":
            users.discard(old := file.read_bytes() if file.exists() else b"")
            Location.of(file).write_bytes(new := old + b"note %d\n" % pick(range(10**9)))
            users.add(new)

    def finished():
        """What each finished run holds: its rows, and its model."""
        for run in {file.parent for file in Path().rglob("summary.json")}:
            rows = RunFolder.open(run).verdict_tables(["claim", "verdict"])
            yield frozenset(str(row) for table in rows for row in table.to_pylist())
            yield frozenset(map(Path.read_bytes, run.glob("models/*/weights")))

    def check():
        source = pick(["claims", "claims", "other.jsonl", "stops.jsonl", "a/verdicts"])
        export = pick([[], [], [f"--export={pick(exports)}"]])
        backfill(source, f"--out={pick(folders)}", pick(changes), *export)

    steps = [
        *[check] * 5,
        lambda: main(["report", pick("ab"), "--stances=0", f"--out={pick(pages)}"]),
        lambda: train(pick([*"bccc", "claims"]), b"%d" % pick(range(9))),
        *[lambda: annotate(Path(pick([*exports, *pages, "a/predictions.jsonl"])))] * 3,
    ]
    for _ in range(40):
        with suppress(InputError):
            pick(steps)()
        held = set(finished())
        assert all(any(result <= now for now in held) for result in results)
        assert users <= set(snapshot(".").values())
        results |= held
    assert len(results) > 3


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
