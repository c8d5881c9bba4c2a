"""Starts a real job and does things to its processes."""

import os
import signal
import subprocess
import uuid
from contextlib import suppress

import psutil

from tests.namespace import wait_until

_TAG = "DREAM_TEST_JOB"


class Job:
    """A command in a session of its own, as a shell would start it."""

    def __init__(self, command, log):
        self._tag, self.log = uuid.uuid4().hex, log
        with log.open("a") as output:
            self.driver = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | {_TAG: self._tag},
                stdout=output,
                stderr=output,
                start_new_session=True,
                # A background shell would hand down SIGINT as ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self._seen = set()

    def wait_for(self, condition):
        wait_until(lambda: condition() or self.driver.poll() is not None)
        assert self.driver.poll() is None, f"the job ended too soon:\n{self.log.read_text()}"

    def processes(self):
        """The living processes that the job started, even those whose parent is gone."""
        with suppress(psutil.NoSuchProcess):
            self._seen.update(psutil.Process(self.driver.pid).children(recursive=True))
        alive = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_ours = process in self._seen or process.environ().get(_TAG) == self._tag
                if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def kill_driver(self):
        self.processes()
        self.driver.kill()
        self.driver.wait()
        # Ray's two agents do no work, and spend a minute trying to report to the dead head.
        for agent in named(self.processes(), ("ray::DashboardAgent", "ray::RuntimeEnvAgent")):
            with suppress(psutil.NoSuchProcess):
                agent.kill()
        wait_until(lambda: not self.processes(), seconds=120)

    def press_ctrl_c(self):
        self.processes()
        os.killpg(self.driver.pid, signal.SIGINT)
        code = self.driver.wait(120)
        wait_until(lambda: not self.processes(), seconds=20)
        return code

    def finish(self):
        assert self.driver.wait() == 0, self.log.read_text()


def named(processes, prefix):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith(prefix):
                found.append(process)
    return found


class Commits:
    """Watches marker files. One that changes was committed twice."""

    def __init__(self, folder, pattern):
        self._folder, self._pattern, self._times = folder, pattern, {}
        self.redone = set()

    def count(self):
        for file in self._folder.glob(self._pattern):
            with suppress(FileNotFoundError):
                time = file.stat().st_mtime_ns
                if self._times.setdefault(file, time) != time:
                    self.redone.add(file)
        return len(self._times)
