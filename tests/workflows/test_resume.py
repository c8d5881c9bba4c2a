import errno
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dream.runtime.location import Location
from tests.runs import computed, read_jsonl, verdicts, write_jsonl
from tests.toy_stages import toy_backfill

OPTIONS = ["engine.shard_size=4", "engine.max_reject_share=1"]


def disk_fills_at(write):
    create, writes = Location.create, count()

    def failing(self):
        if next(writes) >= write:
            raise OSError(errno.ENOSPC, "No space left on device")
        return create(self)

    return patch.object(Location, "create", failing)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(st.sampled_from([*"ABCDEFGH", "", "RAISE"]), max_size=14),
    failures=st.lists(st.integers(0, 45), min_size=1, max_size=3),
)
def test_a_job_stopped_at_any_write_ends_like_an_undisturbed_one(without_ray, texts, failures):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [{"id": n, "claim": text} for n, text in enumerate(["First", *texts])]
        claims = write_jsonl(folder / "claims.jsonl", rows)
        toy_backfill(claims, folder / "calm", overrides=OPTIONS)
        for write in failures:
            with disk_fills_at(write), suppress(OSError):
                toy_backfill(claims, folder / "out", overrides=OPTIONS)
        committed = {
            file: file.stat().st_mtime_ns for file in (folder / "out").rglob("verify.*.json")
        }

        summary = toy_backfill(claims, folder / "out", overrides=OPTIONS)

        assert summary["verdicts"] + summary["rejects"] == len(rows)
        assert verdicts(folder / "out") == verdicts(folder / "calm")
        for name in ("predictions.jsonl", "rejects.jsonl"):
            assert read_jsonl(folder / "out" / name) == read_jsonl(folder / "calm" / name)
        assert all(file.stat().st_mtime_ns == time for file, time in committed.items())
        assert computed(toy_backfill(claims, folder / "out", overrides=OPTIONS))["verify"] == 0
