"""Measures the `figures` stage alone, with no model: its vetoes, and figures that pass by chance.

    python -m benchmarks.accuracy.figures DATA/grounded/dev ragtruth tabfact [--roles]

Word overlap stands in for the selector. `--roles` binds a figure to the words of its semantic-role
tuple, in place of its clause.
"""

import argparse
import random
import re
import time
from functools import cache
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import pyarrow as pa

from benchmarks.accuracy.grounded_sets import Row, read_set
from dream import tables
from dream.config import Settings
from dream.figures import facts
from dream.figures.stage import Figures
from dream.retrieval.given import prepared
from dream.srl.stages import ParseStage

_NUMBER = re.compile(r"(?<![\w.,:/-])(?!(?:1[89]|20)\d\d\b)\d{2,}(?:,\d{3})*(?![\w:/-])")


def vetoed(rows: list[Row]) -> tuple[list[bool], float]:
    """Whether each claim is, and the stage's milliseconds a claim."""
    stage, found, seconds = Figures((), is_given=True), [], 0.0
    for row in rows:
        claim, texts = row["claim"], pa.array([row["document"]])
        whole = {"name": tables.GIVEN_PAGE, "start": 0, "end": len(row["document"])}
        passages = pa.array([[whole]], tables.PASSAGES)
        chosen = prepared(texts[0], passages[0]).candidates(claim, 6, None)
        evidence = pa.array([chosen], tables.EVIDENCE)
        question = [row.get("question")]
        table = pa.table([[claim], [claim], question, evidence, texts, passages], names=stage.reads)
        started = time.process_time()
        found.append(bool(stage(table)["figures_vetoes"][0].as_py()))
        seconds += time.process_time() - started
    return found, 1000 * seconds / max(len(rows), 1)


def with_random_figures(rows: list[Row]) -> list[Row]:
    """Each claim with a number replaced by one of about its size that the document lacks."""
    chance, changed = random.Random(0), []
    for row in rows:
        if found := _NUMBER.search(claim := row["claim"]):
            number = round(int(found[0].replace(",", "")) * chance.uniform(0.3, 3))
            if not re.search(rf"\b{number}\b", f"{claim} {row['document']}".replace(",", "")):
                new = f"{claim[: found.start()]}{number:,}{claim[found.end() :]}"
                changed.append(row | {"claim": new})
    return changed


def by_roles():
    """A stand-in for `facts.clause`: the narrowest tuple that holds the figure."""
    parser, by_words = ParseStage(Settings().srl), facts.clause
    parser.setup()

    @cache
    def tuples(text: str) -> list[tuple[int, int]]:
        table = pa.table({"statement": [text], "evidence": pa.array([[]], tables.EVIDENCE)})
        roles = parser(table)["roles"][0].as_py()[0]
        frames = ([r for r in roles if r["frame"] == n] for n in {r["frame"] for r in roles})
        return [(min(r["start"] for r in own), max(r["end"] for r in own)) for own in frames]

    def clause(text, figure, others):
        holding = [(a, b) for a, b in tuples(text) if a <= figure.start and figure.end <= b]
        narrowest = min(holding, key=lambda span: span[1] - span[0], default=None)
        return narrowest or by_words(text, figure, others)

    return clause


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--roles", action="store_true")
    arguments = parser.parse_args()
    with patch.object(facts, "clause", by_roles() if arguments.roles else facts.clause):
        for name in arguments.sets:
            rows = read_set(arguments.folder, name)[: arguments.rows]
            true = [row for row in rows if row["label"] in ("supported", "SUPPORTS")]
            alarms, cost = vetoed(true)
            caught, _ = vetoed([row for row in rows if row not in true])
            changed, _ = vetoed(with_random_figures(true))
            print(
                f"{name}: vetoes {mean(alarms):.1%} of {len(alarms)} supported and "
                f"{mean(caught):.1%} of {len(caught)} others; lets by {changed.count(False)} of "
                f"{len(changed)} random figures; {cost:.1f} ms a claim",
                flush=True,
            )


if __name__ == "__main__":
    main()
