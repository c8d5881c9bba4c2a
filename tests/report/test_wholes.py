"""Answers and drafts as wholes, from real jobs with a retriever and a judge of the user's own."""

import shutil

import pyarrow as pa
import pypdfium2
import pytest

import dream
from dream.cli.main import main
from dream.report.selection import select
from dream.store.run import RunFolder
from dream.tables import EVIDENCE
from tests.made_runs import page_data
from tests.report.firefox import in_firefox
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
    assert page.locator(".whole > .line h3").all_text_contents() == ["bad", "open", "good"]
    worst = page.locator(".whole").first
    assert worst.locator(".written > p").all_text_contents() == ANSWERS["bad"].split("\n")
    assert worst.locator(".said.refutes").all_text_contents() == ["Bergen is a desert."]
    assert "2 of 3 sentences supported" in worst.inner_text()
    assert "What is where?" in worst.inner_text()

    worst.locator(".said.refutes").click()
    assert worst.locator(".statement mark").all_text_contents() == ["a desert"]
    assert "Bergen is a port." in worst.locator("aside").inner_text()
    press(worst.locator(".opened"), "Refuted")
    page.keyboard.type("j1")
    assert [row["id"] for row in read_jsonl(saved(page))] == ["bad#2", "bad#3"]
    assert page.evaluate(FAINT_TEXT) == []
    page.reload()
    assert page.locator(".said[aria-expanded=true]").all_text_contents() == ["Tromsø is a town."]

    page.select_option("#show", "Against the label")
    assert page.locator(".whole > .line h3").all_text_contents() == ["bad", "open"]
    press(page, "Clear filters")
    page.select_option("#verdict", "SUPPORTS")
    assert page.text_content("#count") == "1 of 3 texts, in 2 sentences"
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
    assert page.locator(".whole > .line h3").all_text_contents() == ["North", "West"]
    assert page.locator(".whole .badge").all_text_contents() == ["Not enough info", "Refuted"]
    assert [line for line in page.locator(".written > p").all_text_contents() if line] == [
        "Oslo is a city. Bergen is perhaps a port.",
        "Tromsø is a town.",
        "Bergen is a desert.",
    ]
    page.select_option("#verdict", "SUPPORTS")
    assert page.text_content("#count") == "1 of 2 sections, in 2 sentences"


class Pick(Find):
    name, reads = "select", ("claim", "candidates")

    def __call__(self, table):
        found = [
            [s for s in row["candidates"] if s["text"].split()[0] == row["claim"].split()[0]]
            for row in table.to_pylist()
        ]
        return pa.table({"evidence": found}, self.writes)


class Flagging(Judge):
    reads = ("claim", "evidence")
    writes = pa.schema([*Judge.writes, ("own_flags", pa.list_(pa.string()))])

    def __call__(self, table):
        rows = [
            judged(claim) | {"own_flags": ["doubtful", "truncated"] * ("perhaps" in claim)}
            for claim in table["claim"].to_pylist()
        ]
        return pa.Table.from_pylist(rows, self.writes)


@pytest.fixture
def logged(tmp_path):
    """The address of a page of answers that came with their passages."""
    filler = " ".join(f"Note {number} says little." for number in range(1500))
    docs = [
        {"title": "Coast", "text": f"Oslo is a city. {filler} Bergen is a port. Ships call."},
        "Tromsø is a town. It lies <b>north</b>.",
    ]
    texts = ANSWERS | {"long": "Oslo is a city. " * 60 + "Bergen is a desert.", "hi": "Hello!"}
    rows = [{"id": name, "claim": text, "docs": docs} for name, text in texts.items()]
    rows[0]["docs"] = [f"{filler[:9000]} it. Bergen is a port.", "Oslo is a city."]
    changes = {"claims.split": "sentences", "claims.evidence_column": "docs"}
    changes |= {"tracking.enabled": False}
    dream.backfill(rows, out=tmp_path / "run", stages=[Pick(), Flagging()], overrides=changes)
    return (tmp_path / "run" / "report.html").as_uri()


def answer(page, name):
    return page.locator(".whole").filter(has=page.get_by_role("heading", name=name, exact=True))


def is_within(inner, outer):
    return outer["y"] <= inner["y"] and inner["y"] + inner["height"] <= outer["y"] + outer["height"]


def test_an_answer_is_read_beside_its_sources_and_decided(open_address, logged):
    page = open_address(f"{logged}#claim=bad")
    bad, good = answer(page, "bad"), answer(page, "good")
    assert page.text_content(".said[aria-expanded=true]") == "Bergen is a desert."
    sources = bad.locator(".sources").inner_text()
    assert "Note 1497" in sources and "Note 700" not in sources and "[…]" in sources
    assert "Tromsø is a town. It lies" in sources
    for said in good.locator(".said").all():
        said.click()
        text, pane, read = (
            good.locator(each) for each in (".written", ".sources", ".sources .read")
        )
        assert read.inner_text() == said.inner_text() and "Note 200 " in pane.inner_text()
        assert is_within(read.bounding_box(), pane.bounding_box())
        assert pane.bounding_box()["x"] >= text.bounding_box()["width"]

    verdict = bad.locator(".badge").first
    press(bad, "Cite another sentence")
    bad.locator(".sentence", has_text="Ships call.").get_by_label("Cite").check()
    press(bad.locator(".opened"), "Supported")
    assert verdict.text_content() == "Supported"
    press(bad.get_by_role("group", name="The whole answer"), "Not enough info")
    assert verdict.text_content() == "Not enough info"
    whole, sentence = read_jsonl(saved(page))
    assert (whole["id"], whole["claim"], whole["label"]) == (
        "bad",
        ANSWERS["bad"],
        "NOT ENOUGH INFO",
    )
    assert sentence["docs"] == ["Bergen is a port.", "Ships call."]
    page.reload()
    assert bad.locator(".cite:checked").count() == 1 and verdict.text_content() == "Not enough info"
    assert page.evaluate(FAINT_TEXT) == []

    assert answer(page, "open").locator(".said.forgiven").count() == 1
    assert "Flagged: 1 claim (" in page.text_content("#verdicts")
    page.select_option("#show", "Flagged")
    assert page.text_content("#count") == "1 of 5 texts, in 1 sentence"

    press(page, "Clear filters")
    page.select_option("#verdict", "REFUTES")
    pages = pypdfium2.PdfDocument(page.pdf())
    printed = " ".join(each.get_textpage().get_text_range() for each in pages)
    assert printed.count('claims "a desert"') == printed.count("Bergen is a port.") == 2
    assert "Oslo" not in printed

    page.set_viewport_size({"width": 360, "height": 640})
    long = answer(page, "long")
    long.locator(".said").first.click()
    window = {"y": 0, "height": 640}
    assert is_within(long.locator(".statement").bounding_box(), window)
    assert long.locator(".opened .sources").bounding_box()["y"] < 640


@pytest.mark.skipif(not shutil.which("firefox"), reason="it needs Firefox on the PATH")
def test_the_main_path_works_in_firefox(logged, tmp_path):
    steps = """
      const press = (selector) => document.querySelector(selector).click();
      const text = (selector) => document.querySelector(selector).textContent;
      press(".sources .read .cite");
      press(".opened .review .supports");
      return [text(".sources .read"), text(".whole:has(.opened) .badge"), text("#save")];"""
    found = in_firefox(f"{logged}#claim=bad", steps, tmp_path / "profile")
    assert found == ["Bergen is a port.", "Supported", "Save 1 correction"]
