import random

import pytest

from dream.errors import InputError
from dream.labels import LABELS
from dream.report.overview import describe
from dream.report.selection import select
from dream.workflows import publish
from tests.made_runs import made_run, verdict

AWKWARD_ID = "x' OR 1=1 --"
COLUMN = 'the "desk"'

chance = random.Random(0)
ROWS = [
    verdict(
        number,
        label=chance.choice(LABELS),
        confidence=round(0.4 + step / 500, 3),
        gold=chance.choice([*LABELS, None]),
        extra={COLUMN: chance.choice(["sport", "it's news", None]), "year": 2000 + number % 20},
        verify_flags=["truncated"] * (number % 50 == 0),
    )
    for number, step in enumerate(chance.sample(range(300), 300))
] + [verdict(AWKWARD_ID, confidence=0.701)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publish, "ROWS_A_FILE", 100)
        return made_run(tmp_path_factory.mktemp("run"), ROWS)


def ids(selection, group=None):
    return {claim.row["id"] for claim in selection.claims if group in (None, *claim.groups)}


def test_each_group_holds_what_its_name_says(run):
    selection = select(run, 40, None, ())
    surest = sorted(ROWS, key=lambda row: -row["confidence"])
    expected = {
        "refuted": [row for row in surest if row["verdict"] == "REFUTES"],
        "doubtful": surest[::-1],
        "wrong": [row for row in surest if row.get("gold") not in (None, row["verdict"])],
    }
    for group, ranked in expected.items():
        found = ids(selection, group)
        assert len(found) >= 10 and found == {str(row["id"]) for row in ranked[: len(found)]}
    assert len(ids(selection, "sample")) >= 10 and len(selection.claims) == 40
    assert all(claim.row["claim"] == ROWS[claim.number]["claim"] for claim in selection.claims)
    assert selection.claims[0].row["id"] == str(expected["refuted"][0]["id"])
    assert selection == select(run, 40, None, ())
    assert describe(selection, None, ()).startswith("40 of the 301 claims: the ")


def test_the_histogram_covers_the_whole_run_whatever_is_shown(run):
    histogram = select(run, 1, "year = 2001", ()).histogram
    counts = run.summary()["verdict_counts"]
    assert [sum(histogram[label]) for label in LABELS] == [counts[label] for label in LABELS]


@pytest.mark.parametrize(
    ("where", "test"),
    [
        (
            "verdict = 'REFUTES' and confidence >= 0.9",
            lambda row: row["verdict"] == "REFUTES" and row["confidence"] >= 0.9,
        ),
        ("verdict != gold_label", lambda row: row.get("gold") not in (None, row["verdict"])),
        (
            '"the ""desk""" = \'it\'\'s news\'',
            lambda row: row.get("extra", {}).get(COLUMN) == "it's news",
        ),
        ("year > 2017 -- the last two", lambda row: row.get("extra", {}).get("year", 0) > 2017),
        ("flags LIKE '%truncated%'", lambda row: row["verify_flags"]),
        ("id IN (7, '8')", lambda row: row["id"] in (7, 8)),
        ("1 = 0", lambda row: False),
    ],
)
def test_where_is_sql(run, where, test):
    assert ids(select(run, 1000, where, ())) == {str(row["id"]) for row in ROWS if test(row)}


@pytest.mark.parametrize(
    "where",
    [
        "verdict = REFUTES",
        "confidence >",
        "1); DROP TABLE verdicts; --",
        "EXISTS (SELECT name FROM sqlite_master)",
        "(WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n) SELECT max(i) FROM n)",
        "length(zeroblob(1e9) || claim)",
    ],
)
def test_where_refuses_all_but_a_condition_and_names_the_columns(run, where):
    with pytest.raises(InputError, match="on the columns id, claim, verdict"):
        select(run, 10, where, ())


def test_ids_are_text_and_all_are_shown(run):
    assert ids(select(run, 1, None, [AWKWARD_ID, "7", "250"])) == {AWKWARD_ID, "7", "250"}
    with pytest.raises(InputError, match="no verdict with the id '007'"):
        select(run, 10, None, ["7", "007"])
