"""Signs that stand for words: boxes to tick, and the characters of symbol fonts."""

import re

UNTICKED, TICKED = "☐", "☒"
BOXES = (UNTICKED, TICKED, "☑")
# What a sign means that is alone in a table's cell.
ANSWERS = dict.fromkeys("☐✗✘❌✖✕", "no") | dict.fromkeys("☒☑✓✔✅", "yes")

_BOX = re.compile("([☐☒☑])\ufe0f?")
_TYPED_BOX = re.compile(r"^([ \t]*(?:[-*+] )?)\[([ xX])\](?= )", re.MULTILINE)
_WHOLE_SENTENCES = re.compile(r".*[.!] ", re.DOTALL)
_GREEK = "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼"
_SIGNS = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑"
# By each character's code in the font.
_FONTS = {
    "symbol": dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅" + _GREEK, 0x20))
    | dict(enumerate(_SIGNS, 0xA0)),
    "wingdings": dict(zip(b"opqr\xa8x\xfd\xfe\xfb\xfc\xa7l", "☐☐☐☐☐☒☒☒✗✓••", strict=True)),
    "wingdings2": dict(zip(b"\xa3*QRSTOP", "☐☐☒☒☒☒✗✓", strict=True)),
}
_FONT_NAME = re.compile(r"(?:\w{6}\+)?(symbol|wingdings2?)(?:mt|-\w+)?")


def shown(text: str, font: str) -> str:
    """In the font Symbol an `m` is a `µ`. Such codes may also be moved up by 0xF000."""
    if not (name := font and _FONT_NAME.fullmatch(font.lower().replace(" ", ""))):
        return text
    codes = (ord(character) - 0xF000 * ("\uf000" < character < "\uf100") for character in text)
    return "".join(_FONTS[name[1]].get(code, " ") if code < 256 else chr(code) for code in codes)


def typed_boxes(text: str) -> str:
    return _TYPED_BOX.sub(lambda box: box[1] + BOXES[box[2] != " "], text)


def ticked_only(text: str, line_break: str) -> str:
    """Without the boxes, and without the words of those that are not ticked.

    Marking them is not enough: models take "Not ticked: Pets are allowed" for support.
    """
    if not _BOX.search(text):
        return text
    return "".join(map(_ticked_in_line, re.split(f"({line_break})", text)))


def _ticked_in_line(line: str) -> str:
    lead, *rest = _BOX.split(line)
    boxes, labels = rest[::2], rest[1::2]
    if not boxes:
        return line
    if not labels[-1].strip(" .;\n"):  # each box follows its words
        lead, labels = "", [lead, *labels[:-1]]
    kept = [label for box, label in zip(boxes, labels, strict=True) if box != UNTICKED]
    if not kept:
        return whole[0] if (whole := _WHOLE_SENTENCES.match(lead)) else ""
    return lead + ", ".join(label.strip(" ;,\n") for label in kept).replace(".,", ".")
