"""The same twenty claims, saved in every format and in the forms that people save them in."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

CLAIMS = [
    "Paris is the capital of France.",
    "São Paulo is a city in Brazil.",
    "The Danube flows through Vienna, Budapest and Belgrade.",
    '"The Last Supper" was painted by Leonardo da Vinci.',
    "Mercury has no moons; Jupiter has many.",
    "Mozart’s last opera – The Magic Flute – was first performed in 1791.",
    "=1+1",
    "title:Paris AND (capital OR city)~2",
    "A ticket to the Louvre costs €17.",
    "Radium",
    "Marie Curie won two Nobel Prizes.",
    "The Seine empties into the English Channel | La Manche.",
    "2001: A Space Odyssey is a 1968 film.",
    "Nepal is landlocked.",
    "NaN",
    "Mount Everest stands in the Andes.",
    "# is a symbol.",
    "Penicillin acts against viruses.",
    "Warsaw stands on the Vistula.",
    "Frankenstein was published in 1920.",
]
HEADER = ["id", "claim", "label"]
ROWS = [
    [f"{number:03}", claim, ("SUPPORTS", "REFUTES", "NOT ENOUGH INFO")[number % 3]]
    for number, claim in enumerate(CLAIMS)
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
TITLED = [["Claims"], ["Checked in May, by hand"], [], ["ID", " Claim ", "Label"], *ROWS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def json_lines(objects=OBJECTS):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in objects)


def parquet(table, **options):
    stream = io.BytesIO()
    pq.write_table(table, stream, **options)
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in sheet.iter_rows():
            for cell in cells:
                if cell.data_type == "f":
                    cell.data_type = "s"
    book.save(stream)
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def _text_forms(name, text):
    yield name, text.encode()
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"):
        yield f"{encoding}-{name}", text.encode(encoding)
    yield f"crlf-{name}", text.replace("\n", "\r\n").encode()
    yield f"cr-{name}", text.replace("\n", "\r").encode()
    yield f"blank-rows-{name}", ("\n" + text.replace("\n", "\n\n")).encode()
    yield f"unterminated-{name}", text.rstrip("\n").encode()
    yield f"{name}.gz", gzip.compress(text.encode())


def every_form():
    """The content of each file, by its name. Names with `bare` have no ids and no labels."""
    texts = {
        "claims.jsonl": json_lines(),
        "claims.json": json.dumps(OBJECTS, indent=1, ensure_ascii=False),
        "claims.csv": delimited(),
        "semicolons.csv": delimited(delimiter=";"),
        "claims.tsv": delimited(delimiter="\t"),
        "titled.csv": delimited(TITLED),
        "bare.txt": "\n".join(CLAIMS) + "\n",
    }
    forms = dict(form for name, text in texts.items() for form in _text_forms(name, text))
    plain = delimited().encode()
    others = {
        "CLAIMS.CSV": plain,
        "claims.csv.bz2": bz2.compress(plain),
        "claims.csv.xz": lzma.compress(plain),
        "claims.csv.zst": pa.compress(plain, "zstd", asbytes=True),
        "claims.zip": zipped({"a/claims.csv": plain, "__MACOSX/a/._claims.csv": b"\0"}),
        "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
        "pipes.csv": delimited(delimiter="|"),
        "sep-line.csv": "sep=;\n" + delimited(delimiter=";"),
        "padded.csv": delimited([[*row, "", ""] for row in [*TITLED, ["", "", ""]]]),
        "joined.csv": delimited([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
        "never-quoted.tsv": "".join("\t".join(row) + "\n" for row in [HEADER, *ROWS]),
        "excel-unicode.txt": delimited(delimiter="\t").encode("utf-16"),
        "bare-one-column.csv": delimited(
            [["Claim"], *([claim] for claim in CLAIMS)], delimiter=";"
        ),
        "bare-with-heading.txt": "\n".join(["claim", *CLAIMS]),
        "bare.json": json.dumps(CLAIMS),
        "bare-wrapped.json": json.dumps({"claims": CLAIMS}),
        "wrapped.json": json.dumps({"meta": {"by": "us"}, "data": OBJECTS}),
        "wrapped-claims.json": json.dumps({"claims": OBJECTS}, indent=2),
        "really-lines.json": json_lines(),
        "really-a-list.jsonl": json.dumps(OBJECTS, indent=2),
        "indented.jsonl": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
        "no-ending": json_lines(),
        "claims.parquet": parquet(pa.Table.from_pylist(OBJECTS), row_group_size=7),
        "claims.parquet.gz": gzip.compress(parquet(pa.Table.from_pylist(OBJECTS))),
        "claims.xlsx": workbook(claims=[HEADER, *ROWS]),
        "titled.xlsx": workbook(notes=[["Read me"]], claims=[[None, *row] for row in TITLED]),
        "two-sheets.xlsx": workbook(a=[HEADER, *ROWS[:5], []], b=[HEADER, *ROWS[5:]]),
    }
    return forms | {k: v.encode() if isinstance(v, str) else v for k, v in others.items()}
