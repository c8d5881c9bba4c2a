"""How a published checker wants its input, and that input as tokens."""

import re
from typing import Any, NamedTuple

from dream.judge import Case, Span

_FIELD = re.compile(r"(\{(?:passage|claim|eos)\})")
# No vocabulary's pieces average this many characters, so the rest is not worth tokenising.
_CHARACTERS_PER_TOKEN = 24


class Format(NamedTuple):
    # With no `{claim}`, the claim is the second text of a pair.
    template: str = "{passage}"
    # A classifier's output, or a T5's token.
    supported: int | str | None = None
    unsupported: int | str | None = None


_FACTCG = (
    "{passage}\n\nChoose your answer: based on the paragraph above can we conclude that "
    '"{claim}"?\n\nOPTIONS:\n- Yes\n- No\nI think the answer is '
)
_QUESTION = '{passage}\n\nDoes the text above show that "{claim}" is true? Answer yes or no.'
# By the family and a pattern in the model's name, as their authors run them. Flan-T5 itself is
# no checker, and is simply asked.
_KNOWN = {
    ("classifier", "minicheck"): Format("{passage}{eos}{claim}", 1),
    ("classifier", "factcg"): Format(_FACTCG, 1),
    ("tokens", "lettuce"): Format("Summarize the following text:\n{passage}\noutput:", 0),
    ("t5", "minicheck"): Format("predict: {passage}{eos}{claim}", 209, 3),
    ("t5", "^flan-t5-(small|base|large|x?xl)$"): Format(_QUESTION, "yes", "no"),
}


def known_format(family: str, name: str) -> Format:
    own = name.rstrip("/").rpartition("/")[2].lower()
    found = (
        each for (kind, word), each in _KNOWN.items() if kind == family and re.search(word, own)
    )
    return next(found, Format())


class Prompt(NamedTuple):
    inputs: dict[str, list[int]]
    # For each token: its characters in the claim, if it lies there.
    in_claim: list[Span | None]
    cut_at: int | None


def prompt_of(case: Case, template: str, tokenizer: Any, max_tokens: int) -> Prompt | ValueError:
    """Where the room runs out the passage is cut, and never the claim or the question."""
    claim = _as_text(case.claim, tokenizer)
    passage = _as_text(case.passage[: max_tokens * _CHARACTERS_PER_TOKEN], tokenizer)
    while True:
        fields = {"{passage}": passage, "{claim}": claim, "{eos}": tokenizer.eos_token or ""}
        text, starts = "", {}
        for part in _FIELD.split(template):
            starts[part] = len(text)
            text += fields.get(part, part)
        is_pair = "{claim}" not in starts
        inputs = tokenizer(text, claim if is_pair else None, verbose=False)
        if (excess := len(inputs["input_ids"]) - max_tokens) <= 0:
            break
        own = list(filter(None, _within(inputs, 0, starts["{passage}"], len(passage))))
        if excess >= len(own):
            return ValueError(f"the claim leaves no room for evidence in {max_tokens} tokens")
        passage = passage[: own[-excess][0]]
    in_claim = _within(inputs, int(is_pair), starts.get("{claim}", 0), len(claim))
    cut_at = len(passage) if len(passage) < len(case.passage) else None
    return Prompt(dict(inputs), in_claim, cut_at)


def _within(inputs: Any, side: int, at: int, length: int) -> list[Span | None]:
    encoding = inputs.encodings[0]
    spans = ((max(start - at, 0), min(end - at, length)) for start, end in encoding.offsets)
    return [
        (start, end) if own == side and start < end else None
        for own, (start, end) in zip(encoding.sequence_ids, spans, strict=True)
    ]


def _as_text(text: str, tokenizer: Any) -> str:
    """A user's "[SEP]" separates nothing. It loses a bracket, and all else keeps its place."""
    for token in tokenizer.all_special_tokens:
        text = text.replace(token, f" {token[1:]}")
    return text
