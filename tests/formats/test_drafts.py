import textwrap

import pytest

from dream.errors import InputError
from tests.formats.claim_files import CLAIMS
from tests.formats.rich_files import at, pdf
from tests.formats.test_claims import read
from tests.formats.test_corpus import word_document

DRAFT = """---
title: Kilns
---
## Ridge

Ada Hale built the kiln. She lit it
in 1880. It burned coal.

It still stands.

```
no claim
```
## Vale

- The roof is tiled.
- The floor is brick.
"""


def test_a_draft_gives_its_sentences_with_their_context_and_place(save):
    claims = read(save("draft.md", DRAFT))
    assert [(c.text, c.row, c.context.split("\n")[1:]) for c in claims] == [
        ("Ada Hale built the kiln.", 6, ["Ridge"]),
        ("She lit it in 1880.", 6, ["Ridge", "Ada Hale built the kiln."]),
        ("It burned coal.", 7, ["Ridge", "Ada Hale built the kiln.", "She lit it in 1880."]),
        ("It still stands.", 9, ["Ridge", "Ada Hale built the kiln.", "It burned coal."]),
        ("The roof is tiled.", 16, ["Vale"]),
        ("The floor is brick.", 17, ["Vale"]),
    ]
    assert claims[2].extra == {"heading": "Ridge", "paragraph": 2, "line": 7}
    moved = read(save("edited.md", DRAFT.replace("## Ridge", "New.\n\n## Ridge")))
    assert [c.id for c in moved[1:]] == [c.id for c in claims]


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("d.html", "<h1>Vienna</h1>\n<p>Vienna is a city.\nIt lies on the Danube.", {"line": 3}),
        (
            "d.pdf",
            pdf(
                at(700, "Vienna", size=20) + at(670, "Vienna is a city."),
                at(700, "It lies on the Danube."),
            ),
            {"page_number": 2},
        ),
        ("d.docx", word_document(), {}),
    ],
    ids=["html", "pdf", "docx"],
)
def test_each_format_says_where_a_sentence_stands(save, name, content, place):
    first, second = read(save(name, content))
    assert (first.text, second.context) == ("Vienna is a city.", "Vienna\nVienna is a city.")
    del second.extra["paragraph"]
    assert second.extra == {"heading": "Vienna", **place}


@pytest.mark.parametrize("name", ["c.md", "c.txt"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_claim_a_line_is_read_as_such(save, name, gap):
    lines = [claim for claim in CLAIMS if not claim.startswith("#")]
    assert [(c.text, c.extra) for c in read(save(name, gap.join(lines)))] == [
        (c, {}) for c in lines
    ]


@pytest.mark.parametrize("name", ["d.md", "d.txt"])
def test_wrapped_prose_is_a_draft_unless_the_user_says_otherwise(save, name):
    prose = [f"The kiln at yard {n} was fired twice in every week of that year." for n in range(6)]
    path = save(name, wrapped := textwrap.fill(" ".join(prose), 72))
    assert [c.text for c in read(path)] == prose
    assert [c.text for c in read(path, draft=False)] == wrapped.split("\n")


def test_a_folder_gives_its_drafts_if_it_has_no_other_claims(save, tmp_path):
    save("in/a.md", DRAFT)
    assert len(read(tmp_path / "in")) == 6
    save("in/b.csv", "claim\nOne.")
    assert len(read(tmp_path / "in")) == 1


def test_a_draft_has_no_columns_to_name(save):
    with pytest.raises(InputError, match=r"draft.*--evidence-column"):
        read(save("d.md", DRAFT), evidence_column="notes")
