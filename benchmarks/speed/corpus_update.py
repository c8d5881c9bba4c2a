"""The model work of a backfill with `--reuse` after 1% of the pages changed, against a fresh one.

python -m benchmarks.speed.corpus_update --data FOLDER
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from dream.cli.printing import print_table
from dream.config import load_settings
from dream.engine.session import ray_session
from dream.tables import PROBABILITY_COLUMNS
from dream.workflows.backfill import backfill
from dream.workflows.index import build_index
from tests.runs import read_jsonl, verdicts, write_jsonl

MODEL_STAGES = ("select", "rescore", "parse", "verify")


def changed(pages: list[dict], share: float, seed: int) -> list[dict]:
    """Of the pages that are picked, a third each are removed, rewritten, and copied anew."""
    picked = random.Random(seed).sample(range(len(pages)), round(share * len(pages)))
    removed, rewritten = set(picked[0::3]), set(picked[1::3])
    added = [pages[n] | {"id": f"{pages[n]['id']}_-LRB-revised-RRB-"} for n in picked[2::3]]
    return added + [
        page | {"lines": page["lines"].replace(" .", " , it is said .")} if n in rewritten else page
        for n, page in enumerate(pages)
        if n not in removed
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with fever-mini")
    parser.add_argument("--claims", type=int, default=300)
    parser.add_argument("--config", default="default")
    arguments = parser.parse_args()
    fever = arguments.data / "fever-mini"
    overrides = {"claims.limit": arguments.claims, "tracking.enabled": False}
    settings = load_settings(arguments.config, overrides)
    pages = [page for file in sorted((fever / "wiki-pages").iterdir()) for page in read_jsonl(file)]

    with tempfile.TemporaryDirectory() as name, ray_session(settings.engine):
        folder, claims = Path(name), str(fever / "dev-1200.jsonl")
        corpus, index = folder / "wiki-001.jsonl", str(folder / "index")
        build_index(str(write_jsonl(corpus, pages)), index, settings)
        backfill(claims, index, str(folder / "old"), settings)
        write_jsonl(corpus, changed(pages, 0.01, seed=0))
        print(build_index(str(corpus), index, settings, update=True).changes)
        runs = {
            name: backfill(claims, index, str(folder / name), settings, reuse=reuse)["stages"]
            for name, reuse in (("reused", [str(folder / "old")]), ("fresh", []))
        }
        pairs = list(zip(verdicts(folder / "reused"), verdicts(folder / "fresh"), strict=True))

    stages = [stage for stage in MODEL_STAGES if stage in runs["fresh"]]
    table = [("", "With --reuse", "Fresh", "Share")]
    for title, key, names in (
        *((f"{stage}, rows", "rows_computed", [stage]) for stage in stages),
        ("All models, seconds", "seconds", stages),
    ):
        reused, fresh = (sum(run[name][key] for name in names) for run in runs.values())
        table.append((title, f"{reused:.0f}", f"{fresh:.0f}", f"{reused / fresh:.1%}"))
    print_table(table)

    def outcome(row: dict) -> str:
        return json.dumps([row["verdict"], [(e["page"], e["line"]) for e in row["evidence"]]])

    drift = max(abs(ours[p] - theirs[p]) for ours, theirs in pairs for p in PROBABILITY_COLUMNS)
    differing = sum(outcome(ours) != outcome(theirs) for ours, theirs in pairs)
    print(f"Verdicts or evidence that differ: {differing}; largest probability change: {drift:.1e}")


if __name__ == "__main__":
    main()
