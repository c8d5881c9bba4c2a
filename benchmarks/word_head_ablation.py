"""What the word head adds to its encoder, and what the graphs add to the word head.

    python benchmarks/word_head_ablation.py OUT DATA/grounded/dev

OUT is the folder of `word_head.sh`, whose states it takes over. Every model is trained in this
process on the same rows, reads only a claim's first window, and is not calibrated afterwards.
Differences come with a 95% paired bootstrap interval over the rows.
"""

import argparse
import json
import random
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from grounded_runs import Runner
from grounded_sets import TWO_WAY_SETS, read_set
from word_head_designs import BothGraphs, ClaimGraph, SameLinks

from dream.config import Settings
from dream.labels import LABELS, SUPPORTS, agrees, read_gold_label
from dream.store.run import RunFolder
from dream.verification.calibration import class_weights, fit_calibration, probabilities
from dream.verification.word_batch import WordBatch
from dream.verification.word_head import WordHead
from dream.verification.word_task import WordTask, stored_states
from dream.workflows.train import examples as prepared

CPU = torch.device("cpu")
SETS = (*TWO_WAY_SETS, "multi-sentence", "vitaminc")
# For a training set, the dev set of the same kind.
OWN_SET = {name: name for name in SETS} | {"wice-words": "wice"}
RESAMPLES = 2000


class Trials:
    def __init__(self, out: Path, dev: Path) -> None:
        run, rows = RunFolder.open(out / "trained"), out / "rows.jsonl"
        settings = Settings.model_validate(run.summary()["settings"])
        runner = Runner(out / "kept", ["verifier.word_head=false"])
        work, encoder = run.work / "train-verifier", runner.verify.judge.model.encoder
        claims = prepared.labelled_claims(str(rows), settings)
        sides = prepared.training_sides(claims, None, work, settings, prepared.MARKED)
        self.task = WordTask(None, *prepared.with_word_states(sides, encoder, work, settings), True)
        self.loop, self.batches = settings.train.graph, []
        stream = iter(self.task.train)
        while some := sorted(islice(stream, 1024), key=lambda example: example["length"]):
            for start in range(0, len(some), self.loop.batch_size):
                batch = some[start : start + self.loop.batch_size]
                words = WordBatch.of(list(map(stored_states, batch)), CPU)
                self.batches.append(([e | {"encoded": None} for e in batch], words))
        self.sources = {
            row["id"]: {row["set"], row.get("made_from", row["set"])}
            for row in map(json.loads, rows.read_text().splitlines())
        }
        self.dev = {name: _dev_set(runner, dev, name) for name in SETS}

    def encoder_alone(self) -> dict[str, np.ndarray]:
        """With a logistic regression on its three outputs."""
        examples = [example for batch, _ in self.batches for example in batch]
        calibration = fit_calibration(
            torch.cat([words.logits for _, words in self.batches]).numpy(),
            np.full(len(examples), np.nan),
            [example["gold"] for example in examples],
            weights=class_weights([example["label"] for example in examples]),
        )
        return self.hits(
            lambda words: probabilities(
                words.logits.numpy(), np.zeros(len(words.logits)), calibration
            )
        )

    def trained(self, design: type[WordHead], without: str = "") -> dict[str, np.ndarray]:
        torch.manual_seed(0)
        sample = list(map(stored_states, self.task.train.table(0).to_pylist()))
        head, chance = design(len(sample[0].summary)), random.Random(0)
        head.standardise(sample)
        kept = [
            e for batch, _ in self.batches for e in batch if without not in self.sources[e["id"]]
        ]
        weights = dict(
            zip((e["id"] for e in kept), class_weights([e["label"] for e in kept]), strict=True)
        )
        optimizer = torch.optim.AdamW(head.parameters(), self.loop.learning_rate)
        steps, warm = self.loop.epochs * len(self.batches), self.loop.warmup_share
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / warm, (steps - step) / (1 - warm)) / steps
        )
        for _ in range(self.loop.epochs):
            for batch, words in chance.sample(self.batches, len(self.batches)):
                shares = torch.tensor([weights.get(example["id"], 0) for example in batch])
                optimizer.zero_grad()
                (self.task.losses_of(head(words), words, batch) * shares).mean().backward()
                torch.nn.utils.clip_grad_norm_(head.parameters(), self.loop.max_gradient_norm)
                optimizer.step()
                schedule.step()
        head.eval().requires_grad_(False)
        return self.hits(lambda words: head(words).logits.softmax(-1).numpy())

    def hits(self, model) -> dict[str, np.ndarray]:
        """For each set's rows, numbers whose mean is its balanced accuracy."""
        found = {}
        for name, (labels, batches) in self.dev.items():
            chances = np.concatenate(list(map(model, batches)))
            verdicts = np.array(LABELS)[chances.argmax(1)]
            if name in TWO_WAY_SETS:
                verdicts = np.where(chances[:, 0] > 0.5, SUPPORTS, LABELS[1])
            found[name] = 100 * class_weights(labels) * list(map(agrees, labels, verdicts))
        return found


def _dev_set(runner: Runner, folder: Path, name: str) -> tuple[list[str], list[WordBatch]]:
    rows = read_set(folder, name)
    read = [pair for pair in zip(rows, runner.first_states(name, rows), strict=True) if pair[1]]
    states = [own for _, own in read]
    batches = [WordBatch.of(states[at : at + 32], CPU) for at in range(0, len(states), 32)]
    return [read_gold_label(row["label"]) for row, _ in read], batches


def score(hits: dict[str, np.ndarray], names: tuple[str, ...], base: dict | None = None) -> str:
    """The mean over these sets, and its difference from that of `base`."""
    text = f"{np.mean([hits[name].mean() for name in names]):.1f}"
    if base is None:
        return text
    chance, gains = np.random.default_rng(0), [hits[name] - base[name] for name in names]
    drawn = np.mean([chance.choice(g, (RESAMPLES, len(g))).mean(axis=1) for g in gains], axis=0)
    low, high = np.percentile(drawn, [2.5, 97.5])
    return f"{text}, {np.mean([g.mean() for g in gains]):+.1f} [{low:+.1f}, {high:+.1f}]"


def show(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("dev", type=Path)
    arguments = parser.parse_args()
    trials = Trials(arguments.out, arguments.dev)
    groups = (TWO_WAY_SETS, ("multi-sentence",), ("vitaminc",))
    encoder, plain = trials.encoder_alone(), trials.trained(WordHead)
    show("", "The four sets", "multi-sentence", "vitaminc")
    show("Encoder", *(score(encoder, names) for names in groups))
    show("WordHead, against the encoder", *(score(plain, names, encoder) for names in groups))
    for design in (ClaimGraph, BothGraphs, SameLinks):
        hits = trials.trained(design)
        show(
            f"{design.__name__}, against WordHead", *(score(hits, names, plain) for names in groups)
        )
    show(
        "Left out", "The four sets", "Its own set, against the encoder", "BothGraphs, against that"
    )
    for name in sorted(set().union(*trials.sources.values())):
        hits, cells = trials.trained(WordHead, name), ["", ""]
        if own := OWN_SET.get(name):
            graphs = trials.trained(BothGraphs, name)
            cells = [score(hits, (own,), encoder), score(graphs, (own,), hits)]
        show(name, score(hits, TWO_WAY_SETS), *cells)


if __name__ == "__main__":
    main()
