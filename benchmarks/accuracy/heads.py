"""The five rival heads and DREAM's graph network, on the same encoder, claims and evidence.

python -m benchmarks.accuracy.heads --data FOLDER --index INDEX --out DIR [--reuse DEV_RUN]

Evidence and the frozen encoder's states are computed once, in DIR, and the same command resumes.
No model is calibrated. Claims/s is that of the `verify` stage alone, in this process.
"""

import argparse
import json
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from benchmarks.accuracy.in_process import fit_in_process
from dream.baselines.classifiers import network_logits
from dream.baselines.model_folder import WEIGHTS
from dream.baselines.names import HEADS
from dream.baselines.networks import network_class
from dream.cli.printing import print_table
from dream.config import Settings, load_settings, with_overrides
from dream.engine.runner import run_stages
from dream.engine.session import ray_session
from dream.evaluation.comparison import paired_differences, score_claim
from dream.evaluation.fever import MAX_EVIDENCE
from dream.formats.fever import same_page_key
from dream.judges.loading import load_judge
from dream.judges.stage import Verify
from dream.labels import LABELS, NOT_ENOUGH_INFO
from dream.pipeline.intake import ClaimRows, as_tables
from dream.pipeline.isolation import healthy
from dream.pipeline.steps import build_stages
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.runtime.offline import silence_telemetry
from dream.store.run import RunFolder
from dream.training.examples import Examples, write_examples
from dream.verification.graph_network import GraphNetwork
from dream.verification.model_folder import ENCODER, GRAPH, VerifierModel
from dream.verification.states import from_stored
from dream.verification.tasks import GRAPH_EXAMPLES, GraphTask
from dream.workflows.index import build_index
from dream.workflows.train.examples import (
    SEVERAL_PASSAGES,
    ExampleKind,
    examples_of,
    head_examples,
    labelled_claims,
    training_sides,
    with_states,
)
from dream.workflows.train.head import fit_head, frozen_encoder

DATA = Path(os.environ.get("DREAM_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
UNTRAINED = "encoder alone"
METRICS = ("label_accuracy", "fever_score")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="default: DREAM_TEST_DATA")
    parser.add_argument("--out", default="runs/heads", metavar="DIR")
    parser.add_argument("--index", help="of fever-mini; by default one is built in DIR")
    parser.add_argument("--reuse", action="append", default=[], metavar="DEV_RUN")
    parser.add_argument("--encoder", default="cross-encoder/nli-deberta-v3-xsmall")
    parser.add_argument("--train-claims", type=int, default=2000, help="validation included")
    parser.add_argument("--dev-claims", type=int, help="only the first of dev-1200.jsonl")
    parser.add_argument("--timed-claims", type=int, default=100)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    return parser.parse_args()


def views(settings: Settings) -> dict[str, ExampleKind]:
    """The three ways in which the encoder reads a claim's evidence."""

    class Unordered(ExampleKind):
        def cases(self, row, settings):
            return super().cases(row, settings.model_copy(update={"graph_order": False}))

    # `concat` ignores the graph's nodes. With them, it shares DREAM's states where the order does.
    return {
        "DREAM": ExampleKind(SEVERAL_PASSAGES),
        "concat": Unordered(SEVERAL_PASSAGES),
        "sentences": head_examples("gear"),
    }


def train_dream(
    sides: Sequence[Examples], encoder: Checkpoint, out: Location, settings: Settings
) -> dict[str, Any]:
    folder, work, loop = out / "models" / "DREAM", out / "work", settings.train.graph
    examples = [
        write_examples(
            (row | {"encoded": row["encoded"][0]} for row in side),
            work / "examples",
            GRAPH_EXAMPLES,
        )
        for side in sides
    ]
    task = GraphTask(None, settings.verifier, *examples, loop.balance)
    result = fit_in_process(task, loop, settings, folder / GRAPH, work)
    if encoder.folder:
        encoder.folder.copy_to(folder / ENCODER)
    VerifierModel(encoder, trained=(GRAPH,)).write_manifest(folder)
    return dict(result)


@torch.inference_mode()
def dev_logits(name: str, folder: Location, examples: list[dict]) -> np.ndarray:
    if name in HEADS:
        return network_logits(network_class(name).load((folder / WEIGHTS).path), examples)
    encoded = [from_stored(example["encoded"][0]) for example in examples]
    if name == UNTRAINED:
        return torch.stack([passage.logits for passage in encoded]).numpy()
    network = GraphNetwork.load((folder / GRAPH).path)
    batches = (encoded[start : start + 32] for start in range(0, len(encoded), 32))
    return torch.cat([network(batch).logits for batch in batches]).numpy()


def claim_scores(dev: pa.Table, verdicts: dict[int, str]) -> np.ndarray:
    def places(sentences: list[dict] | None) -> list[tuple[str, int]]:
        return [(same_page_key(s["page"]), s["line"]) for s in sentences or []]

    rows = dev.select(["label", "gold_evidence", "evidence"]).to_pylist()
    scores = [
        score_claim(
            row["label"],
            verdicts.get(number, NOT_ENOUGH_INFO),
            list(map(places, row["gold_evidence"] or [])),
            places(row["evidence"])[:MAX_EVIDENCE],
            (),
        )
        for number, row in enumerate(rows)
    ]
    return np.array(scores, dtype=float)


def time_stage(model: str, rows: pa.Table, settings: Settings) -> tuple[float, list[str]]:
    """Claims/s of the stage that a backfill would run, and its verdicts."""
    stage = Verify(load_judge(with_overrides(settings, {"verifier.model": model})), settings)
    stage.setup()
    stage(rows.slice(0, 4))
    started = time.perf_counter()
    judged = stage(rows).to_pylist()
    speed = len(rows) / (time.perf_counter() - started)
    return speed, [LABELS[np.argmax(r["logits"]) if r["evidence_read"] else -1] for r in judged]


def prepare(
    arguments: argparse.Namespace, encoder: Checkpoint, settings: Settings
) -> tuple[pa.Table, dict[str, list[Examples]]]:
    """The dev claims with their evidence, and each view's training, validation and dev states."""
    data, work = arguments.data / "fever-mini", Location.of(arguments.out) / "work"
    index = Location.of(arguments.index or f"{arguments.out}/index")
    claims = labelled_claims(str(data / "train.jsonl"), settings)
    reading = with_overrides(settings, {"claims.limit": arguments.dev_claims})
    with ray_session(settings.engine):
        if not arguments.index:
            build_index(str(data / "wiki-pages"), index, settings)
        with run_stages(
            build_stages(settings, index, "graph"),
            as_tables(ClaimRows.of_file(str(data / "dev-1200.jsonl"), reading).rows),
            work / "dev",
            settings.engine,
            [RunFolder.open(run).work for run in arguments.reuse],
        ) as outcome:
            dev = pa.concat_tables(outcome.tables())
        states = {}
        for view, kind in views(settings).items():
            sides = list(training_sides(claims, index, work, settings, kind))
            every = set(range(len(dev)))
            sides.append(examples_of([dev], every, kind, work, settings))
            states[view] = with_states(sides, encoder, work, settings)
    return dev, states


def main() -> None:
    silence_telemetry()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dream").setLevel(logging.INFO)
    arguments = parse_arguments()
    chosen = [f"verifier.model={arguments.encoder}", f"train.max_claims={arguments.train_claims}"]
    settings = load_settings(None, [*chosen, *arguments.set])
    out, encoder = Location.of(arguments.out), frozen_encoder(settings)
    dev, states = prepare(arguments, encoder, settings)
    numbered = dev.append_column("number", pa.array(range(len(dev))))
    timed = healthy(numbered).slice(0, arguments.timed_claims)

    results, dream_scores = [], np.empty(0)
    for name in ("DREAM", *HEADS, UNTRAINED):
        view = "concat" if name == UNTRAINED else name if name in states else "sentences"
        *sides, dev_states = states[view]
        folder, result = out / "models" / name, dict[str, Any]()
        if name == "DREAM":
            result = train_dream(sides, encoder, out, settings)
        elif name in HEADS:
            work = out / "work"
            result = dict(fit_head(name, sides, encoder, folder, work, settings, fit_in_process))
        examples = list(dev_states)
        best = dev_logits(name, folder, examples).argmax(axis=1)
        verdicts = {row["row"]: LABELS[own] for row, own in zip(examples, best, strict=True)}
        scores = claim_scores(dev, verdicts)
        dream_scores = scores if name == "DREAM" else dream_scores
        # Against a run that is always wrong, a difference's interval is the score's own.
        own, versus = (paired_differences(base, scores) for base in (0 * scores, dream_scores))
        if name == UNTRAINED:
            plain = with_overrides(settings, {"verifier.graph_order": False})
            speed, staged = time_stage(arguments.encoder, timed, plain)
        else:
            speed, staged = time_stage(str(folder), timed, settings)
        cached = [verdicts.get(number, NOT_ENOUGH_INFO) for number in timed["number"].to_pylist()]
        results.append(
            {
                "model": name,
                **{metric: own[metric]._asdict() for metric in METRICS},
                "less_dream": {metric: versus[metric]._asdict() for metric in METRICS},
                "claims_per_second": speed,
                "stage_agrees": float(np.mean(np.array(staged) == cached)),
                "training": {key: result.get(key) for key in ("examples", "best_step", "steps")},
            }
        )
    (out / "results.jsonl").write_bytes("".join(json.dumps(r) + "\n" for r in results).encode())
    print_results(results, len(dev))


def print_results(results: list[dict[str, Any]], claims: int) -> None:
    def interval(found: dict[str, float], sign: str = "") -> str:
        value, low, high = (format(100 * number + 0.0, f"{sign}.1f") for number in found.values())
        return f"{value} [{low}, {high}]"

    rows = [("", "Label accuracy", "less DREAM", "FEVER score", "less DREAM", "Claims/s")]
    for result in results:
        figures = (
            figure
            for metric in METRICS
            for figure in (interval(result[metric]), interval(result["less_dream"][metric], "+"))
        )
        rows.append((result["model"], *figures, f"{result['claims_per_second']:.1f}"))
    print_table(rows)
    print(f"\nIn points, with 95% bootstrap intervals over {claims:,} claims, paired with DREAM's.")


if __name__ == "__main__":
    main()
