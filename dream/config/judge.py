"""Settings that choose the judge, or a ladder of them."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, PositiveInt, model_validator

from dream.config.base import Section

DREAM, DREAM_WITH, OPENAI = "dream", "dream:", "openai:"
CLASS = r"^[^:]+:[\w.]+$"


def is_code_or_service(use: str) -> bool:
    """No model folder may name such a judge."""
    is_class = re.match(CLASS, use) and not use.startswith(DREAM_WITH)
    return use.startswith(OPENAI) or bool(is_class)


def rungs_in(use: Any) -> list[dict[str, Any]]:
    """What a value of `judge.use` says about each of its judges."""
    listed = use if isinstance(use, list | tuple) else [use]
    return [each if isinstance(each, dict) else {"use": each} for each in listed]


class Rung(Section):
    """One judge."""

    use: str = Field(min_length=1)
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


def _lone_name(value: Any) -> Any:
    is_lone = isinstance(value, list | tuple) and len(value) == 1 and isinstance(value[0], str)
    return value[0] if is_lone else value


class JudgeSettings(Rung):
    use: Annotated[Any, BeforeValidator(_lone_name)] = DREAM
    """`dream`, `dream:MODEL`, a hub name or folder, `openai:MODEL`, or `module:Class`. A list is a
    ladder, in which `{use: NAME, ...}` gives one judge its own values of the next six settings."""
    doubt_below: float = Field(0.75, ge=0, le=1)
    """A row goes up a ladder if its confidence is below this, and with 1 whatever it is."""

    @property
    def rungs(self) -> list[Rung]:
        shared = self.model_dump(exclude={"use", "doubt_below"})
        return [Rung.model_validate(shared | own) for own in rungs_in(self.use)]

    @property
    def has_dream(self) -> bool:
        """Whether `verifier.model` is among the judges."""
        return any(rung.use == DREAM for rung in self.rungs)

    @model_validator(mode="after")
    def _names_judges(self) -> Self:
        if not self.rungs:
            raise ValueError("name at least one judge")
        return self
