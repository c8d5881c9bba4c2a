import io

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from dream.formats.fever import sentences
from tests.formats.test_corpus import read


def tag(name, *children):
    return f"<w:{name}>{''.join(children)}</w:{name}>"


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def control(content, properties=""):
    return tag("sdt", tag("sdtPr", properties), tag("sdtContent", content))


def table(*cells):
    return tag("tbl", tag("tblPr"), tag("tblGrid"), tag("tr", *cells))


def cell(text):
    return tag("tc", tag("p", run(text)))


@pytest.fixture
def sentences_of(save):
    def read_body(content):
        document, stream = docx.Document(), io.BytesIO()
        document.element.body[:0] = parse_xml(f"<w:body {nsdecls('w')}>{content}</w:body>")[:]
        document.save(stream)
        [found] = read(save("a.docx", stream.getvalue()))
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
    ],
    ids=range(9),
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
