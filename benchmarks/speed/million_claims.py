"""The engine and the store from reading to publishing, with trivial stages for the models.

python -m benchmarks.speed.million_claims
"""

import argparse
import json
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from dream.cli.printing import print_table
from dream.config.execution import EngineSettings
from dream.engine.session import ray_session
from tests.toy_stages import toy_backfill


def measure(rows: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name, ray_session(EngineSettings()) as session:
        claims, out = Path(name) / "claims.jsonl", Path(name) / "out"
        with claims.open("w") as file:
            for number in range(rows):
                claim = f"Page{number % 9973} is the subject of claim number {number}."
                print(json.dumps({"id": number, "claim": claim, "team": number % 7}), file=file)
        session.connect()
        started, cpu_before = time.monotonic(), time.process_time()
        summary = toy_backfill(claims, out)
        seconds, cpu = time.monotonic() - started, time.process_time() - cpu_before
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        with (out / "predictions.jsonl").open() as predictions:
            assert all(json.loads(line)["id"] == n for n, line in enumerate(predictions))
        assert summary["verdicts"] == rows
        return {"rows": rows, "seconds": seconds, "cpu": cpu, "peak": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    results = []
    for rows in parser.parse_args().rows:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_driver:
            results.append(fresh_driver.submit(measure, rows).result())
    first = results[0]
    table = [("Claims", "Seconds", "Driver CPU s", "Time a claim", "Driver peak MB", "Memory")]
    table += [
        (
            f"{result['rows']:,}",
            f"{result['seconds']:.0f}",
            f"{result['cpu']:.0f}",
            f"{result['seconds'] / result['rows'] * first['rows'] / first['seconds']:.2f}x",
            f"{result['peak']:.0f}",
            f"{result['peak'] / first['peak']:.2f}x",
        )
        for result in results
    ]
    print_table(table)


if __name__ == "__main__":
    main()
