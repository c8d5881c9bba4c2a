"""The libraries that only baselines need."""

from importlib.util import find_spec

from dream.errors import InputError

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
