import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.formats.document import Document, Sentence
from dream.formats.fever import clean_text, clean_title, same_page_key, sentences


@pytest.mark.parametrize(
    ("tokenised", "clean"),
    [
        ("It is n't Bell 's `` Song '' , is it ?", "It isn't Bell's \"Song\", is it?"),
        ("The Knicks ' ` big ' year cost $ 3 , or 5 % .", "The Knicks' 'big' year cost $3, or 5%."),
        ("Aida -LRB- -LSB- aˈiːda -RSB- -RRB- is an opera .", "Aida is an opera."),
        ("Ann -LRB- -LSB- ˈæn -RSB- ; born 1950 -RRB- sings .", "Ann (born 1950) sings."),
        ("Lyon -LRB- French : -LSB- ljɔ̃ -RSB- -RRB- , a city .", "Lyon, a city."),
        ("He said -LSB- sic -RSB- .", "He said [sic]."),
        ("The war -LRB- 1941 -- 1942 -RRB- ended .", "The war (1941–1942) ended."),
        ("-LRB- 1 May 1925 -- 8 April 2013 -RRB-", "(1 May 1925 – 8 April 2013)"),
        ("It fires .45 rounds .", "It fires .45 rounds."),
    ],
)
def test_clean_text(tokenised, clean):
    assert clean_text(tokenised) == clean


def test_titles():
    assert clean_title("2001-COLON-_A_Film_-LRB-1968-RRB-") == "2001: A Film (1968)"
    assert clean_title("Sa\u0303o_Paulo") == "São Paulo"
    assert same_page_key("São_Paulo") == same_page_key("Sa\u0303o_Paulo")


def test_sentences_keep_their_stated_numbers_and_links():
    lines = "0\tA film .\tfilm\tUp (film)#Plot\tUp\tUp (film)\n1\t\nstray\tfragment\n7\tLast ."
    assert sentences(Document("A", "A", lines, escaped=True)) == [
        Sentence(0, "A film.", ("Up (film)",)),
        Sentence(7, "Last."),
    ]


def test_text_that_was_never_tokenised_is_left_alone():
    assert sentences(Document("A", "A", "0\tx -LRB- y ."))[0].text == "x -LRB- y ."


@given(st.text("09²\t\n a[]();`'-") | st.text())
def test_any_lines_give_distinct_storable_sentences(lines):
    found = sentences(Document("A", "A", lines, escaped=True))
    assert len({sentence.line for sentence in found}) == len(found)
    assert all(sentence.text and 0 <= sentence.line < 2**31 for sentence in found)
