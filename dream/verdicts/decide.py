"""The `decide` stage: what code knows for sure overrules what the judge thinks."""

from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from dream import tables
from dream.labels import LABELS, NO_CLAIM, NOT_ENOUGH_INFO, REFUTES, SUPPORTS
from dream.stage import Stage
from dream.tables import PROBABILITY_COLUMNS, Row
from dream.text.language import is_foreign
from dream.text.literals import Literal
from dream.text.spans import overlaps
from dream.verdicts.denials import chance_of_mention, is_mentioned
from dream.verdicts.vetoes import OF_THE_ROW, copied_parts, missing_literals, overstatements

# These were chosen by judgement. A rule can misread a text too.
_SURE = 0.95
_WEIGHED = 0.01
PASSING_RULES = ("literal", "mention")


class Decide(Stage):
    name = "decide"
    version = 4
    is_cheap = True
    writes = pa.schema(
        [
            *tables.PROBABILITIES,
            ("unsupported", tables.UNSUPPORTED),
            ("decide_flags", tables.STRINGS),
        ]
    )

    def __init__(self, written: Collection[str], is_bare: bool) -> None:
        """`written` are the columns of the stages before it. Bare claims are FEVER's."""
        self.is_bare, self._vetoes = is_bare, sorted(n for n in written if n.endswith("_vetoes"))
        optional = [name for name in ("unsupported", "probe", "evidence_read") if name in written]
        self.reads = (*tables.PROBABILITIES.names, *OF_THE_ROW, *optional, *self._vetoes)

    def identity(self) -> Mapping[str, Any]:
        return {"is_bare": self.is_bare}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        return pa.Table.from_pylist([row | self._changes(row) for row in rows], self.writes)

    def _changes(self, row: Row) -> dict[str, Any]:
        if row["verdict"] == NO_CLAIM or not row.get("evidence_read"):
            return {}
        if not is_foreign(row):
            return self._by_rules(row, is_english=True)
        changes = self._by_rules(row, is_english=False)
        return changes | {"decide_flags": [*changes.get("decide_flags", ()), tables.NOT_ENGLISH]}

    def _by_rules(self, row: Row, is_english: bool) -> dict[str, Any]:
        if row.get("probe") and row.get("mention_vetoes"):
            return _vetoed(row, row["mention_vetoes"]) | _ruled(REFUTES, "mention")
        if row.get("probe"):
            return _of_a_denial(row) if is_english else _as_the_judge_finds(row)
        vetoes = [veto for name in self._vetoes for veto in row[name] or ()]
        if row["paragraph_part"] or not self.is_bare:
            copied = copied_parts(row)
            vetoes += [*missing_literals(row, copied), *(overstatements(row) if is_english else ())]
            if copied and not vetoes and _is_only(copied, row):
                return _ruled(SUPPORTS, "literal")
        return _vetoed(row, vetoes) if vetoes else {}


def _is_only(copied: list[Literal], row: Row) -> bool:
    """Whether there is nothing else to judge: it is code, or a bare link."""
    return row["paragraph_part"] == tables.CODE or set(row["statement"].split()) <= {
        each.text for each in copied
    }


def _of_a_denial(row: Row) -> dict[str, Any]:
    """The claim is that the sources do not mention something, and the judge read the opposite."""
    chance = chance_of_mention(row["probe"], row)
    if is_mentioned(row["probe"], row["evidence"], chance):
        whole = {"start": 0, "end": len(row["claim"]), "text": row["claim"]}
        return _ruled(REFUTES, "mention") | {
            "unsupported": [whole],
            "decide_flags": [tables.VETOED],
        }
    return _ruled(SUPPORTS, "mention", min(_SURE, 1 - chance / 2))


def _as_the_judge_finds(row: Row) -> dict[str, Any]:
    """A denial, where words cannot be compared: it is no surer than the judge of its opposite."""
    chance = chance_of_mention(row["probe"], row)
    return _ruled(REFUTES if chance > 0.5 else SUPPORTS, "mention", max(chance, 1 - chance))


def _vetoed(row: Row, vetoes: list[Row]) -> dict[str, Any]:
    """The judge's refutation stands, and so do its marks on what else it finds no source for."""
    deciding = max(vetoes, key=lambda veto: veto["verdict"] == REFUTES)
    marks: list[Row] = []
    for veto in sorted(vetoes, key=lambda veto: veto["start"]):
        marks += [veto] * (not marks or marks[-1]["end"] <= veto["start"])
    spans = [[mark["start"], mark["end"]] for mark in marks]
    theirs = row.get("unsupported") or () if row["verdict"] == NOT_ENOUGH_INFO else ()
    marks += [mark for mark in theirs if not overlaps([mark["start"], mark["end"]], spans)]
    marks.sort(key=lambda mark: mark["start"])
    found = {"unsupported": marks, "decide_flags": [tables.VETOED]}
    if row["verdict"] == REFUTES and row["p_supports"] <= 1 - _SURE:
        return found
    # A judge that weighs refutation, and finds the passage beside the point, is mostly right.
    if row["verdict"] == NOT_ENOUGH_INFO and row["p_refutes"] > _WEIGHED:
        return found | _ruled(NOT_ENOUGH_INFO, deciding["rule"])
    verdict = REFUTES if REFUTES in (row["verdict"], deciding["verdict"]) else NOT_ENOUGH_INFO
    return found | _ruled(verdict, deciding["rule"])


def _ruled(verdict: str, rule: str, confidence: float = _SURE) -> dict[str, Any]:
    chances = [confidence if label == verdict else (1 - confidence) / 2 for label in LABELS]
    found = {"verdict": verdict, "confidence": confidence, "judged_by": rule}
    return found | dict(zip(PROBABILITY_COLUMNS, chances, strict=True))
