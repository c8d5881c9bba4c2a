import json

from hypothesis import given
from hypothesis import strategies as st

from dream.formats.document import Document
from dream.formats.fever import numbered_lines, sentences
from dream.retrieval.passages import Passage, entries

_TEXTS = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\t\n"), max_size=30))


@given(_TEXTS, st.integers(1, 80))
def test_passages_hold_every_sentence_once(texts, characters):
    document = Document("page", "Page", numbered_lines(texts))
    passages = [Passage.from_raw(entry.raw) for entry in entries(document, characters)[0]]
    held = [passage.sentence(line) for passage in passages for line in sorted(passage.lines)]
    assert [sentence for sentence in held if sentence] == sentences(document)
    assert [passage.position for passage in passages] == list(range(len(passages)))


@given(st.text(), st.none() | st.text(), st.booleans(), st.none() | st.floats(0, 1))
def test_a_passage_is_stored_as_json_would_spell_it(text, source, escaped, trust):
    document = Document(text, text, "0\té\tlink", source, escaped, trust)
    [entry], _ = entries(document, 200)
    assert entry.raw == json.dumps(json.loads(entry.raw))
    assert Passage.from_raw(entry.raw).document == document


def test_links_escapes_and_stray_fragments_are_not_searched():
    lines = "0\tAn -LRB- old -RRB- café\tanchor\tTarget\nstray\n7\tEnd"
    [entry], count = entries(Document("P", "Pâge (film)", lines, escaped=True), 4000)
    assert entry.contents.split() == ["Page", "(film)", "An", "old", "cafe", "End"]
    assert count == 2


def test_each_passage_keeps_the_places_of_its_sentences():
    places = [(1, "Clay", 1), (3, "Clay", 2), (5, None, 2)]
    document = Document("page", "Page", numbered_lines(["Twelve chars"] * 6), places=places)
    passages = [Passage.from_raw(entry.raw) for entry in entries(document, 30)[0]]
    found = [passage.sentence(line)[3:] for passage in passages for line in sorted(passage.lines)]
    assert found == [(None, None), *[("Clay", 1)] * 2, *[("Clay", 2)] * 2, (None, 2)]
