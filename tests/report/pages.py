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
        2,
        "😀 Beyoncé is a singer.",
        confidence=0.5,
        attention=[[0.0, faint, 1 - faint] + [0.0] * 6 for faint in (0.4, 0.3, 0.1)],
    ),
    verdict(3, label="REFUTES", confidence=0.7, extra={"desk": "sport"}),
    verdict(
        "007", label="NOT ENOUGH INFO", confidence=1.0, evidence=[], verify_flags=["no_evidence"]
    ),
]
MANY = [verdict(number, confidence=0.5 + number / 100) for number in range(40)]

# The text that is under WCAG's 4.5:1, against the first background behind it.
FAINT_TEXT = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim());
  return [...document.querySelectorAll("body *")]
    .filter((element) => hasText(element) && element.checkVisibility())
    .filter((element) => {
      const { color, fill, opacity } = getComputedStyle(element);
      const ratio = luminance(element.closest("svg") ? fill : color) / luminance(behind(element));
      return opacity < 1 || Math.max(ratio, 1 / ratio) < 4.5;
    })
    .map((element) => element.outerHTML);
}"""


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
