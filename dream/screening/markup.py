"""Takes Markdown and citation marks out of a sentence, and says what the marks cited."""

import re

from dream.text.ticks import with_ticks_as_words

_PASSAGE = (
    r"(?:passage|excerpt|snippet|search result|chunk|source|document|doc|reference|ref|context)s?"
)
_NUMBERS = rf"#?\d{{1,3}}(?:(?:,? and |[,;] ?| ?& ?|[-–])(?:{_PASSAGE} )?\d{{1,3}})*\b(?![.,]\d|%)"
_FILE = r"[\w./-]{1,80}\.(?:pdf|md|txt|docx?|html?|csv|xlsx|pptx|json)\b"
_CITATION = re.compile(
    rf" ?(?:\[\[?\^?(?P<numbers>{_NUMBERS})\]+(?:\([^()\s]*\))?(?:,(?= ?\[))?"
    r"|【(?P<tool>[^】]{0,80})】|<sup>(?P<raised>[\d\[\], ]+)</sup>|(?<=[.,])(?P<small>[⁰¹²³⁴-⁹]+)"
    r"|[\[(](?:(?:see|from|in|cf\.|per|according to|based on|as \w+ in) )?(?:the )?"
    rf"(?:(?:{_PASSAGE}|cite|citation)(?:\.?[ _]?(?P<numbered>{_NUMBERS})[^()\[\]]{{0,80}}"
    rf"|: ?(?P<named>(?:[^()\[\]]|\[[^\]]{{0,160}}\](?:\([^()]*\))?){{1,160}}))"
    rf"|(?P<file>{_FILE}(?:[,;] {_FILE})*)[^()\[\]]{{0,20}})[\])](?!\())",
    re.IGNORECASE,
)
# In running text: "according to passage 2", "faq.pdf says".
_IN_PROSE = re.compile(
    rf"(?i)\b(?:the )?{_PASSAGE} (?!\d{{3}})(?P<numbered>{_NUMBERS})"
    rf"|(?:(?<=according to )|(?<=stated in ))(?P<file>{_FILE})"
)
# A title may have an "and" of its own.
_BETWEEN_NAMES = re.compile(
    r"(?i)[,;] *+(?!(?:p|pp|pages?|sections?)\b)|(?<=[\d\]]) and | and (?=\S+\.[a-z])"
)
_NUMBERED = re.compile(rf"(?i)^(?:{_PASSAGE} )?\[?(\d+)\]?$")
_MARKUP = [
    (re.compile(r"!?\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)"), r"\1"),
    (re.compile(r"(?i)</?(?:b|i|u|em|strong|p|li|ul|ol|br|code|answer) ?/?>"), " "),
    (re.compile(r"\*{2,3}|`+|(?<!\w)__|__(?!\w)"), ""),
    (re.compile(r"(?<![\w*])([*_])(?=\S)([^*_]{1,200})(?<=\S)\1(?!\w)"), r"\2"),
    (
        re.compile(
            r"(?i)^\s*(?:(?:#{1,6}|>|[-*+•‣◦▪–]|\(?\d{1,2}[.)]|\([a-z]\)"
            r"|(?:step|question|tip) \d+[:.]) +)+"
        ),
        "",
    ),
]
# Stars are a rating.
_EMOJI = re.compile("[\U0001f300-\U0001faff\u2600-\u2604\u2607-\u27bf\ufe0f\u200d]")
_PLAIN_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_LONGEST_RANGE = 20


def without_markup(text: str) -> str:
    text = _IN_PROSE.sub(
        lambda m: "the passage" if m.start() else "The passage", without_citations(text)
    )
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    text = _EMOJI.sub(" ", with_ticks_as_words(text))
    return re.sub(r" (?=[.,;:!?](?: |$))| \(\)", "", " ".join(text.split()))


def without_citations(text: str, *, keep_places: bool = False) -> str:
    return _CITATION.sub(lambda mark: " " * len(mark[0]) * keep_places, text)


def citations(text: str) -> list[str]:
    """Each number or name that `text` cites, once. What stands in backticks is code."""
    text, found = re.sub("`[^`]*`", "", text), list[str]()
    for mark in (*_CITATION.finditer(text), *_IN_PROSE.finditer(without_citations(text))):
        kind, cited = next(
            (kind, cited) for kind, cited in mark.groupdict().items() if cited is not None
        )
        if kind in ("named", "file"):
            found += (_NUMBERED.sub(r"\1", name) for name in _BETWEEN_NAMES.split(cited))
        elif kind == "tool":  # 【4:0†faq.pdf】 counts messages, and so names no passage by number
            number, _, name = cited.partition("†")
            found += [name] if "." in name else [number] * number.isdigit()
        else:
            found += _numbers(cited.translate(_PLAIN_DIGITS))
    return list(dict.fromkeys(filter(None, map(str.strip, found))))


def _numbers(text: str) -> list[str]:
    ranges = ((int(a), int(b or a)) for a, b in re.findall(r"(\d+)(?:[-–](\d+))?", text))
    return [str(n) for a, b in ranges for n in range(a, min(max(a, b), a + _LONGEST_RANGE) + 1)]
