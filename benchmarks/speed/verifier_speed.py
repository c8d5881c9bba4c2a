"""The verifier's encoder against the library's own code, on one thread, in CPU time.

python -m benchmarks.speed.verifier_speed --data FOLDER [--model NAME] [--claims 40]
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import torch

from dream.config.verifier import VerifierSettings
from dream.judge import Case
from dream.runtime.batching import map_in_batches, pad, token_budget
from dream.runtime.checkpoints import Checkpoint
from dream.verification.encoder import Encoder
from dream.verification.judge import Dream
from dream.verification.model_folder import VerifierModel

CPU = torch.device("cpu")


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

    def measure(name: str, function) -> torch.Tensor:
        start = time.process_time()
        with torch.inference_mode():
            logits = torch.stack(map_in_batches(function, pieces, lengths, token_budget("cpu")))
        print(f"{name:<44}{len(pieces) / (time.process_time() - start):6.2f} claims/s")
        return logits

    def library(batch):
        inputs = pad(encoder.tokenizer, [{"input_ids": each.ids} for each in batch], CPU)
        return encoder.classifier(**inputs).logits[:, encoder.label_order]

    expected = measure("transformers, batched by length", library)
    logits = measure("ours in float32", encoder.for_inference(CPU))
    print(f"largest change in a logit: {(logits - expected).abs().max():.1e}")
    encoder = Encoder.load(checkpoint, settings.max_tokens).for_inference(CPU, int8=True)
    logits = measure("+ 8-bit layers", encoder)
    print(f"mean change in a logit: {(logits - expected).abs().mean():.1e}")
    if (model := VerifierModel.of(VerifierSettings(model=arguments.model))).marks_words:
        (judge := Dream(model, settings)).setup()
        measure("+ the shipped adapter and word head", lambda batch: judge._words(batch)[0])


if __name__ == "__main__":
    main()
