"""What a report costs as the run grows: `python -m benchmarks.speed.report_size RUN`.

The verdicts of a finished run are repeated, with shuffled confidences, up to each size. A child
process writes the report, with no stances, and headless Chromium opens it.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

from dream.store.run import RunFolder

ROWS_A_FILE = 50_000
ROWS_A_GROUP = 500


def write_part(source: RunFolder, file: Path) -> None:
    table = pa.concat_tables(source.verdict_tables())
    group = table.take(np.arange(ROWS_A_GROUP) % len(table))
    chance, column = np.random.default_rng(0), table.column_names.index("confidence")
    with pq.ParquetWriter(file, table.schema, compression="zstd") as writer:
        for _ in range(ROWS_A_FILE // ROWS_A_GROUP):
            confidence = pa.array(chance.uniform(0.34, 1, ROWS_A_GROUP), pa.float32())
            writer.write_table(group.set_column(column, "confidence", confidence))


def write_report(folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "dream", "report", str(folder), "--stances", "0"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def open_page(file: Path) -> tuple[float, float]:
    """Seconds until the list is painted: on the clock, and of the page's own thread."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page = browser.new_page(offline=True)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(file.as_uri())
        painted = (
            "new Promise(r => requestAnimationFrame(() => setTimeout(() => r(performance.now()))))"
        )
        milliseconds = page.evaluate(painted)
        metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
        return milliseconds / 1000, metrics["TaskDuration"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--rows", type=int, nargs="+", default=[50_000, 1_000_000])
    arguments = parser.parse_args()
    source = RunFolder.open(arguments.run)
    print("| Claims | CPU s to write | Peak MB | Page MB | s to open | of which CPU |")
    with tempfile.TemporaryDirectory() as scratch:
        write_part(source, part := Path(scratch) / "part.parquet")
        for rows in arguments.rows:
            folder = Path(scratch) / str(rows)
            skipped = shutil.ignore_patterns("work", "models", "*.parquet")
            shutil.copytree(source.location.path, folder, ignore=skipped)
            for number in range(rows // ROWS_A_FILE):
                RunFolder.open(str(folder)).verdict_file(number).path.hardlink_to(part)
            seconds, peak = write_report(folder)
            size = (folder / "report.html").stat().st_size / 1e6
            clock, thread = open_page(folder / "report.html")
            figures = f"{seconds:.1f} | {peak:.0f} | {size:.1f} | {clock:.2f} | {thread:.2f}"
            print(f"| {rows:,} | {figures} |")


if __name__ == "__main__":
    main()
