"""How often the clauses that people marked are in the passage that a judge reads first.

    python -m benchmarks.accuracy.gold_spans DATA/grounded [--part train] [--set KEY=VALUE]

It runs the selector, and no verifier. Statements that the training rows lack are counted apart.
"""

import argparse
from pathlib import Path
from statistics import mean

import dream
from benchmarks.accuracy.grounded_sets import Row, read_set
from dream.judges.windows import first_window
from dream.text.words import words

# A span is read if the passage has this share of its runs of three words. Offsets would miss the
# words that open a list, which are read as its items' heading.
READ = 0.7


class Abstains(dream.Judge):
    def identity(self):
        return {}

    def __call__(self, cases):
        return [None] * len(cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", default="dev")
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    arguments = parser.parse_args()
    rows = read_set(arguments.data / arguments.part, "contracts")
    rows = [row for row in rows if row["gold_spans"]]
    overrides = ["graph.enabled=false", *arguments.overrides]
    checker = dream.Checker(judge=Abstains(), overrides=overrides)
    results = checker.check([{key: row[key] for key in ("claim", "document")} for row in rows])
    reader = checker.settings.reader
    for row, result in zip(rows, results, strict=True):
        row["passage"] = first_window(result, reader, reader.max_tokens).case.passage
    known = {row["claim"] for row in read_set(arguments.data / "train", "contracts")}
    groups = {"all": rows, "not in train": [row for row in rows if row["claim"] not in known]}
    for name, own in groups.items():
        if found := list(map(spans_read, own)):
            print(
                f"{name:<13} {len(own)} rows  some gold read {mean(map(any, found)):.1%}  "
                f"share of it {mean(map(mean, found)):.1%}  all {mean(map(all, found)):.1%}  "
                f"{mean(len(row['passage'].split()) for row in own):.0f} words"
            )


def spans_read(row: Row) -> list[bool]:
    passage = runs(row["passage"])
    gold = filter(None, (runs(row["document"][start:end]) for start, end in row["gold_spans"]))
    return [len(span & passage) >= READ * len(span) for span in gold] or [False]


def runs(text: str) -> set[tuple[str, ...]]:
    own = words(text)
    return set(zip(own, own[1:], own[2:], strict=False))


if __name__ == "__main__":
    main()
