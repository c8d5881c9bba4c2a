"""Writes the labelled rows that the shipped word head is trained on, each with its document.

    python -m benchmarks.fitting.word_head_rows DATA --out OUT [--without SET...]

It leaves OUT/rows.jsonl, and indexes of fever-mini and SciFact beside it. The same command resumes.
"""

import argparse
import json
import random
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import dream
from benchmarks.accuracy.grounded_sets import Row, balanced_sample, read_set
from benchmarks.fitting.contract_rows import contract_rows
from benchmarks.fitting.word_labels import corrupted, trimmed, with_revision_marks
from dream.config import Settings, with_overrides
from dream.judges.windows import first_window
from dream.runtime.location import Location
from dream.store.run import RunFolder

# The most rows of each label.
SAMPLES = {
    "ragtruth": 700,
    "wice-words": 400,
    "factcheck-gpt": 290,
    "synthetic": 200,
    "multi-sentence": 200,
    "vitaminc": 600,
    "infotabs": 230,
    "tabfact": 120,
}
# Their corpus, their claims, and the most of each label.
SEARCHED = {
    "fever": ("fever-mini/wiki-pages", "fever-mini/train.jsonl", 350),
    "scifact": ("scifact/corpus.jsonl.gz", "scifact/train.jsonl", 150),
}
CORRUPTED = 450
# Of each statement and label.
CLAUSES = 42


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--without", nargs="+", default=[], help="sets to try a design on")
    arguments = parser.parse_args()
    rows = []
    for name, each in SAMPLES.items():
        own = read_set(arguments.data / "grounded" / "train", name)
        own = with_revision_marks(own) if name == "vitaminc" else own
        own = [{"wrong": row.get("wrong_derived")} | row for row in own]
        rows += [row | {"set": name} for row in balanced_sample(own, each)]
    supported = [row for row in rows if row["label"] in ("supported", "SUPPORTS")]
    supported = [row for row in supported if row["set"] != "tabfact"]  # it is all in lower case
    chosen = random.Random(0).sample(supported, CORRUPTED)
    rows += [row | {"set": "corrupted", "made_from": row["set"]} for row in corrupted(chosen)]
    rows += trimmed([row for row in rows if row["set"] == "wice-words"])
    clauses = read_set(arguments.data / "grounded" / "train", "contract-clauses")
    rows += [row | {"set": "contract-clauses"} for row in contract_rows(clauses, CLAUSES)]
    for name in SEARCHED:
        rows += searched(name, arguments.data, arguments.out)
    rows = [row for row in rows if row.get("made_from", row["set"]) not in arguments.without]
    lines = (json.dumps(row | {"id": f"{row['set']}/{row['id']}"}) + "\n" for row in rows)
    Location.of(arguments.out / "rows.jsonl").write_bytes("".join(lines).encode())


def searched(name: str, data: Path, out: Path) -> Iterator[Row]:
    """Claims whose document is what the verifier would read of their corpus."""
    corpus, claims, each = SEARCHED[name]
    index = out / f"{name}-index"
    subprocess.run(["dream", "index", data / corpus, "--index", index], check=True)
    rows = balanced_sample(map(json.loads, (data / claims).read_text().splitlines()), each)
    bare = [{key: row[key] for key in ("id", "claim")} for row in rows]
    overrides = {"tracking.enabled": False}
    summary = dream.backfill(bare, index, out=out / name, until="select", overrides=overrides)
    reading = with_overrides(Settings(), {"claims.kind": summary["claim_kind"]}).reader
    tables = RunFolder.open(out / name).verdict_tables(["statement", "evidence"])
    for row, found in zip(rows, (r for table in tables for r in table.to_pylist()), strict=True):
        pages = defaultdict(list)
        window = first_window(found, reading, reading.max_tokens)
        for position, *_ in window.excerpts if window else []:
            pages[found["evidence"][position]["title"]].append(found["evidence"][position]["text"])
        document = [{"title": title, "text": "\n".join(texts)} for title, texts in pages.items()]
        yield {key: row[key] for key in ("id", "claim", "label")} | {
            "document": document,
            "set": name,
        }


if __name__ == "__main__":
    main()
