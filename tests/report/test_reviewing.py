"""A reviewer's work in headless Chromium: none of it is lost, and its file can be used."""

import json

import torch

from dream.cli.main import main
from dream.config import with_overrides
from dream.engine import trainer
from dream.formats.claims import read_claims
from dream.store.run import RunFolder
from dream.training.loop import train
from tests.made_runs import sentence, verdict
from tests.report.pages import MANY, ROWS, SETTINGS, listed, opened_claim, press, saved
from tests.runs import read_jsonl, write_jsonl
from tests.small_index import index_of, write_pages
from tests.tiny_models import tiny_checkpoint

# As the first release stored it in the browser, and saved it.
OLD_ROW = {
    "id": "1",
    "claim": "The Gifted is a movie.",
    "label": "REFUTES",
    "predicted_label": "SUPPORTS",
    "evidence": [[[None, None, "The_Gifted_(film)", 3]]],
}
NO_STORAGE = "Object.defineProperty(window, 'localStorage', { get() { throw new Error(); } })"


def labels(page):
    return {row["id"]: row["label"] for row in read_jsonl(saved(page))}


def load(page, content):
    """What the page says to it."""
    page.evaluate("document.getElementById('notice').replaceChildren()")
    file = {"name": "theirs.jsonl", "mimeType": "text/plain", "buffer": content}
    page.set_input_files("#file", file)
    return page.text_content("#notice span")


def warns_on_leaving(page):
    dialogs = []
    page.on("dialog", lambda dialog: dialogs.append(dialog.type))
    page.reload()
    return dialogs == ["beforeunload"]


def test_work_survives_second_thoughts_and_a_reload(open_report):
    page = open_report()
    gifted = opened_claim(page, "The Gifted")
    gifted.locator(".cite").nth(1).check()
    gifted.get_by_role("button", name="Supported").dblclick()
    assert labels(page) == {"1": "SUPPORTS"}
    press(gifted, "Not enough info")
    assert read_jsonl(saved(page))[0]["evidence"] == []
    page.reload()
    press(gifted, "Refuted")
    press(gifted, "Withdraw")
    assert page.is_disabled("#save")
    press(page, "Undo")
    press(opened_claim(page, "Claim 007"), "Not enough info")
    undone = opened_claim(page, "Claim 3")
    press(undone, "Supported")
    press(undone, "Withdraw")
    assert warns_on_leaving(page) and page.is_visible("#unsaved")
    page.click("h1")
    assert warns_on_leaving(page)
    assert gifted.locator(".cite").nth(1).is_checked()
    claims = read_claims(str(saved(page)), SETTINGS.claims)
    assert [(claim.id, claim.text, claim.label, claim.gold_evidence) for claim in claims] == [
        ("1", "The Gifted is a movie.", "REFUTES", [[("The_Gifted_(film)", 3)]]),
        ("007", "Claim 007 is true.", "NOT ENOUGH INFO", []),
    ]
    assert not warns_on_leaving(page) and page.is_hidden("#unsaved")


def test_two_tabs_keep_and_show_each_others_work(open_report, open_address):
    first = open_report()
    second = open_address(first.url)
    mine, theirs = (opened_claim(page, "The Gifted") for page in (first, second))
    press(opened_claim(first, "Claim 3"), "Refuted")
    press(opened_claim(second, "Claim 007"), "Supported")
    mine.locator(".cite").nth(1).check()
    theirs.locator(".cite:checked").wait_for()
    press(theirs, "Refuted")
    mine.get_by_text("you: refuted").wait_for()
    for page in (first, second):
        assert labels(page) == {"1": "REFUTES", "3": "REFUTES", "007": "SUPPORTS"}
        assert read_jsonl(saved(page))[0] == OLD_ROW


def test_a_browser_that_refuses_to_store_gets_warnings_and_loses_nothing(open_report):
    page = open_report(script=NO_STORAGE)
    assert page.is_visible("#warning")
    page.keyboard.type("j1j2")
    assert labels(page) == {"3": "SUPPORTS", "2": "REFUTES"}
    press(opened_claim(page, "The Gifted"), "Refuted")
    assert warns_on_leaving(page)

    page = open_report(name="full")
    page.keyboard.type("j1")
    assert page.is_hidden("#warning")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error(); }; }")
    page.keyboard.type("3j2")
    assert page.is_visible("#warning")
    assert labels(page) == {"3": "NOT ENOUGH INFO", "2": "REFUTES"}


def test_in_a_frame_that_allows_no_download_the_corrections_can_be_copied(
    open_report, open_address, tmp_path
):
    report = open_report().url
    (outer := tmp_path / "mlflow.html").write_text(
        f'<iframe sandbox="allow-scripts" width="900" height="900" src="{report}"></iframe>'
    )
    page = open_address(outer.as_uri())
    (frame := page.frame_locator("iframe")).locator("h1").click()
    page.keyboard.type("j2")
    frame.locator("#save").click()
    assert json.loads(frame.locator("#notice textarea").input_value())["label"] == "REFUTES"


def test_a_review_filter_follows_the_labels(open_report):
    page = open_report(MANY[:5])
    page.select_option("#review", "Not yet reviewed")
    opened_claim(page, "Claim 0").get_by_role("button", name="Refuted").dblclick()
    assert listed(page) == [row["claim"] for row in MANY[1:5]]
    assert page.text_content("#work p") == "4 of 5, 1 reviewed"
    page.keyboard.type("11")
    assert labels(page) == {"0": "REFUTES", "1": "SUPPORTS", "2": "SUPPORTS"}
    press(page, "Show it")
    assert page.text_content(":focus .text") == "Claim 2 is true."
    page.select_option("#review", "Corrected")
    assert listed(page) == ["Claim 0 is true."]


def test_marked_words_are_saved_only_once_a_reviewer_has_seen_to_them(open_report):
    text = "😀 Zoë is a tall Greek poet."
    marks = [{"start": 11, "end": 15}, {"start": 22, "end": 26}]
    page = open_report([verdict(1, text, "REFUTES", unsupported=marks)])
    assert page.locator(".statement mark").all_text_contents() == ["tall", "poet"]
    press(page, "Refuted")
    assert "wrong" not in read_jsonl(saved(page))[0]
    for name in ("Correct the marks", "tall", "Greek", "These are the wrong words"):
        press(page, name)
    [row] = read_jsonl(saved(page))
    assert [row["claim"][start:end] for start, end in row["wrong"]] == ["Greek poet"]
    page.reload()
    assert page.locator(".statement mark").all_text_contents() == ["Greek poet"]


def test_a_colleague_loads_the_file_and_keeps_their_own_work(open_report):
    page = open_report()
    page.keyboard.type("j1j2w ")
    file = saved(page).read_bytes()
    page.evaluate("localStorage.clear(); history.replaceState(null, '', location.pathname)")
    page.reload()
    colleague = page
    colleague.keyboard.type("j3")
    assert "Differing from yours, which were kept: 1" in load(colleague, file)
    assert labels(colleague) == {"2": "REFUTES", "3": "NOT ENOUGH INFO"}
    press(colleague, "Use the file's")
    press(colleague, "Undo")
    assert labels(colleague) == {"3": "NOT ENOUGH INFO"}
    load(colleague, file)
    press(colleague, "Use the file's")
    assert saved(colleague).read_bytes() == file
    assert opened_claim(colleague, "Beyoncé").locator(".statement mark").inner_text() == "Beyoncé"

    for content, answer in {
        b"": "holds no corrections",
        b"id,claim\n1,null\nnull\n\xff": "holds no corrections",
        json.dumps(OLD_ROW | {"claim": "Another."}).encode(): "is about other claims",
        json.dumps(OLD_ROW | {"wrong": [[5, 500]]}).encode(): "holds no corrections",
    }.items():
        assert answer in load(colleague, content)
    assert saved(colleague).read_bytes() == file
    from_windows = f'\ufeff{json.dumps(OLD_ROW | {"id": 1})}\r\n\r\n{{"id": "00'.encode()
    answer = load(colleague, from_windows)
    assert answer.startswith("Loaded 1 correction") and answer.endswith("1 line, first line 3.")
    assert read_jsonl(saved(colleague))[0] == OLD_ROW


def test_labels_of_the_first_release_and_of_an_earlier_run_are_found(open_report):
    page = open_report()
    page.evaluate(
        "(rows) => localStorage.setItem('dream-corrections-run', rows)", json.dumps([OLD_ROW])
    )
    page.reload()
    assert read_jsonl(saved(page)) == [OLD_ROW] and page.is_hidden("#earlier")

    again = open_report([ROWS[0], verdict(3, "Another claim is here.")], name="again")
    press(again, "Take them over")
    assert read_jsonl(saved(again)) == [OLD_ROW]

    press(opened_claim(page, "The Gifted"), "Withdraw")
    page.reload()
    assert page.is_disabled("#save")


def test_a_correction_carries_its_resolved_subject_and_given_evidence(open_report):
    columns = {"claims.evidence_column": "passage", "claims.within_column": "file"}
    settings = with_overrides(SETTINGS, columns)
    row = verdict(
        1, "He is tall.", statement="Ada is tall.", evidence=[sentence("Ada is short.", "")]
    )
    # Columns like these come back with an export of a split run, and are the user's own.
    page = open_report([row | {"extra": {"File": "a.pdf", "parent_verdict": "x"}}], settings)
    for name in ("Refuted", "Mark wrong words", "tall"):
        press(page, name)
    [claim] = read_claims(str(saved(page)), settings.claims)
    assert (claim.text, claim.given_evidence) == ("Ada is tall.", "Ada is short.")
    assert (claim.label, claim.extra["wrong"]) == ("REFUTES", [[7, 11]])
    assert claim.within == ("a.pdf",)


def test_the_file_feeds_calibration_and_training(open_address, tmp_path, monkeypatch, without_ray):
    towns = [f"Zoë{first}{second}" for first in "abcdefg" for second in "abcdefgh"]
    pages = {town: ["It is a city .", "She was born in the county ."] for town in towns}
    index_of(write_pages(tmp_path / "wiki.jsonl", pages), tmp_path / "index")
    write_jsonl(tmp_path / "claims.jsonl", [{"claim": f"{town} is a river."} for town in towns])
    settings = {
        "tracking": {"enabled": False},
        "report": {"stances": 0},
        "retrieval": {"pages": 1, "hop_candidates": 0},
        "selector": {"model": tiny_checkpoint(tmp_path / "selector", "bert", ["relevant"])},
        "verifier": {"model": tiny_checkpoint(tmp_path / "nli"), "node_size": 8},
        "train": {part: {"max_steps": 1} for part in ("selector", "encoder", "graph")},
    }
    (tmp_path / "tiny.yaml").write_text(json.dumps(settings))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trainer, "_train_on_ray", lambda job, _: train(job, torch.device("cpu")))

    source = ["--index=index"]

    def dream(command):
        assert main([*command.split(), *source, "--config=tiny.yaml"]) == 0
        return RunFolder.open(command.split()[-1]).summary()

    dream("backfill claims.jsonl --out run")
    page = open_address((tmp_path / "run" / "report.html").as_uri())
    page.keyboard.type("jw ")
    page.evaluate("""() => document.querySelectorAll(".claim").forEach((claim, number) => {
      if (!claim.open) claim.querySelector("summary").click();
      claim.querySelector(".cite").click();
      claim.querySelectorAll(".review button")[number % 3].click();
    })""")
    file = saved(page)
    assert sum("wrong" in row for row in read_jsonl(file)) == 1
    calibrated = dream(f"calibrate {file} --reuse run --out calibrated")
    assert calibrated["training"]["calibration"]["claims"] == len(towns)
    assert "selector" in dream(f"train selector --train {file} --out selecting")["training"]

    passages = [{"id": "a.md", "text": "It is a city. She was born."}, "It is a river."]
    answers = [{"claim": f"{town} is a city. It is a river.", "docs": passages} for town in towns]
    write_jsonl(tmp_path / "log.jsonl", answers)
    source[:] = ["--evidence-column=docs"]
    dream("backfill log.jsonl --split --out answers")
    page.goto((tmp_path / "answers" / "report.html").as_uri())
    page.keyboard.type("jw 2")
    page.evaluate("""() => document.querySelectorAll(".whole").forEach((whole, number) =>
      whole.querySelectorAll("aside .review button")[number % 2].click())""")
    rows = read_jsonl(file := saved(page))
    assert sum("wrong" in row for row in rows) == 1 and len(rows) == len(towns) + 1
    assert [each["id"] for each in rows[0]["docs"]] == ["a.md", "2"]
    calibrated = dream(f"calibrate {file} --split --reuse answers --out by-answers")
    assert calibrated["training"]["calibration"]["claims"] == len(rows)
    assert "verifier" in dream(f"train verifier --train {file} --out of-answers")["training"]
