"""Settings that choose the judge."""

import re

from pydantic import Field, JsonValue, PositiveInt

from dream.config.base import Section

DREAM, OPENAI = "dream", "openai:"
CLASS = r"^[^:]+:[\w.]+$"


def is_code_or_service(use: str) -> bool:
    """No model folder may name such a judge."""
    return use.startswith(OPENAI) or bool(re.match(CLASS, use))


class JudgeSettings(Section):
    use: str = Field(DREAM, min_length=1)
    """`dream`, a hub name or folder, `openai:MODEL`, or `module:Class`."""
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012 - pydantic copies it
    """The keywords that a class is called with."""
    supported: int | str | None = None
    """A checkpoint's output that means supported, by name or number; a T5's word or token id."""
    unsupported: int | str | None = None
    """A T5's word or token id for the opposite."""
    template: str | None = Field(None, pattern=r"\{passage\}")
    """A checkpoint's input, with `{passage}`, `{claim}` and `{eos}`. With no `{claim}`, the claim
    is the second text of a pair."""
    max_tokens: int | None = Field(None, ge=16)
    """The room for a claim and its passage. Default: 512, or 4,000 at an endpoint."""
    concurrency: PositiveInt = 4
    """The most calls that a worker has open at an endpoint."""
