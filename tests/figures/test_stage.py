import json
import random
import re

import pyarrow as pa
import pytest

from dream import tables
from dream.config import Settings, with_overrides
from dream.figures.stage import Figures
from dream.judges.windows import first_window
from dream.retrieval.given import GivenDocument

ACCOUNTS = """Amounts are in millions of euros, except per share.

| | 2031 | 2030 |
|---|---|---|
| Sales | 7,500 | 6,000 |
| Online sales | 1,500 | 1,650 |
| Net result | (35) | 120 |
| Earnings per share | 0.45 | 0.41 |
"""
PLANS = " ".join(f"Plan {n} costs {27 + n} dollars a month." for n in range(1, 11))
TOWN = (
    "The pool is 50 metres long. Visits rose from 8,000 to 10,000. The council gave $3 million to "
    "parks and $4 million to roads. The pool opened on 2021-06-14 and shut on 14 June 2024. "
    "Members save up to 20% on lessons. Orders over $50 ship free. Of adults, 61.7% can swim."
)
MEDALS = """| nation | region | gold |
|---|---|---|
| Chile | south | 4 |
| Peru | south | 9 |
| Cuba | north | 6 |
| Total | | 19 |
"""
ITEMS = [{"name": "Mug", "qty": 3, "price": 8.5}, {"name": "Pot", "qty": 1, "price": 20}]
ORDER = json.dumps({"total_cents": 4550, "items": ITEMS})
SPEECH = (
    '"I do not think the bridge is safe," said Ida Moss. "We will pay for repairs if the city '
    'agrees." Karl Benn said the road would reopen soon.'
)


FILING = """(In thousands)

| | Year Ended June 30, 2031 | Year Ended June 30, 2030 | Year Ended June 30, 2029 |
|---|---|---|---|
| Hob revenue | $ 6,100 | $ 5,000 | $ 4,000 |
| Repair revenue | 1,900 | 2,200 | 2,000 |
| Total revenue | 8,000 | 7,200 | 6,000 |
| Gross profit | 3,200 | 2,700 | 2,400 |
| Research and development | 960 | 800 | 700 |
| Capital expenditure | (450) | (300) | (250) |
"""
TARIFF = """| Plan | Monthly price | Seats |
|---|---|---|
| Solo | $12 | 3 |
| Crew | $40 | 10 |

Orders of $50 or more ship free. Members get 25% off.
"""
DOSES = "Adults take 250 mg twice daily. Children take 15 mg/kg a dose. Of 480 patients, 120 slept."
SCORERS = """| Player | Club | Goals | Kick-off | Whistle |
|---|---|---|---|---|
| Ana Silva | Porto | 21 | 14:30 | 16:15 |
| Mia Berg | Malmo | 14 | 18:00 | 19:50 |
| Eva Novak | Porto | 7 | 12:00 | 13:55 |
"""
FORECAST = json.dumps(
    {"high_c": 28, "rain_probability": 0.65, "parcel_kg": 4.2}
    | {"leaves": "2031-08-02T08:25:00Z", "trip_minutes": 135}
)
NEWS = (
    "Sales were $5 million, compared with $4 million a year earlier. Cloud sales rose 31% to "
    "$2 million. Vials must be kept between 2°C and 8°C."
)
STAFF = "Sales were $11.6 million and $9.2 million in 2031 and 2030, respectively. It has 9 shops."
TRANSCRIPT = "Chair: We cannot wait. The roof is leaking badly.\nClerk: The money is all spent."


def checked(claim, document, *, question=None, is_given=True, lines=slice(None)):
    passages = [{"name": "input", "title": None, "start": 0, "end": len(document)}]
    prepared = GivenDocument(document, passages)
    evidence = [s | {"score": 0.0} for s in prepared.candidates(claim, 6, 110)]
    columns = {
        "claim": [claim],
        "statement": [claim],
        "question": [question],
        "evidence": pa.array([evidence if is_given else evidence[-1:]], tables.EVIDENCE),
        "candidates": pa.array([prepared.sentences[lines]], tables.CANDIDATES),
        "given_evidence": [document],
        "given_passages": pa.array([passages], tables.PASSAGES),
    }
    table = pa.table(columns)
    return table.to_pylist()[0] | Figures(columns, is_given=is_given)(table).to_pylist()[0]


def working(row):
    return " ".join(step["text"] for step in row["working"])


@pytest.mark.parametrize(
    ("document", "claim", "expected"),
    [
        (ACCOUNTS, "Sales were €7.5 billion in 2031.", "was €7,500 million (€7.5 billion)"),
        (ACCOUNTS, "Sales were €7.5\xa0billion in 2031.", "(€7.5 billion)"),
        (ACCOUNTS, "Sales grew 25% in 2031.", "Sales rose by 25%, from €6,000 million in 2030"),
        (ACCOUNTS, "Online sales were 20% of sales in 2031.", "is 20% of Sales in 2031"),
        (ACCOUNTS, "Earnings per share were 45 cents in 2031.", "€0.45 (45 cents)"),
        (
            ACCOUNTS,
            "The net result was a loss of €35 million in 2031.",
            "-€35 million (a loss of €35 million)",
        ),
        (TOWN, "The pool is about 164 feet long.", "50 metres (about 164 feet)"),
        (TOWN, "Visits rose by a quarter.", "Visits rose by a quarter"),
        (TOWN, "Parks and roads got $7 million together.", "is $7 million in total"),
        (TOWN, "62% of adults can swim.", "61.7% rounds to 62%"),
        (TOWN, "More than half of adults can swim.", "61.7% (more than half)"),
        (TOWN, "The pool shut three years after it opened.", "is three years after"),
        (TOWN, "The pool opened on Monday, June 14, 2021.", "(a Monday)"),
        (TOWN, "Your $80 order ships free.", "Your $80 order is over $50."),
        (TOWN, "The pool is not 25 metres long.", ""),
        (MEDALS, "Peru won the most gold.", "Peru has the highest gold: 9."),
        (MEDALS, "Two nations are in the south region.", "exactly two nations with region south"),
        (MEDALS, "Every nation won more than 3 gold.", "ranges from 4 to 9, so all are over 3"),
        (MEDALS, "Cuba won more gold than Chile.", "Cuba (6) is higher than"),
        (ORDER, "The total is $45.50.", "4550 cents ($45.50)"),
        (SPEECH, 'Moss said "we will pay for repairs if the city agrees".', "Ida Moss said this"),
    ],
    ids=lambda text: text[:20],
)
def test_a_true_claim_gets_its_working_and_no_veto(document, claim, expected):
    row = checked(claim, document)
    assert expected in working(row)
    assert row["figures_vetoes"] == []


@pytest.mark.parametrize(
    ("document", "claim", "words", "verdict", "against"),
    [
        (ACCOUNTS, "Sales were €7,500 billion in 2031.", "€7,500 billion", "R", "€7,500 million"),
        (ACCOUNTS, "Sales were €6 billion in 2031.", "€6 billion", "R", "€7,500 million"),
        (ACCOUNTS, "Sales were $7.5 billion in 2031.", "$7.5 billion", "R", "€7,500 million"),
        (ACCOUNTS, "Sales were €1.5 billion in 2031.", "€1.5 billion", "R", "€7,500 million"),
        (ACCOUNTS, "Sales grew 30% in 2031.", "30%", "R", None),
        (ACCOUNTS, "Online sales grew in 2031.", "grew", "R", None),
        (ACCOUNTS, "The net result was €35 million in 2031.", "€35 million", "R", "€(35) million"),
        (PLANS, "Plan 3 costs 31 dollars a month.", "31 dollars", "R", "30 dollars"),
        (TOWN, "The council gave $3 million to roads.", "$3 million", "R", "$4 million"),
        (TOWN, "The pool is 50 feet long.", "50 feet", "R", "50 metres"),
        (TOWN, "Members save at least 20% on lessons.", "20%", "R", "20%"),
        (TOWN, "The pool shut on 24 June 2024.", "24 June 2024", "R", "14 June 2024"),
        (TOWN, "The pool opened on Friday, June 14, 2021.", "Friday", "R", None),
        (TOWN, "Members save 20% on lessons.", "20%", "R", "20%"),
        (TOWN, "Visits rose by 10,000.", "10,000", "R", None),
        (TOWN, "Exactly 62% of adults can swim.", "62%", "R", "61.7%"),
        (PLANS, "Plan 3 costs 30 dollars a year.", "30 dollars", "R", "30 dollars"),
        (TOWN, "The gym has 340 lockers.", "340", "N", None),
        (MEDALS, "Chile won the most gold.", "most", "R", None),
        (MEDALS, "Every nation won more than 5 gold.", "5", "R", None),
        (ORDER, "The mug costs $20.", "$20", "R", "8.5"),
        (SPEECH, 'Moss said "the bridge is a danger".', "the bridge is a danger", "N", None),
        (SPEECH, 'Moss said "the bridge is safe".', "the bridge is safe", "R", None),
        (SPEECH, 'Moss said "we will pay for repairs".', "we will pay for repairs", "R", None),
        (SPEECH, 'Benn said "I do not think the bridge is safe".', "Benn", "R", None),
    ],
    ids=lambda text: str(text)[:20],
)
def test_a_false_claim_is_vetoed_at_the_words_at_fault(document, claim, words, verdict, against):
    (veto,) = checked(claim, document)["figures_vetoes"]
    assert (claim[veto["start"] : veto["end"]], veto["against"]) == (words, against)
    assert veto["verdict"][0] == verdict


@pytest.mark.parametrize(
    ("document", "twins", "expected"),
    [
        (FILING, "Total revenue was {$8|$14.1} million in 2031.", "8,000 thousand ($8 million)"),
        (FILING, "Hob revenue grew {22%|52.5%} in 2031.", "Hob revenue rose by 22%"),
        (FILING, "Hob revenue grew {52.5%|25%} since 2029.", "rose by 52.5%"),
        (FILING, "Hob revenue grew {22.0%|11.11%} in 2031.", "rose by 22.0%"),
        (FILING, "Repair revenue {slipped|climbed} by $300,000 in 2031.", "fell by $300,000"),
        (FILING, "R&D was {12%|30%} of revenue in 2031.", "is 12% of Total revenue"),
        (FILING, "Gross margin was {40%|37.5%} in 2031.", "is 40% of Total revenue"),
        (FILING, "Capital expenditure was {$450,000|$300,000} in 2031.", "($450,000)"),
        (FILING, "Hob revenue in 2029 to 2031 adds up to {$15.1|$15.9} million.", "$15.1 million"),
        (
            FILING,
            "It did not grow, but gross profit was {$3.2|$3.9} million in 2031.",
            "3,200",
        ),
        (STAFF, "The percentage change in sales was about {26.09%|26.3%}.", "rose by about 26.09%"),
        (TARIFF, "Crew costs {$480|$400} a year.", "($40) comes to $480 a year"),
        (TARIFF, "Crew works out at {$4|$3} per seat.", "divided by Seats of Crew (10) is $4"),
        (TARIFF, "Members pay {$30|$35} a month for Crew.", "less 25% off is $30"),
        (TARIFF, "Your {$80|$45} order ships free.", "Your $80 order is over $50"),
        (TARIFF, "{Solo|Crew} is the cheapest plan.", "Solo has the lowest"),
        (DOSES, "Adults take {500|750} mg a day.", "is 500 mg in total"),
        (DOSES, "A child weighing 20 kg takes {300|400} mg a dose.", "for 20 kg is 300 mg"),
        (DOSES, "One in {four|three} patients slept.", "is One in four of"),
        (SCORERS, "Silva scored {21|14} goals.", "Ana Silva"),
        (SCORERS, "Silva scored {seven|nine} more goals than Berg.", "(21) is seven more than"),
        (SCORERS, "Silva scored {50%|60%} of all goals.", "21 of all 42 Goals (50%)"),
        (SCORERS, "Berg plays for {Malmo|Porto}.", "the Club is Malmo"),
        (SCORERS, "Silva's kick-off is at {2:30|3:30} pm.", "14:30 (2:30 pm)"),
        (SCORERS, "From kick-off to whistle, Silva played for {105|95} minutes.", "is 105 minutes"),
        (FORECAST, "There is a {65%|35%} chance of rain.", "0.65 (65%)"),
        (FORECAST, "The high is about {82|92}°F.", "(about 82°F)"),
        (FORECAST, "It weighs about {9.3|12} pounds.", "4.2 kg (about 9.3 pounds)"),
        (FORECAST, "It leaves at {8:25|9:25} am.", ""),
        (FORECAST, "The trip takes 2 hours and {15|45} minutes.", "135 minutes (2 hours and 15"),
        (NEWS, "Sales rose {25%|20%}.", "rose by 25%, from $4 million to $5 million"),
        (NEWS, "Cloud made up {40%|31%} of sales.", "is 40% of $5 million"),
        (NEWS, "Vials can be kept at {5|15}°C.", "is over 2°C and within 8°C"),
        (TOWN, "Members save up to {20%|30%} on lessons.", ""),
        (FILING, "The firm took {$8.0|$8.3} million in 2031.", "8,000 thousand"),
        (TOWN, "Orders over {$80|$20} ship free.", ""),
        (TOWN, "The pool opened on June {14|31}, 2021.", "June 14, 2021"),
        (TRANSCRIPT, 'The {Chair|Clerk} said "the roof is leaking badly".', "Chair said this"),
    ],
    ids=lambda text: text[:20],
)
def test_of_two_twins_the_true_one_is_worked_out_and_the_other_vetoed(document, twins, expected):
    claims = (re.sub(r"{(.*)\|(.*)}", twin, twins) for twin in (r"\1", r"\2"))
    true, false = (checked(claim, document) for claim in claims)
    assert expected in working(true) and true["figures_vetoes"] == []
    assert false["figures_vetoes"]


@pytest.mark.parametrize(
    ("question", "is_vetoed"), [("I spent $80. Is it free?", False), ("Was it $80?", True)]
)
def test_a_figure_that_the_user_gave_of_themselves_is_their_own(question, is_vetoed):
    row = checked("That makes $80, which ships free.", TOWN, question=question)
    assert bool(row["figures_vetoes"]) == is_vetoed


def test_the_row_that_a_working_rests_on_joins_the_evidence():
    row = checked("Cuba won the most gold.", MEDALS, is_given=False)
    assert [sentence["text"][:12] for sentence in row["evidence"]] == [
        "nation: Tota",
        "nation: Peru",
    ]


def test_the_judge_reads_the_working_but_never_the_wrong_figure():
    row = checked("Sales grew 37% in 2031.", ACCOUNTS)
    reader = with_overrides(Settings(), {"claims.kind": "other"}).reader
    passage = first_window(row, reader, 256).case.passage
    assert passage.endswith(working(row)) and "rose by 25%" in passage
    assert "37" not in passage


def test_no_other_figure_is_derived_by_chance():
    claims = (f"Sales grew {percent}% in 2031." for percent in range(1, 100, 3))
    passing = [claim for claim in claims if not checked(claim, ACCOUNTS)["figures_vetoes"]]
    assert passing == ["Sales grew 25% in 2031."]


def test_part_of_a_table_from_an_index_has_no_largest_row():
    claim = "Cuba won the most gold."
    assert "Peru has the highest" in working(checked(claim, MEDALS, is_given=False))
    assert working(checked(claim, MEDALS, is_given=False, lines=slice(1, None))) == ""


def test_a_long_table_is_computed_over_all_its_rows():
    rows = "".join(f"| shop {n} | {n * 7 % 997} |\n" for n in range(997))
    row = checked("Shop 15 has the highest sales.", f"| name | sales |\n|---|---|\n{rows}")
    assert working(row) == "Shop 712 has the highest sales: 996."


PIECES = re.findall(
    "[^~]+",
    "0~0.0~3~1,200~2030~31 June~29 Feb~0th century~%~$~(~)~{~}~ km~ million~ rose by~ than~ of"
    '~ most~ total~ half~ each~ years~ after~: ~; ~ |~\n~"~ said~ Sales~ gold~ Peru~ all~ over~ ',
)


def test_any_text_gives_vetoes_that_lie_in_the_claim(rounds=100):
    chance = random.Random(0)
    for _ in range(rounds):
        claim, more = ("".join(chance.choices(PIECES, k=12)) for _ in range(2))
        document = chance.choice(["", ACCOUNTS, MEDALS, TOWN]) + more
        for veto in checked(claim, document)["figures_vetoes"]:
            assert veto["text"] and claim[veto["start"] : veto["end"]] == veto["text"]


def test_an_average_that_the_source_gives_is_not_worked_out_from_a_few_of_its_rows():
    reviews = [{"by": name, "stars": stars} for name, stars in (("Al", 1), ("Bo", 2), ("Cy", 4))]
    claim = "Its reviews have an average of 4.5 stars."
    assert "2.3" in working(checked(claim, json.dumps({"reviews": reviews})))
    assert "2.3" not in working(checked(claim, json.dumps({"stars": 4.5, "reviews": reviews})))
