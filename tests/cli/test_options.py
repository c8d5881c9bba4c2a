import pytest

from dream.cli.main import build_parser

JUDGING = [
    "backfill c.csv --out o",
    "calibrate c.csv --out o",
    "ablate --dev c.csv --out o",
    *("check", "run", "setup", "doctor"),
]


@pytest.mark.parametrize("command", JUDGING)
def test_judges_are_named_in_their_order(command):
    given = [*command.split(), "--judge", "openai:small", "--judge", "dream"]
    assert vars(build_parser().parse_args(given))["setting:judge.use"] == ["openai:small", "dream"]
