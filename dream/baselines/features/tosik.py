"""The twenty features of Tosik et al. (2018), with the claim as headline and evidence as body."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import ot
import skops.io
from scipy.spatial.distance import cdist
from scipy.special import rel_entr
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from dream.baselines.features.overlap import count_cosine, jaccard, share_present, stems
from dream.baselines.pairs import Pair
from dream.baselines.vectors import WordVectors
from dream.text.words import content_words, words

_REPEATED = ("vector_similarity", "ngram_overlap", "word_overlap", "refuting_words")
NAMES = (
    *("tfidf_cosine", "topics_claim_to_evidence", "topics_evidence_to_claim", "count_cosine"),
    *("hamming", "word_movers_distance", "subject_overlap", "object_overlap"),
    *("claim_length", "evidence_length", "claim_sentiment", "evidence_sentiment"),
    *_REPEATED,
    *(f"{name}_at_start" for name in _REPEATED),
)

_START_WORDS = 250
_TOPICS = 25
_REFUTING = stems(
    words(
        "fake fraud hoax false deny denies not no never despite nope doubt bogus debunk prank "
        "retract refuse"
    )
)
_VOCABULARY_FILE = "vocabulary.json"
_STATISTICS_FILE = "statistics.skops"


class TosikFeatures:
    """Word weights and topics are learnt from the training texts alone."""

    def __init__(self, vocabulary: list[str], tfidf: Any, topics: Any, vectors: WordVectors):
        self._vocabulary, self._tfidf, self._topics = vocabulary, tfidf, topics
        self._counter = CountVectorizer(analyzer=content_words, vocabulary=vocabulary)
        self._vectors, self._sentiment = vectors, SentimentIntensityAnalyzer()

    @classmethod
    def fit(cls, pairs: Sequence[Pair], vectors: WordVectors, seed: int) -> TosikFeatures:
        texts = list(dict.fromkeys(text for pair in pairs for text in (pair.claim, pair.evidence)))
        counter = CountVectorizer(analyzer=content_words)
        counts = counter.fit_transform(texts)
        topics = LatentDirichletAllocation(
            _TOPICS, learning_method="online", max_iter=2, batch_size=512, random_state=seed
        )
        vocabulary = counter.get_feature_names_out().tolist()
        return cls(vocabulary, TfidfTransformer().fit(counts), topics.fit(counts), vectors)

    @classmethod
    def load(cls, folder: Path, vectors: WordVectors) -> TosikFeatures:
        vocabulary = json.loads((folder / _VOCABULARY_FILE).read_bytes())
        tfidf, topics = skops.io.load(folder / _STATISTICS_FILE)
        return cls(vocabulary, tfidf, topics, vectors)

    def save(self, folder: Path) -> None:
        (folder / _VOCABULARY_FILE).write_text(json.dumps(self._vocabulary))
        skops.io.dump([self._tfidf, self._topics], folder / _STATISTICS_FILE)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        """(pairs, 20), in the order of NAMES."""
        claims = self._counter.transform([pair.claim for pair in pairs])
        evidence = self._counter.transform([pair.evidence for pair in pairs])
        products = self._tfidf.transform(claims).multiply(self._tfidf.transform(evidence))
        claim_topics, evidence_topics = map(self._topics.transform, (claims, evidence))
        return np.column_stack(
            [
                np.asarray(products.sum(axis=1)).ravel(),
                rel_entr(claim_topics, evidence_topics).sum(axis=1),
                rel_entr(evidence_topics, claim_topics).sum(axis=1),
                [self._of_pair(pair) for pair in pairs],
            ]
        )

    def _of_pair(self, pair: Pair) -> list[float]:
        claim, evidence = words(pair.claim), words(pair.evidence)
        claim_content, evidence_content = content_words(pair.claim), content_words(pair.evidence)
        present = stems(evidence)
        return [
            count_cosine(claim_content, evidence_content),
            len(set(claim_content) ^ set(evidence_content)),
            self._word_movers_distance(claim_content, evidence_content),
            max((share_present(t.subject, present) for t in pair.triples), default=0.0),
            max((share_present(t.object, present) for t in pair.triples), default=0.0),
            len(claim),
            len(evidence),
            self._sentiment.polarity_scores(pair.claim)["compound"],
            self._sentiment.polarity_scores(pair.evidence)["compound"],
            *self._repeated(claim, evidence),
            *self._repeated(claim[:_START_WORDS], evidence[:_START_WORDS]),
        ]

    def _repeated(self, claim: list[str], evidence: list[str]) -> list[float]:
        ngrams = _ngrams(claim)
        return [
            self._vectors.similarity(claim, evidence),
            len(ngrams & _ngrams(evidence)) / max(len(ngrams), 1),
            jaccard(claim, evidence),
            len(_REFUTING & (stems(claim) ^ stems(evidence))),
        ]

    def _word_movers_distance(self, claim: list[str], evidence: list[str]) -> float:
        """NaN, which XGBoost takes for a missing value, if a text has no words."""
        if not (claim and evidence):
            return np.nan
        # The cost grows with the cube of the words.
        costs = cdist(*(self._vectors.embed(text[:_START_WORDS]) for text in (claim, evidence)))
        return float(ot.emd2(*(ot.unif(count) for count in costs.shape), costs))


def _ngrams(text: list[str]) -> set[tuple[str, ...]]:
    return {
        tuple(text[start : start + size])
        for size in (2, 3)
        for start in range(len(text) - size + 1)
    }
