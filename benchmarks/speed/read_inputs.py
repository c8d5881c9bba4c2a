"""How fast corpora and claims are read, on one core, beside a bare `json.loads` of each line."""

import argparse
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from dream.config.inputs import ClaimSettings, DocumentSettings
from dream.formats.claims import read_claims
from dream.formats.corpus import corpus_parts

REPEATS = 3


def rate(items: Callable[[], Iterable[object]]) -> float:
    """Items a second of CPU time, at best."""
    rates = []
    for _ in range(REPEATS):
        start = time.process_time()
        count = sum(1 for _ in items())
        rates.append(count / (time.process_time() - start))
    return max(rates)


def bare_json(source: Path) -> Iterable[object]:
    for file in sorted(source.iterdir()) if source.is_dir() else [source]:
        with file.open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)


def documents(source: Path) -> Iterable[object]:
    for part in corpus_parts(str(source), DocumentSettings()):
        yield from part.read()


def claims(source: Path) -> Iterable[object]:
    return read_claims(str(source), ClaimSettings())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public test data")
    data = parser.parse_args().data
    print("| Input | Rows/s | Time against bare `json.loads` |\n|---|---|---|")
    for name, read in (
        ("fever-mini/wiki-pages", documents),
        ("own-corpus/documents.jsonl", documents),
        ("fever-mini/train.jsonl", claims),
    ):
        ours = rate(lambda: read(data / name))  # noqa: B023 - called at once
        bare = rate(lambda: bare_json(data / name))  # noqa: B023
        print(f"| `{name}` | {ours:,.0f} | {bare / ours:.1f}x |")


if __name__ == "__main__":
    main()
