"""How much of an index has FEVER's layout."""

import subprocess
import sys
from pathlib import Path

from dream.errors import DreamError
from dream.retrieval import lucene
from dream.retrieval.generation import Generation
from dream.retrieval.passages import Passage
from dream.runtime.cache import cached_folder

_SAMPLED_PASSAGES = 2000


def fever_share(generation: Generation) -> float:
    if generation.fever_pages is not None:
        return generation.fever_pages / generation.pages

    def sample(folder: Path) -> None:
        """In a process of its own, which keeps Java out of a job's driver."""
        files = generation.content.on_this_machine()
        command = [sys.executable, "-m", __name__, str(files), str(folder / "share")]
        if (child := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise DreamError(f"cannot read {files}: {child.stderr.strip().splitlines()[-1:]}")

    return float((cached_folder(f"layouts/{generation.identity}", sample) / "share").read_text())


def _sampled_share(index: Path) -> float:
    searcher = lucene.Searcher(index)
    numbers = range(0, searcher.size, 1 + searcher.size // _SAMPLED_PASSAGES)
    return sum(Passage.from_raw(searcher.raw(n)).document.escaped for n in numbers) / len(numbers)


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(str(_sampled_share(Path(sys.argv[1]))))
