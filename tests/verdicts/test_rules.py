"""Whole answers, before a judge that only counts shared words, so that the rules decide."""

import pytest

import dream
from dream.text.cover import terms
from dream.verdicts.stage import KEPT_ABROAD
from tests.claim_rows import RuleJudge
from tests.tiny_models import tiny_checkpoint

HELP = (
    "Reset it at https://help.elm.example/reset. Write to bills@elm.example or call 0800 555 0142. "
    "Order A-77412 is late. To upgrade, run `elm upgrade --safe`. The firm may cut jobs. "
    "Annual plans can be refunded, unless a voucher was used. Parking costs $4. "
    "Shipping is free on orders over $50. If you want to return a parcel, dial 555\u20110199."
)


def by_words(case):
    claim = terms(case.claim) - terms("The text mentions")
    return dream.Judgement(
        0.4 if "perhaps" in case.claim else 0.99 * (claim <= terms(case.passage))
    )


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    selector = tiny_checkpoint(tmp_path_factory.mktemp("selector"), labels=["score"])

    def made(rule, figures=False, english_only=False, is_free=True, split="sentences"):
        judge = RuleJudge(rule, 512)
        judge.needs, judge.english_only, judge.is_free = (), english_only, is_free
        changes = {"selector.model": selector, "claims.split": split, "graph.enabled": False}
        return dream.Checker(overrides=changes | {"verifier.figures": figures}, judge=judge)

    return made


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ("Reset it [here](https://help.elm.example/reset/).", None),
        ("Reset it [here](https://help.elm.example/res).", "https://help.elm.example/res"),
        ("Write to refunds@elm.example.", "refunds@elm.example"),
        ("Call +44 800 555 0142.", None),
        ("Call 0800 555 0124.", "0800 555 0124"),
        ("Order A77412 came in 1999-2001 for $1,250,000 and 1500mg.", None),
        ("It opens 9.00-17.00 since 2023.01.15, in FY2023.", None),
        ("Call 8005550124.", "8005550124"),
        ("Reset it at elm.example/reset.", "elm.example/reset"),
        ("Reset it at help.elm.example/reset.", None),
        ("Use the code SAVE20.", "SAVE20"),
        ("Order #48213 is late.", "48213"),
        ("Order A-77421 is late.", "A-77421"),
        ("```sh\nelm upgrade --safe\n```", None),
        ("Run `elm upgrade --force`.", "--force"),
        ("The firm could cut jobs.", None),
        ("The firm will cut jobs.", "will cut"),
        ("The firm will cut jobs in May, after a report.", "will cut"),
        ("Jobs will be cut.", "will be cut"),
        ("Customers return a parcel on 555-0199.", None),
        ("Dial 555\u20110198.", "555\u20110198"),
        ("Shipping is free on all orders.", "on all orders"),
        ("Annual plans can always be refunded.", "always"),
        ("Annual plans can be refunded.", "Annual plans can be refunded."),
        ("Annual plans can be refunded. Not with a voucher, though.", None),
    ],
)
def test_a_rule_fails_what_any_judge_would_pass(checker, answer, wrong):
    row = checker(lambda _: dream.Judgement(0.99)).check([answer], against=HELP)[0]
    assert [mark["text"] for mark in row["unsupported"]] == [wrong] * bool(wrong)
    assert row["parent_verdict"] == ("NOT ENOUGH INFO" if wrong else "SUPPORTS")
    assert ("vetoed" in row["flags"]) == (row["p_supports"] < 0.1) == bool(wrong)


def test_a_source_is_not_said_to_lack_what_it_has(checker):
    answers = [f"The documents do not mention {topic}." for topic in ("parking", "a sauna", "that")]
    found = checker(by_words).check_answers(answers, against=HELP)
    assert [row["verdict"] for row in found] == ["REFUTES", "SUPPORTS", "NO CLAIM"]


@pytest.mark.parametrize(
    "answer",
    [
        "Parking costs $4, but the documents do not mention {}.",
        "The documents do not mention {}, but parking costs $4.",
        "Parking costs $4. There is no information about {} in the passages.",
        "The documents do not mention a gym. The documents do not mention {}.",
    ],
)
def test_a_denial_is_checked_beside_whatever_else_a_row_says(checker, answer):
    answers = [answer.format(topic) for topic in ("free shipping on orders", "a sauna")]
    wrong, right = checker(by_words, split="none").check(answers, against=HELP)
    assert (wrong["verdict"], wrong["judged_by"]) == ("REFUTES", "mention")
    assert [mark["text"] for mark in wrong["unsupported"]] == ["free shipping on orders"]
    assert right["verdict"] == "SUPPORTS"


@pytest.mark.parametrize("opening", ["", "Parking costs $4. "])
@pytest.mark.parametrize(
    ("chances", "verdict"), [((0.9, 0), "REFUTES"), ((0, 0.9), "REFUTES"), ((0.1, 0.1), "SUPPORTS")]
)
def test_either_answer_settles_a_question_that_is_said_to_be_open(
    checker, opening, chances, verdict
):
    def rule(case):
        is_probe = case.claim == "Yearly plans are paid back."
        return dream.Judgement(*chances) if is_probe else by_words(case)

    answer = f"{opening}The documents do not say whether yearly plans are paid back."
    [row] = checker(rule, split="none").check([answer], against=HELP)
    assert row["verdict"] == verdict


def test_a_judge_that_may_charge_is_not_asked_about_a_denial_beside_a_claim(checker):
    asked = []
    ours = checker(lambda case: asked.append(case.claim) or by_words(case), is_free=False)
    answer = "Parking costs $4, but the documents do not mention shipping."
    [row] = ours.check_answers([answer], against=HELP)
    assert (row["verdict"], asked) == ("REFUTES", ["Parking costs $4."])


@pytest.mark.parametrize(
    "answer",
    [
        "Source: help.pdf. The sauna is heated.",
        "The sauna is heated. <think>Is it?</think> Parking costs $4.",
        "```\nThe sauna is heated.\n```",
        "Is the sauna heated? Yes. Parking costs $4.",
        "## Free sauna\nParking costs $4.",
        '{"model": "Corolla"}',
    ],
)
def test_no_layout_hides_a_claim_of_a_split_answer(checker, answer):
    [row] = checker(by_words).check_answers([answer], against=HELP)
    assert row["verdict"] == "NOT ENOUGH INFO"


PRICES = [
    {"id": "basic.md", "text": "Basic costs $8."},
    {"id": "pro.pdf", "text": "Pro costs $20."},
    {"id": "faq.pdf", "text": "Support is included."},
]


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("Pro costs $20.", [("pro.pdf", None, True)]),
        ("Pro costs $20 [2].", [("pro.pdf", "2", True)]),
        ("Pro costs $20 (Source: faq.pdf, p. 3).", [("faq.pdf", "faq.pdf, p. 3", False)]),
        ("Pro costs $20 (Source: Document 2).", [("pro.pdf", "2", True)]),
        ("Pro costs $20 (Source: [2]).", [("pro.pdf", "2", True)]),
        ("Pro costs $20 [Doc 2; Doc 7].", [("pro.pdf", "2", True), (None, "7", False)]),
        ("Pro costs $20 [pro.pdf, x.md].", [("pro.pdf", "pro.pdf", True), (None, "x.md", False)]),
        (
            "Pro costs $20 (Source: Pro and Team, Section 2).",
            [("pro.pdf", "Pro and Team, Section 2", True)],
        ),
        ("According to passage 1, Pro costs $20.", [("basic.md", "1", False)]),
        ("Pro costs $20.[2][7]", [("pro.pdf", "2", True), (None, "7", False)]),
        ("Pro costs $20, with support [2, 3].", [("pro.pdf", "2", True), ("faq.pdf", "3", True)]),
    ],
)
def test_a_citation_must_support_its_sentence(checker, answer, cited):
    [row] = checker(by_words).check([answer], against=PRICES)
    assert row["verdict"] == "SUPPORTS" and [tuple(c.values()) for c in row["citations"]] == cited
    [whole] = checker(by_words).check_answers([answer], against=PRICES)
    assert ("wrong_citation" in whole["flags"]) == (not all(supports for *_, supports in cited))


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_single_text_may_number_its_passages(checker, end):
    rows = checker(by_words).check(
        ["Pro costs $20 [2]. Basic costs $8 [2]."],
        against=f"[1] Basic costs $8.{end}{end}[2] Pro costs $20.",
    )
    assert [row["citations"][0]["supports"] for row in rows] == [True, False]


def test_a_pronoun_does_not_reach_into_another_passage(checker):
    passages = ["The sauna opens early.", "The gym is upstairs. It closes late."]
    claims = [
        "The sauna closes late.",
        "The gym closes late.",
        "The sauna opens early and the gym closes late.",
    ]
    found = checker(by_words).check(claims, against=passages)
    assert [row["verdict"] == "SUPPORTS" for row in found] == [False, True, True]


def test_a_forgiven_sentence_is_shown_as_doubtful(checker):
    rows = checker(by_words).check(["Parking costs $4. " * 5 + "It is perhaps late."], against=HELP)
    assert {row["parent_verdict"] for row in rows} == {"SUPPORTS"}
    assert ["doubtful" in row["flags"] for row in rows] == [False] * 5 + [True]


@pytest.mark.parametrize(
    ("judgement", "verdict"),
    [((0.9, 0.05), "REFUTES"), ((0.1, None), "REFUTES"), ((0.1, 0.2), "NOT ENOUGH INFO")],
)
def test_another_figure_refutes_unless_the_judge_finds_it_beside_the_point(
    checker, judgement, verdict
):
    ours = checker(lambda _: dream.Judgement(*judgement), figures=True)
    [row] = ours.check(["Parking costs $7."], against=HELP)
    assert (row["verdict"], row["judged_by"]) == (verdict, "figures")


RENT = "Die Miete beträgt 1.250,50 Euro im Monat. Der Vermieter will das Haus verkaufen."


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("Die Miete beträgt 1.250,5 Euro.", RENT),
        ("The rent is 1,250.50 euros a month.", RENT),
        ("Die Miete beträgt 1.250,50 Euro.", "The rent is 1,250.50 euros a month."),
    ],
)
@pytest.mark.parametrize("english_only", [True, False])
def test_another_language_gets_no_english_rule_and_only_a_knowing_judges_confidence(
    checker, claim, source, english_only
):
    ours = checker(lambda _: dream.Judgement(0.9, 0.06), True, english_only)
    foreign, english = ours.check(
        [{"claim": claim, "evidence": source}, {"claim": "Parking costs $4.", "evidence": HELP}]
    )
    assert (foreign["verdict"], foreign["flags"]) == ("SUPPORTS", ["not_english"])
    assert foreign["confidence"] == pytest.approx(0.5 + 0.4 * (KEPT_ABROAD if english_only else 1))
    assert foreign["p_refutes"] == pytest.approx(0.6 * (1 - foreign["confidence"]))
    assert (english["confidence"], english["flags"]) == (pytest.approx(0.9), [])


def test_doubt_about_another_language_is_not_forgiven_or_overruled(checker):
    ours = checker(lambda case: dream.Judgement(0.99 * ("Miete" in case.claim)), english_only=True)
    answers = ["Die Miete ist hoch. " * 20 + "Das Haus ist alt.", "The text does not mention rent."]
    long, denial = ours.check_answers(answers, against=RENT)
    assert long["verdict"] == "NOT ENOUGH INFO"
    assert denial["confidence"] == pytest.approx(0.5 + KEPT_ABROAD / 2, abs=0.01)
