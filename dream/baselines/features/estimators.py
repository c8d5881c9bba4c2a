"""The four feature models: their grids, their fitting and their stored form."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from dream.baselines.features.xi import xi_features
from dream.baselines.pairs import Pair
from dream.baselines.splits import claim_key
from dream.baselines.vectors import WordVectors
from dream.config.baselines import BaselineSettings

# Each list starts with the value that the paper found best. It does not give its grids.
GRIDS: dict[str, dict[str, list[Any]]] = {
    "xi-rf": {"max_depth": [10, 5, 20], "criterion": ["entropy", "gini"]},
    "xi-svm": {"C": [100, 1], "gamma": [0.001, 0.1]},
    "xi-mlp": {"hidden_layer_sizes": [(44, 44), (22,)], "activation": ["relu", "tanh"]},
    "xgboost": {"max_depth": [8, 3], "n_estimators": [1000, 100]},
}

_ESTIMATOR_FILE = "estimator.skops"
_BOOSTER_FILE = "booster.json"
# The only types in our files that skops does not trust by itself.
_TRUSTED = [
    "sklearn.tree._tree.Tree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
]
# A forest can give a label no vote at all.
_LEAST_PROBABILITY = 1e-6


class FeatureModel:
    def __init__(self, name: str, features: Any, estimator: Any) -> None:
        self.name, self.estimator = name, estimator
        self.features = features

    @classmethod
    def fit(
        cls,
        name: str,
        pairs: Sequence[Pair],
        labels: Sequence[str],
        vectors: WordVectors,
        settings: BaselineSettings,
        seed: int,
    ) -> tuple[FeatureModel, dict[str, Any]]:
        """The model, and what the search found."""
        features: Callable[[Sequence[Pair]], np.ndarray] = partial(xi_features, vectors=vectors)
        if name == "xgboost":
            from dream.baselines.features.tosik import TosikFeatures

            features = TosikFeatures.fit(pairs, vectors, seed)
        values, gold = features(pairs), [labels.index(str(pair.label)) for pair in pairs]
        estimator, scores = _new_estimator(name, seed), []
        best = {key: choices[0] for key, choices in GRIDS[name].items()}
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            if settings.grid_search:
                scores = _search(name, estimator, values, gold, pairs, settings, seed)
                best = max(scores, key=lambda point: point["accuracy"])["parameters"]
            estimator[-1].set_params(**best)
            estimator.fit(values, gold)
        return cls(name, features, estimator), {"name": name, "parameters": best, "grid": scores}

    @classmethod
    def load(cls, name: str, folder: Path, vectors: WordVectors) -> FeatureModel:
        if name != "xgboost":
            estimator = skops.io.load(folder / _ESTIMATOR_FILE, trusted=_TRUSTED)
            return cls(name, partial(xi_features, vectors=vectors), estimator)
        from dream.baselines.features.tosik import TosikFeatures

        estimator = _new_estimator(name, 0)
        estimator[-1].load_model(folder / _BOOSTER_FILE)
        return cls(name, TosikFeatures.load(folder, vectors), estimator)

    def save(self, folder: Path) -> None:
        if self.name == "xgboost":
            self.features.save(folder)
            self.estimator[-1].save_model(folder / _BOOSTER_FILE)
        else:
            skops.io.dump(self.estimator, folder / _ESTIMATOR_FILE)

    def logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        values = self.features(pairs)
        if self.name != "xi-svm":
            return np.log(self.estimator.predict_proba(values).clip(_LEAST_PROBABILITY))
        margins = self.estimator.decision_function(values)
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins

    def truncates(self, pair: Pair) -> bool:
        return False


def _new_estimator(name: str, seed: int) -> Pipeline:
    if name == "xgboost":
        from xgboost import XGBClassifier

        return Pipeline([("model", XGBClassifier(learning_rate=0.1, random_state=seed))])
    model = {
        "xi-rf": RandomForestClassifier(random_state=seed),
        "xi-svm": SVC(kernel="rbf", break_ties=True),
        "xi-mlp": MLPClassifier(solver="adam", random_state=seed),
    }[name]
    return Pipeline([("scaler", StandardScaler()), ("model", model)])


def _search(
    name: str,
    estimator: Pipeline,
    values: np.ndarray,
    gold: list[int],
    pairs: Sequence[Pair],
    settings: BaselineSettings,
    seed: int,
) -> list[dict[str, Any]]:
    """Each point of the grid with its accuracy, in folds that are made as the split was."""
    folds = StratifiedKFold(settings.folds, shuffle=True, random_state=seed).split(values, gold)
    if settings.split == "disjoint":
        folds = GroupKFold(settings.folds).split(values, gold, list(map(claim_key, pairs)))
    grid = {f"model__{key}": choices for key, choices in GRIDS[name].items()}
    found = GridSearchCV(estimator, grid, cv=list(folds), refit=False).fit(values, gold).cv_results_
    return [
        {
            "parameters": {key.removeprefix("model__"): value for key, value in point.items()},
            "accuracy": float(np.nan_to_num(accuracy)),
        }
        for point, accuracy in zip(found["params"], found["mean_test_score"], strict=True)
    ]
