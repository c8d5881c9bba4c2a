"""Options that many commands share. Nothing heavy is imported until a command runs."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from dream.config import Settings

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_SETTING = "setting:"


def add_command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    summary: str,
    *,
    ray: bool = False,
    models: bool = False,
    judge: bool = False,
) -> argparse.ArgumentParser:
    """Takes `--config` and `--set`, and if asked `--address`, `--models` and `--judge`."""
    parser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
    )
    parser.set_defaults(run=run, models=None)
    group = parser.add_argument_group("settings")
    group.add_argument("--config", metavar="PRESET_OR_FILE", help="default, fast, paper, or YAML")
    group.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting"
    )
    if models:
        group.add_argument(
            "--models", metavar="REF", help="use the models of a run folder or an MLflow model URI"
        )
    if judge:
        meaning = "dream (the default), a hub name or folder, openai:MODEL or module:Class"
        add_setting(group, "--judge", "judge.use", action=_Once, metavar="NAME", help=meaning)
    if ray:
        add_setting(group, "--address", "engine.address", help="Ray cluster (default: embedded)")
    return parser


def add_setting(parser: argparse._ActionsContainer, flag: str, key: str, **options: Any) -> None:
    """A flag that is short for `--set key=VALUE`."""
    if "choices" not in options:
        options.setdefault("metavar", flag.lstrip("-").upper())
    parser.add_argument(flag, dest=_SETTING + key, **options)


class _Once(argparse.Action):
    def __call__(self, _: Any, found: argparse.Namespace, value: Any, flag: Any = None) -> None:
        if getattr(found, self.dest) is not None:
            raise argparse.ArgumentError(self, "may be given only once")
        setattr(found, self.dest, value)


class _Indexes(argparse.Action):
    """The first `--index` is stored as usual, and the others are `data.more_indexes`."""

    def __call__(self, _: Any, found: argparse.Namespace, value: Any, flag: Any = None) -> None:
        if getattr(found, self.dest) is None:
            setattr(found, self.dest, value)
        else:
            vars(found).setdefault(f"{_SETTING}data.more_indexes", []).append(value)


def add_index(
    parser: argparse.ArgumentParser,
    meaning: str = "an index made by `dream index`",
    key: str | None = None,
) -> None:
    """Where to search, and among which documents. With a `key`, the index is that setting."""
    name, meaning = _SETTING + key if key else "index", f"{meaning}; may be repeated"
    parser.add_argument("--index", dest=name, metavar="DIR", action=_Indexes, help=meaning)
    add_setting(
        parser,
        "--filter",
        "claims.filters",
        action="append",
        metavar="FIELD=COLUMN",
        help="only documents whose field compares so (=, !=, <, <=, >, >=) with the claim's "
        'column, or with a "value" in quotes; may be repeated',
    )


def add_claim_columns(parser: argparse.ArgumentParser, *, split: bool = True) -> None:
    """How to read a file of claims."""
    group = parser.add_argument_group("reading the claims")
    for name, meaning in (
        ("claim", "the claim"),
        ("id", "the id"),
        ("label", "the gold label"),
        ("context", "a topic, or the preceding sentence"),
        ("question", "the question that the claim answers"),
        ("evidence", "each claim's own evidence; no index is needed"),
        ("within", "the ids of the documents in the index that alone may give evidence"),
    ):
        flag, key = f"--{name}-column", f"claims.{name}_column"
        add_setting(group, flag, key, metavar="NAME", help=f"the column with {meaning}")
    if split:
        add_split(group)
    add_setting(group, "--limit", "claims.limit", metavar="N", help="only the first N rows")
    add_encoding(group, "claims")


def add_encoding(parser: argparse._ActionsContainer, section: str) -> None:
    meaning = "of text files, if it is not UTF-8, UTF-16, UTF-32 or Windows-1252"
    add_setting(parser, "--encoding", f"{section}.encoding", metavar="NAME", help=meaning)


def add_split(parser: argparse._ActionsContainer) -> None:
    add_setting(
        parser,
        "--split",
        "claims.split",
        choices=["none", "sentences"],
        nargs="?",
        const="sentences",
        help="check answers or paragraphs sentence by sentence, and give each one verdict",
    )


def add_reuse(parser: argparse.ArgumentParser) -> None:
    meaning = "take over what this run already computed"
    parser.add_argument("--reuse", metavar="OLD_RUN", action="append", default=[], help=meaning)


def add_trust(parser: argparse.ArgumentParser) -> None:
    meaning = "a table of sources and their weights, from 0 (shut out) to 1"
    add_setting(parser, "--trust", "trust.table", metavar="FILE", help=meaning)


def settings_from(arguments: argparse.Namespace) -> Settings:
    """`--config`, then `--models`, then `--set`, then the flags that stand for settings."""
    from dream.workflows.models import resolve_settings

    flags = {
        name.removeprefix(_SETTING): value
        for name, value in vars(arguments).items()
        if name.startswith(_SETTING) and value is not None
    }
    return resolve_settings(arguments.config, arguments.models or None, arguments.set, flags)
