"""What a passage needs of an index, beyond the sentences that share most words with a claim."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import groupby, product

from dream.retrieval.first_pass import Candidate, Scored, best_candidates
from dream.retrieval.search import Page
from dream.text.cover import covering
from dream.text.evidence import MOST_ROWS, row_cells

# By judgement: the best few get their neighbours, and the best page a few sentences more.
_WITH_NEIGHBOURS = 8
_COVERING = 4
_NOTES_ABOVE = 3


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


def with_tables(candidates: list[Candidate], whole: Callable[[str], Page]) -> list[Candidate]:
    """Adds the rest of each table that a candidate is a row of, and the notes around it."""
    found = {(c["page"], c["line"]): c for c in candidates}
    rows = [(c["page"], c["line"]) for c in candidates if _is_row(c) and not c.get("neighbour")]
    for name, own in groupby(sorted(rows), key=lambda row: row[0]):
        page = whole(name)
        lines = {n: Scored(0, page, p, n) for p in page.passages.values() for n in p.lines}
        sentence_at = cache(partial(_sentence_at, lines))
        for (_, line), step in product(own, (-1, 1)):
            left = _NOTES_ABOVE if step < 0 else 1
            for number in range(line, line + step * (MOST_ROWS + 1), step):
                if not (left and (sentence := sentence_at(number))):
                    break
                found.setdefault((name, number), sentence | {"neighbour": True})
                left -= not _is_row(sentence)
    return [found[key] for key in sorted(found)]


def _sentence_at(lines: Mapping[int, Scored], line: int) -> Candidate | None:
    return next(iter(best_candidates([lines[line]], None)), None) if line in lines else None


def _is_row(sentence: Candidate) -> bool:
    return len(row_cells(sentence["text"])) > 1
