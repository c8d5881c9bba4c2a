from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from dream.runtime.redaction import masked, redacted


@given(st.text("aZ9:@%!$#?/=", max_size=8))
def test_no_secret_survives_in_a_url(more):
    secret = f"hunter{more}hunter"
    texts = [
        f"postgresql://me:{secret}@db/x",
        f"see https://host:8443/m.tar.gz?anything={secret}",
        f"Max retries exceeded with url: /search?k={secret}&q=1",
    ]
    assert "hunter" not in str(redacted(texts))


def test_what_only_looks_like_a_secret_stays():
    plain = {
        "max_tokens": 9,
        "parameters": 22_000_000,
        "model": "org/name@main",
        "inputs": ["s3://bucket/a@b/?.csv", "/logs/202?/day=1", "http://host:8000/v1"],
        "arguments": {"hits": 16, "below": 0.7, "strict": True, "prefix": ""},
    }
    assert redacted(plain) == plain


def test_a_users_values_are_told_apart_by_digests_that_stay_as_they_are():
    first, second = (redacted({"arguments": {"a": [key], "pin": 271828}}) for key in ("ab", "cd"))
    assert first != second and redacted(first) == first and "271828" not in str(first)


def test_a_message_loses_what_its_code_was_given_in_any_form():
    client = SimpleNamespace(headers={"X": "Bearer hunter/+two", "Y": b"hunter-three"})
    stage = SimpleNamespace(client=client, url="https://host.example/hooks/hunter-four", words=9)
    stage.prompt = "Going by the evidence alone, answer."
    message = "host.example: no evidence: hunter/+two, hunter%2F%2Btwo, hunter-three, hunter-four"
    assert masked(message, stage) == "host.example: no evidence: ***, ***, ***, ***"
