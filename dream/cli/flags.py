"""Flags as data, and those that several commands share."""

import argparse
from typing import Any, NamedTuple

from dream.errors import InputError

# Before a setting's key, in the name under which its flag's value is kept.
SETTING = "setting:"


class Flag(NamedTuple):
    name: str
    # For argparse.
    options: dict[str, Any]
    # Its heading in the help.
    group: str | None = None


def flag(name: str, value: str | None, help: str, **options: Any) -> Flag:
    return Flag(name, {"metavar": value, "help": help, **options})


def switch(name: str, help: str, **options: Any) -> Flag:
    return Flag(name, {"action": "store_true", "help": help, **options})


def repeated(name: str, value: str, help: str) -> Flag:
    return flag(name, value, f"{help}; may be repeated", action="append", default=[])


def setting(name: str, value: str | None, key: str, help: str, **options: Any) -> Flag:
    """A flag that is short for `--set key=VALUE`."""
    return flag(name, value, help, dest=SETTING + key, **options)


def number(name: str, least: int, help: str, **options: Any) -> Flag:
    def integer(text: str) -> int:
        if int(text) < least:
            raise InputError(f"{name} must be {least} or more")
        return int(text)

    return flag(name, "N", help, type=integer, **options)


def share(name: str, help: str) -> Flag:
    def fraction(text: str) -> float:
        if not 0 <= (value := float(text.removesuffix("%")) / (100 if "%" in text else 1)) <= 1:
            raise InputError(f"{name} {text}: give a share from 0 to 1, as 0.1 or 10%")
        return value

    return flag(name, "SHARE", help, type=fraction)


def grouped(heading: str, *flags: Flag) -> list[Flag]:
    return [each._replace(group=heading) for each in flags]


class _Indexes(argparse.Action):
    """The first `--index` is stored as usual, and the others are `data.more_indexes`."""

    def __call__(self, _: Any, found: argparse.Namespace, value: Any, flag: Any = None) -> None:
        if getattr(found, self.dest) is None:
            setattr(found, self.dest, value)
        else:
            vars(found).setdefault(f"{SETTING}data.more_indexes", []).append(value)


def indexes(meaning: str = "an index made by `dream index`", dest: str = "index") -> list[Flag]:
    """Where to search, and among which documents."""
    condition = (
        "only documents whose field compares so (=, !=, <, <=, >, >=) with the claim's column, "
        'or with a "value" in quotes; may be repeated'
    )
    return [
        flag("--index", "DIR", f"{meaning}; may be repeated", dest=dest, action=_Indexes),
        setting("--filter", "FIELD=COLUMN", "claims.filters", condition, action="append"),
    ]


def column(name: str) -> Flag:
    meaning = f"the column with {_COLUMNS[name]}"
    action = "append" if name == "evidence" else "store"
    return setting(f"--{name}-column", "NAME", f"claims.{name}_column", meaning, action=action)


def encoding(section: str) -> Flag:
    return setting(
        "--encoding",
        "NAME",
        f"{section}.encoding",
        "of text that is neither Unicode nor Windows-1252",
    )


_COLUMNS = {
    "claim": "the claim",
    "id": "the id",
    "label": "the gold label",
    "context": "a topic, or the preceding sentence",
    "question": "the question that the claim answers",
    "evidence": "each claim's own evidence, in place of an index; may be repeated",
    "within": "the ids of the documents in the index that alone may give evidence",
}
CLAIMS = grouped(
    "reading the claims",
    *map(column, _COLUMNS),
    setting("--label-map", "MAP", "claims.label_map", "as in 1=supported,0=unsupported"),
    encoding("claims"),
    setting("--limit", "N", "claims.limit", "only the first N rows"),
)
SPLIT = setting(
    "--split",
    None,
    "claims.split",
    "check answers or paragraphs sentence by sentence, and give each one verdict",
    choices=["none", "sentences"],
    nargs="?",
    const="sentences",
)
_JUDGES = (
    "dream (the default), a hub name or folder, openai:MODEL or module:Class; "
    "if repeated, each reads only what those before it leave in doubt"
)
CONFIG, SET, MODELS, JUDGE, ADDRESS = grouped(
    "settings",
    flag("--config", "PRESET_OR_FILE", "default, fast, accurate, paper, or YAML"),
    repeated("--set", "KEY=VALUE", "change one setting"),
    flag("--models", "REF", "use the models of a run folder or an MLflow model URI"),
    setting("--judge", "NAME", "judge.use", _JUDGES, action="append"),
    setting("--address", "ADDRESS", "engine.address", "Ray cluster (default: embedded)"),
)
JOB = [MODELS, ADDRESS]
REUSE = repeated("--reuse", "OLD_RUN", "take over what this run already computed")
TRUST = setting("--trust", "FILE", "trust.table", "a table of sources and their weights, 0 to 1")
