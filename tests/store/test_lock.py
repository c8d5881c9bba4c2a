import subprocess
import sys

import pytest

from dream.errors import InputError
from dream.runtime.location import Location
from dream.store.lock import holder, locked

HOLD = """
import sys, time
from dream.runtime.location import Location
from dream.store.lock import locked
with locked(Location.of(sys.argv[1])):
    print(flush=True)
    time.sleep(60)
"""


def test_a_live_job_keeps_others_out_and_a_killed_one_does_not(tmp_path):
    folder = Location.of(tmp_path)
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], stdout=subprocess.PIPE) as job:
        try:
            job.stdout.readline()
            with pytest.raises(InputError, match=f"in use by process {job.pid}"), locked(folder):
                pass
        finally:
            job.kill()
    assert holder(folder) is None
    with locked(folder):
        assert holder(folder)
