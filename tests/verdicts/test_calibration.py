import numpy as np
import pytest

from dream.evaluation.calibration import confidence_summary
from dream.labels import LABELS, NEVER
from dream.verdicts.calibration import fit_calibration, probabilities


def simulated(count, seed):
    """A verifier that is three times too sure, and that ignores what weak evidence implies."""
    random = np.random.default_rng(seed)
    logits, scores = random.normal(0, 1.5, (count, 3)), random.normal(5, 3, count)
    truth = logits + np.outer(5 - scores, [0, 0, 0.3]) + random.gumbel(size=(count, 3))
    return 3 * logits, scores, np.array(LABELS)[truth.argmax(axis=1)]


def error(chances, labels):
    correct = np.array(LABELS)[chances.argmax(axis=1)] == labels
    return confidence_summary(chances.max(axis=1), correct)["ece"]


def test_a_few_hundred_labels_calibrate_new_claims():
    calibration = fit_calibration(*simulated(600, seed=0))
    logits, scores, labels = simulated(5000, seed=1)
    assert error(probabilities(logits, scores, None), labels) > 0.15
    assert error(probabilities(logits, scores, calibration), labels) < 0.04
    assert calibration.score_weights[2] < 0


def test_labels_of_two_kinds_and_no_scores_give_moderate_numbers():
    logits, scores, labels = simulated(300, seed=0)
    kept = labels != LABELS[2]
    calibration = fit_calibration(logits[kept], scores[kept] * np.nan, labels[kept], balance=True)
    assert not any(calibration.score_weights)
    assert np.abs(calibration.bias).max() < 5


def test_balance_takes_the_labels_shares_out_of_the_fit():
    labels = [LABELS[0]] * 800 + [LABELS[1]] * 100 + [LABELS[2]] * 100
    blind = np.zeros((1000, 3)), np.full(1000, np.nan)
    for balance, share in ((False, 0.8), (True, 1 / 3)):
        calibration = fit_calibration(*blind, labels, balance=balance)
        assert probabilities(*blind, calibration)[0, 0] == pytest.approx(share, abs=0.01)


def test_a_two_way_judge_is_calibrated_and_still_never_refutes():
    logits, scores, labels = simulated(600, seed=0)
    logits[:, 2], logits[:, 1] = np.logaddexp(logits[:, 1], logits[:, 2]), NEVER
    chances = probabilities(logits, scores, fit_calibration(logits, scores, labels))
    assert not chances[:, 1].any()
    assert chances[:, 0].mean() == pytest.approx(np.mean(labels == LABELS[0]), abs=0.02)
    assert error(chances, np.where(labels == LABELS[0], labels, LABELS[2])) < 0.06
