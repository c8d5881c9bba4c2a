"""Pages a second and memory of `dream index` on generated MediaWiki dumps of several sizes.

    python -m benchmarks.speed.read_wiki --data DATA --out DIR [--pages 1000 10000]

A dump is multistream bzip2, as Wikipedia's. Its articles are own-corpus's prose with links,
references, an infobox and a table, and there is a redirect for each. `dream read` times the
reader alone.
"""

import argparse
import bz2
import json
import random
from html import escape
from pathlib import Path

from benchmarks.speed.commands import measure
from dream.cli.printing import print_table
from dream.formats.sentences import split_sentences

PAGES_A_STREAM = 100
SENTENCES = 20
REFERENCE = "<ref>{{cite book |last=Author |title=A title |year=1990 |page=%d}}</ref>"
TABLE = '{| class="wikitable"\n! Year !! Count\n|-\n| 1990 || %d\n|-\n| 2000 || 7\n|}'


def article(prose, chance, count):
    lines = [f"{{{{Infobox place\n| area = {{{{convert|{chance.randrange(999)}|km2}}}}\n}}}}"]
    start = chance.randrange(len(prose) - SENTENCES)
    for number, sentence in enumerate(prose[start : start + SENTENCES]):
        first, _, rest = sentence.partition(" ")
        link = f"[[Other name {chance.randrange(count)}|{first}]]"
        lines += [f"\n== Part {number} =="] * (number % 5 == 4)
        lines.append(f"{link} {rest}{REFERENCE % number if number % 2 else ''}")
    return "\n".join([*lines, TABLE % chance.randrange(999)])


def page(title, text):
    revision = f"<revision><text>{escape(text)}</text></revision>"
    return f"<page><title>{title}</title><ns>0</ns>{revision}</page>\n"


def write_dump(file, pages, prose):
    """Gives its size as XML."""
    chance, size, articles = random.Random(0), 0, pages // 2
    with file.open("wb") as out:
        out.write(bz2.compress(b"<mediawiki>\n"))
        for first in range(0, articles, PAGES_A_STREAM // 2):
            xml = "".join(
                page(f"Page {n}", article(prose, chance, articles))
                + page(f"Other name {n}", f"#REDIRECT [[Page {n}]]")
                for n in range(first, min(first + PAGES_A_STREAM // 2, articles))
            ).encode()
            size += len(xml)
            out.write(bz2.compress(xml))
        out.write(bz2.compress(b"</mediawiki>\n"))
    return size


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--pages", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True)
    rows = (arguments.data / "own-corpus" / "documents.jsonl").read_text().splitlines()
    prose = [sentence for row in rows for sentence in split_sentences(json.loads(row)["text"])]
    table = [("pages", "XML", "command", "processor s", "pages/processor s", "largest process")]
    for pages in arguments.pages:
        dump = arguments.out / f"{pages}-pages-articles-multistream.xml.bz2"
        size = write_dump(dump, pages, prose)
        for command in (["read", "--json"], ["index", "--index", arguments.out / str(pages)]):
            changes = [f"--set={change}" for change in arguments.set]
            _, seconds, peak, _ = measure("-m", "dream", *command, dump, *changes)
            figures = f"{seconds:.1f}", f"{pages / seconds:,.0f}", f"{peak / 1e6:,.0f} MB"
            table.append((f"{pages:,}", f"{size / 1e6:.0f} MB", command[0], *figures))
    print_table(table)


if __name__ == "__main__":
    main()
