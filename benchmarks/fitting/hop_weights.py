"""Fits the weights of the second hop again, and prints them beside those in use.

    python -m benchmarks.fitting.hop_weights --data DATA --index INDEX

One logistic regression tells gold from other sentences of the linked pages, by their words, for
claims that need several (dream/retrieval/hop.py). Another does so for those that reach the selector
(dream/selection/scoring.py). Both see only the claims that evidence_recall.py does not report.

A fit moves with the ranking of pages, so it need not equal the weights in use. Adopt it only if
recall gains.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy.evidence_recall import fitted_ids, gold_of, needs_several, run, with_gold
from dream.cli.printing import print_table
from dream.config import load_settings
from dream.formats.fever import same_page_key
from dream.pipeline.steps import build_stages
from dream.retrieval import hop
from dream.runtime.location import Location
from dream.selection import scoring

LINK_WEIGHTS = [
    f"_{name}_WEIGHT"
    for name in "UNANSWERED OVERLAP FIRST_LINE LINK RARE_NAME NAMES_ANCHOR ANCHOR_SCORE".split()  # noqa: SIM905
]


def linked_sentences(stage, row):
    """Each one's place and features. Its score is linear, so one weight alone gives a feature."""
    index = stage.scope.views(row)[0].seen
    with patch.object(hop, "_sentences", wraps=hop._sentences) as scorer:
        hop.follow_links(index, row["statement"], row["selected"], 1, stage.trust)
    for call in scorer.call_args_list:
        columns = []
        for name in LINK_WEIGHTS:
            with patch.multiple(hop, **{other: other == name for other in LINK_WEIGHTS}):
                columns.append(list(hop._sentences(*call.args)))
        for same in zip(*columns, strict=True):
            yield (same[0].page.id, same[0].line), [sentence.score for sentence in same]


def rescored_sentences(stage, row):
    found = row["hop_candidates"]
    relevance = stage.encoder.scores([(row["statement"], scoring.model_text(s)) for s in found])
    for sentence, own in zip(found, relevance, strict=True):
        features = scoring.hop_features(row["statement"], row["selected"], sentence, own)
        yield (sentence["page"], sentence["line"]), list(features.values())


def fit(in_use, cases, sentences):
    features, is_gold = [], []
    for claim, row in cases:
        gold = {place for group in gold_of(claim) for place in group}
        for (page, line), values in sentences(row):
            features.append(values)
            is_gold.append((same_page_key(page), line) in gold)
    [fitted] = LogisticRegression(C=10, max_iter=1000).fit(features, is_gold).coef_
    print_table(
        [
            (f"{len(is_gold):,} sentences, {sum(is_gold):,} gold", "In use", "Fitted"),
            *((name, in_use[name], f"{w:.2f}") for name, w in zip(in_use, fitted, strict=True)),
            (),
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--index", required=True, help="of fever-mini")
    arguments = parser.parse_args()

    fitted = fitted_ids(arguments.data)
    claims = [c for c in with_gold(arguments.data, "dev") if c.id in fitted]
    stages = build_stages(load_settings(), Location.of(arguments.index), until="select")
    rows, _ = run(stages, claims, no_model=False)
    *_, hopping, rescoring = stages
    in_use = {name: getattr(hop, name) for name in LINK_WEIGHTS}
    cases = list(zip(claims, rows, strict=True))
    several = [(claim, row) for claim, row in cases if needs_several(claim)]
    fit(in_use, several, lambda row: linked_sentences(hopping, row))
    fit(scoring._HOP_WEIGHTS, cases, lambda row: rescored_sentences(rescoring, row))


if __name__ == "__main__":
    main()
