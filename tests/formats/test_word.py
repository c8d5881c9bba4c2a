import io
import zipfile

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from dream.formats.fever import sentences
from tests.formats.claim_files import zipped
from tests.formats.test_corpus import read


def tag(name, *children):
    return f"<w:{name}>{''.join(children)}</w:{name}>"


def run(text, looks=""):
    return f'<w:r><w:rPr>{looks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def control(content, properties=""):
    return tag("sdt", tag("sdtPr", properties), tag("sdtContent", content))


def table(*cells):
    return tag("tbl", tag("tblPr"), tag("tblGrid"), tag("tr", *cells))


def cell(text, properties=""):
    return tag("tc", tag("tcPr", properties), tag("p", run(text)))


def grid(*rows, look=""):
    return tag("tbl", tag("tblPr", look), *(tag("tr", *row) for row in rows))


def math(name, *parts):
    inside = (part if part[0] == "<" else f"<m:r><m:t>{part}</m:t></m:r>" for part in parts)
    return f"<m:{name}>{''.join(inside)}</m:{name}>"


@pytest.fixture
def sentences_of(save):
    def read_body(content, change=lambda part: part):
        document, stream = docx.Document(), io.BytesIO()
        document.styles.add_style("Gone", WD_STYLE_TYPE.CHARACTER).font.hidden = True
        document.styles.add_style("Greek", WD_STYLE_TYPE.CHARACTER).font.name = "Symbol"
        document.element.body[:0] = parse_xml(f"<w:body {nsdecls('w', 'm')}>{content}</w:body>")[:]
        document.save(stream)
        parts = zipfile.ZipFile(stream)
        changed = {name: change(parts.read(name)) for name in parts.namelist()}
        [found] = read(save("a.docx", zipped(changed)))
        return [sentence.text for sentence in sentences(found)]

    return read_body


@pytest.mark.parametrize(
    "middle",
    [
        tag("ins", run("not ")),
        tag("del", tag("r", tag("delText", "now "))) + tag("ins", run("not ")),
        tag("moveFrom", run("now ")) + tag("moveTo", run("not ")),
        tag("ins", tag("del", tag("r", tag("tab"))), run("not ")),
        control(run("not ")),
        control(run("Click here. "), tag("showingPlcHdr")) + run("not "),
        tag("fldSimple", run("not ")),
        tag("smartTag", tag("smartTag", run("not "))),
        tag("hyperlink", tag("ins", run("not "))),
        run("now ", tag("dstrike")) + run("not ", '<w:strike w:val="false"/>'),
        run("now ", tag("vanish")) + run("so ", '<w:rStyle w:val="Gone"/>') + run("not "),
        tag("r", tag("instrText", "REF x"), tag("footnoteReference")) + run("not "),
    ],
    ids=range(12),
)
def test_a_sentence_reads_as_word_shows_it(sentences_of, middle):
    paragraph = tag("p", run("The drug is "), middle, run("approved."))
    assert sentences_of(paragraph) == ["The drug is not approved."]


def test_a_form_control_may_hold_paragraphs_and_cells(sentences_of):
    body = control(tag("p", run("It is a form."))) + table(cell("Days"), control(cell("11")))
    assert sentences_of(body) == ["It is a form.", "Days; 11"]


def test_a_table_inside_a_table_is_read(sentences_of):
    inner = tag("tc", table(cell("Days"), cell("11")), tag("p"))
    assert sentences_of(table(cell("France"), inner)) == ["France; Days 11"]


def test_deleted_rows_and_ends_of_paragraphs_are_gone(sentences_of):
    rows = grid([cell("Oak"), cell("4")], [tag("trPr", tag("del")), cell("Elm"), cell("5")])
    cut = tag("p", tag("pPr", tag("rPr", tag("del"))), run("It stands in "))
    assert sentences_of(rows + cut + tag("p", run("Kent."))) == ["Oak; 4", "It stands in Kent."]


def test_powers_and_equations_keep_their_shape(sentences_of):
    raised = '<w:vertAlign w:val="superscript"/>'
    fraction = math("f", math("num", "a+1"), math("den", math("rad", "<m:deg/>", math("e", "b"))))
    equation = math("oMath", math("sSup", math("e", "3"), math("sup", "4")), "=", fraction)
    body = tag("p", run("Take 10"), run("1", raised), run("2", raised), run(" as "), equation)
    assert sentences_of(body) == ["Take 10^12 as 3^4= (a+1)/(√b)"]


def test_a_first_row_is_a_header_unless_it_is_denied_or_holds_figures(sentences_of):
    def first(*texts, look=""):
        return sentences_of(grid(map(cell, texts), map(cell, ["Oak", "Kent", "4 m"]), look=look))[0]

    assert first("Tree", "County", "Girth") == "Tree: Oak; County: Kent; Girth: 4 m"
    assert first("Elm", "Fife", "9 m") == "Elm; Fife; 9 m"
    assert first("Elm", "Fife", "thin", look='<w:tblLook w:val="0400"/>') == "Elm; Fife; thin"


def test_a_merged_cell_holds_for_each_of_its_rows(sentences_of):
    body = grid(
        [tag("trPr", tag("tblHeader")), cell("County"), cell("Tree", '<w:gridSpan w:val="2"/>')],
        [cell("Kent", '<w:vMerge w:val="restart"/>'), cell("Oak"), cell("")],
        [cell("", tag("vMerge")), cell(""), cell("Elm")],
    )
    assert sentences_of(body) == ["County: Kent; Tree: Oak", "County: Kent; Tree: Elm"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            b"schemas.openxmlformats.org/wordprocessingml/2006",
            b"purl.oclc.org/ooxml/wordprocessingml",
        ),
        (
            b"</Relationships>",
            b'<Relationship Id="a" Type="x/image" Target="NULL"/></Relationships>',
        ),
        (
            b"</Relationships>",
            b'<Relationship Id="a" Type="x/link" Target="#_top"/></Relationships>',
        ),
    ],
    ids=["strict", "dangling picture", "link to the top"],
)
def test_what_word_opens_is_read(sentences_of, old, new):
    assert sentences_of(tag("p", run("Oak.")), lambda part: part.replace(old, new)) == ["Oak."]


def test_text_boxes_and_the_notes_of_live_text_are_read(save):
    def part(name, *children):
        return f"<w:{name} {nsdecls('w')}>{''.join(children)}</w:{name}>"

    box = tag("drawing", tag("txbxContent", tag("p", run("In a box."))))
    marks = [tag("r", f'<w:footnoteReference w:id="{number}"/>') for number in (1, 2)]
    body = tag(
        "p", run("Oak 4"), marks[0], tag("r", box, tag("Fallback", box)), tag("del", marks[1])
    )
    notes = [f'<w:footnote w:id="{n}">{tag("p", run(f"Note {n}."))}</w:footnote>' for n in (1, 2)]
    parts = {"word/document.xml": part("body", body), "word/footnotes.xml": part("notes", *notes)}
    [found] = read(save("a.docx", zipped(parts)))
    assert [sentence.text for sentence in sentences(found)] == ["Oak 4", "In a box.", "Note 1."]


@pytest.mark.parametrize(
    ("middle", "shown"),
    [
        (run("m", '<w:rFonts w:ascii="Symbol"/>'), "µ"),
        (run("\uf0a3\uf06d", '<w:rFonts w:ascii="Symbol"/>'), "≤µ"),
        (run("m", '<w:rStyle w:val="Greek"/>'), "µ"),
        (
            tag("r", '<w:sym w:font="Symbol" w:char="F03C"/><w:sym w:font="Symbol" w:char="57"/>'),
            "<Ω",
        ),
        (run("m", '<w:rFonts w:ascii="Segoe UI Symbol"/>'), "m"),
    ],
)
def test_the_symbol_font_is_read_as_it_is_shown(sentences_of, middle, shown):
    assert sentences_of(tag("p", run("Take 5 "), middle, run("g."))) == [f"Take 5 {shown}g."]


def test_only_ticked_terms_are_stated(sentences_of):
    def box(state):
        return tag("r", tag("fldChar", tag("ffData", tag("checkBox", state))))

    on, off = '<w:default w:val="1"/>', '<w:default w:val="1"/><w:checked w:val="0"/>'
    body = tag("p", box(on), run("Gas is paid.")) + tag("p", box(off), run("Pets may stay. All."))
    body += tag("p", run("Heat: "), control(run("☐")), run(" Coal "), run("☒"), run(" Oil"))
    body += tag(
        "p", run("Subletting is allowed "), tag("r", '<w:sym w:font="Wingdings" w:char="F0A8"/>')
    )
    assert sentences_of(body) == ["Gas is paid.", "Heat: Oil"]


def test_clauses_have_the_numbers_that_word_gives_them(sentences_of):
    def values(**stated):
        return "".join(f'<w:{name} w:val="{value}"/>' for name, value in stated.items())

    def clause(level, listed=90):
        return tag("p", tag("pPr", tag("numPr", values(ilvl=level, numId=listed))), run("So."))

    forms = [("upperRoman", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    levels = "".join(
        f'<w:lvl w:ilvl="{n}">{values(start=1, numFmt=form, lvlText=text)}</w:lvl>'
        for n, (form, text) in enumerate(forms)
    )
    restart = f'<w:lvlOverride w:ilvl="0">{values(startOverride=9)}</w:lvlOverride>'
    lists = f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{n}">{values(abstractNumId=90)}{more}</w:num>'
        for n, more in ((90, ""), (91, restart))
    )
    body = "".join(map(clause, [0, 1, 2, 2, 1, 0, 1])) + clause(0, 91) * 2 + clause(0, 0)
    for style in ("ListBullet", "ListNumber"):
        body += tag("p", tag("pPr", values(pStyle=style)), run("So."))
    end = b"</w:numbering>"
    found = sentences_of(body, lambda part: part.replace(end, lists.encode() + end))
    assert "|".join(found).replace("So.", "") == "I. |I.1 |(a) |(b) |I.2 |II. |II.1 |IX. |X. |||1. "
