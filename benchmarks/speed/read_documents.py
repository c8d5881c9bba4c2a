"""Processor time and memory of `dream read` on generated documents, at a size and at ten times it.

    python -m benchmarks.speed.read_documents --out DIR

A page has 40 lines of prose and a table of 8 rows. Start-up is included.
"""

import argparse
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from dream.cli.printing import print_table
from tests.formats.claim_files import workbook, zipped
from tests.formats.rich_files import at, pdf

LINES = [f"The kiln at yard {n} was fired twice in every week of that year." for n in range(40)]


def rows(count):
    return [["Kiln", "Fuel", "Jars"], *([f"K{n}", "Coal", n] for n in range(count - 1))]


def as_pdf(pages):
    page = at(750, *LINES)
    for n, row in enumerate(rows(8)):
        page += "".join(at(170 - 14 * n, str(cell), x=50 + 90 * c) for c, cell in enumerate(row))
    return pdf(*[page] * pages).encode()


def as_word(pages):
    text = "<p><r><t>{}</t></r></p>".format
    cells = ("".join(f"<tc>{text(cell)}</tc>" for cell in row) for row in rows(8))
    page = "".join(map(text, LINES)) + f"<tbl><tr>{'</tr><tr>'.join(cells)}</tr></tbl>"
    return zipped({"word/document.xml": f"<body>{page * pages}</body>"})


def as_markdown(count):
    header, *others = ("| " + " | ".join(map(str, row)) + " |\n" for row in rows(count))
    return "".join([header, "|-|-|-|\n", *others]).encode()


KINDS = {
    "pdf": (as_pdf, 50, "pages"),
    "docx": (as_word, 50, "pages"),
    "xlsx": (lambda count: workbook(stock=rows(count)), 10_000, "rows"),
    "md": (as_markdown, 10_000, "rows"),
}
# A child starts with its parent's peak of memory, so it reports its own.
READ = """import sys
from dream.cli.main import main
main(["read", "--json", sys.argv[1]])
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], file=sys.stderr)
"""


def cost(file):
    before = sum(os.times()[2:4])
    done = subprocess.run([sys.executable, "-c", READ, file], capture_output=True, check=True)
    return f"{sum(os.times()[2:4]) - before:.1f} s, {int(done.stderr.split()[-1]) / 1000:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    out = parser.parse_args().out
    out.mkdir(parents=True)
    table = [("kind", "size", "at that size", "at ten times")]
    for ending, (make, size, unit) in KINDS.items():
        files = [out / f"{count}.{ending}" for count in (size, 10 * size)]
        for file in files:
            file.write_bytes(make(int(file.stem)))
        table.append((ending, f"{size:,} {unit}", *map(cost, files)))
    with zipfile.ZipFile(out / "over.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(520_000_000))
    (out / "over.pdf").write_bytes(bytes(65_000_000))
    table += [(file.name, "over the limit", cost(file), "") for file in sorted(out.glob("over.*"))]
    print_table(table)


if __name__ == "__main__":
    main()
