"""Table 3 of the SimpleLSTM paper: each model on each FEVER-Simple set, beside the published one.

python -m benchmarks.accuracy.fever_simple --data FOLDER --out FILE

FILE gets a JSON line for each set, split and model. The same command resumes from it.
"""

import argparse
import itertools
import json
import os
import random
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.accuracy.in_process import fit_in_process
from dream.baselines.names import PAIR_MODELS
from dream.baselines.pair_files import read_pairs
from dream.baselines.splits import Split, claim_key
from dream.baselines.training import checked_split, train_on_pairs
from dream.cli.printing import print_table
from dream.config import Settings, load_settings, with_overrides
from dream.errors import DreamError
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.offline import silence_telemetry

DATA = Path(os.environ.get("DREAM_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
FILES = {"support": "fever_sup.json", "reject": "fever_rej.json", "3-class": "fever_3.json"}
SPLITS = ("random", "disjoint")
METRICS = ("accuracy", "precision", "recall", "f1")
PUBLISHED = {
    ("support", "xgboost"): (0.766, 0.766, 0.766, 0.762),
    ("support", "te"): (0.691, 0.835, 0.655, 0.734),
    ("support", "xi-rf"): (0.79, 0.76, 0.83, 0.79),
    ("support", "xi-svm"): (0.79, 0.71, 0.85, 0.77),
    ("support", "xi-mlp"): (0.79, 0.76, 0.81, 0.78),
    ("support", "simplelstm"): (0.850, 0.834, 0.856, 0.845),
    ("reject", "xgboost"): (0.74, 0.738, 0.736, 0.73),
    ("reject", "te"): (0.548, 0.759, 0.533, 0.626),
    ("reject", "xi-rf"): (0.73, 0.73, 0.81, 0.76),
    ("reject", "xi-svm"): (0.642, 0.73, 0.78, 0.75),
    ("reject", "xi-mlp"): (0.74, 0.69, 0.78, 0.73),
    ("reject", "simplelstm"): (0.816, 0.836, 0.811, 0.824),
    ("3-class", "xgboost"): (0.535, 0.54, 0.534, 0.539),
    ("3-class", "te"): (0.418, 0.372, 0.622, 0.465),
    ("3-class", "xi-rf"): (0.55, 0.60, 0.61, 0.60),
    ("3-class", "xi-svm"): (0.55, 0.54, 0.56, 0.53),
    ("3-class", "xi-mlp"): (0.59, 0.61, 0.62, 0.61),
    ("3-class", "simplelstm"): (0.635, 0.643, 0.620, 0.642),
}

Cell = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="default: DREAM_TEST_DATA")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    for flag, choices in (("--sets", FILES), ("--splits", SPLITS), ("--models", PAIR_MODELS)):
        parser.add_argument(flag, nargs="+", choices=list(choices), default=list(choices))
    parser.add_argument("--rows", type=int, help="use a seeded sample of each set")
    parser.add_argument("--epochs", type=int, help="of simplelstm and te")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    return parser.parse_args()


def measure(set_name: str, model: str, split: Split, settings: Settings) -> Cell:
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="dream-benchmark-") as folder:
        out, work = Location.of(folder) / "model", Location.of(folder) / "work"
        trained = train_on_pairs(model, split, out, work, settings, fit_in_process)
    published = PUBLISHED.get((set_name, model))
    seen = set(map(claim_key, split.train))
    kept = ("parameters", "best_metric", "best_step", "steps")
    return {
        **{metric: round(trained.metrics[f"label_{metric}"], 4) for metric in METRICS},
        "published": published and dict(zip(METRICS, published, strict=True)),
        "rows": {side: len(pairs) for side, pairs in split._asdict().items()},
        "test_claims_in_training": sum(claim_key(pair) in seen for pair in split.test),
        "training": {key: value for key, value in trained.result.items() if key in kept},
        "seconds": round(time.monotonic() - started, 1),
    }


def print_cells(cells: dict[tuple, Cell], arguments: argparse.Namespace) -> None:
    def figures(values: Any) -> str:
        return " ".join(f"{value:.3f}" for value in values) if values else "-"

    rows = [("Set", "Model", *(f"{split} split" for split in arguments.splits), "published")]
    for name, model in itertools.product(arguments.sets, arguments.models):
        ours = ([cells[name, split, model][m] for m in METRICS] for split in arguments.splits)
        rows.append((name, model, *map(figures, ours), figures(PUBLISHED.get((name, model)))))
    print_table(rows)
    print(f"\nEach group is {', '.join(METRICS)}. The published split is a random one.")


def run(arguments: argparse.Namespace) -> None:
    epochs = [f"baselines.{name}.epochs={arguments.epochs}" for name in ("simplelstm", "te")]
    base = load_settings(None, [*(epochs if arguments.epochs else []), *arguments.set])
    out = Location.of(arguments.out)
    earlier = map(json.loads, out.read_bytes().splitlines() if out.exists() else [])
    cells = {(cell["set"], cell["split"], cell["model"]): cell for cell in earlier}
    for name, method in itertools.product(arguments.sets, arguments.splits):
        settings = with_overrides(base, {"baselines.split": method})
        pairs = read_pairs(str(arguments.data / "fever-simple" / FILES[name]), settings)
        if arguments.rows and arguments.rows < len(pairs):
            pairs = random.Random(0).sample(pairs, arguments.rows)
        for model in arguments.models:
            split = checked_split(model, pairs, settings)
            key = fingerprint(settings.baselines.model_dump(), settings.train.seed, split)
            if cells.get((name, method, model), {}).get("key") == key:
                continue
            cell = measure(name, model, split, settings)
            print(f"{name}, {method}, {model}: {cell['accuracy']:.3f} in {cell['seconds']} s")
            names = {"set": name, "split": method, "model": model}
            cells[name, method, model] = names | cell | {"key": key}
            out.write_bytes("".join(json.dumps(row) + "\n" for row in cells.values()).encode())
    print_cells(cells, arguments)


if __name__ == "__main__":
    silence_telemetry()
    try:
        run(parse_arguments())
    except DreamError as error:
        raise SystemExit(str(error)) from None
