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


def test_links_escapes_and_stray_fragments_are_not_searched():
    lines = "0\tAn -LRB- old -RRB- café\tanchor\tTarget\nstray\n7\tEnd"
    [entry], count = entries(Document("P", "Pâge (film)", lines, escaped=True), 4000)
    assert entry.contents.split() == ["Page", "(film)", "An", "old", "cafe", "End"]
    assert count == 2
