"""Tells English from other languages, by script and by function words."""

import re

from dream.text import STOP_WORDS

_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"
_LATIN_ADDITIONAL = range(0x1E00, 0x1F00)

# Forms of "to be" and "to have". A sentence needs only one of them to give its language away.
_FOREIGN_VERBS = frozenset(
    """
    adalah avait bir był była byl byla är é è er es est está están estaba este était été fue fueron
    foi furono hat hatte heeft ist jest je là liegt merupakan oli ont são sind sono sont sunt tiene
    werd wird wurde wurden zijn
    """.split()  # noqa: SIM905
)
_FOREIGN_WORDS = _FOREIGN_VERBS | frozenset(
    """
    à af al als att au auf aus aux av avec bei che como con của da dan dans dari das de degli dei
    del della dem den der des di die dos du e een ein eine einem einen einer el em en et ett för
    für gli het il im în ja la las le les los mit na não nel nella nicht niet och og på par para
    pas por pour que qui się su sur um uma un una und une và van ve von voor w y yang z zu
    """.split()  # noqa: SIM905
)
# Other languages have these too, so they say nothing.
_SHARED = frozenset(
    "a all also am an as at be do for had her i in is me no of on s so to was".split()
)  # noqa: SIM905
_ENGLISH_WORDS = STOP_WORDS - _SHARED


def is_english(text: str) -> bool:
    """False only on good evidence, since an English claim may well be full of foreign names."""
    words = _WORD.findall(text)
    if not words:
        return False
    # Capitalised words may belong to names, so only the others count.
    common = [word for word in words if word.islower()]
    english = sum(word in _ENGLISH_WORDS for word in common) + (words[0].lower() in _ENGLISH_WORDS)
    shared = sum(word in _SHARED for word in common)
    if not text.isascii() and not english and shared < 2:
        letters = "".join(words)
        if sum(map(_is_not_latin, letters)) > len(letters) / 3 and not shared:
            return False
    # A function word before a capital is often part of a name: Rio de Janeiro, Vincent van Gogh.
    foreign = sum(
        1.0 if word in _FOREIGN_VERBS or not following[0].isupper() else 0.5
        for word, following in zip(words, [*words[1:], "."], strict=True)
        if word in _FOREIGN_WORDS
    )
    has_verb = any(word in _FOREIGN_VERBS for word in common)
    return foreign < (1 if has_verb else 1.5) + 2 * english + shared / 2


def _is_not_latin(letter: str) -> bool:
    return letter > _LAST_LATIN and ord(letter) not in _LATIN_ADDITIONAL
