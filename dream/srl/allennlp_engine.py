"""Semantic roles from allennlp-models itself, in a child process that lives as long as we do."""

import json
import os
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from spacy.tokens import Doc

from dream.errors import DreamError
from dream.srl.allennlp_environment import environment_python
from dream.srl.frames import OUTSIDE, Frame
from dream.srl.model_files import TaggerFiles

_SCRIPT = Path(__file__).with_name("allennlp_child.py")


class AllenNlpEngine:
    needs_dependencies = False

    def __init__(self, files: TaggerFiles) -> None:
        files.weights()  # AllenNLP would run any code that is pickled among them
        self._word_pieces = files.word_pieces()
        model = {
            "folder": str(files.folder),
            "architecture": files.architecture,
            "vocabulary": str(files.vocabulary.file),
            "lowercase": files.vocabulary.lowercase,
        }
        self._command = [str(environment_python()), "-I", str(_SCRIPT), json.dumps(model)]
        self._child = _Child(self._command)
        self._child.ask([])

    def label(self, docs: Sequence[Doc], predicates: Sequence[Sequence[int]]) -> list[list[Frame]]:
        # AllenNLP fails on a sentence that is too long, so it gets the window that `bert` reads.
        instances, requests = [], []
        for doc, positions in zip(docs, predicates, strict=True):
            words = [word.text for word in doc]
            for instance in self._word_pieces.instances(words, positions):
                window = words[instance.first_word :][: len(instance.boundaries) - 1]
                instances.append(instance)
                requests.append((window, instance.predicate - instance.first_word))
        by_length = sorted(range(len(instances)), key=lambda at: len(instances[at].piece_ids))
        tags = dict(zip(by_length, self._tag([requests[at] for at in by_length]), strict=True))
        frames = (
            Frame.from_tags(instance.predicate, [OUTSIDE] * instance.first_word + tags[at])
            for at, instance in enumerate(instances)
        )
        return [list(islice(frames, len(positions))) for positions in predicates]

    def _tag(self, requests: list[Any]) -> list[list[str]]:
        """A child that was killed is replaced, and costs no sentence."""
        with suppress(DreamError):
            return self._child.ask(requests)
        self._child = _Child(self._command)
        return self._child.ask(requests)


class _Child:
    def __init__(self, command: list[str]) -> None:
        environment = os.environ | {
            "OMP_NUM_THREADS": str(torch.get_num_threads()),
            "TRANSFORMERS_OFFLINE": "1",
            "WANDB_MODE": "disabled",
        }
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `_stop`
        self.process: Any = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
        )
        weakref.finalize(self, _stop, self.process, self._log)

    def ask(self, requests: list[Any]) -> Any:
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(requests).encode() + b"\n")
            self.process.stdin.flush()
        if (reply := self.process.stdout.readline()).endswith(b"\n"):
            return json.loads(reply)
        status = self.process.wait()
        self._log.seek(0)
        last_lines = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        raise DreamError(": ".join([f"allennlp-models ended with status {status}", *last_lines]))


def _stop(process: subprocess.Popen, log: Any) -> None:
    process.kill()
    with suppress(BrokenPipeError), log, process:
        pass  # leaving the block closes the pipes and reaps the process
