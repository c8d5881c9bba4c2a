"""The harder yardstick: the fact checker of someone who has made models run fast before.

    python -m benchmarks.speed.competent_script RUNTIME MODELS INDEX CLAIMS.jsonl PREDICTIONS.jsonl
    python -m benchmarks.speed.competent_script export MODELS

It takes its candidates from dream's own filter, and like dream reads only the best sentences. It
batches by length across claims, on all cores. It makes no hop, roles, graphs, report or run folder.
RUNTIME is torch, onnx or onnx-int8. The last two read the folder MODELS, which `export` fills.
"""

import json
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pyarrow as pa
from transformers import AutoConfig, AutoTokenizer

from dream.config import load_settings
from dream.pipeline.steps import with_kind
from dream.retrieval.stages import retrieve_stage
from dream.runtime.batching import token_batches
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.selection.scoring import lexical_bonus, model_text

SETTINGS = load_settings()
MODELS = {"selector": SETTINGS.selector, "verifier": SETTINGS.verifier}
LABELS = {"entailment": "SUPPORTS", "contradiction": "REFUTES", "neutral": "NOT ENOUGH INFO"}
BATCH_TOKENS = 1024


def folder_of(model):
    return Checkpoint.resolve(MODELS[model].model).path()


def in_torch(model):
    import torch
    from transformers import AutoModelForSequenceClassification

    kind = AutoModelForSequenceClassification
    return kind.from_pretrained(folder_of(model), dtype=torch.float32).eval().requires_grad_(False)


def export(models):
    import torch
    from onnxruntime.quantization import quantize_dynamic

    Path(models).mkdir(parents=True, exist_ok=True)
    for model in MODELS:
        tokenizer = AutoTokenizer.from_pretrained(folder_of(model))
        inputs = dict(tokenizer(["a", "a b"], ["b", "b c"], padding=True, return_tensors="pt"))
        names = [
            name for name in ("input_ids", "attention_mask", "token_type_ids") if name in inputs
        ]
        file = Path(models, f"{model}.onnx")
        torch.onnx.export(
            in_torch(model),
            tuple(inputs[name] for name in names),
            file,
            input_names=names,
            dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
            dynamo=False,
        )
        rounded = file.with_suffix(".onnx-int8")
        quantize_dynamic(file, rounded, ["MatMul"], per_channel=True, reduce_range=True)


def forward_pass(model, runtime, models):
    if runtime == "torch":
        import torch

        network = in_torch(model)
        return lambda batch: network(**{k: torch.from_numpy(v) for k, v in batch.items()}).logits
    import onnxruntime

    session = onnxruntime.InferenceSession(Path(models, f"{model}.{runtime}").read_bytes())
    names = [wanted.name for wanted in session.get_inputs()]
    return lambda batch: session.run(None, {name: batch[name] for name in names})[0]


def logits(model, pairs, runtime, models):
    tokenizer = AutoTokenizer.from_pretrained(folder_of(model))
    encoded = tokenizer(pairs, truncation=True, max_length=MODELS[model].max_tokens)
    forward, results = forward_pass(model, runtime, models), [None] * len(pairs)
    for rows in token_batches(list(map(len, encoded["input_ids"])), BATCH_TOKENS):
        batch = {name: [values[row] for row in rows] for name, values in encoded.items()}
        outputs = np.asarray(forward(tokenizer.pad(batch, return_tensors="np")))
        for row, output in zip(rows, outputs, strict=True):
            results[row] = output
    return results


def main(runtime, models, index, claims_file, predictions):
    rows = [json.loads(line) for line in Path(claims_file).read_text().splitlines()]
    claims, index = [row["claim"] for row in rows], Location.of(index)
    retrieve = retrieve_stage(with_kind(SETTINGS, index), index)
    retrieve.setup()
    table = {name: pa.nulls(len(claims)) for name in retrieve.reads} | {"statement": claims}
    found = list(zip(claims, retrieve(pa.table(table))["candidates"].to_pylist(), strict=True))

    pairs = [(claim, model_text(sentence)) for claim, own in found for sentence in own]
    relevance, passages = iter(logits("selector", pairs, runtime, models)), []
    for claim, own in found:
        for sentence in own:
            sentence["score"] = next(relevance)[0] + lexical_bonus(claim, sentence)
        own.sort(key=lambda sentence: -sentence["score"])
        near = [s for s in own if s["score"] >= own[0]["score"] - SETTINGS.verifier.score_margin]
        passages.append((" ".join(map(model_text, near[: SETTINGS.verifier.sentences])), claim))

    names = AutoConfig.from_pretrained(folder_of("verifier")).id2label
    verdicts = logits("verifier", passages, runtime, models)
    with Path(predictions).open("w") as out:
        for row, (_, own), verdict in zip(rows, found, verdicts, strict=True):
            evidence = [[unicodedata.normalize("NFD", s["page"]), s["line"]] for s in own[:5]]
            label = LABELS[names[int(verdict.argmax())].lower()]
            prediction = {"id": row["id"], "predicted_label": label, "predicted_evidence": evidence}
            print(json.dumps(prediction), file=out)


if __name__ == "__main__":
    export(sys.argv[2]) if sys.argv[1] == "export" else main(*sys.argv[1:])
