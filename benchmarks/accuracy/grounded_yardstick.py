"""The plain way to check a claim against a document, as MiniCheck does it.

    python -m benchmarks.accuracy.grounded_yardstick DATA/grounded/dev --out OUT

A large NLI model reads the claim beside each 400-token chunk, and the best chunk decides. Given the
same OUT, `grounded.py` compares itself with these results, on the same rows.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.accuracy.grounded_sets import TWO_WAY_SETS, Row, balanced_sample, read_set, resumed

MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
CHUNK_TOKENS = 400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--each", type=int, default=5, help="rows of each label in each set")
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL, dtype=torch.float32).eval()

    @torch.inference_mode()
    def check(rows: Sequence[Row]) -> list[Row]:
        (row,), started = rows, time.process_time()
        ids = tokenizer(row["document"], add_special_tokens=False, verbose=False)["input_ids"]
        best = 0.0
        for start in range(0, len(ids), CHUNK_TOKENS):
            chunk = tokenizer.decode(ids[start : start + CHUNK_TOKENS])
            logits = model(**tokenizer(chunk, row["claim"], return_tensors="pt")).logits[0]
            best = max(best, logits.softmax(0)[model.config.label2id["entailment"]].item())
        return [{"p_supports": best, "seconds": time.process_time() - started}]

    for name in TWO_WAY_SETS:
        rows = balanced_sample(read_set(arguments.data, name), arguments.each)
        resumed(arguments.out / "yardstick" / f"{name}.jsonl", rows, check, 1)


if __name__ == "__main__":
    main()
