"""NSMN against the untrained ranking, where a claim's gold page shares its name with others.

python benchmarks/ambiguous_titles.py --data DATA --index INDEX --nsmn RUN/models/nsmn
"""

import argparse
from pathlib import Path
from statistics import fmean

from dream.cli.printing import print_table
from dream.config import load_settings
from dream.formats.fever import same_page_key
from dream.retrieval.generation import Generation
from dream.retrieval.mining import page_examples
from dream.retrieval.nsmn import NsmnRanker
from dream.retrieval.search import open_index
from dream.retrieval.titles import split_title
from dream.runtime.location import Location
from dream.workflows.train.mining import gold_claims


def gold_comes_first(pages, claim):
    qualified = [same_page_key(page.id) for page in pages if split_title(page.title)[1]]
    return bool(qualified) and qualified[0] in claim.pages


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--index", type=Location.of, required=True)
    parser.add_argument("--nsmn", type=Path, required=True)
    arguments = parser.parse_args()
    settings, index = load_settings(), open_index(Generation.open(arguments.index))
    claims = [
        claim
        for claim in gold_claims(str(arguments.data / "fever-mini" / "dev.jsonl"), settings)
        if any(page.endswith("-RRB-") for page in claim.pages)
        and any(page_examples(index, claim, settings.retrieval))
    ]
    rankers = {"by text": None, "NSMN": NsmnRanker(arguments.nsmn)}
    rows = [(f"gold page first ({len(claims)} claims)", *rankers)]
    for find in (index.keyword, index.hybrid):
        shares = (
            fmean(gold_comes_first(find(claim.statement, 50, ranker), claim) for claim in claims)
            for ranker in rankers.values()
        )
        rows.append((find.__name__, *(f"{100 * share:.1f}" for share in shares)))
    print_table(rows)


if __name__ == "__main__":
    main()
