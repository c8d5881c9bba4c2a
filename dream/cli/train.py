"""`dream train MODEL`."""

from importlib import import_module

from dream.cli.options import Commands

_MODELS = ("selector", "verifier", "srl", "nsmn", "baselines")


def register(commands: Commands) -> None:
    parser = commands.add_parser("train", help="train a model", description="Train a model.")
    models = parser.add_subparsers(title="models", metavar="MODEL", required=True)
    for name in _MODELS:
        import_module(f"dream.cli.train_{name}").register(models)
