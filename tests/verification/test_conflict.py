from types import SimpleNamespace

import pytest

from dream.config import load_settings
from dream.report.story import tell
from dream.verification.conflict import Conflict, Weigh
from dream.verification.judge import Judgement
from dream.verification.stages import Calibrate, Verify
from tests.claim_rows import claim_row, table_of

CLAIM = "Plan Gold costs 49 dollars."


class PriceJudge:
    """Takes the first sentence's word for it."""

    structure, wants_gpu, model = "graph", False, SimpleNamespace(parts=[], marks_words=False)
    loads = cases = 0

    def load(self):
        self.loads += 1

    def __call__(self, cases):
        self.cases += len(cases)
        texts = (row["evidence"][positions[0]]["text"] for row, positions in cases)
        sides = (0 if "49" in text else 1 if "dollars" in text else 2 for text in texts)
        return [
            Judgement([5.0 * (n == side) for n in range(3)], positions, False)
            for side, (_, positions) in zip(sides, cases, strict=True)
        ]


def checked(*sentences):
    """The row of a claim whose sentences each have a page of their own, and the judge."""
    row = claim_row(CLAIM, sentences, scores=[13.0, 9.0, 7.0], title="")
    for number, sentence in enumerate(row["evidence"]):
        sentence.update(page="prices", line=0, index=f"index {number}")
    settings, judge = load_settings(None, ["claims.kind=other"]), PriceJudge()
    verify, calibrate = Verify(judge, settings), Calibrate("", None, settings)
    table = table_of([row])
    for stage in (verify, calibrate, Weigh(verify, calibrate, 3), Conflict(calibrate)):
        stage.setup()
        output = stage(table.select(stage.reads))
        assert output.schema == stage.writes
        for name in output.column_names:
            table = table.append_column(name, output[name])
    return table.to_pylist()[0], judge


def test_sources_that_disagree_are_both_cited():
    row, judge = checked(CLAIM, "Plan Gold costs little.", "Plan Gold costs 59 dollars.")
    assert (row["verdict"], row["conflict_flags"], judge.loads) == ("SUPPORTS", ["conflict"], 1)
    assert [(s["verdict"], s["position"], s["index"]) for s in row["conflict"]] == [
        ("SUPPORTS", 0, "index 0"),
        ("REFUTES", 2, "index 2"),
    ]
    story = tell(row | {"id": "1", "claim": CLAIM, "flags": row["conflict_flags"]}, [])
    assert story["conflict"] and [s["conflicts"] for s in story["evidence"]] == [True, False, True]


@pytest.mark.parametrize(
    ("others", "cases"),
    [
        ([], 1),
        (["Plan Silver costs 59 dollars."], 1),
        (["Plan Gold began in 1949."], 1),
        (["Plan Gold is 49 dollars."], 3),
    ],
    ids=["one source", "another subject", "another matter", "agreement"],
)
def test_nothing_else_is_a_conflict_and_only_rivals_are_asked(others, cases):
    row, judge = checked(CLAIM, *others)
    assert (row["conflict"], row["conflict_flags"], judge.cases) == ([], [], cases)
