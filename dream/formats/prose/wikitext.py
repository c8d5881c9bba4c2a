"""An article's wikitext as HTML.

A dump does not expand templates. Those that put words into a sentence on the English Wikipedia are
spelled out here, an infobox becomes rows after the article, and notes and notices are left out. Any
other may stand for words, so its sentence is left out with it.
"""

import calendar
import itertools
import re
from html import escape, unescape
from typing import Any

import mwparserfromhell
from mwparserfromhell import nodes

from dream.formats.files import MAX_NESTING
from dream.formats.prose.blocks import Block, Unusable
from dream.formats.prose.tree import LINK, blocks_of

# References are much of an article, and it is parsed twice as fast without them.
_NOT_TEXT = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?:ref|references)\b[^<>]*/>"
    r"|__(?:(?:NO|FORCE)?TOC|(?:NO)?(?:INDEX|NEWSECTIONLINK)|NO(?:EDITSECTION|GALLERY|GLOBAL)"
    r"|DISAMBIG|HIDDENCAT|STATICREDIRECT|EXPECTED_UNCONNECTED_PAGE)__"
    r"|<(ref|references|gallery|timeline|imagemap|score|graph|mapframe|includeonly)\b[^<>]*>"
    r"(?:[^<]++|<(?!/?\1\b))*+</\1\s*>|</?ref\b[^<>]*>",
    re.DOTALL | re.IGNORECASE,
)
_QUOTES = re.compile(r"'''''|'''|''")
_END_MATTER = re.compile(
    r"^== *(?:references|notes|footnotes|citations|sources|bibliography|further reading|see also"
    r"|external links|notes and references|works cited) *==.*?(?=^==[^=]|\Z)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_NOT_SHOWN_LINK = re.compile(r"(?i:file|image|media|category) *:|[a-z]{2,3}(?:-[a-z]+)*:\S")
_PICTURE = re.compile(r".*\.(?:jpe?g|png|svg|gif|tiff?|webp|ogg|webm)\s*$", re.IGNORECASE)
_NOT_A_FACT = re.compile(r"image|logo|caption|alt\b|map|size|width|signature|style|colou?r|module")
# What is left where a pronunciation or the like was.
_LEFT_OVER = re.compile(r"(?<=\()[ ,;:]+|[ ,;]++(?=\))| (?=[,;.](?:\s|\Z))")
# The parser takes quadratic time over tags that are left open, so it sees only their numbers.
_TAG = re.compile(
    r"<(nowiki|math|chem|ce|syntaxhighlight|source|pre)\b[^<>]*+(?<!/)>((?:[^<]++|<(?!/?\1\b))*+)"
    r"</\1\s*>|<(/?)([a-z]\w*+)((?:[\s/][^<>]*+)?)>|<",
    re.IGNORECASE,
)
_TAG_NUMBER = re.compile("\ue001(\\d+)\ue002")
_BRACKET = re.compile(r"\{[{|]|\[\[|\[(?=\w*:?//)|[|}]\}|\]\]?")
_MOST_OPEN = 50
# Stands for a template that cannot be rendered. It can open a sentence.
_UNKNOWN = "X\ue000"
# Where its sentence can do without it: in brackets, after the last stop, and on a line of its own.
_UNKNOWN_ASIDE = re.compile(
    rf"(?<=[(;])[^();]{{0,99}}{_UNKNOWN}[^();]{{0,99}}(?=(?:;[^()]{{0,300}})?\))"
    rf"|(?<=[.!?])(?:(?:{_UNKNOWN})++(?!\S)|(?: ?{_UNKNOWN})++$)"
    rf"|^(?: *+{_UNKNOWN})++ *+$(?!\n[a-z])",
    re.MULTILINE,
)
# These show no words of the sentence: notes, notices, pronunciations, flags and anchors.
_SILENT = re.compile(
    r"(?:cit|sfn|harv|efn|ref|note|ipa|audio|pronunc|respell|flag ?icon|anchor|use |clarif|verif).*"
    r"|.*(?:needed|inline|citation|verification|source|\?)|r|rp|cn|fact|dubious|dead link|update"
    r"|when|who|whom|by whom|which|where|why|how|vague|clear|-|shy|wbr|zwsp|!!|defaultsort:.*"
)
# A template in a table's cell may supply the bar that ends the cell's attributes.
_CELL_ATTRIBUTES = re.compile(
    r"""((?:^[|!]|\|\||!!)(?: *+[\w-]++ *= *(?:"[^"\n]*+"|[\w%#]++))++ *)(?=\{\{)""", re.M
)
_EMPTY_ROW = re.compile(r"^\|-.*\n\s*+(?=\|[-}])", re.MULTILINE)
_HTML_TAG = re.compile(
    r"[biuq]|abbr|big|center|cite|code|em|font|h[1-6r]|ins|kbd|mark|nowiki|poem|small|strong|tt|var"
    r"|section|\w*include\w*"
)
_KEPT_TAGS = frozenset(
    "blockquote br caption dd del div dt li ol p s span strike sub sup table td th tr ul".split()  # noqa: SIM905
)
_KEPT_ATTRIBUTE = re.compile(r"""\b(?:rowspan|colspan|style) *= *(?:"[^"<>]*"|'[^'<>]*'|\w+)""")

_CURRENCIES = "AUD BRL CAD CHF CNY DKK EUR GBP HKD INR JPY KRW MXN NOK NZD PLN RUB SEK SGD ZAR"
# Each `{n}` is the template's unnamed argument of that number.
_TEMPLATES = {
    **dict.fromkeys(("nowrap", "nobr", "small", "big", "em", "var", "mvar", "math", "abbr"), "{0}"),
    **dict.fromkeys(("flag", "flagcountry", "nihongo", "ill", "nts", "sc", "as written"), "{0}"),
    **dict.fromkeys(("plainlist", "plain list", "flatlist", "marriage", "url", "keypress"), "{0}"),
    **dict.fromkeys(("quote", "blockquote", "cquote"), "<blockquote>{0}</blockquote>"),
    **dict.fromkeys(("lang", "transl", "transliteration", "langx", "sort"), "{last}"),
    **dict.fromkeys(("ubl", "unbulleted list", "hlist"), "{list}"),
    **dict.fromkeys(("snd", "spnd", "sndash", "spaced ndash"), " – "),
    **dict.fromkeys(("c.", "circa"), "c. {0}"),
    **dict.fromkeys(("us$", "usd", "us dollar"), "US${0}"),
    **{sign.lower(): f"{sign}{{0}}" for sign in ("£", "€", "¥", "₹", "A$", "CA$", "NZ$", "HK$")},
    **{code.lower(): f"{code} {{0}}" for code in _CURRENCIES.split()},
    **dict.fromkeys(("minus", "−"), "−{0}"),
    **dict.fromkeys(("pm", "±", "plusminus"), "±{0}"),
    **dict.fromkeys(("yes", "y", "ya", "tick", "yes2"), "{or_yes}"),
    **dict.fromkeys(("no", "n", "na", "cross", "no2"), "{or_no}"),
    **{word: word.capitalize() for word in ("won", "nominated", "pending", "partial", "unknown")},
    "n/a": "N/A",
    "tooltip": "{0}",
    "nom": "Nominated",
    "currency": "{0} {1}",
    "sic": "{joined}",
    "euro": "€{0}",
    "times": "×",
    "ndash": "–",
    "mdash": "—",
    "nbsp": " ",
    "'": "'",
    "'s": "'s",
    "=": "=",
    "!": "|",
    "sup": "<sup>{0}</sup>",
    "sub": "<sub>{0}</sub>",
    "e": "×10<sup>{0}</sup>",
    "chem": "{joined}",
    "chem2": "{0}",
    "sortname": "{0} {1}",
    "uss": "USS {0}",
    "hms": "HMS {0}",
    "ship": "{0} {1}",
}
_DATE = re.compile(r"(?:birth|death|start|end|film)[ -]date(?: and age)?|bda|dts|date|as of")
_RANGE_WORDS = ("-", "–", "to", "and", "or", "by", "x", "×", "to(-)", "+/-")


def read_wikitext(text: str) -> list[Block]:
    tags: list[str] = []

    def numbered(tag: re.Match[str]) -> str:
        tags.append(_tag_html(tag))
        return f"\ue001{len(tags) - 1}\ue002"

    text = _END_MATTER.sub("", _NOT_TEXT.sub("", text.replace("\ue001", "")))
    text = _QUOTES.sub("", _TAG.sub(numbered, text))
    text = _CELL_ATTRIBUTES.sub(r"\1|", _EMPTY_ROW.sub("", text))
    steps = (1 if mark[0] in "[{" else -1 for mark in _BRACKET.findall(text))
    if max(itertools.accumulate(steps, lambda a, b: max(0, a + b), initial=0)) > _MOST_OPEN:
        raise Unusable(f"over {_MOST_OPEN} of its brackets are left open")
    writer = _Writer(tags)
    try:
        html = writer.html(mwparserfromhell.parse(text, skip_style_tags=True), 0)
    except (mwparserfromhell.parser.ParserError, RecursionError) as error:
        raise Unusable(f"its wikitext cannot be parsed ({error})") from error
    if writer.facts:
        html += f"<h2>Infobox</h2><table>{''.join(writer.facts)}</table>"
    html = _UNKNOWN_ASIDE.sub("", html) if _UNKNOWN in html else html
    # A blank line ends a paragraph, and any line's end ends a list's item.
    html = re.sub(r"(<(li|dd|dt)>[^\n]*)\n", r"\1</\2>", html)
    html = re.sub(r"\n\s*\n", "<hr>", html)
    blocks = blocks_of(_LEFT_OVER.sub("", html).replace(" ()", ""))
    return [block for block in map(_known_only, blocks) if block.text]


def _known_only(block: Block) -> Block:
    if _UNKNOWN not in block.text:
        return block
    if block.kind == "row":  # The other cells still hold, unless the row has lost its subject.
        subject, *cells = block.text.split("; ")
        block = block._replace(text="; ".join([subject, *(c for c in cells if _UNKNOWN not in c)]))
    kept = (sentence for sentence in block.sentences() if _UNKNOWN not in sentence)
    return block._replace(text="\u2028".join(kept))


def _tag_html(tag: re.Match[str]) -> str:
    _, verbatim, end, name, attributes = tag.groups("")
    if name.lower() in _KEPT_TAGS:
        return f"<{end}{name} {' '.join(_KEPT_ATTRIBUTE.findall(attributes))}>".replace(" >", ">")
    return "" if _HTML_TAG.fullmatch(name.lower()) else escape(verbatim if tag[1] else tag[0])


def page_title(link: str) -> str:
    """As MediaWiki files it."""
    title = " ".join(unescape(link).partition("#")[0].replace("_", " ").split()).lstrip(":")
    return title[:1].upper() + title[1:]


class _Writer:
    def __init__(self, tags: list[str]) -> None:
        self._tags = tags
        self.facts: list[str] = []

    def html(self, code: Any, depth: int) -> str:
        if code is None or depth > MAX_NESTING // 2:
            return ""
        return "".join([self._node(node, depth + 1) for node in code.nodes])

    def _node(self, node: Any, depth: int) -> str:
        match node:
            case nodes.Text():
                return _TAG_NUMBER.sub(lambda n: self._tags[int(n[1])], escape(node.value, False))
            case nodes.Wikilink():
                target = str(node.title).strip()
                if _NOT_SHOWN_LINK.match(target) or (":" in target and _PICTURE.match(target)):
                    return ""
                words = self.html(node.text or node.title, depth).lstrip(":")
                return f'<a {LINK}="{escape(page_title(target))}">{words}</a>'
            case nodes.Template():
                return self._template(node, depth)
            case nodes.Tag():
                return self._tag(node, depth)
            case nodes.Heading():
                return f"<h{node.level}>{self.html(node.title, depth)}</h{node.level}>"
            case nodes.ExternalLink():
                return self.html(node.title if node.brackets else node.url, depth)
            case nodes.HTMLEntity():
                return str(node)
        return ""

    def _tag(self, node: Any, depth: int) -> str:
        """Of wikitext's own markup: lists and tables."""
        name, inside = str(node.tag), self.html(node.contents, depth)
        if name == "th" and _UNKNOWN in inside:
            inside = ""
        if name == "td" and node.wiki_markup == "|" and inside.startswith("+"):
            return f"<caption>{inside[1:]}</caption>"
        attributes = " ".join(["", *_KEPT_ATTRIBUTE.findall("".join(map(str, node.attributes)))])
        return f"<{name}>" if node.self_closing else f"<{name}{attributes}>{inside}</{name}>"

    def _template(self, node: Any, depth: int) -> str:
        name = " ".join(str(node.name).replace("_", " ").lower().split())
        if name.startswith("infobox"):
            for parameter in node.params:
                key = str(parameter.name).strip().replace("_", " ")
                is_fact = parameter.showkey and not _NOT_A_FACT.search(key.lower())
                value = self.html(parameter.value, depth).strip() if is_fact else ""
                if re.search(r"\w", value) and not _PICTURE.match(value):
                    value = re.sub(r"\s*<br>\s*", ", ", value)
                    self.facts.append(f"<tr><th>{escape(key.capitalize())}<td>{value}\n</tr>")
            return ""
        if name.startswith("formatnum:"):
            return escape(name.partition(":")[2])
        shape = _TEMPLATES.get("lang" if name.startswith("lang-") else name)
        is_computed = name in ("convert", "cvt", "val", "frac", "sfrac") or _DATE.fullmatch(name)
        if not (shape or is_computed):
            if re.fullmatch("[A-Z]{3}", code := str(node.name).strip()) and not node.params:
                return code  # a country's
            return "" if _SILENT.fullmatch(name) else _UNKNOWN
        named = {str(p.name).strip(): p.value for p in node.params}
        numbered = [value for key, value in named.items() if key.isdecimal()]
        values = [self.html(value, depth).strip() for value in numbered or [named.get("text")]]
        if named and not any(values) and (not shape or "{0}" in shape):
            return _UNKNOWN
        if shape:
            lists = {"last": values[-1], "list": ", ".join(values), "joined": "".join(values)}
            answers = {"or_yes": values[0] or "Yes", "or_no": values[0] or "No"}
            return shape.format(*values, "", **lists, **answers)
        if name == "val":
            power, unit = (self.html(named.get(a) or named.get(b), depth) for a, b in _VAL_PARTS)
            return f"{values[0]}{power and f'×10<sup>{power}</sup>'} {unit}".rstrip()
        if name.endswith("frac"):
            *whole, above, below = values if len(values) > 1 else ("1", *values)
            return " ".join(["", *whole, f"{above}/{below}"])
        if name in ("convert", "cvt"):
            return _quantity(values)
        opening = "" if name != "as of" else "as of " if "lc" in named else "As of "
        return opening + _date(values)


_VAL_PARTS = (("e", "e"), ("u", "ul"))


def _quantity(values: list[str]) -> str:
    """The figure as it was entered, without its conversion: `38 km`, `5 to 9 C`, `6 ft 2 in`."""
    end = 1
    while end + 1 < len(values) and values[end] in _RANGE_WORDS:
        end += 2
    has_second_unit = len(values) > end + 2 and values[end + 1].replace(".", "").isdigit()
    return " ".join(values[: end + (3 if has_second_unit else 1)]).replace("(-)", "")


def _date(values: list[str]) -> str:
    year, month, day = (*values, "", "")[:3]
    if month.isdecimal() and 1 <= int(month[:3]) <= 12:
        month = calendar.month_name[int(month[:3])]
    return " ".join(filter(None, (day.lstrip("0"), month, year)))
