"""Writes the semantic roles of a file of sentences, in the shape that AllenNLP gives them."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from dream.config import Settings
from dream.errors import InputError
from dream.runtime.devices import allowed
from dream.runtime.location import Location
from dream.runtime.own_files import replacing
from dream.runtime.progress import Progress
from dream.srl.engines import EngineChoice
from dream.srl.frames import Frame, ParsedSentence
from dream.srl.rows import read_rows
from dream.workflows.outputs import output_file

# Each verb gets a tag for each word, so the output grows with the square of a sentence.
MAX_CHARACTERS = 20_000
_BATCH_SENTENCES = 256


def parse_file(source: str, out: Location, settings: Settings) -> int:
    """A line of `out` for each sentence of `source`, in order. Returns their number."""
    output_file(out, "--out", [source])
    total = sum(1 for _ in _sentences(source))  # a bad row is met before any time is spent
    with allowed(settings.engine.gpus):
        parser = EngineChoice(settings.srl).load()
    rows = _sentences(source)
    with replacing(out) as stream, Progress("parse", total, "sentences") as progress:
        while batch := list(itertools.islice(rows, _BATCH_SENTENCES)):
            parsed = parser.parse([sentence for _, sentence in batch])
            for (kept, _), sentence in zip(batch, parsed, strict=True):
                line = json.dumps(kept | _as_record(sentence), ensure_ascii=False, default=str)
                stream.write(f"{line}\n".encode())
            progress.advance(len(batch))
    return total


def _sentences(source: str) -> Iterator[tuple[dict[str, Any], str]]:
    """Each row's `id`, if it has one, and its sentence."""
    for where, row in read_rows(source, ("sentence",)):
        sentence = row.get("sentence")
        if not isinstance(sentence, str):
            raise InputError(f"{where}: expected `sentence`, a string")
        if len(sentence) > MAX_CHARACTERS:
            raise InputError(
                f"{where}: the sentence is longer than {MAX_CHARACTERS:,} characters; split it"
            )
        yield {"id": row["id"]} if "id" in row else {}, sentence


def _as_record(sentence: ParsedSentence) -> dict[str, Any]:
    words = list(sentence.words)
    verbs = [
        {
            "verb": words[frame.predicate],
            "index": frame.predicate,
            "description": _description(frame, words),
            "tags": frame.tags(len(words)),
        }
        for frame in sentence.frames
    ]
    return {"words": words, "verbs": verbs}


def _description(frame: Frame, words: list[str]) -> str:
    marked = list(words)
    for role, start, end in frame.spans:
        marked[start] = f"[{role}: {marked[start]}"
        marked[end - 1] += "]"
    return " ".join(marked)
