"""Writes fever-mini with the gold pages of dev-whole.jsonl padded to 500 sentences.

    python -m benchmarks.accuracy.long_articles --data DATA --out FILE.jsonl

The padding is Wikipedia prose from own-corpus. A page's first sentence stays first, and its other
sentences are scattered through the padding under their own numbers, so the gold evidence holds.
"""

import argparse
import json
import random
from pathlib import Path

from dream.formats.fever import same_page_key
from dream.formats.sentences import split_sentences

SENTENCES = 500
FIRST_PADDING_LINE = 1000


def rows(file):
    return map(json.loads, file.read_text().splitlines())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    mini, chance = arguments.data / "fever-mini", random.Random(0)
    documents = rows(arguments.data / "own-corpus" / "documents.jsonl")
    prose = [sentence for document in documents for sentence in split_sentences(document["text"])]
    gold = {
        same_page_key(page)
        for claim in rows(mini / "dev-whole.jsonl")
        for group in claim["evidence"]
        for *_, page, _ in group
        if page
    }
    with arguments.out.open("w") as out:
        for page in (p for file in sorted((mini / "wiki-pages").iterdir()) for p in rows(file)):
            if same_page_key(page["id"]) in gold:
                first, *rest = page["lines"].split("\n")
                padding = chance.sample(prose, SENTENCES - 1 - len(rest))
                rest += [f"{n}\t{text}" for n, text in enumerate(padding, FIRST_PADDING_LINE)]
                chance.shuffle(rest)
                page["lines"] = "\n".join([first, *rest])
            print(json.dumps(page), file=out)
    print(f"{len(gold):,} pages of {SENTENCES} sentences")


if __name__ == "__main__":
    main()
