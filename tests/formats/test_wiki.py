import bz2
import random

import pytest

from dream.formats.document import Skipped
from dream.formats.fever import sentences
from tests.formats.rich_files import documents, texts, wiki_dump

ARTICLE = """{{Infobox kiln
| image = Kiln.jpg
| built = {{start date|1880|5|2}}
| fuels =
* [[coal]]
* gas
}}
The '''Ridge Kiln''' ({{IPA|ri}}; {{lang|cy|Odyn}}) is an [[bottle_oven#Use|oven]].<ref
name=a>{{cite book|title=T}}</ref> It is {{convert|14|m|ft}} tall<ref name=a/> in [[Stoke]].<!---->
[[File:K.png|thumb|Seen from [[Leek]]]]

== Output ==
* 10<sup>5</sup> [https://example.org tiles] &ndash; yearly
* <s>Jars</s> Pipes
{| class="wikitable"
|+ By clay
|-
! Clay !! Year !! Tons
|-
| rowspan="2" | Red || 1900 || 5
|-
| 1901 || 7
|}
== References ==
* A book.
[[Category:Kilns]][[de:Ofen]]"""


def test_an_article_reads_as_the_wiki_shows_it(save):
    pages = {"Ridge Kiln": ARTICLE, "Template:X": "x", "Ridge": "#redirect [[ridge_Kiln#Output]]"}
    article, redirect = documents(save("w.xml", wiki_dump(pages)))
    assert texts(article) == [
        "The Ridge Kiln (Odyn) is an oven.",
        "It is 14 m tall in Stoke.",
        *("Output", "10^5 tiles – yearly", "Pipes", "By clay"),
        *("Clay: Red; Year: 1900; Tons: 5", "Clay: Red; Year: 1901; Tons: 7"),
        *("Infobox", "Built: 2 May 1880", "Fuels: coal, gas"),
    ]
    assert [s.links for s in sentences(article)[:2]] == [("Bottle oven",), ("Stoke",)]
    assert article.source == "https://wiki.example/wiki/Ridge_Kiln"
    assert (redirect.id, redirect.redirect) == ("Ridge", "Ridge Kiln")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("packing", ["none", "streams", "one stream"])
def test_parts_hold_each_page_once_wherever_they_are_cut(save, seed, packing):
    chance = random.Random(seed)
    # The comments fill several blocks of bzip2.
    padding = 8000 if packing == "one stream" else 30
    pages = {
        f"P{n}": f"Page {n}.<!-- {chance.randbytes(chance.randrange(padding)).hex()} -->"
        for n in range(40)
    }
    dump = wiki_dump(pages, chance.randint(1, 9) if packing == "streams" else None)
    dump = bz2.compress(dump, 1) if packing == "one stream" else dump
    path = save("w.xml" if packing == "none" else "w1.xml-p1p40.bz2", dump)
    found = documents(path, part_size=len(dump) * 2 // chance.randint(2, 6))
    assert [texts(document) for document in found] == [[f"Page {n}."] for n in range(40)]


@pytest.mark.parametrize("part_size", [300, 10**6])
@pytest.mark.parametrize(("name", "step"), [("w.xml", None), ("w.xml.bz2", 1)])
def test_a_dump_that_is_cut_short_says_so(save, name, step, part_size):
    dump = wiki_dump({"A": "One.", "B": "Two.", "C": "Three."}, step)
    found = documents(save(name, dump[: -90 if step else -30]), part_size=part_size)
    assert "cut short" in found[-1].reason


def test_a_page_over_the_limit_leaves_its_neighbours(save):
    dump = wiki_dump({"A": "One.", "B": "x" * 3_000_000, "C": "Three."})
    first, skipped, last = documents(save("w.xml", dump), max_document_size=1000)
    assert (first.id, last.id) == ("A", "C")
    assert "page 'B'" in skipped.reason and "max_document_size" in skipped.reason


def test_the_index_of_a_multistream_dump_is_no_document(save, tmp_path):
    save("w/xwiki-pages-articles-multistream.xml.bz2", wiki_dump({"A": "One."}, 1))
    save("w/xwiki-pages-articles-multistream-index.txt.bz2", bz2.compress(b"1:2:A"))
    assert [found.id for found in documents(tmp_path / "w")] == ["A"]


@pytest.mark.parametrize("name", ["AA/wiki_07", "wiki_07.bz2", "all.txt"])
def test_the_output_of_wikiextractor(save, name):
    text = (
        b'<doc id="4" url="https://w.example/?curid=4" title="Salt &amp; "Ash"">\n'
        b'Salt &amp; "Ash"\n\n'
        b'It is a &lt;a href="glaze"&gt;glaze&lt;/a&gt;.\n</doc>\n'
        b'<doc id="5" revid="9" url="?curid=5" title="Empty">\nEmpty\n\n</doc>\n'
    )
    path = save(name, bz2.compress(text) if name.endswith("bz2") else text)
    article, empty = documents(path)
    assert (article.id, article.title, texts(article)) == ("4", 'Salt & "Ash"', ["It is a glaze."])
    assert empty == Skipped(path, 6, "it has no text")


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("It is {{minus}}5 C and costs {{GBP|4}}.{{cn}}", ["It is −5 C and costs GBP 4."]),
        ("It cost {{Odd|3}} more. {{Odd}} was shut. It is red.{{Odd}}", ["It is red."]),
        (
            "{{Odd}}\nIt ({{Odd|a}}; born 1900) is old. {{Odd}}\nSo.",
            ["It (born 1900) is old.", "So."],
        ),
        (
            "__NOTOC__Call __init__ if a<b, <nowiki>{{x}}</nowiki>.",
            ["Call __init__ if a<b, {{x}}."],
        ),
        ("<b><span x='a>It <ref " * 3, ["It <ref It <ref It <ref"]),
        (
            "{|\n! A !! B !! C\n|-\n| rowspan=2 | x || {{Odd}} m || 1\n|-\n|- class=a\n"
            '| colspan="2" {{yes}}\n|-\n| {{Odd}} || 2 || 3\n|}',
            ["A: x; C: 1", "A: x; B / C: Yes"],
        ),
    ],
    ids=range(6),
)
def test_templates_and_tags_leave_no_false_sentence(save, wikitext, expected):
    assert texts(documents(save("w.xml", wiki_dump({"A": wikitext})))[0]) == expected


def test_a_page_of_open_brackets_is_skipped_before_it_is_parsed(save):
    assert "left open" in documents(save("w.xml", wiki_dump({"A": "{{a|" * 50_000})))[0].reason
