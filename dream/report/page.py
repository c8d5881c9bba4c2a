"""Joins the assets and the data into one page that can load nothing and run nothing else."""

import base64
import hashlib
import json
import random
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dream.labels import NO_CLAIM
from dream.report.contents import Contents
from dream.report.story import NODE_KEYS, Story, telling_stance

_STYLES = ("page", "overview", "list", "claim", "graph", "print")
# Modules, each after those that it imports. Joined they are one module, so their names must differ.
_SCRIPTS = (
    *("elements", "charts", "overview", "corrections", "files", "filters", "graph", "review"),
    *("evidence", "reason", "claim", "wholes", "list", "keys", "print", "main"),
)
_IMPORT = re.compile(r'^import [^;]+ from "\./\w+\.js";\n', re.MULTILINE)

# Twice what calibration needs.
_LARGEST_OWN_SAMPLE = 100


def render(
    contents: Contents,
    *,
    title: str,
    key: str,
    selection: str,
    models: Mapping[str, str],
    trained_parts: Sequence[str] = (),
    overview: Mapping[str, Any] | None = None,
) -> bytes:
    """`selection` says which claims these are. Pages with the same `key` share corrections."""
    data = contents.data() | {"key": key, "run": overview, "selection": selection}
    data["claims"] = list(map(_packed, _with_sample(contents.stories)))
    templates = Environment(
        loader=PackageLoader("dream.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["digest"] = _digest
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html").render(
        title=title,
        version=version("dream"),
        models=models,
        trained_parts=trained_parts,
        style=_joined(_STYLES, "css"),
        script=_IMPORT.sub("", _joined(_SCRIPTS, "js")),
        # A user's stage may write NaN, which a browser's JSON lacks.
        data=json.loads(json.dumps(data, default=str), parse_constant=lambda _: None),
    )
    return page.encode(errors="replace")


def _packed(story: Story) -> Story:
    """Without the texts that `elements.js` and `graph.js` can find elsewhere in the page."""
    evidence = []
    for sentence in story["evidence"]:
        sentence = sentence | {"stance": telling_stance(story, sentence)}
        names = ("at", "stance", "conflicts", "neighbour") if "at" in sentence else sentence
        evidence.append({n: sentence[n] for n in names if sentence[n] or n == "line"})
        evidence[-1]["read"] = sentence["read"]
    if graph := story["graph"]:
        for side in ("claim", "evidence"):
            nodes = [[node[key] for key in NODE_KEYS] for node in graph[side]["nodes"]]
            graph = graph | {side: graph[side] | {"nodes": nodes}}
    return story | {"evidence": evidence, "graph": graph}


def _with_sample(stories: Sequence[Story]) -> list[Story]:
    """`draw` is a random order. A page that holds every claim takes its sample from the front."""
    draws = random.Random(0).sample(range(len(stories)), len(stories))
    has_sample = any(story.get("sampled") for story in stories)
    size = 0 if has_sample else min(_LARGEST_OWN_SAMPLE, len(stories) / 2)
    return [
        story
        | {
            "draw": draw,
            "sampled": story["verdict"] != NO_CLAIM and (story.get("sampled") or draw < size),
        }
        for story, draw in zip(stories, draws, strict=True)
    ]


def _joined(names: Sequence[str], suffix: str) -> str:
    folder = files("dream.report") / "assets"
    return "\n".join((folder / f"{name}.{suffix}").read_text(encoding="utf-8") for name in names)


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
