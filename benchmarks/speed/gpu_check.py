"""Checks a GPU machine: are the models' outputs the CPU's, do they train, and how fast are they?

    python -m benchmarks.speed.gpu_check [--actors 4]
    python -m benchmarks.speed.gpu_check --cpu --tiny     # only tries this script

It needs torch, transformers, peft, torch-geometric and the checkout: no Ray, Java or download. The
weights are random, at the real models' sizes. It exits with 1 if an output or a training is wrong.
"""

import argparse
import copy
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BertModel

from benchmarks.speed import matrix_rate
from benchmarks.speed.random_models import config, pairs, passage, write_checkpoint
from dream.judges.checkers import Classifier
from dream.runtime.batching import pad
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.devices import best_device, half_dtype, why_no_gpu
from dream.runtime.location import Location
from dream.selection.cross_encoder import (
    CrossEncoder,
    load_model,
    load_tokenizer,
    relevance,
    tokenize,
)
from dream.srl.network import TaggerNetwork
from dream.srl.wordpieces import Instance
from dream.training.step import Updater
from dream.verification.encoder import Encoder
from dream.verification.graph_network import GraphNetwork
from dream.verification.judge import Dream
from dream.verification.word_learner import WordLearner, lower_states

CPU = torch.device("cpu")
# The mean and the most tokens of a text, and a model's texts a claim: about as on FEVER's claims.
TOKENS = {"selector": (48, 128), "deberta": (55, 256), "xlnet": (55, 256)}
PAIRS_A_CLAIM = {"selector": 7, "deberta": 1, "xlnet": 1}
# An output may differ from the CPU's by this share of what it differs by from text to text.
# Chosen by judgement: bfloat16 on a CPU gives up to 0.05.
TOLERANCE = 0.3
PLAIN_BATCH, TRAINING_STEPS = 64, 20
HEADS = ("graph", "words")


class Machine:
    """The models in `folder`, on `device`."""

    def __init__(self, folder, device, tiny):
        self.folder, self.device, self.tiny = folder, device, tiny
        self.dtype = half_dtype() if device.type == "cuda" else torch.float32
        # The claims in a shard, and the shards that are timed.
        self.shard, self.shards = (4, 1) if device == CPU else (512, 8)

    def checkpoint(self, model):
        return Checkpoint(model, model, Location.of(self.folder / model))

    def ours(self, model, head=None, exact=False):
        """Maps pairs to outputs, as a stage does by default; if `exact`, in float32."""
        if model == "selector":
            selector = CrossEncoder(self.folder / model, TOKENS[model][1], not exact, self.device)
            return lambda texts: torch.tensor(selector.scores(texts))[:, None]
        settings = SimpleNamespace(
            max_tokens=TOKENS[model][1], precision="float32", int8=not exact, batch_tokens=None
        )
        parts = {"encoder": self.checkpoint(model), "graph": head and self.checkpoint(head)}
        judge = Dream(SimpleNamespace(**parts, marks_words=head == "words"), settings)
        with patch("dream.verification.encoder.best_device", return_value=self.device):
            judge.setup()
        return lambda texts: torch.tensor(
            [judgement.logits for judgement in judge([passage(*pair) for pair in texts])]
        )

    def second_judge(self, texts):
        """A published checker, on the device after DREAM, as a ladder has it."""
        settings = SimpleNamespace(max_tokens=256, model_dump=lambda **_: {"supported": 0})
        judge = Classifier(
            self.checkpoint("deberta"), {"id2label": dict(enumerate("abc"))}, settings
        )
        with patch("dream.judges.checkers.best_device", return_value=self.device):
            judge.setup()
        found = judge([passage(*pair) for pair in texts])
        return torch.tensor([[judgement.supports] for judgement in found])

    def plain(self, model):
        """The same with transformers alone, in batches as they come."""
        tokenizer = AutoTokenizer.from_pretrained(self.folder / model)
        kind = AutoModelForSequenceClassification
        network = kind.from_pretrained(self.folder / model, dtype=self.dtype).to(self.device)

        @torch.inference_mode()
        def outputs(texts):
            texts = [pair if model == "selector" else pair[::-1] for pair in texts]
            batches = (texts[at : at + PLAIN_BATCH] for at in range(0, len(texts), PLAIN_BATCH))
            inputs = (tokenizer(batch, padding=True, return_tensors="pt") for batch in batches)
            return torch.cat([network(**i.to(self.device)).logits.float().cpu() for i in inputs])

        return outputs

    def rate(self, functions, all_ready=None):
        """Claims a second through each model's function in turn, tokenising included."""
        shards = [
            {m: pairs(self.shard * PAIRS_A_CLAIM[m], *TOKENS[m], seed) for m in functions}
            for seed in range(self.shards + 1)
        ]
        for number, texts in enumerate(shards):
            if number == 1:  # the first compiles and allocates
                if all_ready:
                    all_ready.wait(240)
                started = time.perf_counter()
            for model, function in functions.items():
                function(texts[model])
        return self.shard * self.shards / (time.perf_counter() - started)


def new_learner(checkpoint, start=None):
    return WordLearner(Encoder.load(checkpoint, 256), start)


def new_tagger(tiny):
    torch.manual_seed(0)
    return TaggerNetwork(BertModel(config("tagger", tiny)), ["O", "B-V", "B-ARG0"]).eval()


def tagger_inputs(texts):
    ids = [[int(word[1:]) for word in evidence.split()] for _, evidence in texts]
    return [Instance(row, list(range(1, len(row))), 0, 0) for row in ids]


def differences(machine):
    """Each model's name, with its outputs on the machine and in float32 on the CPU."""
    cpu, texts = Machine(machine.folder, CPU, machine.tiny), pairs(12, *TOKENS["selector"])
    for model in TOKENS:
        yield model, machine.ours(model)(texts), cpu.plain(model)(texts)
    for head in HEADS:
        exact = cpu.ours("deberta", head, exact=True)(texts)
        yield head, machine.ours("deberta", head)(texts), exact
    yield "judge", machine.second_judge(texts), cpu.second_judge(texts)
    tagger, instances = new_tagger(machine.tiny), tagger_inputs(texts)
    with torch.no_grad():
        there = copy.deepcopy(tagger).to(machine.device)
        yield "tagger", there(instances)[:, 1].cpu(), tagger(instances)[:, 1]


def trainings(machine):
    """Each model's name, the model, and how it gives a batch of pairs three logits each."""
    folder, device = machine.folder, machine.device
    tokenizer = load_tokenizer(folder / "selector")

    def ranked(model, texts):
        scores = relevance(model, pad(tokenizer, tokenize(tokenizer, texts, 128), device))
        return torch.stack([scores, -scores, 0 * scores], dim=1)

    def pieces(encoder, texts):
        return encoder.pieces([passage(*pair) for pair in texts])

    yield "selector", load_model(folder / "selector")[0], ranked
    for model in ("xlnet", "deberta"):
        encoder = Encoder.load(machine.checkpoint(model), 256, for_training=True)
        yield model, encoder, lambda encoder, texts: encoder(pieces(encoder, texts))
    states = torch.no_grad()(lambda texts: encoder.encode(pieces(encoder, texts)))
    yield "graph", GraphNetwork.load(folder / "graph"), lambda net, texts: net(states(texts)).logits

    def by_words(learner, texts):
        batch = pieces(encoder, texts)
        with torch.no_grad():
            stored = lower_states(encoder, None, batch)
        return learner(batch, stored).logits

    yield "adapter", new_learner(machine.checkpoint("deberta"), folder / "words"), by_words
    yield "tagger", new_tagger(machine.tiny), lambda net, texts: net(tagger_inputs(texts))[:, 1]


def train(machine, model, logits):
    """The losses of the loop's own step on one batch, whose labels are all one, and steps/s."""

    def losses(model, batch, device):
        labels = torch.zeros(len(batch), dtype=torch.long, device=device)
        return cross_entropy(
            logits(model, [row["pair"] for row in batch]), labels, reduction="none"
        )

    loop = SimpleNamespace(
        learning_rate=1e-2 if machine.tiny else 5e-5,
        warmup_share=0.1,
        weight_decay=0.01,
        max_gradient_norm=1.0,
        accumulation=1,
        balance=False,
        freeze_embeddings=True,
    )
    job = SimpleNamespace(
        task=SimpleNamespace(name="model", losses=losses),
        loop=loop,
        settings=SimpleNamespace(mixed_precision=True, cpu_bfloat16=False),
        seed=0,
        steps=TRAINING_STEPS,
    )
    updater = Updater(job, model.to(machine.device).train(), machine.device)
    batch = [{"pair": pair} for pair in pairs(min(16, machine.shard), *TOKENS["selector"])]
    curve, started = [updater.update(batch, 0)], time.perf_counter()
    curve += [updater.update(batch, step) for step in range(1, TRAINING_STEPS)]
    return curve, (TRAINING_STEPS - 1) / (time.perf_counter() - started)


def claims_a_second(machine, all_ready=None):
    """One actor's, through the selector and the verifier."""
    if machine.device != CPU:
        best_device()  # chooses the kernels
    if all_ready:
        torch.set_num_threads(1)
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
    stages = {"selector": machine.ours("selector"), "deberta": machine.ours("deberta", "words")}
    return machine.rate(stages, all_ready)


def claims_a_second_together(machine, actors):
    if actors == 1:
        return claims_a_second(machine)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(actors, context) as processes:
        arguments = [machine] * actors, [manager.Barrier(actors)] * actors
        return sum(processes.map(claims_a_second, *arguments))


def check(machine, actors):
    """Prints what it finds, and returns the number of faults."""
    faults = 0

    def verdict(is_right, text):
        nonlocal faults
        faults += not is_right
        print(f"{'ok' if is_right else 'FAULT':<6}{text}", flush=True)

    print("\nDifference from float32 on the CPU, as a share of that between texts")
    for model, found, expected in differences(machine):
        share = (found - expected).norm() / (expected - expected.mean(dim=0)).norm()
        verdict(bool(share < TOLERANCE), f"{model:<10}{share:.3f}")
    print(f"\nTraining, {TRAINING_STEPS} steps")
    for name, model, logits in trainings(machine):
        curve, speed = train(machine, model, logits)
        first, last = curve[0], max(curve[-3:])
        verdict(last < first, f"{name:<10}loss {first:.3f} to {last:.3f}, {speed:.1f} steps/s")

    peak = matrix_rate.float_rate(machine.device, machine.dtype, machine.shards / 8)
    print(f"\nMatrix rate: {2 * peak / 1e12:.2f} TFLOP/s. Pairs/s, in one process:")
    print(f"{'':<16}{'dream':>9}{'plain':>9}{'ratio':>7}  share of the matrix rate")
    for model, (tokens, _) in TOKENS.items():
        ours, plain = (
            PAIRS_A_CLAIM[model] * machine.rate({model: load(model)})
            for load in (machine.ours, machine.plain)
        )
        share = ours * tokens * matrix_rate.per_token(config(model, machine.tiny)) / peak
        print(f"{'':<6}{model:<10}{ours:9.0f}{plain:9.0f}{ours / plain:7.1f}  {share:.0%}")
    torch.cuda.empty_cache()
    speed = claims_a_second_together(machine, actors)
    print(f"\nSelector and verifier, {actors} process(es) on one device: {speed:.0f} claims/s")
    return faults


def write_models(folder, tiny):
    for model in TOKENS:
        write_checkpoint(folder / model, model, tiny)
    for head in HEADS:
        (folder / head).mkdir()
    GraphNetwork(config("deberta", tiny).hidden_size, 100, 2, residual=False).save(folder / "graph")
    learner = new_learner(Machine(folder, CPU, tiny).checkpoint("deberta"))
    for name, weights in learner.named_parameters():
        if "lora_B" in name:  # a new adapter changes nothing
            torch.nn.init.normal_(weights, std=0.02)
    learner.save(folder / "words")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cpu", action="store_true", help="put the CPU in the GPU's place")
    parser.add_argument("--tiny", action="store_true", help="models of two small layers")
    parser.add_argument("--actors", type=int, default=4, help="as engine.actors_per_gpu")
    arguments = parser.parse_args()
    device = CPU if arguments.cpu else best_device()
    if device == CPU and not arguments.cpu:
        sys.exit(f"No GPU can be used: {why_no_gpu()}")
    with tempfile.TemporaryDirectory() as name:
        machine = Machine(Path(name), device, arguments.tiny)
        card = "CPU" if arguments.cpu else torch.cuda.get_device_name(device)
        print(f"{card}, {machine.dtype}, torch {torch.__version__}", flush=True)
        write_models(machine.folder, arguments.tiny)
        faults = check(machine, arguments.actors)
    sys.exit(f"{faults} fault(s)" if faults else 0)


if __name__ == "__main__":
    main()
