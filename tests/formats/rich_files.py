"""Small PDFs and dumps of a wiki, and what is read from a file."""

import bz2
from html import escape

from dream.config.inputs import DocumentSettings
from dream.formats.corpus import corpus_parts
from dream.formats.fever import sentences


def documents(source, **settings):
    parts = corpus_parts(str(source), DocumentSettings(**settings))
    return [found for part in parts for found in part.read()]


def texts(document):
    return [sentence.text for sentence in sentences(document)]


def at(y, *lines, x=50, size=11, font="Roman"):
    """PDF operators that set lines downward from the height `y`."""
    shown = " T* ".join(line if line.endswith("Tj") else f"({line}) Tj" for line in lines)
    return f"BT /{font} {size} Tf {size + 3} TL {x} {y} Td {shown} ET "


SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q " + at(30, "2")


def superscript(before, raised, after):
    return f"({before}) Tj /Roman 7 Tf 4 Ts ({raised}) Tj /Roman 11 Tf 0 Ts ({after}) Tj"


def pdf(*pages, fields=""):
    fonts = "".join(
        f"/{name}<</Type/Font/Subtype/Type1/BaseFont/Times-{name}>>" for name in ("Roman", "Bold")
    )
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{fields}]>>>>"]
    objects += [f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for content in pages:
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            f"/Annots[{fields}]/Resources<</Font<<{fonts}>>>>>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    size = len(objects) + 1
    body, table = "%PDF-1.4\n", f"xref\n0 {size}\n0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{text}\nendobj\n"
    return f"{body}{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"


def wiki_dump(pages, pages_a_stream=None):
    """As XML, or packed in several streams. A title with a colon is no article's."""
    head = "<mediawiki><siteinfo><base>https://wiki.example/wiki/Main_Page</base></siteinfo>\n"
    xml = [
        f"<page><title>{escape(title)}</title><ns>{10 * (':' in title)}</ns>"
        f"<revision><text>{escape(text)}</text></revision></page>\n"
        for title, text in pages.items()
    ]
    step = pages_a_stream or len(xml)
    streams = [
        head,
        *("".join(xml[n : n + step]) for n in range(0, len(xml), step)),
        "</mediawiki>\n",
    ]
    return b"".join(bz2.compress(s.encode()) if pages_a_stream else s.encode() for s in streams)
