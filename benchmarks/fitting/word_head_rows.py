"""Writes the labelled rows that the shipped word head is trained on, each with its document.

    python -m benchmarks.fitting.word_head_rows DATA LESSON --out OUT [--without SET...]

It leaves OUT/lesson-1.jsonl or -2, beside indexes of fever-mini and SciFact, and resumes.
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
from benchmarks.fitting.written_rows import written_rows
from dream.config import Settings, with_overrides
from dream.judges.windows import first_window
from dream.runtime.location import Location
from dream.store.run import RunFolder

# The most rows of each label, in the first lesson and in the second.
SAMPLES = {
    "ragtruth": (700, 450),
    "wice-words": (400, 170),
    "factcheck-gpt": (290, 150),
    "synthetic": (200, 150),
    "multi-sentence": (200, 100),
    "vitaminc": (600, 200),
    "infotabs": (230, 120),
    "tabfact": (120, 100),
    "fever": (350, 100),
    "scifact": (150, 40),
}
# Their corpus, and their claims.
SEARCHED = {
    "fever": ("fever-mini/wiki-pages", "fever-mini/train.jsonl"),
    "scifact": ("scifact/corpus.jsonl.gz", "scifact/train.jsonl"),
}
CORRUPTED = (450, 150)
# Of each statement and label.
CLAUSES = (42, 50)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("lesson", type=int, choices=(1, 2))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--without", nargs="+", default=[], help="sets to try a design on")
    arguments = parser.parse_args()
    data, lesson, rows = arguments.data, arguments.lesson - 1, []
    for name, sizes in SAMPLES.items():
        own = balanced_sample(labelled(name, data), sizes[lesson], sum(sizes[:lesson]))
        own = searched(name, own, data, arguments.out) if name in SEARCHED else own
        rows += [row | {"set": name} for row in own]
    supported = [row for row in rows if row["label"] in ("supported", "SUPPORTS")]
    # TabFact is all in lower case.
    supported = [row for row in supported if row["set"] not in ("tabfact", *SEARCHED)]
    chosen = random.Random(0).sample(supported, CORRUPTED[lesson])
    rows += [row | {"set": "corrupted", "made_from": row["set"]} for row in corrupted(chosen)]
    rows += trimmed([row for row in rows if row["set"] == "wice-words"])
    clauses = contract_rows(labelled("contract-clauses", data), CLAUSES[lesson], seed=lesson)
    rows += [row | {"set": "contract-clauses"} for row in clauses]
    rows += written_rows(data) if lesson else []
    rows = [row for row in rows if row.get("made_from", row["set"]) not in arguments.without]
    lines = (json.dumps(row | {"id": f"{row['set']}/{row['id']}"}) + "\n" for row in rows)
    file = arguments.out / f"lesson-{arguments.lesson}.jsonl"
    Location.of(file).write_bytes("".join(lines).encode())


def labelled(name: str, data: Path) -> list[Row]:
    if name in SEARCHED:
        return list(map(json.loads, (data / SEARCHED[name][1]).read_text().splitlines()))
    rows = read_set(data / "grounded" / "train", name)
    rows = with_revision_marks(rows) if name == "vitaminc" else rows
    return [{"wrong": row.get("wrong_derived")} | row for row in rows]


def searched(name: str, rows: list[Row], data: Path, out: Path) -> Iterator[Row]:
    """Claims whose document is what the verifier would read of their corpus."""
    index = out / f"{name}-index"
    subprocess.run(["dream", "index", data / SEARCHED[name][0], "--index", index], check=True)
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
        yield {key: row[key] for key in ("id", "claim", "label")} | {"document": document}


if __name__ == "__main__":
    main()
