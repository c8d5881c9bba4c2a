"""reStructuredText, slides, e-mail, subtitles, and sheets that are tables."""

import datetime
import io
from email.message import EmailMessage

import openpyxl
import pptx
import pyarrow as pa
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from dream.formats.fever import sentences
from tests.formats.claim_files import delimited, parquet, workbook
from tests.formats.rich_files import documents, texts
from tests.formats.test_claims import read

RST = """Kilns
=====

.. It holds 9 jars.

It holds |count| jars of 10\\ :sup:`3` ml, says :ref:`the book <book>` [1]_.

.. |count| replace:: **40**
.. [1] By count.
.. include:: {secret}
.. toctree::
   :maxdepth: 2

   other
.. deprecated:: 2.0
   Use gas.
.. list-table::
   :header-rows: 1

   * - Kiln
     - Fuel
   * - North
     - Coal
"""


def test_restructured_text_reads_as_it_is_shown_and_opens_no_file(save):
    document, skipped = documents(save("a.rst", RST.format(secret=save("b.txt", "Private."))))
    assert "include::" in skipped.reason
    assert (document.title, texts(document)) == (
        "Kilns",
        [
            "It holds 40 jars of 10^3 ml, says the book.",
            *("By count.", "deprecated 2.0 Use gas.", "Kiln: North; Fuel: Coal"),
        ],
    )


def test_slides_are_pages_under_their_titles(save):
    deck, stream = pptx.Presentation(), io.BytesIO()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 1, 5))
    first.shapes.title.text, last.shapes.title.text = "Output", "Kilns"
    hidden.shapes.title.text = "Old plan"
    hidden.element.set("show", "0")
    paragraph = first.placeholders[1].text_frame.paragraphs[0]
    looks = {"9": {"strike": "sngStrike"}, "5": {"baseline": "30000"}}
    for text in ("We made ", "9", "10", "5", " tiles."):
        run = paragraph.add_run()
        run.text = text
        run.font._element.attrib.update(looks.get(text, {}))
    table = last.shapes.add_table(3, 3, 0, 10, 90, 90).table
    cells = ["Fuel", "Kiln", "Jars", "Coal", "A", "5", "", "B", "7"]
    for cell, text in zip(table.iter_cells(), cells, strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    data = CategoryChartData()
    data.categories = ["May"]
    data.add_series("Sold", [12.5])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 200, 90, 90, data)
    last.shapes.add_group_shape().shapes.add_textbox(0, 400, 9, 9).text = "Both are hot."
    deck.save(stream)
    [document] = documents(save("a.pptx", stream.getvalue()))
    assert [(s.text, s.page_number) for s in sentences(document)] == [
        *[("Output", 1), ("We made 10^5 tiles.", 1), ("Kilns", 3)],
        *[("Fuel: Coal; Kiln: A; Jars: 5", 3), ("Fuel: Coal; Kiln: B; Jars: 7", 3)],
        *[("May; Sold: 12.5", 3), ("Both are hot.", 3)],
    ]


@pytest.mark.parametrize("has_html", [False, True])
def test_an_email_is_read_once_and_names_its_attachments(save, has_html):
    message = EmailMessage()
    message["From"], message["Subject"] = "kiln@example.org", "Café tiles"
    message.set_content("They cost €40 a\nbox.", cte="quoted-printable")
    if has_html:
        message.add_alternative("<p>They cost <s>€50</s> €40 a box.", subtype="html", cte="base64")
    message.add_attachment(b"x", "application", "pdf", filename="terms.pdf")
    document, skipped = documents(save("a.eml", bytes(message)))
    assert (document.title, document.has_unread) == ("Café tiles", True)
    assert texts(document) == ["From: kiln@example.org", "They cost €40 a box."]
    assert "'terms.pdf' is not read" in skipped.reason


@pytest.mark.parametrize(
    ("name", "head", "host", "guest"),
    [
        ("a.vtt", "WEBVTT\n\nNOTE a draft\n\n", "<v Host>", "<v.loud Guest 2>"),
        ("a.srt", "", "Host: ", "- [Guest 2] "),
    ],
)
def test_subtitles_run_on_and_each_sentence_has_its_speaker(save, name, head, host, guest):
    cues = [f"{host}We made", f"<i>40</i> jars. Few broke.\n{guest}Salt &amp; ash did it."]
    times = "00:00:01.000 --> 00:00:02.000".replace(".", "." if head else ",")
    text = head + "".join(f"{n}\n{times}\n{cue}\n\n" for n, cue in enumerate(cues, 1))
    assert texts(documents(save(name, text.replace("\n", " \r\n")))[0]) == [
        *("Host: We made 40 jars.", "Host: Few broke.", "Guest 2: Salt & ash did it.")
    ]


@pytest.mark.parametrize("name", ["a.pptx", "a.eml", "a.srt", "a.vtt"])
def test_a_file_that_is_not_of_its_kind_is_skipped(save, name):
    [skipped] = documents(save(name, "Only words."))
    assert "is not" in skipped.reason


@pytest.mark.parametrize("name", ["stock.csv", "stock.xlsx"])
def test_a_sheet_with_no_prose_is_a_table(save, name):
    rows = [["Jars sold"], [], ["Shop", 2023, 2024], ["North End", 5, None], ["South End", 7, 8]]
    rows += [[], ["Clay", "Tons"], ["Red", 90]]
    [document] = documents(save(name, delimited(rows) if "csv" in name else workbook(a=rows)))
    assert (document.id, document.title) == (name, "stock")
    assert texts(document)[1:] == [
        "Jars sold; Shop: North End; 2023: 5",
        "Jars sold; Shop: South End; 2023: 7; 2024: 8",
        "Jars sold; Clay: Red; Tons: 90",
    ]
    assert (
        "max_document_size"
        in documents(save("b.csv", delimited(rows)), max_document_size=40)[0].reason
    )


def test_a_header_of_two_rows_names_the_columns_together(save):
    path = save("a.csv", "sep=,\nKiln,Output,\nName,Jars,Pots\nA,5,6\n")
    assert texts(documents(path)[0]) == ["Kiln Name: A; Output Jars: 5; Pots: 6"]


def test_a_table_beside_sheets_of_text_shows_its_cells_as_excel_does(save):
    rows = [["Kiln", "Price", None, "Lit"], [None, "Jar", "Off", None]]
    rows += [["A", 0.1 + 0.2, 0.125, datetime.date(2024, 5, 2)], [None, 1200, 0.125, 7]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(notes=[["body"], ["Hot."]], prices=rows)))
    forms = {"B3": '_("$"* #,##0.00_)', "B4": "#,##0\\ [$€-407]", "C3": "0%", "C4": "0.0%;[Red]-0%"}
    for place, form in (forms | {"D4": '0" days"'}).items():
        book["prices"][place].number_format = form
    for merged in ("A1:A2", "B1:C1", "D1:D2", "A3:A4"):
        book["prices"].merge_cells(merged)
    book.save(path := save("a.xlsx", ""))
    note, table = documents(path)
    assert (texts(note), table.id) == (["Hot."], "a.xlsx[prices]")
    assert texts(table) == [
        "Kiln: A; Price Jar: $0.3; Price Off: 13%; Lit: 2024-05-02",
        "Kiln: A; Price Jar: 1200 €; Price Off: 12.5%; Lit: 7 days",
    ]


def test_a_cell_of_claims_is_read_as_it_is_shown(save):
    rows = [["claim"], [0.07], [7], ["One._x000D_\nTwo in a_x0041_b."]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=rows)))
    book.active["A2"].number_format, book.active["A3"].number_format = "0%", '0"%"'
    book.save(path := save("c.xlsx", ""))
    assert [claim.text for claim in read(path)] == ["7%", "7", "One.\nTwo in a_x0041_b."]


def test_the_folders_of_a_partitioned_table_are_columns(save, tmp_path):
    for day in ("2024%2F05", "__HIVE_DEFAULT_PARTITION__"):
        save(f"in/shop=007/day={day}/0.parquet", parquet(pa.table({"text": [f"{day}."]})))
    assert [claim.extra for claim in read(tmp_path / "in")] == [
        {"shop": "007", "day": "2024/05"},
        {"shop": "007", "day": None},
    ]
    assert documents(tmp_path / "in", fields=["shop"])[0].fields == {"shop": ("007",)}
