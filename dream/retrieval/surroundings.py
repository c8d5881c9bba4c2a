"""What a passage needs of an index, beyond the sentences that share most words with a claim."""

from collections.abc import Sequence

from dream.retrieval.first_pass import Candidate, Scored, best_candidates
from dream.text.cover import covering

# By judgement: the best few get their neighbours, and the best page a few sentences more.
_WITH_NEIGHBOURS = 8
_COVERING = 4


def with_surroundings(
    candidates: list[Candidate], scored: Sequence[Scored], weights: dict[str, float]
) -> list[Candidate]:
    """Adds the best page's sentences that together cover the claim, and neighbours."""
    if not candidates:
        return []
    ranked = sorted(scored, key=lambda s: (-s.score, s.page.id, s.line))
    own = [s for s in ranked if s.page is ranked[0].page]
    held = [frozenset(stem for stem in weights if stem in s.passage.lines[s.line]) for s in own]
    cover = [own[position] for position in covering(frozenset(weights), held, _COVERING)]
    found = {(c["page"], c["line"]): c for c in (*candidates, *best_candidates(cover, None))}
    anchors = {(s.page.id, s.line) for s in (*ranked[:_WITH_NEIGHBOURS], *cover)} & found.keys()
    beside = (s for s in scored if {(s.page.id, s.line - 1), (s.page.id, s.line + 1)} & anchors)
    for neighbour in best_candidates(beside, None):
        found.setdefault((neighbour["page"], neighbour["line"]), neighbour | {"neighbour": True})
    return [found[key] for key in sorted(found)]
