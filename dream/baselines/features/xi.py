"""XI-FEATURE: the eleven features in Table 2 of the SimpleLSTM paper."""

from collections.abc import Sequence

import numpy as np

from dream.baselines.features.overlap import count_cosine, jaccard, share_present, stems
from dream.baselines.pairs import Pair, Triple
from dream.baselines.vectors import WordVectors
from dream.text.words import content_words, words

NAMES = (
    *("is_sub", "is_obj", "is_pred", "dist_sub_obj", "pred_between"),
    *("sub_relax", "obj_relax", "pred_relax", "jaccard", "cosine", "semantic"),
)
# The distance between a subject and an object that are not both there.
_FAR = 100


def xi_features(pairs: Sequence[Pair], vectors: WordVectors) -> np.ndarray:
    """(pairs, 11), in the order of NAMES."""
    return np.array([[*_best_triple(pair), *_similarities(pair, vectors)] for pair in pairs])


def _best_triple(pair: Pair) -> list[float]:
    """The first eight, for the triple of which the evidence holds most."""
    evidence = words(pair.evidence)
    candidates = [_triple(triple, evidence) for triple in pair.triples or [Triple("", "", "")]]
    return max(candidates, key=lambda features: sum(features[:3]) + sum(features[5:]))


def _triple(triple: Triple, evidence: list[str]) -> list[float]:
    parts = (triple.subject, triple.object, triple.predicate)
    subjects, objects, predicates = (_occurrences(words(part), evidence) for part in parts)
    # From the end of the one to the start of the other, whichever comes first.
    gaps = [(min(s.stop, o.stop), max(s.start, o.start)) for s in subjects for o in objects]
    present = stems(evidence)
    return [
        *(float(bool(found)) for found in (subjects, objects, predicates)),
        min([_FAR, *(max(end - start, 0) for start, end in gaps)]),
        float(any(start <= p.start and p.stop <= end for start, end in gaps for p in predicates)),
        *(share_present(part, present) for part in parts),
    ]


def _occurrences(phrase: list[str], text: list[str]) -> list[range]:
    starts = (start for start in range(len(text)) if text[start : start + len(phrase)] == phrase)
    return [range(start, start + len(phrase)) for start in starts] if phrase else []


def _similarities(pair: Pair, vectors: WordVectors) -> list[float]:
    """Each is that of the sentence which is most like the claim."""
    claim = content_words(pair.claim)
    sentences = [content_words(sentence) for sentence in pair.sentences]
    return [
        max((measure(claim, sentence) for sentence in sentences), default=0.0)
        for measure in (jaccard, count_cosine, vectors.similarity)
    ]
