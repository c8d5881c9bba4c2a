"""An article's wikitext as HTML.

A dump does not expand templates. Those that put words into a sentence on the English Wikipedia are
spelled out here, an infobox becomes rows after the article, and the others are left out.
"""

import calendar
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
    r"<!--.*?(?:-->|\Z)|__[A-Z]+__|<(?:ref|references)\b[^<>]*/>"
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
_UNPARSED = re.compile(r"</?(?:li|center|small|span|div|font|p|br)\b[^<>]*>|\{\{[^{}]*\}\}")
_VERBATIM = ("nowiki", "math", "chem", "ce", "syntaxhighlight", "source", "pre")
_KEPT_TAGS = frozenset(
    "blockquote br caption dd del div dt li ol p s span strike sub sup table td th tr ul".split()  # noqa: SIM905
)
_KEPT_ATTRIBUTES = ("rowspan", "colspan", "style")

# Each `{n}` is the template's unnamed argument of that number.
_TEMPLATES = {
    **dict.fromkeys(("nowrap", "nobr", "small", "big", "em", "var", "mvar", "math", "abbr"), "{0}"),
    **dict.fromkeys(
        ("sic", "flag", "flagcountry", "nihongo", "ill", "nts", "sc", "as written"), "{0}"
    ),
    **dict.fromkeys(("plainlist", "plain list", "flatlist", "marriage", "url", "keypress"), "{0}"),
    **dict.fromkeys(("quote", "blockquote", "cquote"), "<blockquote>{0}</blockquote>"),
    **dict.fromkeys(("lang", "transl", "transliteration", "langx", "sort"), "{last}"),
    **dict.fromkeys(("ubl", "unbulleted list", "hlist"), "{list}"),
    **dict.fromkeys(("snd", "spnd", "sndash", "spaced ndash"), " – "),
    **dict.fromkeys(("c.", "circa"), "c. {0}"),
    **dict.fromkeys(("us$", "usd"), "US${0}"),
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
    "yes": "Yes",
    "no": "No",
    "uss": "USS {0}",
    "hms": "HMS {0}",
    "ship": "{0} {1}",
}
_DATE = re.compile(r"(?:birth|death|start|end|film)[ -]date(?: and age)?|bda|dts|date|as of")
_RANGE_WORDS = ("-", "–", "to", "and", "or", "by", "x", "×", "to(-)", "+/-")


def read_wikitext(text: str) -> list[Block]:
    text = _QUOTES.sub("", _END_MATTER.sub("", _NOT_TEXT.sub("", text)))
    writer = _Writer()
    try:
        html = writer.html(mwparserfromhell.parse(text, skip_style_tags=True), 0)
    except (mwparserfromhell.parser.ParserError, RecursionError) as error:
        raise Unusable(f"its wikitext cannot be parsed ({error})") from error
    if writer.facts:
        html += f"<h2>Infobox</h2><table>{''.join(writer.facts)}</table>"
    # A blank line ends a paragraph, and any line's end ends a list's item.
    html = re.sub(r"(<(li|dd|dt)>[^\n]*)\n", r"\1</\2>", html)
    html = re.sub(r"\n\s*\n", "<hr>", html)
    return blocks_of(_LEFT_OVER.sub("", html).replace(" ()", ""))


def page_title(link: str) -> str:
    """As MediaWiki files it."""
    title = " ".join(unescape(link).partition("#")[0].replace("_", " ").split()).lstrip(":")
    return title[:1].upper() + title[1:]


class _Writer:
    def __init__(self) -> None:
        self.facts: list[str] = []

    def html(self, code: Any, depth: int) -> str:
        if code is None or depth > MAX_NESTING // 2:
            return ""
        return "".join([self._node(node, depth + 1) for node in code.nodes])

    def _node(self, node: Any, depth: int) -> str:
        match node:
            case nodes.Text():
                return escape(_UNPARSED.sub(" ", node.value), quote=False)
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
        name = str(node.tag).strip().lower()
        if name in _VERBATIM:
            return escape(str(node.contents or ""))
        inside = self.html(node.contents, depth)
        if name not in _KEPT_TAGS:
            return inside
        if name == "td" and node.wiki_markup == "|" and inside.startswith("+"):
            return f"<caption>{inside[1:]}</caption>"
        attributes = "".join(
            f' {key}="{escape(str(attribute.value))}"'
            for attribute in node.attributes
            if (key := str(attribute.name).strip().lower()) in _KEPT_ATTRIBUTES
        )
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
            return ""
        values = [self.html(p.value, depth).strip() for p in node.params if not p.showkey]
        named = {str(p.name).strip(): p.value for p in node.params if p.showkey}
        values = values or [self.html(named.get("1") or named.get("text"), depth)]
        if shape:
            lists = {"last": values[-1], "list": ", ".join(values), "joined": "".join(values)}
            return shape.format(*values, "", **lists)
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
