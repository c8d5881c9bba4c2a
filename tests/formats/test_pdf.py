import pytest

from dream.formats.fever import sentences
from tests.formats.rich_files import at, documents, pdf, superscript, texts


@pytest.fixture
def read(save):
    return lambda *pages: documents(save("a.pdf", pdf(*pages)))[0]


def test_lines_are_joined_and_headings_and_items_stand_alone(read):
    page = at(700, "Tile works", size=16) + at(
        670,
        "The kiln was rebuilt for the",
        "Ridge Tile Company in May",
        "1931 as a down-draught oven.",
        "It was the last well-known down-",
        "draught kiln that used anthra-",
        "cite from the valley.",
    )
    page += at(570, "Products", font="Bold") + at(556, "- Roof tiles", "- Drain pipes")
    assert [(s.text, s.heading) for s in sentences(read(page))][1:] == [
        (
            "The kiln was rebuilt for the Ridge Tile Company in May 1931 as a down-draught oven.",
            "Tile works",
        ),
        (
            "It was the last well-known down-draught kiln that used anthracite from the valley.",
            "Tile works",
        ),
        *[(text, "Products") for text in ("Products", "Roof tiles", "Drain pipes")],
    ]


@pytest.mark.parametrize("size", [9, 11])
def test_a_sentence_runs_on_past_running_heads_and_footnotes(read, size):
    def page(number, content):
        return at(770, "Works Gazette", size=size) + at(30, f"- {number} -", size=size) + content

    first = at(
        130, "Clay came by barge until the canal froze over.", "From then on it was carted by"
    )
    second = at(730, "Hale and Sons at twice the former price. The", "canal never opened again.")
    note = at(70, "Prices are those of the day.", size=8)
    found = sentences(read(page(1, first + note), page(2, second), page(3, at(730, "It is dry."))))
    assert [(s.text, s.page_number) for s in found] == [
        ("Clay came by barge until the canal froze over.", 1),
        ("From then on it was carted by Hale and Sons at twice the former price.", 1),
        ("The canal never opened again.", 2),
        ("Prices are those of the day.", 1),
        ("It is dry.", 3),
    ]


def test_a_sentence_runs_on_into_the_next_column(read):
    left = at(700, "The yard held six stacks of", "bricks that were bound for")
    right = at(700, "Leeds by the night train.", x=320)
    assert texts(read(left + right)) == [
        "The yard held six stacks of bricks that were bound for Leeds by the night train."
    ]


def test_powers_and_footnote_marks_stay_out_of_numbers(read):
    lines = (
        superscript("It made 10", "5", " tiles."),
        superscript("It shut in 1960.", "2", " Few came."),
    )
    assert texts(read(at(700, *lines))) == ["It made 10^5 tiles.", "It shut in 1960.", "Few came."]


def test_columns_of_figures_are_a_table(read):
    rows = [("Kiln", "Fuel", "Tiles"), ("North", "Coal", "900"), ("South", "Gas", "450")]
    cells = [
        at(700 - 14 * r, c, x=50 + 90 * n) for r, row in enumerate(rows) for n, c in enumerate(row)
    ]
    assert texts(read("".join(cells))) == [
        "Kiln: North; Fuel: Coal; Tiles: 900",
        "Kiln: South; Fuel: Gas; Tiles: 450",
    ]


def test_ligatures_become_letters(read):
    assert texts(read(at(700, r"The \256rm \257ew."))) == ["The firm flew."]
