"""Answers and drafts as wholes, from real jobs with a retriever and a judge of the user's own."""

import pyarrow as pa
import pytest

import dream
from dream.cli.main import main
from dream.report.selection import select
from dream.store.run import RunFolder
from dream.tables import EVIDENCE
from tests.made_runs import page_data
from tests.report.pages import FAINT_TEXT, press, saved
from tests.runs import read_jsonl

pytestmark = pytest.mark.usefixtures("without_ray")

ANSWERS = {
    "good": "Oslo is a city. Bergen is a port.",
    "open": "Oslo is a city. Bergen is perhaps a port.",
    "bad": "Oslo 😀 is a city.  Bergen is a desert.\n\nTromsø is a town.",
}
DRAFT = """# North

Oslo is a city. Bergen is
perhaps a port.

Tromsø is a town.

# West

Bergen is a desert.
"""


class Find(dream.Stage):
    name, reads = "retrieve", ("statement",)
    writes = pa.schema([("evidence", EVIDENCE)])

    def identity(self):
        return {}

    def __call__(self, table):
        found = [{"page": "Norway", "line": 0, "text": "Bergen is a port.", "score": 1}]
        return pa.table({"evidence": [found] * len(table)}, self.writes)


class Judge(dream.Stage):
    name, reads = "verify", ("claim",)
    span = pa.struct([("start", pa.int32()), ("end", pa.int32())])
    writes = pa.schema(
        {"verdict": pa.string(), "confidence": pa.float32(), "unsupported": pa.list_(span)}
    )

    def identity(self):
        return {}

    def __call__(self, table):
        return pa.Table.from_pylist(list(map(judged, table["claim"].to_pylist())), self.writes)


def judged(claim):
    for word, verdict in (("a desert", "REFUTES"), ("perhaps", "NOT ENOUGH INFO")):
        if (start := claim.find(word)) >= 0:
            spans = [{"start": start, "end": start + len(word)}]
            return {"verdict": verdict, "confidence": 0.7, "unsupported": spans}
    return {"verdict": "SUPPORTS", "confidence": 0.9, "unsupported": []}


def report_of(claims, out, **overrides):
    overrides |= {"tracking.enabled": False}
    dream.backfill(claims, out=out, stages=[Find(), Judge()], overrides=overrides)
    return out / "report.html"


def answers(out):
    rows = [
        {"id": name, "claim": text, "question": "What is where?", "label": "supported"}
        for name, text in ANSWERS.items()
    ]
    return report_of(rows, out, **{"claims.split": "sentences"})


def test_answers_are_shown_as_written_and_the_worst_first(open_address, tmp_path):
    page = open_address(answers(tmp_path / "run").as_uri())
    assert page.locator(".whole h3").all_text_contents() == ["bad", "open", "good"]
    worst = page.locator(".whole").first
    assert worst.locator(".written > p").all_text_contents() == ANSWERS["bad"].split("\n")
    assert worst.locator(".said.refutes").all_text_contents() == ["Bergen is a desert."]
    assert "2 of 3 sentences supported" in worst.inner_text()
    assert "What is where?" in worst.inner_text()

    worst.locator(".said.refutes").click()
    assert worst.locator(".statement mark").all_text_contents() == ["a desert"]
    assert "The run marked these words" in worst.inner_text()
    assert "Bergen is a port." in worst.locator(".deciding").inner_text()
    press(worst, "Refuted")
    page.keyboard.type("j1")
    assert [row["id"] for row in read_jsonl(saved(page))] == ["bad#2", "bad#3"]
    assert page.evaluate(FAINT_TEXT) == []
    page.reload()
    assert page.locator(".said[aria-expanded=true]").all_text_contents() == ["Tromsø is a town."]

    page.select_option("#show", "Against the label")
    assert page.locator(".whole > .line h3").all_text_contents() == ["bad", "open"]
    press(page, "Clear filters")
    page.select_option("#verdict", "SUPPORTS")
    assert page.text_content("#count") == "1 of 3 texts"
    page.select_option("#view", "Single sentences")
    assert page.text_content("#count") == "5 of 7"


def test_a_sentence_brings_its_answer_while_there_is_room(tmp_path):
    file = answers(tmp_path / "run")

    def shown(size, where=None):
        selection = select(RunFolder.open(str(file.parent)), size, where, (), is_split=True)
        return sorted(claim.row["id"] for claim in selection.claims)

    assert shown(6) == ["bad#1", "bad#2", "bad#3", "open#1", "open#2"]
    assert shown(6, "verdict = 'REFUTES'") == ["bad#1", "bad#2", "bad#3"]
    assert shown(1) == ["bad#2"]

    assert main(["report", str(file.parent), "--set", "report.claims=1"]) == 0
    [whole] = page_data(file)["wholes"]
    assert (whole["text"], whole["left_out"]) == (ANSWERS["bad"], 2)


def test_a_draft_is_shown_by_section_in_its_own_order(open_address, tmp_path):
    (tmp_path / "draft.md").write_text(DRAFT)
    page = open_address(report_of(tmp_path / "draft.md", tmp_path / "run").as_uri())
    assert page.locator(".whole h3").all_text_contents() == ["North", "West"]
    assert page.locator(".whole .badge").all_text_contents() == ["Not enough info", "Refuted"]
    assert [line for line in page.locator(".written > p").all_text_contents() if line] == [
        "Oslo is a city. Bergen is perhaps a port.",
        "Tromsø is a town.",
        "Bergen is a desert.",
    ]
    page.select_option("#verdict", "SUPPORTS")
    assert page.text_content("#count") == "1 of 2 sections"
