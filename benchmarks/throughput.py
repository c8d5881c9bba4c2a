"""Each preset against the plain script: whole commands, start-up included, nothing reused.

    python -m benchmarks.throughput --data DATA --index INDEX [--claims dev-1200] [--limit N]

The script needs `pip install bm25s`. It builds its index as it starts, which takes about a second.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.commands import measure
from dream.cli.printing import print_table
from dream.workflows.review.evaluate import evaluate

SCRIPT = Path(__file__).with_name("plain_script.py")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--index", required=True, help="of fever-mini's pages")
    parser.add_argument("--claims", default="dev-1200", help="a file of fever-mini, less .jsonl")
    parser.add_argument("--limit", type=int, help="only the first rows")
    parser.add_argument("--presets", nargs="+", default=["default", "fast"])
    parser.add_argument("--out", type=Path, help="a new folder that keeps the runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments, arguments.out or Path(scratch) / "runs")


def compare(arguments, out):
    out.mkdir(parents=True)
    mini, claims = arguments.data / "fever-mini", out / "claims.jsonl"
    lines = (mini / f"{arguments.claims}.jsonl").read_text().splitlines(True)[: arguments.limit]
    claims.write_text("".join(lines))

    def backfill(preset):
        options = ("--index", arguments.index, "--out", out / preset, "--config", preset)
        return measure("-m", "dream", "backfill", claims, *options)

    costs = {preset: backfill(preset) for preset in arguments.presets}
    (out / "script").mkdir()
    costs["script"] = measure(SCRIPT, mini / "wiki-pages", claims, out / "script/predictions.jsonl")

    rows = [("", "seconds", "claims/s", "ratio", "accuracy", "FEVER score", "largest process")]
    for name, cost in costs.items():
        metrics = evaluate(str(out / name / "predictions.jsonl"), str(claims))
        speed = (
            f"{len(lines) / cost.seconds:.2f}",
            f"{costs['script'].seconds / cost.seconds:.1f}",
        )
        quality = (f"{100 * metrics[key]:.1f}" for key in ("label_accuracy", "fever_score"))
        memory = f"{cost.peak_bytes / 1e9:.1f} GB"
        rows.append((name, f"{cost.seconds:.0f}", *speed, *quality, memory))
    print_table(rows)
    for preset in arguments.presets:
        print_stages(preset, json.loads((out / preset / "summary.json").read_text()))
    print(f"A rerun with nothing to do: {backfill(arguments.presets[0]).seconds:.1f} s")
    print(f"dream --help: {measure('-m', 'dream', '--help').seconds:.2f} s")


def print_stages(preset, summary):
    seconds = {name: stage["seconds"] for name, stage in summary["stages"].items()}
    total = sum(seconds.values())
    shares = ", ".join(f"{name} {spent / total:.0%}" for name, spent in seconds.items())
    print(f"{preset}: {1000 * total / summary['claims']:.0f} ms of a core a claim: {shares}")


if __name__ == "__main__":
    main()
