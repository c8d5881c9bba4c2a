"""Kills actors, nodes and drivers, presses Ctrl-C and fills the disk while the real commands run.

python -m benchmarks.faults.kills --data FOLDER

It runs in a network namespace of its own, so the models must be cached already.
"""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from dream.cli.printing import print_table
from dream.runtime.cache import cache_root
from dream.tables import PROBABILITY_COLUMNS
from tests.faults import Commits, Job, named
from tests.namespace import ADDRESS, Machines, in_namespace, kill_tree, wait_until
from tests.runs import verdicts

# Each list is one start of the command. Those that end in Ctrl-C use an embedded Ray.
INDEXING = [["actor", "node", "driver"], ["actor", "actor", "Ctrl-C"], ["driver"]]
CHECKING = [["actor", "node", "actor", "driver"], ["actor", "Ctrl-C"], ["node", "actor", "driver"]]
PUBLISHING = [("driver", signal.SIGKILL), ("Ctrl-C", signal.SIGINT)]
FAULTS_WHILE_PUBLISHING = 8


class Trial:
    def __init__(self, folder: Path, machines: Machines, seed: int) -> None:
        self.folder, self.machines, self.random = folder, machines, random.Random(seed)
        self.faults: Counter[tuple[str, str]] = Counter()
        machines.start_node(0, cache=cache_root())
        self.node = machines.start_node(2, cache=cache_root())

    def start(self, arguments: list[object], *, embedded: bool = False) -> Job:
        address = ["--address", "local" if embedded else ADDRESS]
        settings = ["--config", "fast", "--set", "tracking.enabled=false"]
        command = [sys.executable, "-m", "dream", *arguments, *settings, *address]
        return Job(command, self.folder / "log")

    def disturb(self, phase: str, arguments: list[object], plan: list, commits: Commits) -> None:
        """Each fault comes a random while after the job has committed something new."""
        for faults in plan:
            job = self.start(arguments, embedded=faults[-1] == "Ctrl-C")
            for fault in faults:
                wanted = commits.count() + 2
                job.wait_for(lambda wanted=wanted: commits.count() >= wanted)
                time.sleep(self.random.uniform(0, 0.2 if phase == "indexing" else 2))
                self.inflict(phase, fault, job)

    def disturb_publishing(self, arguments: list[object], out: Path) -> None:
        """Publishing is brief. A signal that comes after its end does not count."""
        for fault, sent in PUBLISHING:
            while self.faults["publishing", fault] < FAULTS_WHILE_PUBLISHING:
                old, driver = set(out.glob(".rejects*")), self.start(arguments).driver
                while driver.poll() is None and not set(out.glob(".rejects*")) - old:
                    time.sleep(0.02)
                time.sleep(self.random.uniform(0, 0.2))
                driver.send_signal(sent)
                driver.wait()
                if not (out / "summary.json").exists():
                    assert driver.returncode in (-signal.SIGKILL, 130), driver.returncode
                    self.faults["publishing", fault] += 1

    def fill_the_disk(self, arguments: list[object], out: Path) -> None:
        """`out` is a file system of its own, which shrinks to little more than it holds."""
        room = shutil.disk_usage(out).used + 100_000
        subprocess.run(["mount", "-o", f"remount,size={room}", out], check=True)
        job = self.start(arguments)
        assert job.driver.wait() == 1
        assert "No space left on device" in job.log.read_text().splitlines()[-1]
        subprocess.run(["mount", "-o", "remount,size=1g", out], check=True)
        self.faults["checking", "full disk"] += 1

    def inflict(self, phase: str, fault: str, job: Job) -> None:
        print(f"{phase}: {fault}", file=sys.stderr, flush=True)
        if fault == "actor":
            node = psutil.Process(self.node.pid)
            actors = wait_until(
                lambda: named([*job.processes(), *node.children(True)], "ray::Actor")
            )
            self.random.choice(actors).kill()
        elif fault == "node":
            kill_tree(self.node)
            self.node = self.machines.start_node(2, cache=cache_root())
        elif fault == "driver":
            job.kill_driver()
        else:
            assert job.press_ctrl_c() != 0
        self.faults[phase, fault] += 1


def measure(data: Path, claims: int, seed: int, folder: Path) -> None:
    fever = data / "fever-mini"

    def index(name: str) -> list[object]:
        small_parts = ["--set", "documents.part_size=150000"] if name == "hit" else []
        return ["index", fever / "wiki-pages", "--index", folder / f"{name}-index", *small_parts]

    def backfill(name: str) -> list[object]:
        places = ["--index", folder / f"{name}-index", "--out", folder / name]
        shards = ["--set", "engine.shard_size=4"] if name == "hit" else []
        return ["backfill", fever / "dev-1200.jsonl", "--limit", claims, *places, *shards]

    shards = Commits(folder / "hit-index", "shards/*.json")
    markers = Commits(folder / "hit", "work/shards/*/*.*.*.json")
    (folder / "hit").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "none", folder / "hit"], check=True)
    with Machines(folder) as machines:
        trial = Trial(folder, machines, seed)
        trial.disturb("indexing", index("hit"), INDEXING, shards)
        trial.start(index("hit")).finish()
        trial.disturb("checking", backfill("hit"), CHECKING, markers)
        trial.fill_the_disk(backfill("hit"), folder / "hit")
        trial.disturb_publishing(backfill("hit"), folder / "hit")
        for arguments in (backfill("hit"), index("calm"), backfill("calm")):
            trial.start(arguments).finish()

    hit, calm = verdicts(folder / "hit"), verdicts(folder / "calm")
    ids, expected = Counter(row["id"] for row in hit), {row["id"]: row for row in calm}
    drift = max(abs(row[p] - expected[row["id"]][p]) for row in hit for p in PROBABILITY_COLUMNS)
    print_table(
        [
            *((f"{phase}: {fault}", count) for (phase, fault), count in trial.faults.items()),
            ("Faults", trial.faults.total()),
            ("Rows lost", len(expected.keys() - ids.keys())),
            ("Rows doubled", ids.total() - len(ids)),
            ("Commits", shards.count() + markers.count()),
            ("Commits redone", len(shards.redone | markers.redone)),
            ("Largest change of a probability", f"{drift:.1e}"),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with fever-mini")
    parser.add_argument("--claims", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        measure(arguments.data.absolute(), arguments.claims, arguments.seed, arguments.inside)
        return
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "benchmarks.faults.kills",
            *sys.argv[1:],
            "--inside",
            folder,
        ]
        sys.exit(subprocess.run(in_namespace(command)).returncode)


if __name__ == "__main__":
    main()
