"""Removes from a tree what a reader does not see, sees struck out, or knows for navigation.

Controls and icons are replaced by what they show.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from dream.formats.prose.marks import BOXES

_UNSHOWN = ".sr-only, .visually-hidden, .screen-reader-text"
_NEVER_TEXT = f"""
    script, style, template, noscript, svg, iframe, select, datalist, textarea, title, rt, rp,
    annotation, annotation-xml, nav, [role=navigation], [role=menu], [role=menubar],
    dialog:not([open]), del, s, strike, .line-through, .dropdown-menu, header label,
    [aria-haspopup] + label, {_UNSHOWN}
"""
_MAY_BE_FURNITURE = """
    aside, footer, button, header > *, [role=banner] > *, [class*=lang i], [id*=lang i],
    [class*=dropdown], [class*=menu],
    :is(ul, ol, div, details):has(> a[hreflang], > a[lang], > li > a[hreflang], > li > a[lang])
"""
_CONTROLS = """
    :is(input, select, [aria-checked]):not([role=button], [aria-haspopup], [id*=toggle], header *)
"""
_ICONS = f"img[alt], svg, :is(i, span):empty, [role=img], [class*=material-], {_UNSHOWN}"
_ICON = (
    r"(?:green |red |.*\b(?:fa|bi|icon|glyphicon)-)?(?:{})(?:[ -]?mark)?"
    r"(?:[ -](?:icon|circle|lg|solid).*| [a-z]+-.*)?"
)
_TICK, _CROSS = (
    re.compile(_ICON.format(n), re.I) for n in ("check|tick|done", "x|times|cross|close")
)
_ANSWER = re.compile(r"yes|no|(?:not |un)?(?:included|available|supported|allowed)|\W", re.I)
# The last two are what the common style sheets call it.
_HIDDEN = "[hidden]:not([hidden=until-found]), [class=hidden], [class=d-none]"
_DECLARATION = re.compile(r"(?<![\w-])(display|visibility|text-decoration)(?:-line)?\s*:([^;]*)")
_DEAD_VALUE = re.compile(r"^(?:display\s*none|visibility\s*(?:hidden|collapse))|line-through")
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_BRACE = re.compile(r"([{}])")
# What is hidden under these names is one click away.
_FOLDED = re.compile(r"accordion|collaps|panel|answer|faq|\btabs?(?:\b|_)", re.IGNORECASE)
_OPENS_TEXT = re.compile(r"aria-expanded|aria-controls|accordion|collaps|faq", re.IGNORECASE)
_OPENS_A_MENU = re.compile(r"menu|nav|search|haspopup", re.IGNORECASE)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6", "summary", "dt", "th")


def prune(tree: LexborHTMLParser) -> None:
    for node in list(_dead_by_style(tree)):
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)
    for node in tree.css(_CONTROLS):
        if value := _value(node):
            node.insert_before(f" {value} ")
    for node in tree.css(_ICONS):
        if meaning := _meaning(node):
            node.replace_with(f" {meaning} ")
    for node in tree.css(_NEVER_TEXT):
        node.decompose(recursive=False)
    has_content = tree.css_first("main, article") is not None
    for node in tree.css(_MAY_BE_FURNITURE):
        if _is_furniture(node, has_content):
            node.decompose(recursive=False)


def _value(control: LexborNode) -> str | None:
    stated = control.attributes
    kind = (stated.get("type") or "text").lower()
    if kind in ("checkbox", "radio") or "aria-checked" in stated:
        around = control.parent.attrs.sget("class") if control.parent else ""
        is_ticked = "checked" in stated or stated.get("aria-checked") == "true"
        # Pages also use boxes to fold text away.
        return None if re.search(r"accordion|collaps|\btab\b", around) else BOXES[is_ticked]
    if control.tag == "select":
        is_menu = re.search("lang|locale|sort", str(stated), re.IGNORECASE)
        return None if is_menu else ", ".join(o.text() for o in control.css("option[selected]"))
    return stated.get("value") if kind in ("text", "number", "date", "time", "email") else None


def _meaning(icon: LexborNode) -> str | None:
    """Any icon's, if it is all that a cell holds. Among words, only a sign's or an answer's."""
    stated, own = icon.attributes, icon.text().strip()
    label = (stated.get("alt") or stated.get("aria-label") or stated.get("title") or own).strip()
    cell = next((n for n in islice(_ancestors(icon), 4) if n.tag in ("td", "th", "dd")), None)
    if not cell or cell.text().strip() != own:
        return label if label != own and _ANSWER.fullmatch(label) else None
    name = label or (stated.get("class") or "")[:200]
    return "yes" if _TICK.fullmatch(name) else "no" if _CROSS.fullmatch(name) else label


def _dead_by_style(tree: LexborHTMLParser) -> Iterator[LexborNode]:
    """Of the page's own rules the last one counts, and a `style` attribute over them all."""
    styles: dict[LexborNode, dict[str, str]] = {n: {"display": "none"} for n in tree.css(_HIDDEN)}
    for sheet in tree.css("style:not([media=print])"):
        for selector, declarations in _rules(sheet.text()):
            if declared := _DECLARATION.findall(declarations.lower()):
                with suppress(SelectolaxError):
                    for node in tree.css(selector):
                        styles.setdefault(node, {}).update(declared)
    for node in tree.css("[style]"):
        styles.setdefault(node, {}).update(_DECLARATION.findall(node.attrs.sget("style").lower()))
    controls = tree.css("[aria-controls]") if styles else []
    controlled = {name for node in controls for name in node.attrs.sget("aria-controls").split()}
    for node, style in styles.items():
        dead = {name for name, value in style.items() if _DEAD_VALUE.search(name + value)}
        if "text-decoration" in dead or (dead and not _is_folded(node, controlled)):
            yield node


def _rules(sheet: str) -> Iterator[tuple[str, str]]:
    """Those that hold on any screen: not the ones inside `@media`."""
    depth, selector = 0, ""
    pieces = _BRACE.split(_CSS_COMMENT.sub("", sheet))
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{" and not depth:
            selector = text.rpartition(";")[2].strip()
        elif brace == "}" and depth == 1 and selector[:1] not in "@" and "::" not in selector:
            yield selector, text
        depth = max(0, depth + (1 if brace == "{" else -1))


def _is_folded(node: LexborNode, controlled: set[str]) -> bool:
    names = f"{node.attrs.sget('class')} {node.attrs.sget('role')}"
    return node.id in controlled or bool(_FOLDED.search(names))


def _is_furniture(node: LexborNode, page_has_content: bool) -> bool:
    text, around = node.text().strip(), {outer.tag for outer in _ancestors(node)}
    if node.tag == "button":
        about = f"{node.attributes} {text}"
        opens_text = _OPENS_TEXT.search(about) and not _OPENS_A_MENU.search(about)
        in_a_sentence = "p" in around and node.prev and node.prev.text().strip()
        return not (opens_text or in_a_sentence or text.endswith("?") or around & {*_HEADINGS})
    is_links = 2 * sum(len(link.text().strip()) for link in node.css("a")) > len(
        " ".join(text.split())
    )
    if node.tag not in ("aside", "footer"):
        is_box = node.tag in ("div", "ul", "ol", "p", "details", "section") and not node.css_first(
            "h1, table"
        )
        return is_links and is_box
    if is_links:
        return True
    if node.tag == "footer":
        return not around & {"article", "blockquote", "figure"}
    return page_has_content and not around & {"main", "article"}


def _ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    while node and (node := node.parent):
        yield node
