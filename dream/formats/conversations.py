"""Conversations as OpenAI, Anthropic, Google, LangChain and ShareGPT log them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from dream.formats.nested import parsed
from dream.formats.sentences import sentence_spans

CONVERSATION_NAMES = ("messages", "conversation", "conversations")
ASSISTANT, USER, SYSTEM, TOOL = "assistant", "user", "system", "tool"

_ROLES = {
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "bot", "chatbot", "agent"), ASSISTANT),
    **dict.fromkeys(("function_call", "tool_call", "reasoning"), ASSISTANT),
    **dict.fromkeys(("user", "human", "customer"), USER),
    **dict.fromkeys(("system", "developer"), SYSTEM),
    **dict.fromkeys(("tool", "function", "ipython", "observation", "function_call_output"), TOOL),
}
_SPEAKER_KEYS = ("role", "from", "speaker", "sender", "author", "type")
_CONTENT_KEYS = ("content", "parts", "value", "text", "message", "output", "refusal")
# Where a request, a response or a serialised object has its messages.
_WRAPPERS = (*CONVERSATION_NAMES, "choices", "candidates", "message", "kwargs", "data", "content")
_TEXT_PARTS = (None, "text", "input_text", "output_text", "refusal")


class Turn(NamedTuple):
    role: str
    # Text; from a tool, also a list or an object.
    content: Any


def conversation(cell: Any) -> list[Turn] | None:
    """The turns of a message, or of a list of them. None if the cell is something else."""
    value = parsed(cell)
    if not isinstance(value, dict) and (not isinstance(value, list) or _are_texts(value)):
        return None
    found = list(map(_turns, value if isinstance(value, list) else [value]))
    if 2 * sum(each is not None for each in found) <= len(found):
        return None
    return [turn for each in found for turn in each or ()]


def _are_texts(values: list[Any]) -> bool:
    return not values or isinstance(values[0], str)


def answer_in(turns: Sequence[Turn]) -> str:
    """Empty if the assistant's last turn only calls a tool, or if it has none."""
    return next((turn.content for turn in reversed(turns) if turn.role == ASSISTANT), "")


def before(turns: Sequence[Turn], answer: str) -> Sequence[Turn]:
    """What led to `answer`: all the turns, unless it is one of them."""
    said = (n for n, t in enumerate(turns) if t.role == ASSISTANT and t.content.strip() == answer)
    return turns[: max(said, default=len(turns))]


def question_in(cells: Iterable[Any], answer: str) -> str | None:
    """The user's last line before `answer`, in the first of `cells` that has one."""
    for turns in filter(None, map(conversation, cells)):
        if asked := [text for role, text in before(turns, answer) if role == USER]:
            return asked[-1].strip().rpartition("\n")[2].strip()
    return None


def told(turns: Sequence[Turn]) -> Iterator[Turn]:
    """What the assistant was given. The question that ends a user's turn states nothing."""
    for role, content in turns:
        if role == USER:
            earlier, gap, last = content.rstrip().rpartition("\n")
            kept = (last[a:b] for a, b, text in sentence_spans(last) if not text.endswith("?"))
            yield Turn(role, (earlier + gap + " ".join(kept)).rstrip())
        elif role != ASSISTANT:
            yield Turn(role, content)


def _turns(message: Any) -> list[Turn] | None:
    match message:
        case [str(speaker), str(text)]:
            message = {"role": speaker, "content": text}
        case _ if hasattr(message, "content"):
            message = vars(message)
    if not isinstance(message, dict):
        return None
    inner: Any = next((v for k in _WRAPPERS if isinstance(v := message.get(k), list | dict)), None)
    names = (str(message.get(key)).lower().removesuffix("message") for key in _SPEAKER_KEYS)
    if not (role := next(filter(None, map(_ROLES.get, names)), None)):
        has_choices = isinstance(inner, list) and message.keys() & {"choices", "candidates"}
        return conversation(inner[:1] if has_choices else inner)
    message = message | inner if isinstance(inner, dict) and "content" in inner else message
    if message.keys().isdisjoint((*_CONTENT_KEYS, "tool_calls", "call_id")):
        return None  # a record, such as a member of staff with a role
    content = next((message[key] for key in _CONTENT_KEYS if message.get(key)), "")
    parts = content if isinstance(content, list) else [content]
    results = [Turn(TOOL, _data(found)) for found in map(_result, parts) if found]
    own = _data(content) if role == TOOL and not results else text_of(parts)
    return results + [Turn(role, own)] * bool(own or role == ASSISTANT)


def text_of(parts: Sequence[Any]) -> str:
    """Without thinking, pictures and calls of tools."""
    texts = (
        part.get("text") or part.get("content") or part.get("refusal") if is_text(part) else part
        for part in parts
        if not (isinstance(part, dict) and part.get("thought"))
    )
    return "\n\n".join(text for text in texts if isinstance(text, str))


def is_text(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS


def _result(part: Any) -> Any:
    """What a tool returned, if this part of a message holds that."""
    match part:
        case {"type": "tool_result" | "tool-result" | "tool_call_response"}:
            return next(filter(None, map(part.get, ("content", "result", "output"))), None)
        case {"functionResponse": {"response": found}} | {"function_response": {"response": found}}:
            return found
    return None


def _data(content: Any) -> Any:
    is_parts = isinstance(content, list) and all(is_text(p) and "type" in p for p in content)
    return text_of(content) if is_parts else content
