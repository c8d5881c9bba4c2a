"""How time and memory grow with a document that 17 claims share.

    python -m benchmarks.speed.grounded_size DATA/grounded/dev

It runs the steps before the first model, which alone see the whole document. The models get a
passage of the same size whatever the document's. Each case runs in a process of its own.
"""

import json
import resource
import sys
import time
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

from benchmarks.accuracy.grounded_sets import read_set
from dream.config import load_settings
from dream.pipeline.in_process import InProcess
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages


def measure(data: Path, kind: str, characters: int) -> str:
    rows = read_set(data, "contracts")
    claims = list(dict.fromkeys(row["claim"] for row in rows))
    texts, parts, size = cycle(dict.fromkeys(row["document"] for row in rows)), [], 0
    while size < characters:
        parts.append(next(texts))
        size += len(parts[-1])
    records = {"contracts": [{"number": n, "terms": part} for n, part in enumerate(parts)]}
    document = json.dumps(records) if kind == "JSON" else "\n\n".join(parts)
    settings = load_settings(None, ["claims.evidence_column=document"])
    runner = InProcess(build_stages(settings, None, "retrieve"))
    started, held = time.process_time(), _megabytes()
    given = [{"claim": claim, "document": document} for claim in claims]
    result = runner.check(ClaimRows.in_memory(given, settings), settings)
    assert result["reject"].null_count == len(claims)
    return (
        f"{kind:<5} {len(document) / 1e6:.1f} MB, {len(claims)} claims: "
        f"{time.process_time() - started:.1f} CPU seconds, {_megabytes() - held:.0f} MB more"
    )


def _megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    for kind in ("prose", "JSON"):
        for characters in (500_000, 5_000_000):
            with get_context("fork").Pool(1) as pool:
                print(pool.apply(measure, (Path(sys.argv[1]), kind, characters)), flush=True)
