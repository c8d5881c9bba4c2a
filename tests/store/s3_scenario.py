"""What only a real S3 server shows. `tests/test_machines.py` runs this beside one."""

import gc
import json
import shutil
import threading
from contextlib import suppress
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dream.errors import InputError
from dream.formats.export import export
from dream.store.replaced import replaced_runs
from dream.store.run import RunFolder
from dream.workflows.outputs import output_file
from tests.runs import numbered_claims
from tests.toy_stages import toy_backfill


def a_file_that_is_being_replaced_reads_whole(file):
    file.write_json([])
    done = threading.Event()

    def replace():
        for step in range(60):
            file.write_json(list(range(step)))
        done.set()

    threading.Thread(target=replace, daemon=True).start()
    while not done.is_set():
        steps = file.read_json()
        assert steps == list(range(len(steps)))


def an_interrupted_upload_leaves_the_old_file(file):
    file.write_bytes(b"old")
    for sent in (0, 10, 11 << 20):

        def interrupted(source, target, *_, sent=sent):
            target.write(source.read(sent))
            raise KeyboardInterrupt

        with patch.object(shutil, "copyfileobj", interrupted), suppress(KeyboardInterrupt):
            file.write_bytes(bytes(12 << 20))
        gc.collect()
        assert file.read_bytes() == b"old"
    for size in (0, 12 << 20):
        file.write_bytes(bytes(size))
        assert file.read_bytes() == bytes(size)


def small_reads_share_a_request(file):
    file.write_bytes(b"a line\n" * 100_000)
    with file.open() as stream:
        assert stream.read(7) == b"a line\n"
        file.remove()
        assert len(stream.read(699_993)) == 699_993
    with file.create() as stream:
        pq.write_table(table := pa.table({"n": range(9)}), stream)
    with file.open() as stream:
        assert pq.read_table(stream) == table


def nothing_of_the_users_is_overwritten(folder):
    lines = (json.dumps(row) + "\n" for row in numbered_claims(range(6)))
    (claims := folder / "claims.jsonl").write_bytes("".join(lines).encode())
    for limit in (6, 6, 3):
        toy_backfill(claims, folder / "run", overrides=[f"claims.limit={limit}"])
    [old] = replaced_runs(RunFolder(folder / "run"))
    assert sum(map(len, old.verdict_tables())) == old.summary()["claims"] == 6
    for _ in range(2):
        export(old.verdict_tables(), output_file(folder / "june.csv", "--export"))
    with pytest.raises(InputError, match="not dream's own"):
        output_file(claims, "--export")


CHECKS = (
    a_file_that_is_being_replaced_reads_whole,
    an_interrupted_upload_leaves_the_old_file,
    small_reads_share_a_request,
    nothing_of_the_users_is_overwritten,
)
