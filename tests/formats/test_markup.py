import pytest

from dream.formats.fever import sentences
from dream.formats.files import MAX_NESTING
from dream.formats.prose.markup import read_markdown
from dream.formats.prose.tree import parsed
from tests.formats.claim_files import delimited, json_lines
from tests.formats.rich_files import documents, texts


@pytest.fixture
def read(save):
    return lambda content, name="a.html": texts(documents(save(name, content))[0])


@pytest.mark.parametrize(
    "dead",
    [
        "<del>five </del>",
        "<strike>five </strike>",
        "<b style='color:red; TEXT-DECORATION-LINE : line-through'>five </b>",
        "<i hidden>five </i>",
        "<i style='visibility:hidden'>five </i>",
        "<style>p .was, #x {text-decoration: line-through}</style><i class=was>five </i>",
        "<style>/* { */ .gone {display: none !important}</style><i class='a gone'>five </i>",
        "<template>five </template><!-- five -->",
    ],
)
@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_struck_and_hidden_text_is_not_read(read, dead, name):
    assert read(f"<p>The kiln has {dead}six flues.</p>", name) == ["The kiln has six flues."]


@pytest.mark.parametrize(
    "page",
    [
        "<style>@media print {p {display:none}} p::before {display:none}</style><p>{}",
        "<style>p {display:none} p.on {display:block} a:::{display:none}</style><p class=on>{}",
        "<style>body {display:none}</style><p style='overflow:hidden' aria-hidden=true>{}",
        "<button aria-controls=x>Menu</button><div id=x hidden>{}</div>",
        "<div class=accordion-body style='display:none'>{}</div>",
        "<details><summary>{}</summary></details>",
        "<h3><button>{}</button></h3><button>Accept</button>",
        "<aside>{}</aside><aside><a href=/>All about clay</a></aside>",
        "<aside>Subscribe today.</aside><article><aside>{}</aside></article><footer>Us</footer>",
        "<div>" * 600 + "{}",
    ],
    ids=range(10),
)
def test_live_text_is_kept_without_the_furniture(read, page):
    assert read(page.replace("{}", "Clay is dug here.")) == ["Clay is dug here."]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("3 × 10<sup>8</sup> m", "3 × 10^8 m"),
        ("10<span style='vertical-align: super'>8</span> m", "10^8 m"),
        ("10<sup>−4</sup> and 2<sup>n + 1</sup>", "10^−4 and 2^(n + 1)"),
        ("40 km<sup>2</sup> or 9 metres<sup>3</sup>", "40 km^2 or 9 metres^3"),
        ("the 3<sup>rd</sup> H<sub>2</sub>O", "the 3rd H2O"),
        ("101<sub>2</sub> and 3<sup>1</sup>⁄<sub>2</sub>", "101_2 and 3 1⁄2"),
        ("$19<sup>99</sup> each", "$19.99 each"),
        ("520<sup><a href='#n'>4</a></sup> jars", "520 jars"),
        ("520<a href='#n'><sup>4</sup></a> jars", "520 jars"),
        ("520<a href='#fn4'>4</a> jars", "520 jars"),
        ("520<sup>[4]</sup> jars<sup>2, 3</sup> sold<sup>†</sup>", "520 jars sold"),
        ("520<sup>4</sup> jars<p><sup>4</sup> By count", "520 jars|4 By count"),
        ("<a href='#four'>4</a> jars", "4 jars"),
        ("<math><msup><mn>2</mn><mn>9</mn></msup><mo>=</mo><mn>512</mn></math>", "2^9=512"),
        ("2<math><mfrac><mn>1</mn><mn>3</mn></mfrac></math>", "2 1/3"),
    ],
)
def test_no_number_turns_into_another(read, written, expected):
    assert "|".join(read(f"<p>It is {written}")) == f"It is {expected}"


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        (
            "<tr><th>Clay<th>Kiln<th>Jars<tr><td rowspan=2>Red<td>A<td>5<tr><td>B<td>7"
            "<tr><td colspan=2>Bought<td>1",
            [
                "Clay: Red; Kiln: A; Jars: 5",
                "Clay: Red; Kiln: B; Jars: 7",
                "Clay / Kiln: Bought; Jars: 1",
            ],
        ),
        (
            "<tr><th rowspan=2>Kiln<th colspan=2>Jars<tr><th>2020<th>2021<tr><th>A<td>5<td>6",
            ["Kiln: A; Jars 2020: 5; Jars 2021: 6"],
        ),
        (
            "<tr><th>Kiln<th>Jars<tr><td>A<td>5<tr><th>Total<th>2000<tr><td>Planned<td>9",
            ["Kiln: A; Jars: 5", "Kiln: Total; Jars: 2000", "Kiln: Planned; Jars: 9"],
        ),
        (
            "<caption>Output</caption><tr><td><th>Jars<tr><th colspan=2>North<tr><td>A<td>5",
            ["Output", "North", "North; A; Jars: 5"],
        ),
        ("<tr><td>A<td>Red<td>5<tr><td>B<td>Grey<td>7", ["A; Red; 5", "B; Grey; 7"]),
        ("<tr><td>Kiln<td>Clay<td>Jars<tr><td>B<td>Grey<td>7", ["Kiln: B; Clay: Grey; Jars: 7"]),
        ("<tr><td><b>Kiln</b><td><b>Clay</b><tr><td>B<td>Grey", ["Kiln: B; Clay: Grey"]),
        ("<tr><th>Built<td>1880<tr><th>Fuel:<td>Coal", ["Built: 1880", "Fuel: Coal"]),
        ("<tr><th>Kiln<th>Note<tr><td>A<td>Cold. Shut.", ["Kiln: A; Note: Cold. Shut."]),
        ("<tr><th>Kiln<th>Jars<tr hidden><td>A<td>5<tr><td>B<td><s>6</s> 7", ["Kiln: B; Jars: 7"]),
        (
            "<tr><td><h2>Kilns</h2><p>One is hot.<td><p>One is not.",
            ["Kilns", "One is hot.", "One is not."],
        ),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_a_row_of_a_table_keeps_its_meaning(read, table, rows, name):
    assert read(f"<table>{table}</table>", name) == rows


def test_a_break_in_a_cell_parts_its_words(read):
    assert read("| Kiln | Fuel |\n|-|-|\n| A | coal<br>gas |", "a.md") == [
        "Kiln: A; Fuel: coal gas"
    ]


@pytest.mark.parametrize(
    "front",
    [
        "---\n# settings\ntitle: Kilns\ntags:\n  - clay\n---",
        '+++\ntitle = "Kilns"\n[params]\nx = 1\n+++',
        '{\n  "title": "Kilns",\n  "draft": true\n}',
        "\ufeff---\r\ntitle: >\r\n  Kilns\r\n...",
        "Kilns\n=====",
    ],
)
def test_front_matter_gives_only_the_title(save, front):
    [document] = documents(save("a.md", f"{front}\n\nIt is hot."))
    assert (document.title, texts(document)) == ("Kilns", ["It is hot."])


def test_markdown_reads_as_it_is_shown(read):
    text = (
        "---\n\nNote: It fires ~~daily~~ weekly,[^a] for ~9 to ~12 hours.\n\n---\n\n"
        "<script>\nlet a = 'No.'\n</script>\n\nThe <s> mark is `a[^b]`.\n\n[^a]: In summer.\n"
    )
    assert read(text, "a.md") == [
        "Note: It fires weekly, for ~9 to ~12 hours.",
        "The <s> mark is a[^b].",
        "In summer.",
    ]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<ul><li>Salt &amp; ash<li>Lime</ul>", ["Salt & ash", "Lime"]),
        ("&lt;div&gt;Salt &amp;amp; ash&lt;/div&gt;", ["Salt & ash"]),
        ("Use <b>ash</b> in List<T>.\n\nLime<br>Salt", ["Use ash in List<T>.", "Lime", "Salt"]),
        ("It&#39;s at a?b=1&copy=2, R&D.", ["It's at a?b=1&copy=2, R&D."]),
        ("If a<b and c>d, type <p> or <name>.", ["If a<b and c>d, type <p> or <name>."]),
    ],
)
def test_a_row_may_hold_html(read, cell, expected):
    assert read(json_lines([{"text": cell}]), "a.jsonl") == expected
    assert read(delimited([["id", "text"], [1, cell]]), "a.csv") == expected


@pytest.mark.parametrize(
    ("declared", "saved"),
    [("koi8-r", "koi8-r"), ("utf-8", "utf-16"), ("latin-1", "utf-8"), ("hex", "utf-8")],
)
def test_a_page_names_its_encoding(read, declared, saved):
    assert read(f"<meta charset={declared}><p>Печь".encode(saved)) == ["Печь"]


def test_a_sentence_knows_the_heading_above_it(save):
    [document] = documents(save("a.md", "# Kilns\n\nOld.\n\n## 2. Fuel\n\nCoal. Gas."))
    assert [s.heading for s in sentences(document)] == [None, "2. Fuel", "2. Fuel", "2. Fuel"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<li><input type=checkbox><p>Pets stay.<li><input type=checkbox checked> {}"),
        ("a.html", "<p>Pets stay <input type=radio><br>{} <input type=radio checked>"),
        ("a.html", "<table><tr><td>Pets stay<td>☐<tr><td>{}<td><input type=checkbox checked>"),
        ("a.md", "- [ ] Pets stay. All of them.\n- [x] {}"),
        ("a.txt", "[ ] Pets stay for as long\n    as they like.\n[X] {}"),
    ],
    ids=range(5),
)
def test_a_box_that_is_not_ticked_states_nothing(read, name, content):
    assert read(content.format("Gas is paid"), name) == ["Gas is paid"]


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ("<img alt=no>", "<svg><title>yes</title></svg>"),
        ("<i class='fa fa-times text-red'></i>", "<span><img alt='Check mark'></span>"),
        ("<svg></svg><span class=sr-only>no</span>", "<span role=img aria-label=yes></span>"),
        ("❌", "✔️"),
        ("<input type=checkbox>", "<input type=checkbox checked>"),
    ],
    ids=range(5),
)
def test_an_icon_in_a_cell_gives_its_meaning(read, no, yes):
    page = f"<table><tr><th>Kiln<th>Gas<th>Coal<tr><td><img alt=Photo>A<td>{no}<td>{yes}"
    assert read(page) == ["Kiln: A; Gas: no; Coal: yes"]


@pytest.mark.parametrize(
    "menu",
    [
        "<header><div><label>2 languages</label><a href=/da>Dansk</a></div></header>",
        "<ul><li><a hreflang=da>Dansk</a><li><a hreflang=fi>Suomi</a></ul>",
        "<div class=Language-picker><a href=/da>Dansk</a></div>",
        "<select name=lang><option selected>Dansk</select><ul role=menu><li>Suomi</ul>",
    ],
    ids=range(4),
)
def test_a_menu_of_languages_is_not_read(read, menu):
    assert read(f"<main>{menu}<div class=lang-en>Say <a lang=cy>odyn</a> for it.</div>") == [
        "Say odyn for it."
    ]


def test_tags_that_are_left_open_nest_no_deeper_than_the_limit():
    tree = parsed("<div><b>a" * 5000)
    assert (len(tree.css("div")), tree.text()) == (MAX_NESTING, "a" * 5000)


def test_a_long_markdown_table_keeps_its_header_and_its_lines():
    rows = "".join(f"| K{n} | {n} |\n" for n in range(1100))
    blocks = read_markdown(f"Kilns.\n\n| Kiln | Jars |\n|-|-|\n{rows}\nDone.").blocks
    assert [(block.text, block.at) for block in blocks[1:]] == [
        *((f"Kiln: K{n}; Jars: {n}", n + 5) for n in range(1100)),
        ("Done.", 1106),
    ]
