import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dream.config.inputs import ClaimSettings
from dream.formats.claim import Claim
from dream.formats.memory import claims_in_memory

TEXTS = ["A.", None, "A.", " "]


def read(claims, **settings):
    return list(claims_in_memory(claims, ClaimSettings(**settings)))


@pytest.mark.parametrize(
    "claims",
    [
        TEXTS,
        iter(TEXTS),
        [{"Claim": text} for text in TEXTS],
        {"claim": np.array(TEXTS), "id": np.arange(4)},
        pd.Series(TEXTS, dtype="string"),
        pd.DataFrame({"claim": TEXTS}, index=[9, 9, 1, 2]),
        pa.table({"claim": TEXTS}),
        pa.chunked_array([TEXTS]),
    ],
    ids=lambda claims: type(claims).__name__,
)
def test_one_item_for_each_row(claims):
    assert [item.text if isinstance(item, Claim) else None for item in read(claims)] == [
        "A.",
        None,
    ] * 2


def test_a_string_or_a_dictionary_is_one_claim():
    assert [claim.text for claim in read("Cut \ud83d")] == ["Cut \ufffd"]
    row = {"id": np.int64(7), "claim": "A.", "e": np.array(["One.", "Two."])}
    (claim,) = read(row, evidence_column="e")
    assert (repr(claim.id), claim.given_evidence) == ("7", "One.\nTwo.")
    assert "e" in row
