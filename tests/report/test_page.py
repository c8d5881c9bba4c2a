"""The page in headless Chromium, used as a reviewer would."""

import json
import shutil

import pytest

from dream.config import load_settings, with_overrides
from dream.formats.claim import Reject
from dream.formats.claims import read_claims
from dream.report import stances
from dream.workflows.review.report import write_report
from tests.made_runs import made_run, page_data, sentence, verdict

SETTINGS = load_settings(None, {"report.stances": 0})
MARKUP = "</script><!--<script><img src=x onerror=alert(1)> $data &amp; \u2028"

GIFTED = [
    sentence("The Gifted is an American television series.", "The_Gifted_(series)"),
    sentence("The Gifted is a Filipino movie.", "The_Gifted_(film)", 3, "https://example.org/film"),
    sentence("Talent is a gift.", "Talent"),
]
ROWS = [
    verdict(
        1,
        "The Gifted is a movie.",
        evidence=GIFTED,
        gold="REFUTES",
        gold_evidence=[[("The_Gifted_(series)", 0)]],
    ),
    verdict(
        2, "😀 Beyoncé is a singer.", confidence=0.5, attention=[[0.0, 0.2, 0.8] + [0.0] * 6] * 3
    ),
    verdict(3, label="REFUTES", confidence=0.7, extra={"desk": "sport"}),
    verdict(
        "007", label="NOT ENOUGH INFO", confidence=1.0, evidence=[], verify_flags=["no_evidence"]
    ),
]


@pytest.fixture(scope="module")
def browser():
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not program:
        pytest.skip("the report's browser tests need Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        no_network = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=program, args=no_network)


@pytest.fixture
def open_report(browser, tmp_path):
    """Any script error, blocked load, dialog or further request fails the test."""
    context, problems = browser.new_context(offline=True), []
    context.set_default_timeout(120_000)

    def opened(rows=ROWS, settings=SETTINGS, prepare=lambda run: None, **options):
        run = made_run(tmp_path / "run", rows, settings=settings, **options)
        prepare(run)
        address = write_report(run, run.summary(), settings).path.as_uri()
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on(
            "dialog",
            lambda dialog: (
                dialog.accept()
                if dialog.type == "beforeunload"
                else (problems.append(dialog.message), dialog.dismiss())
            ),
        )
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert not problems


def listed(page):
    return page.locator("summary .text").all_text_contents()


def opened_claim(page, words):
    claim = page.locator(".claim").filter(has=page.locator("summary", has_text=words))
    claim.locator("summary").click()
    claim.locator(".review").wait_for()
    return claim


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return shutil.copy(download.value.path(), download.value.path().with_suffix(".jsonl"))


def test_claims_can_be_searched_filtered_and_sorted(open_report):
    page = open_report()
    gifted, singer, refuted, unknown = (row["claim"] for row in ROWS)
    assert listed(page) == [refuted, singer, gifted, unknown]
    for words, expected in {
        "BEYONCE": [singer],
        "filipino gifted": [gifted],
        "sport": [refuted],
        "(.*": [],
    }.items():
        page.fill("#search", words)
        assert listed(page) == expected
    page.fill("#search", "")
    page.select_option("#sort", "Most confident")
    assert listed(page) == [unknown, gifted, refuted, singer]
    page.select_option("#verdict", "SUPPORTS")
    assert listed(page) == [gifted, singer]
    page.select_option("#show", "Against the label")
    assert listed(page) == [gifted] and page.text_content("#count") == "1 of 4"


def test_the_overview_shows_what_the_summary_holds(open_report):
    page = open_report(rejects=[Reject("claims.jsonl", 5, "the claim is empty")])
    assert page.locator("#verdicts strong").all_text_contents() == ["50%", "25%", "25%"]
    assert "".join(page.locator("#confusion td[class]").all_text_contents()) == "000100000"
    assert page.locator("#errors .number").all_text_contents() == ["0", "0", "1"]
    assert page.locator("#calibration circle").count() == 1
    assert page.locator("#confidence rect").count() == 4
    assert "the claim is empty" in page.text_content("#rejects")


def test_a_claim_opens_to_its_evidence_stances_and_graph(open_report):
    def keep_stances(run):
        story = {"statement": ROWS[0]["claim"], "evidence": GIFTED}
        answers = {0: [0.1, 0.8, 0.1], 1: [0.9, 0.05, 0.05], 2: [0.0, 0.0, 1.0]}
        kept = stances.KeptAnswers(run.work, "made")
        kept.add({stances.Question(story, n).key: answer for n, answer in answers.items()})

    page = open_report(prepare=keep_stances)
    claim = opened_claim(page, "The Gifted")
    assert claim.locator(".stance").all_text_contents() == [
        "Refutes 80%",
        "Supports 90%",
        "Neither 100%",
    ]
    assert claim.locator(".conflict").is_visible()
    assert claim.locator(".sentence a").nth(1).get_attribute("href") == "https://example.org/film"
    counts = [
        claim.locator(f".canvas {part}").count()
        for part in (".tuple", "path.within", "path.across", "path.attention")
    ]
    assert counts == [3, 9, 1, 0]
    claim.locator(".canvas path.across[d^=M]").wait_for(state="attached")
    claim.get_by_label("Include unread sentences").check()
    assert claim.locator(".tuple").count() == 4

    trained = opened_claim(page, "Beyoncé")
    assert trained.locator(".statement mark").all_text_contents() == [
        "😀 Beyoncé",
        "is",
        "a singer",
    ]
    assert trained.locator(".canvas path.attention").count() == 6


def test_corrections_survive_a_reload_and_are_read_as_labelled_claims(open_report):
    page = open_report()
    gifted = opened_claim(page, "The Gifted")
    gifted.get_by_role("button", name="Refuted").click()
    gifted.get_by_label("Cite").nth(1).check()
    opened_claim(page, "Claim 007").get_by_role("button", name="Not enough info").click()
    undone = opened_claim(page, "Claim 3").get_by_role("button", name="Supported")
    undone.click()
    undone.click()
    page.reload()
    assert page.text_content("#save") == "Save 2 corrections"
    assert opened_claim(page, "The Gifted").get_by_label("Cite").nth(1).is_checked()
    claims = read_claims(str(saved(page)), SETTINGS.claims)
    assert [(claim.id, claim.text, claim.label, claim.gold_evidence) for claim in claims] == [
        ("1", "The Gifted is a movie.", "REFUTES", [[("The_Gifted_(film)", 3)]]),
        ("007", "Claim 007 is true.", "NOT ENOUGH INFO", []),
    ]


def test_a_correction_carries_its_resolved_subject_and_given_evidence(open_report):
    settings = with_overrides(SETTINGS, {"claims.evidence_column": "passage"})
    row = verdict(
        1, "He is tall.", statement="Ada is tall.", evidence=[sentence("Ada is short.", "")]
    )
    page = open_report([row], settings)
    page.get_by_role("button", name="Refuted").click()
    [claim] = read_claims(str(saved(page)), settings.claims)
    assert (claim.text, claim.given_evidence, claim.label) == (
        "Ada is tall.",
        "Ada is short.",
        "REFUTES",
    )


def test_users_text_stays_text(open_report, tmp_path):
    text = f"{MARKUP} is {MARKUP}."
    evidence = [sentence(text, MARKUP, source="javascript:alert(1)")]
    rows = [
        verdict(name, text, evidence=evidence, extra={MARKUP: MARKUP})
        for name in (MARKUP, "__proto__")
    ]
    page = open_report(rows, rejects=[Reject(MARKUP, 1, MARKUP, MARKUP)])
    for button in range(2):
        page.get_by_role("button", name="Refuted").nth(button).click()
    assert page.locator("p.text").all_text_contents() == [text] * 4
    assert [page.locator(tag).count() for tag in ("img", "a", "script")] == [0, 0, 2]
    lines = saved(page).read_bytes().splitlines()
    assert [json.loads(line)["id"] for line in lines] == [MARKUP, "__proto__"]
    assert page_data(tmp_path / "run" / "report.html")["claims"][0]["claim"] == text


@pytest.mark.parametrize("until", ["retrieve", "select", "graph"])
def test_a_run_that_stopped_early_shows_what_it_has(open_report, until):
    page = open_report(until=until)
    claim = opened_claim(page, "The Gifted")
    assert "no verdicts" in page.text_content("#byline") and not page.locator(".badge").count()
    assert claim.locator(".sentence").count() == (0 if until == "retrieve" else 3)
    assert claim.locator(".tuple").count() == (4 if until == "graph" else 0)
    assert "Talent" in claim.text_content()


def test_a_run_with_only_rejects_still_has_a_page(open_report):
    page = open_report([], rejects=[Reject("claims.jsonl", 1, "the claim is empty")])
    assert "1 row without a verdict" in page.text_content("#rejects") and listed(page) == []
