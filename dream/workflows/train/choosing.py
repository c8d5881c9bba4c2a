"""Chooses a calibration by how it does on labelled rows that it has not seen."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dream.config import Settings
from dream.config.verifier import Calibration
from dream.evaluation.calibration import confidence_summary
from dream.evaluation.labels import label_scores
from dream.labels import FAILING, LABELS, NO_CLAIM, SUPPORTS, agrees
from dream.tables import ASSERTS_NOTHING, VETOED
from dream.text.language import is_foreign
from dream.verdicts.answers import Row, judged
from dream.verdicts.calibration import best_score, fit_calibration, probabilities, word_signs
from dream.verdicts.ladder import is_in_doubt
from dream.verdicts.stage import KEPT_ABROAD, tempered

# These were chosen by judgement.
_FOLDS = 5
# A fit to the labels' true shares may cost a label this much recall. Beyond it, all weigh alike.
_RECALL_GIVEN_UP = 0.05
_SHIFTS = sorted(np.arange(-4, 4.1, 0.25).tolist(), key=abs)
_WIDEST_SHIFT = 32.0
_HALVINGS = 16
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
_OF_A_SENTENCE = ("is_read", "is_foreign", "scores", "logits", "signs")
_OF_A_CLIMB = ("balanced_accuracy", "label_accuracy", "caught", "false_alarms")

Verdict = tuple[str, float]


class Target(NamedTuple):
    """The least share of unsupported rows to catch, or the greatest of supported ones to fail."""

    recall: float | None = None
    false_alarms: float | None = None


@dataclass(frozen=True)
class Labelled:
    """Input rows with a label, and what one judge said of their sentences."""

    settings: Settings
    # Whether that is all that the judge knows.
    english_only: bool
    labels: np.ndarray
    # For each sentence: its row, from 0 and in order, its flags, and whether the judge read it.
    owners: np.ndarray
    flags: list[list[str]]
    is_read: np.ndarray
    is_foreign: np.ndarray
    scores: np.ndarray
    # (sentences, 3) each
    logits: np.ndarray
    signs: np.ndarray

    @classmethod
    def of(
        cls,
        rows: Sequence[tuple[str, Sequence[Row]]],
        settings: Settings,
        english_only: bool = False,
    ) -> "Labelled":
        sentences = [sentence for _, group in rows for sentence in group]
        signs = [word_signs(s) if settings.reader.passage_words else [0, 0, 0] for s in sentences]
        return cls(
            settings,
            english_only,
            np.array([label for label, _ in rows]),
            np.repeat(np.arange(len(rows)), [len(group) for _, group in rows]),
            [sentence["flags"] for sentence in sentences],
            np.array([sentence["evidence_read"] != [] for sentence in sentences], bool),
            np.array(list(map(is_foreign, sentences)), bool),
            np.array([best_score(sentence["evidence"]) for sentence in sentences]),
            np.array([sentence["logits"] for sentence in sentences]),
            np.array(signs, float),
        )

    @property
    def needs_judge(self) -> np.ndarray:
        return np.array([{VETOED, ASSERTS_NOTHING}.isdisjoint(own) for own in self.flags], bool)

    @property
    def answered(self) -> np.ndarray:
        """For each row, whether the judge abstained on none of its sentences."""
        return ~np.isin(np.arange(len(self.labels)), self.owners[self.needs_judge & ~self.is_read])

    def only(self, rows: np.ndarray) -> "Labelled":
        kept = rows[self.owners]
        return replace(
            self,
            labels=self.labels[rows],
            owners=(np.cumsum(rows) - 1)[self.owners[kept]],
            flags=[flags for flags, is_kept in zip(self.flags, kept, strict=True) if is_kept],
            **{name: getattr(self, name)[kept] for name in _OF_A_SENTENCE},
        )

    def chances(self, calibration: Calibration) -> np.ndarray:
        found = probabilities(self.logits, self.scores, calibration, self.signs)
        for row in np.flatnonzero(self.is_foreign & self.english_only & calibration.for_english):
            found[row] = tempered(found[row].tolist(), KEPT_ABROAD)
        return found

    def verdicts(self, chances: np.ndarray) -> list[Verdict]:
        chances = np.where([[VETOED in flags] for flags in self.flags], (0, 0, 1), chances)
        own = list(zip(np.array(LABELS)[chances.argmax(1)].tolist(), chances.max(1), strict=True))
        own = [
            (NO_CLAIM, 1.0) if ASSERTS_NOTHING in flags else verdict
            for verdict, flags in zip(own, self.flags, strict=True)
        ]
        if self.settings.claims.split == "none":
            return own
        groups: list[list[Row]] = [[] for _ in self.labels]
        for row, (verdict, confidence), p, flags in zip(
            self.owners, own, chances, self.flags, strict=True
        ):
            groups[row].append(
                {"verdict": verdict, "confidence": confidence, "p_supports": p[0], "flags": flags}
            )
        return [judged(group, self.settings)[:2] for group in groups]

    def quality(self, chances: np.ndarray) -> dict[str, Any]:
        verdicts = self.verdicts(chances)
        pairs = [
            (str(label), verdict) for label, (verdict, _) in zip(self.labels, verdicts, strict=True)
        ]
        correct = [agrees(*pair) for pair in pairs]
        checked = [n for n, (verdict, _) in enumerate(verdicts) if verdict != NO_CLAIM]
        fails, is_good = np.array([v in FAILING for _, v in pairs]), self.labels == SUPPORTS
        return {
            "label_accuracy": float(np.mean(correct)),
            **label_scores(Counter(pairs)),
            "caught": float(fails[~is_good].mean()) if not is_good.all() else None,
            "false_alarms": float(fails[is_good].mean()) if is_good.any() else None,
            **confidence_summary([verdicts[n][1] for n in checked], [correct[n] for n in checked]),
        }


Method = Callable[[Labelled], Calibration]


class Choice(NamedTuple):
    # None if the old one is better.
    calibration: Calibration | None
    before: dict[str, Any]
    # Of the new one, chosen or not.
    after: dict[str, Any]
    # Of each sentence, by the one that is chosen, and cross-validated if that is new. NaN in a row
    # on which the judge abstained.
    chances: np.ndarray


def choose(whole: Labelled, old: Calibration, target: Target) -> Choice:
    """The first method that is no worse than `old`, moved to the `target` if there is one."""
    data, found = whole.only(whole.answered), np.full(whole.logits.shape, np.nan)
    before = data.quality(data.chances(old))
    # An answer's label says nothing about any one sentence, so there only the threshold moves.
    methods: list[tuple[Method, float]] = (
        [(partial(_fitted, balance=False), _RECALL_GIVEN_UP), (partial(_fitted, balance=True), 1)]
        if data.settings.claims.split == "none"
        else [(partial(_best_shift, old), 1)]
    )
    best: Method | None = None
    for method, given_up in methods:
        after = data.quality(chances := _cross_validated(data, method))
        losses = (
            s["recall"] - after["by_label"][n]["recall"] for n, s in before["by_label"].items()
        )
        if after["balanced_accuracy"] >= before["balanced_accuracy"] and max(losses) <= given_up:
            best = method
            break
    if target != Target():
        best = partial(_on_target, best or (lambda _: old), target)
        after = data.quality(chances := _cross_validated(data, best))
    found[whole.answered[whole.owners]] = chances if best else data.chances(old)
    return Choice(best(data) if best else None, before, after, found)


def climbs(data: Labelled, rungs: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    """What a ladder makes of `data` under each threshold. `rungs` are its judges' chances."""
    found = []
    for below in sorted({*_THRESHOLDS, data.settings.judge.doubt_below}):
        chances, shares = rungs[0], []
        for theirs in rungs[1:]:
            sureness = chances.max(axis=1)
            is_open = data.needs_judge & (np.isnan(sureness) | is_in_doubt(sureness, below))
            chances = np.where(is_open[:, None] & ~np.isnan(theirs), theirs, chances)
            shares.append(float(is_open.mean()))
        quality = data.quality(np.where(np.isnan(chances), (0, 0, 1), chances))
        found.append(
            {"below": below, "goes_up": shares} | {key: quality[key] for key in _OF_A_CLIMB}
        )
    return found


def _fitted(data: Labelled, balance: bool) -> Calibration:
    data = data.only(data.is_read)
    return fit_calibration(
        data.logits,
        data.scores,
        data.labels.tolist(),
        signs=data.signs,
        balance=balance,
        is_foreign=data.is_foreign,
    )


def _shifted(calibration: Calibration, shift: float) -> Calibration:
    """One that is readier to say SUPPORTS, by so many log-odds."""
    supports, *others = calibration.bias
    return calibration.model_copy(
        update={"bias": (round(float(supports + shift), 4), *map(float, others))}
    )


def _best_shift(old: Calibration, data: Labelled) -> Calibration:
    shifted = (_shifted(old, shift) for shift in _SHIFTS)
    return max(shifted, key=lambda each: data.quality(data.chances(each))["balanced_accuracy"])


def _on_target(method: Method, target: Target, data: Labelled) -> Calibration:
    """Failing more rows catches more and alarms more, so the shift that just does is bisected."""
    base = method(data)
    meets, misses = (-_WIDEST_SHIFT, _WIDEST_SHIFT)[:: -1 if target.recall is None else 1]
    for _ in range(_HALVINGS):
        found = data.quality(data.chances(_shifted(base, middle := (meets + misses) / 2)))
        if target.recall is None:
            is_met = (found["false_alarms"] or 0) <= (target.false_alarms or 0)
        else:
            is_met = (found["caught"] or 0) >= target.recall
        meets, misses = (middle, misses) if is_met else (meets, middle)
    return _shifted(base, meets)


def _cross_validated(data: Labelled, method: Method) -> np.ndarray:
    """Each row's chances under a calibration that has not seen it. Folds share out each label."""
    shuffled = np.random.default_rng(0).permutation(len(data.labels))
    folds = np.argsort(shuffled[np.argsort(data.labels[shuffled], kind="stable")]) % _FOLDS
    found = np.zeros(data.logits.shape)
    for fold in range(_FOLDS):
        fitted = method(data.only(folds != fold))
        found[folds[data.owners] == fold] = data.only(folds == fold).chances(fitted)
    return found
