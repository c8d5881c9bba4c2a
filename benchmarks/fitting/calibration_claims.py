"""Writes the claims that the presets are calibrated on: a balanced sample of dev, less dev-1200.

python -m benchmarks.fitting.calibration_claims --data FOLDER > calibration.jsonl
"""

import argparse
import json
import random
from pathlib import Path

from dream.labels import LABELS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--claims", type=int, default=1500)
    arguments = parser.parse_args()

    def read(name: str) -> list[dict]:
        with (arguments.data / "fever-mini" / name).open() as lines:
            return [json.loads(line) for line in lines]

    reported = {row["claim"] for row in read("dev-1200.jsonl")}
    rows = [row for row in read("dev.jsonl") if row["claim"] not in reported]
    random.Random(0).shuffle(rows)
    each = arguments.claims // len(LABELS)
    by_label = [[row for row in rows if row["label"] == label][:each] for label in LABELS]
    for group in zip(*by_label, strict=True):
        for row in group:
            print(json.dumps(row))


if __name__ == "__main__":
    main()
