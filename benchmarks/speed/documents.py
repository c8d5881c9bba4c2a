"""A backfill of claims against their documents, by this code and by another checkout of it.

    git worktree add ../earlier COMMIT
    python -m benchmarks.speed.documents DATA/grounded/dev --against ../earlier

The claims are those of four sets, and times are of the whole command, with default settings.
"""

import argparse
import json
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import mean

import pyarrow.parquet as pq

from benchmarks.accuracy.grounded_sets import GIVEN, TWO_WAY_SETS, Row, read_set, recalls
from benchmarks.speed.commands import measure
from benchmarks.speed.throughput import print_stages
from dream.cli.printing import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--against", type=Path, nargs="*", default=[], help="other checkouts")
    parser.add_argument("--out", type=Path, help="a new folder that keeps the runs")
    arguments = parser.parse_args()
    sets = {
        name: [row | {"id": f"{name}/{row['id']}"} for row in read_set(arguments.data, name)]
        for name in TWO_WAY_SETS
    }
    with tempfile.TemporaryDirectory() as scratch:
        checkouts = [Path(__file__).parents[2], *arguments.against]
        compare(sets, checkouts, (arguments.out or Path(scratch) / "runs").resolve())


def compare(sets: dict[str, list[Row]], checkouts: list[Path], out: Path) -> None:
    out.mkdir(parents=True)
    rows = [{key: row.get(key) for key in GIVEN} for own in sets.values() for row in own]
    (claims := out / "claims.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    table, seconds = [("", "seconds", "ratio", "CPU seconds", *sets, "mean", "largest process")], []
    for number, checkout in enumerate(checkouts):
        options = ("--evidence-column", "document", "--out", run := out / str(number))
        with chdir(checkout):
            cost = measure("-m", "dream", "backfill", claims, *options)
        print_stages(checkout.name, json.loads((run / "summary.json").read_text()))
        published = pq.read_table(run / "verdicts", columns=["id", "verdict"]).to_pydict()
        found = dict(zip(*published.values(), strict=True))
        scores = [
            mean(recalls([r["label"] for r in own], [found.get(r["id"]) for r in own]).values())
            for own in sets.values()
        ]
        seconds.append(cost.seconds)
        times = (f"{cost.seconds:.0f}", f"{cost.seconds / seconds[0]:.2f}")
        quality = (f"{100 * score:.1f}" for score in (*scores, mean(scores)))
        memory = f"{cost.peak_bytes / 1e9:.1f} GB"
        table.append((checkout.name, *times, f"{cost.processor_seconds:.0f}", *quality, memory))
    print(f"{len(rows):,} claims")
    print_table(table)


if __name__ == "__main__":
    main()
