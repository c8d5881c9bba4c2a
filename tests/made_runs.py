"""Run folders with chosen verdicts, published by the real code and with no model behind them."""

import json
import re

import pyarrow as pa

from dream import tables
from dream.config import load_settings
from dream.config.structure import GraphSettings
from dream.formats.claim import Claim
from dream.graph.stages import GraphStage
from dream.labels import LABELS
from dream.pipeline.intake import as_tables
from dream.pipeline.verdict_rows import VerdictRows
from dream.store.models import write_models
from dream.store.run import RunFolder
from dream.workflows.publish import publish

_STEPS = {
    "retrieve": [("statement", pa.string()), ("pages", tables.STRINGS)],
    "select": [("evidence", tables.EVIDENCE)],
    "graph": [("graph", tables.GRAPH)],
    "verify": [*tables.VERDICT, ("unsupported", tables.UNSUPPORTED)],
}


def sentence(text, page="Page", line=0, source=None):
    title = page.replace("_", " ")
    return {
        "page": page,
        "line": line,
        "title": title,
        "text": text,
        "source": source,
        "hop": False,
    }


def verdict(id, claim=None, label="SUPPORTS", confidence=0.9, **more):
    """`more` holds `gold`, `gold_evidence`, `extra`, or any column that a stage writes."""
    text = claim or f"Claim {id} is true."
    evidence = more.pop(
        "evidence", [sentence(f"Fact {id}.{n} is known.", line=n) for n in range(3)]
    )
    chances = [confidence if each == label else (1 - confidence) / 2 for each in LABELS]
    return {
        "id": id,
        "claim": text,
        "statement": text,
        "pages": list(dict.fromkeys(each["page"] for each in evidence)),
        "evidence": evidence,
        "roles": [_roles(text), *(_roles(each["text"]) for each in evidence)],
        "verdict": label,
        "confidence": confidence,
        **dict(zip(tables.PROBABILITY_COLUMNS, chances, strict=True)),
        "evidence_read": list(range(len(evidence)))[:2],
        "verify_flags": [],
        **more,
    }


def _roles(text):
    if not (verb := re.search(r" is ", text)):
        return []
    spans = {
        "ARG1": (0, verb.start()),
        "V": (verb.start() + 1, verb.end() - 1),
        "ARG2": (verb.end(), len(text) - 1),
    }
    return [
        {"frame": 0, "role": role, "start": start, "end": end}
        for role, (start, end) in spans.items()
    ]


def graphed(rows):
    schema = pa.schema(
        [("statement", pa.string()), ("evidence", tables.EVIDENCE), ("roles", tables.ROLES)]
    )
    graphs = GraphStage(GraphSettings())(pa.Table.from_pylist(rows, schema))["graph"].to_pylist()
    return [row | {"graph": graph} for row, graph in zip(rows, graphs, strict=True)]


def made_run(folder, rows, *, rejects=(), until="verify", settings=None, models=None):
    """A finished run. `models` are the revisions of those that it ran."""
    settings = settings or load_settings()
    steps = list(_STEPS)[: list(_STEPS).index(until) + 1]
    claims = [
        Claim(
            row["id"],
            row["claim"],
            "claims.jsonl",
            number,
            None,
            None,
            row.get("gold"),
            row.get("gold_evidence"),
            row.get("extra", {}),
        )
        for number, row in enumerate(rows, 1)
    ]
    shape = VerdictRows([], settings)
    table = pa.concat_tables(list(as_tables([*claims, *rejects], observe=shape.observe)))
    written = pa.schema([field for step in steps for field in _STEPS[step]])
    output = pa.Table.from_pylist(graphed(rows) + [{}] * len(rejects), written)
    for name in output.column_names:
        table = table.append_column(name, output[name])
    stage = {"seconds": 1.5, "rows_computed": len(rows), "rows_reused": 0, "fingerprint": "made"}
    with RunFolder.claim(str(folder)) as run:
        shards = [table[start : start + 50] for start in range(0, len(table), 50)]
        summary = publish(run, shards, shape, len(table)) | {
            "input": "/somewhere/claims.jsonl",
            "claim_kind": "fever",
            "seconds": 9.0,
            "stages": {step: stage | {"is_free": True} for step in steps},
            "models": models or {},
            "settings": settings.model_dump(mode="json"),
            "fingerprint": folder.name,
        }
        write_models(run.models, settings)
        run.finish(summary)
    return run


def page_data(file):
    [data] = re.findall(
        r'<script id="data" type="application/json">(.*?)</script>', file.read_bytes().decode()
    )
    return json.loads(data)
