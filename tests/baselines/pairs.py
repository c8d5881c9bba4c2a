"""Labelled pairs whose evidence alone gives the label away."""

from dream.labels import LABELS

TOWNS = [f"Zo{first}{second}" for first in "abcdefgh" for second in "aeiou"]
EVIDENCE = dict(
    zip(LABELS, ("{} is a city.", "{} is not a city but a river.", "She was born."), strict=True)
)
WORDS = ["is", "a", "city", "not", "but", "river", "she", "was", "born", "."]
# Batches go by length, so without the padding each would hold one label.
ROWS = [
    {"claim": f"{town} is a city.", "sentence": f"{padding} {wording.format(town)}", "label": label}
    for number, town in enumerate(TOWNS)
    for padding in ["O" * (1 + 5 * number)]
    for label, wording in EVIDENCE.items()
]
