"""`dream index` against Pyserini's own command line, on the same dump and the same cores.

    python -m benchmarks.speed.index_speed --dump DUMP --out DIR [--files 10] [--cores 2]

Pyserini stores the raw pages, as we do. `--standard` also times its documented recipe, which adds
positions and document vectors. Processor time and memory are sampled over a whole process tree.
"""

import argparse
import os
from pathlib import Path

from benchmarks.speed.commands import measure
from dream.cli.printing import print_table
from dream.runtime.java import java_home


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dump", type=Path, required=True, help="a folder in FEVER's layout")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--files", type=int, help="index only this many of the dump's files")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--standard", action="store_true")
    arguments = parser.parse_args()

    corpus = arguments.out / "corpus"
    corpus.mkdir(parents=True)
    pages = 0
    for file in sorted(arguments.dump.iterdir())[: arguments.files]:
        (corpus / file.name).symlink_to(file.absolute())
        pages += file.read_bytes().count(b"\n")
    pyserini = [
        *("pyserini.index.lucene", "--input", corpus, "--threads", arguments.cores),
        *("--collection", "FeverParagraphCollection", "--storeRaw"),
    ]
    commands = {
        "dream": ["dream", "index", corpus, "--set", f"engine.cpus={arguments.cores}"],
        "pyserini": pyserini,
    }
    if arguments.standard:
        commands["pyserini-standard"] = [*pyserini, "--storePositions", "--storeDocvectors"]
    rows = [(f"{pages:,} pages", "pages/s", "pages/processor s", "largest process", "disk")]
    environment = os.environ | {"JAVA_HOME": str(java_home()), "OPENAI_API_KEY": "unused"}
    seconds = {}
    for name, command in commands.items():
        index = arguments.out / name
        wall, processor, peak, _ = measure(
            "-m", *command, "--index", index, environment=environment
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


if __name__ == "__main__":
    main()
