"""`dream index` against Pyserini's own command line, on the same dump and the same cores.

    python -m benchmarks.speed.index_speed --dump DATA/wiki-openings [--files 10] [--cores 2]

Pyserini stores the raw pages, as we do. `--standard` also times its documented recipe, which adds
positions and document vectors. Processor time and memory are sampled over a whole process tree.
Pyserini reads only plain files, a thread each, so an .xz file is first cut into some of those.
"""

import argparse
import itertools
import lzma
import os
import tempfile
from pathlib import Path

from benchmarks.speed.commands import measure
from dream.cli.printing import print_table
from dream.runtime.java import java_home

# wiki-openings then has six, so that neither of Pyserini's two threads waits for the other.
PAGES_A_FILE = 40_000


def lay_out(files, corpus):
    corpus.mkdir()
    for file in files:
        if file.suffix != ".xz":
            (corpus / file.name).symlink_to(file.absolute())
            continue
        with lzma.open(file) as lines:
            cuts = iter(lambda: b"".join(itertools.islice(lines, PAGES_A_FILE)), b"")
            for number, pages in enumerate(cuts, 1):
                (corpus / f"wiki-{number:03}.jsonl").write_bytes(pages)


def compare(arguments, out):
    lay_out(sorted(arguments.dump.iterdir())[: arguments.files], corpus := out / "corpus")
    pages = sum(file.read_bytes().count(b"\n") for file in corpus.iterdir())
    cores = sorted(os.sched_getaffinity(0))[: arguments.cores]
    pyserini = [
        *("pyserini.index.lucene", "--input", corpus, "--threads", arguments.cores),
        *("--collection", "FeverParagraphCollection", "--storeRaw"),
    ]
    commands = {
        "dream": ["dream", "index", corpus, *["--address", "local"] * arguments.ray],
        "pyserini": pyserini,
    }
    if arguments.standard:
        commands["pyserini-standard"] = [*pyserini, "--storePositions", "--storeDocvectors"]
    rows = [(f"{pages:,} pages", "pages/s", "pages/processor s", "largest process", "disk")]
    environment = os.environ | {"JAVA_HOME": str(java_home()), "OPENAI_API_KEY": "unused"}
    seconds = {}
    for name, command in commands.items():
        index = out / name
        wall, processor, peak, _ = measure(
            "-m", *command, "--index", index, environment=environment, cores=cores
        )
        disk = sum(file.stat().st_size for file in index.rglob("*") if file.is_file())
        speeds = (f"{pages / spent:,.0f}" for spent in (wall, processor))
        seconds[name] = wall, processor
        rows.append((name, *speeds, f"{peak / 1e9:.2f} GB", f"{disk / 1e9:.2f} GB"))
    print_table(rows)
    ours = seconds.pop("dream")
    for name, theirs in seconds.items():
        wall, processor = (f"{t / o:.2f}" for t, o in zip(theirs, ours, strict=True))
        print(f"dream has {wall} times the pages/s of {name}; by processor time, {processor}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dump", type=Path, required=True, help="a folder in FEVER's layout")
    parser.add_argument("--files", type=int, help="index only this many of the dump's files")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--standard", action="store_true")
    parser.add_argument("--ray", action="store_true", help="on an embedded Ray")
    with tempfile.TemporaryDirectory() as scratch:
        compare(parser.parse_args(), Path(scratch))


if __name__ == "__main__":
    main()
