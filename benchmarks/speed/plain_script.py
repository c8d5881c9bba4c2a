"""The yardstick: a fact checker as one would first write it, a claim at a time, in float32 torch.

    python -m benchmarks.speed.plain_script WIKI_PAGES CLAIMS.jsonl PREDICTIONS.jsonl

BM25 finds ten pages, a cross-encoder ranks all their sentences, and an NLI model reads the best
five. It uses nothing of `dream`.
"""

import json
import sys
import unicodedata
from pathlib import Path

import bm25s
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

SELECTOR = "cross-encoder/ms-marco-MiniLM-L6-v2"
VERIFIER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
LABELS = {"entailment": "SUPPORTS", "contradiction": "REFUTES", "neutral": "NOT ENOUGH INFO"}
PAGES, SENTENCES, MAX_TOKENS = 10, 5, 256


def rows(file):
    with Path(file).open() as lines:
        return [json.loads(line) for line in lines]


def title(page):
    return page["id"].replace("_", " ").replace("-LRB-", "(").replace("-RRB-", ")")


def sentences(page):
    for line in page["lines"].split("\n"):
        number, text, *_ = [*line.split("\t"), ""]
        if number.isdigit() and text:
            yield unicodedata.normalize("NFD", page["id"]), int(number), f"{title(page)}: {text}"


def load(name):
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).eval()

    @torch.inference_mode()
    def logits(firsts, seconds):
        options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS}
        return model(**tokenizer(firsts, seconds, return_tensors="pt", **options)).logits

    return logits, model.config.id2label


def main(wiki_pages, claims, predictions):
    pages = [page for file in sorted(Path(wiki_pages).iterdir()) for page in rows(file)]
    retriever = bm25s.BM25()
    texts = [f"{title(page)} {page['text']}" for page in pages]
    retriever.index(bm25s.tokenize(texts, show_progress=False), show_progress=False)
    (select, _), (verify, label_names) = load(SELECTOR), load(VERIFIER)

    with Path(predictions).open("w") as out:
        for row in rows(claims):
            query = bm25s.tokenize(row["claim"], show_progress=False)
            [found], _ = retriever.retrieve(query, k=PAGES, show_progress=False)
            candidates = [sentence for number in found for sentence in sentences(pages[number])]
            scores = select([row["claim"]] * len(candidates), [text for *_, text in candidates])
            best = [candidates[n] for n in scores[:, 0].argsort(descending=True)[:SENTENCES]]
            [logits] = verify([" ".join(text for *_, text in best)], [row["claim"]])
            prediction = {
                "id": row["id"],
                "predicted_label": LABELS[label_names[int(logits.argmax())].lower()],
                "predicted_evidence": [[page, line] for page, line, _ in best],
            }
            print(json.dumps(prediction), file=out)


if __name__ == "__main__":
    main(*sys.argv[1:])
