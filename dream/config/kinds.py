"""All that differs between FEVER's claims and others. The numbers were chosen by judgement."""

from typing import NamedTuple


class Kind(NamedTuple):
    # Whether a claim is a bare statement, with no courtesies or markup to take off.
    claims_are_bare: bool
    # Times `retrieval.candidates` and their margin. FEVER's pages are introductions; in whole
    # documents many more sentences share a claim's words.
    candidates_factor: int
    # Times `verifier.score_margin`. FEVER's claims were each written from one sentence; others more
    # often need a lesser one too.
    margin_factor: int
    reads_passages: bool
    # Whether the selector's stand-in is as good as the selector. Elsewhere it finds less.
    suits_stand_in: bool
    # Finding nothing is itself FEVER's NOT ENOUGH INFO. Elsewhere it leaves all open.
    nothing_found_is_sure: bool
    # Where a page that names no source can be read, up to its title.
    site: str | None
    # Which of a judge's calibrations suits lone sentences.
    reading: str


FEVER = Kind(True, 1, 1, False, True, True, "https://en.wikipedia.org/wiki/", "fever")
OTHER = Kind(False, 2, 4, True, False, False, None, "sentences")

# `auto` is decided before any stage is built. Until then it stands for FEVER's.
KINDS = {"fever": FEVER, "other": OTHER, "auto": FEVER}
