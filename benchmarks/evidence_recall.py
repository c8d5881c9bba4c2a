"""Page and evidence recall, with and without the second hop, and each stage's processor time.

    python benchmarks/evidence_recall.py --data DATA --index INDEX [--claims dev-1200] [--multi]

It runs the claims that have gold evidence, less those on which weights were fitted. `--no-model`
ranks by the lexical part of the score alone, which is quick enough for all of dev.jsonl. `--set`
changes settings, such as `selector.model`.
"""

import argparse
import os
import random
import time
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import psutil
import pyarrow as pa

from dream.cli.printing import print_table
from dream.config import load_settings
from dream.config.inputs import ClaimSettings
from dream.evaluation.fever import has_whole_set
from dream.evaluation.tally import has_whole_page_set
from dream.formats.claims import read_claims
from dream.formats.fever import same_page_key
from dream.location import Location
from dream.pipeline.steps import build_stages

SHARD = 256
PAGES = 10


def gold_of(claim):
    return [[(same_page_key(page), line) for page, line in group] for group in claim.gold_evidence]


def needs_several(claim):
    return min(len(set(group)) for group in claim.gold_evidence) > 1


def with_gold(data, name):
    file = data / "fever-mini" / f"{name}.jsonl"
    return [claim for claim in read_claims(str(file), ClaimSettings()) if claim.gold_evidence]


def fitted_ids(data):
    """The dev claims on which the weights of the first pass and of the hop were chosen."""
    reported = {claim.id for claim in with_gold(data, "dev-1200")}
    others = [claim for claim in with_gold(data, "dev") if claim.id not in reported]
    random.Random(0).shuffle(others)
    return {claim.id for claim in others[:2000] + list(filter(needs_several, others))[:300]}


def run(stages, claims, no_model):
    """The rows, and for each stage its seconds of set-up and its processor seconds."""
    table = pa.table({"claim": [c.text for c in claims], "context": [c.context for c in claims]})
    costs = {}
    for stage in stages:
        started = time.monotonic()
        if no_model and stage.wants_gpu:
            stage.encoder = SimpleNamespace(scores=lambda pairs: [0.0] * len(pairs))
        else:
            stage.setup()
        ready, outputs, seconds = time.monotonic() - started, [], []
        for start in range(0, len(table), SHARD):
            before = time.process_time()
            outputs.append(stage(table[start : start + SHARD].select(stage.reads)))
            seconds.append(time.process_time() - before)
        output = pa.concat_tables(outputs)
        for name in output.column_names:
            table = table.append_column(name, output[name])
        costs[stage.name] = (ready, seconds)
    return table.to_pylist(), costs


def top_pages(row):
    """Ten pages in all: those of the hop take the places of the last retrieved ones."""
    linked = row.get("hop_pages", [])
    kept = [page for page in row["pages"] if page not in linked][: PAGES - len(linked)]
    return kept + linked


def recalls(claims, rows):
    def sentences(column, count=5):
        return lambda gold, row: has_whole_set(
            gold, [(same_page_key(s["page"]), s["line"]) for s in row[column][:count]]
        )

    def pages(of):
        return lambda gold, row: has_whole_page_set(gold, list(map(same_page_key, of(row))))

    measures = {
        "pages at 10, no hop": pages(lambda row: row["pages"][:PAGES]),
        "pages at 10": pages(top_pages),
        "first pass": sentences("candidates", None),
        "evidence at 1": sentences("evidence", 1),
        "evidence at 5, no hop": sentences("selected" if "selected" in rows[0] else "evidence"),
        "evidence at 5": sentences("evidence"),
    }
    groups = {"all": lambda claim: True, "several sentences": needs_several}
    chosen = [
        [(gold_of(claim), row) for claim, row in zip(claims, rows, strict=True) if wanted(claim)]
        for wanted in groups.values()
    ]
    yield ("recall", *(f"{name} ({len(g):,})" for name, g in zip(groups, chosen, strict=True)))
    for name, found in measures.items():
        yield (
            name,
            *(f"{100 * fmean(found(*pair) for pair in g):.1f}" if g else "" for g in chosen),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--index", required=True)
    parser.add_argument("--claims", default="dev-1200", help="a file of fever-mini, less .jsonl")
    parser.add_argument("--multi", action="store_true", help="claims that need several sentences")
    parser.add_argument("--sample", type=int, help="a seeded sample of this many claims")
    parser.add_argument("--no-model", action="store_true")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()

    os.environ["OMP_NUM_THREADS"] = "1"  # as in a worker
    settings = load_settings(None, arguments.set)
    fitted = fitted_ids(arguments.data)
    claims = [c for c in with_gold(arguments.data, arguments.claims) if c.id not in fitted]
    claims = [claim for claim in claims if needs_several(claim) or not arguments.multi]
    if arguments.sample:
        claims = random.Random(0).sample(claims, arguments.sample)
    stages = build_stages(settings, Location.of(arguments.index), until="select")
    rows, costs = run(stages, claims, arguments.no_model)

    print_table(recalls(claims, rows))
    # The first shards also pay for Java's compiler, so the second half is shown apart.
    half = len(claims) // SHARD // 2
    times = [("stage", "ready in", "claims/processor s", "in the second half")]
    for name, (ready, seconds) in costs.items():
        rates = (len(claims) / sum(seconds), (len(claims) - half * SHARD) / sum(seconds[half:]))
        times.append((name, f"{ready:.1f} s", *(f"{rate:,.1f}" for rate in rates)))
    print_table(times)
    memory = psutil.Process().memory_info()
    pairs = sum(stage.counters().get("pairs", 0) for stage in stages) / len(claims)
    print(f"{pairs:.1f} pairs a claim; {(memory.rss - memory.shared) / 1e9:.2f} GB of own memory")


if __name__ == "__main__":
    main()
