import pytest

from dream.figures.dates import dates
from dream.figures.quantities import quantities
from dream.retrieval.pipe_tables import row_texts


@pytest.mark.parametrize(
    ("text", "value", "kind", "bound"),
    [
        ("about $4.82bn", 4.82e9, "money", "about"),
        ("$ (1,200)", -1200, "money", ""),
        ("no more than twenty-five km", 25_000, "length", "under"),
        ("over 90 km/h", 90, "speed", "over"),
        ("212 °F", 100, "temperature", ""),
        ("fell by a third", 100 / 3, "percent", ""),
        ("50 basis points", 0.5, "points", ""),
        ("$50 or more", 50, "money", "over"),
        ("half a million", 5e5, "", ""),
        ("one in eight", 12.5, "percent", ""),
        ("5:30 pm", 17.5 * 60, "clock", ""),
        ("between 5 and 8 million", 5e6, "", "over"),
    ],
)
def test_a_quantity_is_read_with_its_unit_scale_and_bound(text, value, kind, bound):
    found = quantities(text)[0]
    assert (found.value, found.unit.kind, found.bound) == (pytest.approx(value), kind, bound)


@pytest.mark.parametrize("text", ["A-77412", "(805) 555-0142", "v1.2.3", "Plan 3", "5G"])
def test_names_and_addresses_are_no_quantities(text):
    assert quantities(text) == []


@pytest.mark.parametrize(
    ("text", "firsts"),
    [
        ("5th of March, 2024", [(2024, 3, 5)]),
        ("3/4/2024", [(2024, 3, 4), (2024, 4, 3)]),
        ("Q3 2024", [(2024, 7, 1)]),
        ("12/31/18", [(2018, 12, 31)]),
        ("7-21 August 2016", [(2016, 8, 7), (2016, 8, 21)]),
        ("the 90s", [(1990, 1, 1)]),
        ("He may sell $2000", []),
    ],
)
def test_a_date_is_read_as_precisely_as_it_is_written(text, firsts):
    assert [date.first for date in dates(text)] == firsts


def test_a_table_copied_from_accounts_gets_its_columns_back():
    lines = ["| 2023 | 2022 |", "| Revenues: |", "| Sales | $ | 81,240 | $ | ( 70 | ) |"]
    assert list(row_texts(lines))[-1] == ("Sales; 2023: $ 81,240; 2022: $ ( 70).", "Revenues")


def test_invisible_spacers_and_a_note_in_the_header_shift_no_column():
    lines = ["| (In thousands) | ~ | 2023 | 2022 |", "| Costs | ~ | $ | 130 | ~ | 123 | ~ |"]
    texts = [text for text, _ in row_texts([line.replace("~", "\u200b") for line in lines])]
    assert texts == ["(In thousands)", "Costs; 2023: $ 130; 2022: 123."]


def test_rows_of_one_name_are_told_apart_by_their_groups():
    lines = ["| | 2031 |", "|---|---|", "| **Sales** | |", "| Hobs | 7 |", "| Costs: | |"]
    texts = [text for text, _ in row_texts([*lines, "| Hobs | 4 |"])]
    assert texts[3::2] == ["Sales, Hobs; 2031: 7.", "Costs, Hobs; 2031: 4."]
