"""Every baseline's name, as `dream train` and a model's manifest spell it, and what it needs."""

from importlib.util import find_spec

from dream.errors import InputError

# These read a claim and the plain text of its evidence.
PAIR_MODELS = {
    "simplelstm": "SimpleLSTM",
    "te": "decomposable attention",
    "xi-rf": "a random forest on XI-FEATURE's features",
    "xi-svm": "an SVM on XI-FEATURE's features",
    "xi-mlp": "an MLP on XI-FEATURE's features",
    "xgboost": "XGBoost on Tosik's features",
    "nli": "a pretrained NLI checkpoint",
}
WORD_NETWORKS = ("simplelstm", "te")
FEATURE_MODELS = ("xi-rf", "xi-svm", "xi-mlp", "xgboost")

# These read the states of the verifier's frozen encoder.
HEADS = {
    "concat": "a head on the concatenated evidence (after Nie et al.)",
    "aggregate": "a head that aggregates a verdict for each sentence (after Yoneda et al.)",
    "pool": "a head that pools the sentences (after Hanselowski et al.)",
    "gear": "a head on a graph of sentences (after GEAR)",
    "kgat": "a head with kernel attention (after KGAT)",
}

_MODULES = {
    "xgboost": ("xgboost", "ot", "vaderSentiment", "skops"),
    **dict.fromkeys(("xi-rf", "xi-svm", "xi-mlp"), ("skops",)),
    "word2vec": ("gensim",),
}


def require_extra(purpose: str) -> None:
    """`purpose` is a baseline's name, or "word2vec"."""
    if missing := [name for name in _MODULES.get(purpose, ()) if find_spec(name) is None]:
        raise InputError(
            f"{purpose} needs the module {missing[0]}; install dream's extra `baselines`, "
            "with `pip install '.[baselines]'` in its folder"
        )
