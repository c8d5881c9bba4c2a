"""One verdict for a row that was checked sentence by sentence.

Its label is the paragraph's, and says nothing about any one sentence.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dream.config import Settings
from dream.config.verifier import RollUp
from dream.evaluation.fever import MAX_EVIDENCE, SentenceId
from dream.formats.fever import same_page_key
from dream.labels import FAILING, NO_CLAIM, NOT_ENOUGH_INFO, REFUTES, SUPPORTS
from dream.tables import (
    ASSERTS_NOTHING,
    DOUBTFUL,
    NO_EVIDENCE,
    NOT_ENGLISH,
    NOT_JUDGED,
    STRINGS,
    VETOED,
    Row,
)

# What each sentence is told of its paragraph, with the prefix `parent_`.
PARENT = pa.schema(
    [
        ("verdict", pa.string()),
        ("confidence", pa.float32()),
        ("supported_share", pa.float32()),
        ("sentences", pa.int32()),
        ("checked_sentences", pa.int32()),
        ("worst_id", pa.string()),
        ("worst_sentence", pa.string()),
        ("worst_start", pa.int32()),
        ("worst_end", pa.int32()),
        ("flags", STRINGS),
    ]
)
_WORST = {
    "worst_id": "id",
    "worst_sentence": "claim",
    "worst_start": "parent_start",
    "worst_end": "parent_end",
}
_READ = ("parent_id", "verdict", "confidence", "p_supports", "flags", *_WORST.values())
_UNCHECKED = (NOT_ENOUGH_INFO, 0.0)
# With one of these, `p_supports` is not what the rule for forgiving was fitted on.
_UNWEIGHED = {NO_EVIDENCE, NOT_JUDGED, NOT_ENGLISH}
_SURE = 1e-4


def by_input_row(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Each row alone, but for the sentences of a paragraph."""
    group: list[Row] = []
    for row in rows:
        if group and (row.get("parent_id") is None or row["parent_id"] != group[0]["parent_id"]):
            yield group
            group = []
        group.append(row)
    if group:
        yield group


def roll_up(verdicts: Sequence[tuple[str, float]]) -> tuple[str, float]:
    """A paragraph is refuted if any sentence is, and supported only if every sentence is.

    The confidence is that of the deciding sentence: the surest refuted one, else the surest
    unverifiable one, else the least sure of the supported ones.
    """
    for label in (REFUTES, NOT_ENOUGH_INFO):
        if confidences := [confidence for verdict, confidence in verdicts if verdict == label]:
            return label, max(confidences)
    if not verdicts:
        return NOT_ENOUGH_INFO, 0.0
    return SUPPORTS, min(confidence for _, confidence in verdicts)


class Judged(NamedTuple):
    """A paragraph, by its sentences that assert something."""

    verdict: str
    confidence: float
    checked: int
    supported: int
    worst: Row | None


def judged(sentences: Sequence[Row], settings: Settings) -> Judged:
    """By `roll_up`, unless `verifier.roll_up` forgives the doubts that any long answer raises."""
    checked = [s for s in sentences if ASSERTS_NOTHING not in s["flags"]]
    if not checked:
        return Judged(NO_CLAIM, 1.0, 0, 0, None)
    # A rejected sentence was not checked, so its paragraph cannot count as supported.
    pairs = [(s["verdict"], s["confidence"]) if s["verdict"] else _UNCHECKED for s in checked]
    verdict, confidence = decision = roll_up(pairs)
    worst = checked[pairs.index(decision)]
    chances = [None if _UNWEIGHED & set(s["flags"]) else s.get("p_supports") for s in checked]
    if settings.reader.passage_words and all(chance is not None for chance in chances):
        rule = settings.verifier.roll_up
        support = answer_support(np.array(chances), rule)
        if verdict == SUPPORTS:
            confidence = max(confidence, support)
        elif len(checked) > 1 and support > 0.5 and all(_is_forgivable(s, rule) for s in checked):
            verdict, confidence = SUPPORTS, support
        if verdict != REFUTES:
            worst = min(checked, key=lambda s: (s["verdict"] == SUPPORTS, s["p_supports"]))
    supported = sum(s["verdict"] == SUPPORTS for s in checked)
    return Judged(verdict, confidence, len(checked), supported, worst)


def _is_forgivable(sentence: Row, rule: RollUp) -> bool:
    """A refutation that is no likelier than not is only a doubt."""
    is_refuted = sentence["verdict"] == REFUTES and sentence["confidence"] > 0.5
    is_wrong = is_refuted or VETOED in sentence["flags"]
    return sentence["verdict"] == SUPPORTS or (
        sentence["p_supports"] >= rule.least_support and not is_wrong
    )


def answer_support(chances: np.ndarray, rule: RollUp) -> float:
    """The chance that an answer is faithful, from its sentences' `p_supports`."""
    chances = chances.clip(_SURE, 1 - _SURE)
    odds = np.log(chances / (1 - chances))
    mixed = (1 - rule.mean_weight) * odds.min() + rule.mean_weight * odds.mean()
    return float(1 / (1 + np.exp(-mixed - rule.leniency * np.log(len(odds)))))


def submitted_evidence(sentences: Sequence[Row]) -> list[SentenceId]:
    """Each sentence's best evidence, then each one's second best, and so on."""
    ranked = zip_longest(*(sentence.get("evidence") or [] for sentence in sentences))
    found = [(same_page_key(e["page"]), e["line"]) for rank in ranked for e in rank if e]
    return list(dict.fromkeys(found))[:MAX_EVIDENCE]


def whole_paragraphs(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, cut so that no paragraph spans two tables."""
    waiting = None
    for table in tables:
        table = table if waiting is None else pa.concat_tables([waiting, table])
        parents = table["parent_id"].to_pylist()
        cut = len(table) if parents[-1] is None else parents.index(parents[-1])
        waiting = table[cut:]
        if cut:
            yield table[:cut]
    if waiting:
        yield waiting


def with_paragraph_verdicts(table: pa.Table, settings: Settings) -> pa.Table:
    """Add the columns of `PARENT` to whole paragraphs, and flag the doubts that they forgive."""
    rows = table.select([name for name in _READ if name in table.column_names]).to_pylist()
    parents: list[dict[str, Any]] = []
    for group in by_input_row(rows):
        parents += [{} if group[0]["parent_id"] is None else _parent(group, settings)] * len(group)
    for name in ("verdict", "flags"):
        column = pa.array([row[name] for row in rows], table[name].type)
        table = table.set_column(table.column_names.index(name), name, column)
    for field, column in zip(PARENT, pa.Table.from_pylist(parents, PARENT).columns, strict=True):
        table = table.append_column(f"parent_{field.name}", column)
    return table


def _parent(sentences: Sequence[Any], settings: Settings) -> dict[str, Any]:
    verdict, confidence, checked, supported, worst = judged(sentences, settings)
    for sentence in sentences if verdict == SUPPORTS else ():
        if sentence["verdict"] in FAILING and ASSERTS_NOTHING not in sentence["flags"]:
            sentence.update(verdict=NOT_ENOUGH_INFO, flags=[*sentence["flags"], DOUBTFUL])
    flags = dict.fromkeys(flag for sentence in sentences for flag in sentence["flags"])
    return {
        "verdict": verdict,
        "confidence": confidence,
        "supported_share": supported / checked if checked else None,
        "sentences": len(sentences),
        "checked_sentences": checked,
        **{name: worst and worst[theirs] for name, theirs in _WORST.items()},
        "flags": [flag for flag in flags if flag != ASSERTS_NOTHING or not checked],
    }
