"""Settings that name stages of the user's own."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue

from dream.config.base import Section
from dream.config.judge import CLASS


class NamedStage(Section):
    use: str = Field(pattern=CLASS)
    """`module:Class`, or `file.py:Class`."""
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012 - pydantic copies it
    """The keywords that the class is called with."""


def _spelt_out(value: Any) -> Any:
    """A bare `module:Class` will do for a stage with no arguments, and one stage for a list."""
    listed = value if isinstance(value, list | tuple) else [value] * (value is not None)
    return [{"use": each} if isinstance(each, str) else each for each in listed]


NamedStages = Annotated[tuple[NamedStage, ...], BeforeValidator(_spelt_out)]


class PipelineSettings(Section):
    stages: NamedStages = ()
    """Stages of your own, each `module:Class` or `{use: module:Class, arguments: {...}}`. One with
    a built-in's name replaces it, and the others run last."""
