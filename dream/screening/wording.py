"""Takes out of a sentence what chatbots put around a claim, and tells when nothing is left.

A sentence that is wrongly let through would pass unchecked, so each rule asks for words that are
about the conversation or its sources, and not about the world.
"""

import re

from dream.text.words import content_words


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_NUMBERS = r"(?: ?#?\d{1,3}(?:(?:,? and|,| &|-) ?(?:passage )?\d{1,3})*\b(?![.,]\d|%))"
_GIVEN = r"(?:provided|given|above|retrieved|available|supplied|attached|cited|shared)"
_PASSAGE = r"(?:(?:passage|excerpt|snippet|search result)s?\b(?! of )|chunk(?= \d))"
_DOCUMENT = (
    r"(?:(?:source|document|doc|text|article|reference|material|record|result)s?"
    r"|context|information|info|data|documentation|knowledge base|content)\b"
)
_SOURCE = (
    r"(?:(?:the|this|these|those|that|your|my|our|its|their|both|all(?: three| the)?) )?"
    rf"(?:(?:{_GIVEN}|following|first|second|third|other|structured|JSON) ){{0,3}}"
    rf"(?:{_PASSAGE}|{_DOCUMENT}){_NUMBERS}?"
    rf"(?: (?:that )?(?:{_GIVEN}|you(?:'ve| have)? (?:provided|shared|gave me)|I (?:have"
    r"|found))\b)?"
    rf"(?: (?:in|from) (?:the )?(?:{_GIVEN} )?(?:{_PASSAGE}|{_DOCUMENT}){_NUMBERS}?)?"
)
# "The document does not mention a fee" may be the very claim to check, so this asks for more.
_OWN_SOURCE = (
    rf"\b(?:(?:the|this|these|those|my|your|{_GIVEN}) {_PASSAGE}|passages? \d|knowledge base"
    r"|(?:the|my|your) (?:context(?! of| window| menu)|sources(?! of)|documentation)\b"
    rf"|{_GIVEN} (?:\w+ )?{_DOCUMENT}|{_DOCUMENT} (?:{_GIVEN}|you|I)\b|source \d)"
)
_SAYS = (
    r"(?:state|say|mention|note|indicate|suggest|explain|show|report|confirm|specif(?:y|ie)|add"
    r"|highlight|describe|emphasi[sz]e|point|tell)s?(?: out| us)?"
)
_SAID = r"(?:stated|mentioned|noted|described|shown|explained|indicated|outlined|specified|listed)"
_ACCORDING = rf"(?:according to|based (?:\w+ly )?on|as per|per|going by|(?:as )?{_SAID} (?:in|by))"

_MARKUP = [
    (re.compile(r"!?\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)"), r"[[\1]]"),
    (re.compile(r"\[\[(?!\d+\])([^\[\]]{1,200})\]\]"), r"\1"),
    (_pattern(r"<sup>[\d\[\], ]+</sup>|</?(?:b|i|u|em|strong|p|li|ul|ol|br|code) ?/?>"), " "),
    (re.compile(r"\*{2,3}|`+|(?<!\w)__|__(?!\w)"), ""),
    (re.compile(r"(?<![\w*])([*_])(?=\S)([^*_]{1,200})(?<=\S)\1(?!\w)"), r"\2"),
    (re.compile("[\U0001f300-\U0001faff\u2600-\u27bf\ufe0f\u200d]"), " "),
    (_pattern(r"^\s*(?:(?:#{1,6}|>|[-*+•‣◦▪–]|\(?\d{1,2}[.)]|\([a-z]\)|step \d+[:.]) +)+"), ""),
]
_CITATION = _pattern(
    r" ?(?:\[\[?\^?\d{1,3}(?: ?[,;:–-] ?\d{1,3}){0,20}\]+"
    r"(?:,(?= ?\[))?|【[^】]{0,80}】|(?<=[.,])[⁰¹²³⁴-⁹]+"
    r"|\[(?:(?:source|doc|document|passage|ref|cite|citation|chunk|context)s?(?![a-z])|\^)[^\]]{0,80}\]"
    r"|\[[\w ./-]{1,80}\.(?:pdf|md|txt|docx?|html?)\b[^\]]{0,20}\]"
    rf"|\((?:(?:see|from|in|cf\.|{_ACCORDING}) )?(?:the )?"
    rf"(?:{_PASSAGE}|(?:source|doc|document|ref|reference|context)s?\.?(?::"
    rf"|{_NUMBERS}))[^()]{{0,80}}\))"
)
_ATTRIBUTION = [
    (
        _pattern(
            rf"(^|[:;] |\bbut )(?:{_ACCORDING}|from|in) (?:{_SOURCE}|what I (?:can see|found"
            r"|read))[,:] ?"
        ),
        r"\1",
    ),
    (_pattern(rf"(^|[:;] )as {_SOURCE} {_SAYS}, "), r"\1"),
    (
        _pattern(
            rf"(^|[:;] |\b(?:and|but|while) ){_SOURCE} (?:\w+ly |also |further )?{_SAYS}(?: that"
            r"|:) "
        ),
        r"\1",
    ),
    (_pattern(rf"^(?:the )?(?:{_PASSAGE}|{_DOCUMENT}){_NUMBERS}(?: (?:also )?says|:) "), ""),
    (_pattern(rf", {_ACCORDING} {_SOURCE}(?:,|(?=[.!:;]?$))"), ""),
    (_pattern(rf" (?:according to|as {_SAID} in) {_SOURCE}(?=[.!:;]?$)"), ""),
    (_pattern(rf" (?:based on|according to) (?:the|these) (?:{_GIVEN} )?{_PASSAGE}(?! \d)"), ""),
    (_pattern(rf",? ?\b{_ACCORDING} (?:the )?(?:{_PASSAGE}|source|document){_NUMBERS},?"), ""),
]
_OPENER = _pattern(
    r"(?:(?:sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|alright|well|great|so|also"
    r"|(?:hello|hi|hey)(?: there)?|(?:that's a |what a )?(?:great|good|excellent) question"
    r"|however|additionally|furthermore|moreover|overall|therefore|thus|finally|lastly|in addition"
    r"|in (?:summary|short|conclusion|brief)|to (?:sum up|summari[sz]e|answer your question)"
    r"|(?:un)?fortunately|(?:I'm |I am )?(?:so |very )?sorry|I apologi[sz]e|for (?:example"
    r"|instance)"
    r"|thanks?(?: you)?(?: for (?:asking|your \w+|reaching out|waiting))?|as an AI[\w ]{0,20}"
    r"|(?:I'd be |I'm |I am )?(?:happy|glad) to help|good news)(?:[,!:]| ?[—–]| -) ?(?:but )?"
    r"|(?:(?:short |final )?answer|summary|note|tl;dr): "
    r"|(?:here(?:'s| is| are)|let me) [^:]{1,80}: "
    r"|it can be (?:inferred|concluded|said) that |given this context, "
    r"|(?:please )?(?:note|keep in mind|be aware) that |I'm afraid (?:that )?"
    r"|I (?:can (?:confirm|tell you|see)|found|believe|think) that "
    r"|it(?:'s| is) (?:also )?(?:important to note|worth (?:noting|mentioning)) that "
    r"|it (?:appears|seems|looks like)(?: that)? (?!to |like ))(?=\S)"
)

_NOT = r"(?:n't| not|not| unable to| not able to)"
_EMPTY = _pattern(
    # Offers, wishes and greetings.
    r"^(?:(?:I |we )?(?:really |do )?hope (?:this|that|it|you|the above|I)\b|let me (?:\w+ ){0,2}?"
    r"(?:explain|check|help|look|see|break|walk|clarify|summari)"
    r"|let's (?:\w+ ){0,2}?(?:look|see|dive|break|start|go)|(?:happy|glad) to (?:help|assist"
    r"|explain)"
    r"|(?:that|this|your question)(?:'s| is) (?:outside|beyond) (?:of )?(?:the scope|my|what I)"
    r"|(?:just |please )?let (?:me|us) know|(?:please )?(?:feel free|(?:don't|do not) hesitate)"
    r"|(?:would|do) you (?:like|want|need|have)\b.*\?|(?:is there )?anything else|(?:shall|can"
    r"|may) I\b.*\?"
    r"|thanks?\b(?! to\b)|(?:I'd|I would|I'm|I am|I'll|I will)(?: be)?(?: more than)? (?:happy|glad"
    r"|here)"
    r"|I can (?:also |\w+ly )?(?:help|answer|assist|explain|look|check|walk)|have a \w+ "
    r"(?:day|week)"
    r"|(?:I'm |I am )?(?:so |very )?sorry\b|(?:I|we) (?:apologi[sz]e|understand|appreciate)"
    r"|good luck"
    r"|(?:hello|hi|hey|dear|good (?:morning|afternoon|evening))(?:,? \w+)?\W*$|(?:best"
    r"|kind) regards"
    r"|(?:if|should) you (?:have|need|want|would like|'d like|can|could|require)\b.*\b(?:let (?:me"
    r"|us) know|feel free"
    r"|hesitate|just ask|reach out|I can|I'd|I'll|I'm|I would|I will|I am)\b)"
    # Refusals.
    rf"|^(?:I(?:'m| am| was| do| did| can| could| have| would| ca| wo)?(?:{_NOT}| no)|unable to"
    r"|cannot)"
    r"(?: \w+ly)?(?: be)?(?: able to)? (?:find|answer|say|tell|determine|provide|confirm|help"
    r"|assist|see"
    r"|access|know|give|verify|locate|sure|certain|aware|share|offer \w+ advice|have (?:\w+ ){0,3}?"
    r"(?:info|detail|data|access|answer|context)"
    r"|information)"
    r"|^(?:there(?:'s| is| are)(?:n't| not| no| insufficient)|not|insufficient|no) (?:\w+ ){0,2}?"
    r"(?:information|context|details)"
    r"(?: \w+)? (?:to (?:answer|say|determine|tell)|(?:was |is )?(?:available|provided|given"
    r"|found)\W*$)"
    r"|^it(?:'s| is) (?:not possible|impossible|difficult|hard|unclear) to (?:say|determine|answer"
    r"|tell)"
    # Lead-ins.
    r"|^(?:here(?:'s| is| are)|below (?:is|are))\b(?:[^:]*:|[^:]*\b(?:summary|overview|answer|steps"
    r"|options"
    r"|list|breakdown|found|details|information)\b[^:]*)$"
    r"|^(?:sources?|references?|citations?):"
)
_NEGATED = _pattern(r"n't\b|\b(?:not|no|cannot|unable)\b")
_NOT_TOLD = _pattern(
    r"(?:n't|\b(?:not|no|none of|nothing|neither|cannot|unable to|lacks?|fails? to|insufficient))"
    r"(?: [\w']+){0,4}? (?:mention|provide|contain|include|specif[yi]|stated?\b|says?\b|address"
    r"|cover"
    r"|discuss|information|answer|detail|describe|explain|indicate|found|give|list|clear|determine"
    r"|available)"
)
_REFERRAL = _pattern(
    r"^(?:for (?:more|further|additional)[\w -]{0,40}, )?(?:please|I(?:'d| would)? (?:recommend"
    r"|suggest)"
    r"(?: that you| you)?|you (?:may|might) (?:want|wish) to) (?:consult|contact|check|refer|reach"
    r"|ask|provide|clarify|try)"
)
_CHAT_WORDS = frozenset(
    """
    absolutely additional again alright always another answer answers anything anytime ask asked
    asking assist assistance bet certainly cheers clarification clarify clear clears course day
    definitely detail details else enjoy excellent explain fantastic further give glad good got
    great happy hear hello help helpful helped helps here hey hi hope hopefully info information
    interesting just know let like ll look looking luck lot m much need now ok okay patience please
    pleasure problem query question questions quick re reach reaching ready really right something
    sure take tell thank thanks thing things today understand useful ve want welcome wonderful
    worries
    """.split()  # noqa: SIM905
)
_CHATTING = _pattern(
    r"\b(?:I|me|my|you|your|question|hope\w*|help(?:s|ed)?)\b|!|^(?:ok|sure|cert|of c|no prob)"
)
_CLAUSES = _pattern(
    r"(?:,? but|[;,] however,?|;|, (?:al)?though|, so| ?[—–](?!\d)| -) (?:that )?|—"
)
_SPECIFIC = re.compile(r"\d|@|www\.|https?:")
_ASIDE_WORDS = _pattern(
    r"\b(?:in|under|within|of) \d+ (?:words|sentences)|\d+ (?:\w+ )?(?:steps|options|ways|tips"
    r"|points|reasons)"
)


def without_markup(text: str) -> str:
    """Without Markdown, emoji and citation marks."""
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return re.sub(r" (?=[.,;:!?](?: |$))", "", " ".join(_CITATION.sub("", text).split()))


def asserted(sentence: str) -> str:
    """What a sentence without markup says about the world: perhaps nothing."""
    if not _says_nothing(whole := _without_framing(sentence), sentence):
        clauses = _CLAUSES.split(whole)
        if len(clauses) == 1 or not _says_nothing(clauses[-1], clauses[-1]):
            return whole
    kept = [
        clause
        for typed in _CLAUSES.split(_without_openers(sentence))
        if not _says_nothing(clause := _without_framing(typed), typed)
    ]
    return _capitalised("; ".join(kept), sentence)


def _without_openers(text: str) -> str:
    while opener := _OPENER.match(text):
        text = text[opener.end() :]
    return text


def _without_framing(sentence: str) -> str:
    text = _without_openers(sentence)
    for pattern, replacement in _ATTRIBUTION:
        text = _without_openers(pattern.sub(replacement, text).strip())
    return _capitalised(text, sentence)


def _capitalised(text: str, typed: str) -> str:
    """If `text` lost the start of what was `typed`. A name such as "iPhone" stays as it is."""
    is_word = text.partition(" ")[0].islower()
    return text[0].upper() + text[1:] if is_word and not typed.startswith(text[:9]) else text


def _says_nothing(text: str, typed: str) -> bool:
    """`text` is `typed` without its framing."""
    if not any(map(str.isalnum, text)):
        return True
    is_specific = bool(_SPECIFIC.search(_ASIDE_WORDS.sub("", text)))
    if _EMPTY.match(text):
        # "I hope you enjoy the 20% discount" holds a claim. "I can't find the 2024 fee" does not.
        return not is_specific or bool(_NEGATED.search(text)) or text.endswith((":", "?"))
    if _NOT_TOLD.search(text) and re.search(_OWN_SOURCE, text, re.IGNORECASE):
        return True
    if is_specific:
        return False
    is_chat = _CHAT_WORDS.issuperset(content_words(text)) and _CHATTING.search(typed)
    return bool(is_chat or _REFERRAL.match(text))
