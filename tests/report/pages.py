"""A few verdicts, and what a reviewer does with their page."""

import shutil

from dream.config import load_settings
from tests.made_runs import sentence, verdict

SETTINGS = load_settings(None, {"report.stances": 0})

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
MANY = [verdict(number, confidence=0.5 + number / 100) for number in range(40)]


def listed(page):
    return page.locator("#claims summary .text").all_text_contents()


def opened_claim(page, words):
    claim = page.locator(".claim").filter(has=page.locator("summary.line", has_text=words))
    claim.locator("summary.line").click()
    return claim


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return shutil.copy(download.value.path(), download.value.path().with_suffix(".jsonl"))
