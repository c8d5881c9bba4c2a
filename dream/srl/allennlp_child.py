"""Runs as a script in AllenNLP's own environment, which has Python 3.10 and no dream.

Each line in is a list of [words, predicate]; each line out is a list of their tags. It ends when
its input does, so it never outlives its parent.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

BATCH_SIZE = 32


def load(
    folder: str, architecture: dict[str, Any], vocabulary: str, lowercase: bool
) -> tuple[Any, Any]:
    """The model and its reader. The parent has read the archive's configuration for us."""
    from allennlp.common import Params
    from allennlp.models import Model
    from allennlp_models.structured_prediction import SrlReader

    config = Params({"model": {"type": "srl_bert", "bert_model": architecture}})
    model = Model.load(config, folder, weights_file=str(Path(folder, "weights.th")))
    with tempfile.TemporaryDirectory() as tokenizer:
        shutil.copyfile(vocabulary, Path(tokenizer, "vocab.txt"))
        Path(tokenizer, "config.json").write_text('{"model_type": "bert"}')
        reader = SrlReader(bert_model_name=tokenizer)
    reader.lowercase_input = lowercase
    return model.eval(), reader


def tag(model: Any, reader: Any, requests: list[Any]) -> list[list[str]]:
    from allennlp.data import Token

    instances = [
        reader.text_to_instance(
            [Token(word) for word in words], [int(at == predicate) for at in range(len(words))]
        )
        for words, predicate in requests
    ]
    return [
        output["tags"]
        for start in range(0, len(instances), BATCH_SIZE)
        for output in model.forward_on_instances(instances[start : start + BATCH_SIZE])
    ]


if __name__ == "__main__":
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what the libraries print must not pass for a reply
    model_and_reader = load(**json.loads(sys.argv[1]))
    for line in sys.stdin:
        print(json.dumps(tag(*model_and_reader, json.loads(line))), file=replies, flush=True)
