import numpy as np
import pytest

from dream.config import load_settings
from dream.config.verifier import Calibration
from dream.verdicts.stage import KEPT_ABROAD
from dream.workflows.train.choosing import Labelled, Target, choose


def labelled(good, bad, split="none", shift=0.0, statement="A claim"):
    """Logits that lean the right way, with much overlap."""
    noise = np.random.default_rng(0)
    rows = [
        (label, [sentence(noise.normal(lean + shift)) for _ in range(1 + 2 * (split != "none"))])
        for label, lean, count in (("SUPPORTS", 0.7, good), ("UNSUPPORTED", -0.7, bad))
        for _ in range(count)
    ]
    rows = [(label, [each | {"statement": statement} for each in own]) for label, own in rows]
    settings = load_settings(None, {"claims": {"kind": "other", "split": split}})
    return Labelled.of(rows, settings, english_only=True)


def sentence(support):
    read = {"statement": "A claim", "evidence": [], "evidence_read": None, "flags": []}
    return read | {"logits": [support, -3.0, 0.0]}


def test_a_rare_label_is_not_given_up_for_accuracy():
    data = labelled(46, 10)
    new, before, *_ = choose(data, Calibration(), Target())
    used = data.quality(data.chances(new or Calibration()))
    assert before["caught"] >= 0.6 and used["caught"] >= before["caught"] - 0.1


def test_a_fit_is_taken_only_if_it_is_no_worse():
    new, before, after, _ = choose(labelled(150, 150, shift=2), Calibration(), Target())
    assert new and after["balanced_accuracy"] > before["balanced_accuracy"] + 0.1
    rows = [(label, [sentence(0.01 * lean)]) for label, lean in (("SUPPORTS", 1), ("REFUTES", -1))]
    for _, [each] in rows:
        each["logits"][1:] = [0.0, -3.0]
    settings = load_settings(None, {"claims.kind": "other"})
    data = Labelled.of(rows * 25 + [("NOT ENOUGH INFO", [sentence(-0.01)])] * 3, settings)
    new, before, after, _ = choose(data, Calibration(), Target())
    assert new is None and after["balanced_accuracy"] < before["balanced_accuracy"]


@pytest.mark.parametrize("split", ["none", "sentences"])
def test_a_recall_or_a_false_alarm_rate_can_be_asked_for(split):
    data = labelled(40, 20, split)
    keen, calm = (
        data.quality(data.chances(choose(data, Calibration(), target).calibration))
        for target in (Target(recall=0.9), Target(false_alarms=0.05))
    )
    assert keen["caught"] == pytest.approx(0.9) and calm["false_alarms"] == pytest.approx(0.05)


@pytest.mark.parametrize("split", ["none", "sentences"])
def test_another_language_is_tempered_until_its_confidence_has_been_fitted(split):
    german = "Die Miete beträgt mehr als tausend Euro im Monat."
    home, abroad = (labelled(40, 40, split, 2, statement) for statement in ("A claim", german))
    most = 0.5 + KEPT_ABROAD / 2
    assert abroad.chances(Calibration()).max() < most < home.chances(Calibration()).max()
    assert choose(home, Calibration(), Target()).calibration.for_english
    new = choose(abroad, Calibration(), Target()).calibration
    # Whole answers move only the threshold.
    assert new.for_english == (split == "sentences") == (abroad.chances(new).max() < most)
