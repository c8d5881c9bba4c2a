"""Makes rows of written_claims.tsv: three claims each about sentences of contracts and abstracts.

The claims are model-written and model-labelled, in plainer words than their sources. They keep off
the six statements that the training contracts lack, and the abstracts that SciFact's claims cite.
"""

import csv
import gzip
import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accuracy.grounded_sets import Row, read_set
from dream.labels import LABELS
from dream.text.cover import terms


def written_rows(data: Path) -> Iterator[Row]:
    """Each claim twice: against its sentence, and against that beside one on another matter."""
    contracts = read_set(data / "grounded" / "train", "contracts")
    with gzip.open(data / "scifact" / "corpus.jsonl.gz") as lines:
        documents = {("scifact", str(row["id"])): row["text"] for row in map(json.loads, lines)}
    documents |= {("contracts", str(row["group"])): row["document"] for row in contracts}
    with Path(__file__).with_name("written_claims.tsv").open() as lines:
        sources = list(csv.DictReader(lines, delimiter="\t"))
    for source in sources:
        text = documents[source["set"], source["document"]]
        source["text"] = text[int(source["start"]) : int(source["end"])]
    chance = random.Random(0)
    for number, source in enumerate(sources):
        said = terms(" ".join(map(source.get, LABELS)))
        others = [
            s for s in sources if s["set"] == source["set"] and len(terms(s["text"]) & said) < 2
        ]
        pair = chance.sample([source["text"], chance.choice(others)["text"]], 2)
        for place, document in enumerate((source["text"], "\n".join(pair))):
            for label in LABELS:
                row = {"claim": source[label], "label": label, "document": document}
                yield row | {"id": f"{number}-{place}-{label[0]}", "set": "written"}
