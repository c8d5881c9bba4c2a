"""The claims that a job used, as MLflow's datasets."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from dream.errors import InputError
from dream.formats.files import find_files, without_surrogates
from dream.runtime.hashing import fingerprint
from dream.runtime.own_files import file_checksum
from dream.tracking.entry import Entry
from dream.tracking.job import CHECKED, TRUST, Job

# A source, its digest, and its size.
Dataset = tuple[str, str, Mapping[str, int]]


def read_datasets(job: Job, *, is_late: bool) -> dict[str, Dataset]:
    """By their use. If the job is long over, files that have changed since say nothing of it."""
    found: dict[str, Dataset] = {}
    for use, source in job.inputs.items():
        with suppress(InputError, OSError):
            stamps = {file.location: file.location.stamp() for file in find_files(source)}
            if not (is_late and any(when / 1e9 > job.started for _, when in stamps.values())):
                limit, checksums = job.settings["claims"]["limit"], [*map(file_checksum, stamps)]
                part = [limit] if limit and use != TRUST else []
                digest = fingerprint(checksums, *part) if part or checksums[1:] else checksums[0]
                size = {"bytes": sum(size for size, _ in stamps.values()), "files": len(stamps)}
                found[use] = source, digest, size
    return found


def log_datasets(entry: Entry, datasets: Mapping[str, Dataset], rows: int | None = None) -> None:
    """`rows` is the number of claims that are checked."""
    from mlflow import entities

    for use, (source, digest, size) in datasets.items():
        path = PurePosixPath(without_surrogates(source))
        dataset = entities.Dataset(
            name=f"{path.parent.name}/{path.name}" if path.name.startswith("*") else path.name,
            digest=digest,
            source_type="s3" if source.startswith("s3://") else "local",
            source=json.dumps({"uri": source}),
            profile=json.dumps({"num_rows": rows, **size} if rows and use == CHECKED else size),
        )
        context = entities.InputTag("mlflow.data.context", use)
        entry.client.log_inputs(entry.id, [entities.DatasetInput(dataset, [context])])
