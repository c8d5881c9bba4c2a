"""Joins the assets and the data into one page that can load nothing and run nothing else."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from string import Template
from typing import Any

from dream.report.story import Story

_STYLES = ("page.css", "claim.css")
_SCRIPTS = ("elements.js", "overview.js", "graph.js", "corrections.js", "claim.js", "main.js")


def render(
    stories: Sequence[Story],
    *,
    title: str,
    key: str,
    selection: str,
    models: Mapping[str, str],
    trained_parts: Sequence[str] = (),
    evidence_column: str | None = None,
    overview: Mapping[str, Any] | None = None,
) -> bytes:
    """`selection` says which claims these are. Pages with the same `key` share corrections."""
    named = ", ".join(f"{name} ({revision[:8]})" for name, revision in models.items())
    data = {
        "key": key,
        "run": overview,
        "selection": selection,
        "claims": stories,
        "evidence_column": evidence_column,
        "colophon": f"Made by dream {version('dream')}. Models: {named or 'none'}. "
        f"Parts of the verifier that dream trained: {', '.join(trained_parts) or 'none'}.",
    }
    style, script = _joined(_STYLES), _joined(_SCRIPTS)
    page = Template(_joined(["page.html"])).substitute(
        policy=f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; "
        f"script-src '{_digest(script)}'; base-uri 'none'; form-action 'none'",
        title=html.escape(title),
        style=style,
        script=script,
        # Only "<" can end a script element, and in JSON it stands only inside strings.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode(errors="replace")


def _joined(assets: Sequence[str]) -> str:
    folder = files("dream.report") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in assets)


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
