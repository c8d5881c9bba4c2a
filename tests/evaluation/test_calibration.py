import json

import pytest

from dream.evaluation.calibration import confidence_summary


def test_error_bins_and_thresholds():
    confidences = [1.0] * 40 + [0.75] * 20 + [0.55] * 40
    correct = [1] * 39 + [0] + [1] * 16 + [0] * 4 + [1, 0] * 20
    summary = json.loads(json.dumps(confidence_summary(confidences, correct)))
    assert summary["ece"] == pytest.approx(0.4 * 0.025 + 0.2 * 0.05 + 0.4 * 0.05)
    assert [(bin["low"], bin["count"]) for bin in summary["bins"]] == [
        (0.5, 40),
        (0.7, 20),
        (0.9, 40),
    ]
    assert summary["thresholds"] == [
        {"accuracy": 0.9, "confidence": 0.75, "coverage": 0.6},
        {"accuracy": 0.95, "confidence": 1.0, "coverage": 0.4},
    ]


@pytest.mark.parametrize("correct", [[], [1] * 5, [1] * 30 + [0] * 30])
def test_no_threshold_is_promised_from_few_verdicts_or_from_part_of_a_tie(correct):
    thresholds = confidence_summary([0.9] * len(correct), correct)["thresholds"]
    assert [found["confidence"] for found in thresholds] == [None, None]
