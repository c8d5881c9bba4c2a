import pytest

from dream.cli.main import build_parser, main

JUDGING = [
    "backfill c.csv --out o",
    "calibrate c.csv --out o",
    "ablate --dev c.csv --out o",
    *("check", "run", "setup", "doctor"),
]


@pytest.mark.parametrize("command", JUDGING)
def test_a_judge_is_named_once(command, capsys):
    given = [*command.split(), "--judge", "openai:small"]
    assert vars(build_parser().parse_args(given))["setting:judge.use"] == "openai:small"
    with pytest.raises(SystemExit, match="2"):
        main([*given, "--judge", "dream"])
    assert "--judge: may be given only once" in capsys.readouterr().err
