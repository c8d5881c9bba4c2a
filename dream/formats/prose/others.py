"""The kinds that a library reads nearly whole: reStructuredText, slides, e-mail and subtitles."""

import email
import email.policy
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from html import escape, unescape
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from dream.formats.prose.blocks import Block, Prose, Unusable, titled
from dream.formats.prose.marks import shown
from dream.formats.prose.markup import read_plain
from dream.formats.prose.tree import AT, blocks_of
from dream.formats.spelling import visible_text

# No file or address that a document names is opened.
_RST: dict[str, Any] = {"file_insertion_enabled": False, "raw_enabled": False, "report_level": 2}
_RST |= {"halt_level": 5, "syntax_highlight": "none", "_disable_config": True}
_RST |= {"doctitle_xform": False, "initial_header_level": 1, "line_length_limit": 10**6}
_RST |= {"docinfo_xform": False, "trim_footnote_reference_space": True, "warning_stream": False}
_RST_FAULT = re.compile(
    r'<aside class="system-message".*?</aside>|<span class="label">.*?\]</span></span>', re.DOTALL
)
_NOT_SHOWN = "*/p:cNvPr[@hidden=1] | */*/p:ph[@type='sldNum' or @type='ftr' or @type='dt']"
_SPHINX_ROLE = re.compile(r":(?!su[bp]|math:)[\w:-]{1,40}:`[~!]?([^`<]+?)(?: <[^`>]*>)?`")
_DIRECTIVE = re.compile(r"^( *)\.\. ([\w:-]+)::(.*)((?:\n +:[\w-]+:(?: .*)?)*)", re.MULTILINE)
_QUOTED = re.compile(r"^(?:> ?)+", re.MULTILINE)
_STYLING = re.compile(r"<(?!v[ .])/?\w[^<>]*>|\{\\[^{}]*\}")
_SPEAKER = re.compile(
    r"<v(?:\.[\w.-]+)? ([^>]+)>|^(?:- ?|>> ?)?(?:\[([A-Z][\w .'-]{0,30})\]:?|"
    r"([A-Z][\w.'-]*(?: [A-Z\d][\w.'-]*){0,3}):) |^(?:- ?(?=[A-Z])|>> ?)",
    re.MULTILINE,
)


def read_rst(text: str) -> Prose:
    from docutils.core import publish_parts
    from docutils.parsers.rst.languages.en import directives

    def known(found: re.Match[str]) -> str:
        """Sphinx's own directives, such as `deprecated`, hold text like any other."""
        if found[2] in directives:
            return found[0]
        if found[2] in ("toctree", "index", "todo"):
            return f"{found[1]}.. comment"
        return f"{found[1]}.. container::\n\n{found[1]}   {found[2]}{found[3]}"

    text = _DIRECTIVE.sub(known, _SPHINX_ROLE.sub(r"\1", text))
    page = publish_parts(text, writer="html5", settings_overrides=_RST)["body"]
    faults = (LexborHTMLParser(fault).css_first("pre") for fault in _RST_FAULT.findall(page))
    unread = [f"its markup is not understood at {pre.text()[:60]!r}" for pre in faults if pre]
    return titled(blocks_of(_RST_FAULT.sub("", page)))._replace(unread=unread)


def read_slides(data: bytes) -> Prose:
    """A slide counts as a page. Hidden slides and the speaker's notes are not shown."""
    import pptx

    deck, html = pptx.Presentation(io.BytesIO(data)), []
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") not in ("0", "false"):
            html += [f"<div {AT}={number}>", *_shapes(slide.shapes, slide.shapes.title), "</div>"]
    return Prose(None, blocks_of("".join(html)), has_pages=True)


def _shapes(shapes: Any, title: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda each: (each != title, each.top or 0, each.left or 0)):
        if shape.element.xpath(_NOT_SHOWN):
            continue
        yield from _shapes(getattr(shape, "shapes", ()), None)
        if shape.has_text_frame:
            yield ("<h2>{}</h2>" if shape == title else "{}").format(_frame(shape.text_frame))
        elif getattr(shape, "has_table", False):
            yield "<table role=table data-dream-header=likely>"
            for row in shape.table.rows:
                yield "<tr>"
                for cell in (cell for cell in row.cells if not cell.is_spanned):
                    yield f"<td rowspan={cell.span_height} colspan={cell.span_width}>"
                    yield _frame(cell.text_frame)
            yield "</table>"
        elif getattr(shape, "has_chart", False):
            with suppress(NotImplementedError, ValueError):  # a kind that the library lacks
                yield from map("<p>{}</p>".format, map(escape, _points(shape.chart)))


def _points(chart: Any) -> Iterator[str]:
    for plot in chart.plots:
        for series in plot.series:
            values = zip(plot.categories, series.values, strict=False)
            yield from (f"{label}; {series.name}: {n:.15g}" for label, n in values if n is not None)


def _frame(frame: Any) -> str:
    html = ""
    for part in frame._txBody.xpath("a:p | a:p/a:r | a:p/a:br | a:p/a:fld"):
        rise = float((part.xpath("*/@baseline") or ["0"])[0].rstrip("%"))
        is_struck = part.xpath("*/@strike[. != 'noStrike']")
        tag = "s" if is_struck else "sup" if rise > 0 else "sub" if rise else "span"
        font = "".join(part.xpath("*/*[local-name() = 'latin']/@typeface"))
        run = f"<{tag}>{escape(shown(part.findtext('{*}t') or '', font))}</{tag}>"
        html += {"p": "</p><p>", "br": " "}.get(part.tag.rpartition("}")[2], run)
    return f"{html}</p>"


def read_mail(data: bytes) -> Prose:
    message = email.message_from_bytes(data, policy=email.policy.default)
    if not (message["from"] or message["subject"]):
        raise Unusable("it is not an e-mail")
    about = [f"{name}: {message[name]}" for name in ("From", "To", "Cc", "Date") if message[name]]
    blocks = [Block("row", "; ".join(about))] if about else []
    if body := message.get_body(("html", "plain")):
        text = body.get_content().replace("\r\n", "\n")
        is_html = body.get_content_subtype() == "html"
        blocks += blocks_of(text) if is_html else read_plain(_QUOTED.sub("", text)).blocks
    names = [part.get_filename() or "a message" for part in message.walk() if part.is_attachment()]
    unread = [f"its attachment {name!r} is not read; save it as a file" for name in names]
    return Prose(str(message["subject"] or ""), blocks, unread=unread)


def read_subtitles(text: str) -> Prose:
    """Sentences run on from one caption to the next, and each is led by its speaker."""
    import webvtt

    text = "\n".join(map(str.strip, text.strip().split("\n")))
    try:
        captions = webvtt.from_buffer(io.StringIO(text), "vtt" if text[:6] == "WEBVTT" else "srt")
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise Unusable(f"it is not readable as subtitles ({error})") from error
    # Captions that roll upward repeat a line.
    lines = (_STYLING.sub("", line).strip() for cue in captions.captions for line in cue.lines)
    spoken = "\n".join(line for line, _ in itertools.groupby(filter(None, lines)))
    turns = _SPEAKER.split(spoken)
    names = ["", *("".join(filter(None, turns[at : at + 3])) for at in range(1, len(turns), 4))]
    blocks = []
    for name, said in itertools.groupby(zip(names, turns[::4], strict=True), lambda turn: turn[0]):
        words = visible_text(unescape(" ".join(words for _, words in said)))
        blocks.append(Block("paragraph", words, lead=name and f"{unescape(name)}: "))
    return Prose(None, blocks)
