import pytest

from dream.config import load_settings
from dream.judge import Judgement
from dream.report.story import tell
from dream.verdicts.conflict import Conflict, Weigh
from tests.claim_rows import RuleJudge, claim_row, judging_stages, table_of

CLAIM = "Plan Gold costs 49 dollars."


def first_price(case):
    """Takes the first sentence's word for it."""
    text = case.passage[slice(*case.sentences[0])]
    side = 0 if "49" in text else 1 if "dollars" in text else 2
    return Judgement.of_logits([5.0 * (n == side) for n in range(3)])


def checked(*sentences):
    """The row of a claim whose sentences each have a page of their own, and the judge."""
    row = claim_row(CLAIM, sentences, scores=[13.0, 9.0, 7.0], title="")
    for number, sentence in enumerate(row["evidence"]):
        sentence.update(page="prices", line=0, index=f"index {number}")
    settings, judge = load_settings(None, ["claims.kind=other"]), RuleJudge(first_price, 256)
    verify, calibrate = judging_stages(settings, judge)
    table = table_of([row])
    for stage in (verify, calibrate, Weigh(verify, calibrate, 3), Conflict(calibrate)):
        stage.setup()
        output = stage(table.select(stage.reads))
        for name in stage.writes.names:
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
    assert (row["conflict"], row["conflict_flags"], len(judge.cases)) == ([], [], cases)
