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


def test_line_ends_change_nothing():
    text = "## Plans\n| Plan | Price |\n|---|---|\n| B | $49 |\n\nNot covered:\n- Theft.\n- Fire."
    unix, windows, mac = (
        [(s["heading"], s["text"]) for s in sentences(text.replace("\n", end))]
        for end in ("\n", "\r\n", "\r")
    )
    assert unix == windows == mac and ("Plans", "Plan: B; Price: $49.") in unix


def test_an_item_stands_under_the_lists_that_it_is_in_and_no_other():
    text = (
        "1. The tenant and any of his kin shall not\n(a) keep:\n(i) dogs;\n(ii) cats;\n"
        "(b) smoke.\n2. Rent is due monthly.\n2.1 It excludes:\n2.1.1 Water.\n2.2 It may rise.\n"
        "Not covered:\n- Damage by:\n  - floods.\n- Theft.\nb. Claims take a week."
    )
    found = {s["text"]: s["heading"] for s in sentences(text)}
    lead_in = "The tenant and any of his kin shall not"
    assert found["(ii) cats;"] == f"{lead_in}: (a) keep"
    assert found["(b) smoke."] == lead_in
    assert found["2.1.1 Water."] == "2.1 It excludes"
    assert found["Rent is due monthly."] is found["2.2 It may rise."] is None
    assert (found["floods."], found["Theft."]) == ("Not covered: Damage by", "Not covered")


def test_a_long_list_in_one_sentence_is_read_by_its_items_unless_a_proviso_binds_them():
    filler = " of any size" * 9
    text = f"The tenant shall not (a) keep dogs{filler}, (b) smoke pipes{filler}; or (c) sublet"
    *_, last = found = sentences(text + ".")
    assert len(found) == 4
    assert (last["heading"], last["text"]) == ("The tenant shall not", "(c) sublet.")
    assert text[last["start"] :] == "(c) sublet"
    assert len(sentences(text + ", unless the owner agrees.")) == 1


def test_a_distant_definition_comes_with_the_sentence_that_uses_it():
    text = "Staff get keys. " + "It rains. " * 9 + "Staff means nurses and porters. It rains."
    document = GivenDocument(text, [{"name": "input", "title": "", "start": 0, "end": len(text)}])
    found = document.candidates("Porters get keys.", 1, words=5)
    assert found[-1]["text"] == "Staff means nurses and porters."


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
    assert terms("tray, use, journey, must") == terms("trays, used, journeys")
    assert terms("नदी में पानी।") == {"नदी", "में", "पानी"}
    assert terms("the price of plan A") != terms("the price of plan B")
