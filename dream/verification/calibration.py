"""From logits to probabilities that mean what they say."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dream.config.verifier import Calibration
from dream.labels import LABELS
from dream.tables import GIVEN_PAGE

# With fewer labelled claims than this, a fit would be mostly noise.
MIN_CLAIMS = 50

# Gaussian priors, as precisions, around a calibration that only changes the temperature. They keep
# a few hundred labels, or labels of only two kinds, from producing extreme numbers.
_MIXING_PRIOR = 20.0
_TEMPERATURE_PRIOR = 1.0
_BIAS_PRIOR = 1.0
# The firmest, because another corpus's scores lie elsewhere.
_SCORE_PRIOR = 20.0


def best_score(evidence: Sequence[Mapping[str, Any]]) -> float:
    """NaN where there is none to go by: nobody searched for evidence that came with the claim."""
    return max((s["score"] for s in evidence if s["page"] != GIVEN_PAGE), default=np.nan)


def outside_fever(calibration: Calibration) -> Calibration:
    """`calibration` as it applies to claims that are not FEVER's."""
    if not calibration.shift_outside_fever:
        return calibration
    bias = tuple(np.add(calibration.bias, calibration.shift_outside_fever))
    return calibration.model_copy(update={"bias": bias, "score_weights": (0.0, 0.0, 0.0)})


def probabilities(
    logits: np.ndarray, scores: np.ndarray, calibration: Calibration | None
) -> np.ndarray:
    """(claims, 3) logits and (claims,) best scores -> (claims, 3)"""
    log_probabilities = _log_softmax(logits)
    if calibration:
        strength = _strength(scores, calibration.score_center, calibration.score_scale)
        log_probabilities = _log_softmax(
            log_probabilities @ np.array(calibration.weights).T
            + calibration.bias
            + np.outer(strength, calibration.score_weights)
        )
    return np.exp(log_probabilities)


def fit_calibration(
    logits: np.ndarray,
    scores: np.ndarray,
    labels: Sequence[str],
    *,
    balance: bool = False,
    **names: str | None,
) -> Calibration:
    """`names` are the calibration's `model`, `selector` and `fitted_on`.

    With `balance`, the result is for claims among which the labels are equally common.
    """
    from scipy.optimize import minimize

    known = scores[~np.isnan(scores)]
    center = round(float(np.median(known)), 2) if len(known) else 0.0
    scale = max(round(2 * float(known.std()), 2), 0.01) if len(known) else 1.0
    # (claims, 5)
    features = np.column_stack(
        [_log_softmax(logits), np.ones(len(logits)), _strength(scores, center, scale)]
    )
    is_label = np.array(labels)[:, None] == np.array(LABELS)
    counts = is_label.sum(axis=0)
    weights = np.ones(len(labels))
    if balance:
        weights = len(labels) / np.count_nonzero(counts) / (is_label @ counts)
    identity = np.eye(3, 5)
    priors = np.array([*[_MIXING_PRIOR] * 3, _BIAS_PRIOR, _SCORE_PRIOR])

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        sharpening, changes = parameters[0], parameters[1:].reshape(3, 5)
        predicted = _log_softmax(features @ ((1 + sharpening) * identity + changes).T)
        gradient = ((np.exp(predicted) - is_label).T * weights) @ features
        penalty = _TEMPERATURE_PRIOR * sharpening**2 + (priors * changes**2).sum()
        return penalty / 2 - predicted[is_label] @ weights, np.append(
            gradient.trace() + _TEMPERATURE_PRIOR * sharpening, gradient + priors * changes
        )

    best = minimize(cost, np.zeros(16), jac=True, method="L-BFGS-B").x
    fitted = ((1 + best[0]) * identity + best[1:].reshape(3, 5)).round(3)
    return Calibration.model_validate(
        names
        | {
            "weights": fitted[:, :3].tolist(),
            "bias": fitted[:, 3].tolist(),
            "score_weights": fitted[:, 4].tolist(),
            "score_center": center,
            "score_scale": scale,
        }
    )


def _strength(scores: np.ndarray, center: float, scale: float) -> np.ndarray:
    return np.nan_to_num(np.tanh((scores - center) / scale))


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)
