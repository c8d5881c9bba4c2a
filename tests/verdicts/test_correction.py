import pyarrow as pa
import pytest

import dream
from dream.judge import Mark
from dream.tables import EVIDENCE
from dream.text.spans import stems
from dream.verdicts.swaps import with_swaps


def swapped(claim, old, source, new):
    start, first = claim.index(old), source.index(new)
    mark = {"start": start, "end": start + len(old), "against": new, "evidence": 0}
    mark |= {"evidence_start": first, "evidence_end": first + len(new)}
    return with_swaps(claim, {"claim": claim, "evidence": [{"text": source}]}, [mark])


@pytest.mark.parametrize(
    ("claim", "old", "source", "new", "corrected"),
    [
        ("It has more than 78 rooms.", "78", "With 76 rooms.", "76", "It has 76 rooms."),
        ("It made $95 million.", "95", "Over $98 million.", "98", "It made over $98 million."),
        ("Over 90 came.", "90", "We had about 80.", "80", "About 80 came."),
        ("Born before 1975.", "1975", "Ann (4 May 1988).", "1988", "Born on 4 May 1988."),
        ("Built in the 19th century.", "19th century", "In 1738.", "1738", "Built in 1738."),
        ("She is 12 years old.", "12 years", "She is eight.", "eight", "She is 8 years old."),
        ("It is an Irish film.", "Irish", "A Welsh film.", "Welsh", "It is a Welsh film."),
        ("It is for cats.", "cats", "Dogs may have it.", "Dogs", "It is for dogs."),
        ("It had 20 deaths.", "20", "The 2020 outbreak.", "2020", ""),
        ("It made millions.", "millions", "It made $4 billion.", "billion", ""),
    ],
)
def test_a_swap_reads_well_and_says_no_more_than_the_source(claim, old, source, new, corrected):
    assert swapped(claim, old, source, new) == corrected


class ByWords(dream.Judge):
    """It supports what has only the passage's words, and holds "Bergen" against "Oslo"."""

    def __init__(self, is_free=True):
        self.is_free, self.claims = is_free, []

    def identity(self):
        return {}

    def __call__(self, cases):
        for claim, passage, *_ in cases:
            self.claims.append(claim)
            start, at = claim.find("Oslo"), passage.find("Bergen")
            if start >= 0:
                yield dream.Judgement(0, 0.9, [Mark(start, start + 4, instead=(at, at + 6))])
            else:
                absent = {word for word in stems(claim) - stems(passage) if word.isalpha()}
                yield dream.Judgement(0.1 if absent else 0.9, 0.05)


class EverySentence(dream.Stage):
    name, reads = "select", ("candidates",)
    writes = pa.schema([("evidence", EVIDENCE)])

    def identity(self):
        return {}

    def __call__(self, table):
        rows = [[s | {"score": 0} for s in own] for own in table["candidates"].to_pylist()]
        return pa.table([rows], schema=self.writes)


class Unsure(ByWords):
    def __call__(self, cases):
        return [dream.Judgement(0.4, 0.3)] * len(cases)


def corrections(judge, claims, source):
    checker = dream.Checker(
        judge=judge, stages=[EverySentence()], overrides=["graph.enabled=false"]
    )
    return [row["correction"] for row in checker.check(claims, against=source)]


SOURCE = "The bridge in Bergen opened in 1989. It has 4 lanes."
CLAIMS = {
    "The **bridge** in Oslo opened.": "The **bridge** in Bergen opened.",
    "The bridge in Bergen opened in 1998.": "The bridge in Bergen opened in 1989.",
    "The bridge in Bergen opened.": None,
    "The red bridge in Oslo opened.": None,
    "The bridge in Oslo has over 4 lanes.": None,
}


def test_a_correction_is_offered_only_if_it_passes():
    assert corrections(ByWords(), list(CLAIMS), SOURCE) == list(CLAIMS.values())


def test_a_later_judge_corrects_too():
    claim, corrected = next(iter(CLAIMS.items()))
    assert corrections([Unsure(), ByWords()], [claim], SOURCE) == [corrected]


def test_a_paid_judge_is_not_asked():
    assert not any(corrections(judge := ByWords(is_free=False), list(CLAIMS), SOURCE))
    assert len(judge.claims) == len(CLAIMS)


def test_a_cell_is_written_in_the_unit_of_the_claim():
    table = "In millions of dollars.\n\n|  | 2023 |\n|---|---|\n| Revenue | 4,820 |\n| Tax | 3 |"

    class Trusting(ByWords):
        def __call__(self, cases):
            return [dream.Judgement(0.9, 0.05)] * len(cases)

    found = corrections(Trusting(), ["Revenue was $5.3 billion in 2023."], table)
    assert found == ["Revenue was $4,820 million in 2023."]
