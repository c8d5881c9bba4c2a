"""Reading the page in headless Chromium, as a reviewer would."""

import json

import pypdfium2
import pytest

from dream.formats.claim import Reject
from dream.report import stances
from dream.runtime.hashing import fingerprint
from tests.made_runs import page_data, sentence, verdict
from tests.report.pages import FAINT_TEXT, GIFTED, MANY, ROWS, listed, opened_claim, press, saved

MARKUP = "</script><!--<script><img src=x onerror=alert(1)> {{ data }} &amp; \u2028"

FOCUS_IS_CLEAR = """() => {
  const focused = document.activeElement;
  const { left, top } = focused.getClientRects()[0];
  const isRinged = getComputedStyle(focused).outlineStyle !== "none";
  return isRinged && focused.contains(document.elementFromPoint(left + 5, top + 5));
}"""


def keep_stances(run):
    story = {"statement": ROWS[0]["claim"], "evidence": [s | {"score": 0.0} for s in GIFTED]}
    answers = {0: [0.1, 0.8, 0.1], 1: [0.9, 0.05, 0.05]}
    kept = stances.KeptAnswers(run.work, fingerprint([None, "made", "made", None]))
    kept.add({stances.Question(story, {}, n).key: each for n, each in answers.items()})


def marked(claim, words, against=None, position=0, evidence=""):
    start, at = claim.index(words), evidence.find(against or "?")
    held = {"against": against, "evidence": position, "evidence_start": at}
    place = held | {"evidence_end": at + len(against)} if against else {}
    return [{"start": start, "end": start + len(words), "text": words, **place}]


def test_claims_can_be_searched_filtered_and_sorted(open_report):
    quoted = verdict(5, "Ada’s “Notes” is Zoe's 1842–43 work.", confidence=0.95)
    page = open_report([*ROWS, quoted])
    gifted, singer, refuted, unknown, quoted = (row["claim"] for row in [*ROWS, quoted])
    assert listed(page) == [refuted, singer, gifted, quoted, unknown]
    for words, expected in {
        "BEYONCE": [singer],
        "filipino gifted": [gifted],
        "sport": [refuted],
        'ada\'s "notes" Zoe’s 1842-43': [quoted],
        "(.*": [],
    }.items():
        page.fill("#search", words)
        assert listed(page) == expected
    press(page, "Clear filters")
    page.select_option("#sort", "Most confident")
    assert listed(page) == [unknown, quoted, gifted, refuted, singer]
    page.select_option("#show", "Doubtful")
    assert listed(page) == [refuted, singer]
    page.select_option("#verdict", "SUPPORTS")
    page.select_option("#show", "Against the label")
    page.select_option("#review", "Not yet reviewed")
    assert listed(page) == [gifted] and page.text_content("#count") == "1 of 5"
    press(page, "Clear filters")
    assert len(listed(page)) == 5
    page.select_option("#show", "Random sample")
    assert len(listed(page)) == 3 and page.input_value("#sort") == "random"


def test_the_overview_shows_what_the_summary_holds(open_report):
    page = open_report(rejects=[Reject("claims.jsonl", 5, "the claim is empty")])
    assert page.locator("#verdicts strong").all_text_contents() == ["50%", "25%", "25%"]
    assert "".join(page.locator("#confusion td[class]").all_text_contents()) == "000100000"
    assert page.locator("#errors .number").all_text_contents() == ["0", "0", "1"]
    assert page.locator("#calibration circle").count() == 1
    assert page.locator("#confidence rect").count() == 4
    assert "the claim is empty" in page.text_content("#rejects")


def test_two_way_labels_and_sentences_that_assert_nothing(open_report):
    rows = [
        verdict(1, label="NOT ENOUGH INFO", gold="UNSUPPORTED"),
        verdict(2, gold="UNSUPPORTED"),
        verdict(3, "Hello!", "NO CLAIM", evidence=[], statement="", verify_flags=["no_claim"]),
    ]
    page = open_report(rows)
    assert page.locator("#verdicts strong").all_text_contents() == ["50%", "0%", "50%"]
    assert page.locator(".claim .badge").last.text_content() == "No claim"
    assert "asserts nothing, so it was not checked" in page.locator(".claim").last.inner_text()
    page.select_option("#show", "Against the label")
    assert listed(page) == ["Claim 2 is true."]


def test_the_counts_of_errors_are_equal_or_explained(open_report):
    rows = [
        verdict(1, gold="SUPPORTS", gold_evidence=[[("Other", 0)]]),
        verdict(2, gold="REFUTES", gold_evidence=[[("Page", 0)]]),
        verdict(3, gold="NOT ENOUGH INFO", gold_evidence=[]),
        verdict(4, gold="SUPPORTS", gold_evidence=[[("Page", 0)]]),
    ]
    page = open_report(rows)
    assert "3 errors: 2 against the label, and 1 with" in page.text_content("#errors")
    page.select_option("#show", "Errors at any step")
    assert len(listed(page)) == 3
    page.select_option("#show", "Against the label")
    assert len(listed(page)) == 2
    explained = "The whole run has 2 verdicts against the label. This page holds 2."
    assert page.text_content("#explained") == explained


def test_a_claim_opens_on_what_was_read_and_nothing_contradicts_its_verdict(open_report):
    texts = ["Cats purr.", "😀 The Louvre is a museum in Paris.", "It is old."]
    text, evidence = "😀 The Louvre is a museum in Madrid.", list(map(sentence, texts))
    louvre = verdict(5, text, "REFUTES", evidence=evidence, evidence_read=[1, 2])
    louvre["unsupported"] = marked(text, "Madrid", "Paris", 1, texts[1])

    def prepare(run):
        keep_stances(run)
        story = {"statement": text, "evidence": [s | {"score": 0.0} for s in evidence]}
        kept = stances.KeptAnswers(run.work, fingerprint([None, "made", "made", None]))
        kept.add({stances.Question(story, {}, n).key: [0.1, 0.1, 0.8] for n in (1, 2)})

    page = open_report([*ROWS, louvre], prepare=prepare)
    claim = opened_claim(page, "Louvre")
    assert claim.locator(".statement mark").all_text_contents() == ["Madrid"]
    assert 'claims "Madrid"; the evidence says "Paris"' in claim.locator(".why").inner_text()
    assert claim.locator(".evidence .text").all_text_contents() == [" […] ".join(texts[1:])]
    assert claim.locator(".evidence .text mark").all_text_contents() == ["Paris"]

    unmarked = opened_claim(page, "Claim 3")
    assert not unmarked.locator("mark").count()
    gifted = opened_claim(page, "The Gifted")
    shown = ["refutes alone, 80%", "supports alone, 90%"]
    assert gifted.locator(".sentence .tag:not(.plain)").all_text_contents() == shown
    assert gifted.locator(".conflict").is_visible()
    assert gifted.locator(".evidence a").last.get_attribute("href") == "https://example.org/film"


def test_the_graph_opens_on_the_tuple_with_the_wrong_words_and_its_counterpart(open_report):
    text = f"Ada is tall, and Bo is {'very ' * 60}old, and Cy is not rich."
    found = "Ada is tall, and Bo is young."

    def roles(text, *tuples):
        return [
            {"frame": frame, "role": role, "start": at, "end": at + len(words)}
            for frame, parts in enumerate(tuples)
            for role, words in zip(("ARG1", "V", "ARG2"), parts, strict=True)
            for at in [text.index(words, text.index(parts[0]))]
        ]

    ada, long = ("Ada", "is", "tall"), "very " * 60 + "old"
    row = verdict(5, text, "REFUTES", evidence=[sentence(found)])
    row["roles"] = [
        roles(text, ada, ("Bo", "is", long), ("Cy", "is", "rich")),
        roles(found, ada, ("Bo", "is", "young")),
    ]
    row["unsupported"] = marked(text, "old", "young", 0, found) + marked(text, "not")
    page = open_report([ROWS[1], row])
    long, attending = page.locator(".claim").all()
    assert not page.locator(".graph").count()
    for claim in (long, attending):
        claim.get_by_text("Graph").click()
    ours, theirs = (long.locator(".column").nth(n) for n in range(2))
    ours.wait_for()
    assert ours.locator("mark").all_text_contents() == ["old", "not"]
    assert theirs.locator("bdi").all_text_contents() == ["Bo", "is", "young"]
    assert "Ada" not in ours.inner_text() and len(ours.inner_text()) < 200
    long.get_by_label("Show the whole graph").check()
    assert long.locator(".tuple").count() == 5
    assert attending.locator(".canvas path.attention").count() == 5


def test_the_address_and_the_back_button_keep_the_view(open_report, open_address):
    page = open_report([*MANY, verdict("a&b #1%", "Odd is true.", confidence=0.79)])
    page.select_option("#show", "Doubtful")
    page.select_option("#sort", "As in the input")
    page.fill("#search", "is TRUE")
    opened_claim(page, "Odd")

    def view(tab):
        controls = [tab.input_value(name) for name in ("#search", "#show", "#sort")]
        top = tab.locator(".claim[open]").bounding_box()["y"]
        return controls, listed(tab), 0 < top < tab.viewport_size["height"]

    expected = view(page)
    assert len(expected[1]) == 31 and expected[2]
    assert view(open_address(page.url)) == expected
    page.goto("about:blank")
    page.go_back()
    assert view(page) == expected
    page.evaluate("location.hash = 'verdict=REFUTES&sort=none&claim=39'")
    assert "Claim 39" in page.text_content(".claim[open] summary") and len(listed(page)) == 41


def test_a_filter_starts_at_the_top_of_its_list(open_report):
    page = open_report(MANY)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.select_option("#sort", "Most confident")
    bar, first = (page.locator(part).first.bounding_box() for part in ("#toolbar", ".claim"))
    assert bar["y"] > 0 and first["y"] == pytest.approx(bar["y"] + bar["height"], abs=3)


def test_the_keyboard_is_enough_and_its_focus_is_never_hidden(open_report):
    page = open_report(MANY)
    page.set_viewport_size({"width": 1000, "height": 500})
    for key in [*"/", "Enter", *"jj2k1g"]:
        page.keyboard.press(key)
        assert page.evaluate(FOCUS_IS_CLEAR), key
    assert page.locator(".claim[open] .node").count() > 3
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    assert page.text_content(":focus").startswith("Other evidence")
    page.locator("summary.line").last.focus()
    for _ in range(16):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(FOCUS_IS_CLEAR)
    page.locator("summary.line").first.focus()
    for key in ["Enter", "w", "ArrowRight", "Space", "Escape", "3", "/", "1"]:
        page.keyboard.press(key)
    assert page.input_value("#search") == "1"
    page.uncheck("#use-keys")
    page.keyboard.type("j2")
    rows = map(json.loads, saved(page).read_text().splitlines())
    assert [(row["id"], row["label"], row.get("wrong")) for row in rows] == [
        ("0", "NOT ENOUGH INFO", [[6, 7]]),
        ("1", "SUPPORTS", None),
        ("2", "REFUTES", None),
    ]


def test_paper_gets_what_is_listed_with_its_reasons(open_report):
    page = open_report()
    page.select_option("#verdict", "SUPPORTS")
    pages = pypdfium2.PdfDocument(page.pdf())
    text = " ".join(" ".join(each.get_textpage().get_text_range() for each in pages).split())
    assert "Listed: 2 of 4" in text and "Filters: Supported" in text
    assert "Filipino" in text and "Fact 2.0" in text
    assert "All 4" not in text and "Claim 3" not in text


def test_a_phone_needs_no_sideways_scrolling_and_all_text_has_contrast(open_report):
    long = "x" * 150
    rows = [*ROWS, verdict(long, f"{long} is {long}.", "REFUTES", extra={long: long})]
    page = open_report(rows, prepare=keep_stances, rejects=[Reject(long, 1, long, long)])
    for claim in page.locator(".claim").all():
        claim.locator("summary").click()
        page.keyboard.type("2g")
    page.click("#rejects summary")
    page.keyboard.type("0")
    page.locator(".graph").nth(3).wait_for()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(FAINT_TEXT) == []
    page.set_viewport_size({"width": 320, "height": 640})
    cut_off = """[...document.querySelectorAll("main :not(svg *, .unseen *)")]
        .filter((part) => part.getBoundingClientRect().right > 320).map((part) => part.outerHTML)"""
    assert page.evaluate(cut_off) == []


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
    page.keyboard.type("gw")
    assert page.locator("p.text").all_text_contents() == [text] * 4
    assert [page.locator(tag).count() for tag in ("img", "a", "script")] == [0, 0, 2]
    lines = saved(page).read_bytes().splitlines()
    assert {json.loads(line)["id"] for line in lines} == {MARKUP, "__proto__"}
    assert page_data(tmp_path / "run" / "report.html")["claims"][0]["claim"] == text


def test_a_users_own_judge_may_leave_much_out(open_report):
    bare = sentence("Claim 1 is false.") | {"title": None, "score": float("nan")}
    unknown = dict.fromkeys(["p_supports", "p_refutes", "p_not_enough_info", "evidence_read"])
    page = open_report([verdict(1, label="REFUTES", evidence=[bare, bare | {"line": 1}]) | unknown])
    assert page.locator(".evidence .sentence").count() == 2
    page.click(".graph-fold summary")
    page.locator(".canvas").wait_for()
    assert not {"null", "undefined", "NaN", "NaN%", "None"} & set(page.inner_text("main").split())


@pytest.mark.parametrize("until", ["retrieve", "select", "graph"])
def test_a_run_that_stopped_early_shows_what_it_has(open_report, until):
    page = open_report(until=until)
    claim = opened_claim(page, "The Gifted")
    assert "no verdicts" in page.text_content("#byline") and not page.locator(".badge").count()
    assert claim.locator(".sentence").count() == (0 if until == "retrieve" else 3)
    assert claim.locator(".graph-fold").count() == (until == "graph")
    assert "Talent" in claim.text_content()


def test_a_run_with_only_rejects_still_has_a_page(open_report):
    page = open_report([], rejects=[Reject("claims.jsonl", 1, "the claim is empty")])
    assert "1 row without a verdict" in page.text_content("#rejects") and listed(page) == []
