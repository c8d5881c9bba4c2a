"""Each preset against two scripts and against the CPU: whole commands, with nothing reused.

    python -m benchmarks.speed.throughput --data DATA --index INDEX [--claims dev-1200] [--limit N]

The plain script needs `pip install bm25s`, and the competent one `pip install onnx onnxruntime`.
Exporting the latter's models is not counted, and `--models` keeps them for the next time.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from transformers import AutoConfig, AutoTokenizer

from benchmarks.speed import matrix_rate
from benchmarks.speed.commands import measure
from dream.cli.printing import print_table
from dream.config import load_settings
from dream.judges.windows import first_window
from dream.runtime.checkpoints import Checkpoint
from dream.selection.scoring import model_text
from dream.selection.stand_in import BACKBONE, stands_in
from dream.workflows.review.evaluate import evaluate

PLAIN = Path(__file__).with_name("plain_script.py")
RUNTIMES = ("torch", "onnx", "onnx-int8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--index", required=True, help="of fever-mini's pages")
    parser.add_argument("--claims", default="dev-1200", help="a file of fever-mini, less .jsonl")
    parser.add_argument("--limit", type=int, help="only the first rows")
    parser.add_argument("--presets", nargs="+", default=["default", "fast"])
    parser.add_argument(
        "--scripts",
        nargs="*",
        choices=[*RUNTIMES, "plain"],
        default=[*RUNTIMES, "plain"],
        help="the competent script's runtimes, and the plain script",
    )
    parser.add_argument("--models", type=Path, help="a folder that keeps the ONNX models")
    parser.add_argument("--out", type=Path, help="a new folder that keeps the runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments, arguments.out or Path(scratch) / "runs")


def compare(arguments, out):
    out.mkdir(parents=True)
    mini, claims = arguments.data / "fever-mini", out / "claims.jsonl"
    lines = (mini / f"{arguments.claims}.jsonl").read_text().splitlines(True)[: arguments.limit]
    claims.write_text("".join(lines))
    models = arguments.models or out / "models"

    def backfill(preset):
        options = ("--index", arguments.index, "--out", out / preset, "--config", preset)
        return measure("-m", "dream", "backfill", claims, *options)

    def script(name):
        (out / name).mkdir()
        files = (claims, out / name / "predictions.jsonl")
        if name == "plain":
            return measure(PLAIN, mini / "wiki-pages", *files)
        if name != "torch" and not (models / "verifier.onnx-int8").exists():
            measure("-m", "benchmarks.speed.competent_script", "export", models)
        return measure(
            "-m", "benchmarks.speed.competent_script", name, models, arguments.index, *files
        )

    costs = {preset: backfill(preset) for preset in arguments.presets}
    costs |= {name: script(name) for name in arguments.scripts}
    print_costs(costs, out, len(lines))
    rate, cores = matrix_rate.int8_rate(), len(os.sched_getaffinity(0))
    print(f"A core does {rate / 1e9:.1f} billion 8-bit multiply-adds a second")
    for preset in arguments.presets:
        print_stages(preset, json.loads((out / preset / "summary.json").read_text()))
        least, cost = multiply_adds(out / preset, preset) / rate, costs[preset]
        print(
            f"  its limit is {least:.0f} s of a core: {least / cost.processor_seconds:.0%} of its "
            f"CPU time, and on {cores} cores {least / cores / cost.seconds:.0%} of its wall time"
        )
    print(f"A rerun with nothing to do: {backfill(arguments.presets[0]).seconds:.1f} s")
    print(f"dream --help: {measure('-m', 'dream', '--help').seconds:.2f} s")


def print_costs(costs, out, count):
    """The ratios are each row's time over the first row's."""
    first = next(iter(costs.values()))
    titles = ("seconds", "ratio", "CPU seconds", "ratio", "claims/s", "accuracy", "FEVER score")
    rows = [("", *titles, "largest process")]
    for name, cost in costs.items():
        metrics = evaluate(str(out / name / "predictions.jsonl"), str(out / "claims.jsonl"))
        wall, processor = cost.seconds, cost.processor_seconds
        times = [f"{wall:.0f}", f"{wall / first.seconds:.2f}", f"{processor:.0f}"]
        times += [f"{processor / first.processor_seconds:.2f}", f"{count / wall:.2f}"]
        quality = (f"{100 * metrics[key]:.1f}" for key in ("label_accuracy", "fever_score"))
        rows.append((name, *times, *quality, f"{cost.peak_bytes / 1e9:.1f} GB"))
    print_table(rows)


def print_stages(preset, summary):
    seconds = {name: stage["seconds"] for name, stage in summary["stages"].items()}
    total = sum(seconds.values())
    shares = ", ".join(f"{name} {spent / total:.0%}" for name, spent in seconds.items())
    print(f"{preset}: {1000 * total / summary['claims']:.0f} ms of a core a claim: {shares}")


def multiply_adds(run, preset):
    """In the linear layers, for each distinct text that the run's two models read."""
    settings, selected, verified = load_settings(preset), set(), set()
    reader = settings.reader
    for shard in (run / "work" / "shards").iterdir():
        columns = {}
        for stage in ("screen", "retrieve", "select", "hop", "rescore"):
            for file in shard.glob(f"{stage}.*.parquet"):
                columns |= pq.read_table(file).to_pydict()
        for values in zip(*columns.values(), strict=True):
            row = dict(zip(columns, values, strict=True))
            scored = row["candidates"] + row.get("hop_candidates", [])
            selected.update((row["statement"], model_text(sentence)) for sentence in scored)
            if window := first_window(row, reader, reader.max_tokens):
                verified.add((window.case.passage, row["statement"]))
    total = 0
    selector = settings.selector
    if stands_in(selector):
        selector = selector.model_copy(update={"model": BACKBONE})
    for model, pairs in ((selector, selected), (settings.verifier, verified)):
        folder = Checkpoint.resolve(model.model).path()
        tokenizer = AutoTokenizer.from_pretrained(folder)
        ids = tokenizer(list(pairs), truncation=True, max_length=model.max_tokens)["input_ids"]
        tokens = sum(map(len, ids))
        print(f"  {model.model}: {len(ids):,} texts of {tokens / len(ids):.0f} tokens")
        total += tokens * matrix_rate.per_token(AutoConfig.from_pretrained(folder))
    return total


if __name__ == "__main__":
    main()
