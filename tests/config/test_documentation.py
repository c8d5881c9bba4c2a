"""docs/settings.md lists every setting. `python -m tests.config.test_documentation` rewrites it."""

import json
from pathlib import Path

from pydantic import BaseModel

from dream.config import Settings
from dream.config.training import LoopSettings

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
REFERENCE = "\n## `data`\n"


def code(value):
    return f"`{value if isinstance(value, str) and value else json.dumps(value)}`"


def rows(section, prefix=""):
    values = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        assert field.description, f"{type(section).__name__}.{name} has no docstring"
        value, meaning = getattr(section, name), " ".join(field.description.split())
        if isinstance(value, LoopSettings):
            changed = value.model_dump(exclude_defaults=True).items()
            default = ", ".join(f"`{key}={json.dumps(setting)}`" for key, setting in changed)
        elif isinstance(value, BaseModel):
            yield f"- **`{prefix}{name}`**: {meaning}"
            yield from rows(value, f"{prefix}{name}.")
            continue
        else:
            default = "" if value is None else code(values[name])
        yield f"- **`{prefix}{name}`**{default and f' ({default})'}: {meaning}"


def page():
    sections = {f"`{name}`": section for name, section in Settings()}
    sections["Each model under `train`"] = LoopSettings()
    lists = ["\n".join([f"\n## {title}\n", *rows(section)]) for title, section in sections.items()]
    return PAGE.read_text().partition(REFERENCE)[0] + "\n".join(lists) + "\n"


def test_the_page_matches_the_code():
    assert PAGE.read_text() == page()


if __name__ == "__main__":
    PAGE.write_text(page())
