"""Several nodes that share no disk, with everything in S3. The scenario runs in a namespace."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.namespace import (
    ADDRESS,
    Machines,
    in_namespace,
    kill_tree,
    namespaces_work,
    seaweed,
    wait_until,
)


def test_a_job_in_s3_outlives_a_node_and_uses_one_that_joins(tmp_path):
    if not namespaces_work():
        pytest.skip("needs unshare, ip and the right to make network namespaces")
    from dream.runtime.java import java_home

    command = [sys.executable, "-m", "tests.test_machines", tmp_path, seaweed()]
    environment = os.environ | {"JAVA_HOME": str(java_home())}
    scenario = subprocess.run(
        in_namespace(command), env=environment, capture_output=True, text=True, timeout=900
    )
    assert scenario.returncode == 0, scenario.stderr[-6000:]


def scenario(folder, weed):
    from dream.config import load_settings
    from dream.engine.session import ray_session
    from dream.errors import InputError
    from dream.pipeline.intake import ClaimRows
    from dream.pipeline.steps import build_stages
    from dream.runtime.location import Location
    from dream.store.lock import locked
    from dream.workflows.backfill import check_into
    from dream.workflows.full_pipeline import SAMPLE
    from dream.workflows.index import build_index
    from dream.workflows.review.status import status
    from dream.workflows.runs import open_run
    from tests.runs import computed, numbered_claims
    from tests.store.s3_scenario import CHECKS
    from tests.tiny_models import tiny_checkpoint
    from tests.toy_stages import ToyVerify, toy_backfill

    (private := folder / "drivers-disk").mkdir()
    with Machines(folder) as machines:
        machines.start_s3(weed, "bucket")
        for check in CHECKS:
            check(Location.of(f"s3://bucket/{check.__name__}"))
        machines.start_node(0)
        first = machines.start_node(1, hidden=private)
        bucket = Location.of("s3://bucket")
        rows = [
            row | {"claim": f"Paris has {row['id']} bridges."}
            for row in numbered_claims(range(120))
        ]
        (bucket / "claims.jsonl").write_bytes("\n".join(map(json.dumps, rows)).encode())
        Location.of(SAMPLE / "wiki-pages").copy_to(bucket / "pages")
        tiny_checkpoint(private / "selector", "bert", ["relevant"])
        Location.of(private / "selector").copy_to(bucket / "selector")
        overrides = [f"engine.address={ADDRESS}", "engine.shard_size=4", "report.stances=0"]
        overrides += ["tracking.enabled=false"]
        settings = load_settings(None, [*overrides, f"selector.model={bucket}/selector"])

        with ray_session(settings.engine):
            with pytest.raises(InputError, match=r"127\.0\.0\.3 cannot see .*drivers-disk"):
                toy_backfill(bucket / "claims.jsonl", private / "out", overrides=overrides)

            build_index(str(bucket / "pages"), bucket / "index", settings)
            stages = [*build_stages(settings, bucket / "index", "select"), ToyVerify(0, 0.1)]

            def copies(node):
                return list((folder / node / "copies").glob("*.whole"))

            def replace_the_node():
                wait_until(lambda: status(bucket / "out")["stages"].get("verify"))
                machines.start_node(1, hidden=private)
                kill_tree(first)

            def job(run):
                check_into(run, ClaimRows.of_file(f"{bucket}/claims.jsonl", settings), stages)
                return run.summary

            with open_run(bucket / "out", settings, checks=True) as run:
                with pytest.raises(InputError, match="in use"), locked(run.folder.location):
                    pass
                threading.Thread(target=replace_the_node, daemon=True).start()
                job(run)
                assert first.poll() is not None
                assert not any(computed(job(run)).values())

        published = [row for table in run.folder.verdict_tables() for row in table.to_pylist()]
        assert [row["id"] for row in published] == [str(row["id"]) for row in rows]
        assert all(row["evidence"] for row in published)
        assert status(bucket / "out")["state"] == "finished"
        # One copy of the index and one of the model, on each node.
        assert len(copies("node-2")) == len(copies("node-3")) == 2


if __name__ == "__main__":
    scenario(Path(sys.argv[1]), sys.argv[2])
