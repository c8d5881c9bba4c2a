"""How often "the evidence says ..." and `correction` are right, on wrong claims with a true twin.

A twin is a supported claim on the same document that differs in a few words, or the revision of the
document that supports the same claim. A replacement is right if all that it adds to the claim is
the twin's, and a correction if it adds a word of the twin's. A twin cannot tell whether the rest of
the claim is true, so `--show` prints each correction beside its evidence. The word head saw none of
these documents. The rules were chosen on twice as many others, and none on DeFacto's.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import dream
from benchmarks.accuracy.grounded_sets import Row, balanced_sample, read_set
from benchmarks.fitting.word_head_rows import SAMPLES
from dream.text.spans import stems

SIZES = {"vitaminc": 360, "defacto": 150, "tabfact": 80}
_MOST_CHANGED = 4


def twins(data: Path, name: str) -> list[Row]:
    rows = read_set(data / "grounded" / "train", name)
    seen = {row["document"] for row in balanced_sample(rows, sum(SAMPLES.get(name, ())))}
    true = defaultdict(list)
    for row in (row for row in rows if row["label"].lower() in ("supports", "supported")):
        true[row["document"]].append(row["claim"])
        true[row["claim"]].append(row["document"])

    def changes(row: Row) -> Iterator[set[str]]:
        claim, document = stems(row["claim"]), stems(row["document"])
        yield from (stems(twin) - claim for twin in true[row["document"]])
        yield from (document - stems(revision) - claim for revision in true[row["claim"]])

    wrong = [row for row in rows if row["label"] in ("REFUTES", "unsupported")]
    random.Random(0).shuffle(wrong)
    found = []
    for row in {row["document"]: row for row in wrong if row["document"] not in seen}.values():
        if near := [words for words in changes(row) if 0 < len(words) <= _MOST_CHANGED]:
            found.append(row | {"set": name, "true_words": set().union(*near)})
    return found[2 * SIZES[name] * (name != "defacto") :][: SIZES[name]]


def is_right(replacement: str, row: Row) -> bool:
    new = stems(replacement) - stems(row["claim"])
    return bool(new) and new <= row["true_words"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true")
    arguments, checker = parser.parse_args(), dream.Checker()
    for name in SIZES:
        rows = twins(arguments.data, name)
        results = checker.check([{key: row[key] for key in ("claim", "document")} for row in rows])
        counts = Counter(
            is_right(mark["against"], row)
            for row, result in zip(rows, results, strict=True)
            for mark in result["unsupported"] or ()
            if mark["against"]
        )
        refuted = sum(result["verdict"] == "REFUTES" for result in results)
        offered = [pair for pair in zip(rows, results, strict=True) if pair[1]["correction"]]
        right = sum(bool(stems(r["correction"]) & row["true_words"]) for row, r in offered)
        print(f"{name}: {len(rows)} claims, {refuted} refuted")
        print(f"  replacements: {counts[True]} of {counts.total()} right")
        print(f"  corrections: {right} of {len(offered)} right")
        for _, result in offered if arguments.show else ():
            read = (result["evidence"][position]["text"] for position in result["evidence_read"])
            print(f"\n{result['claim']}\n{result['correction']}\n  {' '.join(read)}")


if __name__ == "__main__":
    main()
