"""The verifier's encoder against the library's own code, on one thread, in CPU time.

python -m benchmarks.speed.verifier_speed --data FOLDER [--model NAME] [--claims 40]
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification

from dream.config.verifier import VerifierSettings
from dream.judge import Case
from dream.runtime.batching import map_in_batches, token_budget
from dream.runtime.checkpoints import Checkpoint
from dream.verification.deberta import fix_positions
from dream.verification.encoder import Encoder
from dream.verification.judge import Dream
from dream.verification.model_folder import VerifierModel, with_shipped_head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default=VerifierSettings().model)
    parser.add_argument("--claims", type=int, default=40)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    settings = VerifierSettings()
    checkpoint = Checkpoint.resolve(arguments.model)
    encoder = Encoder.load(checkpoint, settings.max_tokens)

    # Only the lengths matter here: other claims stand in for 2 to 9 sentences' worth of evidence.
    with (arguments.data / "fever-mini" / "dev.jsonl").open() as lines:
        texts = (json.loads(line)["claim"] for line in lines)
        passages = []
        for number in range(arguments.claims):
            evidence = " ".join(itertools.islice(texts, 2 + number % 8))
            passages.append(Case(next(texts), evidence))
    pieces = encoder.pieces(passages)
    lengths = [len(item) for item in pieces]
    print(f"{len(pieces)} claims of {sum(lengths) / len(lengths):.0f} tokens on average")

    def measure(name: str, max_tokens: int) -> torch.Tensor:
        start = time.process_time()
        with torch.inference_mode():
            logits = torch.stack(map_in_batches(encoder, pieces, lengths, max_tokens))
        print(f"{name:<44}{len(pieces) / (time.process_time() - start):6.2f} claims/s")
        return logits

    ours = encoder.classifier
    encoder.classifier = AutoModelForSequenceClassification.from_pretrained(
        checkpoint.path(), dtype=torch.float32
    )
    expected = measure("transformers, batched by length", token_budget("cpu"))
    encoder.classifier = ours
    fix_positions(ours, settings.max_tokens)
    measure("+ positions projected once and sliced", token_budget("cpu"))
    encoder.for_inference(torch.device("cpu"), logits_only=True)
    logits = measure("+ oneDNN, last layer for [CLS] alone", token_budget("cpu"))
    print(f"largest change in a logit: {(logits - expected).abs().max():.1e}")
    encoder = Encoder.load(checkpoint, settings.max_tokens)
    encoder.for_inference(torch.device("cpu"), logits_only=True, int8=True)
    logits = measure("+ 8-bit layers, no padding", token_budget("cpu"))
    print(f"mean change in a logit: {(logits - expected).abs().mean():.1e}")
    if model := with_shipped_head(checkpoint):
        print(f"the word head's share of the time: {head_share(model, passages):.1%}")


def head_share(model: VerifierModel, passages: list[Case]) -> float:
    """The two verifiers take turns, so that both meet the same load on the machine."""
    verifiers = [Dream(each, VerifierSettings()) for each in (model.bare(), model)]
    for verifier in verifiers:
        verifier.setup()
    seconds = [0.0, 0.0]
    for first in range(0, len(passages), 8):
        for number, verifier in enumerate(verifiers):
            start = time.process_time()
            verifier(passages[first : first + 8])
            seconds[number] += (time.process_time() - start) * (first > 0)
    return 1 - seconds[0] / seconds[1]


if __name__ == "__main__":
    main()
