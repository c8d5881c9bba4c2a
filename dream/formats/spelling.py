"""One spelling for text that looks the same."""

import re
import unicodedata

# Terminal colour codes, and the control characters that are not white space.
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


def visible_text(text: str) -> str:
    """`text` with composed accents and without the characters that a reader cannot see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return _CONTROL.sub(lambda found: " " if len(found[0]) == 1 else "", text)
