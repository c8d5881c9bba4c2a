"""Reads labelled pairs: FEVER-Simple's files, or any claims file with a column of evidence text."""

import json
import logging
from typing import Any

from dream.baselines.pairs import Pair, Triple
from dream.config import Settings
from dream.errors import InputError
from dream.formats.claim import Claim, Reject
from dream.formats.claims import LABEL_NAMES, read_claims
from dream.formats.columns import Role, as_id, as_text
from dream.formats.fever import clean_text
from dream.formats.sentences import split_sentences
from dream.labels import (
    LABELS,
    NOT_ENOUGH_INFO,
    REFUTES,
    SUPPORTS,
    as_verdict,
    read_gold_label,
    read_label,
)
from dream.runtime.location import Location

logger = logging.getLogger(__name__)

# What each file's numbers stand for, from 0.
FEVER_SIMPLE = {
    "fever_sup": (NOT_ENOUGH_INFO, SUPPORTS),
    "fever_rej": (NOT_ENOUGH_INFO, REFUTES),
    "fever_3": LABELS,
}
_EVIDENCE_NAMES = ("sentence", "evidence", "evidence_text", "premise")
# fever_sup.json misspells its key.
_LABEL_NAMES = (*LABEL_NAMES, "lablel")


def read_pairs(source: str, settings: Settings) -> list[Pair]:
    """Rows with empty evidence stay, as they do in the paper's counts."""
    numbered = _numbered_labels(source, settings.baselines.labels)
    rows = [
        f"{row.file}, row {row.row}: {row.reason}"
        if isinstance(row, Reject)
        else _pair(row, numbered, settings)
        for row in read_claims(source, settings.claims.model_copy(update={"label_column": ""}))
    ]
    pairs = [row for row in rows if isinstance(row, Pair)]
    if problems := [row for row in rows if isinstance(row, str)]:
        # Labels that are all unreadable in one class would otherwise train a model without it.
        if len(problems) > len(rows) // 10:
            raise InputError(f"{problems[0]} (unusable rows: {len(problems):,})")
        logger.warning("Left out %d row(s), the first being %s", len(problems), problems[0])
    if len(labels_of(pairs)) < 2:
        raise InputError(f"{source}: every row has the same label; training needs two or three")
    return pairs


def labels_of(pairs: list[Pair]) -> tuple[str, ...]:
    present = {pair.label for pair in pairs}
    return tuple(label for label in LABELS if label in present)


def _numbered_labels(source: str, setting: str | None) -> dict[str, str]:
    names = setting.split(",") if setting else FEVER_SIMPLE.get(_stem(source), ())
    labels = [read_label(name) for name in names]
    if None in labels or len(set(labels)) < len(labels):
        raise InputError(f"--labels {setting}: list different labels, as in NEI,SUPPORTS,REFUTES")
    return {str(number): str(label) for number, label in enumerate(labels)}


def _stem(source: str) -> str:
    return Location.of(source).name.partition(".")[0].lower()


def _pair(claim: Claim, numbered: dict[str, str], settings: Settings) -> Pair | str:
    """The pair, or why the row is not one."""

    def value(named: str | None, usual: tuple[str, ...]) -> tuple[bool, Any]:
        column = Role.of(named, usual, "").find(list(claim.extra))
        return column is not None, claim.extra.get(column or "")

    place = f"{claim.file}, row {claim.row}"
    has_evidence, typed_evidence = value(
        next(iter(settings.claims.evidence_columns), None), _EVIDENCE_NAMES
    )
    evidence = as_text(typed_evidence)
    if not has_evidence or evidence is None:
        return f"{place}: it has no evidence text; name that column with --evidence-column"
    _, typed_label = value(settings.claims.label_column, _LABEL_NAMES)
    spelling = str(as_id(typed_label) if typed_label is not None else "").strip()
    label = as_verdict(read_gold_label(spelling)) or numbered.get(spelling.removesuffix(".0"))
    if not label:
        if spelling[:1].isdigit():
            return f"{place}: say what the label {spelling} means, as in --labels NEI,SUPPORTS"
        return f"{place}: it has no label such as SUPPORTS; name that column with --label-column"
    if (triples := _triples(value(None, ("triples",))[1])) is None:
        return f"{place}: `triples` is not a list of [subject, predicate, object]"
    lines = (clean_text(" ".join(line.split())) for line in evidence.splitlines())
    sentences = tuple(sentence for line in lines for sentence in split_sentences(line))
    return Pair(claim.text, sentences, triples, label)


def _triples(value: Any) -> tuple[Triple, ...] | None:
    if isinstance(value, str):  # a table's cell
        try:
            value = json.loads(value.strip() or "[]")
        except ValueError:
            return None
    if value is None:
        return ()
    if not isinstance(value, list) or not all(
        isinstance(parts, list) and len(parts) == 3 for parts in value
    ):
        return None
    return tuple(Triple(*(as_text(part) or "" for part in parts)) for parts in value)
