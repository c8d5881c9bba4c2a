"""Joins the pages that words find with those that meaning finds, by their ranks."""

from collections.abc import Sequence

from dream.retrieval.search import Index, Near, Page

# By `python -m benchmarks.accuracy.evidence_recall --claims scifact/train`.
_SMOOTHING = 3


def fused(index: Index, by_words: Sequence[Page], near: Sequence[Near], count: int) -> list[Page]:
    """Reciprocal ranks add up. A page that the claim names keeps that lead besides."""
    pages = {page.id: page for page in by_words}
    scores = {page.id: _share(rank) + page.title_match for rank, page in enumerate(by_words)}
    for rank, name in enumerate(dict.fromkeys(chunk.page for chunk, _ in near)):
        scores[name] = scores.get(name, 0) + _share(rank)
    best = sorted(scores, key=lambda name: (-scores[name], name))[:count]
    mark_near(index, pages, [found for found in near if found.chunk.page in best])
    for name in best:
        pages[name].score = scores[name]
    return [pages[name] for name in best]


def mark_near(index: Index, pages: dict[str, Page], near: Sequence[Near]) -> None:
    """Give each page its near chunks, and the passages that hold them. New pages are added."""
    for chunk, similarity in near:
        page = pages.get(chunk.page)
        if not page or chunk.passage not in page.passages:
            passage = index.passage(chunk.page, chunk.passage)
            page = pages.setdefault(chunk.page, Page(chunk.page, passage.document.title))
            page.passages[chunk.passage] = passage
        page.near |= dict.fromkeys(range(chunk.first, chunk.last + 1), similarity)


def _share(rank: int) -> float:
    return _SMOOTHING / (_SMOOTHING + rank)
