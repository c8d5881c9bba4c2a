from collections import Counter
from pathlib import Path

import pytest

import dream
from dream.config.inputs import ClaimSettings, DocumentSettings
from dream.formats.claims import read_claims
from dream.formats.corpus import corpus_parts
from dream.formats.fever import same_page_key, sentences
from dream.labels import LABELS, NOT_ENOUGH_INFO

SAMPLE = Path(dream.__file__).parent / "sample"


@pytest.mark.parametrize(("name", "each"), [("train.jsonl", 12), ("dev.jsonl", 6)])
def test_claims_are_balanced_and_their_evidence_exists(name, each):
    (part,) = corpus_parts(str(SAMPLE / "wiki-pages"), DocumentSettings())
    known = {(same_page_key(page.id), s.line) for page in part.read() for s in sentences(page)}
    claims = list(read_claims(str(SAMPLE / name), ClaimSettings()))
    assert Counter(claim.label for claim in claims) == dict.fromkeys(LABELS, each)
    for claim in claims:
        assert bool(claim.gold_evidence) == (claim.label != NOT_ENOUGH_INFO)
        assert all(known.issuperset(members) for members in claim.gold_evidence)
