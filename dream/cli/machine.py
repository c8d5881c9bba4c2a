"""`dream doctor`, `setup` and `fetch`."""

from dream.cli.printing import print_table, say
from dream.config import Settings
from dream.workflows.machine import setup as workflow
from dream.workflows.machine.doctor import examine
from dream.workflows.machine.fetch import FEVER_FILES, FEVER_URL, fetch_fever


def doctor(index: str | None, out: str | None, settings: Settings) -> int:
    faults = 0
    for finding in examine(settings, index, out):
        say(f"{'FAULT' if finding.fix else 'ok':<6} {finding.topic:<9} {finding.detail}")
        if finding.fix:
            faults += 1
            say(f"{'':<6} {'Fix:':<9} {finding.fix}")
    say(f"{faults} to fix." if faults else "Nothing to fix.")
    return 1 if faults else 0


def setup(training: bool, allennlp: bool, settings: Settings) -> None:
    for name, place in workflow.fetch(settings, training=training, allennlp=allennlp):
        say(f"{name:<14} {place}")
    folders = " and ".join(map(str, workflow.cache_folders()))
    say(f"Ready. For a machine with no network, copy {folders}, keeping links.")


def fetch(out: str | None, url: str | None) -> None:
    folder = fetch_fever(out, url or FEVER_URL)
    files = [folder / name for name in FEVER_FILES]
    print_table((file, f"{file.stat().st_size / 1e6:,.1f} MB") for file in files)
