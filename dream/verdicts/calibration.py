"""From logits to probabilities that mean what they say."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dream.config.verifier import Calibration
from dream.judges.passage import working_on
from dream.labels import LABELS, NEVER, agrees
from dream.tables import is_given
from dream.text.cover import exact_terms, sentence_terms, terms

# With fewer labelled claims than this, a fit would be mostly noise.
MIN_CLAIMS = 50

# Gaussian priors, as precisions, around a calibration that only changes the temperature. They keep
# a few hundred labels, or labels of only two kinds, from producing extreme numbers. All of
# these were chosen by judgement.
_MIXING_PRIOR = 20.0
_TEMPERATURE_PRIOR = 1.0
_BIAS_PRIOR = 1.0
# The firmest, because another corpus's scores lie elsewhere.
_SCORE_PRIOR = 20.0
_WORD_PRIOR = 5.0
_USUAL_TERMS = 10


def best_score(evidence: Sequence[Mapping[str, Any]]) -> float:
    """NaN where there is none to go by: nobody searched for evidence that came with the claim."""
    return max((s["score"] for s in evidence if s["text"] and not is_given(s)), default=np.nan)


def word_signs(row: Mapping[str, Any]) -> list[float]:
    """What `Calibration.word_weights` weigh. An NLI model overlooks a detail that has no source."""
    read = row["evidence_read"]
    evidence = row["evidence"] if read is None else [row["evidence"][position] for position in read]
    claim = terms(row["statement"])
    pages = {sentence["page"] for sentence in evidence}
    working = working_on(row, (0, len(row["statement"])), pages)
    absent = claim.difference(*map(sentence_terms, evidence), *map(terms, working))
    return [
        len(absent) / max(len(claim), 1),
        float(bool(absent & exact_terms(row["statement"]))),
        float(np.tanh(np.log((len(claim) + 1) / _USUAL_TERMS))),
    ]


def probabilities(
    logits: np.ndarray,
    scores: np.ndarray,
    calibration: Calibration | None,
    signs: np.ndarray | None = None,
) -> np.ndarray:
    """(claims, 3) logits, (claims,) best scores and (claims, 3) `word_signs` -> (claims, 3)"""
    log_probabilities = _log_softmax(logits)
    if calibration:
        strength = _strength(scores, calibration.score_center, calibration.score_scale)
        log_probabilities = _log_softmax(
            _features(logits) @ np.array(calibration.weights).T
            + calibration.bias
            + np.outer(strength, calibration.score_weights)
            + (0 if signs is None else signs @ np.array(calibration.word_weights).T)
        )
    chances, is_two_way = np.exp(log_probabilities), _is_two_way(logits)
    chances[is_two_way, 2] += chances[is_two_way, 1]
    chances[is_two_way, 1] = 0
    return chances


def fit_calibration(
    logits: np.ndarray,
    scores: np.ndarray,
    labels: Sequence[str],
    *,
    signs: np.ndarray | None = None,
    balance: bool = False,
    weights: np.ndarray | None = None,
    is_foreign: Sequence[bool] | np.ndarray = (),
    **names: str | None,
) -> Calibration:
    """`names` are the calibration's `model`, `selector` and `fitted_on`.

    With `balance`, the result is for claims among which the labels are equally common; `weights`
    say instead how much each claim counts. UNSUPPORTED stands for either of its two verdicts.
    """
    from scipy.optimize import minimize

    known = scores[~np.isnan(scores)]
    center = round(float(np.median(known)), 2) if len(known) else 0.0
    scale = max(round(2 * float(known.std()), 2), 0.01) if len(known) else 1.0
    signs = np.zeros_like(logits) if signs is None else signs
    # (claims, 8)
    features = np.column_stack(
        [_features(logits), np.ones(len(logits)), _strength(scores, center, scale), signs]
    )
    is_right = np.array([[agrees(label, verdict) for verdict in LABELS] for label in labels])
    is_right[_is_two_way(logits), 1:] = ~is_right[_is_two_way(logits), :1]
    if weights is None:
        weights = class_weights(labels) if balance else np.ones(len(labels))
    identity = np.eye(3, 8)
    priors = np.array([*[_MIXING_PRIOR] * 3, _BIAS_PRIOR, _SCORE_PRIOR, *[_WORD_PRIOR] * 3])

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        sharpening, changes = parameters[0], parameters[1:].reshape(identity.shape)
        predicted = _log_softmax(features @ ((1 + sharpening) * identity + changes).T)
        right = np.where(is_right, predicted, -np.inf)
        likelihood = np.logaddexp.reduce(right, axis=1)
        gradient = (
            (np.exp(predicted) - np.exp(right - likelihood[:, None])).T * weights
        ) @ features
        penalty = _TEMPERATURE_PRIOR * sharpening**2 + (priors * changes**2).sum()
        return penalty / 2 - likelihood @ weights, np.append(
            gradient.trace() + _TEMPERATURE_PRIOR * sharpening, gradient + priors * changes
        )

    best = minimize(cost, np.zeros(1 + identity.size), jac=True, method="L-BFGS-B").x
    fitted = ((1 + best[0]) * identity + best[1:].reshape(identity.shape)).round(3)
    return Calibration.model_validate(
        names
        | {
            "weights": fitted[:, :3].tolist(),
            "bias": fitted[:, 3].tolist(),
            "score_weights": fitted[:, 4].tolist(),
            "word_weights": fitted[:, 5:].tolist(),
            "score_center": center,
            "score_scale": scale,
            "for_english": bool(2 * sum(is_foreign) <= len(is_foreign)),
        }
    )


def class_weights(labels: Sequence[str]) -> np.ndarray:
    """A weight for each claim, of 1 on average, by which every label counts the same."""
    _, kinds, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return len(labels) / len(counts) / counts[kinds]


def _is_two_way(logits: np.ndarray) -> np.ndarray:
    return logits[:, 1] == NEVER


def _features(logits: np.ndarray) -> np.ndarray:
    """Log-probabilities. A two-way judge's failure counts half for each of the two verdicts."""
    found, is_two_way = _log_softmax(logits), _is_two_way(logits)
    found[is_two_way, 1:] = found[is_two_way, 2:] - np.log(2)
    return found


def _strength(scores: np.ndarray, center: float, scale: float) -> np.ndarray:
    return np.nan_to_num(np.tanh((scores - center) / scale))


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)
