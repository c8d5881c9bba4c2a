"""Page and evidence recall, the step at which each miss arises, and each stage's processor time.

    python -m benchmarks.accuracy.evidence_recall --data DATA --index INDEX
        [--claims dev-1200] [--multi] [--claims scifact/dev --verdicts]

It runs the claims that have gold evidence, less those of fever-mini on which weights were fitted.
`--verdicts` runs the others too, and the verifier. `own-corpus/claims` has no gold evidence, so it
needs that. `--no-model` ranks by the lexical part of the score alone, which is quick enough for all
of dev.jsonl. `--set` changes settings, such as `selector.model`. `--beside OTHER_INDEX` only
compares the speed of `retrieve` on the two indexes.
"""

import argparse
import os
import random
import time
from collections import Counter
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import psutil
import pyarrow as pa

from dream.cli.printing import print_table
from dream.config import load_settings
from dream.config.inputs import ClaimSettings
from dream.evaluation.fever import has_whole_set
from dream.evaluation.tally import Tally, has_whole_page_set
from dream.formats.claims import read_claims
from dream.formats.fever import same_page_key
from dream.judges.windows import first_window
from dream.labels import NOT_ENOUGH_INFO
from dream.pipeline.isolation import with_output, with_reject_column
from dream.pipeline.steps import build_stages, with_kind
from dream.retrieval.stages import retrieve_stage
from dream.runtime.location import Location

SHARD = 256
PAGES = 10
TURN = 32


def gold_of(claim):
    return [[(same_page_key(page), line) for page, line in group] for group in claim.gold_evidence]


def needs_several(claim):
    return min(len(set(group)) for group in claim.gold_evidence) > 1


def claims_of(data, name):
    """SciFact lists abstracts with their sentences. Any one of those counts."""
    [file] = data.glob(f"{name}.*" if "/" in name else f"fever-mini/{name}.jsonl")
    claims = list(read_claims(str(file), ClaimSettings()))
    for claim in claims:
        if abstracts := claim.extra.get("gold_sentences"):
            claim.gold_evidence = [[(a["id"], line)] for a in abstracts for line in a["sentences"]]
    return claims


def with_gold(data, name):
    return [claim for claim in claims_of(data, name) if claim.gold_evidence]


def fitted_ids(data):
    """The dev claims on which the weights of the first pass and of the hop were chosen."""
    reported = {claim.id for claim in with_gold(data, "dev-1200")}
    others = [claim for claim in with_gold(data, "dev") if claim.id not in reported]
    random.Random(0).shuffle(others)
    return {claim.id for claim in others[:2000] + list(filter(needs_several, others))[:300]}


def run(stages, claims, no_model):
    """The rows, and for each stage its seconds of set-up and its processor seconds."""
    beside = ("context", "question", "paragraph_part", "sequel", "given_evidence", "given_passages")
    blank = dict.fromkeys(beside, pa.nulls(len(claims), "str"))
    table = pa.table({"claim": [claim.text for claim in claims], **blank})
    table, costs = with_reject_column(table), {}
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
        table = with_output(table, pa.concat_tables(outputs))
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


def steps(claims, rows, settings):
    """How far the gold gets. With no verifier, what it would read first stands for what it read."""

    def read(row):
        if "evidence_read" in row:
            return [row["evidence"][position] for position in row["evidence_read"]]
        window = first_window(row, settings.reader, settings.verifier.max_tokens)
        return [row["evidence"][position] for position, *_ in window.excerpts] if window else []

    def places(sentences):
        return [(same_page_key(sentence["page"]), sentence["line"]) for sentence in sentences]

    held = {
        "among ten pages": lambda row: [(same_page_key(page), None) for page in top_pages(row)],
        "given to the selector": lambda row: places(
            row["candidates"] + row.get("hop_candidates", [])
        ),
        "in the evidence": lambda row: places(row["evidence"]),
        "read": lambda row: places(read(row)),
    }
    yield (f"gold of {len(claims):,} claims, %", "its pages", "its sentences")
    for name, of in held.items():
        pairs = [(gold_of(claim), of(row)) for claim, row in zip(claims, rows, strict=True)]
        pages = fmean(has_whole_page_set(gold, [p for p, _ in found]) for gold, found in pairs)
        sentences = fmean(has_whole_set(*pair) for pair in pairs)
        yield (name, f"{100 * pages:.1f}", f"{100 * sentences:.1f}" if sentences else "")


def verdicts(claims, rows):
    tally, counts = Tally(), Counter()
    for claim, row in zip(claims, rows, strict=True):
        evidence = [(same_page_key(s["page"]), s["line"]) for s in row["evidence"]]
        gold = gold_of(claim) if claim.gold_evidence else []
        tally.add(claim.label, gold, row["verdict"], row["confidence"], evidence, row["pages"])
        if row["verdict"] != NOT_ENOUGH_INFO:
            counts.update(answered=1, right=row["verdict"] == claim.label)
        counts["conflict"] += bool(row.get("conflict"))
    metrics = tally.summary()["metrics"]
    shares = {
        **{n: metrics.get(n) for n in ("label_accuracy", "balanced_accuracy", "fever_score")},
        "answered": counts["answered"] / len(rows),
        "right, of those": counts["right"] / max(1, counts["answered"]),
        "flagged conflict": counts["conflict"] / len(rows),
    }
    yield (f"verdicts on {len(rows):,} claims", "%")
    for name, share in shares.items():
        if share is not None:
            yield (name.replace("_", " "), f"{100 * share:.1f}")


def print_speeds(settings, indexes, claims):
    """The indexes take turns, so that both meet the same load. The first turn warms Java up."""
    stages = [retrieve_stage(settings, index) for index in indexes]
    table = pa.table({"statement": [c.text for c in claims], "context": [""] * len(claims)})
    seconds = [0.0] * len(stages)
    for stage in stages:
        stage.setup()
    for start in range(0, len(table), TURN):
        for number, stage in enumerate(stages):
            before = time.process_time()
            stage(table[start : start + TURN])
            seconds[number] += (time.process_time() - before) * bool(start)
    rates = [f"{(len(table) - TURN) / spent:,.1f}" for spent in seconds]
    print_table([("index", "claims/processor s"), *zip(map(str, indexes), rates, strict=True)])
    print(f"The first has {seconds[1] / seconds[0]:.2f} times the speed of the second")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--index", required=True)
    parser.add_argument("--claims", default="dev-1200", help="of fever-mini, or else SET/FILE")
    parser.add_argument("--multi", action="store_true", help="claims that need several sentences")
    parser.add_argument("--sample", type=int, help="a seeded sample of this many claims")
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--no-model", action="store_true")
    models.add_argument("--verdicts", action="store_true")
    models.add_argument("--beside", type=Location.of, metavar="OTHER_INDEX")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()

    os.environ["OMP_NUM_THREADS"] = "1"  # as in a worker
    index, is_fever = Location.of(arguments.index), "/" not in arguments.claims
    settings = with_kind(load_settings(None, arguments.set), index)
    fitted = fitted_ids(arguments.data) if is_fever else set()
    claims = (claims_of if arguments.verdicts else with_gold)(arguments.data, arguments.claims)
    claims = [claim for claim in claims if claim.id not in fitted]
    if arguments.multi:
        claims = [claim for claim in claims if claim.gold_evidence and needs_several(claim)]
    if not claims:
        parser.error("no claim has such gold evidence; try --verdicts")
    if arguments.sample:
        claims = random.Random(0).sample(claims, arguments.sample)
    if arguments.beside:
        print_speeds(settings, [index, arguments.beside], claims)
        return
    stages = build_stages(settings, index, until="verify" if arguments.verdicts else "select")
    rows, costs = run(stages, claims, arguments.no_model)

    if known := [(c, row) for c, row in zip(claims, rows, strict=True) if c.gold_evidence]:
        if is_fever:
            print_table(recalls(*zip(*known, strict=True)))
        print_table(steps(*zip(*known, strict=True), settings))
    if arguments.verdicts:
        print_table(verdicts(claims, rows))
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
