import json

from hypothesis import given
from hypothesis import strategies as st

from dream.retrieval.given import GivenDocument
from dream.text.cover import terms

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.just('Go "on". É 🙂 more. ' * 6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def sentences(text):
    whole = {"name": "input", "title": "", "start": 0, "end": len(text)}
    return GivenDocument(text, [whole]).sentences


def test_a_sentence_stands_under_its_heading_or_the_words_that_open_its_list():
    text = (
        "## Refunds\nThey take five days.\n\nThe tenant shall not:\n(a) keep pets;\n(b) smoke.\n"
        "Rent is due monthly.\n\n| Plan | Price |\n|---|---|\n| B | $49 |\n\npassage 2:It rains."
    )
    found = {s["text"]: s for s in sentences(text)}
    assert found["They take five days."]["heading"] == "Refunds"
    assert found["(b) smoke."]["heading"] == "The tenant shall not"
    assert found["Rent is due monthly."]["heading"] == "Refunds"
    assert "Plan: B; Price: $49." in found
    last = found["It rains."]
    assert (last["heading"], text[last["start"] : last["end"]]) == ("passage 2", "It rains.")


def test_json_is_read_as_records():
    plans = [{"name": "A", "price": 99}, {"name": "B", "price": 49, "phoneSupport": False}]
    text = json.dumps({"title": "Acme", "plans": plans, "open_hours": "9:00-17:30"}, indent=1)
    _, _, second, hours = sentences(text)
    assert (second["title"], second["heading"]) == ("Acme", "plans B")
    assert second["text"] == "name: B; price: 49; phone Support: no."
    assert json.loads(f"{{{text[second['start'] : second['end']]}}}") == plans[1]
    assert "9:00 am to 5:30 pm" in hours["text"]


@given(JSON, st.booleans())
def test_records_lie_in_order_within_any_json(value, is_ascii):
    text = json.dumps([value], ensure_ascii=is_ascii)
    edges = [edge for s in sentences(text) for edge in (s["start"], s["end"])]
    assert edges == sorted(edges) and all(0 < edge < len(text) for edge in edges)


@given(st.text(st.sampled_from("Ab1 .:#-\n\r\t*é")))
def test_a_sentence_of_prose_is_what_its_offsets_hold(text):
    for sentence in sentences(text):
        assert " ".join(text[sentence["start"] : sentence["end"]].split()) == sentence["text"]


def test_terms_are_shared_by_inflections_and_spellings_of_numbers():
    assert terms("Three plans cost 1,000.50") == terms("3 plan costs 1000.5")
    assert terms("the price of plan A") != terms("the price of plan B")
