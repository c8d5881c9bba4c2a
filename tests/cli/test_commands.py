from inspect import signature
from pkgutil import resolve_name

from dream.cli.commands import COMMANDS
from dream.cli.flags import JOB, SETTING


def test_each_command_takes_exactly_its_flags():
    for name, (run, _, flags) in COMMANDS.items():
        own = (flag for flag in flags if flag not in JOB)
        names = {f.options.get("dest", f.name.lstrip("-").replace("-", "_")) for f in own}
        offered = {each for each in names if not each.startswith(SETTING)} - {"name"}
        taken = set(signature(resolve_name(f"dream.cli.{run}")).parameters)
        assert taken - {"settings", "flags", "model", "name"} == offered, name
