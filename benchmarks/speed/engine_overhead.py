"""`dream backfill` against the same stages called in a loop, and two cores against one.

    python -m benchmarks.speed.engine_overhead --data DATA --index INDEX [--claims 3600]

The loop and the one-core job run side by side, each on a core of its own, so that both meet the
same machine. Start-up, publishing, the report and MLflow all count as the engine's overhead.
With `--ray` the jobs start an embedded Ray, which by default they do without.
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.speed.commands import measure
from dream.cli.printing import print_table
from dream.config import load_settings
from dream.engine.sharding import into_shards
from dream.formats.claims import read_claims
from dream.pipeline.intake import as_tables
from dream.pipeline.steps import build_stages
from dream.runtime.loading import tune_process
from dream.runtime.location import Location


def loop(claims, index, count):
    tune_process()  # as in a worker
    settings = load_settings(None, {"claims.limit": count})
    stages = build_stages(settings, Location.of(index))
    for stage in stages:
        stage.setup()
    tables = as_tables(read_claims(str(claims), settings.claims), stages)
    for table in into_shards(tables, settings.engine.shard_size):
        for stage in stages:
            output = stage(table.select(stage.reads))
            for name in output.column_names:
                table = table.append_column(name, output[name])


def compare(arguments, claims, out):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    options = ("--index", arguments.index, "--limit", arguments.claims)
    options += ("--address", "local") * arguments.ray

    def backfill(name, *cores):
        return measure(
            "-m", "dream", "backfill", claims, *options, "--out", out / name, cores=cores
        )

    again = ("-m", __spec__.name, "--data", arguments.data, "--index", arguments.index, "--loop")
    with ThreadPoolExecutor() as beside:
        looping = beside.submit(measure, *again, "--claims", arguments.claims, cores=[second])
        one, looped = backfill("one", first), looping.result()
    costs = {"loop, 1 core": looped, "engine, 1 core": one}
    if not arguments.one_core:
        costs["engine, 2 cores"] = backfill("two", first, second)
    print_table(
        (name, f"{cost.seconds:.0f} s", f"{cost.processor_seconds:.0f} s of CPU")
        for name, cost in costs.items()
    )
    wall = one.seconds / looped.seconds - 1
    processor = one.processor_seconds / looped.processor_seconds - 1
    print(f"Overhead: {wall:.1%} of wall time, {processor:.1%} of CPU time")
    print("On one core:", ", ".join(f"{kind} {s:.1f} s" for kind, s in one.by_kind.most_common()))
    if two := costs.get("engine, 2 cores"):
        print(f"Two cores against one: {one.seconds / two.seconds:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--index", required=True, help="of fever-mini's pages")
    parser.add_argument("--claims", type=int, default=3600, help="from the start of dev.jsonl")
    parser.add_argument("--out", type=Path, help="a new folder that keeps the runs")
    parser.add_argument("--one-core", action="store_true", help="leave out the job on two cores")
    parser.add_argument("--ray", action="store_true", help="on an embedded Ray")
    parser.add_argument("--loop", action="store_true", help="run the loop alone")
    arguments = parser.parse_args()
    claims = arguments.data / "fever-mini" / "dev.jsonl"
    if arguments.loop:
        loop(claims, arguments.index, arguments.claims)
        return
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments, claims, arguments.out or Path(scratch))


if __name__ == "__main__":
    main()
