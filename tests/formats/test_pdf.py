import pytest

from dream.formats.fever import sentences
from tests.formats.rich_files import SCAN, at, documents, pdf, superscript, texts
from tests.formats.test_claims import read as read_claims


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


def grid(rows, xs, y=700, step=16):
    return [at(y - step * r, c, x=x) for r, row in enumerate(rows) for x, c in zip(xs, row) if c]  # noqa: B905


def rule(*corners):
    return "{} {} m {} {} l S ".format(*corners)


@pytest.mark.parametrize("by_columns", [False, True])
def test_a_figure_keeps_its_column_beside_empty_and_glued_cells(read, by_columns):
    rows = [("Kiln", "Jars", "Pots", "Mugs"), ("A", "", "", "4"), ("B", "", "7"), ("C", "2")]
    cells = grid(rows, (50, 150, 190, 230))
    cells += ["BT /Roman 11 Tf 34 Tc 190 652 Td (90) Tj 0 Tc ET "]
    cells.sort(key=lambda cell: by_columns and cell.split(" Td")[0].split()[-2].zfill(3))
    assert texts(read("".join(cells))) == [
        *("Kiln: A; Mugs: 4", "Kiln: B; Pots: 7", "Kiln: C; Jars: 2; Pots: 9; Mugs: 0")
    ]


@pytest.mark.parametrize("ruling", ["boxes", "rows", "none"])
def test_wrapped_cells_stay_in_their_row(read, ruling):
    page = "".join(grid([("Kiln", "Use", "Cost")], (50, 150, 300), y=722))
    page += at(700, "North") + at(700, "Fires tiles from", "May to Octo-", "ber", x=150)
    page += at(700, "9 pounds", x=300) + at(650, "South yard", "annex")
    page += at(650, "Dries clay", x=150) + at(650, "4 pounds", x=300)
    page += "".join(rule(45, y, 380, y) for y in (735, 714, 664, 628) if ruling != "none")
    page += "".join(rule(x, 735, x, 628) for x in (45, 145, 295, 380) if ruling == "boxes")
    assert texts(read(page)) == [
        "Kiln: North; Use: Fires tiles from May to October; Cost: 9 pounds",
        "Kiln: South yard annex; Use: Dries clay; Cost: 4 pounds",
    ]


def test_a_table_keeps_its_header_and_its_edge_rows_on_later_pages(read):
    rows = [(f"K{n}", f"{n}0", "5") for n in range(8)]
    pages = [("Kiln", "Jars", "Men"), *rows[:2]], rows[2:5], rows[5:]
    assert texts(read(*("".join(grid(page, (50, 150, 250), y=760)) for page in pages))) == [
        f"Kiln: K{n}; Jars: {n}0; Men: 5" for n in range(8)
    ]


EAST = ("The east kiln was built in 1880 and", "fired tiles for the whole of the", "county.")
WEST = ("The west kiln fell down in the", "storm of 1901 and was never rebuilt.", "")


def test_columns_that_are_drawn_across_are_read_downward(read):
    page = "".join(grid(zip(EAST, WEST, strict=True), (50, 300), step=14))
    assert texts(read(page)) == [" ".join(EAST), " ".join(WEST).strip()]


@pytest.mark.parametrize("x", [20, 34, 400])
def test_the_numbers_of_lines_are_left_out(read, x):
    page = at(700, *EAST) + at(700, "11", "12", "13", x=x)
    assert texts(read(page)) == [" ".join(EAST)]


def test_the_numbers_of_clauses_stay(read):
    rows = [("1", "The buyer pays in May."), ("2", "The seller brings the tiles.")]
    assert texts(read("".join(grid(rows, (50, 90))))) == list(map(" ".join, rows))


def test_a_form_gives_its_values_and_only_the_terms_that_are_ticked(save):
    def field(x, y, value):
        return f"<</Subtype/Widget/T({y})/Rect[{x} {y - 3} {x + 14} {y + 11}]{value}>>"

    box = "/FT/Btn/AP<</N<</Yes 3 0 R>>>>/V/{0}/AS/{0}"
    fields = field(150, 700, "/FT/Tx/V(840 euros)") + field(150, 680, "/FT/Tx/F 2/V(hidden)")
    fields += field(50, 650, box.format("Off")) + field(50, 620, box.format("Yes"))
    page = at(700, "Rent:") + at(650, "Pets are allowed", x=70) + at(620, "Gas is paid", x=70)
    [document] = documents(save("a.pdf", pdf(page, fields=fields)))
    assert texts(document) == ["Rent: 840 euros", "Gas is paid"]


def test_a_scanned_page_is_named_and_a_blank_one_is_not(save):
    path = save("a.pdf", pdf(at(700, "It is hot."), SCAN, ""))
    document, skipped = documents(path)
    assert (texts(document), document.has_unread) == (["It is hot."], True)
    assert (skipped.file, skipped.reason[:20]) == (path, "page 2 is a picture;")
    assert read_claims(path)[-1].reason == skipped.reason


def test_turned_pages_are_read_and_watermarks_are_not(read):
    mark = "q .7 .7 -.7 .7 500 0 cm " + at(500, "DRAFT", size=40) + "Q "
    assert texts(read(mark + "0 1 -1 0 800 0 cm " + at(700, *EAST))) == [" ".join(EAST)]
